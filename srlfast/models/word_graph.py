"""Span-based SRL as word-based graph parsing (Zhou et al., COLING 2022)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from srlfast.core.schemata import SCHEMATA
from srlfast.core.settings import GraphSettings
from srlfast.core.spec import LABEL_DISTANCES, PADDING, PREDICATE, ModelSpec
from srlfast.kernels import reference
from srlfast.models.arcs import Arcs, arc_loss
from srlfast.models.encoder import Encoder
from srlfast.models.layers import (
    Biaffine,
    graph_loss,
    impose_predicates,
    kind_loss,
    mlp,
    offsets,
    pick_predicates,
    sense_layer,
    sense_loss,
)
from srlfast.models.network import Network, Tensors

_ARC_WEIGHT = 0.5


class BiaffineLabeller(nn.Module):
    """Equation 11, s(i,j,l) = [m[j]; 1]^T W[l] [h[i]; 1], contracted with the predicate first."""

    def __init__(self, inputs: int, size: int, labels: int, dropout: float) -> None:
        super().__init__()
        self.predicate, self.word = mlp(inputs, size, dropout), mlp(inputs, size, dropout)
        self.weight = nn.Linear(size, (size + 1) * labels)
        self.shape = (size + 1, labels)
        nn.init.zeros_(self.weight.weight)
        nn.init.zeros_(self.weight.bias)

    def forward(self, states: Tensor, words: Tensor, positions: Tensor) -> Tensor:
        weight = self.weight(self.predicate(states)).reshape(states.shape[0], *self.shape)
        scores: Tensor = words @ weight[:, :-1] + weight[:, -1:]
        return scores

    def linked(self, states: Tensor, words: Tensor, links: Tensor) -> Tensor:
        """[links, labels], from `states` and `words` of a batch and [links, 3]: sentence, i, j."""
        heads, rows = links[:, :2].unique(dim=0, return_inverse=True)
        sentences, positions = heads.unbind(1)
        return self.forward(states[sentences, positions], words[sentences], positions)[
            rows, links[:, 2]
        ]


class MlpLabeller(nn.Module):
    """s(i,j) = W [gelu(p[i] + a[j] + distance[j - i]); p[i] * a[j]], with far fewer weights."""

    def __init__(self, inputs: int, size: int, labels: int, dropout: float) -> None:
        super().__init__()
        self.predicate, self.word = nn.Linear(inputs, size), nn.Linear(inputs, size)
        self.distance = nn.Embedding(2 * LABEL_DISTANCES + 1, size)
        self.output = nn.Linear(2 * size, labels)
        nn.init.normal_(self.distance.weight, std=0.1)

    def forward(self, states: Tensor, words: Tensor, positions: Tensor) -> Tensor:
        predicates = self.predicate(states)[:, None]
        distances = self.distance(offsets(positions, words.shape[1], LABEL_DISTANCES))
        return self._labels(predicates, words, distances)

    def linked(self, states: Tensor, words: Tensor, links: Tensor) -> Tensor:
        """As `BiaffineLabeller.linked`, without scoring the rest of each predicate's row."""
        sentences, heads, dependents = links.unbind(1)
        distances = self.distance(offsets(heads - dependents, 1, LABEL_DISTANCES)[:, 0])
        predicates = self.predicate(states)[sentences, heads]
        return self._labels(predicates, words[sentences, dependents], distances)

    def _labels(self, predicates: Tensor, words: Tensor, distances: Tensor) -> Tensor:
        summed = functional.gelu(predicates + words + distances)
        scores: Tensor = self.output(torch.cat([summed, predicates * words], -1))
        return scores


class LowRankParts(nn.Module):
    """Sibling, co-parent and grandchild scores, each a sum of `rank` three-way products."""

    def __init__(self, inputs: int, settings: GraphSettings) -> None:
        super().__init__()
        self.factors = nn.Linear(inputs, 7 * settings.rank)
        self.settings = settings
        on = [settings.siblings] * 2 + [settings.coparents] * 2 + [settings.grandchildren] * 3
        self.on = (
            None if all(on) else nn.Buffer(torch.tensor(on).float()[:, None], persistent=False)
        )

    def forward(self, scores: Tensor, states: Tensor, lengths: Tensor, fused: bool) -> Tensor:
        factors = self.factors(states).reshape(*states.shape[:2], 7, self.settings.rank)
        if self.on is not None:
            factors = factors * self.on.to(factors.dtype)
        infer = reference.low_rank_mfvi
        if fused:
            from srlfast.kernels.triton.low_rank import low_rank_mfvi as infer
        with torch.autocast(scores.device.type, enabled=False):
            return infer(scores, factors, lengths, self.settings.steps)


class TriaffineParts(nn.Module):
    """The three parts as the paper scores them (equations 5 to 9)."""

    def __init__(self, inputs: int, settings: GraphSettings) -> None:
        super().__init__()
        rank = settings.rank
        self.vectors = mlp(inputs, 3 * rank, settings.dropout)
        self.weights = nn.Parameter(torch.zeros(3, rank, rank + 1, rank + 1))
        self.settings = settings
        on = [settings.siblings, settings.coparents, settings.grandchildren]
        self.on = nn.Buffer(torch.tensor(on).float()[:, None, None, None], persistent=False)

    def forward(self, scores: Tensor, states: Tensor, lengths: Tensor, fused: bool) -> Tensor:
        vectors = self.vectors(states).reshape(*states.shape[:2], 3, self.settings.rank)
        weights = (self.weights * self.on).to(vectors.dtype)
        infer = reference.triaffine_mfvi
        if fused:
            from srlfast.kernels.triton.triaffine import triaffine_mfvi as infer
        with torch.autocast(scores.device.type, enabled=False):
            return infer(scores, vectors, weights, lengths, self.settings.steps)


class WordGraph(Network):
    """Edges Root -> predicate and predicate -> word, refined by mean field, then labelled."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.settings = settings = spec.settings.graph
        self.encoder = Encoder(spec)
        size = self.encoder.size
        self.head = mlp(size, settings.edge_size, settings.dropout)
        self.dependent = mlp(size, settings.edge_size, settings.dropout)
        self.edges = Biaffine(settings.edge_size)
        self.distances = None
        if settings.distances:
            self.distances = nn.Linear(settings.edge_size, 2 * settings.distances + 1)
        parts = {"low-rank": LowRankParts, "full": TriaffineParts}.get(settings.second_order)
        self.parts = parts(size, settings) if parts and settings.steps else None
        labels = len(spec.vocabularies.roles) * len(SCHEMATA[settings.schema].tags)
        labeller = BiaffineLabeller if settings.labeller == "biaffine" else MlpLabeller
        self.labeller: BiaffineLabeller | MlpLabeller = labeller(
            size, settings.label_size, labels, settings.dropout
        )
        kinds = len(spec.vocabularies.kinds)
        self.kinds = nn.Linear(size, kinds) if kinds else None
        self.senses = sense_layer(size) if spec.senses else None
        self.arcs = Arcs(size, settings.arc_size) if settings.arc_size else None

    def score(self, inputs: Tensors) -> Tensors:
        marks = inputs["marks"]
        n = marks.shape[1]
        states = self.encoder(inputs)  # [batch, n, size]
        heads = self.head(states)
        logits = self.edges(heads, self.dependent(states))  # [batch, n, n], head -> dependent
        if self.distances is not None:  # not in the paper: each head's liking for each offset
            index = offsets(torch.arange(n, device=marks.device), n, self.settings.distances)
            logits = logits + self.distances(heads).gather(2, index.expand_as(logits))
        logits = torch.cat([impose_predicates(logits[:, :1], marks[:, None]), logits[:, 1:]], 1)
        if self.parts is not None:
            logits = self.parts(logits, states, (marks != PADDING).sum(1), self.fused)
        words = self.labeller.word(states)
        scored = {"marks": marks, "logits": logits, "states": states, "words": words}
        if self.arcs is not None:
            scored["arcs"], scored["conjuncts"] = self.arcs(states, marks != PADDING)
        return scored

    def rows(self, scored: Tensors) -> Tensors:
        logits = scored["logits"]
        predicates, flat = pick_predicates(logits[:, 0], scored["marks"])
        states = scored["states"].flatten(0, 1)[flat]
        labels = self.labeller(states, scored["words"][:, 1:][predicates[:, 0]], predicates[:, 1])
        rows = {
            "predicates": predicates,
            "scores": logits[:, 0].flatten()[flat].sigmoid(),
            "edges": logits.flatten(0, 1)[flat][:, 1:],
            "labels": labels.float().log_softmax(2),
        }
        if self.kinds is not None:
            rows["kinds"] = self.kinds(states).argmax(1)
        if self.senses is not None:
            rows["senses"] = self.senses(states).float()
        if self.arcs is not None:
            rows["parents"] = scored["arcs"].softmax(2)[:, 1:, 1:]
            rows["conjuncts"] = scored["conjuncts"][:, 1:]
        return rows

    def loss(self, inputs: Tensors, gold: Tensors) -> Tensor:
        return self.scored_loss(self.score(inputs), gold)

    def scored_loss(self, scored: Tensors, gold: Tensors) -> Tensor:
        """No shape depends on a tensor's values, so a GPU step never waits for the host."""
        logits, known = scored["logits"], gold["known"]  # [batch, n, n]; [batch, n]
        sentences, heads, words, labels = gold["links"].unbind(1)
        edges, n = logits.new_zeros(logits.shape), logits.shape[1]
        edges.view(-1).index_add_(0, (sentences * n + heads) * n + words, gold["weights"])
        edges[:, 0] = gold["roots"]
        mask = torch.cat([known[:, None], known[:, 1:, None].expand_as(logits[:, 1:])], 1)
        mask &= reference.edge_mask((scored["marks"] != PADDING).sum(1), n)
        # A given predicate's logit is imposed, and has nothing to learn from a teacher's doubt.
        edges[:, 0].masked_fill_(scored["marks"] == PREDICATE, 1.0)

        scores = self.labeller.linked(scored["states"], scored["words"], gold["links"][:, :3])
        edges = edges.clamp(max=1)
        loss = graph_loss(logits, edges, scores, labels, self.settings, gold["weights"], mask)
        if self.kinds is not None:
            loss = loss + kind_loss(self.kinds, scored["states"], gold)
        if self.senses is not None:
            loss = loss + sense_loss(self.senses, scored["states"], gold)
        if self.arcs is not None:
            errors = arc_loss(scored["arcs"], scored["conjuncts"], gold)
            loss = loss + _ARC_WEIGHT * errors / (scored["marks"] != PADDING).sum()
        return loss
