"""ONNX Runtime and PyTorch behind one small protocol."""

from typing import NamedTuple, Protocol

from srlfast.core.spec import Inputs, Rows


class Placement(NamedTuple):
    backend: str
    device: str
    precision: str

    @property
    def bucketed(self) -> bool:
        """Whether batches are padded to buckets, and should carry the words' sense forms."""
        return self.backend == "triton"

    def __str__(self) -> str:
        return f"{self.backend} on {self.device} in {self.precision}"


class Runtime(Protocol):
    placement: Placement
    workers: int  # how many batches are worth having in flight
    batch_tokens: int  # the batch size that suits it

    def run(self, inputs: Inputs) -> Rows:
        """Score one batch, from any thread.

        Raises `MemoryError` if the batch does not fit on the device.
        """
        ...
