"""Fine-tuning the built-in model on a few corrected sentences."""

import re
from pathlib import Path

from srlfast.bench.prose import make_sentences
from srlfast.corpus.formats import read_corpus
from srlfast.pipeline.loading import load_pipeline
from srlfast.pipeline.probes import probe_batches
from srlfast.runtime.parity import divergence
from srlfast.training import rehearsal
from support import ROOT, failure, roles_of


def test_the_guide_learns_corrections_and_rehearsal_keeps_the_rest(cli, ok, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "srlfast.training.rehearsal.LEAST_EPOCH", 1
    )  # for speed, as are the next two
    monkeypatch.setattr(rehearsal, "_MADE_UP", 300)
    monkeypatch.setattr("srlfast.export.folder._CALIBRATION_SENTENCES", 30)
    guide = (ROOT / "docs/correcting.md").read_text()
    parse, train, export = (line.split() for line in re.findall("^srlfast (.*)", guide, re.M))
    Path("archive.txt").write_text("Mia sold the boat.")
    ok(*parse)
    fixes = Path("fixes.brackets")
    fixes.write_text(fixes.read_text().replace("ARG1", "ARG2"))
    Path("more").write_text("[A0: The judge] [V: fined] [A3: the airline] .")
    assert "give --dev" in failure(cli("train", "fast-en", "--train=more", "--out=new"))
    # An epoch is one update here. The guide's run has about 60; a dozen do not survive the export.
    train += "--train=more", "--device=cpu", "--epochs=36", "--set=train.batch_tokens=200"
    start, moved = load_pipeline(device="cpu"), []
    probes = probe_batches(start.spec, [text.split() for text in make_sentences(30)])[1:2]
    for options in ["--set=train.rehearsal=0"], ["--overwrite"]:
        ok(*train, *options)
        moved.append(divergence(start.runtime, load_pipeline("own").runtime, probes))
    assert moved[1] < moved[0] / 2
    ok(*export)
    tuned = load_pipeline("own", device="cpu")
    mia, judge = tuned.sentences(
        [sentence.words for name in (fixes, "more") for sentence in read_corpus(name)]
    )
    assert roles_of(mia, "sold") == {"ARG0": "Mia", "ARG2": "the boat"}
    assert roles_of(judge, "fined") == {"ARG0": "The judge", "ARG3": "the airline"}
    assert tuned.runtime.placement.precision == "int8"
    assert tuned.spec.settings.graph.score_slope == start.spec.settings.graph.score_slope != 1
