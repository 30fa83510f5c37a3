"""Token and sentence F1 against the original text of UD English EWT, and what raw text costs.

    python scripts/splitting_study.py TREEBANK CORPUS [GUM]

TREEBANK is a clone of UD_English-EWT, and CORPUS a split that `srlfast data ewt` built. GUM is a
CoNLL-U file of that corpus: rules are chosen on its even documents, and tested on the odd ones.
Other splitters are compared if installed: blingfire, nupunkt, pysbd, sentencex, spacy, syntok.
"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module, metadata
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from srlfast import Parser, store
from srlfast.core.propositions import propositions_of
from srlfast.corpus.formats import read_corpus
from srlfast.corpus.sentence import LabelledSentence
from srlfast.pipeline.split import split_texts
from srlfast.scoring.scorer import Counts, score, units
from srlfast.support.arrays import as_lists
from srlfast.support.files import read_lines
from srlfast.text.lexicon import Lexicon

Extent = tuple[int, int]  # in characters that are not white space, so any splitting aligns


class Gold(NamedTuple):
    text: str
    sentences: list[list[str]]
    labelled: dict[int, LabelledSentence]  # the few sentences that PropBank lacks are not here


def solid(text: str) -> int:
    return len("".join(text.split()))


def extents(parts: Iterable[str], start: int = 0) -> list[Extent]:
    return list(pairwise(accumulate(map(solid, parts), initial=start)))


def read_document(conllu: str) -> Gold:
    text, sentences = "", []
    for block in conllu.strip().split("\n\n"):
        lines = block.splitlines()
        text += "\n\n" if "# newpar" in block else " "
        text += next(line[9:] for line in lines if line.startswith("# text = "))
        rows = (line.split("\t") for line in lines)
        sentences.append([row[1] for row in rows if row[0].isdecimal()])
    return Gold(text.strip(), sentences, {})


def is_aligned(gold: Gold) -> bool:
    return solid(gold.text) == sum(solid(word) for words in gold.sentences for word in words)


def read_ewt(treebank: Path, corpus: Path) -> Iterator[Gold]:
    files = {path.stem: path for path in treebank.rglob("*.xml.conllu")}
    for document, group in groupby(read_corpus(corpus), lambda sentence: sentence.document):
        gold = read_document(files[Path(document).name].read_text())
        yield gold._replace(labelled={sentence.number: sentence for sentence in group})


def read_gum(path: str) -> list[Gold]:
    text = "\n".join(line for _, line in read_lines(path))
    return list(map(read_document, text.split("# newdoc")[1:]))


def tally(counts: Counts, wanted: set[object], found: set[object]) -> None:
    for item in wanted | found:
        counts.add(item in wanted, item in found)


def splitter(name: str) -> Callable[[str], list[str]]:
    if name == "srlfast":
        is_word = Lexicon(store.read_model().spec).is_word

        def ours(text: str) -> list[str]:
            split = split_texts([text], is_word)
            return list(map("".join, as_lists(split.words, split.sentence_bounds)))

        return ours
    module = import_module({"syntok": "syntok.segmenter"}.get(name, name))
    if name == "spacy":
        nlp = module.blank("en")
        nlp.add_pipe("sentencizer")
        return lambda text: [sentence.text for sentence in nlp(text).sents]
    if name == "pysbd":
        return module.Segmenter(clean=False).segment
    return {
        "blingfire": lambda text: module.text_to_sentences(text).split("\n"),
        "nupunkt": lambda text: module.sent_tokenize(text),
        "sentencex": lambda text: list(module.segment("en", text)),
        "syntok": lambda text: [
            "".join(token.spacing + token.value for token in sentence)
            for paragraph in module.analyze(text)
            for sentence in paragraph
        ],
    }[name]


def compare_splitters(documents: list[Gold]) -> None:
    """Each splitter gets a paragraph at a time, so that none loses by ignoring blank lines."""
    total = sum(len(document.sentences) for document in documents)
    for name in "srlfast", "blingfire", "nupunkt", "pysbd", "sentencex", "spacy", "syntok":
        try:
            split, counts = splitter(name), Counts()
        except ImportError:
            continue
        split("Warm up. Now.")
        start = time.perf_counter()
        results = [[split(part) for part in d.text.split("\n\n")] for d in documents]
        rate = total / (time.perf_counter() - start)
        for document, paragraphs in zip(documents, results, strict=True):
            found, parts = set(), extents(document.text.split("\n\n"))
            for (first, _), sentences in zip(parts, paragraphs, strict=True):
                found |= {pair for pair in extents(sentences, first) if pair[0] < pair[1]}
            tally(counts, set(extents(map("".join, document.sentences))), found)
        print(f"{name} {metadata.version(name)}: sentence F1 {counts.f1:.1f}, {rate:,.0f} a second")


def arguments(sentence: LabelledSentence, start: int) -> set[tuple[int, str, tuple[Extent, ...]]]:
    at = extents(sentence.words, start)
    return {
        (at[u.predicate][0], u.role, tuple((at[a][0], at[b - 1][1]) for a, b in u.pieces))
        for u in units(sentence.propositions)
        if u.role != "V"
    }


def cost_of_raw_text(documents: list[Gold]) -> None:
    parser, tokens, roles = Parser.load(), Counts(), Counts()
    for gold, parsed in zip(documents, parser.parse([d.text for d in documents]), strict=True):
        words = (word for sentence in gold.sentences for word in sentence)
        ours = (token for sentence in parsed.sentences for token in sentence.tokens)
        tally(tokens, set(extents(words)), set(extents(ours)))
        places, wanted, found = extents(map("".join, gold.sentences)), set(), set()
        for number, sentence in gold.labelled.items():
            wanted |= arguments(sentence, places[number][0])
        starts = extents("".join(sentence.tokens) for sentence in parsed.sentences)
        for sentence, (start, _) in zip(parsed.sentences, starts, strict=True):
            found |= arguments(LabelledSentence(sentence.tokens, propositions_of(sentence)), start)
        judged = [range(*places[number]) for number in gold.labelled]
        tally(roles, wanted, {unit for unit in found if any(unit[0] in r for r in judged)})
    labelled = [sentence for gold in documents for sentence in gold.labelled.values()]
    ready = map(propositions_of, parser.parse_tokens([sentence.words for sentence in labelled]))
    on_gold = score((sentence.propositions for sentence in labelled), ready).overall.f1
    print(f"token F1 {tokens.f1:.2f}; role F1 {roles.f1:.2f} raw, {on_gold:.2f} on gold tokens")


if __name__ == "__main__":
    sets = {"EWT": list(read_ewt(Path(sys.argv[1]), Path(sys.argv[2])))}
    for gum in map(read_gum, sys.argv[3:]):
        sets |= {"GUM, to choose on": gum[::2], "GUM, to test on": gum[1::2]}
    for name, documents in sets.items():
        documents[:] = filter(is_aligned, documents)
        print(f"{name}: {sum(len(d.sentences) for d in documents):,} sentences")
        compare_splitters(documents)
    cost_of_raw_text(sets["EWT"])
