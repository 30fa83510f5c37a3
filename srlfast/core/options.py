"""The options of `Parser.load`, checked before anything is loaded."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real

from srlfast.core.propositions import KINDS
from srlfast.errors import OptionError

BACKEND_NAMES = ("auto", "numba", "onnx", "torch", "triton")
PRECISIONS = ("auto", "int8", "fp16", "bf16", "fp32")


def checked_kinds(kinds: Iterable[str] | str | None) -> tuple[str, ...] | None:
    if kinds is None:
        return None
    chosen = (
        tuple(kinds) if isinstance(kinds, Iterable) and not isinstance(kinds, str) else (kinds,)
    )
    if not chosen or any(kind not in KINDS for kind in chosen):
        raise OptionError(f"kinds is {kinds!r}; give some of {', '.join(KINDS)}")
    return chosen


@dataclass(frozen=True)
class Options:
    device: str = "auto"
    backend: str = "auto"
    precision: str = "auto"
    threads: int | None = None
    batch_tokens: int | None = None
    min_score: float = 0.0
    kinds: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if not (
            isinstance(self.device, str) and re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device)
        ):
            raise OptionError(f"device is {self.device!r}; give auto, cpu, cuda or cuda:N")
        for name, choices in ("backend", BACKEND_NAMES), ("precision", PRECISIONS):
            if getattr(self, name) not in choices:
                raise OptionError(f"{name} is {getattr(self, name)!r}; give {', '.join(choices)}")
        for name in "threads", "batch_tokens":
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) > 0):
                raise OptionError(f"{name} is {value!r}; give a whole number of 1 or more")
        score: object = self.min_score
        if not (isinstance(score, Real) and 0 <= float(score) <= 1):
            raise OptionError(f"min_score is {score!r}; give a number from 0 to 1")
