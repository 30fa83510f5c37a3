"""The sentences that a benchmark parses: a corpus, plain text, or the built-in workload."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from srlfast.bench.prose import make_sentences
from srlfast.corpus.formats import looks_like_corpus, read_corpus
from srlfast.corpus.sentence import LabelledSentence
from srlfast.errors import InputError
from srlfast.support.files import read_lines
from srlfast.support.streaming import chunked
from srlfast.text.sentences import split_sentences

MIN_SENTENCES = 50
BUILT_IN = "the built-in workload: generated sentences of news length, not real text"


class Workload(NamedTuple):
    name: str
    words: list[Sequence[str]]
    texts: list[str]  # the same sentences as raw text
    gold: list[LabelledSentence] | None = None

    @property
    def mean_length(self) -> float:
        return sum(map(len, self.words)) / len(self.words)

    def sample(self, count: int) -> "Workload":
        """Sentences from evenly spaced ranks of length, so that the lengths spread as in all."""
        ranked = sorted(range(len(self.words)), key=lambda index: len(self.words[index]))
        count = min(count, len(ranked))
        chosen = sorted(ranked[(2 * i + 1) * len(ranked) // (2 * count)] for i in range(count))
        return Workload(self.name, [self.words[i] for i in chosen], [self.texts[i] for i in chosen])


def _passages(path: str, encoding: str) -> Iterator[str]:
    """Many lines at a time, so that a wrapped sentence is not timed as fragments."""
    lines = (line for _, line in read_lines(path, encoding))
    return map("\n".join, chunked(lines, len, 1 << 20))


def load_workload(path: str | None, limit: int | None = None, encoding: str = "utf-8") -> Workload:
    """At most `limit` sentences, from the start."""
    if path and looks_like_corpus(path, encoding):
        gold = read_corpus(path, encoding)[:limit]
        workload = Workload(path, [s.words for s in gold], [" ".join(s.words) for s in gold], gold)
    else:
        workload = Workload(path or BUILT_IN, [], [])
        texts = _passages(path, encoding) if path else make_sentences(limit or 1000)
        for text in texts:
            for words, offsets in split_sentences(text):
                workload.words.append(words)
                workload.texts.append(text[offsets[0][0] : offsets[-1][1]])
            if limit and len(workload.words) >= limit:
                del workload.words[limit:], workload.texts[limit:]
                break
    if len(workload.words) < MIN_SENTENCES:
        raise InputError(
            f"{workload.name}: {len(workload.words)} sentences are too few to time; "
            f"give {MIN_SENTENCES} or more, or no corpus for the built-in workload"
        )
    return workload
