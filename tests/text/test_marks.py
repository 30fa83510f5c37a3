"""Text as people have it: with marks, wrapped, quoted, and in lists."""

import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srlfast.bench.prose import make_sentences
from srlfast.compat.allennlp import Predictor
from srlfast.pipeline.split import split_texts
from srlfast.support.arrays import as_lists
from support import roles_of


def read(pipeline, text):
    """What the model sees, with a bar between sentences."""
    split = split_texts([text], pipeline.lexicon.is_word)
    sentences = as_lists(split.read, split.sentence_bounds)
    return " | ".join(" ".join(filter(None, words)) for words in sentences)


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        (
            "It shut in 1931.[2] We left.[14][15] Go.¹² Ok",
            "It shut in 1931 . | We left . | Go . | Ok",
        ),
        (
            "It shut. [1 - 3] [note 4] Lund[a], we[citation needed] left",
            "It shut . | Lund , we left",
        ),
        ("[T]he rule in [3] holds [sic]", "[ T ] he rule in [ 3 ] holds [ sic ]"),
        ('<h1>News</h1><p>The <a href="x y">crew</a> <B>left</B>.</p>', "News | The crew left ."),
        ("<style>p{top:0}</style><!-- hi --><q>AT&amp;T</q> won&#39;t&nbsp;go", "AT&T wo n't go"),
        ("if a <b and c> d, use List<T> &c;", "if a < b and c > d , use List < T > & c ;"),
        (
            "**We _really_ left.** See [the map](https://a.example/x) or `ls`",
            "We really left . | See the map or ls",
        ),
        ("2 * 3 * 4 is a_b_c, ~5 or ~6", "2 * 3 * 4 is a_b_c , ~ 5 or ~ 6"),
        ("> We sold the\n> old van\n>> Why\nGood", "We sold the old van | Why | Good"),
        (">5% left", "> 5 % left"),
        ("RT @example_a: RT @b: Gov. Marsh left", "Gov. Marsh left"),
        (
            "It ap-\nproved a well-\nknown pre-\nand post-war plan",
            "It approved a well - known pre - and post-war plan",
        ),
        ("shes here, theyve gone, were well", "she s here , they ve gone , were well"),
        (
            "Asst. Prof. Lind met the Natl. Assn. of Cooks.",
            "Asst. Prof. Lind met the Natl. Assn. of Cooks .",
        ),
        ("Take vitamin D. Tom did. Ask J. Cook.", "Take vitamin D. | Tom did . | Ask J. Cook ."),
        (
            "It hit the U.S. Prices fell at the U.S. Mint.",
            "It hit the U.S. | Prices fell at the U.S. Mint .",
        ),
        (
            '"Go!" Mr. Oak yelled. "Why?" Tom jumped.',
            '" Go ! " Mr. Oak yelled . | " Why ? " | Tom jumped .',
        ),
        (
            "Ada (b. May 1949; div. 1964) made Help! (1965).",
            "Ada ( b . May 1949 ; div . 1964 ) made Help ! ( 1965 ) .",
        ),
        ("You must:\n- pay\n- go\n\nThanks", "You must pay , go | Thanks"),
        (
            "It shut.[a][note 1] We left.[dead link] Go.[2]: 45 It closed.12 Ok",
            "It shut . | We left . | Go . | It closed . | Ok",
        ),
        ('A [crew](/a_(b) "T") AP-\nPROVED an anti-\nNATO bid', "A crew APPROVED an anti-NATO bid"),
        ("| We sold the\n| old van\n| a | b |", "We sold the old van | | a | b |"),
        ("<p>You must:</p><ul><li>pay</li><li>go</li></ul>", "You must pay , go"),
        ("You shall:-\n●pay\n\uf0b7 go", "You shall pay , go"),
        ("You shall: (a)pay; (b)go", "You shall pay ; go"),
        (
            "The reasons are:\n- Mia left.\n- Tom came.",
            "The reasons are : | - Mia left . | - Tom came .",
        ),
        ("Agenda:\n- open it\n- shut it", "Agenda : | - open it | - shut it"),
    ],
)
def test_what_the_model_sees(pipeline, text, seen):
    assert read(pipeline, text) == seen


PARTS = "Mia|sold|it|must|<b>|</b>|<p>|**|_|[2]|[|](/a)|&amp;|&#10;|> |RT @a: |-|:|(a)|(i)|1.|;|.|*"
PARTS = [*PARTS.split("|"), " ", " ", "\n", "\n", "\r", "\u200b", ":\n- ", "must: (a) "]


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.lists(st.lists(st.sampled_from(PARTS), max_size=25).map("".join), max_size=3))
def test_tokens_cover_the_text_as_given_whatever_is_hidden(parser, texts):
    for document in parser.parse(texts):
        at, text = 0, document.text
        for sentence in document.sentences:
            assert sentence.tokens
            for token, (start, end) in zip(sentence.tokens, sentence.offsets, strict=True):
                assert at <= start < end and text[start:end] == token
                assert not text[at:start].replace("\u200b", "").strip()
                at = end
            predicates = [frame.predicate for frame in sentence.frames]
            assert predicates == sorted(set(predicates))
            for frame in sentence.frames:
                spans = sorted((one.start, one.end) for one in (frame, *frame.arguments))
                ends = [end for span in spans for end in span]
                assert ends == sorted(ends) and ends[0] >= 0 and ends[-1] <= len(sentence.tokens)
        assert not text[at:].replace("\u200b", "").strip()


def nested_lists(parser):
    items = [f"({n}) deliver the goods that are listed in part {n};" for n in range(1, 40)]
    items += ["(40) at its own cost:", "(i) repair any defects; and", "(41) notify the buyer."]
    for between in "\n", " ":
        (sentence,) = parser.parse(between.join(["The supplier shall:", *items])).sentences
        yield sentence


def test_a_nested_item_has_the_modifier_of_its_inner_stem(parser):
    for sentence in nested_lists(parser):
        assert "at its own cost" in roles_of(sentence, "repair").values()


def test_every_item_of_a_long_and_nested_list_has_the_subject_of_its_stem(parser):
    for sentence in nested_lists(parser):
        subjects = [f.arguments[0].text for f in sentence.frames if f.text == "deliver"]
        assert subjects == ["The supplier"] * 39
        assert roles_of(sentence, "repair")["ARG0"] == "The supplier"
        wanted = {"ARG0": "The supplier", "ARGM-MOD": "shall", "ARG1": "the buyer"}
        assert roles_of(sentence, "notify") == wanted


def test_marks_are_hidden_from_words_that_spacy_split(parser):
    (verb,) = Predictor(parser).predict("The crew <b>repaired</b> the pump.")["verbs"]
    assert verb["description"].startswith("[ARG0: The crew]")


def wrapped(paragraphs, width, end="\n", mark=""):
    lines = [
        line
        for one in paragraphs
        for line in [*textwrap.wrap(one, width, break_on_hyphens=False), ""]
    ]
    return "".join(mark + line + end for line in lines)


def hyphenated(paragraphs):
    return re.sub(r"\n([a-z]{3})([a-z]{4,})", r" \1-\n\2", wrapped(paragraphs, 60)).replace(
        "\n ", "\n\n"
    )


@pytest.mark.parametrize(
    "spoil",
    [
        lambda paragraphs: wrapped(paragraphs, 70, mark="> "),
        lambda paragraphs: wrapped(paragraphs, 28),
        lambda paragraphs: wrapped(paragraphs, 70, "\r\r\n"),
        lambda paragraphs: wrapped(paragraphs, 70, "\n\n"),
        lambda paragraphs: wrapped(paragraphs, 70, "\n\n", "> "),
        hyphenated,
    ],
    ids=["quoted", "narrow", "two returns", "double spaced", "both", "hyphenated"],
)
def test_the_layout_costs_under_two_percent_of_the_arguments(parser, spoil):
    sentences = make_sentences(120)
    paragraphs = [" ".join(sentences[at : at + 4]) for at in range(0, 120, 4)]

    def arguments(text):
        letters = [0]
        for char in text:
            letters.append(letters[-1] + char.isalnum())
        frames = (f for sentence in parser.parse(text).sentences for f in sentence.frames)
        return {
            (letters[f.char_start], a.role, letters[a.char_start], letters[a.char_end])
            for f in frames
            for a in f.arguments
        }

    clean = arguments("\n\n".join(paragraphs))
    assert len(clean & arguments(spoil(paragraphs))) >= 0.98 * len(clean) > 400
