import os
import sys
from pathlib import Path

import pytest

from srlfast import Parser
from srlfast.parser import pipeline_of
from srlfast.support import hardware

if not hardware.cuda_devices():
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is first imported
os.environ.setdefault("OMP_NUM_THREADS", "1")  # several test processes share the cores
# At the default niceness of 15, the other test processes starve Ray's workers.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112, since Ray defines this name

if (_BESIDE := Path(__file__).parents[2] / "shared/data/ewt").is_dir():
    os.environ.setdefault("SRLFAST_EWT", str(_BESIDE))

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def reset_torch_threads():
    """The thread count is global, and test processes with several threads slow each other down."""
    yield
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))


@pytest.fixture(scope="session")
def parser():
    return Parser.load(device="cpu")


@pytest.fixture(scope="session")
def pipeline(parser):
    return pipeline_of(parser)


@pytest.fixture
def cli(capfd):
    """Run the command line in this process; returns (status, stdout, stderr)."""
    from srlfast.cli import main

    def run(*arguments):
        capfd.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


@pytest.fixture
def ok(cli):
    """Run a command that must succeed; returns (stdout, stderr)."""

    def run(*arguments):
        status, stdout, stderr = cli(*arguments)
        assert status == 0, stderr
        return stdout, stderr

    return run


@pytest.fixture(scope="session")
def corpus_file(tmp_path_factory):
    from srlfast.corpus.formats import write_corpus
    from support import CORPUS

    path = tmp_path_factory.mktemp("corpus") / "small.conll"
    write_corpus(path, CORPUS, "ewt")
    return path


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """A transformers folder with random weights and a vocabulary for the small corpus."""
    import string

    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    from support import CORPUS

    words = sorted({word.lower() for sentence in CORPUS for word in sentence.words[::2]})
    letters = [prefix + char for prefix in ("", "##") for char in string.ascii_lowercase + ".'"]
    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *words])
    folder = tmp_path_factory.mktemp("bert")
    BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 256, "num_attention_heads": 2}
    quiet = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    config = BertConfig(vocab_size=len(pieces), num_hidden_layers=2, **sizes, **quiet)
    BertModel(config).save_pretrained(folder)
    return folder
