import pytest

from srlfast import SrlfastError
from srlfast.compat.supar import Parser
from srlfast.corpus.formats import write_corpus
from support import labelled

WORDS = ("Ada", "sold", "the", "boat")
LABELS = ("2:S-ARG0", "0:[prd]", "2:B-ARG1", "2:E-ARG1")


@pytest.fixture(scope="module")
def supar():
    return Parser.load(device=-1, buckets=8)


@pytest.mark.parametrize(
    "data",
    [
        list(WORDS),
        [list(WORDS)],
        [(w, "X") for w in WORDS],
        [[(w, "l", "X") for w in WORDS]],
        "Ada sold the boat",
        ["Ada sold the boat"],
    ],
)
def test_every_form_of_data(supar, data):
    dataset = supar.predict(data, prob=True)
    assert (len(dataset), dataset.words, dataset.sentences[0].labels) == (1, [WORDS], LABELS)
    assert 0.5 < dataset[0].probs[0][2] <= 1


def test_conllu_in_and_out(supar, tmp_path, caplog):
    gold = labelled("[A0 Ada] [V sold] [A2 the boat]")
    write_corpus(tmp_path / "in.conllu", [gold], "conllu-bes")
    write_corpus(tmp_path / "gold.props", [gold], "props")
    (tmp_path / "in.conllu").write_text("# sent_id = 1\n" + (tmp_path / "in.conllu").read_text())
    options = {"given_prd": True, "vtb": True, "task": "05", "gold": tmp_path / "gold.props"}
    supar.predict(str(tmp_path / "in.conllu"), pred=tmp_path / "out.conllu", **options)
    expected = (tmp_path / "in.conllu").read_text().replace("A2", "A1")
    assert (tmp_path / "out.conllu").read_text() == expected
    assert "F1: 50.00" in caplog.text
    _, metric = supar.evaluate(tmp_path / "in.conllu")
    assert (metric.p, metric.r, metric.score, metric.uf) == (0.5, 0.5, 0.5, 1)


def test_a_missing_file_is_not_parsed_as_text(supar):
    with pytest.raises(SrlfastError, match=r"missing\.conllu"):
        supar.predict("missing.conllu")


def test_tagged_words_and_our_own_options():
    words = [("Their", "PRP$"), ("refusal", "NN"), ("angered", "VBD"), ("us", "PRP")]
    (sentence,) = Parser.load(kinds=["verb"], buckets=8).predict(words).sentences
    assert ["[prd]" in label for label in sentence.labels] == [False, False, True, False]


@pytest.mark.parametrize("output_name", ["dev.conllu", "link.conllu", "gold.props"])
def test_predict_refuses_to_replace_an_input(supar, tmp_path, monkeypatch, output_name):
    monkeypatch.chdir(tmp_path)
    corpus = [labelled("[A0 Ada] [V sold] [A2 the boat]")]
    write_corpus("dev.conllu", corpus, "conllu-bes")
    write_corpus("gold.props", corpus, "props")
    (tmp_path / "link.conllu").symlink_to("dev.conllu")
    expected = (tmp_path / output_name).read_bytes()
    with pytest.raises(SrlfastError, match="both input and output"):
        supar.predict("dev.conllu", pred=output_name, task="05", gold="gold.props")
    assert (tmp_path / output_name).read_bytes() == expected
