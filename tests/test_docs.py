"""The manual and the examples against the product."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from srlfast import store
from srlfast.core.propositions import detach_verb, propositions_of
from srlfast.core.settings import as_tables
from srlfast.corpus.formats import write_corpus
from srlfast.text.samples import SAMPLES
from srlfast.training.recipe import Recipe
from support import CORPUS, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SPEECHES = """speaker,date,text
Lund,2024-03-01,We cut taxes. No government has cut taxes. We will cut taxes.
Oak,2024-03-02,The government closed schools.
Oak,2024-03-03,
Lund,2024-05-09,"We cut taxes, as we promised."
"""


@pytest.mark.filterwarnings("ignore:srlfast runs")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_examples_run_and_links_resolve(page, tmp_path, monkeypatch, capsys):
    """A text block straight after a Python block is what that block prints."""
    monkeypatch.chdir(tmp_path)
    write_corpus("dev.conllu", CORPUS, "conllu-bes")
    Path("speeches.csv").write_text(SPEECHES)
    text, names = page.read_text(), {}
    for code, printed in re.findall(
        r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", text, re.DOTALL
    ):
        if not code.startswith(("# Before", "# Needs")):
            capsys.readouterr()
            exec(code, names)
            assert not printed or capsys.readouterr().out == printed
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_every_recipe_setting_is_documented():
    page = (ROOT / "docs" / "training.md").read_text()
    keys = [key for table in as_tables(Recipe()).values() for key in table]
    assert [key for key in keys if f"`{key}`" not in page] == []


def test_the_export_runs_without_srlfast(parser, tmp_path):
    store.read_model().copy_files(tmp_path)
    shutil.copy(store.BUILT_IN / store.CONFIG, tmp_path)
    words = SAMPLES[5]
    command = [sys.executable, ROOT / "examples" / "onnx_alone.py", tmp_path, *words]
    (sentence,) = parser.parse_tokens([words])
    assert json.loads(subprocess.check_output(command)) == {
        str(p.predicate): [[span.role, span.start, span.end] for span in detach_verb(p)]
        for p in propositions_of(sentence)
    }
