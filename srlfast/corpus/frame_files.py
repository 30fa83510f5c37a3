"""PropBank's frame files: rolesets with their aliases, role descriptions and examples."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from srlfast.core.propositions import Proposition, Span, attach_verb
from srlfast.corpus.sentence import LabelledSentence, predicate_kind
from srlfast.corpus.sources import read_source
from srlfast.errors import InputError

CREDIT = (
    "Rolesets and role descriptions are from the PropBank frame files "
    "(https://github.com/propbank/propbank-frames), under CC BY-SA 4.0."
)
_KINDS = {"v": "verb", "n": "noun", "j": "adjective"}
_ROLESET = re.compile(r"<roleset\b.*?</roleset>", re.DOTALL)
_TRACE = re.compile(r"[*\[\]]")


class FrameSet(NamedTuple):
    name: str
    aliases: list[tuple[str, str]]  # the words, joined by _ as in give_up, and their kind
    roles: dict[str, str]
    meaning: str = ""


class FrameFiles(NamedTuple):
    rolesets: list[FrameSet]
    examples: list[LabelledSentence]  # each labels one predicate; its other words are unknown
    left_out: Counter[str]


def text_key(words: Iterable[str]) -> str:
    """The same for one sentence in any tokenisation, case or punctuation."""
    return re.sub(r"-[lr][rsc]b-|[\W_]", "", "".join(words).lower())


def read_frame_files(source: str, exclude: Iterable[Iterable[str]] = ()) -> FrameFiles:
    """Read a clone or an archive. Examples that are among the sentences `exclude` are left out."""
    files, barred = read_source(source, "--frames", ".xml"), set(map(text_key, exclude))
    rolesets: dict[str, FrameSet] = {}
    examples: list[LabelledSentence] = []
    left_out: Counter[str] = Counter()
    for element in _roleset_elements(files, left_out):
        name = element.get("id", "")
        rolesets.setdefault(name, _roleset(name, element))
        for example in element.iter("example"):
            sentence = _example(name, example)
            if sentence is None:
                left_out["examples with traces or broken positions"] += 1
            elif text_key(sentence.words) in barred:
                left_out["examples that are excluded or in dev"] += 1
            else:
                examples.append(sentence)
    if not rolesets:
        raise InputError(f"{source}: no rolesets; give --frames a copy of propbank/propbank-frames")
    return FrameFiles(list(rolesets.values()), examples, left_out)


def _roleset_elements(
    files: dict[str, list[str]], left_out: Counter[str]
) -> Iterator[ElementTree.Element]:
    # Each is parsed alone, since a few published files are malformed in one place.
    for name in sorted(files):
        text = re.sub(r"<!--.*?-->", "", "\n".join(files[name]), flags=re.DOTALL)
        for match in _ROLESET.finditer(text):
            try:
                yield ElementTree.fromstring(match[0])
            except ElementTree.ParseError:
                left_out["malformed rolesets"] += 1


def _roleset(name: str, element: ElementTree.Element) -> FrameSet:
    aliases = [
        ("_".join(alias.text.lower().split()), _KINDS[alias.attrib["pos"]])
        for alias in element.iter("alias")
        if alias.get("pos") in _KINDS and alias.text and alias.text.strip()
    ]
    roles = {
        f"ARG{role.attrib['n']}": " ".join(role.attrib["descr"].lower().split())
        for role in element.iter("role")
        if role.get("n", "").isdigit() and role.get("descr", "").strip()
    }
    return FrameSet(name, aliases, roles, " ".join(element.get("name", "").split()))


def _example(roleset: str, element: ElementTree.Element) -> LabelledSentence | None:
    words, relation = (element.findtext("text") or "").split(), element.find("propbank/rel")
    if relation is None or any(map(_TRACE.search, words)):
        return None
    try:
        predicate, *particles = map(int, relation.attrib["relloc"].split())
        spans = []
        for argument in element.iterfind("propbank/arg"):
            start, end = int(argument.attrib["start"]), int(argument.attrib["end"]) + 1
            if not 0 <= start < end or words[start:end] != (argument.text or "").split():
                return None
            spans.append(Span(start, end, argument.attrib["type"]))
    except (KeyError, ValueError):
        return None
    if not all(0 <= word < len(words) for word in (predicate, *particles)):
        return None
    for word in particles:
        joins = spans and spans[-1].role == "C-V" and spans[-1].end == word
        spans.append(Span(spans.pop().start if joins else word, word + 1, "C-V"))
    kind = predicate_kind("", roleset)  # the files give no tags
    proposition = Proposition(predicate, attach_verb(predicate, spans), None, roleset, kind)
    return LabelledSentence(tuple(words), (proposition,))
