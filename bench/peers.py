"""`srlfast bench --compare`: other designs, timed in the same run on the same sentences."""

import statistics
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import BertConfig, BertModel

from srlfast.bench import timing
from srlfast.bench.ctranslate import ctranslate_encoder
from srlfast.bench.limit import int8_rate, operations_per_sentence
from srlfast.bench.workload import Workload
from srlfast.errors import MissingExtraError, SrlfastError
from srlfast.pipeline.batch import plan_batches
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.loading import load_pipeline, open_pipeline

_SAMPLE = 64  # the peers take seconds for what we do in a blink
_REPEATS = 3
_BATCH_TOKENS = 400  # sorted batches this small pad little, which favours the peers on a CPU
_LABELS = 160


def _rate(work: Callable[[], object], sentences: int, device: str) -> dict[str, float]:
    def finished() -> None:
        with torch.inference_mode(), warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # SuPar's own
            work()
        if device != "cpu":
            torch.cuda.synchronize(device)

    finished()
    return timing.spread([sentences / timing.seconds(finished)[0] for _ in range(_REPEATS)])


def _batches(sizes: Sequence[int], device: str) -> list[torch.Tensor]:
    """Random ids from 1, padded with 0."""
    plan = plan_batches(np.array(sizes, np.int64), _BATCH_TOKENS if device == "cpu" else 5000)
    rows = ([torch.randint(1, 100, (sizes[index],)) for index in batch] for batch in plan)
    return [torch.nn.utils.rnn.pad_sequence(batch, batch_first=True).to(device) for batch in rows]


def supar_network(sample: Workload, device: str) -> Callable[[], object]:
    """The paper's network as its code runs it, at the released sizes, with random weights."""
    try:
        from supar.models import VISemanticDependencyModel
    except ImportError as error:
        remedy = "run pip install --no-deps supar==1.1.4 nltk dill"
        raise MissingExtraError(f"{error.name} is not installed; {remedy}") from error
    sizes = {"n_words": 10_000, "n_lemmas": 10_000, "n_chars": 100, "n_labels": _LABELS}
    model = VISemanticDependencyModel(
        **sizes, feat=["char", "lemma"], n_pretrained=125, device=device
    )
    model = model.load_pretrained(torch.randn(10_000, 300)).eval().to(device)
    batches = _batches([len(words) + 1 for words in sample.words], device)

    def work() -> None:
        for words in batches:
            chars = words[..., None].repeat(1, 1, 5)
            *scores, labels = model(words, [chars, words])
            mask = (words > 0)[:, None] & (words > 0)[:, :, None]
            model.decode(model.inference(scores, mask), labels)

    return work


def bert_per_predicate(sample: Workload, pipeline: Pipeline, device: str) -> Callable[[], object]:
    """AllenNLP's design: one bert-base pass for each verb that we find, with random weights."""
    model = BertModel(BertConfig(), add_pooling_layer=False).eval().to(device)
    tagger = torch.nn.Linear(model.config.hidden_size, _LABELS).to(device)
    sizes = []
    for words, sentence in zip(sample.words, pipeline.sentences(sample.words), strict=True):
        verbs = sum(frame.kind in ("verb", "auxiliary", None) for frame in sentence.frames)
        sizes += [min(pipeline.lexicon.size(words), model.config.max_position_embeddings)] * verbs
    batches = _batches(sizes, device)

    def work() -> None:
        for pieces in batches:
            tagger(model(pieces, attention_mask=pieces > 0).last_hidden_state)

    return work


def _in_turns(
    pipeline: Pipeline, workload: Workload, work: Callable[[], object], repeats: int
) -> dict[str, float]:
    """For a peer near our own speed: all the sentences, and a ratio from each pair of passes."""
    work()
    ours = partial(pipeline.sentences, workload.words)
    pairs = [
        (timing.seconds(work)[0], timing.cold_seconds(pipeline, ours)[0]) for _ in range(repeats)
    ]
    rate = timing.spread([len(workload.words) / theirs for theirs, _ in pairs])
    ratio = statistics.median(theirs / own for theirs, own in pairs)
    return {"sentences_per_second": rate.pop("median"), "ratio": ratio, **rate}


def _beside_onnx(pipeline: Pipeline, workload: Workload, repeats: int) -> dict[str, float]:
    """The same model in ONNX Runtime, in batches and on one sentence alone."""
    device = pipeline.runtime.placement.device
    try:
        other = open_pipeline(
            pipeline.folder, replace(pipeline.options, backend="onnx", device=device)
        )
    except SrlfastError as error:
        raise MissingExtraError(str(error)) from error

    def work() -> None:
        timing.forget_words(other)
        other.sentences(workload.words)

    result = _in_turns(pipeline, workload, work, repeats)
    alone = (timing.latency(one, workload.sample(200).words, False) for one in (other, pipeline))
    theirs, ours = (times["median"] for times in alone)
    return result | {"latency_ms": theirs, "latency_ratio": theirs / ours}


def _measure_limit(
    pipeline: Pipeline, sample: Workload, threads: int, measured_rate: float
) -> dict[str, float]:
    """The throughput if the model's operations ran at this CPU's peak int8 rate."""
    operations_per_second = int8_rate(threads)
    operation_count = operations_per_sentence(pipeline, sample)
    limit = operations_per_second / operation_count
    return {
        "sentences_per_second": limit,
        "ratio": measured_rate / limit,
        "int8_gops": operations_per_second / 1e9,
        "gop_per_sentence": operation_count / 1e9,
    }


def compare(
    pipeline: Pipeline, workload: Workload, report: dict[str, Any], chosen: Sequence[str]
) -> dict[str, Any]:
    """Each peer's sentences a second and our ratio to it, or the reason why it was not measured."""
    sample, ours = workload.sample(_SAMPLE), report["sentences_per_second"]
    device, threads, path = report["device"], report["threads"], pipeline.folder.path
    torch.set_num_threads(threads)
    reference = load_pipeline(path, device=device, backend="torch")
    reference.check_finds_predicates()
    repeats = report["spread"]["repeats"]

    def on_sample(work: Callable[[], object]) -> dict[str, float]:
        rate = _rate(work, len(sample.words), device)
        median = rate.pop("median")
        return {"sentences_per_second": median, "ratio": ours / median, **rate}

    peers: dict[str, Callable[[], dict[str, float]]] = {
        "onnx": lambda: _beside_onnx(pipeline, workload, repeats),
        "ctranslate2": lambda: _in_turns(
            pipeline, workload, ctranslate_encoder(workload, pipeline, threads), repeats
        ),
        "torch": lambda: on_sample(lambda: reference.sentences(sample.words)),
        "supar": lambda: on_sample(supar_network(sample, device)),
        "bert_per_predicate": lambda: on_sample(bert_per_predicate(sample, reference, device)),
    }
    if device == "cpu":
        peers["limit"] = lambda: _measure_limit(pipeline, sample, threads, ours)
    results: dict[str, Any] = {}
    for name in (name for name in peers if name in chosen):
        try:
            results[name] = peers[name]()
        except MissingExtraError as error:
            results[name] = {"missing": str(error)}
    return results
