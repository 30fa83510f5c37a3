import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import asdict

import pytest
import spacy
from spacy.tokens import Doc, DocBin

from srlfast import store
from srlfast.frames import Frame, frame_from_dict

TEXT = "Ada  sold the\nboat. It sank."
EXPECTED = [("sold", [("ARG0", "Ada"), ("ARG1", "the\nboat")]), ("sank", [("ARG1", "It")])]


def frames(doc):
    for frame in doc._.frames:
        for span in frame, *frame.arguments:
            assert (
                doc[span.start : span.end].text
                == doc.text[span.char_start : span.char_end]
                == span.text
            )
    return [(doc[f.predicate].text, [(a.role, a.text) for a in f.arguments]) for f in doc._.frames]


@pytest.fixture(scope="module")
def nlp():
    pipeline = spacy.blank("en")
    pipeline.add_pipe("srlfast", config={"device": "cpu"})
    return pipeline


def test_the_entry_point_needs_no_import_and_loads_nothing():
    script = (
        "import sys, spacy; spacy.blank('en').add_pipe('srlfast'); print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_frames_and_span_group(nlp):
    doc = nlp.get_pipe("srlfast")(nlp(TEXT))  # a rerun replaces them
    assert frames(doc) == EXPECTED
    assert [token.text for token in doc] == [token.text for token in nlp.make_doc(TEXT)]
    assert [span.label_ for span in doc.spans["srl"]] == ["ARG0", "V", "ARG1", "ARG1", "V"]
    assert doc.spans["srl"].attrs["predicates"] == [2, 2, 2, 8, 8]
    assert frames(nlp("")) == frames(nlp(" \n")) == []


def test_the_docs_own_sentences_are_kept(nlp):
    doc = nlp.make_doc("Ada sold the boat")
    for token in doc:
        token.is_sent_start = token.i in (0, 2)
    assert all(a.end <= 2 for f in nlp(doc)._.frames if f.predicate == 1 for a in f.arguments)


def test_two_processes_and_docbin(nlp):
    docs = list(nlp.pipe([TEXT, "", TEXT], n_process=2, batch_size=1))
    data = DocBin(store_user_data=True, docs=docs).to_bytes()
    restored = list(DocBin(store_user_data=True).from_bytes(data).get_docs(nlp.vocab))
    assert list(map(frames, docs)) == list(map(frames, restored)) == [EXPECTED, [], EXPECTED]
    assert len(restored[0].spans["srl"]) == 5


def test_to_disk_carries_the_users_model(tmp_path):
    model = shutil.copytree(store.BUILT_IN, tmp_path / "model")
    pipeline = spacy.blank("en")
    pipeline.add_pipe("srlfast", config={"model": str(model), "kinds": ["verb"]})
    pipeline.to_disk(tmp_path / "pipeline")
    shutil.rmtree(model)
    assert frames(spacy.load(tmp_path / "pipeline")(TEXT)) == EXPECTED


def test_frames_follow_their_words(nlp):
    doc = nlp(TEXT)
    assert frames(Doc.from_docs([nlp("Hello there."), doc, doc])) == EXPECTED * 2
    doc = nlp("Ada Lund sold the boat.")
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[0:2])
    assert frames(doc) == [("sold", [("ARG0", "Ada Lund"), ("ARG1", "the boat")])]


def test_frames_are_frames_and_also_json(nlp):
    found = nlp(TEXT)._.frames
    data = json.loads(json.dumps(nlp(TEXT).to_json(underscore=["frames"])))["_"]["frames"]
    plain = list(map(frame_from_dict, data))
    assert found == plain == pickle.loads(pickle.dumps(found))
    assert plain == found != plain[::-1]
    assert isinstance(found[0], Frame)
    assert (asdict(found[0]), hash(found[0])) == (asdict(plain[0]), hash(plain[0]))


def test_a_doc_that_the_first_release_saved(nlp):
    doc = nlp.make_doc(TEXT)
    stored = doc.user_data["srlfast_frames"] = [frame.to_dict() for frame in nlp(TEXT)._.frames]
    for argument in (argument for frame in stored for argument in frame["arguments"]):
        del argument["heads"]
    assert frames(doc) == frames(nlp(doc)) == EXPECTED
