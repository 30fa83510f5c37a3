import json
from collections import defaultdict

import numpy as np
import pytest
from rich.progress import Progress

from srlfast import Parser, store
from srlfast.core.options import Options
from srlfast.core.propositions import propositions_of
from srlfast.corpus.formats import write_corpus
from srlfast.corpus.sentence import LabelledSentence
from srlfast.scoring.breakdown import calibration_error
from srlfast.text.samples import SAMPLES
from srlfast.training import calibration
from srlfast.training.dataset.gold import encode_gold
from srlfast.training.dataset.padding import pad_sentences
from srlfast.training.dataset.vocabulary import Vocabulary
from srlfast.training.distillation import label_store
from srlfast.training.distillation.labelling import Ensemble, get_label_set
from srlfast.training.distillation.labels import TeacherLabels, average_labels
from srlfast.training.distillation.targets import complete_examples, encode_labels
from srlfast.training.distillation.text import read_excluded, sample_text
from srlfast.training.recipe import DataSettings
from support import CORPUS, failure, labelled, roles_of, tiny_settings

TEXT = "Nurses painted the fence. Storms closed two roads on Friday.\nThank you all.\n"
SMALL = [*tiny_settings("word-graph-lstm"), "--set=graph.second_order=none", "--device=cpu"]


@pytest.fixture
def distil(cli, tmp_path):
    """Trains a tiny student, whose corpus has every role of the built-in model, its teacher."""
    roles = store.read_model().spec.vocabularies.roles
    every_role = labelled(" ".join(f"[{role} x]" for role in roles[::-1]) + " [V y]")
    write_corpus(tmp_path / "gold", [*CORPUS[1:3], every_role], "ewt")
    (tmp_path / "text").write_text(TEXT)

    def run(*extra, teacher=("--teacher=fast-en",), epochs=1):
        data = "--train", tmp_path / "gold", "--dev", tmp_path / "gold", "--out", tmp_path / "out"
        text = "--text", tmp_path / "text", *teacher, "--overwrite"
        return cli("train", "word-graph-lstm", *data, *text, *SMALL, f"--epochs={epochs}", *extra)

    return run


def test_the_student_learns_what_only_the_teacher_labelled(distil, tmp_path, monkeypatch):
    monkeypatch.setattr("srlfast.training.stages.corpus_f1", lambda *_: 0)  # keep the last epoch
    assert distil("--set=train.checkpoint_seconds=999", epochs=60)[0] == 0
    first, second = Parser.load(tmp_path / "out").parse(TEXT).sentences[:2]
    assert roles_of(first, "painted") == {"ARG0": "Nurses", "ARG1": "the fence"}
    assert roles_of(second, "closed")["ARGM-TMP"] == "on Friday"
    assert "| Model-labelled sentences | 3 |" in (tmp_path / "out" / store.CARD).read_text()


def test_labelling_goes_on_after_a_kill_and_is_never_repeated(distil, tmp_path, monkeypatch):
    label, calls = Ensemble.label_sentences, []

    def dying(ensemble, sentences):
        calls.append(sentences)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return label(ensemble, sentences)

    monkeypatch.setattr(label_store, "PART_SIZE", 1)
    monkeypatch.setattr(Ensemble, "label_sentences", dying)
    alone = ("--labels", tmp_path / "out.labels")
    assert distil()[0] == 130
    assert "pass --teacher to finish" in distil(teacher=alone)[2]
    assert distil()[0] == 0
    before = store.read_model(tmp_path / "out").files
    assert distil(teacher=alone)[0] == 0
    assert store.read_model(tmp_path / "out").files == before
    assert [calls.count(call) for call in calls] == [1, 2, 2, 1]
    (tmp_path / "out.labels/000001.npz").write_bytes(b"PK")
    assert "000001.npz: corrupt" in distil()[2]


def test_labels_of_other_text_or_another_label_set_are_refused(distil, tmp_path):
    assert distil()[0] == 0
    assert "the schema BES, which the student lacks" in distil("--set=graph.schema=BE")[2]
    (tmp_path / "text").write_text("Other words came.")
    assert "made for other text" in distil()[2]
    assert "pass --teacher" in failure(distil(teacher=()))
    assert "inside --out" in distil("--labels", tmp_path / "out" / "labels")[2]
    assert "contains no teacher labels" in distil("--labels", tmp_path)[2]
    write_corpus(tmp_path / "gold", CORPUS, "ewt")
    assert "another label set, with the role" in distil("--labels", tmp_path / "new")[2]
    assert not (tmp_path / "new").exists()


def test_labels_record_every_teacher_in_order(distil, tmp_path):
    assert distil(teacher=("--teacher", "fast-en", "tiny-en"))[0] == 0
    manifest = json.loads((tmp_path / "out.labels/labels.json").read_text())
    expected = [store.read_model(name).files[store.WEIGHTS] for name in ("fast-en", "tiny-en")]
    assert manifest["teacher"] == expected
    assert "made by other teachers" in failure(distil())


def test_heads_are_learnt_only_from_labels_that_contain_arcs(distil, tmp_path):
    assert distil()[0] == 0
    arguments, part_path = (
        ("--set=graph.arc_size=8", "--overwrite"),
        tmp_path / "out.labels/000000.npz",
    )
    assert distil(*arguments, teacher=("--labels", part_path.parent))[0] == 0
    with np.load(part_path) as part:
        arrays = {name: part[name] for name in part if name != "arcs"}
    np.savez(part_path, **arrays)
    assert "no training sentence has dependency arcs" in failure(distil(*arguments))


def read_labels(directory, sentences, teachers=("fast-en",)):
    models = list(map(store.read_model, teachers))
    labels = label_store.LabelStore(directory, sentences, models, get_label_set(models[0].spec))
    labels.write_missing_parts(Options(device="cpu"), Progress(disable=True))
    ((_, part),) = labels.read_parts()
    return part


def test_stored_labels_give_the_targets_of_the_teachers_frames(tmp_path, parser, pipeline):
    sentences = [["She", "gave", "the", "job", "up", "and", "ran", "."], ["x"] * 300, ["Hi"]]
    sentences += [sentence.words for sentence in CORPUS[:2]]
    vocabulary, indices = Vocabulary(pipeline.lexicon), np.array([0, 2, 3, 4])
    labels = read_labels(tmp_path, sentences)
    assert np.flatnonzero(labels.is_labelled).tolist() == indices.tolist()
    dataset = encode_labels(sentences, labels, vocabulary).select_sentences(indices)
    parsed = parser.parse_tokens([sentences[index] for index in indices])
    assert parsed[0].frames[0].roleset.startswith("give_up")
    gold = encode_gold([LabelledSentence(s.tokens, propositions_of(s)) for s in parsed], vocabulary)
    actual, expected = (
        pad_sentences(source, np.zeros(4, bool), vocabulary).targets for source in (dataset, gold)
    )
    for name in "kinds", "sense_positions", "sense_slots", "sense_priors":
        np.testing.assert_array_equal(actual[name], expected[name], name)
    likely_links = actual["links"][actual["weights"] > 0.5]
    assert sorted(likely_links.tolist()) == sorted(expected["links"].tolist())
    # The old dog chased a ball .
    assert actual["arcs"][actual["arcs"][:, 0] == 3, 2].tolist() == [3, 3, 4, 0, 6, 4, 4]
    assert actual["conjuncts"].nonzero()[0].tolist() == [6]  # ran


def test_parts_without_rolesets_and_arcs_add_no_such_targets(tmp_path, pipeline):
    sentences, vocabulary = [CORPUS[1].words], Vocabulary(pipeline.lexicon)
    read_labels(tmp_path, sentences)
    with np.load(tmp_path / "000000.npz") as part:
        arrays = {name: part[name] for name in part if name not in ("rolesets", "arcs")}
    np.savez(tmp_path / "000000.npz", **arrays)
    dataset = encode_labels(sentences, read_labels(tmp_path, sentences), vocabulary)
    targets = pad_sentences(dataset, np.zeros(1, bool), vocabulary).targets
    assert (len(targets["sense_slots"]), len(targets["arcs"])) == (0, 0)
    assert len(targets["links"]) >= 4


def get_link_weights(labels):
    return dict(zip(map(tuple, labels.links.tolist()), labels.weights.tolist(), strict=True))


def test_every_backend_gives_a_teacher_the_same_labels():
    def label(backend):
        return Ensemble([store.read_model("tiny-en")], Options(backend=backend))

    expected, actual = (label(name).label_sentences(SAMPLES[:3]) for name in ("torch", "triton"))
    assert get_link_weights(actual) == pytest.approx(get_link_weights(expected), abs=5e-3)
    assert actual.parents.tolist() == expected.parents.tolist()


def generate_labels(rng):
    is_labelled = rng.random(3) < 0.8
    cells = [(s, w) for s in np.flatnonzero(is_labelled) for w in range(4) if rng.random() < 0.6]
    links = [(*cell, w, n) for cell in cells for w in (4, 5) for n in (0, 1) if rng.random() < 0.6]
    return TeacherLabels(
        is_labelled,
        np.array([(*cell, rng.integers(3)) for cell in cells], int).reshape(-1, 3),
        rng.uniform(0.5, 1, len(cells)),
        rng.choice(["go.01", "go.02"], len(cells)),
        np.array(links, int).reshape(-1, 4),
        rng.random(len(links)),
        rng.integers(3, size=18),
        rng.random(18),
        rng.integers(2, size=18),
    )


def get_weighted_mode(pairs):
    totals = defaultdict(float)
    for value, weight in pairs:
        totals[value] += weight
    return max(totals, key=totals.get)


@pytest.mark.parametrize("seed", range(20))
def test_the_ensemble_equals_a_loop_over_predicates(seed):
    rng = np.random.default_rng(seed)
    teachers = [generate_labels(rng) for _ in range(rng.integers(2, 5))]
    votes, expected_links = defaultdict(list), defaultdict(float)
    for teacher in teachers:
        for (*key, kind), score, roleset in zip(*teacher[1:4], strict=True):
            votes[tuple(key)].append((score, kind, roleset))
    counts = sum(teacher.is_labelled.astype(int) for teacher in teachers)
    scores = {key: sum(row[0] for row in votes[key]) / counts[key[0]] for key in sorted(votes)}
    for teacher in teachers:
        for link, weight in get_link_weights(teacher).items():
            expected_links[link] += weight / len(votes[link[:2]]) * min(1, 2 * scores[link[:2]])
    actual = average_labels(teachers)
    assert actual.is_labelled.tolist() == (counts > 0).tolist()
    assert actual.scores.tolist() == pytest.approx(list(scores.values()))
    assert actual.predicates.tolist() == [
        [*key, get_weighted_mode((kind, score) for score, kind, _ in votes[key])] for key in scores
    ]
    assert actual.rolesets.tolist() == [
        get_weighted_mode((roleset, score) for score, _, roleset in votes[key]) for key in scores
    ]
    expected_links = {link: weight for link, weight in expected_links.items() if weight >= 0.01}
    assert get_link_weights(actual) == pytest.approx(expected_links)
    assert actual.parents.tolist() == [
        get_weighted_mode((t.parents[word], t.parent_scores[word]) for t in teachers)
        for word in range(18)
    ]


def test_an_ensemble_accepts_text_without_predicates(tmp_path):
    labels = read_labels(tmp_path, [["!"], ["x"] * 300], teachers=("fast-en", "tiny-en"))
    assert labels.is_labelled.tolist() == [True, False]
    assert (len(labels.predicates), len(labels.links)) == (0, 0)


def test_text_is_taken_from_each_file_in_turn(tmp_path):
    (tmp_path / "a").write_text("".join(f"The cat {n} sat. " for n in range(50)))
    (tmp_path / "b").write_bytes("\ufeffA dog ran.\r\n\r\na dog ran\r\nIt is dev.\r\n".encode())
    files, settings = [tmp_path / "a", tmp_path / "b"], DataSettings(text_words=20, headlines=1)
    (tmp_path / "held").write_text("7\tSo much. It is dev!\n")
    chosen = sample_text(files, "utf-8", settings, read_excluded([tmp_path / "held"], "utf-8"))
    assert [words[0] for words in chosen].count("Cat") == 6
    assert [words for words in chosen if words[0] != "Cat"] == [["Dog", "ran"]]


def test_annotation_takes_precedence_over_the_teacher(pipeline):
    vocabulary, annotated = Vocabulary(pipeline.lexicon), CORPUS[0].propositions[1]
    example = CORPUS[0]._replace(propositions=(annotated._replace(kind=None),))
    predicted = encode_gold([CORPUS[0]], vocabulary)
    predicted.links.records["weight"] = 0.5
    merged = complete_examples(encode_gold([example], vocabulary, is_partial=True), predicted)
    assert not merged.is_partial.any()
    assert sorted(merged.predicates.records.tolist()) == predicted.predicates.records.tolist()
    assert sorted(merged.links.records.tolist()) == [
        (*link, 1 if link[0] == annotated.predicate else 0.5)
        for *link, _ in predicted.links.records.tolist()
    ]


def test_platt_scaling_finds_the_true_odds():
    rng = np.random.default_rng(0)
    logits = rng.normal(2, 2, 20_000)
    scores, truth = 1 / (1 + np.exp(-logits)), 1 / (1 + np.exp(-(0.5 * logits - 0.3)))
    right = rng.random(len(logits)) < truth
    assert calibration.fit_platt(np.stack([scores, right], 1)) == pytest.approx(
        (0.5, -0.3), abs=0.05
    )
    assert calibration_error(list(zip(truth, right, strict=True))) < 0.015
    assert calibration_error([(0.9, True), (0.9, False), (0.2, False)]) == pytest.approx(1 / 3)


def test_calibrated_scores_match_the_share_that_is_right(cli, ok, tmp_path, parser, monkeypatch):
    words = [[name, "sold", "the", thing] for name in ("Mia", "We") for thing in ("van", "boat")]
    gold = [labelled(f"[ARG0 {w[0]}] [V sold] [ARG1 the {w[3]}]") for w in words]
    gold += [labelled(f"[ARG2 {w[0]}] [V sold] [ARG1 the {w[3]}]") for w in words]
    write_corpus(tmp_path / "dev", gold, "ewt")
    data = "--train", tmp_path / "dev", "--dev", tmp_path / "dev", "--out", tmp_path / "out"
    still = "--set=train.learning_rate=0", "--set=train.transformer_learning_rate=0", "--epochs=1"
    still += "--set=train.not_prose=0", "--set=train.rehearsal=0"
    assert "not calibrated" in cli("train", "distil-en", "--init=fast-en", *data, *still)[2]
    monkeypatch.setattr(calibration, "ENOUGH_ARGUMENTS", 10)
    ok("train", "distil-en", "--init=fast-en", *data, *still, "--overwrite")
    sentences = Parser.load(tmp_path / "out").parse_tokens(words)
    scores = [a.score for sentence in sentences for a in sentence.frames[0].arguments]
    assert np.mean(scores) == pytest.approx(0.75, abs=0.02)
    report = json.loads(cli("eval", tmp_path / "dev", "--json")[1])
    assert report["calibration_error"] > 0.15  # the built-in model is far surer than 3 in 4
