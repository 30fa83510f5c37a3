"""A row of matplotlib axes that is saved to a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from srlfast.errors import OptionError, require


def check_can_plot(path: Path) -> None:
    """Call before long work, so that a missing extra or a wrong ending costs nothing."""
    require("plot", "a plot", "matplotlib")
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise OptionError(f"{path}: give the plot a name that ends in .png, .svg or .pdf")


@contextmanager
def new_figure(path: Path, columns: int) -> Iterator[Any]:
    check_can_plot(path)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False}):  # a role or a path with $ in it stays text
        figure = Figure(figsize=(5 * columns, 4.6), layout="constrained")
        yield figure.subplots(1, columns)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=110)
