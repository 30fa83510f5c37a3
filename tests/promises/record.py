"""Write what a release offers and stores, for the tests beside this file.

    cd RELEASED_CLONE && PYTHONPATH=.:tests python PATH/TO/record.py OUT

Run it once for each release, into a new folder. The files of an earlier release never change.
"""

import argparse
import importlib
import inspect
import json
import os
import pickle
import shutil
import string
import sys
from dataclasses import asdict
from pathlib import Path
from unittest import mock

PUBLIC = {
    "srlfast": "Argument Document Event Frame Parser Sentence SrlfastError",
    "srlfast.batches": "BatchParser parse_dataset",
    "srlfast.compat.allennlp": "Predictor SemanticRoleLabelerPredictor load_predictor",
    "srlfast.compat.spacy": "make_role_labeller",
    "srlfast.compat.supar": "Dataset Metric Parser Sentence VISrlParser",
}
TEXTS = ["The old dog chased a ball.", "Tom gave up the race on Monday. We didn't see them."]
SMALL = "word_size=8 lemma_size=0 char_size=0 lstm_size=8 lstm_layers=1 min_count=1"
TINY = [f"--set=encoder.{setting}" for setting in SMALL.split()]
TINY += [f"--set=graph.{setting}" for setting in ("rank=2", "edge_size=8", "label_size=8")]
DATA = "--train=gold.conll", "--dev=gold.conll", "--device=cpu", "--threads=1"
STUDENT = "train", "word-graph-lstm", *DATA, *TINY, "--out=student", "--epochs=3", "--text=text.txt"
STUDENT += "--set=train.batch_tokens=20", "--set=train.checkpoint_seconds=0", "--set=train.clip=2"
JOB = "parse", "records.jsonl", "--on-error=skip", "--batch-tokens=2", "--threads=1", "--device=cpu"
KILLED = {"own.jsonl": ["--model=words"], "own.parquet": ["--model=words"], "built-in.csv": []}
KILLED["events.csv"] = ["--model=words", "--rows=events", "--keep=id"]
# Fine-tunes a transformer, so the checkpoint has Muon's state as well as AdamW's.
MUON_RUN = "train", "distil-en", *DATA, "--init=base", "--teacher=words", "--text=text.txt"
MUON_RUN += "--out=tuned", "--epochs=3", "--set=train.batch_tokens=20", "--set=train.not_prose=0"
MUON_RUN += "--set=train.checkpoint_seconds=0", "--set=train.precision=fp32"
REMOVED_SETTINGS = "blend=0.3", "disputed=0.5", "row_weight=0.5", "sense_cues=cues.txt"
REMOVED_RUN = *MUON_RUN, "--out=removed", "--labels=tuned.labels"
REMOVED_RUN += tuple(f"--set=train.{setting}" for setting in REMOVED_SETTINGS)
FRAME_FILE = """<frameset><roleset id="chase.01"><alias pos="v">chase</alias>
<role n="0" descr="follower"/><role n="1" descr="thing followed"/></roleset></frameset>"""
TREE = "The 3,old 3,dog 4,chased 0,a 6,ball 4,. 4"  # each word and its parent


def signatures():
    """Each public function and method, with its parameters as (name, kind, default)."""
    found = {}
    for module, names in PUBLIC.items():
        for name in names.split():
            value = getattr(importlib.import_module(module), name)
            members = {"": value} if name not in ("Parser", "SrlfastError") else {}
            if inspect.isclass(value):
                ours = (k for k in dir(value) if k[0] != "_" or k in ("__call__", "_repr_html_"))
                members |= {f".{k}": getattr(value, k) for k in ours}
            for suffix, member in members.items():
                if getattr(member, "__module__", "").startswith("srlfast"):
                    found[f"{module}:{name}{suffix}"] = [
                        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
                        for p in inspect.signature(member).parameters.values()
                    ]
    return found


def flags():
    """Each command's flags and positional arguments."""
    from srlfast.cli import main

    with mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse:
        main([])
    commands = parse.call_args[0][0]._subparsers._group_actions[0].choices
    return {
        f"{command} {flag}": {
            "nargs": action.nargs,
            "required": action.required,
            "default": repr(action.default),
            "choices": action.choices and list(action.choices),
        }
        for command, parser in commands.items()
        for action in parser._actions
        for flag in action.option_strings or [action.dest]
    }


def run(*arguments, interrupt=None, after=0):
    """With `interrupt`, a (class, method), the command stops at a later call of that method."""
    from srlfast.cli import main

    if interrupt is None:
        assert main(list(arguments)) == 0
        return
    real, left = getattr(*interrupt), iter(range(after))

    def dying(*given):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return real(*given)

    with mock.patch.object(*interrupt, dying):
        assert main(list(arguments)) == 130


def write_models():
    from transformers import BertConfig, BertModel, BertTokenizer

    from srlfast.corpus.formats import write_corpus
    from support import CORPUS, tiny_settings

    write_corpus("gold.conll", CORPUS, "ewt")
    words = sorted({word.lower() for sentence in CORPUS for word in sentence.words})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}).save_pretrained("bert")
    sizes = {"hidden_size": 32, "intermediate_size": 512, "num_attention_heads": 2}
    sizes |= {"num_hidden_layers": 1, "max_position_embeddings": 128}
    BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained("bert")
    Path("frames").mkdir()
    Path("frames/chase.xml").write_text(FRAME_FILE)
    rows = (row.split() for row in TREE.split(","))
    lines = (f"{i}\t{w}\t_\t_\t_\t_\t{head}\tdep\t_\t_\n" for i, (w, head) in enumerate(rows, 1))
    Path("tree.conllu").write_text("".join(lines))
    options = "--frames=frames", "--trees=tree.conllu", "--set=graph.arc_size=8", "--epochs=70"
    run("train", "fast-en", *DATA, *tiny_settings("fast-en", "bert"), *options, "--out=words")
    run("export", "words", "--out=words", "--dev=gold.conll")
    sizes |= {"hidden_size": 16, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained("bert")
    options = "--set=graph.edge_size=8", "--set=graph.label_size=8", "--epochs=5"
    run("train", "fast-en", *DATA, *tiny_settings("fast-en", "bert"), *options, "--out=base")
    shutil.rmtree("bert")
    shutil.rmtree("frames")
    os.remove("tree.conllu")
    small = *tiny_settings("span-graph-lstm"), *TINY, "--set=pruner.size=8", "--epochs=150"
    run("train", "span-graph-lstm", *DATA, *small, "--out=spans")


def write_results():
    from srlfast import Parser

    parser = Parser.load(device="cpu", threads=1, min_score=0.25, kinds=["verb"])
    documents = parser.parse([{"id": at, "text": text} for at, text in enumerate(TEXTS)])
    Path("parser.pickle").write_bytes(pickle.dumps(parser))
    Path("documents.pickle").write_bytes(pickle.dumps(documents))
    results = {"built-in": documents}
    results |= {name: Parser.load(name, device="cpu").parse(TEXTS) for name in ("words", "spans")}
    plain = {name: [document.to_dict() for document in own] for name, own in results.items()}
    plain["records"] = documents[0].to_records()
    events = [event for document in documents for event in document.events()]
    Path("events.pickle").write_bytes(pickle.dumps(events))
    plain["events"] = list(map(asdict, events))
    Path("tiny-parser.pickle").write_bytes(pickle.dumps(Parser.load("tiny-en", device="cpu")))
    Path("results.json").write_text(json.dumps(plain))


def write_unfinished():
    from srlfast.jobs.sinks import FileSink
    from srlfast.training.loop import Trainer

    Path("text.txt").write_text("\n".join(TEXTS) + "\nShe chased the boat.\n")
    run(*STUDENT, "--teacher=words")
    Path("student/srlfast.json").rename("student-finished.json")
    shutil.rmtree("student")
    run(*STUDENT, "--teacher=words", interrupt=(Trainer, "_update"), after=6)
    run(*MUON_RUN)
    Path("tuned/srlfast.json").rename("tuned-finished.json")
    Path("tuned/weights.safetensors").rename("tuned-finished.safetensors")
    shutil.rmtree("tuned")
    run(*MUON_RUN, interrupt=(Trainer, "_update"), after=6)
    Path("cues.txt").write_text("# The model has no rolesets.\n")
    run(*REMOVED_RUN, interrupt=(Trainer, "_update"), after=6)
    lines = [json.dumps({"id": at, "text": TEXTS[at % 2]}) for at in range(12)]
    lines[1] = lines[10] = "not JSON"
    Path("records.jsonl").write_text("\n".join(lines))
    for out, model in KILLED.items():  # with one chunk written that the journal does not count
        run(*JOB, *model, "-o", out, interrupt=(FileSink, "commit"), after=2)


if __name__ == "__main__":
    sys.path[:] = map(os.path.abspath, sys.path)
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    lines = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in (signatures() | flags()).items())
    Path("surface.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    write_models()
    write_results()
    write_unfinished()
