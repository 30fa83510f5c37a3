"""Small corpora and helpers that several test files use."""

import itertools
import os
import re
import signal
import sys
import threading
from importlib import metadata
from pathlib import Path

import pytest

from srlfast.core.propositions import Proposition, Span
from srlfast.corpus.formats import read_corpus
from srlfast.corpus.sentence import LabelledSentence

ROOT = Path(__file__).parent.parent
SRLFAST = [sys.executable, "-m", "srlfast"]


def labelled(*frames):
    """A sentence from one string for each predicate, as in `[ARG0 Mia] [V left] .`."""
    propositions = []
    for frame in frames:
        words, spans = [], []
        for role, inside, plain in re.findall(r"\[(\S+) ([^\]]+)\]|(\S+)", frame):
            start = len(words)
            words += (inside or plain).split()
            spans += [Span(start, len(words), role)] if role else []
        for verb in (span.start for span in spans if span.role == "V"):
            lemma = words[verb].lower()
            propositions.append(Proposition(verb, tuple(spans), lemma, f"{lemma}.01", "verb"))
    tags = tuple(
        "VB" if any(p.predicate == i for p in propositions) else "X" for i in range(len(words))
    )
    return LabelledSentence(tuple(words), tuple(propositions), "demo", 0, tags, ("*",) * len(words))


CORPUS = [
    labelled(
        "[ARG0 Ada Lund] [V wants] [ARG1 to buy figs soon]",
        "[ARG0 Ada Lund] wants to [V buy] [ARG1 figs] [ARGM-TMP soon]",
    ),
    labelled("[ARG0 The old dog] [V chased] [ARG1 a ball] ."),
    labelled("[ARG0 Tom] [V gave up] [ARG1 the race] [ARGM-TMP on Monday] ."),
    labelled("[ARG0 She] [V turned] [ARG1 the lamp] [C-V off] ."),
    labelled("Good morning !"),
    labelled(
        "[ARG1 The boat] [R-ARG1 that] [V sank] cost a lot .",
        "[ARG1 The boat that sank] [V cost] [ARG2 a lot] .",
    ),
    labelled("[ARG1 Rain] , [ARG0 he] [V said] , [C-ARG1 is near] ."),
    labelled("[V Run]"),
    labelled("[ARG0 We] did [ARGM-NEG n't] [V see] [ARG1 them] ."),
]


def random_spans(rng, length, predicate, roles):
    """Spans that overlap neither each other nor the predicate."""
    spans, start = [], 0
    while start < length:
        end = min(length, start + rng.choice([1, 1, 2, 3, 5]))
        if not start <= predicate < end and rng.random() < 0.6:
            spans.append(Span(start, end, rng.choice(roles)))
        start = end
    return spans


def legal_rows(n, predicate, roles, start=0):
    """Every set of spans over n words that overlap neither each other nor the predicate."""
    if start >= n:
        yield []
        return
    yield from legal_rows(n, predicate, roles, start + 1)
    for end in range(start + 1, (predicate if start <= predicate else n) + 1):
        for role, rest in itertools.product(roles, legal_rows(n, predicate, roles, end)):
            yield [Span(start, end, role), *rest]


def random_corpus(rng, size):
    roles = ["ARG0", "ARG1", "ARG1", "C-ARG1", "C-ARG0", "R-ARG0", "ARGM-TMP"]
    words = ["a", "#", "*", "(", ")", "-", "1", "10", "é", "_", "word", "|"]
    corpus = []
    for _ in range(size):
        n = rng.randint(1, 14)
        propositions = tuple(
            Proposition(
                p, tuple(sorted([*random_spans(rng, n, p, roles), Span(p, p + 1, "V")])), "go"
            )
            for p in sorted(rng.sample(range(n), rng.randint(0, min(n, 3))))
        )
        corpus.append(LabelledSentence(tuple(rng.choices(words, k=n)), propositions))
    return corpus


def structure(sentence):
    """A parsed sentence without its scores."""
    return [
        (f.predicate, f.start, f.end, [(a.role, a.start, a.end) for a in f.arguments])
        for f in sentence.frames
    ]


def roles_of(sentence, predicate):
    (frame,) = (frame for frame in sentence.frames if frame.text == predicate)
    return {argument.role: argument.text for argument in frame.arguments}


def ewt(split):
    """A split of the corpus that `srlfast data ewt` builds."""
    path = Path(os.environ.get("SRLFAST_EWT", ROOT / "data" / "ewt")) / f"{split}.conll.gz"
    if not path.exists():
        pytest.skip("needs the EWT corpus: run srlfast data ewt, or set SRLFAST_EWT")
    return read_corpus(path)


def peer_file(distribution, name):
    """A file of a package that `make test` installs without its dependencies."""
    try:
        return Path(metadata.distribution(distribution).locate_file(name))
    except metadata.PackageNotFoundError:
        pytest.skip(f"needs pip install --no-deps {distribution}")


def failure(result):
    """The one line that a failed command prints."""
    status, _, stderr = result
    assert status != 0
    assert stderr.count("\n") == 1, stderr
    return stderr


def run_until_killed(arguments, records, delay):
    """Run `srlfast parse`, and `kill -9` it `delay` seconds after it has saved so many records.

    It waits rather than save again, so the kill lands however slow or fast the machine is.
    """
    from srlfast.cli import main
    from srlfast.jobs.sinks import FileSink

    commit, killer = FileSink.commit, threading.Timer(delay, os.kill, [os.getpid(), signal.SIGKILL])

    def watched(sink):
        if killer.is_alive():
            killer.join()
        commit(sink)
        if sink.tally.records >= records:
            killer.start()

    FileSink.commit = watched
    main(arguments)


def tiny_settings(recipe, bert=None):
    """The `--set` options that shrink a shipped recipe until it trains in seconds."""
    settings = {
        "encoder": {"min_count": 1, "dropout": 0, "input_dropout": 0, "lstm_size": 48},
        "graph": {"rank": 8, "edge_size": 32, "label_size": 32, "dropout": 0, "label_weight": 0.3},
        "pruner": {"size": 32},
        "train": {"learning_rate": 0.01, "transformer_learning_rate": 0.002, "beta1": 0.9},
    }
    settings["train"] |= {"batch_tokens": 200, "patience": 0, "precision": "fp32"}
    if "lstm" in recipe or "span" in recipe:
        settings["encoder"] |= {"lstm_layers": 1, "word_size": 32, "char_size": 16}
    if "lstm" not in recipe:
        settings["encoder"] |= {"transformer": bert, "mix": 1 if recipe == "fast-en" else 2}
    pairs = (f"{table}.{k}={v}" for table, values in settings.items() for k, v in values.items())
    return [f"--set={pair}" for pair in pairs]
