"""Each word's parent in a dependency tree, from which the heads of arguments are read."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from srlfast.core.spec import ARC_FEATURES, ARC_RANK, ARC_REACH, CERTAIN
from srlfast.models.layers import mlp, offsets


class Arcs(nn.Module):
    """s[i,j] = child[i] . parent[j] + bias[i, j - i], and whether i is a conjunct."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.hidden, self.features = mlp(inputs, size, 0.0), nn.Linear(size, ARC_FEATURES)

    def forward(self, states: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Logits: [batch, n, n], word -> parent, and [batch, n]."""
        features, n = self.features(self.hidden(states)).float(), states.shape[1]
        children, parents = features[:, :, :ARC_RANK], features[:, :, ARC_RANK : 2 * ARC_RANK]
        positions = torch.arange(n, device=states.device)
        logits = children @ parents.transpose(1, 2)
        index = offsets(positions, n, ARC_REACH).expand_as(logits)
        logits = logits + features[:, :, 2 * ARC_RANK + 1 :].gather(2, index)
        barred = ~real[:, None] | (positions == positions[:, None])
        return logits.masked_fill(barred, -CERTAIN), features[:, :, 2 * ARC_RANK]


def arc_loss(logits: Tensor, conjuncts: Tensor, gold: dict[str, Tensor]) -> Tensor:
    """Summed over the words that have a tree."""
    sentences, words, parents, _ = gold["arcs"].unbind(1)
    choosing = functional.cross_entropy(logits[sentences, words], parents, reduction="sum")
    return choosing + functional.binary_cross_entropy_with_logits(
        conjuncts[sentences, words], gold["conjuncts"], reduction="sum"
    )
