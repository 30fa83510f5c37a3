"""What fine-tuning on 30 corrected sentences learns and forgets, by the commands of the guide.

    python scripts/correction_study.py TEXT DEV OUT [TRAIN OPTION...]

A program stands in for the person. In each of TEXT's least certain sentences it changes the least
certain argument: it deletes it, gives it another role, or moves one of its ends.
"""

import random
import subprocess
import sys
import time
from pathlib import Path

from srlfast.core.propositions import Proposition, Span
from srlfast.corpus.formats import read_corpus, write_corpus
from srlfast.corpus.sentence import LabelledSentence
from srlfast.pipeline.loading import load_pipeline
from srlfast.scoring.evaluation import evaluate, report

ROLES = "ARG0 ARG1 ARG2 ARG3 ARGM-ADV ARGM-LOC ARGM-MNR ARGM-TMP".split()


def srlfast(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "srlfast", *map(str, arguments)], check=True)


def corrected(
    sentence: LabelledSentence, word: int, span: Span, rng: random.Random
) -> LabelledSentence:
    def change(proposition: Proposition) -> Proposition:
        free = [role for role in ROLES if role not in {one.role for one in proposition.spans}]
        choices = [[], [span._replace(role=rng.choice(free))]]
        choices += [[span._replace(end=span.end - 1)]] * (span.end - span.start > 1)
        others = [one for one in proposition.spans if one[:3] != span[:3]]
        return proposition._replace(spans=tuple(sorted(others + rng.choice(choices))))

    changed = (change(p) if p.predicate == word else p for p in sentence.propositions)
    return sentence._replace(propositions=tuple(changed))


def frame(propositions: list[Proposition], word: int) -> set[tuple[int, int, str]]:
    return {span[:3] for p in propositions if p.predicate == word for span in p.spans}


if __name__ == "__main__":
    text, dev, out, rng = sys.argv[1], read_corpus(sys.argv[2]), Path(sys.argv[3]), random.Random(0)
    fixes, built_in = out / "fixes.brackets", load_pipeline()
    if not (out / "parsed.brackets").exists():
        srlfast("parse", text, "--from=lines", "--least-certain=30", "-o", out / "parsed.brackets")
    sentences, words = read_corpus(out / "parsed.brackets"), []
    for at, found in enumerate(evaluate(built_in, sentences).found):
        spans = [(s.score, p.predicate, s) for p in found for s in p.spans if s.role[-1] != "V"]
        _, word, span = min(spans)
        sentences[at], words = corrected(sentences[at], word, span, rng), [*words, word]
    write_corpus(fixes, sentences, "brackets")
    start = time.perf_counter()
    options = "--init=fast-en", "--train", fixes, "--out", out / "own", "--overwrite"
    srlfast("train", "fast-en", *options, *sys.argv[4:])
    srlfast("export", out / "own", "--out", out / "own")
    print(f"training and export took {time.perf_counter() - start:.0f} s")
    for name, pipeline in ("before", built_in), ("after", load_pipeline(out / "own")):
        pairs = zip(sentences, evaluate(pipeline, sentences).found, words, strict=True)
        learnt = sum(frame(s.propositions, word) == frame(found, word) for s, found, word in pairs)
        scores = report(evaluate(pipeline, dev))
        figures = ", ".join(
            f"{k} {scores[k]:.3f}" for k in ("f1", "calibration_error", "roleset_accuracy")
        )
        print(f"{name}: {learnt} of {len(words)} corrected frames right; dev {figures}")
