import json
import re
import shutil
from unittest import mock

import onnx
import pytest
import torch
from safetensors import safe_open

from srlfast import Parser, SrlfastError, store
from srlfast.corpus.formats import write_corpus
from srlfast.export import folder as exporting
from srlfast.export.quantise import quantise, quantise_rows
from srlfast.models.weights import read_weights
from srlfast.training import recipe as recipes
from srlfast.training import resume
from srlfast.training.optimiser import Optimiser
from srlfast.training.recipe import OptimiserSettings
from srlfast.training.setup import new_model
from srlfast.training.trainer import Trainer
from support import CORPUS, failure, labelled, roles_of, structure, tiny_settings


@pytest.fixture
def train(cli, corpus_file, tmp_path):
    def run(*extra, recipe="word-graph-lstm", out="model", corpus=corpus_file, bert=None, status=0):
        data = "--train", corpus, "--dev", corpus, "--out", tmp_path / out
        result = cli("train", recipe, *data, "--device=cpu", *tiny_settings(recipe, bert), *extra)
        assert result[0] == status, result[2]
        return result

    return run


def stop_after(monkeypatch, updates):
    update, left = Trainer._update, iter(range(updates))

    def dying(self, group):
        if next(left, None) is None:
            monkeypatch.setattr(Trainer, "_update", update)
            raise KeyboardInterrupt
        return update(self, group)

    monkeypatch.setattr(Trainer, "_update", dying)


@pytest.mark.parametrize(("recipe", "updates"), [("word-graph-lstm", 4), ("span-graph-lstm", 14)])
def test_a_resumed_run_ends_with_the_same_weights(train, tmp_path, monkeypatch, recipe, updates):
    settings = "train.batch_tokens=14 train.accumulate=2 train.checkpoint_seconds=0"
    settings += " train.amsgrad_after=2 graph.dropout=0.3"
    extra = ["--epochs=3", *(f"--set={setting}" for setting in settings.split())]
    train(*extra, recipe=recipe, out="whole")
    train("--epochs=1", recipe=recipe)
    before = store.read_model(tmp_path / "model").files
    stop_after(monkeypatch, updates)
    train(*extra, "--overwrite", recipe=recipe, status=130)
    assert store.read_model(tmp_path / "model").files == before
    assert (
        "another recipe or corpus"
        in train(*extra, "--set=train.seed=9", recipe=recipe, status=1)[2]
    )
    assert "model: resuming at step" in train(*extra, recipe=recipe)[2]
    assert store.read_model(tmp_path / "model").files == store.read_model(tmp_path / "whole").files
    assert not (tmp_path / "model.checkpoint").exists()


def test_a_run_keeps_its_copy_of_the_second_built_in_model(tmp_path):
    tiny, out = store.read_model("tiny-en"), tmp_path / "own"
    resume.get_run_directory(out).mkdir()
    resume.snapshot_run_inputs("fast-en", tiny, out)
    (resume.get_run_directory(out) / "model.safetensors").touch()
    _, kept = resume.load_resumed_recipe("fast-en", [], tiny, out)
    assert (kept.path.parent, kept.files) == (resume.get_run_directory(out), tiny.files)


@pytest.mark.parametrize("by_release", [False, True])
def test_a_run_goes_on_under_a_new_built_in_model(
    train, cli, corpus_file, tmp_path, monkeypatch, by_release
):
    def tune(out, *extra):
        data = "--train", corpus_file, "--dev", corpus_file, "--out", tmp_path / out
        settings = "batch_tokens=14", "checkpoint_seconds=0", "rehearsal=0", "epochs=2"
        options = *(f"--set=train.{setting}" for setting in settings), *extra
        return cli("train", "word-graph-lstm", "--init", store.BUILT_IN, *data, *options)

    train("--epochs=1", out="old")
    train("--epochs=2", "--set=graph.threshold=0.3", out="new")
    monkeypatch.setattr(store, "BUILT_IN", tmp_path / "old")
    assert tune("whole")[0] == 0
    stop_after(monkeypatch, 3)
    assert tune("resumed")[0] == 130
    monkeypatch.setattr(store, "BUILT_IN", tmp_path / "new")
    if by_release:
        shutil.rmtree(tmp_path / "resumed.checkpoint/start")
        shutil.copy(tmp_path / "old" / store.CONFIG, tmp_path / "built-in.json")
        monkeypatch.setattr(resume, "_RELEASED", tmp_path)
        assert "from version 0.1.0" in failure(tune("resumed", "--set=encoder.freeze=embeddings"))
    assert "resuming at step 3" in tune("resumed")[2]
    assert (
        store.read_model(tmp_path / "resumed").files == store.read_model(tmp_path / "whole").files
    )


def test_muon_changes_the_run_and_resumes(train, tiny_bert, tmp_path, monkeypatch):
    def weights(out, *extra, status=0):
        settings = "--set=train.batch_tokens=30", "--set=train.checkpoint_seconds=0", "--epochs=2"
        train(*settings, *extra, recipe="fast-en", bert=tiny_bert, out=out, status=status)
        return status or store.read_model(tmp_path / out).files[store.WEIGHTS]

    muon = "--set=train.muon=true"
    stop_after(monkeypatch, 3)
    weights("resumed", muon, status=130)
    assert weights("resumed", muon) == weights("whole", muon) != weights("adamw")


def test_pruning_resumes_after_a_completed_round(train, tiny_bert, tmp_path, monkeypatch):
    from srlfast.training import pruning_schedule

    config = json.loads((tiny_bert / "config.json").read_text()) | {"num_attention_heads": 4}
    bert = shutil.copytree(tiny_bert, tmp_path / "bert")
    (bert / "config.json").write_text(json.dumps(config))
    settings = "encoder.hidden_size=16 encoder.feed_forward=64 train.prune_steps=2 train.epochs=1"
    arguments = [f"--set={setting}" for setting in settings.split()]
    options = {"recipe": "fast-en", "bert": bert}
    stderr = train(*arguments, out="expected", **options)[2]
    assert re.findall("pruned to (.*)", stderr) == ["2 x 48 x 192", "2 x 32 x 128", "2 x 16 x 64"]
    with monkeypatch.context() as patch:
        patch.setattr(
            pruning_schedule, "_train_between_rounds", mock.Mock(side_effect=KeyboardInterrupt)
        )
        train(*arguments, out="resumed", status=130, **options)
    stderr = train(*arguments, out="resumed", **options)[2]
    assert re.findall("pruned to (.*)", stderr) == ["2 x 32 x 128", "2 x 16 x 64"]
    actual, expected = (store.read_model(tmp_path / name) for name in ("resumed", "expected"))
    assert actual.files == expected.files
    assert actual.spec.transformer.config["num_attention_heads"] == 1


def test_a_diverged_run_stops_before_it_replaces_its_checkpoint(train, tmp_path, monkeypatch):
    losses = iter([1.0, 1.0, float("nan")])
    monkeypatch.setattr(Trainer, "_update", lambda *_: torch.tensor(next(losses)))
    settings = "--set=train.batch_tokens=14", "--set=train.checkpoint_seconds=0"
    assert "the loss is nan at step 2" in train(*settings, status=1)[2]
    with safe_open(tmp_path / "model.checkpoint/model.safetensors", "pt") as file:
        assert json.loads(file.metadata()["srlfast"])["position"]["step"] == 2


@pytest.mark.parametrize("setting", ["blend=0.3", "disputed=0.1", "row_weight=1", "sense_cues=f"])
def test_a_new_run_rejects_a_removed_setting(train, setting):
    message = failure(train(f"--set=train.{setting}", status=1))
    assert f"train.{setting.partition('=')[0]}: removed; delete" in message


def test_each_gate_of_an_lstm_starts_orthogonal():
    settings = [option.removeprefix("--set=") for option in tiny_settings("word-graph-lstm")]
    _, network = new_model(recipes.read_recipe("word-graph-lstm", settings).model, CORPUS)
    lstms = [module for module in network.modules() if isinstance(module, torch.nn.LSTM)]
    assert len(lstms) == 2  # over characters and over words
    for lstm in lstms:
        assert not lstm.bias_ih_l0.any()
        for gate in lstm.weight_hh_l0.chunk(4):
            assert torch.allclose(gate @ gate.T, torch.eye(len(gate)), atol=1e-5)


def test_training_on_a_gpu_first_checks_the_kernels_and_their_gradients(train, monkeypatch):
    check = mock.Mock(side_effect=SrlfastError("miscompiled"))
    monkeypatch.setattr("srlfast.kernels.self_check.check_kernels", check)
    monkeypatch.setattr("srlfast.training.train.select_device", lambda _: "cuda:1")
    assert "miscompiled" in train(status=1)[2]
    check.assert_called_once_with(mock.ANY, torch.float32, "cuda:1", gradients=True)


def test_updates_run_without_cudnn_attention(train, monkeypatch):
    forward, seen = torch.nn.LSTM.forward, set()

    def watched(self, *inputs):
        seen.add((self.training, torch.backends.cuda.cudnn_sdp_enabled()))
        return forward(self, *inputs)

    monkeypatch.setattr(torch.nn.LSTM, "forward", watched)
    train("--epochs=1", "--set=train.precision=fp32")
    assert seen == {(True, False), (False, False)}


def test_the_best_epoch_is_kept(train, tmp_path, monkeypatch):
    scores = iter([10, 50, 20, 10, 50])
    monkeypatch.setattr("srlfast.training.stages.corpus_f1", lambda *_: next(scores))
    train("--epochs=9", "--set=train.patience=1", out="stopped")
    train("--epochs=2", out="two")
    assert store.read_model(tmp_path / "stopped").files == store.read_model(tmp_path / "two").files


def test_a_tie_keeps_the_later_weights_and_buys_no_patience(train, tmp_path, monkeypatch):
    monkeypatch.setattr("srlfast.training.stages.corpus_f1", lambda *_: 50)
    train("--epochs=9", "--set=train.patience=2", out="tied")
    stage = store.read_model(tmp_path / "tied").about["training"]["stages"]["model"]
    assert (len(stage["history"]), stage["epoch"]) == (3, 3)


def test_a_run_goes_on_though_its_shipped_recipe_has_changed(train, tmp_path, monkeypatch):
    shipped = shutil.copytree(recipes.SHIPPED, tmp_path / "recipes")
    monkeypatch.setattr(recipes, "SHIPPED", shipped)
    monkeypatch.setattr(resume, "SHIPPED", shipped)
    settings = "--epochs=2", "--set=train.checkpoint_seconds=0"
    stop_after(monkeypatch, 1)
    train(*settings, out="begun", status=130)
    path = shipped / "word-graph-lstm.toml"
    path.write_text(path.read_text().replace("clip = 5.0", "clip = 3.0"))
    for out, clip in ("begun", 5.0), ("new", 3.0):
        train(*settings, out=out)
        assert store.read_model(tmp_path / out).about["training"]["settings"]["clip"] == clip


def test_an_exponential_schedule_warms_up_and_then_decays():
    settings = OptimiserSettings(
        schedule="exponential", warmup_steps=4, decay=0.5, decay_steps=1000
    )
    optimiser, rates = Optimiser(torch.nn.Linear(1, 1), settings, bf16=False), []
    for step in 0, 1, 3, 1000:
        optimiser.set_rates(step, 0.0)
        rates.append(optimiser._adam.param_groups[0]["lr"])
    assert rates == pytest.approx([2.5e-4, 5e-4, 1e-3, 5e-4], rel=0.01)


@pytest.mark.parametrize("setting", ["train.precision=bf16", "train.kernels=triton"])
def test_other_arithmetic_gives_about_the_same_loss(train, tmp_path, setting):
    if "triton" in setting and torch.cuda.is_available():
        pytest.skip("the interpreter is off where there is a GPU")
    write_corpus(tmp_path / "two", CORPUS[1:3], "ewt")
    losses, weights = [], []
    for out, extra in ("plain", []), ("other", [f"--set={setting}"]):
        extra += "--epochs=3", "--set=graph.second_order=low-rank"
        train(*extra, corpus=tmp_path / "two", out=out)
        folder = store.read_model(tmp_path / out)
        losses.append([e["loss"] for e in folder.about["training"]["stages"]["model"]["history"]])
        weights.append(folder.files[store.WEIGHTS])
    assert losses[1] == pytest.approx(losses[0], rel=0.05)
    assert weights[1] != weights[0]  # or the other arithmetic never ran


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("graph.shema=BE", "did you mean graph.schema?"),
        ("graph.schema=BIO", "one of BES, BE, BIES, BII"),
        ("train.epochs=0", "a whole number of 1 or more"),
        ("graph.siblings=1", "true or false"),
        ("epochs=3", "TABLE.KEY=VALUE"),
    ],
)
def test_bad_settings(train, setting, message):
    assert message in failure(train(f"--set={setting}", status=1))


def test_bad_recipes(train, tmp_path):
    assert "word-graph-lstm" in failure(train(recipe="lstm", status=1))
    (tmp_path / "lstm.toml").write_text("[train]\nlearning_rat = 1\n")
    assert "lstm.toml: unknown setting train.learning_rat" in failure(
        train(recipe=str(tmp_path / "lstm.toml"), status=1)
    )


def test_word_vectors(train, tmp_path):
    (tmp_path / "vectors").write_text("2 3\nThe 1 2 3\n. . . 0 0 1\nzebra 3 2 -1e-2\n")
    vectors = f"--set=encoder.vectors={tmp_path / 'vectors'}"
    assert "vectors:2: 3 numbers, not 300; set encoder.vectors_width=3" in failure(
        train(vectors, status=1)
    )
    train(vectors, "--set=encoder.vectors_width=3", "--epochs=2")
    assert store.read_model(tmp_path / "model").spec.vocabularies.vectors == ("the", "zebra")
    table = read_weights(tmp_path / "model" / store.WEIGHTS)["encoder.features.vectors.0.weight"]
    assert (table[3] / table[3, 0]).tolist() == pytest.approx([1, 2, 3])


def test_gold_that_cannot_be_learnt_is_reported(train, tmp_path):
    write_corpus(tmp_path / "long", [*CORPUS, labelled("[ARG0 a] [V b]" + " c" * 20)], "ewt")
    _, _, stderr = train("--epochs=1", "--set=graph.window=10", corpus=tmp_path / "long")
    assert "left out: 1 gold spans that are in sentences longer" in stderr


def test_the_built_in_model_learns_new_labels_and_keeps_the_old(cli, ok, tmp_path, monkeypatch):
    monkeypatch.setattr("srlfast.training.rehearsal.LEAST_EPOCH", 1)
    monkeypatch.setattr("srlfast.training.rehearsal._MADE_UP", 100)
    sentences = [
        labelled(f"[BUYER {name}] [V bought] [A1 a van] .") for name in ("Mia", "Tom", "We")
    ]
    write_corpus(tmp_path / "own", sentences, "conll05")
    data = "--train", tmp_path / "own", "--dev", tmp_path / "own", "--out", tmp_path / "tuned"
    frozen = "--set=train.learning_rate=0", "--set=train.transformer_learning_rate=0"
    ok("train", "fast-en", "--init=fast-en", *data, "--epochs=1", *frozen)
    (old,) = Parser.load(tmp_path / "tuned").parse("The boat sank yesterday.").sentences
    assert roles_of(old, "sank") == {"A1": "The boat", "AM-TMP": "yesterday"}
    ok(
        "train",
        "fast-en",
        "--init=fast-en",
        *data,
        "--overwrite",
        "--epochs=14",
        "--set=train.learning_rate=0.01",
        "--set=train.batch_tokens=100",
    )
    (new,) = Parser.load(tmp_path / "tuned").parse("Ada bought a van.").sentences
    assert roles_of(new, "bought") == {"BUYER": "Ada", "A1": "a van"}
    assert "change the shape" in failure(
        cli("train", "fast-en", "--init=fast-en", *data, "--overwrite", "--set=graph.rank=8")
    )


def test_a_wrong_graph_is_never_written(train, cli, tmp_path, monkeypatch):
    train("--epochs=20")
    before = store.read_model(tmp_path / "model").files
    monkeypatch.setattr(exporting, "plain_tensors", lambda named: {k: -v for k, v in named.items()})
    result = cli("export", tmp_path / "model", "--out", tmp_path / "model")
    assert "differs from the reference" in failure(result)
    assert store.read_model(tmp_path / "model").files == before
    assert "srlfast export" in failure(cli("info", "--model", tmp_path / "model", "--backend=onnx"))
    assert (
        json.loads(cli("info", "--model", tmp_path / "model", "--device=cpu", "--json")[1])[
            "backend"
        ]
        == "torch"
    )


def test_a_large_lstm_runs_in_int8_whatever_its_batch(train, ok, tmp_path):
    train("--epochs=30", "--set=encoder.lstm_size=64", "--set=encoder.lstm_layers=2")
    ok("export", tmp_path / "model", "--out", tmp_path / "fast")
    graph = onnx.load(tmp_path / "fast" / store.graph_name("int8")).graph
    assert [node.op_type for node in graph.node].count("Scan") == 4
    assert store.read_model(tmp_path / "fast").about["export"]["divergence"]["int8"] < 0.03
    parser, words = Parser.load(tmp_path / "fast", device="cpu"), [s.words for s in CORPUS]
    together = list(map(structure, parser.parse_tokens(words)))
    assert any(together)
    assert together == [structure(parser.parse_tokens([one])[0]) for one in words]


def test_only_the_second_choice_of_ranges_lets_a_peaking_channel_saturate():
    class Narrowing(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(768, 64)

        def score(self, inputs):
            values = torch.full((1, 768), 2.55)
            values[0, 7] = 25.5
            self.layer(values)

    network = Narrowing()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("srlfast.runtime.eager.EagerRuntime.run", lambda _, x: network.score(x))
        _, (whole, clipped) = quantise(network, [{}])
    assert whole["layer.weight"] == pytest.approx((0.1, 0))
    assert clipped["layer.weight"] == pytest.approx((0.01, 0))


def test_wide_layers_that_read_one_input_share_the_factors_of_its_outliers(monkeypatch):
    torch.manual_seed(0)
    network = torch.nn.ModuleDict({name: torch.nn.Linear(768, 768) for name in ("query", "key")})
    values = torch.randn(50, 768)
    values[:, 7] *= 60
    monkeypatch.setattr(
        "srlfast.runtime.eager.EagerRuntime.run", lambda *_: [f(values) for f in network.values()]
    )
    weights, (ranges,) = quantise(network, [{}])
    factors = weights["query.weight.int8_columns"]
    assert torch.equal(factors, weights["key.weight.int8_columns"])
    assert ranges["query.weight"] == ranges["key.weight"]
    unsmoothed = (values.max() - values.min()) / 255
    assert (ranges["key.weight"].scale / factors).median() < unsmoothed / 10


def test_export_keeps_the_ranges_that_are_nearer_the_reference(train, cli, tmp_path, monkeypatch):
    train("--epochs=20", "--set=encoder.lstm_size=64")
    graphs = []
    for order in 1, -1:

        def with_bad_choice(network, batches, order=order):
            weights, (good, *_) = quantise(network, batches)
            bad = {name: own._replace(scale=own.scale / 100) for name, own in good.items()}
            return weights, [good, bad][::order]

        monkeypatch.setattr(exporting, "quantise", with_bad_choice)
        assert cli("export", tmp_path / "model", "--out", tmp_path / "fast", "--overwrite")[0] == 0
        graphs.append(store.read_model(tmp_path / "fast").about["export"]["divergence"]["int8"])
    assert graphs[0] == graphs[1] < 0.03


def test_no_pair_of_int8_weights_can_saturate_sixteen_bits():
    weight = torch.randn(500, 33, generator=torch.Generator().manual_seed(0))
    weight[0], weight[1] = 1, 0
    quantised, scale = quantise_rows(weight, multiplied=True)
    assert quantised[:, :32].int().unflatten(1, (-1, 2)).sum(2).abs().max() * 255 < 2**15
    assert ((quantised * scale[:, None] - weight).abs() <= scale[:, None] * 0.501).all()
