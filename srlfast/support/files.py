"""Reading text files as people save them, and writing files whole or not at all."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

from srlfast.errors import InputError, OptionError
from srlfast.support.safe import encodable

StrPath = str | os.PathLike[str]

OWNER_READ_WRITE = 0o600
_UNDECODED = re.compile("[\udc80-\udcff\x00]")
# How a file starts, and what opens it or what to do instead.
_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh[1-9](1AY|\x17rE)": bz2, b"\xfd7zXZ": lzma}
_NOT_TEXT = {
    b"%PDF-": "a PDF; extract its text first, as with pdftotext",
    b"PK\x03\x04": "a zip archive, as .docx and .xlsx are; unpack it, or save it as text or CSV",
    b"\xd0\xcf\x11\xe0": "a .doc or .xls file; save it as text or CSV",
    rb"\{\\rtf": "an RTF file; save it as plain text",
    b"PAR1\x15": "Parquet; end its name in .parquet",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd; pipe it through zstdcat",
    b".{257}ustar[\x00 ]": "a tar archive; unpack it",
}
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": partial(gzip.compress, compresslevel=3, mtime=0),
    ".bz2": bz2.compress,
    ".xz": partial(lzma.compress, preset=1),
}


def ending(path: StrPath) -> str:
    """`.csv` for `A.CSV.gz`."""
    name = Path(os.fspath(path).lower())
    return (name.with_suffix("") if name.suffix in _COMPRESSORS else name).suffix


def compressed(path: StrPath, data: bytes) -> bytes:
    """As the name asks. Several results, one after the other, read as one file."""
    return _COMPRESSORS.get(Path(path).suffix.lower(), bytes)(data)


def check_encoding(encoding: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(b"\x00" * 4), encoding, errors="surrogateescape").read(0)
    except (LookupError, ValueError):
        raise OptionError(f"unknown encoding {encoding!r}; try utf-8 or cp1252") from None


@contextmanager
def open_text(path: StrPath, encoding: str = "utf-8") -> Iterator[IO[str]]:
    """Open a plain or compressed file, or standard input for `-`. A byte-order mark wins.

    Every line end reads as `\\n`. Bytes that do not decode become surrogates, so that
    `undecodable` can blame one line and the others stay readable.
    """
    check_encoding(encoding)
    with ExitStack() as stack:
        try:
            source: Any = sys.stdin.fileno() if path == "-" else path
            raw: Any = stack.enter_context(open(source, "rb", closefd=path != "-"))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; check the path") from error
        try:
            if library := _starting_like(raw, _COMPRESSED):
                raw = stack.enter_context(library.open(raw))
            if kind := _starting_like(raw, _NOT_TEXT):
                raise InputError(f"{path}: not text, but {kind}")
            if raw.peek(3).startswith(codecs.BOM_UTF8):
                encoding = "utf-8-sig"
            elif raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                encoding = "utf-16"
            yield io.TextIOWrapper(raw, encoding, errors="surrogateescape")
        except UnicodeError as error:  # only UTF-16 fails like this; others leave surrogates
            raise InputError(
                f"{path}: not whole {encoding} ({error}); without a byte-order mark, "
                "give --encoding utf-16-le"
            ) from error
        except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
            if getattr(error, "errno", None):  # the system's; gzip's and bz2's have no number
                raise
            message = f"{path}: the file is damaged or cut short ({error}); copy it again"
            raise InputError(message) from error


def _starting_like[T](raw: Any, table: dict[bytes, T]) -> T | None:
    start = raw.peek(512)
    return next((value for key, value in table.items() if re.match(key, start, re.DOTALL)), None)


def undecodable(text: str) -> str | None:
    """What is wrong with text from `open_text`, with the remedy, or None if it decoded."""
    match = _UNDECODED.search(text)
    if match is None:
        return None
    if match[0] == "\x00":
        return "found a NUL byte, so this is binary or UTF-16 without its mark; save it as UTF-8"
    return (
        f"byte 0x{ord(match[0]) - 0xDC00:02X} does not decode; save the file as UTF-8, "
        "or name its own encoding, as in --encoding cp1252"
    )


def read_lines(path: StrPath, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Yield each line's number, from 1, and its text without the line end."""
    with open_text(path, encoding) as file:
        for number, line in enumerate(file, 1):
            if problem := undecodable(line):
                raise InputError(f"{path}:{number}: {problem}")
            yield number, line.removesuffix("\n").removeprefix("\ufeff")


def copy_mode(source: Path, target: Path, added_bits: int = 0) -> None:
    """Set the permission bits of `target` to those of `source`, if it exists, plus `added_bits`."""
    if source.exists():
        target.chmod(stat.S_IMODE(source.stat().st_mode) | added_bits)


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` unless the block raises.

    An existing file keeps its mode. If `path` is a symbolic link, its target is replaced.
    """
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.partial")
    try:
        temporary_path.touch()
        copy_mode(path, temporary_path, OWNER_READ_WRITE)
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        copy_mode(path, temporary_path)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8, compressed according to the file extension. A file is replaced atomically."""
    data = compressed(path, encodable(text).encode())
    is_special_file = os.path.exists(path) and not os.path.isfile(path)  # a device or a pipe
    with nullcontext(Path(path)) if is_special_file else replacing(path) as output_path:
        output_path.write_bytes(data)
