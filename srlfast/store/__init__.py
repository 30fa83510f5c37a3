"""Model folders: reading them with every file checked, and replacing them whole."""

import json
import os
import shutil
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from srlfast.core.senses import SenseIndex
from srlfast.core.settings import ModelSettings, read_settings
from srlfast.core.spec import ModelSpec, TransformerSpec, Vocabularies
from srlfast.errors import ModelError, OptionError
from srlfast.support.files import StrPath, copy_mode
from srlfast.support.paths import check_overwrite

FORMAT_VERSION = 1
BUILT_IN = Path(__file__).absolute().parents[1] / "builtin/fast-en"  # the others stand beside it
_SHARED = BUILT_IN.parent  # contains the files that all built-in models have in common

CONFIG = "srlfast.json"
WEIGHTS = "weights.safetensors"
CARD = "README.md"
_VOCABULARIES = "vocabularies.json"
_TOKENIZER = "tokenizer.json"
_SENSES = "senses.json"
_REMEDY = "copy the model folder again, or train or export it anew"


def graph_name(precision: str) -> str:
    return f"model.{precision}.onnx"


FILES = (
    CONFIG,
    WEIGHTS,
    CARD,
    _VOCABULARIES,
    _TOKENIZER,
    _SENSES,
    *map(graph_name, ("int8", "fp16", "fp32")),
)


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    spec: ModelSpec
    # Both are empty for a model that is still in training.
    about: dict[str, Any] = field(default_factory=dict)  # its name, and what was measured
    files: dict[str, dict[str, int]] = field(default_factory=dict)  # each one's size and checksum

    @property
    def is_built_in(self) -> bool:
        return self.path.parent == BUILT_IN.parent

    @property
    def has_weights(self) -> bool:
        return (self.path / WEIGHTS).exists()

    def copy_files(self, directory: Path) -> None:
        """Copy every checksummed file to `directory`, including the shared ones."""
        for name, expected in self.files.items():
            shutil.copyfile(_locate_file(self.path, name, expected), directory / name)


def built_in_names() -> list[str]:
    return sorted(config.parent.name for config in BUILT_IN.parent.glob(f"*/{CONFIG}"))


def read_model(path: StrPath | None = None) -> ModelFolder:
    """Open a model folder, a built-in one by name or the default, and check its files' sums."""
    folder = BUILT_IN if path is None else Path(path)
    if path in built_in_names() and not os.path.exists(folder):
        folder = BUILT_IN.parent / folder
    if not os.path.exists(folder) and os.path.isdir(_previous(folder)):
        folder = _previous(folder)  # a replacement was killed between its two renames
    if not os.path.isfile(folder / CONFIG):
        raise ModelError(
            f"{str(folder)[:300]}: no {CONFIG} here, so this is not a model folder; "
            f"give {', '.join(built_in_names())}, or a folder that srlfast train or export wrote"
        )
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        if config["format_version"] > FORMAT_VERSION:
            raise ModelError(
                f"{folder / CONFIG}: format version {config['format_version']} is newer than "
                f"this srlfast, which reads up to {FORMAT_VERSION}; upgrade srlfast"
            )
        about, files = dict(config["about"]), config["files"]
        paths = {name: _locate_file(folder, name, expected) for name, expected in files.items()}
        for name, path in paths.items():
            _check_file(path, files[name])
        return ModelFolder(folder.absolute(), _read_spec(folder, config, paths), about, files)
    except OptionError as error:
        raise ModelError(str(error)) from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ModelError(f"{folder / CONFIG}: damaged ({error!r}); {_REMEDY}") from error


def _locate_file(directory: Path, name: str, expected: dict[str, int]) -> Path:
    """The file in `directory`, or in its absence a shared file with the `expected` checksum."""
    path, shared_path = directory / name, _SHARED / name
    is_shared = not path.exists() and shared_path.is_file() and fingerprint(shared_path) == expected
    return shared_path if is_shared else path


def _read_spec(folder: Path, config: dict[str, Any], paths: dict[str, Path]) -> ModelSpec:
    settings = read_settings(ModelSettings, config["settings"], str(folder / CONFIG))
    lists = json.loads((folder / _VOCABULARIES).read_bytes())
    vocabularies = Vocabularies(**{name: tuple(entries) for name, entries in lists.items()})
    transformer = None
    if config["transformer"]:
        tokenizer = paths[_TOKENIZER].read_bytes().decode()
        transformer = TransformerSpec(tokenizer=tokenizer, **config["transformer"])
    senses = None
    if _SENSES in config["files"]:
        senses = SenseIndex(paths[_SENSES].read_bytes().decode())
    return ModelSpec(settings, vocabularies, transformer, senses)


def fingerprint(path: Path) -> dict[str, int]:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return {"bytes": path.stat().st_size, "crc32": crc}


def _check_file(path: Path, expected: dict[str, int]) -> None:
    if not path.is_file():
        raise ModelError(f"{path}: missing; {_REMEDY}")
    found = fingerprint(path)
    if found["bytes"] != expected["bytes"]:
        raise ModelError(f"{path}: {found['bytes']} bytes, not {expected['bytes']}; {_REMEDY}")
    if found != expected:
        raise ModelError(f"{path}: not the file that this model was saved with; {_REMEDY}")


def describe_model(folder: Path, spec: ModelSpec, about: dict[str, Any]) -> None:
    """Write the settings and vocabularies beside the weights, with a sum for every file."""
    transformer = asdict(spec.transformer) if spec.transformer else None
    if transformer:
        (folder / _TOKENIZER).write_bytes(transformer.pop("tokenizer").encode())
    if spec.senses:
        (folder / _SENSES).write_bytes(spec.senses.text.encode())
    (folder / _VOCABULARIES).write_text(json.dumps(asdict(spec.vocabularies)))
    files = sorted(file for file in folder.iterdir() if file.name not in (CONFIG, CARD))
    config = {
        "format_version": FORMAT_VERSION,
        "about": about,
        "settings": asdict(spec.settings),
        "transformer": transformer,
        "files": {file.name: fingerprint(file) for file in files},
    }
    (folder / CONFIG).write_bytes(json.dumps(config, indent=1).encode() + b"\n")


def _previous(folder: Path) -> Path:
    folder = Path(os.path.realpath(folder))
    return folder.parent / f".{folder.name}.previous"


def fingerprint_model(directory: Path) -> dict[str, int] | None:
    """Identify the model that writing to `directory` would replace, or `None` if there is none."""
    config_path = (directory if directory.exists() else _previous(directory)) / CONFIG
    return fingerprint(config_path) if config_path.is_file() else None


def check_model_overwrite(directory: Path, overwrite: bool) -> None:
    """Raise `OptionError` unless `directory` is absent, empty, or a model with `overwrite`."""
    check_replaceable(directory)
    if fingerprint_model(directory):
        check_overwrite([directory, _previous(directory)], overwrite)


def check_replaceable(folder: Path) -> None:
    """Refuse to write a model over anything but a model or an empty folder."""
    occupied = folder.is_file() or (folder.is_dir() and any(folder.iterdir()))
    if occupied and not (folder / CONFIG).is_file():
        raise OptionError(f"{folder} exists and is not a model folder; give a new or empty one")


@contextmanager
def replacing_model(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `folder` if the block ends well.

    The user's own files in the old directory are preserved, and so are all permission bits.
    """
    folder = folder.resolve()
    previous, staging = _previous(folder), folder.with_name(f".{folder.name}.partial")
    if previous.is_dir() and not folder.exists():
        previous.rename(folder)
    check_replaceable(folder)
    for leftover in previous, staging:
        shutil.rmtree(leftover, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        copy_mode(folder, staging, stat.S_IRWXU)
        yield staging
        for file in staging.iterdir():
            file.chmod(staging.stat().st_mode & 0o666)  # safetensors writes for its owner alone
            with file.open("rb+") as opened:
                os.fsync(opened.fileno())
            copy_mode(folder / file.name, file)
        if folder.exists():
            shutil.copytree(
                folder,
                staging,
                symlinks=True,
                ignore=lambda at, names: [n for n in names if Path(at) == folder and n in FILES],
                dirs_exist_ok=True,
            )
            folder.rename(previous)
        staging.rename(folder)
        shutil.rmtree(previous, ignore_errors=True)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
