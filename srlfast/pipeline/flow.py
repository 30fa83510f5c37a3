"""The one way from texts to frames, which every caller takes.

    split -> encode -> batch -> network -> decode -> present

The calling thread splits, encodes and presents. Workers batch, run the network and decode.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NamedTuple, TypeVar

from srlfast.core.options import Options
from srlfast.core.spec import Rows
from srlfast.errors import ModelError
from srlfast.frames import Document, Sentence
from srlfast.pipeline import present
from srlfast.pipeline.batch import pad_batch, plan_batches
from srlfast.pipeline.collect import collect
from srlfast.pipeline.columns import Names, Parsed
from srlfast.pipeline.decode import Decoded, Decoder
from srlfast.pipeline.encode import Encoded, Given, Windows, encode, to_windows
from srlfast.pipeline.rows import FIELDS, table_maker
from srlfast.pipeline.split import Split, Splitter, join_words, split_texts
from srlfast.runtime import Runtime
from srlfast.runtime.buckets import plan_buckets
from srlfast.store import ModelFolder
from srlfast.support.arrays import Ints
from srlfast.support.checks import Passage
from srlfast.support.streaming import chunked, read_ahead
from srlfast.text.lexicon import Lexicon

T = TypeVar("T")
Clock = Callable[[str], AbstractContextManager[object]]  # entered around each stage, by its name

CHARACTERS_PER_TOKEN = 5
_BATCHES_PER_CHUNK = 40  # enough to sort by length with little padding


class Running(NamedTuple):
    """A chunk whose batches are with the workers."""

    split: Split
    windows: Windows
    plan: list[Ints]
    batches: Iterator[Decoded]


class Pipeline:
    def __init__(
        self,
        folder: ModelFolder,
        runtime: Runtime,
        options: Options | None = None,
        clock: Clock = nullcontext,
    ) -> None:
        self.folder, self.spec, self.runtime = folder, folder.spec, runtime
        self.options, self.clock = options or Options(), clock
        self.batch_tokens = self.options.batch_tokens or runtime.batch_tokens
        self.lexicon = Lexicon(self.spec)
        self._decoder, self._names = Decoder(self.spec), Names(self.spec)
        self._pools: dict[int, ThreadPoolExecutor] = {}

    def check_finds_predicates(self) -> None:
        if self.spec.settings.graph.predicates == "given":
            raise ModelError(
                f"{self.folder.path} was trained with its predicates given; call "
                "parse_tokens(sentences, predicates=...) or srlfast eval --given-predicates"
            )

    def start(self, split: Split, given: Given = None) -> Running:
        with self.clock("encode"):
            sentences = encode(self.lexicon, split.read, split.sentence_bounds, given)
            windows = to_windows(sentences, self.spec, split.passes)
        return Running(split, windows, *self.map_batches(windows.encoded, self._decoder.decode))

    def finish(self, running: Running, options: Options | None = None) -> Parsed:
        batches = list(running.batches)
        with self.clock("decode"):
            options = options or self.options
            found = collect(running.windows, running.plan, batches, self.spec, options)
        return Parsed(running.split, found, self._names)

    def parse(self, texts: Sequence[str], splitter: Splitter = split_texts) -> Parsed:
        """One chunk, from start to finish."""
        return self.finish(self.start_texts(texts, splitter))

    def start_texts(self, texts: Sequence[str], splitter: Splitter = split_texts) -> Running:
        with self.clock("split"):
            split = splitter(texts, self.lexicon.is_word)
        return self.start(split)

    def map_batches(
        self, encoded: Encoded, read: Callable[[Encoded, Rows], T]
    ) -> tuple[list[Ints], Iterator[T]]:
        """Start the network on `encoded`: each batch's members, and what `read` makes of it."""
        with self.clock("batch"):
            planner = plan_buckets if self.runtime.placement.bucketed else plan_batches
            plan = planner(encoded.sizes(), self.batch_tokens)
        run = partial(self._run_batch, encoded, read)
        shared = self.runtime.workers > 1 and len(plan) > 1
        return plan, self._pool().map(run, plan) if shared else map(run, plan)

    def parse_passages(
        self, passages: Iterable[Passage], splitter: Splitter = split_texts
    ) -> Iterator[tuple[list[Passage], Parsed]]:
        """A stream of any length, a chunk at a time. The next chunk is always under way."""
        self.check_finds_predicates()
        budget = self.batch_tokens * _BATCHES_PER_CHUNK * CHARACTERS_PER_TOKEN
        chunks = chunked(passages, lambda passage: len(passage.text) + 100, budget)
        started = ((chunk, self.start_texts([p.text for p in chunk], splitter)) for chunk in chunks)
        return ((chunk, self.finish(running)) for chunk, running in read_ahead(started))

    def documents(
        self, passages: Iterable[Passage], splitter: Splitter = split_texts
    ) -> Iterator[tuple[Document, Any]]:
        """Each passage's document and context."""
        chunks = self.parse_passages(passages, splitter)
        return (pair for chunk, parsed in chunks for pair in self._documents(chunk, parsed))

    def table(self, passages: Iterable[Passage], rows: str = "arguments") -> dict[str, list[Any]]:
        """A row for each argument, event or document, as columns."""
        make = table_maker(rows)
        table: dict[str, list[Any]] = {name: [] for name in FIELDS[rows]}
        for chunk, parsed in self.parse_passages(passages):
            with self.clock("present"):
                for name, column in make(parsed, [one.id for one in chunk]).columns.items():
                    table[name] += column
        return table

    def sentences(self, words: Sequence[Sequence[str]], given: Given = None) -> list[Sentence]:
        """Sentences that are already split into words."""
        if given is None:
            self.check_finds_predicates()
        budget = self.batch_tokens * _BATCHES_PER_CHUNK * 2
        chunks = chunked(range(len(words)), lambda at: len(words[at]) + 2, budget)
        parts = (slice(chunk[0], chunk[-1] + 1) for chunk in chunks)
        started = (self._start_words(words[part], given and given[part]) for part in parts)
        sentences: list[Sentence] = []
        for parsed in map(self.finish, read_ahead(started)):
            with self.clock("present"):
                sentences += present.sentences(parsed)
        return sentences

    def _start_words(self, words: Sequence[Sequence[str]], given: Given) -> Running:
        with self.clock("encode"):
            split = join_words(words)
        return self.start(split, given)

    def _documents(self, chunk: list[Passage], parsed: Parsed) -> Iterator[tuple[Document, Any]]:
        ids, _, contexts = zip(*chunk, strict=True)
        with self.clock("present"):
            return zip(present.documents(parsed, ids), contexts, strict=True)

    def _run_batch(self, encoded: Encoded, read: Callable[[Encoded, Rows], T], members: Ints) -> T:
        with self.clock("batch"):
            batch = encoded.pick(members)
            inputs = pad_batch(batch, self.spec, forms=self.runtime.placement.bucketed)
        with self.clock("network"):
            rows = self.runtime.run(inputs)
        with self.clock("decode"):
            return read(batch, rows)

    def _pool(self) -> ThreadPoolExecutor:
        # Threads do not survive a fork, so each process has its own pool.
        if os.getpid() not in self._pools:
            pool = ThreadPoolExecutor(self.runtime.workers, thread_name_prefix="srlfast")
            self._pools.setdefault(os.getpid(), pool)
        return self._pools[os.getpid()]
