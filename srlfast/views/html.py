"""Frames as HTML that needs no script, font or other file."""

from html import escape

from srlfast.frames import Argument, Document, Frame, Sentence
from srlfast.support.safe import printable
from srlfast.views.roles import colour_group, meaning, shown_frames

_CONTEXT = 40  # words shown on either side of a frame, so that a page grows linearly

STYLE = """<style>
.srlfast{font:16px/1.4 system-ui,sans-serif;color:#1c2128;background:#fff;max-width:62rem;
margin:0 auto;padding:.2rem 1rem;overflow-wrap:anywhere}
.srlfast h2{font-size:.85rem;color:#59636e;margin:1rem 0 0}
.srlfast section{border-top:1px solid #d8dee4;margin-top:.8rem}
.srlfast p{font-weight:600;margin:.8rem 0}
.srlfast .frame{color:#59636e;margin:.5rem 0;padding-left:.7rem;border-left:3px solid #d8dee4}
.srlfast mark{display:inline-block;vertical-align:top;color:#1c2128;border-radius:5px;
padding:0 .35rem .1rem;margin-bottom:.2rem}
.srlfast small{display:block;font-size:.7rem;font-weight:400;color:#3d444d}
.srlfast .v{background:#ffd8d3;font-weight:600}
.srlfast .arg0{background:#c9f0d3}
.srlfast .arg1{background:#d0e6ff}
.srlfast .core{background:#e9dcff}
.srlfast .modifier{background:#fdf0bd}
.srlfast.events{overflow-x:auto;overflow-wrap:normal}
.srlfast table{border-collapse:collapse;width:100%}
.srlfast th,.srlfast td{text-align:left;vertical-align:top;padding:.3rem .6rem .3rem 0;
border-bottom:1px solid #d8dee4}
</style>
"""
PAGE_HEAD = (
    '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
    '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
    f"<title>Semantic roles</title>\n{STYLE}<body>\n"
)
PAGE_TAIL = "</body>\n</html>\n"


def _text(text: str) -> str:
    return escape(printable(text))


def _mark(span: Argument | Frame) -> str:
    if isinstance(span, Argument):
        role, note = span.role, meaning(span)
    else:
        role, note = "V", span.roleset or span.kind or ""
    label = f"<b>{_text(role)}</b> {_text(note)} {span.score:.2f}"
    return f'<mark class="{colour_group(role)}">{_text(span.text)}<small>{label}</small></mark>'


def _frame(text: str, sentence: Sentence, frame: Frame) -> str:
    spans: list[Argument | Frame] = [frame, *frame.arguments]
    spans.sort(key=lambda span: span.start)
    first = max(0, spans[0].start - _CONTEXT)
    last = min(len(sentence.tokens), spans[-1].end + _CONTEXT) - 1
    parts, at = ["… " * (first > 0)], sentence.offsets[first][0]
    for span in spans:
        parts += _text(text[at : span.char_start]), _mark(span)
        at = span.char_end
    parts += _text(text[at : sentence.offsets[last][1]]), " …" * (last + 1 < len(sentence.tokens))
    return f'<div class="frame">{"".join(parts)}</div>\n'


def document_html(document: Document, auxiliaries: bool = False) -> str:
    parts = [] if document.id is None else [f"<h2>{_text(str(document.id))}</h2>\n"]
    for sentence in document.sentences:
        text = document.text[sentence.offsets[0][0] : sentence.offsets[-1][1]]
        shown = shown_frames(sentence, auxiliaries)
        frames = "".join(_frame(document.text, sentence, frame) for frame in shown)
        parts.append(f"<section><p>{_text(text)}</p>\n{frames}</section>\n")
    return f'<article class="srlfast">\n{"".join(parts)}</article>\n'


def events_html(document: Document) -> str:
    titles = "Agent", "Predicate", "Patient", "Arg2", "Time", "Place", "Negated", "Modal", "Inside"
    rows = ["".join(f"<th>{title}</th>" for title in titles)]
    for e in document.events():
        predicate = f"<b>{_text(e.predicate_text)}</b><small>{_text(e.roleset or '')}</small>"
        others = e.patient, e.arg2, e.time, e.place, "yes" * e.negated, e.modal, e.parent_lemma
        cells = _text(e.agent or ""), predicate, *(_text(value or "") for value in others)
        rows.append("".join(f"<td>{cell}</td>" for cell in cells))
    table = "".join(f"<tr>{row}</tr>\n" for row in rows)
    inside = f"<table>{table}</table>" if len(rows) > 1 else "None found."
    return f'<div class="srlfast events">{inside}</div>\n'
