"""What a role means in general, and the colour group that it is drawn in."""

from srlfast.corpus.roles import base_role
from srlfast.frames import Argument, Frame, Sentence

_MEANINGS = {
    "ARG0": "agent or cause",
    "ARG1": "patient or theme",
    "ARG2": "recipient, attribute or instrument",
    "ARG3": "start point or beneficiary",
    "ARG4": "end point",
    "ARGA": "causer",
    "ARGM-ADJ": "modifier",
    "ARGM-ADV": "adverbial",
    "ARGM-CAU": "cause",
    "ARGM-COM": "companion",
    "ARGM-CXN": "construction",
    "ARGM-DIR": "direction",
    "ARGM-DIS": "discourse marker",
    "ARGM-EXT": "extent",
    "ARGM-GOL": "goal",
    "ARGM-LOC": "place",
    "ARGM-LVB": "light verb",
    "ARGM-MNR": "manner",
    "ARGM-MOD": "modal",
    "ARGM-NEG": "negation",
    "ARGM-PNC": "purpose",
    "ARGM-PRD": "secondary predicate",
    "ARGM-PRP": "purpose",
    "ARGM-PRR": "true predicate",
    "ARGM-REC": "reciprocal",
    "ARGM-TMP": "time",
    "V": "predicate",
}


def meaning(argument: Argument) -> str:
    """The roleset's own description if the model has one, else the role's usual sense."""
    text = argument.description or _MEANINGS.get(base_role(argument.role), "")
    suffix = {"C-": ", continued", "R-": ", referred to"}.get(argument.role[:2], "")
    return text and text + suffix


def shown_frames(sentence: Sentence, auxiliaries: bool) -> list[Frame]:
    """Without the auxiliaries that have no arguments, unless they are asked for."""
    return [f for f in sentence.frames if auxiliaries or f.arguments or f.kind != "auxiliary"]


def colour_group(role: str) -> str:
    """One of v, arg0, arg1, core and modifier."""
    base = base_role(role)
    if base in ("V", "ARG0", "ARG1"):
        return base.lower()
    return "modifier" if base.startswith("ARGM") else "core"
