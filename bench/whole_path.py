"""`srlfast bench`: the whole path, with all that its speed depends on."""

from typing import Any

from srlfast.bench import timing
from srlfast.bench.processes import rates_by_processes
from srlfast.bench.workload import Workload
from srlfast.core.propositions import propositions_of
from srlfast.errors import InputError
from srlfast.parser import Parser
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.loading import describe, load_pipeline
from srlfast.scoring import evaluation

_PAPER = {"source": "Zhou et al. 2022, table 2", "hardware": "GTX 1080 Ti", "corpus": "CoNLL-2005"}
PAPERS = [
    _PAPER | {"model": "BiLSTM", "sentences_per_second": 669},
    _PAPER | {"model": "BERT", "sentences_per_second": 252},
]
_NEWS_LENGTHS = 21.5, 27.5


def benchmark(
    workload: Workload, options: dict[str, Any], repeats: int = 5, processes: int = 1
) -> tuple[Pipeline, dict[str, Any]]:
    load_seconds, pipeline = timing.seconds(lambda: load_pipeline(**options))
    words, gold, setting = workload.words, workload.gold, evaluation.Setting(None, [])
    needs_given = pipeline.spec.settings.graph.predicates == "given"
    if gold:
        setting = evaluation.choose_setting(pipeline.spec, gold)
    elif needs_given:
        raise InputError(
            f"{workload.name} marks no predicates, which the model needs; give a corpus"
        )
    given = setting.predicates
    first_seconds, _ = timing.seconds(lambda: pipeline.sentences(words[:1], [[0]]))
    pipeline.sentences(words, given)  # warm-up: on a GPU each bucket is recorded once

    rates, raw_rates = [], []
    for _ in range(repeats):
        elapsed, parsed = timing.cold_seconds(pipeline, lambda: pipeline.sentences(words, given))
        rates.append(len(words) / elapsed)
        if given is None:
            elapsed, _ = timing.cold_seconds(
                pipeline, lambda: Parser(pipeline).parse(workload.texts)
            )
            raw_rates.append(len(words) / elapsed)
    rate, mean = timing.spread(rates), workload.mean_length
    stages, padding = timing.profile_stages(pipeline, workload, given)
    total, network = sum(stages.values()), stages["network"]
    report = {
        "sentences_per_second": rate["median"],
        "words_per_second": rate["median"] * mean,
        "spread": {"min": rate["min"], "max": rate["max"], "repeats": repeats},
        "raw_text_sentences_per_second": timing.spread(raw_rates)["median"] if raw_rates else None,
        "f1": None,
        "given_predicates": given is not None,
        "stage_microseconds": stages,
        "outside_network": 1 - network / (total - stages["split"]),
        "outside_network_raw_text": 1 - network / total,
        "padding_waste": padding,
        "latency_ms": timing.latency(pipeline, workload.sample(200).words, needs_given),
        "load_seconds": load_seconds,
        "first_result_seconds": first_seconds,
        "peak_memory_mb": timing.peak_megabytes(),
        # After the peak is read, since it keeps every batch's scores.
        "network_replayed": timing.replayed_rates(pipeline, workload, given, repeats),
        "workload": {"name": workload.name, "sentences": len(words), "mean_words": mean},
        **describe(pipeline),
        "papers": PAPERS,
        "notes": list(setting.notes),
    }
    if processes > 1:
        report["processes"] = rates_by_processes(pipeline, workload, given, repeats, processes)
    if gold:
        report["f1"] = evaluation.judge(gold, map(propositions_of, parsed)).score.overall.f1
    if not _NEWS_LENGTHS[0] <= mean <= _NEWS_LENGTHS[1]:
        report["notes"].append(
            f"these sentences average {mean:.1f} words and CoNLL-2005's about 24, so sentences a "
            "second are not comparable with the paper's"
        )
    return pipeline, report
