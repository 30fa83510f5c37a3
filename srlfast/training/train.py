"""A training run: from a recipe and two corpora to a model directory."""

import math
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress

from srlfast import store
from srlfast.core.options import Options
from srlfast.core.settings import ModelSettings, as_tables
from srlfast.core.spec import ModelSpec
from srlfast.corpus.roles import respelt, spelling
from srlfast.errors import OptionError
from srlfast.models.network import Network
from srlfast.models.weights import save_weights
from srlfast.pipeline.flow import Pipeline
from srlfast.runtime.eager import EagerRuntime
from srlfast.scoring.evaluation import Corpus
from srlfast.store.card import training_card
from srlfast.support.safe import printable
from srlfast.text.lexicon import Lexicon
from srlfast.training import rehearsal, resume
from srlfast.training.assembly import AuxiliaryData, DataSummary, assemble_training_set
from srlfast.training.calibration import ENOUGH_ARGUMENTS, calibrate_scores
from srlfast.training.dataset.arrays import UNKNOWN, Dataset
from srlfast.training.dataset.sense_index import build_sense_index, described
from srlfast.training.dataset.vocabulary import Vocabulary
from srlfast.training.devices import select_device, select_fused_kernels
from srlfast.training.fine_tune import continued_model
from srlfast.training.pruning_schedule import plan_shapes, prune_gradually
from srlfast.training.recipe import Recipe
from srlfast.training.setup import new_model
from srlfast.training.stages import build_stages
from srlfast.training.trainer import Trainer


def _create_starting_model(
    model: ModelSettings, corpus: Corpus, init: store.ModelFolder | None, data: AuxiliaryData
) -> tuple[ModelSpec, Network]:
    if (data.frames or data.labels) and model.graph.family != "words":
        raise OptionError("--frames and --teacher need a word graph; omit them")
    # A model that has an index keeps it: its weights are tied to the rolesets' numbers.
    senses = init.spec.senses if init else None
    if frames := data.frames:
        senses = senses or build_sense_index(frames.rolesets, [*corpus, *frames.examples])
        senses = described(senses, frames.rolesets, corpus)
    return (
        continued_model(init, model, corpus, senses) if init else new_model(model, corpus, senses)
    )


def _check_arc_targets(spec: ModelSpec, init: store.ModelFolder | None, dataset: Dataset) -> None:
    is_untrained = spec.settings.graph.arc_size and not (init and init.spec.settings.graph.arc_size)
    if is_untrained and dataset.words.records["parent"].max(initial=UNKNOWN) == UNKNOWN:
        raise OptionError(
            "graph.arc_size is set, but no training sentence has dependency arcs; pass --trees "
            "in CoNLL-U or a --teacher that finds heads, or set graph.arc_size to 0"
        )


def _print_summary(summary: DataSummary, device: str, console: Console) -> None:
    counts = summary.sentence_counts
    console.print(f"training on {counts['corpus']:,} sentences, on {device}")
    for reason, count in summary.dropped_counts.items():
        console.print(f"left out: {count} gold spans that {reason}")
    if counts["trees"]:
        console.print(f"and on the trees of {counts['trees']:,} other sentences")
    if count := counts["frames"] + counts["text"]:
        console.print(f"and on {count:,} frame examples and model-labelled sentences")


def _write_model(network: Network, spec: ModelSpec, about: dict[str, Any], directory: Path) -> None:
    resume.check_output_unchanged(directory)
    with store.replacing_model(directory) as staging:
        save_weights(network, staging / store.WEIGHTS)
        store.describe_model(staging, spec, about)
        (staging / store.CARD).write_text(training_card(spec, about), encoding="utf-8")


def train(
    recipe: Recipe,
    name: str,
    corpus: Corpus,
    dev: Corpus,
    output_directory: Path,
    *,
    init: store.ModelFolder | None = None,
    data: AuxiliaryData,
    options: Options,
    console: Console,
) -> dict[str, Any]:
    """Train, or resume from the run directory. `output_directory` changes only at the end."""
    store.check_replaceable(output_directory)
    run_directory = resume.get_run_directory(output_directory)
    run_directory.mkdir(parents=True, exist_ok=True)
    resume.record_replaced_model(output_directory)
    resume.snapshot_run_inputs(name.removesuffix("-tuned"), init, output_directory)
    device = select_device(options.device)
    if options.threads:
        torch.set_num_threads(options.threads)
    torch.manual_seed(recipe.train.run.seed)
    spec, network = _create_starting_model(recipe.model, corpus, init, data)
    shapes = plan_shapes(spec, network)
    network.fused = select_fused_kernels(recipe, device)
    convention = spelling(spec.vocabularies.roles)
    dev = [s._replace(propositions=respelt(s.propositions, convention)) for s in dev]
    is_rehearsing = rehearsal.rehearses(recipe, init, corpus, data)
    if data.text and not (data.labels or is_rehearsing):
        raise OptionError("--text needs a model to label it; pass --teacher")
    if init and (new_roles := spec.vocabularies.roles[len(init.spec.vocabularies.roles) :]):
        console.print(f"new roles: {printable(', '.join(new_roles))}")
    if keys := resume.list_removed_settings(recipe):
        console.print(f"{', '.join(keys)}: removed, and ignored for the rest of this run")

    settings, results = rehearsal.slowed(recipe.train) if is_rehearsing else recipe.train, {}
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        vocabulary = Vocabulary(Lexicon(spec))
        training_set, summary = assemble_training_set(
            recipe, corpus, data, vocabulary, run_directory / "dataset", options, progress
        )
        _check_arc_targets(spec, init, training_set.dataset)
        _print_summary(summary, device, console)
        run = resume.compute_run_identity(recipe, corpus, dev, init, data)
        spec, network = prune_gradually(
            spec,
            network.to(device),
            shapes,
            corpus,
            training_set,
            settings,
            run_directory,
            run,
            progress,
        )
        pipeline = Pipeline(store.ModelFolder(output_directory, spec), EagerRuntime(network))
        run_stages = build_stages(network, pipeline, dev or corpus, recipe.train)
        if init and is_rehearsing:
            stage = rehearsal.with_rehearsal(
                run_stages[0], network, pipeline, recipe, init.spec, data.text
            )
            run_stages = [rehearsal.judged_on_both(stage, pipeline, corpus, dev)]
            repeats = math.ceil(
                rehearsal.LEAST_EPOCH / training_set.sizes[training_set.indices].sum()
            )
            training_set.indices = np.tile(training_set.indices, repeats)
        for stage in run_stages:
            state = Trainer(stage, settings, run_directory, run).fit(training_set, progress)
            stage.module.requires_grad_(False)
            results[stage.name] = {
                "metric": stage.metric,
                "best": round(state.best_score, 2),
                "epoch": state.kept_epoch or state.best_epoch,
                "history": state.history,
            }
    del training_set  # unmaps its files, which Windows otherwise cannot delete
    if init and is_rehearsing:  # it has stayed near the model that was calibrated
        graph = init.spec.settings.graph
        spec = spec.with_graph(score_slope=graph.score_slope, score_shift=graph.score_shift)
    if recipe.train.run.calibrate:
        if calibrated_spec := calibrate_scores(pipeline, [dev]):
            spec = calibrated_spec
        else:
            console.print(f"not calibrated: dev gives fewer than {ENOUGH_ARGUMENTS} arguments")
    training = {
        "sentences": summary.sentence_counts["corpus"],
        "frame_examples": summary.sentence_counts["frames"],
        "model_labelled_sentences": summary.sentence_counts["text"],
        "lost": dict(summary.dropped_counts),
        "started_from": init and init.about.get("name"),
        "settings": as_tables(recipe.train),
        "stages": results,
    }
    _write_model(network, spec, {"name": name, "training": training}, output_directory)
    shutil.rmtree(run_directory)
    return training
