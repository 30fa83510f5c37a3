import json
import shutil

import pytest

from srlfast import Parser, SrlfastError, store


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(store.BUILT_IN, tmp_path / "model")


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-100]),
    "changed": lambda path: path.write_bytes(path.read_bytes()[:-4] + b"\x01\x02\x03\x04"),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    "name", [store.WEIGHTS, store.CONFIG, "model.int8.onnx", "tokenizer.json", "vocabularies.json"]
)
def test_a_damaged_file_is_named(folder, name, damage, monkeypatch):
    store.read_model().copy_files(folder)
    monkeypatch.setattr(store, "_SHARED", folder / "empty")
    DAMAGE[damage](folder / name)
    with pytest.raises(SrlfastError, match=name):
        Parser.load(folder)


def test_a_shared_file_is_used_only_if_its_checksum_matches(folder):
    assert not (folder / "tokenizer.json").exists()
    assert store.read_model(folder).spec.transformer == store.read_model().spec.transformer
    config = json.loads((folder / store.CONFIG).read_text())
    config["files"]["tokenizer.json"]["crc32"] += 1
    (folder / store.CONFIG).write_text(json.dumps(config))
    with pytest.raises(SrlfastError, match=r"model.tokenizer\.json: missing"):
        store.read_model(folder)


@pytest.mark.parametrize("backend", ["torch", "onnx", "auto"])
def test_one_missing_weight_is_an_error_even_with_fresh_sums(folder, backend):
    from safetensors.numpy import load_file, save_file

    model, weights = store.read_model(folder), load_file(folder / store.WEIGHTS)
    del weights["labeller.output.weight"], weights["labeller.output.weight.int8_scale"]
    save_file(weights, folder / store.WEIGHTS)
    store.describe_model(folder, model.spec, model.about)
    with pytest.raises(SrlfastError, match=str(folder)):
        Parser.load(folder, device="cpu", backend=backend)


def edit(folder, change):
    config = json.loads((folder / store.CONFIG).read_text())
    change(config)
    (folder / store.CONFIG).write_text(json.dumps(config))


def test_a_newer_format_is_refused_by_name(folder):
    edit(folder, lambda config: config.update(format_version=99))
    with pytest.raises(SrlfastError, match=r"format version 99.*upgrade"):
        Parser.load(folder)


def test_settings_that_disagree_with_the_graph_are_an_error(folder):
    edit(folder, lambda config: config["settings"]["graph"].update(schema="BIES"))
    with pytest.raises(SrlfastError, match="labels"):
        Parser.load(folder, device="cpu", backend="onnx").parse("Mia left.")


def test_an_interrupted_write_leaves_the_old_model(folder):
    with pytest.raises(KeyboardInterrupt), store.replacing_model(folder) as staging:
        (staging / store.WEIGHTS).write_bytes(b"half")
        raise KeyboardInterrupt
    assert store.read_model(folder).files == store.read_model().files
    assert [path.name for path in folder.parent.iterdir()] == ["model"]


def test_a_kill_between_the_two_renames_loses_nothing(folder):
    folder.rename(folder.with_name(".model.previous"))
    assert store.read_model(folder).files == store.read_model().files


def test_the_users_own_files_are_safe(folder, tmp_path):
    (folder / "notes.txt").write_text("mine")
    with store.replacing_model(folder) as staging:
        (staging / store.CONFIG).write_text("{}")
    assert sorted(path.name for path in folder.iterdir()) == ["notes.txt", store.CONFIG]
    with pytest.raises(SrlfastError, match="not a model folder"), store.replacing_model(tmp_path):
        pass


def test_the_built_in_model_is_under_40_mb():
    assert sum(path.stat().st_size for path in store.BUILT_IN.iterdir()) < 40e6


def test_both_built_in_models_are_under_50_mb():
    assert store.built_in_names() == ["fast-en", "tiny-en"]
    assert sum(path.stat().st_size for path in store.BUILT_IN.parent.rglob("*")) < 50e6


def test_a_misspelt_name_gets_the_built_in_ones():
    with pytest.raises(SrlfastError, match=r"tiny_en: .* give fast-en, tiny-en, or a folder"):
        store.read_model("tiny_en")
