"""Listing a directory's files, and protecting inputs and existing outputs from replacement."""

import os
import stat
import sys
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from srlfast.errors import OptionError
from srlfast.support.files import StrPath


def files_below(folder: StrPath) -> list[Path]:
    """In name order, through links too, and each folder once. A hidden folder counts as a file."""
    found, seen = [], set()

    def fail(error: OSError) -> None:
        raise error

    for root, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        if os.path.realpath(root) in seen:
            folders.clear()
            continue
        seen.add(os.path.realpath(root))
        found += [Path(root, name) for name in names + [f for f in folders if f[0] == "."]]
        folders[:] = sorted(name for name in folders if name[0] != ".")
    return sorted(found)


def report_left_out(files: Sequence[Path], what: str) -> None:
    if files:
        more = f" and {len(files) - 3:,} more" * (len(files) > 3)
        warnings.warn(f"left out {what}: {', '.join(map(str, files[:3]))}{more}", stacklevel=1)


def _identity(path: StrPath) -> tuple[int, int] | None:
    """The same for every name of a plain file or folder, links included."""
    with suppress(OSError, ValueError):
        status = os.fstat(sys.stdin.fileno()) if str(path) == "-" else os.stat(path)
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def check_apart(inputs: Iterable[StrPath | None], outputs: Iterable[StrPath | None]) -> None:
    """Refuse an output that is one of the inputs, or a folder that holds one."""
    written = {_identity(path): path for path in outputs if path and path != "-"}
    written.pop(None, None)
    for path in filter(None, inputs if written else ()):
        around = Path(os.path.realpath(path)).parents if path != "-" else ()
        for identity in map(_identity, (path, *around)):
            if identity in written:
                name = "standard input" if path == "-" else path
                raise OptionError(
                    f"{name} is both input and output, in {written[identity]}; "
                    "give the output another name"
                )


def check_overwrite(output_paths: Iterable[StrPath | None], overwrite: bool) -> None:
    """Raise `OptionError` if an output exists, unless `overwrite`. Devices and pipes are exempt."""
    for path in filter(None, output_paths):
        if not overwrite and (os.path.isfile(path) or os.path.isdir(path)):
            raise OptionError(
                f"{path} exists; choose another output path, or pass --overwrite to replace it"
            )
