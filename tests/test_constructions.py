"""Constructions that are rare in the gold corpus, with each built-in model."""

from functools import cache

import pytest

from srlfast import Parser, store

# Text, predicate, role and the argument's text. `None` accepts any text.
CASES = [
    ('"Are you cold?" Mia asked.', "asked", "ARG1", None),
    ('"Do you want tea?" Lena asked.', "asked", "ARG1", None),
    ("Mince garlic.", "Mince", "ARG1", "garlic"),
    ("Slice tomatoes.", "Slice", "ARG1", "tomatoes"),
    ("Storm damages school roof", "damages", "ARG0", "Storm"),
    ("Police probe warehouse fire", "probe", "ARG1", "warehouse fire"),
    ("What does the valve control?", "control", "ARG1", "What"),
    ("What does the sensor monitor?", "monitor", "ARG1", "What"),
    ("The agent sold the couple a flat.", "sold", "ARG2", "the couple"),
    ("The hotel was sold bad fish.", "sold", "ARG2", "The hotel"),
    ("The crew loaded, sealed and shipped the crates.", "loaded", "ARG1", "the crates"),
    ("The firm designs, builds and sells boats.", "designs", "ARG1", "boats"),
    ("She bought the coat with the red collar.", "bought", "ARG1", "the coat with the red collar"),
    (
        "They painted the house with the broken roof.",
        "painted",
        "ARG1",
        "the house with the broken roof",
    ),
    ("The builder promised the owner to mend the roof.", "mend", "ARG0", "The builder"),
    ("Lena promised her mother to lock the door.", "lock", "ARG0", "Lena"),
    ("Tom looked the word up.", "looked", "ARG1", "the word"),
    ("She thought the offer over.", "thought", "ARG1", "the offer"),
    ("The shirt tore.", "tore", "ARG1", "The shirt"),
    ("The cloth ripped.", "ripped", "ARG1", "The cloth"),
    ("Mia opened report_2024_final_v3.xlsx yesterday.", "opened", "ARG0", "Mia"),
    ("Set max_retries = 5 to fix the error.", "Set", "ARG1", None),
    ("Taxes, the minister said, will be cut.", "said", "ARG1", "Taxes"),
    ("The statute, petitioner submits, is void.", "submits", "ARG1", "The statute"),
    (
        "The army has shelled the town, residents said on Sunday, breaking a truce.",
        "said",
        "ARG1",
        "The army has shelled the town",
    ),
    (
        "Hackers stole the payroll records, the company said Monday, confirming earlier reports.",
        "said",
        "ARG1",
        "Hackers stole the payroll records",
    ),
    ("soldiers beating students protesting fees", "protesting", "ARG0", "students"),
    ("troops attacking villagers fleeing floods", "fleeing", "ARG0", "villagers"),
]
MINIMUM_CORRECT = {"fast-en": 14, "tiny-en": 14}
KNOWN_WEAKNESS = pytest.mark.xfail(strict=True, raises=AssertionError, reason="on the model card")


@cache
def load_parser(model_name):
    return Parser.load(model_name, device="cpu")


def is_correct(parser, text, predicate, role, expected):
    return any(
        frame.text == predicate and argument.role == role and expected in (None, argument.text)
        for sentence in parser.parse(text).sentences
        for frame in sentence.frames
        for argument in frame.arguments
    )


@pytest.mark.parametrize(
    ("model_name", "minimum"),
    [
        *((name, MINIMUM_CORRECT[name]) for name in store.built_in_names()),
        pytest.param("fast-en", 20, marks=KNOWN_WEAKNESS),
    ],
)
def test_correct_constructions_reach_the_floor(model_name, minimum):
    failures = [case[0] for case in CASES if not is_correct(load_parser(model_name), *case)]
    assert len(CASES) - len(failures) >= minimum, failures


@pytest.mark.parametrize("model_name", store.built_in_names())
@pytest.mark.parametrize(
    ("phrase", "count", "verb"),
    [
        ("the committee met and ", 400, "met"),
        ("thank you, ", 120, "thank"),
        ("Mia left.", 1, "left"),
        ("Tom rose.", 1, "rose"),
    ],
)
def test_every_verb_of_a_repeated_or_minimal_sentence_has_a_frame(
    request, model_name, phrase, count, verb
):
    if model_name == "fast-en" and verb != "left":
        request.applymarker(KNOWN_WEAKNESS)
    sentences = load_parser(model_name).parse(phrase * count).sentences
    assert sum(frame.text == verb for s in sentences for frame in s.frames) == count
