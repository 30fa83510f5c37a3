"""The options and the output that several commands share."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from srlfast import store
from srlfast.core.options import BACKEND_NAMES, PRECISIONS
from srlfast.core.propositions import KINDS
from srlfast.support.safe import printable

if TYPE_CHECKING:
    from rich.console import Console


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def add_model_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--model", metavar="MODEL", help="fast-en (the default), tiny-en or a folder"
    )
    group.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    group.add_argument("--backend", default="auto", choices=BACKEND_NAMES)
    group.add_argument("--precision", default="auto", choices=PRECISIONS)
    group.add_argument("--threads", type=int, metavar="N", help="default: every usable core")
    group.add_argument("--batch-tokens", type=int, metavar="N", help="word pieces in a batch")
    group.add_argument(
        "--min-score", type=float, default=0.0, metavar="P", help="drop what scores below P"
    )
    group.add_argument(
        "--kinds",
        type=names,
        help=f"keep only these predicates: {','.join(KINDS)}",
    )


def add_processes(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--processes",
        type=positive,
        default=1,
        metavar="N",
        help="to feed each device (default: 1)",
    )


def add_encoding(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--encoding", default="utf-8", help="of input without a byte-order mark (default: utf-8)"
    )


def add_overwrite_option(parser: ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace an existing output")


def add_least_certain(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--least-certain",
        nargs="?",
        type=positive,
        const=0,
        metavar="N",
        help="write the sentences with the lowest scores first, and only N of them",
    )


def model_files(model: str | None) -> list[Path]:
    """For `check_apart`."""
    return [Path(model, name) for name in store.FILES] if model else []


def model_options(arguments: Namespace) -> dict[str, Any]:
    taken = "model", "device", "backend", "precision", "threads", "batch_tokens", "min_score"
    return {name: getattr(arguments, name) for name in (*taken, "kinds")}


def say(message: str) -> None:
    print(f"srlfast: {printable(message)}", file=sys.stderr)


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def show(report: dict[str, Any], views: Iterable[Any], as_json: bool) -> None:
    for note in report.get("notes", ()):
        say(note)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        console().print(*views, sep="\n")
