"""Export a trained model as int8, calibrate it, and store it as a built-in model.

    python scripts/models/install.py DATA MODEL_DIRECTORY NAME

DATA is as for `build.py`. The threshold and the score scaling are chosen for the int8 weights, on
EWT dev and MASC dev together. An existing card is kept, with a new section on the export.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from srlfast import store
from srlfast.corpus.formats import read_corpus
from srlfast.export.folder import export_model
from srlfast.pipeline.loading import load_pipeline
from srlfast.store.card import exported_card
from srlfast.training.calibration import calibrate_scores

SHARED_FILES = "senses.json", "tokenizer.json"


def install_model(data: Path, source: Path, target: Path) -> None:
    ewt, masc = (read_corpus(data / name / "dev.conll.gz") for name in ("ewt", "masc"))
    with TemporaryDirectory() as temporary_directory:
        exported = Path(temporary_directory) / "model"
        report = export_model(store.read_model(source), exported, dev=ewt)
        pipeline = load_pipeline(exported, device="cpu")
        if not (spec := calibrate_scores(pipeline, [ewt], given_corpora=[masc])):
            raise SystemExit(f"{source} predicts too few arguments on dev to be calibrated")
        del report["dev_f1"]  # measured with the previous threshold
        with store.replacing_model(target) as staging:
            pipeline.folder.copy_files(staging)
            store.describe_model(staging, spec, {"name": target.name, "export": report})
            (staging / store.CARD).write_text(exported_card(target, report), encoding="utf-8")
    share_common_files()


def share_common_files() -> None:
    """Store a file once as soon as all the built-in models have the same one."""
    models = [store.read_model(store.BUILT_IN.with_name(name)) for name in store.built_in_names()]
    for name in SHARED_FILES:
        if all(model.files[name] == models[0].files[name] for model in models):
            for path in store.BUILT_IN.parent.glob(f"*/{name}"):
                path.replace(store.BUILT_IN.parent / name)


if __name__ == "__main__":
    data, source, name = sys.argv[1:]
    install_model(Path(data), Path(source), store.BUILT_IN.with_name(name))
