"""Dependency and constituent trees as training targets."""

from collections.abc import Iterable, Sequence

from srlfast.corpus.frame_files import text_key
from srlfast.corpus.sentence import LabelledSentence
from srlfast.corpus.trees import Tree, constituents_of
from srlfast.training.dataset.arrays import BRACKET, Dataset, Ragged

# The first of each stands for any other.
CATEGORIES = "X ADJP ADVP NML NP PP PRN PRT QP S SBAR SBARQ SINV SQ UCP VP WHADVP WHNP WHPP".split()
RELATIONS = (
    "dep acl advcl advmod amod appos aux case cc ccomp compound conj cop csubj det discourse expl "
    "fixed flat iobj list mark nmod nsubj nummod obj obl parataxis punct root vocative xcomp"
).split()


def unseen_trees(
    trees: Iterable[Tree], corpus: Iterable[LabelledSentence], exclude: Iterable[Iterable[str]]
) -> list[Tree]:
    """Without those of excluded sentences, unless the training corpus has that sentence too."""
    trained, barred = {sentence.words for sentence in corpus}, set(map(text_key, exclude))
    return [tree for tree in trees if tree.words in trained or text_key(tree.words) not in barred]


def match_trees(
    corpus: Sequence[LabelledSentence], trees: Iterable[Tree]
) -> tuple[list[Tree], list[Tree]]:
    """The tree of each corpus sentence, and the remaining trees. Equal sentences are merged."""
    corpus_trees = {s.words: Tree(s.words, constituents_of(s)) for s in corpus}
    remaining_trees: dict[tuple[str, ...], Tree] = {}
    for tree in trees:
        table = corpus_trees if tree.words in corpus_trees else remaining_trees
        fields = {name: value for name, value in tree._asdict().items() if value}
        table[tree.words] = table.get(tree.words, tree)._replace(**fields)
    return [corpus_trees[s.words] for s in corpus], list(remaining_trees.values())


def _get_index(names: list[str], name: str) -> int:
    return names.index(name) if name in names else 0


def add_trees(dataset: Dataset, trees: Sequence[Tree]) -> Dataset:
    """`dataset` with the syntax of `trees`, which has one tree for each sentence."""
    words, brackets = dataset.words.records.copy(), []
    for start, tree in zip(dataset.words.offsets[:-1].tolist(), trees, strict=True):
        records = words[start : start + len(tree.parents)]
        records["parent"] = tree.parents
        records["relation"] = [_get_index(RELATIONS, relation) for relation in tree.relations]
        records["conjunct"] = [relation == "conj" for relation in tree.relations]
        # Of the constituents over one span, the outermost comes last and gives the category.
        categories = {(s.start, s.end - 1): s.role for s in tree.constituents}
        brackets.append([(*span, _get_index(CATEGORIES, c)) for span, c in categories.items()])
    return dataset._replace(
        words=dataset.words._replace(records=words), brackets=Ragged.from_lists(brackets, BRACKET)
    )
