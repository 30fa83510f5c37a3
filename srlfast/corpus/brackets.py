"""Brackets, for a person to correct: `[ARG0: The judge] [V: fined] [ARG2: the airline] .`

A sentence has a line for each predicate, or one plain line. A backslash makes the next character
plain.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from srlfast.core.propositions import Proposition, Span
from srlfast.corpus.bio import flattened
from srlfast.corpus.columns import Lines
from srlfast.corpus.sentence import LabelledSentence
from srlfast.errors import InputError

MARKER = "# srlfast brackets"
HEAD = f"{MARKER}: a line for each predicate, and a blank line between sentences.\n\n"
PREDICATE = re.compile(r"(?<!\\)\[V:")
_PART = re.compile(r"\[\s*(?P<role>[^\s:\[\]]+)\s*:|(?P<word>(?:[^\s\[\]\\]|\\\S?)+)|\S")


def _read_line(place: str, line: str) -> tuple[tuple[str, ...], list[Proposition]]:
    words: list[str] = []
    spans: list[Span] = []
    role, start = None, 0
    for part in _PART.finditer(re.split(r"\s#(?:\s|$)", line)[0]):
        if part["word"]:
            words.append(re.sub(r"\\(.)", r"\1", part["word"]))
        elif part["role"] and role:
            raise InputError(f'{place}: "[{role}:" is still open at "{part[0]}"; close it with "]"')
        elif part["role"]:
            role, start = part["role"], len(words)
        elif part[0] == "]" and role and start < len(words):
            spans.append(Span(start, len(words), role))
            role = None
        else:
            raise InputError(
                f'{place}: a stray "{part[0]}" after {len(words)} words; '
                f'write a span as "[ARG0: words]", and a plain bracket as "\\{part[0]}"'
            )
    if role:
        raise InputError(f'{place}: "[{role}:" is never closed; add "]"')
    verbs = [span.start for span in spans if span.role == "V"]
    if spans and len(verbs) != 1:
        raise InputError(
            f'{place}: {len(verbs)} "[V:" spans; give each predicate a line of its own, with one'
        )
    return tuple(words), [Proposition(verb, tuple(spans)) for verb in verbs]


def read(path: str, lines: Lines) -> Iterator[LabelledSentence]:
    """In a file with no blank line between its sentences, one ends where the words change."""
    rows = ((number, line) for number, line in lines if not line.lstrip().startswith("#"))
    grouped = groupby(rows, lambda row: bool(row[1].strip()))
    blocks = [list(block) for is_filled, block in grouped if is_filled]
    for block in blocks:
        parsed = ((number, *_read_line(f"{path}:{number}", line)) for number, line in block)
        for at, (words, own) in enumerate(groupby(parsed, lambda row: row[1])):
            found: dict[int, Proposition] = {}
            for number, _, propositions in own:
                if at and len(blocks) > 1:
                    raise InputError(
                        f"{path}:{number}: other words than on the line above; make them the "
                        "same, or put a blank line before a new sentence"
                    )
                for one in propositions:
                    if found.setdefault(one.predicate, one) != one:
                        raise InputError(
                            f'{path}:{number}: a second line for "{words[one.predicate]}"; '
                            "delete one, or put a blank line before a new sentence"
                        )
            yield LabelledSentence(words, tuple(found[word] for word in sorted(found)))


def _escaped(word: str) -> str:
    return re.sub(r"[\[\]\\]|^[#\ufeff]", r"\\\g<0>", re.sub(r"[\s\x00]", "_", word)) or "_"


def sentence_lines(sentence: LabelledSentence) -> str:
    words, lines = list(map(_escaped, sentence.words)), []
    for predicate, spans, *_ in sentence.propositions:
        # The predicate is V's first word, so any words before it are written as C-V.
        verb = next((s for s in spans if s.role == "V" and s.start <= predicate < s.end), None)
        own = [Span(predicate, verb.end if verb else predicate + 1, "V")]
        own += [Span(verb.start, predicate, "C-V")] if verb and verb.start < predicate else []
        others = (s._replace(role="C-V") if s.role == "V" else s for s in spans)
        own += [s for s in others if s.end <= own[-1].start or s.start >= own[0].end]
        cells = list(words)
        for start, end, role, _ in flattened(own):
            cells[start] = f"[{role}: {cells[start]}"
            cells[end - 1] += "]"
        lines.append(" ".join(cells))
    return "\n".join(lines or [" ".join(words)]) + "\n\n"


def write(sentences: Iterable[LabelledSentence]) -> Iterator[str]:
    yield HEAD
    yield from map(sentence_lines, sentences)
