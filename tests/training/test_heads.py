"""Head words, from the trees that a model learns to the events that use them."""

import numpy as np

from srlfast import Parser
from srlfast.corpus.formats import write_corpus
from srlfast.pipeline.heads import find_heads
from support import CORPUS, failure, labelled, tiny_settings

UNIONS = labelled("[ARG0 Tom and the dog] [V chased] [ARG1 a ball] [ARGM-LOC in the race] .")
TREE = zip(UNIONS.words, [5, 4, 4, 1, 0, 7, 5, 10, 10, 5, 5], strict=True)
CONLLU = "".join(
    f"{at}\t{word}\t_\t_\t_\t_\t{parent}\t{'conj' if word == 'dog' else 'dep'}\t_\t_\n"
    for at, (word, parent) in enumerate(TREE, 1)
)


def test_finding_heads_equals_a_plain_search():
    rng = np.random.default_rng(0)
    parents = rng.dirichlet([0.2] * 8, (3, 7)).astype(np.float32)[:, :, 1:]
    conjuncts = rng.normal(size=(3, 7)).astype(np.float32)
    spans = [(s, start, end) for s in range(3) for end in range(8) for start in range(end)]
    wanted = []
    for number, (s, start, end) in enumerate(spans):
        first = min(range(start, end), key=lambda word: parents[s, word, start:end].sum())
        others = [
            w
            for w in range(first + 1, end)
            if conjuncts[s, w] > 0 and parents[s, w].argmax() == first
        ]
        wanted += [[number, word] for word in (first, *others)]
    table = np.array(spans)
    assert find_heads(parents, conjuncts, table[:, 0], table[:, 1:]).tolist() == wanted
    assert len(wanted) > len(spans)


def test_heads_are_learnt_and_every_backend_gives_them(cli, ok, tiny_bert, tmp_path):
    corpus, model = tmp_path / "corpus", tmp_path / "model"
    write_corpus(corpus, [*CORPUS, UNIONS], "ewt")
    (tmp_path / "tree").write_text(CONLLU)
    command = [
        "train",
        "fast-en",
        "--train",
        corpus,
        "--dev",
        corpus,
        "--out",
        model,
        "--epochs=70",
    ]
    command += *tiny_settings("fast-en", tiny_bert), "--set=graph.arc_size=32", "--device=cpu"
    assert "pass --trees" in failure(cli(*command))
    ok(*command, "--trees", tmp_path / "tree")
    ok("export", model, "--out", model, "--dev", corpus)
    text = "Run. <i>Tom and the dog</i> chased a ball in the race."
    for backend in "auto", "onnx", "torch", "triton":
        parser = Parser.load(model, backend=backend)
        *_, document = parser.parse(["We did n't see them.", text])
        (frame,) = document.sentences[1].frames
        assert [argument.heads for argument in frame.arguments] == [(1, 4), (8,), (11,)], backend
        event = document.events()[-1]
        assert (event.agent_heads, event.patient_heads) == (("Tom", "dog"), ("ball",))
        assert parser.parse_table(text)["heads"][-3:] == [(1, 4), (8,), (11,)]
        assert type(document).from_dict(document.to_dict()) == document
