"""Opening a model as a `Pipeline`, and saying what was opened."""

import os
from collections.abc import Iterable
from functools import cache, partial
from typing import Any

from srlfast import store
from srlfast.core.options import Options, checked_kinds
from srlfast.errors import InputTypeError, ModelError
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.probes import probe_batches
from srlfast.runtime.choice import open_runtime, why_chosen
from srlfast.support import checks, hardware
from srlfast.support.files import StrPath
from srlfast.text.samples import SAMPLES


def load_pipeline(
    model: StrPath | None = None, *, kinds: Iterable[str] | None = None, **others: Any
) -> Pipeline:
    """Takes the arguments of `Parser.load`."""
    if not (model is None or isinstance(model, str | os.PathLike)):
        raise InputTypeError(f"model: expected a folder's path, got {checks.shown(model)}")
    options = Options(kinds=checked_kinds(kinds), **others)
    return open_pipeline(store.read_model(model), options)


def check_kinds(folder: store.ModelFolder, options: Options) -> None:
    if options.kinds and not folder.spec.vocabularies.kinds:
        raise ModelError(
            f"{folder.path} does not tell kinds of predicate apart; "
            "leave kinds out, or train with graph.kinds = true"
        )


def open_pipeline(folder: store.ModelFolder, options: Options) -> Pipeline:
    check_kinds(folder, options)
    probes = cache(partial(probe_batches, folder.spec, SAMPLES[:5]))
    return Pipeline(folder, open_runtime(folder, options, probes), options)


def describe(pipeline: Pipeline) -> dict[str, Any]:
    """The model, and all that its speed depends on."""
    folder, spec = pipeline.folder, pipeline.spec
    return {
        "model": folder.about.get("name"),
        "folder": str(folder.path),
        "graph": f"over {spec.settings.graph.family}, {len(spec.vocabularies.roles)} roles",
        "megabytes": round(sum(file["bytes"] for file in folder.files.values()) / 1e6, 1),
        **pipeline.runtime.placement._asdict(),
        "why": why_chosen(folder, pipeline.options, pipeline.runtime.placement),
        "threads": pipeline.options.threads or hardware.usable_cores(),
        "batch_tokens": pipeline.batch_tokens,
        "cpu": hardware.cpu_name(),
        "gpus": hardware.cuda_devices(),
        "versions": hardware.versions(),
    }
