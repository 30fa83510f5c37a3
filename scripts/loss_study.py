"""Which losses and data help: short runs of the `fast-en` recipe, scored on EWT dev and MASC dev.

    python scripts/loss_study.py DATA OUT [ROW...]

Trains the rows that are named, on one core, and prints those that OUT holds. It resumes.
DATA has the files that docs/training.md lists under "What the losses gain".
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from srlfast.corpus.formats import read_corpus
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.loading import load_pipeline
from srlfast.scoring.evaluation import evaluate, gold_predicates

COMMON = "--epochs=4 --threads=1 --set=train.transformer_dropout=false"
COMMON += " --train=ewt/train.conll.gz --dev=ewt/dev.conll.gz"
COMMON += " --exclude frames-exclude.tsv ewt/test.conll.gz masc/dev.conll.gz masc/test.conll.gz"
FRAMES = "--frames=sources/propbank-frames.tar.gz"
SYNTAX = "--set=train.dependency_weight=0.3 --set=train.constituent_weight=0.3"
SYNTAX += " --trees sources/UD_English-EWT.tar.gz"
MORE_TREES = f"{SYNTAX} trees/gum.conllu.gz trees/craft.tree.gz"
ONCE = "--set=train.partial_share=0.25"  # one pass over the four epochs
ROWS = {
    "base": "",
    "base-seed2": "--set=train.seed=2",
    "syntax": SYNTAX,
    "more-trees": f"{MORE_TREES} {ONCE}",
    "frames-once": f"{FRAMES} {ONCE}",
    "frames": FRAMES,
    "all": f"{MORE_TREES} {FRAMES} {ONCE}",
}


def scores(model: Path, data: Path) -> str:
    """EWT end to end and MASC with its predicates given, for two ways of decoding."""
    loaded, cells = load_pipeline(model, threads=1), []
    ewt, masc = (read_corpus(data / name / "dev.conll.gz") for name in ("ewt", "masc"))
    for viterbi, threshold in ("conflicts", 0.5), ("always", 0.3):
        spec = loaded.spec.with_graph(viterbi=viterbi, threshold=threshold)
        pipeline = Pipeline(replace(loaded.folder, spec=spec), loaded.runtime)
        results = evaluate(pipeline, ewt), evaluate(pipeline, masc, gold_predicates(masc))
        cells += [f"{result.score.overall.f1:.2f}" for result in results]
    return " | ".join(cells)


if __name__ == "__main__":
    data, out = (Path(path).resolve() for path in sys.argv[1:3])
    for name in sys.argv[3:]:
        if not (out / name).exists():
            options = f"{COMMON} {ROWS[name]}".split()
            command = sys.executable, "-m", "srlfast", "train", "fast-en", "--out", out / name
            subprocess.run([*command, *options], cwd=data, check=True)
    for name in sys.argv[3:] or ROWS:
        if (out / name).exists():
            print(f"| {name} | {scores(out / name, data)} |", flush=True)
