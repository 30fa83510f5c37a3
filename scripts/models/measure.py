"""The accuracy figures of a model card.

    python scripts/models/measure.py DATA dev|test MODEL...

DATA is as for `build.py`. A model with `graph.arc_size` also has its heads scored.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from srlfast.corpus.formats import read_corpus
from srlfast.corpus.trees import Tree, read_trees
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.loading import load_pipeline
from srlfast.scoring.evaluation import Corpus, evaluate, gold_predicates, report

FIGURES = "precision", "recall", "f1", "predicate_f1", "roleset_accuracy"


def depth(tree: Tree, word: int) -> int:
    return 0 if word < 0 else 1 + depth(tree, tree.parents[word] - 1)


def first_heads(pipeline: Pipeline, corpus: Corpus, trees: list[Tree]) -> Iterator[bool]:
    """For each correct span, whether its first head is its word nearest to the tree's root."""
    by_words = {tree.words: tree for tree in trees}
    corpus = [gold for gold in corpus if gold.words in by_words]
    for gold, found in zip(corpus, pipeline.sentences([s.words for s in corpus]), strict=True):
        right = {(p.predicate, *span[:3]) for p in gold.propositions for span in p.spans}
        depths = [depth(by_words[gold.words], word) for word in range(len(gold.words))]
        for frame in found.frames:
            for one in frame.arguments:
                if (frame.predicate, one.start, one.end, one.role) in right:
                    yield one.heads[0] == min(range(one.start, one.end), key=depths.__getitem__)


def measure(model: str, data: Path, split: str) -> None:
    pipeline = load_pipeline(model)
    ewt, masc = (read_corpus(data / name / f"{split}.conll.gz") for name in ("ewt", "masc"))
    results = {
        "EWT, end to end": report(evaluate(pipeline, ewt)),
        "EWT, predicates given": report(evaluate(pipeline, ewt, gold_predicates(ewt))),
        "MASC, predicates given": report(evaluate(pipeline, masc, gold_predicates(masc))),
    }
    print(model, pipeline.runtime.placement, *FIGURES, "calibration_error")
    for name, result in results.items():
        cells = (f"{result[figure]:.2f}" for figure in FIGURES)
        print(f"| {name}", *cells, f"{result['calibration_error']:.3f} |", sep=" | ")
    for table in "genres", "kinds", "lengths":
        parts = results["EWT, end to end"][table]
        print(", ".join(f"{name} {part['f1']:.1f}" for name, part in parts.items()))
    if pipeline.spec.settings.graph.arc_size:
        trees = read_trees(str(data / "sources/UD_English-EWT.tar.gz"))
        right = list(first_heads(pipeline, ewt, trees))
        print(f"first head right: {sum(right) / len(right):.1%} of {len(right):,} correct spans")


if __name__ == "__main__":
    data, split, *models = sys.argv[1:]
    for model in models:
        measure(model, Path(data), split)
