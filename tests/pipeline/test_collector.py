"""The garbage collector rests while a chunk's frames are made, and is then as the caller had it."""

import gc

import pytest

from srlfast.bench.prose import make_sentences
from srlfast.pipeline import present
from srlfast.support.collector import without_collecting


@pytest.fixture(autouse=True)
def restored():
    callbacks = gc.callbacks[:]
    yield
    gc.callbacks[:] = callbacks
    gc.enable()


@pytest.mark.parametrize("make", [present.sentences, present.sentence_dicts])
def test_a_chunk_costs_one_collection_at_most(pipeline, make):
    parsed, phases = pipeline.parse(make_sentences(300)), []
    gc.collect()
    gc.callbacks.append(lambda phase, _: phases.append(phase))
    assert len(make(parsed)) == 300
    assert phases.count("start") <= 1 and gc.isenabled()


@pytest.mark.parametrize("on", [True, False])
def test_an_error_leaves_it_as_it_was(on):
    (gc.enable if on else gc.disable)()
    with pytest.raises(KeyError), without_collecting():
        raise KeyError
    assert gc.isenabled() == on


def test_a_thread_that_ends_while_another_begins_leaves_it_on(monkeypatch):
    first, ask = without_collecting(), gc.isenabled
    first.__enter__()

    def answer_and_be_overtaken():
        answer = ask()
        first.__exit__(None, None, None)
        return answer

    with monkeypatch.context() as patch:
        patch.setattr(gc, "isenabled", answer_and_be_overtaken)
        with without_collecting():
            pass
    assert gc.isenabled()
