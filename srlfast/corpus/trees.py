"""Syntax trees: Penn brackets, the parse column of a corpus, and CoNLL-U dependencies."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from srlfast.core.propositions import Span
from srlfast.corpus import conllu
from srlfast.corpus.columns import Lines
from srlfast.corpus.sentence import LabelledSentence
from srlfast.corpus.sources import read_source
from srlfast.errors import InputError
from srlfast.support.files import read_lines

# Only ASCII spaces separate, since a word may hold a non-breaking one.
_PART = re.compile(
    r"\((?P<tag>[^\s()]+)\s+(?P<word>[^\s()]+)\s*\)|\((?P<label>[^\s()]*)|\S", re.ASCII
)
_ARCHIVES = (".tar.gz", ".tgz", ".tar", ".zip")


class Tree(NamedTuple):
    """A sentence's constituents, its dependencies, or both."""

    words: tuple[str, ...]
    constituents: tuple[Span, ...] = ()  # with their category as the role; inner ones first
    parents: tuple[int, ...] = ()  # counting from 1, with 0 for Root
    relations: tuple[str, ...] = ()  # without subtypes


def read_penn(path: str, lines: Lines) -> Iterator[Tree]:
    """Trees on one line or several. Traces and function tags are dropped."""
    words: list[str] = []
    spans: list[Span] = []
    stack: list[tuple[str, int, int]] = []  # category, first word, line
    for number, line in lines:
        for part in _PART.finditer(line):
            if part["label"] is not None:
                stack.append((re.split("[-=]", part["label"])[0], len(words), number))
            elif not stack or not (part["word"] or part[0] == ")"):
                raise InputError(
                    f"{path}:{number}: {part[0]!r} is outside a (TAG word) of a tree; mend it"
                )
            elif part["word"]:
                words += [part["word"]] * (part["tag"] != "-NONE-")
            else:
                category, start, _ = stack.pop()
                if category not in ("", "TOP", "ROOT") and start < len(words):
                    spans.append(Span(start, len(words), category))
                if not stack and words:
                    yield Tree(tuple(words), tuple(spans))
                    words, spans = [], []
    if stack:
        raise InputError(f'{path}:{stack[0][2]}: this tree is never closed; add ")"')


def read_dependencies(path: str, lines: Lines) -> Iterator[Tree]:
    for block in conllu.blocks(path, lines):
        words, parents, relations = (block.columns[at] for at in (1, 6, 7))
        for row, parent in enumerate(parents):
            if not (parent.isdecimal() and row + 1 != int(parent) <= len(words)):
                raise block.error(row, f'"{parent}" in column 7 is no other word; mend the head')
        plain = tuple(relation.partition(":")[0] for relation in relations)
        yield Tree(words, (), tuple(map(int, parents)), plain)


def read_trees(source: str, encoding: str = "utf-8") -> list[Tree]:
    """A file of either kind, or the .conllu files of a folder or an archive."""
    if Path(source).is_dir() or source.endswith(_ARCHIVES):
        files = sorted(read_source(source, "--trees", ".conllu").items())
        return [tree for name, own in files for tree in read_dependencies(name, enumerate(own, 1))]
    lines = read_lines(source, encoding)
    first = next((pair for pair in lines if pair[1].strip()), None)
    if first is None:
        raise InputError(f"{source}: no trees; give --trees Penn brackets or CoNLL-U")
    reader = read_penn if first[1].lstrip().startswith("(") else read_dependencies
    return list(reader(source, chain([first], lines)))


def constituents_of(sentence: LabelledSentence) -> tuple[Span, ...]:
    """From its parse column, as in `(S(NP*`; none if the corpus has no trees."""
    text = "".join(sentence.tree).replace("*", "(X x)")
    if "(" not in "".join(sentence.tree):
        return ()
    place = f"the parse column of {sentence.document}, sentence"
    trees = list(read_penn(place, [(sentence.number, text)]))
    return trees[0].constituents if len(trees) == 1 else ()
