"""Writing a corpus in another format, and counting what that format cannot hold."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from srlfast.corpus.formats import WRITERS, parse_corpus
from srlfast.corpus.sentence import LabelledSentence
from srlfast.support.files import write_text


def _contents(sentences: Sequence[LabelledSentence]) -> dict[str, Counter[object]]:
    spans = [
        (p.predicate, *span[:3]) for s in sentences for p in s.propositions for span in p.spans
    ]
    return {
        "sentences": Counter(len(sentence.words) for sentence in sentences),
        "arguments": Counter(span for span in spans if span[3] != "V"),
        "V spans": Counter(span for span in spans if span[3] == "V"),
    }


def convert(sentences: Sequence[LabelledSentence], out: Path, layout: str) -> dict[str, int]:
    """Write the corpus, and return how many things of each sort do not read back as they were."""
    text = "".join(WRITERS[layout](sentences))
    after = _contents(list(parse_corpus(str(out), enumerate(text.split("\n"), 1))))
    write_text(out, text)
    lost = {sort: (held - after[sort]).total() for sort, held in _contents(sentences).items()}
    return {sort: count for sort, count in lost.items() if count}
