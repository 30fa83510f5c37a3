import csv
import io
import json
import os
import re
import shutil
import subprocess

import pytest

from srlfast.views.terminal import TerminalView

HOSTILE = [
    "<script>document.title='ran'</script> broke the page.",
    "=SUM(A1) failed.",
    "Mia sent \x1b[31mred\x1b]0;title\x07 [bold]ink[/bold] to \u202eTom.",
    "Tom lost \ud800 today.",
]


@pytest.fixture
def hostile(tmp_path):
    path = tmp_path / "in.jsonl"
    path.write_text("".join(json.dumps({"id": text, "text": text}) + "\n" for text in HOSTILE))
    return path


def test_terminal_text_stays_text(cli, hostile):
    stdout = cli("parse", hostile, "--to=text")[1]
    assert not re.search("[\x1b\x07\u202e]", stdout)
    assert r"\x1b[31mred" in stdout
    assert "[bold]ink[/bold]" in stdout


def test_terminal_respects_no_color_and_the_width(parser, monkeypatch):
    document = parser.parse(
        "The old ferry company sold all of its remaining boats to a rival firm."
    )
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.delenv("NO_COLOR", raising=False)
    coloured = TerminalView(terminal=True).render(document).decode()
    monkeypatch.setenv("NO_COLOR", "1")
    plain = TerminalView(terminal=True).render(document).decode()
    assert "\x1b[32mARG0" in coloured
    assert re.sub("\x1b\\[[\\d;]*m", "", coloured) == plain
    assert max(map(len, plain.splitlines())) <= 40
    assert "    ARG0       The old ferry company\n" in plain


def test_csv_has_the_records_of_python_and_no_formulas(cli, parser, hostile):
    rows = list(
        csv.DictReader(
            io.StringIO(cli("parse", "--text=Mia sold it.", "--to=csv", "--device=cpu")[1])
        )
    )
    records = parser.parse("Mia sold it.").to_records()
    records = [r | {"heads": " ".join(map(str, r["heads"]))} for r in records]
    assert rows == [
        {"document": "0"} | {k: "" if v is None else str(v) for k, v in r.items()} for r in records
    ]
    assert [(row["predicate_text"], row["role"], row["text"]) for row in rows] == [
        ("sold", "ARG0", "Mia"),
        ("sold", "ARG1", "it"),
    ]
    with hostile.open("a") as file:  # only a document with an argument has a row
        file.write(json.dumps({"id": "=SUM(A1) failed.", "text": "Mia left."}))
    cells = [
        cell
        for row in csv.reader(io.StringIO(cli("parse", hostile, "--to=csv")[1]))
        for cell in row
    ]
    assert "'=SUM(A1) failed." in cells
    assert not any(cell.startswith("=") or "\x1b" in cell for cell in cells)


def test_a_formula_can_be_an_argument(parser):
    assert parser.parse("=SUM(A1) failed.").to_records()


def test_parquet_reads_in_pandas_polars_and_duckdb(cli, hostile, tmp_path):
    import duckdb
    import pandas
    import polars

    out = str(tmp_path / "out.parquet")
    cli("parse", hostile, "-o", out)
    wanted = [json.loads(line) for line in cli("parse", hostile)[1].splitlines()]
    assert polars.read_parquet(out).to_dicts()[:3] == wanted[:3]
    assert pandas.read_parquet(out)["text"].tolist() == [*HOSTILE[:3], "Tom lost \ufffd today."]
    query = f"select sentences[1].frames[-1].text from '{out}' where id like '=%'"
    assert duckdb.sql(query).fetchall() == [("failed",)]


PROBE = """<script>
const marks = [...document.querySelectorAll('mark')];
const colours = marks.map(mark => getComputedStyle(mark).backgroundColor);
document.body.textContent = JSON.stringify({
  title: document.title, scripts: document.scripts.length, colours: new Set(colours).size,
  fetched: performance.getEntriesByType('resource').length, text: document.body.innerText,
  overflows: document.documentElement.scrollWidth > innerWidth});
</script>"""


def test_the_page_in_chromium(cli, hostile, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on the PATH")
    with hostile.open("a") as file:
        file.write(json.dumps({"text": f"Mia opened {'x' * 400} yesterday."}))
    page = tmp_path / "page.html"
    page.write_text(cli("parse", hostile, "--to=html")[1] + PROBE)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    command = [
        chromium,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/profile",
    ]
    command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    dom = subprocess.run(
        [*command, page.as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    seen = json.loads(re.search(r"<body>(\{.*\})", dom)[1])
    assert (seen["title"], seen["scripts"], seen["fetched"], seen["overflows"]) == (
        "Semantic roles",
        1,
        0,
        False,
    )
    assert seen["colours"] >= 4
    assert "&lt;script&gt;document.title='ran'" in seen["text"]
    assert re.search(r"ARGM-TMP time [01]\.\d\d", seen["text"])


def test_a_notebook_shows_the_same_view(parser):
    assert '<mark class="arg0">Mia<small>' in parser.parse("Mia sold it.")._repr_html_()
