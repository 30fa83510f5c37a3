import csv
import json
import pickle

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from srlfast import Argument, Document, Event, Frame, Sentence, SrlfastError
from srlfast.compat.allennlp import Predictor
from srlfast.events import EVENT_FIELDS
from support import failure, labelled


def events(*frames, kinds=(), heads=()):
    """By predicate, from frames written as in `labelled`. `heads` are words."""
    gold, kinds = labelled(*frames), dict(kinds)
    text, offsets = " ".join(gold.words), []
    for word in gold.words:
        start = offsets[-1][1] + 1 if offsets else 0
        offsets.append((start, start + len(word)))

    def extent(span):
        left, right = offsets[span.start][0], offsets[span.end - 1][1]
        return span.start, span.end, text[left:right], left, right, 1.0

    def argument(span):
        own = tuple(at for at in range(span.start, span.end) if gold.words[at] in heads)
        return Argument(span.role, *extent(span), None, own)

    made = []
    for p in sorted(gold.propositions):
        (verb,) = (span for span in p.spans if span.role == "V")
        lemma = {"is": "be", "given": "give"}.get(p.lemma, p.lemma)
        arguments = tuple(argument(span) for span in p.spans if span is not verb)
        made.append(
            Frame(p.predicate, *extent(verb), lemma, None, kinds.get(p.lemma, "verb"), arguments)
        )
    document = Document(None, text, (Sentence(gold.words, tuple(offsets), tuple(made)),))
    return {event.predicate_text: event for event in document.events()}


def test_two_arguments_with_one_role_do_not_read_as_one_phrase():
    (loss,) = events("[ARG0 The Dane] rued [ARG0 his] [V loss]").values()
    assert loss.agent == "The Dane; his"


def test_pieces_are_joined_and_a_passive_loses_its_by():
    (cut,) = events(
        "[ARG1 Taxes] [R-ARG1 that] were [V cut] [ARG2 by 5 %] [ARG0 by the unions and most "
        "employers] [C-ARG1 on fuel] [ARGM-LOC in Oslo] [ARGM-TMP today] [ARGM-TMP at noon]",
        heads=["Taxes", "unions", "employers", "fuel", "%"],
    ).values()
    assert (cut.agent, cut.patient, cut.arg2) == (
        "the unions and most employers",
        "Taxes on fuel",
        "by 5 %",
    )
    assert (cut.time, cut.place) == ("today; at noon", "in Oslo")
    assert (cut.agent_heads, cut.patient_heads, cut.arg2_heads) == (
        ("unions", "employers"),
        ("Taxes",),
        ("%",),
    )
    assert (cut.negated, cut.modal, cut.parent) == (False, None, None)


@pytest.mark.parametrize(
    ("frames", "negated"),
    [
        (["[ARG0 No government] has ever [V cut] [ARG1 taxes]"], ["cut"]),
        (["[A0 We] [V cut] [A1 nothing]"], ["cut"]),
        (["[ARG1 It] was [V cut] [ARG0 by neither side]"], ["cut"]),
        (["[A0 We] [AM-NEG never] [V cut] [A1 it]"], ["cut"]),
        (["[ARG0 We] [ARGM-NEG not] only [V cut] [ARG1 it]"], []),
        (["[ARG0 No fewer than nine] [V left]"], []),
        (["[ARG0 No - one] [V left]"], ["left"]),
        (["[ARG0 Not a single MP] [V left]"], ["left"]),
        (["[ARG0 Nobody] [R-ARG0 who] [V came] left", "[ARG0 Nobody who came] [V left]"], ["left"]),
        (["** [ARG0 No ** bank] [V lent]"], ["lent"]),
        (["[ARG0 We] [ARGM-NEG not] <i> only </i> [V cut] [ARG1 it]"], []),
        (["[ARG0 No . 10] [V left]"], []),
        (['" [ARG1 No] , " [ARG0 he] [V said]'], []),
        (["[ARG0 He] [V said] [ARG1 no one came]", "He said [ARG1 no one] [V came]"], ["came"]),
        (
            ["[ARG0 I] [V lack] [ARG1 no cash to spend]", "I lack [ARG1 no cash] to [V spend]"],
            ["lack", "spend"],
        ),
        (
            [
                "[ARG0 He] [V chose] [ARGM-NEG not] to go",
                "[ARG0 He] chose [ARGM-NEG not] to [V go]",
            ],
            ["go"],
        ),
    ],
)
def test_negation(frames, negated):
    assert [name for name, event in events(*frames).items() if event.negated] == negated


@pytest.mark.parametrize(
    ("typed", "plain"), [("ca", "can"), ("wo", "will"), ("’ll", "will"), ("Must", "must")]
)
def test_a_modal_has_its_plain_form(typed, plain):
    assert events(f"[ARG0 We] [ARGM-MOD {typed}] [V go]")["go"].modal == plain


def test_the_parent_is_the_closest_holder():
    found = events(
        "[ARG0 Critics] [V claim] [ARG1 that she has refused to raise it]",
        "Critics claim that she [V has] refused to raise it",
        "Critics claim that [ARG0 she] has [V refused] [ARG1 to raise it]",
        "Critics claim that [ARG0 she] has refused to [V raise] [ARG1 it]",
        kinds={"has": "auxiliary"},
    )
    assert {name: (e.parent, e.parent_lemma, e.parent_role) for name, e in found.items()} == {
        "claim": (None, None, None),
        "refused": (1, "claim", "ARG1"),
        "raise": (5, "refused", "ARG1"),
    }


def test_verbs_that_act_as_modals_and_copulas_pass_their_negation_on():
    (leave,) = events("We do not [V have] to leave", "[ARG0 We] do not have to [V leave]").values()
    assert (leave.agent, leave.negated, leave.modal) == ("We", True, "have to")
    frames = "[ARG1 It] [V is] [ARGM-NEG not] [ARG2 cold]", "[ARG1 It] is not [V cold]"
    assert events(*frames, kinds={"cold": "adjective"})["cold"].negated


@pytest.mark.parametrize(
    ("before", "agent"),
    [("The minister", "The minister"), ("On Monday", None), ("Tom , sadly ,", None)],
)
def test_a_light_verb_gets_what_the_model_gave_to_neither_if_that_is_safe(before, agent):
    (speech,) = events(
        f"{before} would never have [V given] a [ARGM-PRR speech]",
        f"{before} would never have [ARGM-LVB given] a [V speech]",
        kinds={"speech": "noun"},
    ).values()
    assert (speech.predicate_text, speech.agent, speech.negated, speech.modal) == (
        "speech",
        agent,
        True,
        "would",
    )


def test_a_light_verb_from_the_model(parser):
    text = "The firm did not make a payment."
    (event,) = parser.parse(text).events()
    assert (event.roleset, event.agent, event.negated, event.sentence_text) == (
        "pay.01",
        "The firm",
        True,
        text,
    )
    assert pickle.loads(pickle.dumps(event)) == event
    assert isinstance(event, Event)
    described = Predictor(parser).predict(text)["verbs"][-1]["description"]
    assert described == "[ARG0: The firm] did [ARGM-NEG: not] [V: make] [ARG1: a payment] ."


TEXTS = [{"id": 7, "text": "Rain. No government has cut taxes."}, "", "She refused to sell it."]


def test_the_table_holds_the_documents_events(parser):
    columns = parser.parse_table(TEXTS, rows="events")
    wanted = [
        (d.id, *(getattr(e, name) for name in EVENT_FIELDS))
        for d in parser.parse(TEXTS)
        for e in d.events()
    ]
    assert list(zip(*columns.values(), strict=True)) == wanted
    assert (
        list(pd.DataFrame(columns).lemma)[-3:]
        == pa.table(columns)["lemma"].to_pylist()[-3:]
        == ["cut", "refuse", "sell"]
    )
    with pytest.raises(SrlfastError, match="give 'arguments', 'events'"):
        parser.parse_table(TEXTS, rows="event")


def read_rows(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    with path.open(newline="") as file:
        if path.suffix == ".jsonl":
            return list(map(json.loads, file))
        return list(csv.DictReader(file, delimiter="," if path.suffix == ".csv" else "\t"))


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "parquet"])
@pytest.mark.parametrize(
    ("rows", "column", "values"),
    [
        ("events", "agent", ["Mia", "Tom"]),
        ("arguments", "text", ["Mia", "Tom"]),
        ("documents", "text", ["Mia laughed.", "!", "Tom sang."]),
    ],
)
def test_every_kind_of_rows_in_every_format_keeps_fields(
    ok, tmp_path, ending, rows, column, values
):
    source, out = tmp_path / "in.csv", tmp_path / f"out.{ending}"
    source.write_text("Speaker,text,sentence\nAda,Mia laughed.,1\nBo,!,2\nCy,Tom sang.,3\n")
    _, stderr = ok("parse", source, "-o", out, "--rows", rows, "--keep=Speaker,sentence")
    found, number = read_rows(out), "sentence" if rows == "documents" else "input_sentence"
    assert [row[column] for row in found] == values
    assert [(row["Speaker"], row[number]) for row in found][:: len(found) - 1] == [
        ("Ada", "1"),
        ("Cy", "3"),
    ]
    assert list(found[0])[-2:] == ["Speaker", number]
    assert ("input_sentence" in stderr) == (rows != "documents")


def test_rows_and_fields_that_cannot_be_had(cli, tmp_path):
    (tmp_path / "a.csv").write_text("who,text\nAda,Go.\n")
    assert 'no column "date" among who, text; name one with --keep' in failure(
        cli("parse", tmp_path / "a.csv", "--keep=date")
    )
    assert "--rows is not for html" in failure(
        cli("parse", "--text=Go", "--rows=events", "--to=html")
    )


def test_rolesets_are_looked_up_by_name_form_or_phrase(cli, ok):
    assert "ARG1  thing reduced" in ok("roleset", "cut.02")[0]
    assert {"cut.01", "cut.02"} <= set(json.loads(ok("roleset", "Cutting", "--json")[0]))
    assert {name[:8] for name in json.loads(ok("roleset", "gave", "up", "--json")[0])} == {
        "give_up."
    }
    assert "did you mean" in failure(cli("roleset", "cut.99"))


@pytest.mark.parametrize("view", ["text", "html"])
def test_views_hide_bare_auxiliaries_and_explain_roles(ok, view):
    command = "parse", "--text=Mia has sold it.", "--to", view
    assert "seller" in ok(*command)[0]
    assert ["have.01" in ok(*command, *more)[0] for more in ([], ["--auxiliaries"])] == [
        False,
        True,
    ]


def test_marks_and_words_that_start_with_by():
    (signed,) = events("** [ARG1 By - laws] were [V signed] [ARG0 by ** the mayor]").values()
    assert (signed.predicate, signed.agent, signed.patient) == (5, "the mayor", "By - laws")
    assert signed.sentence_text.startswith("** By")
