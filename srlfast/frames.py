"""The results of parsing. Ends are exclusive, and character offsets index the document's text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from srlfast.errors import InputError
from srlfast.events import Event, sentence_events

_FRAME_FIELDS = ("predicate", "predicate_text", "predicate_score", "lemma", "roleset", "kind")
_SPAN_FIELDS = "role start end text char_start char_end score description heads".split()
RECORD_FIELDS = ("id", "sentence", *_FRAME_FIELDS, *_SPAN_FIELDS)


@dataclass(frozen=True, slots=True)
class Argument:
    role: str
    start: int
    end: int
    text: str
    char_start: int
    char_end: int
    score: float
    description: str | None = None
    heads: tuple[int, ...] = ()  # a token for each conjunct


def _unpickle(argument: Argument, values: list[Any]) -> None:
    Argument.__init__(
        argument, *values
    )  # so the fields that an old pickle lacks get their defaults


Argument.__setstate__ = _unpickle  # type: ignore[attr-defined]  # `dataclass` would replace a method


@dataclass(frozen=True, slots=True)
class Frame:
    """A predicate and its arguments. `start` to `char_end` describe the V span, as in `give up`."""

    predicate: int
    start: int
    end: int
    text: str
    char_start: int
    char_end: int
    score: float
    lemma: str | None
    roleset: str | None
    kind: str | None
    arguments: tuple[Argument, ...]

    def to_dict(self) -> dict[str, Any]:
        """Plain dicts, lists, strings and numbers, under the names of the fields."""
        arguments = [_fields(one) | {"heads": list(one.heads)} for one in self.arguments]
        return _fields(self) | {"arguments": arguments}


@dataclass(frozen=True, slots=True)
class Sentence:
    tokens: tuple[str, ...]
    offsets: tuple[tuple[int, int], ...]
    frames: tuple[Frame, ...]


@dataclass(frozen=True, slots=True)
class Document:
    id: Any
    text: str
    sentences: tuple[Sentence, ...]

    def to_dict(self) -> dict[str, Any]:
        """Plain dicts, lists, strings and numbers, under the names of the fields."""
        sentences = [
            {
                "tokens": list(sentence.tokens),
                "offsets": list(map(list, sentence.offsets)),
                "frames": [frame.to_dict() for frame in sentence.frames],
            }
            for sentence in self.sentences
        ]
        return {"id": self.id, "text": self.text, "sentences": sentences}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Document":
        """The inverse of `to_dict`."""
        try:
            return cls(data.get("id"), data["text"], tuple(map(_sentence, data["sentences"])))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"expected what Document.to_dict() returns ({error!r})") from error

    def to_records(self) -> list[dict[str, Any]]:
        """One flat dict for each argument, with its frame's fields: the rows of a data frame."""
        records = []
        for number, sentence in enumerate(self.sentences):
            for f in sentence.frames:
                head = self.id, number, f.predicate, f.text, f.score, f.lemma, f.roleset, f.kind
                rows = ((*head, *_fields(argument).values()) for argument in f.arguments)
                records += [dict(zip(RECORD_FIELDS, row, strict=True)) for row in rows]
        return records

    def events(self) -> list[Event]:
        """What the text says happened or holds: one for each predicate but the auxiliaries."""
        numbered = enumerate(self.sentences)
        return [event for at, one in numbered for event in sentence_events(self.text, at, one)]

    def _repr_html_(self) -> str:
        from srlfast.views.html import STYLE, document_html

        return STYLE + document_html(self)


def _fields(result: Argument | Frame) -> dict[str, Any]:
    return {name: getattr(result, name) for name in result.__slots__}


def frame_from_dict(data: Mapping[str, Any]) -> Frame:
    items = ({**item, "heads": tuple(item.get("heads") or ())} for item in data["arguments"])
    return Frame(**{**data, "arguments": tuple(Argument(**item) for item in items)})


def _sentence(data: Mapping[str, Any]) -> Sentence:
    offsets = tuple((start, end) for start, end in data["offsets"])
    return Sentence(tuple(data["tokens"]), offsets, tuple(map(frame_from_dict, data["frames"])))
