"""A spaCy component: `nlp.add_pipe("srlfast")`. spaCy imports this for every pipeline it makes."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from srlfast.core.options import Options, checked_kinds
from srlfast.core.propositions import frame_spans
from srlfast.errors import needs_extra
from srlfast.parser import Parser, pipeline_of
from srlfast.text.sentences import sentence_starts
from srlfast.text.tokens import Tokens

with needs_extra("spacy", "the spaCy component"):
    from spacy.language import Language
    from spacy.tokens import Doc, Span, SpanGroup
    from spacy.util import minibatch

    from srlfast.compat.spacy_frames import get_frames, set_frames

_SAVED_MODEL = "model"


if not Doc.has_extension("frames"):
    Doc.set_extension("frames", getter=get_frames)


def _sentences(doc: Doc) -> list[list[int]]:
    """The token indices of each sentence, without white space."""
    if doc.has_annotation("SENT_START"):
        return [[token.i for token in sentence if not token.is_space] for sentence in doc.sents]
    indices = [token.i for token in doc if not token.is_space]
    starts = sentence_starts(doc.text, _tokens(doc, indices))
    return [indices[start:end] for start, end in pairwise([*starts, len(indices)])]


def _tokens(doc: Doc, indices: list[int]) -> Tokens:
    tokens = [doc[index] for index in indices]
    return Tokens([t.text for t in tokens], [(t.idx, t.idx + len(t)) for t in tokens])


class RoleLabeller:
    def __init__(self, model: str | None, spans_key: str, options: dict[str, Any]) -> None:
        self._model, self._spans_key, self._options = model, spans_key, options

    @cached_property
    def _parser(self) -> Parser:
        """Loaded on first use: `from_disk` may yet bring the model that the config names."""
        parser = Parser.load(self._model, **self._options)
        pipeline_of(parser).check_finds_predicates()
        return parser

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        from srlfast.pipeline import present, split

        for batch in minibatch(docs, batch_size):
            layouts, pipeline = list(map(_sentences, batch)), pipeline_of(self._parser)
            tokens = [[_tokens(d, i) for i in own] for d, own in zip(batch, layouts, strict=True)]
            texts = [doc.text for doc in batch]
            running = pipeline.start(split.gather_tokens(texts, tokens, pipeline.lexicon.is_word))
            parsed = iter(present.sentences(pipeline.finish(running)))
            for doc, layout in zip(batch, layouts, strict=True):
                set_frames(doc, [(f, indices) for indices in layout for f in next(parsed).frames])
                self._add_spans(doc)
                yield doc

    def _add_spans(self, doc: Doc) -> None:
        found = [
            (frame.predicate, span) for frame in get_frames(doc) for span in frame_spans(frame)
        ]
        attrs = {"predicates": [at for at, _ in found], "scores": [span.score for _, span in found]}
        spans = [Span(doc, span.start, span.end, span.role) for _, span in found]
        doc.spans[self._spans_key] = SpanGroup(doc, name=self._spans_key, attrs=attrs, spans=spans)

    def to_disk(self, path: Path, exclude: Iterable[str] = ()) -> None:
        """A model of the user's own travels with the pipeline; the built-in one need not."""
        target = Path(path) / _SAVED_MODEL
        if self._model is not None:
            source = pipeline_of(self._parser).folder.path
            if source.resolve() != target.resolve():
                shutil.copytree(source, target, dirs_exist_ok=True)

    def from_disk(self, path: Path, exclude: Iterable[str] = ()) -> "RoleLabeller":
        if self._model is not None and (Path(path) / _SAVED_MODEL).is_dir():
            self._model = str(Path(path).absolute() / _SAVED_MODEL)
            vars(self).pop("_parser", None)
        return self


@Language.factory(
    "srlfast",
    default_config={
        "model": None,
        "spans_key": "srl",
        "device": "auto",
        "backend": "auto",
        "precision": "auto",
        "threads": None,
        "batch_tokens": None,
        "min_score": 0.0,
        "kinds": None,
    },
    assigns=["doc._.frames", "doc.spans"],
)
def make_role_labeller(
    nlp: Language,
    name: str,
    model: str | None,
    spans_key: str,
    device: str,
    backend: str,
    precision: str,
    threads: int | None,
    batch_tokens: int | None,
    min_score: float,
    kinds: list[str] | None,
) -> RoleLabeller:
    options = Options(
        device, backend, precision, threads, batch_tokens, min_score, checked_kinds(kinds)
    )
    return RoleLabeller(model, spans_key, asdict(options))
