"""Span-based SRL with argument pruning and second-order inference (Jia et al., AAAI 2022)."""

import torch
from torch import Tensor, nn

from srlfast.core.settings import GraphSettings
from srlfast.core.spec import CERTAIN, NOT_PREDICATE, PADDING, UNDECIDED, ModelSpec
from srlfast.kernels import reference
from srlfast.models.encoder import Encoder
from srlfast.models.layers import (
    Biaffine,
    graph_loss,
    impose_predicates,
    kind_loss,
    mlp,
    pick_predicates,
)
from srlfast.models.network import Network, Tensors
from srlfast.models.pruner import Candidates, Pruner, coherent, coherent_size, kept, top_spans


class Siblings(nn.Module):
    """sib(p,s,t) = sum_r (U1 z[p] * U2 z[s] * U3 z[t]), for two arguments of one predicate."""

    def __init__(self, word_size: int, span_size: int, settings: GraphSettings) -> None:
        super().__init__()
        rank, dropout, self.steps = settings.rank, settings.dropout, settings.steps
        self.predicate = nn.Sequential(mlp(word_size, rank, dropout), nn.Linear(rank, rank, False))
        self.span = nn.Sequential(mlp(span_size, rank, dropout), nn.Linear(rank, 2 * rank, False))

    def forward(
        self, scores: Tensor, states: Tensor, spans: Tensor, mask: Tensor, fused: bool
    ) -> Tensor:
        a, (b, c) = self.predicate(states), self.span(spans).chunk(2, -1)
        infer = reference.span_mfvi
        if fused:
            from srlfast.kernels.triton.span_siblings import span_mfvi as infer
        with torch.autocast(scores.device.type, enabled=False):
            return infer(scores, a, b, c, mask, self.steps)


class SpanGraph(Network):
    """Edges from every word to the m spans that the pruner keeps, then a role for each edge."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.settings = settings = spec.settings.graph
        self.pruning = spec.settings.pruner
        self.pruner = None if self.pruning.scorer == "none" else Pruner(spec)
        self.encoder = Encoder(spec)
        size, span_size = self.encoder.size, coherent_size(self.encoder.size)
        self.edge_predicate = mlp(size, settings.edge_size, settings.dropout)
        self.edge_span = mlp(span_size, settings.edge_size, settings.dropout)
        self.edges = Biaffine(settings.edge_size)
        self.siblings = None
        if settings.second_order != "none" and settings.siblings and settings.steps:
            self.siblings = Siblings(size, span_size, settings)
        self.label_predicate = mlp(size, settings.label_size, settings.dropout)
        self.label_span = mlp(span_size, settings.label_size, settings.dropout)
        self.labels = nn.Linear(settings.label_size, len(spec.vocabularies.roles))  # diagonal U
        kinds = len(spec.vocabularies.kinds)
        self.kinds = nn.Linear(size, kinds) if kinds else None

    def columns(self, n: int) -> int:
        return min(kept(n - 1, self.pruning), n * n)

    def candidates(self, inputs: Tensors) -> Candidates:
        marks = inputs["marks"]
        if self.pruner is None:
            return top_spans((marks[:, :, None] * marks[:, None]).float(), marks, self.pruning)
        with torch.no_grad():
            return top_spans(self.pruner.eval()(inputs), marks, self.pruning)

    def score(self, inputs: Tensors) -> Tensors:
        marks = inputs["marks"]
        batch, n = marks.shape
        first, last, real = self.candidates(inputs)  # [batch, m]
        states = self.encoder(inputs)  # [batch, n, size]
        flat, starts = states.flatten(0, 1), torch.arange(batch, device=marks.device)[:, None] * n
        spans = coherent(flat[starts + first], flat[starts + last])
        positions = torch.arange(n, device=marks.device)
        heads = (marks != PADDING) & (marks != NOT_PREDICATE) & (positions > 0)
        outside = (positions[:, None] < first[:, None]) | (positions[:, None] > last[:, None])
        mask = heads[:, :, None] & real[:, None] & outside  # [batch, n, m], predicate -> span

        predicates = self.edge_predicate(states)
        logits = self.edges(predicates, self.edge_span(spans))
        if self.siblings is not None:
            logits = self.siblings(logits, states, spans, mask, self.fused)
        logits = logits.masked_fill(~mask, -CERTAIN)
        if self.settings.self_loops:
            # Scored for every word, apart from the candidates: pruning cannot lose a predicate.
            roots = self.edges.paired(predicates, self.edge_span(coherent(states, states)))
        else:
            roots = logits.amax(2)
        return {
            "marks": marks,
            "roots": impose_predicates(roots, marks),
            "logits": logits,
            "mask": mask,
            "states": states,
            "vectors": self.label_span(spans),
            "spans": torch.stack([first - 1, last], 2) * real[:, :, None],
        }

    def rows(self, scored: Tensors) -> Tensors:
        predicates, flat = pick_predicates(scored["roots"], scored["marks"])
        sentences, states = predicates[:, 0], scored["states"].flatten(0, 1)[flat]
        labels = self.labels(self.label_predicate(states)[:, None] * scored["vectors"][sentences])
        rows = {
            "predicates": predicates,
            "scores": scored["roots"].flatten()[flat].sigmoid(),
            "edges": scored["logits"].flatten(0, 1)[flat],
            "labels": labels.float().log_softmax(2),
            "spans": scored["spans"][sentences],
        }
        if self.kinds is not None:
            rows["kinds"] = self.kinds(states).argmax(1)
        return rows

    def loss(self, inputs: Tensors, gold: Tensors) -> Tensor:
        """Equation 3. Gold spans that were pruned have no edge to learn from."""
        scored = self.score(inputs)
        logits, mask, states = scored["logits"], scored["mask"], scored["states"]
        sentences, positions, first, last, roles = gold["spans"].unbind(1)
        bounds = torch.stack([first - 1, last], 1)[:, None]
        survivors, columns = (scored["spans"][sentences] == bounds).all(2).nonzero(as_tuple=True)
        sentences, positions = sentences[survivors], positions[survivors]
        wanted = torch.zeros_like(mask)
        wanted[sentences, positions, columns] = True
        edges, gold_edges = logits[mask], wanted[mask]
        is_predicate = gold["roots"] > 0  # [batch, n]
        if self.settings.self_loops:
            undecided = inputs["marks"][:, 1:] == UNDECIDED
            edges = torch.cat([edges, scored["roots"][:, 1:][undecided]])
            gold_edges = torch.cat([gold_edges, is_predicate[:, 1:][undecided]])
        predicates = self.label_predicate(states[sentences, positions])
        labels = self.labels(predicates * scored["vectors"][sentences, columns])
        loss = graph_loss(edges, gold_edges, labels, roles[survivors], self.settings)
        if self.kinds is not None:
            loss = loss + kind_loss(self.kinds, states, gold)
        return loss
