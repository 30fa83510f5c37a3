"""How the CPU kernels are compiled."""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event

from srlfast.kernels.cpu.cache import ChecksummedCache

_njit: Any = numba.njit  # its annotations lack some of these options
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Notice(event.Listener):
    """Numba tells it of each function that no cache holds."""

    given = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith(__package__)
        if ours and not self.given and sys.stderr and sys.stderr.isatty():
            self.given = True
            print("srlfast: compiling for this CPU, which takes some seconds once", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())


@cache
def _sources() -> int:
    return zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def compiled[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """An entry point for Python. Compiled on first use, and cached on disk where possible."""
    dispatcher = _njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Numba's "no locator available": no cache directory is writable
        dispatcher._cache = ChecksummedCache(function, _sources())
    return cast(Callable[P, R], dispatcher)


def kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """For compiled code to call, and never Python: it has no wrapper, which compiles faster."""
    dispatcher = _njit(no_cpython_wrapper=True, **_OPTIONS)(function)
    return cast(Callable[P, R], _once(dispatcher))


def inlined[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A small kernel, whose code stands wherever it is called."""
    dispatcher = _njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    return cast(Callable[P, R], _once(dispatcher))


def _once(dispatcher: Any) -> Any:
    """Numba would compile it again for each constant that it is called with."""
    typed = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: typed(
        tuple(map(numba.types.unliteral, given)), named
    )
    return dispatcher
