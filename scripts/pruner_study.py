"""How many of dev's arguments the span pruner keeps, by sentence length and by budget.

    python scripts/pruner_study.py data/ewt runs/pruner

It trains the pruner alone, on fast-en's encoder for two epochs. Run it again to resume.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import torch
from rich.progress import Progress

from srlfast.corpus.formats import read_corpus
from srlfast.pipeline.flow import Pipeline
from srlfast.runtime.eager import EagerRuntime
from srlfast.store import ModelFolder
from srlfast.training.dataset.gold import encode_gold, expressible
from srlfast.training.dataset.sampling import TrainingSet
from srlfast.training.dataset.vocabulary import Vocabulary
from srlfast.training.recipe import read_recipe
from srlfast.training.setup import new_model
from srlfast.training.stages import build_stages, compute_pruner_recall
from srlfast.training.trainer import Trainer

LENGTHS = {
    "all": range(1, 1000),
    "1-10": range(1, 11),
    "11-20": range(11, 21),
    "21+": range(21, 1000),
}
BUDGETS = (1.0, 0), (1.0, 5), (1.5, 0)

if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:])
    corpus, dev = (read_corpus(data / f"{split}.conll.gz") for split in ("train", "dev"))
    recipe = read_recipe("fast-en", ["graph.family=spans", "pruner.size=256", "train.epochs=2"])
    torch.manual_seed(recipe.train.run.seed)
    spec, network = new_model(recipe.model, corpus)
    pipeline = Pipeline(ModelFolder(out, spec), EagerRuntime(network))
    vocabulary, stage = (
        Vocabulary(pipeline.lexicon),
        build_stages(network, pipeline, dev, recipe.train)[0],
    )
    training_set = TrainingSet(encode_gold(corpus, vocabulary), vocabulary)
    Trainer(stage, recipe.train, out, run="study").fit(training_set, Progress(disable=True))

    spans = [{span[:2] for p in s.propositions for span in expressible(p, Counter())} for s in dev]
    crowded = sum(len(row) > len(s.words) for row, s in zip(spans, dev, strict=True))
    print(f"{crowded} sentences have more distinct argument spans than words")
    for ratio, extra in BUDGETS:
        network.pruning = replace(recipe.pruner, ratio=ratio, extra=extra)
        parts = {name: [s for s in dev if len(s.words) in words] for name, words in LENGTHS.items()}
        recalls = (
            f"{name}: {compute_pruner_recall(network, pipeline, part):.1f}"
            for name, part in parts.items()
        )
        print(f"ratio {ratio}, extra {extra}:", *recalls, sep="  ", flush=True)
