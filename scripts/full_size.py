"""Show that each shipped recipe learns at full size, by fitting 24 short sentences.

    python scripts/full_size.py data/ewt runs/full-size [RECIPE...]

Only the batch size, the epochs and the patience change. Run it again to resume. The exit status is
1 if a recipe stays below F1 95. `distil-en` is left out, since it has no model of its own.
"""

import subprocess
import sys
from pathlib import Path

from srlfast import store
from srlfast.corpus.formats import read_corpus, write_corpus

SENTENCES, WANTED = 24, 95
RUNS = {  # batch_tokens, epochs, patience
    "span-graph-lstm": (400, 300, 50),
    "word-graph-lstm": (400, 300, 50),
    "fast-en": (150, 60, 0),
    "teacher-en": (150, 40, 0),
    "word-graph-bert": (400, 80, 0),
    "span-graph-roberta": (400, 200, 30),
}

if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:3])
    short = [
        s for s in read_corpus(data / "train.conll.gz") if s.propositions and len(s.words) < 12
    ]
    corpus, fitted = out / "few.conll", []
    write_corpus(corpus, short[:: len(short) // SENTENCES][:SENTENCES], "ewt")
    for recipe in sys.argv[3:] or RUNS:
        if not (out / recipe).exists():
            settings = zip(("batch_tokens", "epochs", "patience"), RUNS[recipe], strict=True)
            options = [f"--set=train.{key}={value}" for key, value in settings]
            files = "--train", corpus, "--dev", corpus, "--out", out / recipe
            command = sys.executable, "-m", "srlfast", "train", recipe, *files, *options
            subprocess.run(command, check=True)
        stages = store.read_model(out / recipe).about["training"]["stages"]
        for name, stage in stages.items():
            scores = [epoch["dev"] for epoch in stage["history"]]
            first = next((at for at, score in enumerate(scores, 1) if score >= WANTED), None)
            print(recipe, name, stage["metric"], stage["best"], f"{WANTED} at epoch {first}")
        fitted.append(stages["model"]["best"] >= WANTED)
    sys.exit(not all(fitted))
