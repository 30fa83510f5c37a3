"""Train the papers' models on EWT, export them, and give their dev F1 and their speed.

    python scripts/paper_study.py data/ewt runs/papers ROW...

Each row trains on one core, and resumes. A `minilm` row is the `fast-en` recipe with the whole head
of a paper's recipe. An `lstm` row is a paper's recipe with smaller batches and few epochs.
"""

import json
import subprocess
import sys
from pathlib import Path

from srlfast import store
from srlfast.core.settings import as_tables
from srlfast.training.recipe import read_recipe


def head_of(recipe: str) -> list[str]:
    tables = as_tables(read_recipe(recipe))
    return [f"{t}.{k}={json.dumps(v)}" for t in ("graph", "pruner") for k, v in tables[t].items()]


ROWS = {
    "word-minilm": ("fast-en", head_of("word-graph-bert")),
    "span-minilm": ("fast-en", head_of("span-graph-roberta")),
    "word-lstm": ("word-graph-lstm", ["train.batch_tokens=1500", "train.epochs=7"]),
    "span-lstm": ("span-graph-lstm", ["train.batch_tokens=1500", "train.epochs=6"]),
}


def srlfast(*arguments: object) -> bytes:
    return subprocess.check_output([sys.executable, "-m", "srlfast", *map(str, arguments)])


if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:3])
    dev = data / "dev.conll.gz"
    for name in sys.argv[3:]:
        (recipe, settings), trained, exported = ROWS[name], out / name, out / f"{name}-int8"
        if not trained.exists():
            files = "--train", data / "train.conll.gz", "--dev", dev, "--out", trained
            srlfast("train", recipe, *files, "--threads=1", *(f"--set={s}" for s in settings))
        for stage, result in store.read_model(trained).about["training"]["stages"].items():
            print(name, stage, result["metric"], [epoch["dev"] for epoch in result["history"]])
        if not exported.exists():
            srlfast("export", trained, "--out", exported, "--dev", dev)
        options = "--backend=onnx", "--threads=1", "--repeats=3", "--json"
        report = json.loads(srlfast("bench", dev, "--model", exported, *options))
        line = "int8: F1 {f1:.2f}, {sentences_per_second:.0f} sentences a second, {megabytes} MB"
        print(name, line.format(**report))
        threshold = read_recipe("fast-en").graph.threshold
        options = "--backend=onnx", "--threads=1", f"--min-score={threshold}", "--json"
        report = json.loads(srlfast("eval", dev, "--model", exported, *options))
        print(name, f"with the threshold of fast-en: F1 {report['f1']:.2f}", flush=True)
