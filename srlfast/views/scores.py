"""The report of `srlfast eval`, as tables and as a plot."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from srlfast.scoring.breakdown import NO_ROLE
from srlfast.support.safe import printable
from srlfast.views.figure import new_figure

_OTHER = "(other)"
_CONFUSED_ROLES = 8


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> Table:
    """The first `left` columns hold names and the rest figures. No cell is read as markup."""
    result = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        justify: Any = "left" if index < left else "right"
        result.add_column(Text(printable(name)), justify=justify, overflow="fold")
    for row in rows:
        result.add_row(*(Text(printable(str(cell))) for cell in row))
    return result


def _scores(title: str, rows: dict[str, Any]) -> Table:
    cells = (
        (name, r["gold"], r["predicted"], *(f"{r[k]:.2f}" for k in ("precision", "recall", "f1")))
        for name, r in rows.items()
    )
    return table((title, "gold", "predicted", "precision", "recall", "F1"), cells)


def _confusion(report: dict[str, Any]) -> tuple[list[str], np.ndarray]:
    """The commonest roles, the others as one, and no role: gold down, predicted across."""
    names = [*[role for role in report["roles"] if role != "V"][:_CONFUSED_ROLES], _OTHER, NO_ROLE]
    index = {name: at for at, name in enumerate(names)}
    matrix = np.zeros((len(names), len(names)), int)
    for wanted, row in report["confusion"].items():
        for found, count in row.items():
            matrix[index.get(wanted, index[_OTHER]), index.get(found, index[_OTHER])] += count
    return [name.removeprefix("ARGM-").removeprefix("AM-") for name in names], matrix


def score_tables(report: dict[str, Any]) -> Iterator[Table | str]:
    yield _scores("role", report["roles"])
    yield _scores("argument width", report["widths"])
    yield _scores("sentence length", report["lengths"])
    for key, title in ("kinds", "kind of predicate"), ("genres", "genre"):
        if report[key]:
            yield _scores(title, report[key])
    names, matrix = _confusion(report)
    rows = ((name, *row) for name, row in zip(names, matrix.tolist(), strict=True))
    yield table(("gold \\ found", *names), rows)
    for key, digits in ("roleset_accuracy", 2), ("calibration_error", 3):
        if report[key] is not None:
            yield f"{key.replace('_', ' ')} {report[key]:.{digits}f}"
    yield (
        f"precision {report['precision']:.2f}  recall {report['recall']:.2f}  "
        f"F1 {report['f1']:.2f}  predicate F1 {report['predicate_f1']:.2f}"
    )


def plot_scores(report: dict[str, Any], path: Path) -> None:
    with new_figure(path, columns=3) as (widths, lengths, confusion):
        for axes, key, label in (widths, "widths", "argument"), (lengths, "lengths", "sentence"):
            names = [f"{name}\n({row['gold']})" for name, row in report[key].items()]
            axes.bar_label(axes.bar(names, [row["f1"] for row in report[key].values()]), fmt="%.1f")
            axes.set(xlabel=f"words in the {label} (gold arguments)", ylabel="F1", ylim=(0, 105))
        names, matrix = _confusion(report)
        shares = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
        confusion.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(matrix):
            colour = "white" if shares[row, column] > 0.5 else "black"
            confusion.text(column, row, count or "", ha="center", va="center", size=7, color=colour)
        confusion.set_xticks(range(len(names)), names, rotation=60)
        confusion.set_yticks(range(len(names)), names)
        confusion.set(xlabel="predicted role", ylabel="gold role")
        lengths.set_title(f"F1 {report['f1']:.2f} on {report['sentences']:,} sentences")
