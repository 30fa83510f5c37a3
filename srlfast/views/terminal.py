"""Frames for reading in a terminal."""

import io
import shutil

from rich.console import Console
from rich.text import Text

from srlfast.frames import Document, Frame
from srlfast.support.safe import printable
from srlfast.views.roles import colour_group, meaning, shown_frames

_COLOURS = {"v": "red", "arg0": "green", "arg1": "blue", "core": "magenta", "modifier": "yellow"}
_ROLE_WIDTH = 11


class TerminalView:
    def __init__(self, terminal: bool, auxiliaries: bool = False) -> None:
        self._buffer, self._auxiliaries = io.StringIO(), auxiliaries
        plain = not terminal or Console().no_color
        self._console = Console(
            file=self._buffer,
            width=max(30, shutil.get_terminal_size((100, 24)).columns) if terminal else 100,
            color_system=None if plain else "standard",
            force_terminal=not plain,
        )

    def render(self, document: Document) -> bytes:
        lines = [] if document.id is None else self._wrap(Text("# "), str(document.id), "dim")
        for sentence in document.sentences:
            text = document.text[sentence.offsets[0][0] : sentence.offsets[-1][1]]
            lines += self._wrap(Text(), text, "bold")
            for frame in shown_frames(sentence, self._auxiliaries):
                lines += self._frame(frame)
            lines.append(Text())
        for line in lines:
            self._console.print(line, soft_wrap=True)
        rendered = self._buffer.getvalue()
        self._buffer.seek(0)
        self._buffer.truncate()
        return rendered.encode()

    def _frame(self, frame: Frame) -> list[Text]:
        name = " ".join(filter(None, [frame.text, frame.roleset]))
        lines = self._wrap(Text("  "), name, f"bold {_COLOURS['v']}")
        for argument in frame.arguments:
            role = f"{printable(argument.role):<{_ROLE_WIDTH - 1}} "
            label = Text.assemble("    ", (role, _COLOURS[colour_group(argument.role)]))
            lines += self._wrap(label, argument.text, "", meaning(argument))
        return lines

    def _wrap(self, label: Text, text: str, style: str, note: str = "") -> list[Text]:
        """The text after its label, with the lines after the first indented as far."""
        body = Text(printable(" ".join(text.split())), style)
        body.append(f"  ({printable(note)})" * bool(note), "dim")
        lines = body.wrap(self._console, max(8, self._console.width - len(label)))
        for line in lines:
            line.rstrip()
        indents = [label, *[Text(" " * len(label))] * len(lines)]
        return [indent + line for indent, line in zip(indents, lines, strict=False)]
