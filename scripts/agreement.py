"""F1 of models against a teacher's frames, on plain text that none of them learnt from.

    python scripts/agreement.py TEXT TEACHER MODEL...

The reference is model-labelled, so this shows how well a student follows, not its accuracy.
"""

import sys

from srlfast import Parser
from srlfast.bench.workload import load_workload
from srlfast.core.propositions import propositions_of
from srlfast.scoring.scorer import score

if __name__ == "__main__":
    text, *models = sys.argv[1:]
    words = load_workload(text, 1000).words
    taught, *others = (
        list(map(propositions_of, Parser.load(model).parse_tokens(words))) for model in models
    )
    for model, found in zip(models[1:], others, strict=True):
        print(f"{model}: {score(taught, found).overall.f1:.1f}")
