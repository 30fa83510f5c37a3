"""The two papers' comparisons, at a size that two cores can afford. Prints a Markdown table.

    python scripts/ablations.py data/ewt runs/ablations

Every row has the same encoder, data and epochs, and is scored on dev. Run it again to resume.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from srlfast import Parser, store
from srlfast.bench.timing import seconds
from srlfast.core.options import Options
from srlfast.core.propositions import propositions_of
from srlfast.corpus.formats import read_corpus
from srlfast.pipeline.loading import open_pipeline
from srlfast.scoring import evaluation
from srlfast.support import hardware

RECIPE = Path(__file__).with_name("ablations.toml")
BASE = "BES, low-rank second order"
ROWS = {
    BASE: [],
    "the same, seed 2": ["train.seed=2"],
    "the same, seed 3": ["train.seed=3"],
    "BE": ["graph.schema=BE"],
    "BIES": ["graph.schema=BIES"],
    "BII": ["graph.schema=BII"],
    "first order": ["graph.second_order=none"],
    "full triaffine": ["graph.second_order=full"],
    "predicates given": ["graph.predicates=given"],
    "span graph": ["graph.family=spans"],
}


def train(data: Path, out: Path, settings: list[str]) -> Path:
    out = out / ("-".join(settings) or "base")
    if not out.exists():
        corpora = "--train", data / "train.conll.gz", "--dev", data / "dev.conll.gz"
        options = "--out", out, "--threads=1", *(f"--set={setting}" for setting in settings)
        subprocess.run(
            [sys.executable, "-m", "srlfast", "train", RECIPE, *corpora, *options], check=True
        )
    return out


def row(name: str, folder: store.ModelFolder, dev: evaluation.Corpus) -> str:
    options = Options(device="cpu", backend="torch", threads=1)
    parser = Parser(open_pipeline(folder, options))
    words, given = [s.words for s in dev], evaluation.choose_setting(folder.spec, dev).predicates
    runs = [seconds(lambda: parser.parse_tokens(words, given)) for _ in range(3)]
    report = evaluation.report(evaluation.judge(dev, map(propositions_of, runs[0][1])))
    rate = len(dev) / sorted(elapsed for elapsed, _ in runs)[1]
    figures = " | ".join(f"{report[key]:.1f}" for key in ("precision", "recall", "f1"))
    return f"| {name} | {figures} | {rate:,.0f} |"


def without_viterbi(folder: store.ModelFolder) -> store.ModelFolder:
    return replace(folder, spec=folder.spec.with_graph(viterbi="never"))


if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:])
    with ThreadPoolExecutor(hardware.usable_cores()) as pool:
        trained = list(pool.map(lambda settings: train(data, out, settings), ROWS.values()))
    folders = dict(zip(ROWS, map(store.read_model, trained), strict=True))
    folders["first row without Viterbi"] = without_viterbi(folders[BASE])
    dev = read_corpus(data / "dev.conll.gz")
    print("| Model | Precision | Recall | F1 | Sentences a second |\n" + "| --- " * 5 + "|")
    for name, folder in folders.items():
        print(row(name, folder, dev), flush=True)
    print("pruner:", json.dumps(folders["span graph"].about["training"]["stages"]["pruner"]))
