import functools
import http.server
import shutil
import threading

import pytest

from srlfast.corpus.formats import read_corpus
from support import failure

SKELETON = """g/a.xml 0 0 [WORD] VBP * do do.01 (V*)
g/a.xml 0 1 [WORD] RB * - - (ARGM-NEG*)

g/a.xml 1 0 [WORD] UH * - -
"""
WORDS = [
    ("# text = don't",),
    ("1-2", "don't"),
    ("1", "do"),
    ("1.1", "go"),
    ("2", "n't"),
    ("",),
    ("1", "Oh"),
    ("2", "no"),
]


@pytest.fixture
def sources(tmp_path):
    (tmp_path / "pb").mkdir()
    (tmp_path / "ud").mkdir()
    (tmp_path / "pb/a.xml.gold_skel").write_text(SKELETON)
    for split in "train", "dev", "test":
        (tmp_path / f"pb/ewt.{split}.txt").write_text(
            f"g/a.xml{'.conllu' * (split == 'dev')}\ng/b.xml\n"
        )
    rows = ("\t".join([*row, *"_" * 8 * (len(row) - 1)]) for row in WORDS)
    (tmp_path / "ud/a.xml.conllu").write_text("\n".join(rows))
    return tmp_path


@pytest.fixture
def server(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as served:
        threading.Thread(target=served.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{served.server_port}"
        served.shutdown()


@pytest.mark.parametrize("form", ["pb", "pb.zip", "pb.tar.gz", "url"])
def test_joins_roles_to_words_and_counts_what_it_leaves_out(sources, server, cli, form):
    for kind in "zip", "gztar":
        shutil.make_archive(sources / "pb", kind, sources, "pb")
    propbank = f"{server}/pb.tar.gz" if form == "url" else sources / form
    options = "--propbank", propbank, "--treebank", sources / "ud", "--out", sources / "out"
    _, stdout, _ = cli("data", "ewt", *options)
    (sentence,) = read_corpus(sources / "out/dev.conll.gz")
    assert read_corpus(sources / "out/train.conll.gz") == [sentence]
    assert sentence.words == ("do", "n't")
    assert sentence.propositions[0].kind == "auxiliary"
    assert "1 sentences whose lengths disagree; left out 1 documents without" in stdout


def test_a_wrong_source_names_the_option(sources, cli):
    options = "--propbank", sources / "ud", "--treebank", sources / "ud"
    assert "give --propbank" in failure(cli("data", "ewt", *options))


def test_an_existing_split_is_replaced_only_with_overwrite(sources, cli, ok):
    split_path = sources / "test.conll.gz"
    split_path.write_text("edited")
    command = "data", "ewt", "--propbank", sources / "pb", "--treebank", sources / "ud"
    assert "pass --overwrite" in failure(cli(*command, "--out", sources))
    assert split_path.read_text() == "edited"
    assert not (sources / "train.conll.gz").exists()
    ok(*command, "--out", sources, "--overwrite")
    assert read_corpus(split_path)[0].words == ("do", "n't")
