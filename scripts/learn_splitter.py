"""Learn the splitter's word lists from plain text, and write them to srlfast/text/learnt.json.

    python scripts/learn_splitter.py TEXT...

The text has a paragraph or a sentence on each line. Keep the splitter's test sets out of it.
"""

import json
import re
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

from srlfast.support.files import read_lines

OUT = Path(__file__).parents[1] / "srlfast/text/learnt.json"
WORD = re.compile(r"[(\"“]*([A-Za-z]+)(\.?)([,;:)]*)")

bare, dotted, going_on = Counter(), Counter(), Counter()
lower, capital, lettered, initialled = Counter(), Counter(), Counter(), Counter()
for path in sys.argv[1:]:
    for _, line in read_lines(path):
        chunks = line.split()
        for (chunk, match), (after, following) in pairwise(
            zip(chunks, map(WORD.fullmatch, chunks), strict=True)
        ):
            if not match:
                continue
            word, dot, mark = match.groups()
            (dotted if dot else bare)[word] += 1
            going_on[word] += bool(dot and (mark or after[0].islower() or after[0].isdigit()))
            if following and chunk.isalpha():
                other = following[1]
                if word.islower() and after[0].isalpha():  # so `other` starts no sentence
                    (lower if other.islower() else capital)[other.lower()] += 1
                if len(other) == 1 and other in "BCDE":
                    (initialled if following[2] and not following[3] else lettered)[
                        word.lower()
                    ] += 1

# Words that are seldom capitalised inside a sentence, so that a capital marks the start of one.
starters = {w for w, n in lower.items() if n >= 25 and capital[w] < 0.12 * n and len(w) > 1}
# Short words that nearly always have a full stop. Some words often end sentences too, so these must
# also be seen with one in mid-sentence, or be no ordinary word.
abbreviations = {
    word
    for word, n in dotted.items()
    if 1 < len(word) <= 6
    and n >= 4
    and n >= 4 * bare[word]
    and word.lower() not in starters
    and not word.isupper()
    and (going_on[word] >= 0.3 * n or (n >= 10 and n >= 10 * bare[word] and word.istitle()))
}
# Words that a letter names one of, as in `vitamin D`.
named = {w for w, n in lettered.items() if n >= 3 and n >= initialled[w] and lower[w] >= 5}
named = {w for w in named if lettered[w] >= 0.001 * (lower[w] + capital[w])}
lists = {"abbreviations": abbreviations, "lettered": named, "starters": starters}
OUT.write_text(json.dumps({k: " ".join(sorted(v)) for k, v in lists.items()}, indent=1) + "\n")
print({name: len(words) for name, words in lists.items()})
