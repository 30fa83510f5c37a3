"""Syntax losses in addition to a word graph's own. Their layers are dropped after training."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from srlfast.core.spec import CERTAIN, PADDING
from srlfast.models.layers import Biaffine, mlp, offsets
from srlfast.models.network import Tensors
from srlfast.models.word_graph import WordGraph
from srlfast.training.dataset.syntax import CATEGORIES, RELATIONS
from srlfast.training.recipe import LossSettings

_SIZE, _DISTANCES = 128, 16


class _Pairs(nn.Module):
    """A score for each pair of positions, and a label for chosen pairs."""

    def __init__(self, inputs: int, labels: int) -> None:
        super().__init__()
        self.left, self.right = mlp(inputs, _SIZE, 0.0), mlp(inputs, _SIZE, 0.0)
        self.pairs, self.distances = Biaffine(_SIZE), nn.Linear(_SIZE, 2 * _DISTANCES + 1)
        self.labels = nn.Linear(2 * inputs, labels)

    def forward(self, states: Tensor, gold: Tensor) -> tuple[Tensor, Tensor]:
        """Logits [batch, n, n], and the summed label loss of `gold`: sentence, i, j, label."""
        left, n = self.left(states), states.shape[1]
        logits = self.pairs(left, self.right(states))
        index = offsets(torch.arange(n, device=states.device), n, _DISTANCES)
        logits = logits + self.distances(left).gather(2, index.expand_as(logits))
        sentences, first, second, labels = gold.unbind(1)
        ends = torch.cat([states[sentences, first], states[sentences, second]], 1)
        scores = self.labels(ends).float()
        return logits, functional.cross_entropy(scores, labels, ignore_index=-1, reduction="sum")


class WithSyntaxLosses(nn.Module):
    def __init__(self, network: WordGraph, weights: LossSettings) -> None:
        super().__init__()
        self.network, self._weights, size = network, weights, network.encoder.size
        self.dependencies = _Pairs(size, len(RELATIONS)) if weights.dependency_weight else None
        self.constituents = _Pairs(size, len(CATEGORIES)) if weights.constituent_weight else None
        self.to(next(network.parameters()).device)

    def loss(self, inputs: Tensors, gold: Tensors) -> Tensor:
        scored, token_mask = self.network.score(inputs), inputs["marks"] != PADDING
        loss, states = self.network.scored_loss(scored, gold), scored["states"]
        if self.dependencies is not None:
            errors = _compute_dependency_loss(self.dependencies, states, gold["arcs"], token_mask)
            loss = loss + self._weights.dependency_weight * errors / token_mask.sum()
        if self.constituents is not None:
            brackets = gold["brackets"]
            errors = _compute_constituent_loss(self.constituents, states, brackets, token_mask)
            loss = loss + self._weights.constituent_weight * errors / token_mask.sum()
        return loss


def _compute_dependency_loss(
    layer: _Pairs, states: Tensor, arcs: Tensor, token_mask: Tensor
) -> Tensor:
    """Each word chooses its parent among the sentence's positions, and the relation."""
    logits, label_loss = layer(states, arcs)
    sentences, words, parents, _ = arcs.unbind(1)
    choices = logits[sentences, words].masked_fill(~token_mask[sentences], -CERTAIN)
    loss: Tensor = functional.cross_entropy(choices, parents, reduction="sum") + label_loss
    return loss


def _compute_constituent_loss(
    layer: _Pairs, states: Tensor, brackets: Tensor, token_mask: Tensor
) -> Tensor:
    """Each span of a sentence that has a tree is a constituent or not, and has a category."""
    logits, label_loss = layer(states, brackets)
    targets = torch.zeros_like(logits)
    targets[brackets[:, :3].unbind(1)] = logits.new_ones(len(brackets))
    span_mask = (token_mask[:, None] * targets.amax((1, 2), keepdim=True)).expand_as(logits).triu()
    span_mask[:, 0] = 0  # no span starts at Root
    errors = functional.binary_cross_entropy_with_logits(
        logits, targets, span_mask, reduction="sum"
    )
    loss: Tensor = errors + label_loss
    return loss
