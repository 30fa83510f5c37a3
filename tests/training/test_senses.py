import json

import pytest

from srlfast import Parser, store
from srlfast.core.propositions import Proposition, Span
from srlfast.core.senses import SLOTS, SenseIndex
from srlfast.corpus.frame_files import read_frame_files
from srlfast.training.dataset.sense_index import build_sense_index, described
from support import failure, labelled, tiny_settings


def roleset(name, aliases, roles, *examples):
    parts = [f'<alias pos="{alias[0]}">{alias[2:]}</alias>' for alias in aliases.split()]
    parts += [f'<role n="{n}" descr="{role}"/>' for n, role in enumerate(roles.split(","))]
    for example in map(labelled, examples):
        words, spans = example.words, example.propositions[0].spans
        verb = [str(at) for s in spans if s.role in ("V", "C-V") for at in range(s.start, s.end)]
        arguments = "".join(
            f'<arg type="{role}" start="{start}" end="{end - 1}">{" ".join(words[start:end])}</arg>'
            for start, end, role, _ in spans
            if role not in ("V", "C-V")
        )
        inside = f'<propbank><rel relloc="{" ".join(verb)}"/>{arguments}</propbank>'
        parts.append(f"<example><text>{' '.join(words)}</text>{inside}</example>")
    return f'<roleset id="{name}">\n{"".join(parts)}\n</roleset>'


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    rolesets = [
        roleset("run.01", "v:run", "Operator,Business", "[ARG0 She] [V runs] [ARG1 a bakery] ."),
        roleset("run.02", "v:run n:run", "Runner", "[ARG0 She] [V runs] [ARGM-TMP on Monday] ."),
        roleset(
            "run_up.03", "v:run_up", "Spender,Bill", "[ARG0 She] [V ran] [ARG1 bills] [C-V up]"
        ),
        roleset(
            "give_up.01", "v:give_up", "Quitter", "[ARG0 Tom] [V gave up] .", "[V has given] up"
        ),
        roleset("realize.01", "v:realize n:realization", "Knower", "[ARG0 *PRO*] [V realize]"),
        roleset("chase.01", "v:chase", "Chaser", "[ARG0 The old dog] [V chased] [ARG1 a ball] ."),
        roleset("broken.01", "v:break", "A & B"),
    ]
    (folder / "all.xml").write_text(f"<frameset>{''.join(rolesets)}</frameset>")
    (folder / "._all.xml").write_bytes(b"\0\5\xff")
    return folder


def test_reading_the_frame_files(frames):
    files = read_frame_files(str(frames), exclude=[["the old dog chased a ball."]])
    assert list(files.left_out.values()) == [1, 1, 1]
    assert files.rolesets[0].roles == {"ARG0": "operator", "ARG1": "business"}
    assert [s.propositions[0].spans[1:] for s in files.examples[2:]] == [
        (Span(1, 2, "V"), Span(2, 3, "ARG1"), Span(3, 4, "C-V")),
        (Span(1, 3, "V"),),
        (),
    ]


@pytest.mark.parametrize(
    ("sentence", "kind", "wanted"),
    [
        ("we ran", "verb", {("run", "run.01"), ("run", "run.02"), ("run", "run.LV")}),
        ("we gave up", "verb", {("give", "give_up.01")}),
        ("we gave", "verb", set()),
        ("we realised", "verb", {("realize", "realize.01")}),
        ("our realizations", "noun", {("realization", "realize.01")}),
        ("we chaced", "verb", {("chase", "chase.01")}),
        ("we re-alized", "verb", {("realize", "realize.01")}),
        ("we florped", "verb", set()),
    ],
)
def test_a_word_gets_only_its_own_lemmas_rolesets(frames, sentence, kind, wanted):
    corpus = [labelled("[V chaced]"), labelled("[V runs]")]
    corpus = [
        s._replace(propositions=(s.propositions[0]._replace(roleset=name),))
        for s, name in zip(corpus, ("chase.01", "run.LV"), strict=True)
    ]
    built = build_sense_index(read_frame_files(str(frames)).rolesets, corpus)
    index, proposition = SenseIndex(built.text), Proposition(1, (), kind=kind)
    candidates = index.candidates(sentence.split(), proposition)
    assert {(c.lemma, index.rolesets[c.roleset].name) for c in candidates} == wanted
    chosen = index.choose(sentence.split(), proposition, [0.0] * SLOTS)
    assert (chosen.lemma, chosen.roleset) in (wanted or {(None, None)})


def test_a_roleset_that_the_files_lack_gives_way_unless_it_has_no_roles_to_describe(frames):
    uses = {"run.09": "[ARG0 we] [V run]", "run.LV": "[ARG0 we] [V run]", "run.08": "we [V run]"}
    uses["florp.01"] = "[ARG0 we] [V florp]"
    corpus = [
        s._replace(propositions=(s.propositions[0]._replace(roleset=name, kind="verb"),))
        for name, s in zip(uses, map(labelled, uses.values()), strict=True)
    ]
    framesets = [f._replace(meaning=f"to {f.name}") for f in read_frame_files(str(frames)).rolesets]
    before = build_sense_index([f._replace(meaning="") for f in framesets], corpus)
    after = described(before, framesets, corpus)

    def choices(index, word):
        return {
            index.rolesets[c.roleset].name for c in index.candidates([word], Proposition(0, ()))
        }

    assert choices(before, "run") - choices(after, "run") == {"run.09"}
    assert choices(after, "florp") == {"florp.01"}
    assert [r.name for r in after.rolesets] == [r.name for r in before.rolesets]
    assert {r.name: r.meaning for r in after.rolesets}["run.01"] == "to run.01"


def test_senses_are_learnt_from_the_examples_and_exported(
    cli, ok, frames, corpus_file, tmp_path, monkeypatch
):
    monkeypatch.setattr("srlfast.training.stages.corpus_f1", lambda *_: 0)  # keep the last epoch
    data = "--train", corpus_file, "--dev", corpus_file, "--out", tmp_path / "m", "--device=cpu"
    assert "need a word graph" in cli("train", "span-graph-lstm", *data, "--frames", frames)[2]
    assert "give --frames" in failure(cli("train", "fast-en", *data, "--frames", tmp_path))
    small = *tiny_settings("word-graph-lstm"), "--set=graph.second_order=none", "--epochs=30"
    small += ("--set=train.batch_tokens=40",)
    ok("train", "word-graph-lstm", *data, "--frames", frames, *small)
    ok("export", tmp_path / "m", "--out", tmp_path / "m", "--precision=fp32")
    for backend in "torch", "onnx":
        parser = Parser.load(tmp_path / "m", device="cpu", backend=backend)
        texts = "She runs a bakery .", "She runs on Monday .", "She ran bills up"
        sentences = parser.parse_tokens([text.split() for text in texts], [[1]] * 3)
        found = [
            (f.roleset, [a.description for a in f.arguments]) for s in sentences for f in s.frames
        ]
        assert found == [
            ("run.01", ["operator", "business"]),
            ("run.02", ["runner", None]),
            ("run_up.03", ["spender", "bill", None]),
        ]
    card = (tmp_path / "m" / store.CARD).read_text()
    assert "CC BY-SA" in card
    assert "| Frame examples | 4 |" in card  # not the one in dev, nor the one that marks "has"
    report = json.loads(cli("eval", corpus_file, "--model", tmp_path / "m", "--json")[1])
    assert report["roleset_accuracy"] == 80  # the corpus's gave.01 and chased.01 are no rolesets
