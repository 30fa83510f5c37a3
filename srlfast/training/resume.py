"""Resuming a run: its directory, its identity, and the snapshot of its recipe and starting model.

An upgrade may change a shipped recipe or a built-in model, so a run keeps copies of them. Runs
started by version 0.1.0 have none, and the package contains theirs.
"""

import hashlib
import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from lemminflect import getInflection

from srlfast import store
from srlfast.core.settings import ModelSettings, as_tables, read_settings
from srlfast.errors import ModelError, OptionError
from srlfast.scoring.evaluation import Corpus
from srlfast.support.files import read_lines, write_text
from srlfast.training.assembly import AuxiliaryData
from srlfast.training.distillation.label_store import MANIFEST
from srlfast.training.recipe import SHIPPED, Recipe, read_recipe, shipped_recipes

_RELEASED = SHIPPED / "0.1.0"
_START = "start"
_REPLACED_MODEL = "replaced-model.json"


def get_run_directory(output_directory: Path) -> Path:
    """Where a run keeps its state until it ends."""
    resolved = output_directory.resolve()
    return resolved.with_name(f"{resolved.name}.checkpoint")


def _has_started(output_directory: Path) -> bool:
    return any(get_run_directory(output_directory).glob("*.safetensors"))


def record_replaced_model(output_directory: Path) -> None:
    """Record which model, if any, the run has permission to replace when it finishes."""
    fingerprint = store.fingerprint_model(output_directory)
    write_text(get_run_directory(output_directory) / _REPLACED_MODEL, json.dumps(fingerprint))


def _is_output_unchanged(output_directory: Path) -> bool:
    record_path = get_run_directory(output_directory) / _REPLACED_MODEL
    if not record_path.exists():  # checkpoints of versions 0.1.0 and 0.2.0 have no record
        return True
    fingerprint = store.fingerprint_model(output_directory)
    return record_path.read_bytes() == json.dumps(fingerprint).encode()


def check_run_output(output_directory: Path, overwrite: bool) -> None:
    """Only `overwrite`, or resuming the run that recorded it, may replace an existing model."""
    is_resuming = _has_started(output_directory) and _is_output_unchanged(output_directory)
    store.check_model_overwrite(output_directory, overwrite or is_resuming)


def check_output_unchanged(output_directory: Path) -> None:
    """Raise `OptionError` if another model was written to `output_directory` during the run."""
    store.check_model_overwrite(output_directory, _is_output_unchanged(output_directory))


def snapshot_run_inputs(name: str, init: store.ModelFolder | None, output_directory: Path) -> None:
    if _has_started(output_directory):
        return
    run_directory = get_run_directory(output_directory)
    if name in shipped_recipes():
        shutil.copyfile(SHIPPED / f"{name}.toml", run_directory / f"{name}.toml")
    if init and init.is_built_in:
        (run_directory / _START).mkdir(exist_ok=True)
        init.copy_files(run_directory / _START)
        shutil.copyfile(init.path / store.CONFIG, run_directory / _START / store.CONFIG)


def load_resumed_recipe(
    name: str, overrides: Sequence[str], init: store.ModelFolder | None, output_directory: Path
) -> tuple[Recipe, store.ModelFolder | None]:
    """The recipe and the starting model of a run, as they were when it started."""
    run_directory, has_started = get_run_directory(output_directory), _has_started(output_directory)
    if name in shipped_recipes() and has_started:
        copies = (directory / f"{name}.toml" for directory in (run_directory, _RELEASED))
        name = next((str(copy) for copy in copies if copy.exists()), name)
    if init and init.is_built_in and has_started:
        if (run_directory / _START).exists():
            init = store.read_model(run_directory / _START)
        elif init.path == store.BUILT_IN:
            init = _describe_released_model(init, run_directory)
    recipe = read_recipe(name, overrides, init.spec.settings if init else None)
    is_frozen = recipe.encoder.freeze != "nothing" or recipe.encoder.frozen_layers
    if init and not init.has_weights and is_frozen:
        raise ModelError(
            f"{run_directory} lacks the frozen weights of the built-in model that it started from; "
            "pass as --init a copy of srlfast/builtin/fast-en from version 0.1.0"
        )
    if (keys := list_removed_settings(recipe)) and not run_directory.exists():
        raise OptionError(
            f"{', '.join(keys)}: removed; delete each from the recipe and from --set, "
            "and pass several models to --teacher in place of train.blend"
        )
    return recipe, init


def list_removed_settings(recipe: Recipe) -> list[str]:
    return [f"train.{key}" for key, value in asdict(recipe.train.removed).items() if value]


def _describe_released_model(built_in: store.ModelFolder, run_directory: Path) -> store.ModelFolder:
    """The built-in model of version 0.1.0, without weights: the checkpoint contains them all."""
    released = json.loads((_RELEASED / "built-in.json").read_bytes())
    spec = replace(
        built_in.spec, settings=read_settings(ModelSettings, released["settings"], "0.1.0")
    )
    if spec.transformer:
        config = spec.transformer.config | released["transformer"]["config"]
        spec = replace(spec, transformer=replace(spec.transformer, config=config))
    return replace(built_in, path=run_directory, spec=spec, files=released["files"])


def compute_run_identity(
    recipe: Recipe, corpus: Corpus, dev: Corpus, init: store.ModelFolder | None, data: AuxiliaryData
) -> str:
    """A hash of all that must be unchanged for a run to resume. Checkpoints store it."""
    tables, defaults = as_tables(recipe), as_tables(Recipe())
    tables["train"]["checkpoint_seconds"] = 0.0
    # Only the values that differ from the defaults, so that a new setting changes no identity.
    settings = sorted(
        (table, key, value)
        for table, values in tables.items()
        for key, value in values.items()
        if value != defaults[table][key]
    )
    gold = [
        (s.words, [(p.predicate, p.kind, [span[:3] for span in p.spans]) for p in s.propositions])
        for s in (*corpus, *dev, *(data.frames.examples if data.frames else ()))
    ]
    start = init and init.files[store.WEIGHTS], data.labels and (data.labels / MANIFEST).read_text()
    overrides = _read_sense_overrides(recipe.train.removed.sense_cues)
    facts = settings, len(corpus), gold, start, *data.trees, *overrides.items()
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _read_sense_overrides(path: str) -> dict[tuple[str, str], str]:
    """The file of `train.sense_cues`, in the form that version 0.2.0 hashed."""
    rows = (line.partition("#")[0].split() for _, line in (read_lines(path) if path else ()))
    return {
        (roleset.partition(".")[0], form): roleset
        for roleset, *nouns in filter(None, rows)
        for noun in map(str.lower, nouns)
        for form in (noun, *getInflection(noun, "NNS"))
    }
