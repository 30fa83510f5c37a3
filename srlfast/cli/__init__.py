"""The `srlfast` command. Each module adds one subcommand and holds no logic of its own."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import srlfast
from srlfast.cli.common import say
from srlfast.errors import OptionError
from srlfast.support.collector import without_collecting
from srlfast.support.safe import printable

_COMMANDS = "parse evaluate bench train export convert data roleset serve info".split()


class _Arguments(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)}; see {self.prog} --help\n")


def _prepare_streams() -> bool:
    """Whether standard output is open. A character that it cannot encode is spelt out."""
    is_open = sys.stdout is not None
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:  # closed: no file that is opened later may get its number
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")
    return is_open


def main(argv: Sequence[str] | None = None) -> int:
    has_input, has_output = sys.stdin is not None, _prepare_streams()
    parser = _Arguments(prog="srlfast", description=srlfast.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"srlfast {srlfast.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    with without_collecting():
        modules = [import_module(f"{__name__}.{name}") for name in _COMMANDS]
    for module in modules:
        command = commands.add_parser(
            module.NAME, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        if not has_output and not getattr(arguments, "out", None):
            raise OptionError("standard output is closed; open it, or give -o FILE")
        if (
            not has_input
            and getattr(arguments, "files", None) in ([], ["-"])
            and not arguments.text
        ):
            raise OptionError("standard input is closed; give a file, or --text")
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has had enough, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except srlfast.SrlfastError as error:
        return _fail(str(error), error, 1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        remedy = "check the path, its permissions and the free space"
        return _fail(f"{place}{error.strerror or error}; {remedy}", error, 1)
    except KeyboardInterrupt as error:
        return _fail("interrupted", error, 130)
    return 0


def _fail(message: str, error: BaseException, status: int) -> int:
    say("; ".join([message, *getattr(error, "__notes__", ())]))
    return status
