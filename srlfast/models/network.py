"""What every network offers to the training loop, the runtimes and the export."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

Tensors = dict[str, Tensor]


class Network(nn.Module, ABC):
    fused = False  # whether mean-field inference runs in the Triton kernels

    @abstractmethod
    def score(self, inputs: Tensors) -> Tensors:
        """The part whose shapes follow from the input's shapes, so that CUDA can replay it."""

    @abstractmethod
    def rows(self, scored: Tensors) -> Tensors:
        """Pick the predicates and label their rows: the fields of `spec.Rows`."""

    @abstractmethod
    def loss(self, inputs: Tensors, gold: Tensors) -> Tensor:
        """The training loss, for the arrays of `pad_targets`."""

    def columns(self, n: int) -> int:
        """The width m of the rows, for a batch of n positions with Root."""
        return n - 1

    def forward(self, inputs: Tensors) -> Tensors:
        return self.rows(self.score(inputs))
