"""Frames in a spaCy Doc. They are kept by character, so they outlast a change of its tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import Any

from spacy.tokens import Doc

from srlfast.frames import Frame, frame_from_dict

# Each frame is kept as its predicate's token extension would be, which `Doc.from_docs` moves along.
_KEY = "._.", "srlfast_frame"
_OLD_KEY = "srlfast_frames"  # in a Doc that release 0.1.0 saved: all the frames, by token


class _JsonFrame(dict[str, Any]):
    """A `Frame` to its callers and a dict to JSON, since `Doc.to_json` takes only plain data."""

    __dataclass_fields__ = Frame.__dataclass_fields__
    __class__ = property(lambda self: Frame)

    def __init__(self, frame: Frame) -> None:
        super().__init__(frame.to_dict())
        self._frame = frame

    def __getattr__(self, name: str) -> Any:
        return getattr(self._frame, name)

    def __eq__(self, other: Any) -> bool:
        return bool(self._frame == other or super().__eq__(other) is True)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self._frame)

    def __repr__(self) -> str:
        return repr(self._frame)

    def __reduce__(self) -> tuple[Any, ...]:
        return frame_from_dict, (dict(self),)


def _data(doc: Doc) -> dict[Any, Any]:
    return doc.user_data


def _stored(doc: Doc) -> list[tuple[Any, ...]]:
    return sorted(key for key in _data(doc) if isinstance(key, tuple) and key[:2] == _KEY)


def set_frames(doc: Doc, frames: Iterable[tuple[Frame, Sequence[int]]]) -> None:
    """Each frame comes with the place in `doc` of each token of its sentence."""
    for key in _OLD_KEY, *_stored(doc):
        _data(doc).pop(key, None)
    for frame, indices in frames:
        data, origin = frame.to_dict(), doc[indices[frame.predicate]].idx
        for span in data, *data["arguments"]:
            span["char_start"] -= origin
            span["char_end"] -= origin
        for argument in data["arguments"]:
            argument["heads"] = [doc[indices[head]].idx - origin for head in argument["heads"]]
        _data(doc)[(*_KEY, origin, None)] = data


def get_frames(doc: Doc) -> list[Any]:
    frames = [frame_from_dict(frame) for frame in _data(doc).get(_OLD_KEY, ())]
    starts, text = [token.idx for token in doc], doc.text

    def is_inside(span: dict[str, Any], origin: int) -> bool:
        return bool(origin + span["char_start"] >= 0 and origin + span["char_end"] <= len(text))

    def placed(span: dict[str, Any], origin: int) -> dict[str, Any]:
        start = bisect_right(starts, origin + span["char_start"]) - 1
        end = bisect_left(starts, origin + span["char_end"])
        left, right = starts[start], starts[end - 1] + len(doc[end - 1])
        own = span | {"start": start, "end": end, "char_start": left, "char_end": right}
        if "heads" in span:
            own["heads"] = [bisect_right(starts, origin + at) - 1 for at in span["heads"]]
        else:
            own["predicate"] = bisect_right(starts, origin) - 1
        return own | {"text": text[left:right]}

    for key in _stored(doc):
        data, origin = _data(doc)[key], key[2]
        if is_inside(data, origin):  # `Span.as_doc` copies those of the whole Doc
            arguments = [placed(one, origin) for one in data["arguments"] if is_inside(one, origin)]
            frames.append(frame_from_dict(placed(data, origin) | {"arguments": arguments}))
    return list(map(_JsonFrame, frames))
