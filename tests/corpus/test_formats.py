import gzip
import random

import pytest

from srlfast import SrlfastError
from srlfast.corpus.formats import WRITERS, read_corpus, write_corpus
from srlfast.corpus.roles import respell
from support import CORPUS, failure, labelled, random_corpus

WORDS = ("Ada", "wants", "to", "buy", "ripe", "figs")
ROLES = [
    (1, [(0, 1, "A0"), (1, 2, "V"), (2, 6, "A1")]),
    (3, [(0, 1, "A0"), (3, 4, "V"), (4, 6, "A1")]),
]
PROPS = "- (A0*) (A0*)\nwant (V*) *\n- (A1* *\nbuy * (V*)\n- * (A1*\n- *) *)\n\n"


def pasted(leading):
    return "".join(
        leading(i, WORDS[i]) + f" {row}\n" for i, row in enumerate(PROPS.split("\n")[:6])
    )


def conllu(*edges):
    rows = (
        f"{i + 1}\t{w}\t_\t_\t_\t_\t_\t_\t{e}\t_\n"
        for i, (w, e) in enumerate(zip(WORDS, edges, strict=True))
    )
    return "# text = Ada wants\n" + "".join(rows)


FILES = {
    "word and props": pasted(lambda i, word: word),
    "six leading columns": pasted(lambda i, word: f"{word}\tNN  (S(NP*) (PER*) -"),
    "ewt": """d 0 0 Ada NNP * - - (A0*) (A0*)
d 0 1 wants VBZ * want want.01 (V*) *
d 0 2 to TO * - - (A1* *
d 0 3 buy VB * buy buy.01 * (V*)
d 0 4 ripe JJ * - - * (A1*
d 0 5 figs NNS * - - *) *)
""",
    "conll12": """#begin document (d); part 000
d 0 0 Ada NNP * - - - - (PERSON) (A0*) (A0*) (0)
d 0 1 wants VBZ * want 01 1 - * (V*) * -
d 0 2 to TO * - - - - * (A1* * -
d 0 3 buy VB * buy 01 1 - * * (V*) -
d 0 4 ripe JJ * - - - - * * (A1* -
d 0 5 figs NNS * fig - 1 - * *) *) -

#end document
""",
    "bes": conllu("4:S-A0|2:S-A0", "0:[prd]", "2:B-A1", "0:[prd]", "4:B-A1", "2:E-A1|4:E-A1"),
    "be": conllu("2:B-A0|4:B-A0", "0:[prd]", "2:B-A1", "0:[prd]", "4:B-A1", "2:I-A1|4:I-A1"),
    "bio": conllu(
        "2:B-A0|4:B-A0", "0:[prd]", "2:B-A1", "2:I-A1|0:[prd]", "2:I-A1|4:B-A1", "2:I-A1|4:I-A1"
    ),
    "lsgn": '{"doc_key": "d", "sentences": [["Hi"], ["Ada", "wants", "to", "buy", "ripe", "figs"]],'
    ' "srl": [[], [[2, 1, 1, "A0"], [2, 2, 2, "V"], [2, 3, 6, "A1"], [4, 1, 1, "A0"],'
    ' [4, 4, 4, "V"], [4, 5, 6, "A1"]]]}\n',
    "deep_srl": "1 Ada wants to buy ripe figs ||| B-A0 B-V B-A1 I-A1 I-A1 I-A1\n"
    "3 Ada wants to buy ripe figs ||| B-A0 O O B-V B-A1 I-A1\n",
}
SAVED = {
    "plain": str.encode,
    "mark and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: f"\n \t\n{text}\n\n \n".encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "two gzip members": lambda text: b"".join(
        gzip.compress(p.encode(), mtime=0) for p in (text[:9], text[9:])
    ),
}


def roles(sentence):
    return [(p.predicate, [span[:3] for span in p.spans]) for p in sentence.propositions]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("layout", FILES)
def test_every_layout_is_recognised_from_its_content(tmp_path, layout, saved):
    (tmp_path / "file").write_bytes(SAVED[saved](FILES[layout]))
    sentence = read_corpus(tmp_path / "file")[-1]
    assert (sentence.words, roles(sentence)) == (WORDS, ROLES)


def test_props_find_their_words_in_the_release_tree(tmp_path):
    for kind, text in ("props", PROPS), ("words", "\n".join(WORDS)):
        (tmp_path / kind).mkdir()
        (tmp_path / kind / f"test.wsj.{kind}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    for path in "props/test.wsj.props.gz", "words/test.wsj.words.gz", ".":
        (sentence,) = read_corpus(tmp_path / path)
        assert (sentence.words, roles(sentence)) == (WORDS, ROLES)
    (tmp_path / "words/test.wsj.words.gz").unlink()
    with pytest.raises(SrlfastError, match="words twin"):
        read_corpus(tmp_path)


def test_nested_cells_and_escaped_words(tmp_path):
    rows = "d 0 0 go VB * go 01 - - * (V*) -\nd 0 1 a X * - - - - * (C-ARG1(ARG0*) -\n"
    (tmp_path / "f").write_text(rows + "d 0 2 /. . * - - - - * *) -\n")
    (sentence,) = read_corpus(tmp_path / "f")
    assert sentence.words == ("go", "a", ".")
    assert roles(sentence) == [(0, [(0, 1, "V"), (1, 3, "C-ARG1"), (1, 2, "ARG0")])]


def test_ewt_predicate_is_the_roleset_row(tmp_path):
    (tmp_path / "f").write_text("d 0 0 set VB * - - (V*\nd 0 1 free JJ * free free.01 *)\n")
    assert roles(read_corpus(tmp_path / "f")[0]) == [(1, [(0, 2, "V")])]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("layout", WRITERS)
def test_random_corpora_survive_writing(tmp_path, layout, seed):
    corpus = random_corpus(random.Random(seed), 40)
    write_corpus(tmp_path / "out.gz", corpus, layout)
    read = read_corpus(tmp_path / "out.gz", need_words=False)
    kept = [s for s in corpus if s.propositions or layout != "deep-srl"]
    assert list(map(roles, read)) == list(map(roles, kept))
    assert layout == "props" or [s.words for s in read] == [s.words for s in kept]


@pytest.mark.parametrize(
    ("layout", "old", "new", "line", "cause"),
    [
        ("ewt", "*) *)", "* *)", 3, "never closed"),
        ("ewt", "(A1* *", "* *", 6, "not open"),
        ("ewt", "TO * - - (A1* *", "TO * - - (A1*", 3, "9 columns where 10"),
        ("ewt", "buy.01", "-", 1, "1 predicates but has 2"),
        ("ewt", "d 0 4", "d 0 7", 5, "word number 7"),
        ("word and props", "(A1* *", "(A1 *", 3, "not a bracket cell"),
        ("bes", "2:B-A1", "2:E-A1", 4, "continues no span"),
        ("bes", "2:B-A1", "9:B-A1", 4, "not an edge"),
        ("lsgn", "[2, 3, 6,", "[2, 0, 6,", 1, "leaves its sentence"),
        ("deep_srl", "O O", "O", 2, "5 tags for 6 words"),
        ("ewt", "d 0 0", "My corpus\n\nd 0 0", 1, "remove any title"),
        ("ewt", "ripe", "mûr", 5, "--encoding"),
    ],
)
def test_a_malformed_corpus_names_file_and_line(tmp_path, cli, layout, old, new, line, cause):
    path = tmp_path / "bad.conll"
    path.write_bytes(FILES[layout].replace(old, new).encode("cp1252"))
    message = failure(cli("convert", path, tmp_path / "out", "--to", "ewt"))
    assert f"{path}:{line}: " in message
    assert cause in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("data", [b"", b"\n\n", gzip.compress(PROPS.encode() * 50, mtime=0)[:-20]])
def test_empty_and_truncated_files_are_errors(tmp_path, data):
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(SrlfastError, match=r"no sentences|cut short"):
        read_corpus(tmp_path / "f")


def test_convert_reports_what_a_format_cannot_hold(tmp_path, cli, corpus_file):
    assert (
        "1 of the V spans" in cli("convert", corpus_file, tmp_path / "a", "--to", "conllu-bes")[2]
    )
    assert (
        "1 of the sentences" in cli("convert", corpus_file, tmp_path / "b", "--to", "deep-srl")[2]
    )
    assert "cannot hold" not in cli("convert", corpus_file, tmp_path / "c", "--to", "conll12")[2]
    assert read_corpus(tmp_path / "c") == CORPUS


def test_convert_keeps_the_listed_documents(tmp_path, cli):
    corpus = [labelled("[V Go]")._replace(document=f"nw/wsj/00/wsj_000{i}") for i in range(3)]
    write_corpus(tmp_path / "tree/a/b.gold_conll", corpus, "conll12")
    (tmp_path / "ids").write_text("data/english/annotations/nw/wsj/00/wsj_0001\n")
    cli(
        "convert",
        tmp_path / "tree",
        tmp_path / "out",
        "--to=conll12",
        "--documents",
        tmp_path / "ids",
    )
    assert read_corpus(tmp_path / "out") == corpus[1:2]


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("A0", "ARG0"),
        ("AM-TMP", "ARGM-TMP"),
        ("R-A1", "R-ARG1"),
        ("AA", "ARGA"),
        ("C-V", "C-V"),
        ("AMOUNT", "AMOUNT"),
    ],
)
def test_role_spellings(short, long):
    assert [respell(role, "A0") for role in (short, long)] == [short, short]
    assert [respell(role, "ARG0") for role in (short, long)] == [long, long]
