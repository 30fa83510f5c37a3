"""CoNLL-U with roles as edges in column 9: the word graphs of SRL-as-GP, and crfsrl's BIO."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from srlfast.core.propositions import Proposition, Span
from srlfast.core.schemata import SCHEMATA, Schema
from srlfast.corpus.bio import TagError, from_tags
from srlfast.corpus.columns import Block, Lines, join_columns, read_blocks
from srlfast.corpus.sentence import LabelledSentence

Edge = tuple[int, str, float]  # the head, from 1 with 0 for Root; the label; the score

ROOT_LABEL = "[prd]"
# These files spell BE's last word I-, not E-.
_STYLES = {"bes": SCHEMATA["BES"], "be": Schema("B", "B", None, "I"), "bio": SCHEMATA["BII"]}


def _word_rows(lines: Lines) -> Lines:
    """Without comments, the ranges of multi-word tokens (1-2), and empty nodes (1.1)."""
    for number, line in lines:
        identifier = line.partition("\t")[0]
        if not line.startswith("#") and not {"-", "."} & set(identifier):
            yield number, line


def _edges(block: Block) -> dict[int, list[tuple[int, str]]]:
    """Each predicate's (word, label) edges."""
    edges: dict[int, list[tuple[int, str]]] = defaultdict(list)
    for row, cell in enumerate(block.columns[8]):
        for edge in [] if cell == "_" else cell.split("|"):
            head, _, label = edge.partition(":")
            if not (head.isdecimal() and label and int(head) <= len(block.lines)):
                raise block.error(
                    row,
                    f'"{edge}" is not an edge within these {len(block.lines)} rows; write '
                    "HEAD:LABEL, as in 3:B-A0, and leave no blank line inside a sentence",
                )
            if head == "0":
                edges.setdefault(row, [])
            else:
                edges[int(head) - 1].append((row, label))
    return edges


def blocks(path: str, lines: Lines) -> Iterator[Block]:
    for block in read_blocks(path, _word_rows(lines), 10, lambda line: line.strip().split("\t")):
        block.check_numbering(0, first=1)
        yield block


def read(path: str, lines: Lines) -> Iterator[LabelledSentence]:
    for block in blocks(path, lines):
        _, words, lemmas, _, tags, *_ = block.columns
        propositions = []
        for predicate, tagged in sorted(_edges(block).items()):
            try:
                spans = [*from_tags(tagged), Span(predicate, predicate + 1, "V")]
            except TagError as error:
                raise block.error(error.word, str(error)) from None
            lemma = None if lemmas[predicate] == "_" else lemmas[predicate]
            propositions.append(Proposition(predicate, tuple(sorted(spans)), lemma))
        yield LabelledSentence(words, tuple(propositions), tags=() if set(tags) == {"_"} else tags)


def word_edges(length: int, propositions: Iterable[Proposition], style: str) -> list[list[Edge]]:
    """The edges into each word."""
    edges: list[list[Edge]] = [[] for _ in range(length)]
    for proposition in propositions:
        edges[proposition.predicate].append((0, ROOT_LABEL, proposition.score))
        free = 0  # an argument inside another has no edges of its own
        for start, end, role, score in proposition.spans:
            if role != "V" and start >= free:
                free = end
                for word, tag in _STYLES[style].edges(start, end):
                    edges[word].append((proposition.predicate + 1, f"{tag}-{role}", score))
    return edges


def edge_cells(edges: Iterable[Iterable[Edge]]) -> list[str]:
    return ["|".join(f"{head}:{label}" for head, label, _ in word) or "_" for word in edges]


def write(sentences: Iterable[LabelledSentence], style: str) -> Iterator[str]:
    for sentence in sentences:
        n = len(sentence.words)
        lemmas, empty = ["_"] * n, "_" * n
        for proposition in sentence.propositions:
            lemmas[proposition.predicate] = proposition.lemma or "_"
        ids = [str(word + 1) for word in range(n)]
        leading = [ids, sentence.words, lemmas, empty, sentence.tags or empty, empty, empty, empty]
        edges = edge_cells(word_edges(n, sentence.propositions, style))
        yield join_columns([*leading, edges, empty], "\t")
