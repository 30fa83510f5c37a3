"""The `Parser` of SuPar and of Zhou et al.'s released code, on srlfast."""

import logging
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import srlfast
from srlfast import store
from srlfast.core.propositions import propositions_of
from srlfast.corpus import conllu
from srlfast.corpus.formats import corpus_files, read_corpus
from srlfast.corpus.roles import respelt, roles_in, spelling
from srlfast.corpus.sentence import LabelledSentence
from srlfast.errors import InputTypeError, OptionError
from srlfast.parser import pipeline_of
from srlfast.scoring import evaluation
from srlfast.scoring.scorer import Counts
from srlfast.support import checks
from srlfast.support.files import StrPath, read_lines, write_text
from srlfast.support.paths import check_apart
from srlfast.text.words import split_words

__all__ = ["Dataset", "Metric", "Parser", "Sentence", "VISrlParser"]

_log = logging.getLogger("srlfast")
Row = Sequence[str]  # the ten CoNLL-U cells of a word


@dataclass(frozen=True)
class Sentence:
    """`labels` is column 9. `probs` has, for each word, the score of each of its edges by head."""

    rows: tuple[Row, ...]
    probs: tuple[dict[int, float], ...] | None = None

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(row[1] for row in self.rows)

    @property
    def lemmas(self) -> tuple[str, ...]:
        return tuple(row[2] for row in self.rows)

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(row[4] if row[3] == "_" else row[3] for row in self.rows)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(row[8] for row in self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return "".join(
            "\t".join(" ".join(cell.split()) or "_" for cell in row) + "\n" for row in self.rows
        )


@dataclass(frozen=True)
class Dataset:
    """The sentences; a sentence's field, such as `dataset.words`, gathers it over all of them."""

    sentences: list[Sentence]

    def __len__(self) -> int:
        return len(self.sentences)

    def __getitem__(self, index: int) -> Sentence:
        return self.sentences[index]

    def __iter__(self) -> Iterator[Sentence]:
        return iter(self.sentences)

    def __getattr__(self, name: str) -> list[Any]:
        if name not in ("words", "lemmas", "tags", "labels", "probs"):
            raise AttributeError(name)
        return [getattr(sentence, name) for sentence in self.sentences]


class Metric:
    """Labelled (`p`, `r`, `f`) and unlabelled (`up`, `ur`, `uf`) graph edges, as fractions.

    The released code returns a metric, and SuPar `(loss, metric)`; this unpacks as the pair too.
    Parsing computes no loss, so that is NaN.
    """

    def __init__(self, labelled: Counts, unlabelled: Counts) -> None:
        self.p, self.r, self.f = _fractions(labelled)
        self.up, self.ur, self.uf = _fractions(unlabelled)
        self.score = self.f

    def __iter__(self) -> Iterator[Any]:
        return iter((math.nan, self))

    def __repr__(self) -> str:
        names = "up", "ur", "uf", "p", "r", "f"
        return " ".join(f"{name.upper()}: {getattr(self, name):6.2%}" for name in names)


def _fractions(counts: Counts) -> tuple[float, float, float]:
    return counts.precision / 100, counts.recall / 100, counts.f1 / 100


def _row(index: int, token: Any) -> Row:
    """From a word, a (word, tag) or a (word, lemma, tag)."""
    parts = [token] if isinstance(token, str) else checks.as_list(token, "data", "a word")
    if not 1 <= len(parts) <= 3:
        raise InputTypeError(f"data: expected (word, tag) or (word, lemma, tag), got {token!r}")
    word, *rest = parts
    lemma, tag = ["_", "_", *rest][-2:]
    return str(index + 1), word, lemma, "_", tag, *"_____"


def _is_file(data: Any, lang: str | None) -> bool:
    named = isinstance(data, str) and (
        os.path.isfile(data) or bool(re.fullmatch(r"\S+\.\w+|.+\.conll[ux]?", data))
    )
    return named or isinstance(data, os.PathLike) or (isinstance(data, str) and lang is None)


def _rows_of(data: Any, lang: str | None) -> list[list[Row]]:
    if _is_file(data, lang):
        return [
            list(zip(*block.columns, strict=True))
            for block in conllu.blocks(str(data), read_lines(data))
        ]
    items = [data] if isinstance(data, str) else checks.as_list(data, "data", "a path or sentences")
    if items and all(isinstance(item, str) for item in items):
        # A flat list is one sentence's words, unless it reads as raw sentences.
        raw = isinstance(data, str) or (lang is not None and any(" " in item for item in items))
        items = [[text[a:b] for a, b in split_words(text)] for text in items] if raw else [items]
    elif items and isinstance(items[0], tuple) and len(items[0]) <= 3:
        items = [items]
    sentences = (checks.as_list(item, "data", "a list of words") for item in items)
    return [[_row(index, token) for index, token in enumerate(tokens)] for tokens in sentences]


def _with_other_lines(text: str, path: StrPath) -> str:
    """The file at `path`, comments and ranges included, with the word rows of `text`."""
    lines = dict(read_lines(path))
    numbers = [n for block in conllu.blocks(str(path), lines.items()) for n in block.lines]
    lines.update(zip(numbers, filter(None, text.split("\n")), strict=True))
    return "\n".join(lines.values()).rstrip() + "\n\n"


class Parser:
    def __init__(self, parser: srlfast.Parser, schema: str = "BES") -> None:
        if schema not in ("BES", "BE"):
            raise OptionError(f"schema is {schema!r}; give BES or BE")
        self._parser, self._style = parser, schema.lower()

    @classmethod
    def load(
        cls,
        path: StrPath | None = None,
        reload: bool = False,
        src: str = "github",
        checkpoint: bool = False,
        *,
        schema: str = "BES",
        device: str | int = "auto",
        threads: int | None = None,
        backend: str = "auto",
        precision: str = "auto",
        batch_tokens: int | None = None,
        min_score: float = 0.0,
        kinds: Iterable[str] | None = None,
        **ignored: Any,
    ) -> "Parser":
        """Load `fast-en` (the default), `tiny-en` or a srlfast model folder.

        The options of `srlfast.Parser.load` apply. SRL-as-GP passes its whole command line as
        keywords, so any others are ignored.
        """
        if str(device).lstrip("-").isdecimal():
            device = "cpu" if int(device) < 0 else f"cuda:{device}"
        parser = srlfast.Parser.load(
            path,
            device=str(device),
            backend=backend,
            precision=precision,
            threads=threads,
            batch_tokens=batch_tokens,
            min_score=min_score,
            kinds=kinds,
        )
        return cls(parser, schema)

    def predict(
        self,
        data: Any,
        pred: StrPath | None = None,
        lang: str | None = "en",
        buckets: int = 8,
        batch_size: int = 5000,
        prob: bool = False,
        verbose: bool = True,
        *,
        given_prd: bool = False,
        task: str | None = None,
        gold: StrPath | None = None,
        **ignored: Any,
    ) -> Dataset:
        """Parse a CoNLL-U file, word lists or raw sentences, and write CoNLL-U to `pred`."""
        if lang not in (None, "en"):
            raise OptionError(f"lang is {lang!r}; srlfast parses only English, so give 'en'")
        if given_prd and not _is_file(data, lang):
            raise OptionError("given_prd needs a CoNLL-U file that marks predicates with 0:[prd]")
        model_directory = pipeline_of(self._parser).folder.path
        input_paths = [data if _is_file(data, lang) else None, *corpus_files(gold)]
        check_apart([*input_paths, *(model_directory / name for name in store.FILES)], [pred])
        rows = _rows_of(data, lang)
        roots = [[at for at, row in enumerate(r) if "|0:" in f"|{row[8]}"] for r in rows]
        parsed = self._parser.parse_tokens(
            [[row[1] for row in r] for r in rows], roots if given_prd else None
        )
        found: evaluation.Predictions = [propositions_of(sentence) for sentence in parsed]
        if gold is not None and task in ("05", "12"):
            corpus = read_corpus(gold, need_words=False)
            ours = [LabelledSentence(s.tokens, propositions_of(s)) for s in parsed]
            result = evaluation.judge(corpus, evaluation.aligned(corpus, ours, str(data)))
            like, figures = spelling(roles_in(corpus)), evaluation.report(result)
            found = [respelt(propositions, like) for propositions in found]
            level = logging.WARNING if verbose else logging.INFO  # shown without any logging set-up
            _log.log(level, "P: {precision:.2f} R: {recall:.2f} F1: {f1:.2f}".format(**figures))
        sentences = []
        for cells, propositions in zip(rows, found, strict=True):
            edges = conllu.word_edges(len(cells), propositions, self._style)
            labelled = zip(cells, conllu.edge_cells(edges), strict=True)
            probs = tuple({head: score for head, _, score in word} for word in edges)
            sentences.append(
                Sentence(
                    tuple((*row[:8], cell, row[9]) for row, cell in labelled),
                    probs if prob else None,
                )
            )
        if pred is not None:
            text = "".join(f"{sentence}\n" for sentence in sentences)
            write_text(pred, _with_other_lines(text, data) if _is_file(data, lang) else text)
        return Dataset(sentences)

    def evaluate(
        self,
        data: StrPath,
        buckets: int = 8,
        batch_size: int = 5000,
        verbose: bool = True,
        *,
        given_prd: bool = False,
        **ignored: Any,
    ) -> Metric:
        """Count graph edges, not spans, against a gold file."""
        corpus, pipeline = read_corpus(data), pipeline_of(self._parser)
        setting = evaluation.choose_setting(pipeline.spec, corpus, given_prd)
        for note in setting.notes:
            _log.warning(note)
        found = evaluation.evaluate(pipeline, corpus, setting.predicates).found
        labelled, unlabelled = Counts(), Counts()
        for sentence, propositions in zip(corpus, found, strict=True):
            sides = [
                conllu.word_edges(len(sentence.words), side, self._style)
                for side in (sentence.propositions, propositions)
            ]
            for counts, width in (labelled, 2), (unlabelled, 1):
                wanted, got = (
                    {(at, *edge[:width]) for at, word in enumerate(side) for edge in word}
                    for side in sides
                )
                for edge in wanted | got:
                    counts.add(edge in wanted, edge in got)
        return Metric(labelled, unlabelled)


VISrlParser = Parser
