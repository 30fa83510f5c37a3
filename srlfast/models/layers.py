"""Scoring layers that both families of network use."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from srlfast.core.senses import SLOTS
from srlfast.core.settings import GraphSettings
from srlfast.core.spec import CERTAIN, LEAK, NOT_PREDICATE, PADDING, PREDICATE, UNDECIDED


def mlp(inputs: int, outputs: int, dropout: float) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.LeakyReLU(LEAK), nn.Dropout(dropout))


def offsets(heads: Tensor, n: int, limit: int) -> Tensor:
    """[heads, n]: the distance from each head to each position, clipped and moved to 0..2 limit."""
    return (torch.arange(n, device=heads.device) - heads[:, None]).clamp(-limit, limit) + limit


class Biaffine(nn.Module):
    """s[i,j] = [dependent[j]; 1]^T W head[i] + bias: Zhou et al.'s equation 4."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.pair = nn.Linear(size, size, bias=False)
        self.head = nn.Linear(size, 1)
        nn.init.zeros_(self.pair.weight)
        nn.init.constant_(self.head.bias, -3.0)  # most pairs have no edge

    def forward(self, heads: Tensor, dependents: Tensor) -> Tensor:
        scores: Tensor = self.pair(heads) @ dependents.transpose(1, 2) + self.head(heads)
        return scores.float()

    def paired(self, heads: Tensor, dependents: Tensor) -> Tensor:
        """The diagonal s[i,i] alone."""
        scores: Tensor = (self.pair(heads) * dependents).sum(-1) + self.head(heads)[..., 0]
        return scores.float()


def impose_predicates(logits: Tensor, marks: Tensor) -> Tensor:
    """Make the predicate logits certain wherever the caller has decided."""
    sign = (marks == PREDICATE).to(logits.dtype) - (marks == NOT_PREDICATE).to(logits.dtype)
    return torch.where(marks > UNDECIDED, sign * CERTAIN, logits)


def pick_predicates(roots: Tensor, marks: Tensor) -> tuple[Tensor, Tensor]:
    """The words whose logit in `roots`, [batch, n], is positive.

    Returns [rows, 2] (sentence, word from 0) and [rows], their places in a flattened [batch, n].
    """
    predicates = ((roots > 0) & (marks != PADDING))[:, 1:].nonzero()
    return predicates, predicates[:, 0] * marks.shape[1] + predicates[:, 1] + 1


def graph_loss(
    edges: Tensor,
    gold_edges: Tensor,
    labels: Tensor,
    gold_labels: Tensor,
    settings: GraphSettings,
    weights: Tensor | None = None,
    edge_mask: Tensor | None = None,
) -> Tensor:
    """w label loss + (1 - w) edge loss, from logits (Zhou et al., 13; Jia et al., 3).

    `mean` averages each over its own decisions, as the released code does. `sum` keeps the sums
    of equation 12, and divides both by the number of gold edges. A teacher's `gold_edges` are
    probabilities, and an edge has several labels, with `weights` that sum to its probability.
    Edges outside `edge_mask` add no loss.
    """
    mask = torch.ones_like(edges) if edge_mask is None else edge_mask.float()
    edge = functional.binary_cross_entropy_with_logits(
        edges, gold_edges.float(), mask, reduction="sum"
    )
    errors = functional.cross_entropy(labels.float(), gold_labels, reduction="none")
    weights = torch.ones_like(errors) if weights is None else weights
    label, labelled = (errors * weights).sum(), weights.sum().clamp(min=1)
    decisions = mask.sum().clamp(min=1) if settings.loss == "mean" else labelled
    weight = settings.label_weight
    return weight * label / labelled + (1 - weight) * edge / decisions


def kind_loss(layer: nn.Module, states: Tensor, gold: dict[str, Tensor]) -> Tensor:
    """An auxiliary loss over the predicates whose kind is known. Other positions have -1."""
    logits, kinds = layer(states).float().flatten(0, 1), gold["kinds"].flatten()
    errors = functional.cross_entropy(logits, kinds, ignore_index=-1, reduction="sum")
    return 0.1 * errors / (gold["roots"] > 0).sum().clamp(min=1)


def sense_layer(inputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 256), nn.GELU(), nn.Linear(256, SLOTS))


def sense_loss(layer: nn.Module, states: Tensor, gold: dict[str, Tensor]) -> Tensor:
    """Cross-entropy among the slots of each predicate's candidate rolesets."""
    logits = layer(states[gold["sense_positions"].unbind(1)]).float() + gold["sense_priors"]
    errors = functional.cross_entropy(logits, gold["sense_slots"], reduction="sum")
    return 0.5 * errors / (gold["roots"] > 0).sum().clamp(min=1)
