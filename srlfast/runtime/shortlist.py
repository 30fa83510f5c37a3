"""Cutting a batch's scores down, on the device, to those that can change a frame.

Against no edge, a label on a word gains the edge's logit + log p(label). A span is chosen only if
its gains sum to more than 0, so a label needs a gain that the rest of its role's could make up for.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from srlfast.core.schemata import SCHEMATA
from srlfast.core.senses import SLOTS, SenseIndex
from srlfast.core.spec import UNLIKELY, ModelSpec, Rows
from srlfast.models.network import Tensors
from srlfast.support.arrays import Bools, owners

_ROUNDING = 1e-3  # the decoder adds the same gains in another order


def _slots_of_forms(index: SenseIndex) -> Bools:
    """[forms + 1, SLOTS]: the slots that each form's rolesets read. The last is an unknown word."""
    table = index.table
    of_entries = np.zeros((len(table.entry_kinds), SLOTS), np.bool_)
    of_entries[owners(table.entry_bounds), table.sense_rolesets % SLOTS] = True
    pairs, slots = np.nonzero(of_entries[table.form_entries])
    of_forms = np.zeros((len(table.form_bounds), SLOTS), np.bool_)
    of_forms[owners(table.form_bounds)[pairs], slots] = True
    return of_forms


def _sparse(name: str, values: Tensor, wanted: Tensor) -> Tensors:
    places = wanted.flatten().nonzero()[:, 0]
    return {name: values.flatten()[places], f"{name}_at": places}


class Shortlist:
    def __init__(self, spec: ModelSpec, device: torch.device) -> None:
        graph, self._roles = spec.settings.graph, len(spec.vocabularies.roles)
        schema = SCHEMATA[graph.schema] if graph.family == "words" else None
        self._tags = len(schema.tags) if schema else 1
        self._two_edges = not (schema and schema.inner)
        self._slots = None
        if spec.senses:
            self._slots = torch.from_numpy(_slots_of_forms(spec.senses)).to(device)

    def reduce(self, rows: Tensors, lengths: Tensor, forms: Tensor | None) -> Tensors:
        """`rows`, with the labels and senses as values and their flat places.

        `lengths` counts each sentence's words. `forms`, [batch, words], numbers them as the sense
        index does; without it every sense is kept.
        """
        sentences, words = rows["predicates"].unbind(1)
        edges, labels = rows["edges"][:, :, None], rows["labels"]
        if "spans" in rows:
            real = rows["spans"][:, :, 0] < rows["spans"][:, :, 1]
        else:
            real = torch.arange(edges.shape[1], device=edges.device) < lengths[sentences, None]
        gains = (edges + labels).masked_fill(~real[:, :, None], -torch.inf)
        gains = gains.unflatten(2, (self._roles, self._tags))  # [rows, m, roles, tags]
        best = gains.amax(3, keepdim=True).clamp(min=0)
        others = best.amax(1, keepdim=True) if self._two_edges else best.sum(1, keepdim=True)
        wanted = (gains + others > -_ROUNDING).flatten(2)
        wanted |= (edges > 0) & (labels == labels.amax(2, keepdim=True))  # read before Viterbi
        wanted |= functional.logsigmoid(edges) + labels > np.log(UNLIKELY) - _ROUNDING
        wanted |= labels.isnan()  # a fault must reach the load check
        reduced = rows | _sparse("labels", labels, wanted & real[:, :, None])
        if self._slots is not None and forms is not None:
            reduced |= _sparse("senses", rows["senses"], self._slots[forms[sentences, words]])
        return reduced

    def restore(self, arrays: dict[str, NDArray[Any]]) -> Rows:
        """On the host. A label that was left out has the log-probability minus infinity."""
        fields: dict[str, Any] = dict(arrays)
        count = self._roles * self._tags
        cells, columns = np.divmod(fields.pop("labels_at"), count)
        labelled = np.zeros(arrays["edges"].shape, np.bool_)
        labelled.flat[cells] = True
        labels = np.full((np.count_nonzero(labelled), count), -np.inf, np.float32)
        labels[labelled.cumsum()[cells] - 1, columns] = arrays["labels"]
        if "senses_at" in fields:
            fields["senses"] = np.zeros((len(labelled), SLOTS), np.float32)
            fields["senses"].flat[fields.pop("senses_at")] = arrays["senses"]
        fields["labels"] = labels
        return Rows(**fields, labelled=labelled)
