"""The open corpus: PropBank's role skeletons joined to the words of UD English EWT."""

from collections import Counter
from pathlib import Path

from srlfast.corpus import conllu, ewt
from srlfast.corpus.formats import write_corpus
from srlfast.corpus.sentence import LabelledSentence
from srlfast.corpus.sources import github_archive, read_source

PROPBANK = github_archive("propbank/propbank-release", "4abade0b53ce4a181e1d98b3518101c1a44d395a")
TREEBANK = github_archive(
    "UniversalDependencies/UD_English-EWT", "15d613d8447b3478787d4c278730a1e48a945efb"
)
SPLITS = ("train", "dev", "test")


def get_split_path(directory: Path, split: str) -> Path:
    return directory / f"{split}.conll.gz"


def build_ewt(propbank: str, treebank: str, out: Path) -> dict[str, Counter[str]]:
    """Write train, dev and test `.conll.gz`, and count what each holds and what was left out."""
    lists = [f"ewt.{split}.txt" for split in SPLITS]
    skeletons = read_source(propbank, "--propbank", ".xml.gold_skel", *lists)
    texts = read_source(treebank, "--treebank", ".xml.conllu")
    report: dict[str, Counter[str]] = {}
    for split, listed in zip(SPLITS, lists, strict=True):
        counts = report[split] = Counter()
        sentences: list[LabelledSentence] = []
        for line in filter(None, skeletons[listed]):
            document = Path(line).name.removesuffix(".conllu")  # only dev's list has the ending
            name, skeleton = f"{document}.conllu", f"{document}.gold_skel"
            if skeleton not in skeletons or name not in texts:
                counts["documents without roles or words"] += 1
                continue
            roles = list(ewt.read(skeleton, enumerate(skeletons[skeleton], 1)))
            words = [block.columns[1] for block in conllu.blocks(name, enumerate(texts[name], 1))]
            if len(roles) != len(words):
                counts["documents whose lengths disagree"] += 1
                continue
            for blank, text in zip(roles, words, strict=True):
                if len(blank.words) == len(text):
                    sentences.append(blank._replace(words=text))
                else:
                    counts["sentences whose lengths disagree"] += 1
        counts["sentences"] = len(sentences)
        write_corpus(get_split_path(out, split), sentences, "ewt")
    return report
