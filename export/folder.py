"""Writing a model folder with ONNX graphs, after checking them against the reference."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from safetensors.torch import save_file

from srlfast import store
from srlfast.core.spec import Inputs
from srlfast.errors import ModelError
from srlfast.export.link import link
from srlfast.export.quantise import Ranges, quantise
from srlfast.export.trace import trace
from srlfast.models.network import Network, Tensors
from srlfast.models.weights import load_network, plain_tensors
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.probes import probe_batches, single_batches
from srlfast.runtime import Runtime
from srlfast.runtime.eager import DTYPES, EagerRuntime
from srlfast.runtime.onnx import CpuRuntime
from srlfast.runtime.parity import TOLERANCES, divergence
from srlfast.scoring.evaluation import Corpus, corpus_f1
from srlfast.store.card import exported_card
from srlfast.support.hardware import usable_cores
from srlfast.text.generated import made_up_sentences
from srlfast.text.samples import SAMPLES

_CALIBRATION_SENTENCES = 400
_COMPARED_BATCHES = 120  # of those, the ones that choose between the int8 ranges
_UNWRITTEN = "nothing was written, so run this model with backend='torch'"


def _calibration_batches(pipeline: Pipeline, dev: Corpus) -> list[Inputs]:
    chosen = random.Random(0).sample(dev, min(len(dev), _CALIBRATION_SENTENCES))
    sentences: list[Sequence[str]] = [*SAMPLES, *(sentence.words for sentence in chosen)]
    if pipeline.spec.senses and len(chosen) < _CALIBRATION_SENTENCES:
        sentences += made_up_sentences(pipeline.spec.senses, _CALIBRATION_SENTENCES - len(chosen))
    return [*probe_batches(pipeline.spec), *single_batches(pipeline.lexicon, sentences)]


def _stored_weights(
    network: Network, precision: str, batches: list[Inputs]
) -> tuple[Tensors, list[Ranges]]:
    if precision == "int8":
        return quantise(network, batches)
    dtype = torch.float16 if precision == "fp16" else torch.float32
    weights = network.state_dict()
    return {k: v.to(dtype) if v.is_floating_point() else v for k, v in weights.items()}, []


def _write_graph(staging: Path, name: str, traced: onnx.ModelProto, ranges: Ranges) -> Path:
    path = staging / store.graph_name(name)
    path.write_bytes(link(traced, staging / store.WEIGHTS, ranges).SerializeToString())
    return path


def _distance(reference: Runtime, path: Path, name: str, batches: list[Inputs]) -> float:
    try:
        return divergence(reference, CpuRuntime(path, name, usable_cores()), batches)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise ModelError(f"the {name} graph fails ({error}); {_UNWRITTEN}") from error


def _write(
    source: store.ModelFolder,
    network: Network,
    reference: Pipeline,
    staging: Path,
    precision: str,
    dev: Corpus,
) -> None:
    batches = _calibration_batches(reference, dev)
    weights, choices = _stored_weights(network, precision, batches)
    save_file(plain_tensors(weights), staging / store.WEIGHTS)
    for name in "fp16", "fp32":
        fresh = load_network(source.spec, source.path / store.WEIGHTS).to(DTYPES[name])
        traced = trace(fresh, batches[1])
        _write_graph(staging, name, traced, {})

    def cost(ranges: Ranges) -> float:
        path = _write_graph(staging, "int8", traced, ranges)
        return _distance(reference.runtime, path, "int8", batches[:_COMPARED_BATCHES])

    if choices:
        best = min(choices, key=cost) if len(choices) > 1 else choices[0]
        _write_graph(staging, "int8", traced, best)


def _verify(staging: Path, reference: Pipeline, dev: Corpus) -> dict[str, Any]:
    """Each graph's divergence, and the dev F1 of the graph that a CPU runs by default."""
    spec, report = reference.spec, {}
    # Also shapes that the tracer has not seen, so that a size baked into the graph shows.
    sets = SAMPLES, [SAMPLES[5] + SAMPLES[6], SAMPLES[2]], SAMPLES[:1]
    probes = [batch for sentences in sets for batch in probe_batches(spec, sentences)]
    stored = EagerRuntime(load_network(spec, staging / store.WEIGHTS))
    for name in "fp16", "fp32", "int8":
        path = staging / store.graph_name(name)
        if not path.exists():
            continue
        onnx.checker.check_model(path)
        # The wide graphs must match their own weights; int8 answers for the rounding too.
        distance = _distance(reference.runtime if name == "int8" else stored, path, name, probes)
        if distance > TOLERANCES[name]:
            remedy = (
                "give --dev to calibrate on, or --precision fp32" if name == "int8" else _UNWRITTEN
            )
            raise ModelError(
                f"the {name} graph differs from the reference by {distance:.1%}; {remedy}"
            )
        report[name] = round(distance, 6)
    if not dev:
        return {"divergence": report}
    default = list(report)[-1]
    runtime = CpuRuntime(staging / store.graph_name(default), default, usable_cores())
    before, after = (
        round(corpus_f1(e, dev), 2) for e in (reference, Pipeline(reference.folder, runtime))
    )
    return {"divergence": report, "dev_f1": {"before": before, "after": after}}


def export_model(
    source: store.ModelFolder, out: Path, precision: str = "int8", dev: Corpus = ()
) -> dict[str, Any]:
    """Store the weights once, in `precision`, with a graph for it and for each wider one.

    `dev` calibrates int8 and measures what it costs. Returns what was measured.
    """
    store.check_replaceable(out)
    network = load_network(source.spec, source.path / store.WEIGHTS)
    reference = Pipeline(source, EagerRuntime(network))
    before = source.about.get("export", {})
    with store.replacing_model(out) as staging:
        if before.get("precision") == precision and not dev:  # rounding twice would only lose
            source.copy_files(staging)
        else:
            _write(source, network, reference, staging, precision, dev)
            before = {}
        report = {"precision": precision, **_verify(staging, reference, dev), **before}
        store.describe_model(staging, source.spec, {**source.about, "export": report})
        (staging / store.CARD).write_text(exported_card(source.path, report), encoding="utf-8")
    return report
