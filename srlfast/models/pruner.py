"""Jia et al.'s predicate-agnostic argument pruner, and their span representation."""

from dataclasses import replace
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from srlfast.core.settings import PrunerSettings
from srlfast.core.spec import PADDING, ModelSpec
from srlfast.models.encoder import Encoder
from srlfast.models.layers import Biaffine, mlp
from srlfast.models.network import Tensors


def coherent_sizes(size: int) -> list[int]:
    """The four parts of a word's vector in equation 2: 560, 560, 40 and 40 of 1200."""
    small = max(1, size // 30)
    return [size // 2 - small, size - size // 2 - small, small, small]


def coherent(first: Tensor, last: Tensor) -> Tensor:
    """Equation 2: [first^1; last^2; first^3 . last^4], from a span's two end words."""
    sizes = coherent_sizes(int(first.shape[-1]))
    (start, _, left, _), (_, end, _, right) = first.split(sizes, -1), last.split(sizes, -1)
    return torch.cat([start, end, (left * right).sum(-1, keepdim=True)], -1)


def coherent_size(size: int) -> int:
    return sum(coherent_sizes(size)[:2]) + 1


class Candidates(NamedTuple):
    """[batch, m] each, in (first, last) order with the padding at the end. Root is position 0."""

    first: Tensor
    last: Tensor
    real: Tensor


def span_mask(marks: Tensor) -> Tensor:
    """[batch, n, n]: the (first, last) pairs of words that make a span."""
    positions = torch.arange(marks.shape[1], device=marks.device)
    ordered = (positions[:, None] > 0) & (positions[:, None] <= positions)
    return ordered & (marks != PADDING)[:, None, :]


def kept[Number: (int, Tensor)](words: Number, settings: PrunerSettings) -> Number:
    """K = ceil(lambda n) + extra, in whole numbers so that every backend rounds alike."""
    if settings.scorer == "none":
        return words * (words + 1) // 2
    return (words * round(settings.ratio * 1000) + 999) // 1000 + settings.extra


def top_spans(scores: Tensor, marks: Tensor, settings: PrunerSettings) -> Candidates:
    n = marks.shape[1]
    ranked = scores.masked_fill(~span_mask(marks), -torch.inf).flatten(1)
    values, order = (part[:, : kept(n - 1, settings)] for part in ranked.sort(1, descending=True))
    allowed = kept((marks != PADDING).sum(1, keepdim=True) - 1, settings)
    real = (torch.arange(order.shape[1], device=order.device) < allowed) & (values > -torch.inf)
    order = torch.where(real, order, n * n).sort(1).values
    real = order < n * n
    order = order * real
    first = torch.div(order, n, rounding_mode="trunc")
    return Candidates(first, order - first * n, real)


class Pruner(nn.Module):
    """s[i,j]: the logit that words i to j are an argument of any predicate."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        settings = spec.settings
        blind = replace(settings, graph=replace(settings.graph, predicates="found"))
        self.encoder = Encoder(replace(spec, settings=blind))
        size, hidden, dropout = self.encoder.size, settings.pruner.size, settings.graph.dropout
        self.biaffine = None
        if settings.pruner.scorer == "biaffine":
            self.start, self.end = mlp(size, hidden, dropout), mlp(size, hidden, dropout)
            self.biaffine = Biaffine(hidden)
        else:
            # The MLP's first layer on equation 2, applied part by part: n products and not n^2.
            self.sizes = coherent_sizes(size)
            self.start, self.end = (nn.Linear(part, hidden) for part in self.sizes[:2])
            self.coherence = nn.Parameter(torch.zeros(hidden))
            self.output = nn.Linear(hidden, 1)
            nn.init.constant_(self.output.bias, -3.0)

    def forward(self, inputs: Tensors) -> Tensor:
        states = self.encoder(inputs)
        if self.biaffine is not None:
            scores = self.biaffine(self.start(states), self.end(states))
        else:
            start, end, left, right = states.split(self.sizes, -1)
            hidden = self.start(start)[:, :, None] + self.end(end)[:, None]  # [batch, n, n, size]
            hidden = hidden + (left @ right.transpose(1, 2))[..., None] * self.coherence
            scores = self.output(functional.leaky_relu(hidden, 0.1))[..., 0].float()
        return cast(Tensor, scores)

    def loss(self, inputs: Tensors, gold: Tensors) -> Tensor:
        """Equation 1, averaged over the spans."""
        scores, mask = self(inputs), span_mask(inputs["marks"])
        sentences, _, first, last, _ = gold["spans"].unbind(1)
        wanted = torch.zeros_like(scores)
        wanted[sentences, first, last] = 1
        return functional.binary_cross_entropy_with_logits(scores[mask], wanted[mask])
