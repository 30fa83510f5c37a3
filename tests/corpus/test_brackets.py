"""The formats that go from `parse` through an editor to `train`."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srlfast import SrlfastError
from srlfast.core.propositions import propositions_of
from srlfast.corpus.formats import WRITERS, parse_corpus, read_corpus, write_corpus
from support import CORPUS, failure, labelled, random_corpus

seeded = settings(derandomize=True, deadline=None, max_examples=400, database=None)


def shape(sentences):
    return [
        (s.words, [(p.predicate, [span[:3] for span in p.spans]) for p in s.propositions])
        for s in sentences
    ]


def read(text):
    return list(parse_corpus("f", enumerate(text.split("\n"), 1)))


def test_as_a_person_types_it():
    text = (
        "Good morning !\n # a note\n[ARG0:The judge ] [V: fined]\t[ ARG2 : the airline].\n[V: Go]"
    )
    judge = labelled("[ARG0 The judge] [V fined] [ARG2 the airline] .")
    assert shape(read(text)) == shape([CORPUS[4], judge, labelled("[V Go]")])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("[ARG0 Mia] [V: left]", 'a stray "\\[" after 0 words'),
        ("[ARG0: Mia [V: left]", "still open"),
        ("Mia [V: left", "never closed"),
        ("[ARG0: Mia] left", '0 "\\[V:" spans'),
        ("Mio [V: left]", "other words than on the line above"),
        ("[ARG1: Mia] [V: left]", 'a second line for "left"'),
    ],
)
def test_a_slip_of_the_editor_is_named_by_its_line(line, cause):
    with pytest.raises(SrlfastError, match=f"f:4: .*{cause}"):
        read(f"[V: Go]\n\n[ARG0: Mia] [V: left]\n{line}\n")


@seeded
@given(st.integers(0, 999), st.lists(st.text('[]\\#:V{"|a-', min_size=1, max_size=4), min_size=1))
def test_whatever_we_write_we_read_back(seed, words):
    rng = random.Random(seed)
    corpus = [
        s._replace(words=tuple(rng.choices(words, k=len(s.words)))) for s in random_corpus(rng, 3)
    ]
    assert shape(read("".join(WRITERS["brackets"](corpus + CORPUS)))) == shape(corpus + CORPUS)


@seeded
@given(st.sampled_from([*WRITERS, "parsed"]), st.integers(0, 10**6))
def test_a_damaged_corpus_gives_sentences_or_our_error(parser, layout, seed):
    rng = random.Random(seed)
    if layout == "parsed":
        text = json.dumps(parser.parse("Mia sold it.").to_dict())
    else:
        text = "".join(WRITERS[layout](CORPUS[:3]))
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(text))
        text = (
            text[:at]
            + rng.choice(["", *'[]()*-_|:"\n\t 09²', "null", "-1"])
            + text[at + rng.choice([0, 1, 9]) :]
            + " "
        )
    try:
        sentences = read(text)
    except SrlfastError as error:
        assert str(error).startswith("f")
    else:
        spans = [(span, s) for s in sentences for p in s.propositions for span in p.spans]
        assert all(0 <= span.start < span.end <= len(s.words) for span, s in spans)


@pytest.mark.parametrize("layout", ["jsonl", "parquet", "brackets", "allennlp"])
def test_what_parse_writes_is_a_corpus(ok, parser, tmp_path, layout):
    texts, out = ["Tom sold the boat", "Hello"], tmp_path / f"out.{layout}"
    ok("parse", *(f"--text={text}" for text in texts), "-o", out)
    wanted = [
        CORPUS[0]._replace(words=s.tokens, propositions=propositions_of(s))
        for d in parser.parse(texts)
        for s in d.sentences
    ]
    assert shape(read_corpus(out)) == shape(wanted)
    assert json.loads(ok("eval", out, "--json")[0])["f1"] == 100


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_rows_without_words_are_no_corpus(cli, ok, tmp_path, name):
    ok("parse", "--text=Mia left.", "--rows=events", "-o", tmp_path / name)
    assert "--rows documents" in failure(cli("eval", tmp_path / name))


def test_the_least_certain_come_first(ok, parser, tmp_path):
    text = (
        "Mia sold it. Costs fund rises cut over. Hello. The talks on pay broke down. Mia sold it."
    )
    ranked = sorted(
        parser.parse(text).sentences,
        key=lambda s: min((one.score for f in s.frames for one in (f, *f.arguments)), default=1),
    )
    ok("parse", "--text", text, "-o", tmp_path / "all.jsonl")
    ok("parse", "--text", text, "-o", tmp_path / "two.brackets", "--least-certain=2")
    ok("convert", tmp_path / "all.jsonl", tmp_path / "all", "--to=brackets", "--least-certain")
    for name, count in ("two.brackets", 2), ("all", 5):
        assert [s.words for s in read_corpus(tmp_path / name)] == [s.tokens for s in ranked[:count]]
    assert ranked[0].tokens[0] != "Mia"


def test_exclusive_ends_are_suspected(ok, tmp_path):
    gold = [s._replace(words=(*s.words, ".")) for s in CORPUS]
    late = [
        s._replace(
            propositions=[
                p._replace(spans=[x._replace(end=x.end + 1) for x in p.spans])
                for p in s.propositions
            ]
        )
        for s in gold
    ]
    write_corpus(tmp_path / "gold", gold, "lsgn")
    write_corpus(tmp_path / "late", late, "lsgn")
    notes = [
        ok("eval", tmp_path / "gold", "--pred", tmp_path / name)[1] for name in ("gold", "late")
    ]
    assert ["exclusive ends" in note for note in notes] == [False, True]


def test_brackets_hold_the_words_that_the_model_reads(ok):
    stdout, _ = ok("parse", "--text=Mia <b>ap-\nproved</b> it.[2]", "--to=brackets")
    assert "[ARG0: Mia] [V: approved] [ARG1: it] .\n" in stdout
    assert shape(read(stdout.replace(" .\n", " . # checked\n"))) == shape(read(stdout))
