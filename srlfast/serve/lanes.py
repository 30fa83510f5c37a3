"""Queues that batch the requests that arrive together. Long requests have queues of their own."""

import asyncio
import threading
from bisect import bisect_left
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from srlfast.core.options import Options
from srlfast.pipeline import present
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.rows import table_maker
from srlfast.pipeline.split import split_texts, split_texts_like_spacy
from srlfast.support.checks import Passage
from srlfast.views.allennlp import prediction

MAX_BODY = 2_000_000  # bytes
# The largest body of each lane, and how many requests it holds at once.
LANES = (2_000, 512), (50_000, 64), (MAX_BODY, 8)
_BATCH_CHARACTERS = 4_000


class Form(NamedTuple):
    """What is wanted of some texts. Requests that want the same are batched."""

    options: Options
    shape: str  # a kind of rows, "allennlp", or "objects" for `Document`s


class _Job(NamedTuple):
    passages: Sequence[Passage]
    form: Form
    render: Callable[[list[Any]], bytes]
    result: Future[bytes]


class Lane:
    def __init__(
        self, pipeline: Pipeline, threads: int, room: int, on_batch: Callable[[int], None]
    ) -> None:
        # A pipeline of its own has workers of its own, so no batch waits behind another lane's.
        self._pipeline = Pipeline(pipeline.folder, pipeline.runtime, pipeline.options)
        self.room, self.held, self._on_batch = room, 0, on_batch
        self._jobs: list[_Job] = []
        self._waiting = threading.Condition()
        for _ in range(threads):
            threading.Thread(target=self._work, daemon=True).start()

    async def answer(
        self, passages: Sequence[Passage], form: Form, render: Callable[[list[Any]], bytes]
    ) -> bytes:
        """`render` runs off the event loop, on the rows or the results of these passages."""
        job = _Job(passages, form, render, Future())
        job.result.set_running_or_notify_cancel()
        with self._waiting:
            self._jobs.append(job)
            self._waiting.notify()
        return await asyncio.wrap_future(job.result)

    def _take(self) -> list[_Job]:
        """The oldest job, with those after it that can share its batch. None is waited for."""
        with self._waiting:
            self._waiting.wait_for(lambda: self._jobs)
            taken, left, size = self._jobs[:1], [], 0
            for job in self._jobs[1:]:
                if size < _BATCH_CHARACTERS and job.form == taken[0].form:
                    size += sum(len(passage.text) for passage in job.passages)
                    taken.append(job)
                else:
                    left.append(job)
            self._jobs = left
        return taken

    def _work(self) -> None:
        while True:
            self._run(self._take())

    def _run(self, jobs: list[_Job]) -> None:
        try:
            answers = self._answers(jobs)
        except Exception as error:  # the request that caused it gets it, and no other does
            if len(jobs) == 1:
                jobs[0].result.set_exception(error)
            for job in jobs * (len(jobs) > 1):
                self._run([job])
        else:
            for job, answer in zip(jobs, answers, strict=True):
                job.result.set_result(answer)

    def _answers(self, jobs: list[_Job]) -> list[bytes]:
        pipeline, (options, shape) = self._pipeline, jobs[0].form
        passages = [passage for job in jobs for passage in job.passages]
        splitter = split_texts_like_spacy if shape == "allennlp" else split_texts
        running = pipeline.start_texts([passage.text for passage in passages], splitter)
        parsed, ids = pipeline.finish(running, options), [passage.id for passage in passages]
        self._on_batch(len(parsed.split.sentence_bounds) - 1)
        bounds = list(accumulate((len(job.passages) for job in jobs), initial=0))
        rows: list[Any]
        if shape in ("allennlp", "objects"):
            rows = present.documents(parsed, ids)
            rows = [prediction(one.sentences) for one in rows] if shape == "allennlp" else rows
        else:
            table = table_maker(shape)(parsed, ids)
            rows, bounds = table.dicts(), [bisect_left(table.texts, text) for text in bounds]
        return [job.render(rows[a:b]) for job, (a, b) in zip(jobs, pairwise(bounds), strict=True)]
