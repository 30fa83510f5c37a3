"""Generated sentences with the lengths of news prose, for a benchmark that needs no corpus."""

import math
import random
from statistics import NormalDist

from srlfast.text.words import split_words

_SUBJECTS = """the city council|a group of investors|Norhaven Freight|the finance ministry|two
former employees|the regional water board|researchers at Kessby University|the company|several local
farmers|Ms. Okonde|the appeals court|a spokesman for the union|the central bank|emergency crews|the
airline's new owners|Governor Tallis|the committee|residents of the northern district|officials"""
_ACTIONS = """approved|rejected|questioned|sold|inspected|postponed|criticised|funded|took
over|agreed to review|refused to discuss|has been studying|will announce|did not mention|hopes to
expand|paid for|is expected to cancel|quietly abandoned|promised to rebuild|could not explain"""
_OBJECTS = """the plan|a $4.2 million loan|the proposed merger|three coastal warehouses|its annual
budget|the damaged bridge|a new vaccination programme|the long-delayed railway|most of the
contracts|an investigation into the losses|the harbour at Velmouth|a 15% stake in the mine|the
results of the survey|the agreement|a network of rural clinics|the settlement"""
_EXTRAS = """on Tuesday|last year|yesterday|again|in March|after a long public hearing|despite
local opposition|for the second time in a decade|at a meeting in the capital|without any warning|by
the end of the quarter|under pressure from lenders|to cut costs|near the eastern border|overnight"""
_LINKS = ", and |, but |, while | because | after | although | and said that |, even though "

# A log-normal with a mean of 24.5 words and a standard deviation of about 11.
_LOG_LENGTH = NormalDist(3.11, 0.43)


def _pick(rng: random.Random, choices: str) -> str:
    return rng.choice(choices.replace("\n", " ").split("|"))


def _sentence(rng: random.Random, length: int) -> str:
    text, missing = "", length - 1
    while True:
        if not text or (missing > 8 and rng.random() < 0.6):
            clause = " ".join(_pick(rng, part) for part in (_SUBJECTS, _ACTIONS, _OBJECTS))
            more = (_pick(rng, _LINKS) if text else "") + clause
        else:
            more = " " + _pick(rng, _EXTRAS)
        words = len(split_words(more))
        if text and words >= 2 * missing:  # nearer to the length without it
            return f"{text[0].upper()}{text[1:]}."
        text, missing = text + more, missing - words


def make_sentences(count: int) -> list[str]:
    rng = random.Random(0)
    quantiles = ((index + 0.5) / count for index in range(count))
    sentences = [_sentence(rng, round(math.exp(_LOG_LENGTH.inv_cdf(q)))) for q in quantiles]
    rng.shuffle(sentences)
    return sentences
