"""Sparing the garbage collector work that would find nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collecting() -> Iterator[None]:
    """For a short step that makes many objects and little garbage: a load, or a chunk's frames."""
    if was_on := gc.isenabled():  # otherwise another thread may be about to turn it on again
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
