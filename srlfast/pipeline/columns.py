"""A parsed chunk as columns: one value for each frame, or for each argument."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from srlfast.core.spec import ModelSpec
from srlfast.corpus.roles import base_role
from srlfast.pipeline.collect import Found
from srlfast.pipeline.split import Split
from srlfast.support.arrays import Floats, Ints, as_tuples, counts_of, objects, owners

Columns = dict[str, NDArray[Any]]


class Names:
    """What a model's numbers stand for. The number -1 picks the last item, which is None."""

    def __init__(self, spec: ModelSpec) -> None:
        roles, index = spec.vocabularies.roles, spec.senses
        self.roles, self.base_roles = objects(roles), objects(list(map(base_role, roles)))
        self.kinds = objects([*spec.vocabularies.kinds, None])
        rolesets, lemmas = objects([None]), objects([None])
        meanings = objects([{}])
        if index:
            numbers = np.append(index.table.sense_rolesets, -1)
            entries = np.append(owners(index.table.entry_bounds), -1)
            rolesets = objects([*(roleset.name for roleset in index.rolesets), None])[numbers]
            meanings = objects([*(roleset.roles for roleset in index.rolesets), {}])[numbers]
            lemmas = objects([*index.lemmas, None])[entries]
        self.rolesets, self.lemmas, self.meanings = rolesets, lemmas, meanings  # by sense


class Parsed:
    """A chunk's words and frames. Each view of them is computed when it is first asked for."""

    def __init__(self, split: Split, found: Found, names: Names) -> None:
        self.split, self.found, self.names = split, found, names

    @cached_property
    def sentence_frames(self) -> Ints:
        """[sentences + 1]: the bounds of each sentence's frames."""
        return self.found.predicates.searchsorted(self.split.sentence_bounds)

    @cached_property
    def frame_sentences(self) -> Ints:
        """[frames]: the sentence of each, counting through the chunk."""
        return owners(self.sentence_frames)

    @cached_property
    def frame_texts(self) -> Ints:
        """[frames]: the text of each."""
        return owners(self.split.text_bounds)[self.frame_sentences]

    @cached_property
    def frames(self) -> Columns:
        """The fields of `Frame`, in order, but for `arguments`."""
        found, names = self.found, self.names
        firsts = self.split.sentence_bounds[self.frame_sentences]
        return {
            "predicate": found.predicates - firsts,
            **self._spans(found.verbs, found.scores, np.arange(len(firsts))),
            "lemma": names.lemmas[found.senses],
            "roleset": names.rolesets[found.senses],
            "kind": names.kinds[found.kinds],
        }

    @cached_property
    def arguments(self) -> Columns:
        """The fields of `Argument`, in order."""
        found, names = self.found, self.names
        frames = owners(found.frame_bounds)
        meanings = names.meanings[found.senses[frames]]
        firsts = self.split.sentence_bounds[self.frame_sentences[frames]]
        heads = tuple((found.heads - firsts.repeat(counts_of(found.head_bounds))).tolist())
        return {
            "role": names.roles[found.roles],
            **self._spans(found.spans, found.span_scores, frames),
            "description": objects(list(map(dict.get, meanings, names.base_roles[found.roles]))),
            "heads": objects(as_tuples(heads, found.head_bounds)),
        }

    @property
    def argument_texts(self) -> Ints:
        """[arguments]: the text of each."""
        return self.frame_texts.repeat(counts_of(self.found.frame_bounds))

    def argument_rows(self, ids: Sequence[Any]) -> Columns:
        """A row for each argument: the texts' `ids`, then the columns of `Document.to_records`."""
        frames, texts = self.frames, self.frame_texts
        by_frame = {
            "id": objects(ids)[texts],
            "sentence": self.frame_sentences - self.split.text_bounds[texts],
            "predicate": frames["predicate"],
            "predicate_text": frames["text"],
            "predicate_score": frames["score"],
            **{name: frames[name] for name in ("lemma", "roleset", "kind")},
        }
        counts = counts_of(self.found.frame_bounds)
        return {name: column.repeat(counts) for name, column in by_frame.items()} | self.arguments

    def _spans(self, spans: Ints, scores: Floats, frames: Ints) -> Columns:
        split = self.split
        firsts = split.sentence_bounds[self.frame_sentences[frames]]
        left, right = split.offsets[spans[:, 0], 0], split.offsets[spans[:, 1] - 1, 1]
        sources = objects(split.texts)[self.frame_texts[frames]].tolist()
        extents = zip(sources, left.tolist(), right.tolist(), strict=True)
        return {
            "start": spans[:, 0] - firsts,
            "end": spans[:, 1] - firsts,
            "text": objects([text[start:end] for text, start, end in extents]),
            "char_start": left,
            "char_end": right,
            "score": scores,
        }
