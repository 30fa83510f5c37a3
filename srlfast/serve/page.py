"""The page on which a person tries a text. It is a plain form, with no script or outside file."""

from html import escape
from importlib.resources import files
from string import Template

from srlfast.frames import Document
from srlfast.views.html import STYLE, document_html, events_html

EXAMPLE = "The judge fined the airline on Monday. No passenger has received a refund."
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
}
_PAGE = Template(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))


def page(text: str, token: str | None, result: Document | str = "") -> bytes:
    """`token` is what the person typed, or None if none is needed. `result` may be a message."""
    field = '<label>Token <input name="token" type="password" value="{}"></label>'
    if isinstance(result, Document):
        frames = document_html(result)
        shown = f"<h2>Events</h2>{events_html(result)}<h2>Frames</h2>{frames}"
    else:
        shown = result and f'<p role="alert">{escape(result)}</p>'
    asked = "" if token is None else field.format(escape(token))
    return _PAGE.substitute(style=STYLE, text=escape(text), token=asked, result=shown).encode()
