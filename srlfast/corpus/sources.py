"""The files of a public repository, from a clone, an archive or the URL of one."""

import io
import tarfile
import urllib.request
import zipfile
import zlib
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path

from srlfast.errors import InputError

_ARCHIVE_ERRORS = tarfile.TarError, zipfile.BadZipFile, zlib.error


def github_archive(repository: str, commit: str) -> str:
    return f"https://github.com/{repository}/archive/{commit}.tar.gz"


def _members(source: str, suffixes: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    """The files with these endings in a folder, a tar or zip archive, or the URL of one."""
    if Path(source).is_dir():
        files = (file for file in Path(source).rglob("*") if file.name.endswith(suffixes))
        yield from ((file.name, file.read_bytes()) for file in files)
        return
    if source.startswith(("https://", "http://")):
        with urllib.request.urlopen(source, timeout=60) as response:
            data = io.BytesIO(response.read())
    else:
        data = io.BytesIO(Path(source).read_bytes())
    if data.getvalue().startswith(b"PK"):
        with zipfile.ZipFile(data) as archive:
            names = (name for name in archive.namelist() if name.endswith(suffixes))
            yield from ((Path(name).name, archive.read(name)) for name in names)
        return
    with tarfile.open(fileobj=data) as tar:
        for member in tar:
            if member.name.endswith(suffixes) and (file := tar.extractfile(member)):
                yield Path(member.name).name, file.read()


def read_source(source: str, option: str, *suffixes: str) -> dict[str, list[str]]:
    remedy = f"give {option} a clone or an archive of the repository"
    try:
        # A Mac adds a binary ._NAME for each file to the archives that it makes.
        members = (pair for pair in _members(source, suffixes) if not pair[0].startswith("._"))
        files = {name: data.decode().splitlines() for name, data in members}
    except (OSError, EOFError, UnicodeError, HTTPException, *_ARCHIVE_ERRORS) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{source}: cannot be read ({reason}); {remedy}") from error
    for suffix in suffixes:
        if not any(name.endswith(suffix) for name in files):
            raise InputError(f"{source}: no file ends in {suffix}; {remedy}")
    return files
