import importlib
import json
import sys
import types

import pytest

from srlfast import SrlfastError
from srlfast.compat import allennlp
from srlfast.compat.allennlp import Predictor, SemanticRoleLabelerPredictor, pretrained
from support import peer_file

URL = "https://storage.googleapis.com/allennlp-public-models/{}.tar.gz"
SOLD = {
    "verbs": [
        {
            "verb": "sold",
            "description": "[ARG0: Ada] [V: sold] [ARG1: the boat] .",
            "tags": ["B-ARG0", "B-V", "B-ARG1", "I-ARG1", "O"],
        }
    ],
    "words": ["Ada", "sold", "the", "boat", "."],
}


@pytest.fixture(scope="module")
def predictor():
    with pytest.warns(UserWarning, match="built-in model") as warned:
        loaded = Predictor.from_path(URL.format("structured-prediction-srl-bert.2020.12.15"))
    assert len(warned) == 1
    assert isinstance(loaded, SemanticRoleLabelerPredictor)
    assert loaded.cuda_device == -1
    return loaded


def test_every_call_gives_the_exact_shape(predictor):
    text = "Ada  sold the boat."
    assert predictor.predict(sentence=text) == predictor.predict_json({"sentence": text}) == SOLD
    assert predictor.predict_tokenized(SOLD["words"]) == SOLD
    batch = predictor.predict_batch_json([{"sentence": s} for s in ("", text, "The sea.")])
    assert batch == [{"verbs": [], "words": []}, SOLD, {"verbs": [], "words": ["The", "sea", "."]}]
    assert predictor.predict_batch_json([]) == []
    assert predictor.load_line(predictor.dump_line(SOLD)) == SOLD


def test_verbs_auxiliaries_and_modals_but_no_nouns(predictor):
    verbs = predictor.predict("The refusal of the will may have angered us in May.")["verbs"]
    assert [verb["verb"] for verb in verbs] == ["may", "have", "angered"]
    assert [tag for tag in verbs[0]["tags"] if tag != "O"] == ["B-V"]


def test_words_are_spacys_across_sentences(predictor):
    import spacy

    text = "Ada sent an e-mail.\n She left at 5-6 p.m."
    result = predictor.predict(text)
    assert result["words"] == [
        token.text for token in spacy.blank("en")(text) if not token.is_space
    ]
    assert result["words"][result["verbs"][1]["tags"].index("B-ARG0")] == "She"


@pytest.mark.parametrize(
    "path", [URL.format("coref-spanbert-large-2021.03.10"), "mine/model.tar.gz"]
)
def test_any_other_archive_is_an_error(path):
    with pytest.raises(SrlfastError, match="not one of AllenNLP's public SRL archives"):
        Predictor.from_path(path)


def test_the_command_line(cli, tmp_path):
    (tmp_path / "in.json").write_text('{"sentence": "Ada sold the boat."}\n\n')
    assert json.loads(cli("parse", tmp_path / "in.json", "--to=allennlp")[1]) == SOLD


@pytest.mark.filterwarnings("ignore:srlfast runs")
def test_relatio_runs_unchanged(monkeypatch):
    package = types.ModuleType("relatio")  # without its __init__, which needs far more packages
    package.__path__ = [str(peer_file("relatio", "relatio"))]
    monkeypatch.setitem(sys.modules, "relatio", package)
    monkeypatch.setitem(sys.modules, "allennlp_models.structured_prediction.predictors", allennlp)
    theirs = importlib.import_module("relatio.semantic_role_labeling")
    output = theirs.SRL(URL.format("openie-model.2020.03.26"))(["Ada did not sell the boat."])
    roles, _ = theirs.extract_roles(output, ["ARG0", "B-V", "B-ARGM-NEG", "ARG1"])
    assert {"ARG0": "Ada", "B-V": "sell", "B-ARGM-NEG": True, "ARG1": "the boat"} in roles


def test_other_ways_of_loading(tmp_path):
    assert Predictor.from_path("fast-en").predict("Go.")["words"] == ["Go", "."]
    cached = tmp_path / f"{'a' * 64}.{'b' * 64}"
    with pytest.raises(SrlfastError, match="give structured-prediction-srl-bert"):
        Predictor.from_path(cached)
    url = "https://a.example/structured-prediction-srl-bert.2020.12.15.tar.gz"
    (tmp_path / f"{cached.name}.json").write_text(json.dumps({"resource": url}))
    with pytest.warns(match="built-in model"):
        assert Predictor.from_path(cached).cuda_device == -1
    with pytest.warns(match="built-in model"):
        assert pretrained.load_predictor("structured-prediction-srl-bert").cuda_device == -1


def test_allennlps_insides_say_what_to_call(parser):
    predictor = Predictor(parser)
    with pytest.raises(SrlfastError, match="cuda_device=0"):
        predictor._model.cuda()
    with pytest.raises(SrlfastError, match="predict_tokenized"):
        predictor._tokenizer = str.split
