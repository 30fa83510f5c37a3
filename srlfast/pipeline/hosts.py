"""Pipelines in processes of their own: one Python process cannot keep a fast GPU busy."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import cache
from typing import Any

from srlfast.errors import DeviceError, OptionError
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.loading import load_pipeline
from srlfast.support import hardware

_MOST_FOR_A_CORE = 4


def _serve() -> None:
    """Ctrl-C is the parent's to handle, and an orphan must not keep the device's memory."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent

    def leave_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


_own_pipeline = cache(load_pipeline)


def _call[T](
    options: dict[str, Any], work: Callable[..., T], arguments: Sequence[Any]
) -> tuple[T, list[str]]:
    with warnings.catch_warnings(record=True) as caught:
        result = work(_own_pipeline(**options), *arguments)
    return result, [str(warning.message) for warning in caught]


@contextmanager
def _noticing_death() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool:
        raise DeviceError(
            "a parsing process died, perhaps for lack of memory; give fewer --processes"
        ) from None


class Host:
    """One process, which does its work in the order given."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        # CUDA does not survive fork.
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _serve)

    def start[T](self, work: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        """Begin `work(pipeline, *arguments)`. The function returned waits for its result."""
        with _noticing_death():
            future = self._process.submit(_call, self._options, work, arguments)

        def wait() -> T:
            with _noticing_death():
                result, said = future.result()
            for message in said:
                warnings.warn(message, stacklevel=1)
            return result

        return wait

    def close(self) -> None:
        self._process.shutdown(cancel_futures=True)


def check_processes(count: int) -> None:
    cores = hardware.usable_cores()
    if count > _MOST_FOR_A_CORE * cores:
        raise OptionError(f"{count} processes are too many for {cores} cores; lower --processes")


@contextmanager
def hosts_like(pipelines: Sequence[Pipeline], each: int) -> Iterator[list[Host]]:
    """`each` hosts for every pipeline, with its model and placement, and a share of its threads."""
    hosts = []
    with ExitStack() as stack:
        for pipeline in [*pipelines] * each:
            threads = max(1, (pipeline.options.threads or hardware.usable_cores()) // each)
            options = asdict(pipeline.options) | pipeline.runtime.placement._asdict()
            hosts.append(Host(options | {"model": pipeline.folder.path, "threads": threads}))
            stack.callback(hosts[-1].close)
        yield hosts
