import random
import textwrap
from itertools import pairwise

import pytest

from srlfast.text.sentences import split_sentences
from srlfast.text.spelling import spell
from srlfast.text.windows import cut_windows
from srlfast.text.words import split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I don't, can't, cannot.", "I do n't , ca n't , can not ."),
        ("Zoë’s WON’T O'Neil's dogs'", "Zoë ’s WO N’T O'Neil 's dogs '"),
        ("a 15-year e-mail co-op", "a 15 - year e-mail co-op"),
        ("$1,200.50 (3%) at 10:30pm", "$ 1,200.50 ( 3 % ) at 10:30 pm"),
        ("Dr. J. Oak of the U.S. left...", "Dr. J. Oak of the U.S. left ..."),
        (
            "(see https://a.example/x?y=1), b@c.example.",
            "( see https://a.example/x?y=1 ) , b@c.example .",
        ),
        ("well--no and/or AT&T", "well -- no and / or AT&T"),
        ("cafe\u0301 👩\u200d💻👍🏽 a\u00a0b", "cafe\u0301 👩\u200d💻 👍🏽 a b"),
    ],
)
def test_words(text, words):
    assert [text[start:end] for start, end in split_words(text)] == words.split(" ")


@pytest.mark.parametrize(
    "marked",
    [
        "Mr. Oak met Gen. Ash at 5 p.m. on Jan. 3. |They spoke.",
        "It sold to Acme Inc. |The U.S. Senate objected.",
        '"Stop!" she said. |"Why?" |He left. |(It rained.) |Fine.',
        "“We won.” |Nobody cheered... |Then it ended.",
        "See No. 5 and Fig. 2, e.g. The Times.",
        "Annual Report\n|Sales rose sharply in the north, and then fell again in the south.",
        "A heading\n\n|lower case follows",
        "Bring these:\n|- a tent\n|- two pegs\n|1. Pitch it.\n|2. Sleep",
        "it broke. |we left.",
        "The U.N. Security Council wrote to P.O. Box 366 and the U.S. Fish and Wildlife Service.",
        "It went to the U.S. |Officials said so.",
        "Do this: 1. Open it. |2. Read it. |It ended 3: 2 in all.",
        "Final count: 12. |We were glad.",
        "They moved to the U.S. |Later Smith joined them at Acme Inc. |Last March he left.",
        "It toured the U.S. |Nearly 40 people came.",
        "It was late... |I left.",
        "They asked Det. Insp. Oak. |She knew.",
        "Thanks a lot :) |See you there. :-) |bye :) for now",
        "MR. OAK LEFT. |DR. ASH STAYED.",
        '"Is it done?" Mia asked. |It was.',
    ],
)
def test_sentences(marked):
    text = marked.replace("|", "")
    found = [text[offsets[0][0] : offsets[-1][1]] for _, offsets in split_sentences(text)]
    assert found == [sentence.strip() for sentence in marked.split("|")]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("width", range(40, 100, 7))
def test_hard_wrapping_changes_nothing(width, newline):
    text = (
        "Norhaven Freight said on Tuesday that Chief Executive Ada Lund would meet Prime Minister "
        "Oskar Tallis in New Velmouth before 12 March. I doubt that Lund and I will go."
        " It may rain."
    )
    wrapped = newline.join(textwrap.wrap(text, width))
    assert [s.words for s in split_sentences(wrapped)] == [s.words for s in split_sentences(text)]


@pytest.mark.parametrize(
    ("typed", "spelt"),
    [
        ("n’t", "n't"),
        ("“", '"'),
        ("``", '"'),
        ("-LRB-", "("),
        ("ﬁne", "fine"),
        ("so\u00adft", "soft"),
        ("—", "--"),
        ("\u200b", ""),
    ],
)
def test_spelling(typed, spelt):
    assert spell(typed) == spelt


def test_windows_fit_and_give_each_word_one_owner():
    rng = random.Random(0)
    for _ in range(300):
        pieces = [rng.choice([1, 1, 1, 8]) for _ in range(rng.randint(1, 300))]
        max_words, max_pieces = rng.randint(8, 60), rng.randint(20, 90)
        windows = list(cut_windows(pieces, max_words, max_pieces))
        assert [word for window in windows for word in window.owned] == list(range(len(pieces)))
        for start, end, owned in windows:
            assert end - start <= max_words
            assert sum(pieces[start:end]) <= max_pieces
            assert set(owned) <= set(range(start, end))
        assert all(a.start < b.start for a, b in pairwise(windows))
        assert sum(window.end - window.start for window in windows) <= 2 * len(pieces) + max_words
