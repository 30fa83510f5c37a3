"""Build the three built-in models, from the teachers on. Run it again to resume.

    python scripts/models/build.py DATA OUTPUT [--profile cpu|gpu|smoke] [--install]

docs/distillation.md lists the files in DATA. `smoke` runs every stage on a small sample with
truncated encoders. `--install` replaces the built-in models of this checkout.
"""

import argparse
import subprocess
import sys
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from install import install_model
from synthetic_text import (
    generate_constructions,
    generate_minimal_sentences,
    recombine_arguments,
    sample_docstrings,
)

from srlfast import Parser, store
from srlfast.core.propositions import propositions_of
from srlfast.corpus.formats import read_corpus, write_corpus
from srlfast.corpus.frame_files import read_frame_files, text_key
from srlfast.corpus.sentence import LabelledSentence
from srlfast.support.files import read_lines, write_text
from srlfast.training.distillation.text import read_excluded, sample_text
from srlfast.training.recipe import DataSettings

BENCHMARK_TEXT = "text/ntrex.txt.gz"
HELD_OUT = "frames-exclude.tsv", "ewt/test.conll.gz", "masc/dev.conll.gz", "masc/test.conll.gz"
FRAMES = "sources/propbank-frames.tar.gz"
TREES = "sources/UD_English-EWT.tar.gz", "trees/gum.conllu.gz", "trees/craft.tree.gz"
# Sentences of each construction, from docstrings, and recombined; then words to take frames from.
SYNTHETIC_COUNTS = 14_000, 4_000, 70_000, 1_400_000

TEACHER = """graph.arc_size=128 train.partial_share=0.25 train.dependency_weight=0.3
    train.constituent_weight=0.3"""
LARGE = "encoder.transformer=FacebookAI/roberta-large train.transformer_learning_rate=5e-5"
STUDENT_RECIPE = Path(__file__).with_name("student.toml")
SHAPES = {"fast-en": (10, 256, 640), "tiny-en": (6, 128, 384)}


@dataclass(frozen=True)
class Profile:
    teachers: dict[str, str]  # the settings of each, in addition to `TEACHER`
    student: str  # settings of all three students
    epochs: dict[str, int]
    device: str = "cpu"
    sampling_step: int = 1  # uses every nth sentence of the corpora
    shapes: dict[str, tuple[int, int, int]] | None = None


PROFILES = {
    "cpu": Profile(
        teachers={
            "base": "train.epochs=5 train.batch_tokens=600 encoder.frozen_layers=3",
            "large": f"""{LARGE} train.epochs=4 train.batch_tokens=1000
                encoder.transformer_layers=20 encoder.frozen_layers=8""",
        },
        student="train.text_words=7000000",
        epochs={"accurate-en": 1, "fast-en": 2, "tiny-en": 4},
    ),
    "gpu": Profile(
        teachers={
            "large": f"{LARGE} train.epochs=12 train.batch_tokens=2048",
            "modern": """encoder.transformer=answerdotai/ModernBERT-large train.epochs=10
                train.batch_tokens=2048 train.transformer_learning_rate=1e-4 train.seed=2""",
        },
        student="train.batch_tokens=20480 train.accumulate=1",
        epochs={"accurate-en": 6, "fast-en": 6, "tiny-en": 8},
        device="cuda",
    ),
    "smoke": Profile(
        teachers={
            "base": "train.epochs=1 encoder.transformer_layers=1",
            "modern": """encoder.transformer=answerdotai/ModernBERT-large train.epochs=1
                encoder.transformer_layers=1""",
        },
        student="""train.text_words=3000 train.not_prose=20 train.repetitions=0.01
            train.corpus_repeats=1 train.prune_steps=1 train.accumulate=1
            encoder.transformer_layers=2""",
        epochs={"accurate-en": 1, "fast-en": 1, "tiny-en": 1},
        sampling_step=200,
        shapes={"fast-en": (2, 320, 640), "tiny-en": (1, 256, 384)},
    ),
}


def run_srlfast(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "srlfast", *map(str, arguments)], check=True)


class Build:
    def __init__(self, data: Path, output: Path, profile: Profile) -> None:
        self.data, self.output, self.profile = data, output, profile
        self.is_sample = profile.sampling_step > 1
        self.held_out = [data / name for name in (*HELD_OUT, BENCHMARK_TEXT)]
        self.text = sorted(set(data.glob("text/*.txt.gz")) - {data / BENCHMARK_TEXT})
        self.trees = [data / name for name in TREES]
        self.train, self.dev = (data / f"ewt/{split}.conll.gz" for split in ("train", "dev"))
        if self.is_sample:
            self._sample_data()

    def _sample_data(self) -> None:
        step = self.profile.sampling_step
        for split in "train", "dev":
            corpus = read_corpus(getattr(self, split))
            setattr(self, split, self.output / f"{split}.conll")
            write_corpus(getattr(self, split), corpus[::step], "ewt")
        trees = "\n".join(line for _, line in read_lines(self.trees[1])).split("\n\n")[::step]
        lines = [line for _, line in islice(read_lines(self.text[0]), 200)]
        self.trees, self.text = [self.output / "trees.conllu"], [self.output / "text.txt"]
        write_text(self.trees[0], "\n\n".join(trees) + "\n\n")
        write_text(self.text[0], "\n".join(lines))

    def train_model(self, name: str, recipe: str | Path, settings: str, *arguments: object) -> Path:
        directory = self.output / name
        if not directory.exists():
            files = "--train", self.train, "--dev", self.dev, "--exclude", *self.held_out
            files += () if self.is_sample else ("--frames", self.data / FRAMES)
            options = [f"--set={setting}" for setting in settings.split()]
            options += f"--device={self.profile.device}", f"--out={directory}"
            run_srlfast("train", recipe, *files, *arguments, *options)
        return directory

    def train_teacher(self, name: str, settings: str) -> Path:
        settings = f"{TEACHER} {settings}"
        directory = self.train_model(name, "teacher-en", settings, "--trees", *self.trees)
        if self.profile.device != "cpu" or self.is_sample:
            return directory
        if not (exported := self.output / f"{name}-int8").exists():  # labels faster on a CPU
            run_srlfast("export", directory, "--out", exported, "--dev", self.dev)
        return exported

    def write_synthetic_data(self) -> tuple[Path, Path]:
        """The paths of the unlabelled text, and of the labelled minimal sentences."""
        path, corpus_path = self.output / "synthetic.txt", self.output / "minimal.conll"
        if path.exists():
            return path, corpus_path
        counts = (count // self.profile.sampling_step for count in SYNTHETIC_COUNTS)
        limit, docstring_count, recombined_count, word_count = counts
        corpus = read_corpus(self.train)
        excluded = list(read_excluded([*self.held_out, self.dev], "utf-8"))
        framed = [*corpus, *read_frame_files(str(self.data / FRAMES), excluded).examples]
        excluded_keys = set(map(text_key, excluded))
        minimal = generate_minimal_sentences(framed)
        minimal = [s for s in minimal if text_key(s.words) not in excluded_keys]
        write_corpus(corpus_path, minimal[:: self.profile.sampling_step], "ewt")
        text = sample_text(self.text, "utf-8", DataSettings(text_words=word_count), excluded)
        parsed = Parser.load("tiny-en", min_score=0.8).parse_tokens(list(filter(None, text)))
        framed += [LabelledSentence(s.tokens, propositions_of(s)) for s in parsed]
        lines = [*generate_constructions(framed, limit), *sample_docstrings(docstring_count)]
        write_text(path, "\n".join([*lines, *recombine_arguments(corpus, recombined_count), ""]))
        return path, corpus_path

    def train_students(self) -> dict[str, Path]:
        """All three learn from one directory of labels. The smaller two start from the largest."""
        profile = self.profile
        teachers = [self.train_teacher(*item) for item in profile.teachers.items()]
        data = "--teacher", *teachers, "--labels", self.output / "labels"
        text, minimal = self.write_synthetic_data()
        data += "--text", *self.text, text, "--train", minimal, "--trees", self.trees[0]
        directories: dict[str, Path] = {}
        for name, epochs in profile.epochs.items():
            settings, init = f"{profile.student} train.epochs={epochs}", []
            if shape := (profile.shapes or SHAPES).get(name):
                keys = "transformer_layers", "hidden_size", "feed_forward"
                settings += "".join(f" encoder.{k}={v}" for k, v in zip(keys, shape, strict=True))
                settings += " train.transformer_learning_rate=9e-4 train.learning_rate=1.8e-3"
                init = ["--init", directories["accurate-en"]]
            directories[name] = self.train_model(name, STUDENT_RECIPE, settings, *data, *init)
        return directories


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--profile", choices=PROFILES, default="cpu")
    parser.add_argument("--install", action="store_true")
    arguments = parser.parse_args()
    models = Build(arguments.data, arguments.output, PROFILES[arguments.profile]).train_students()
    for name, directory in models.items() if arguments.install else ():
        install_model(arguments.data, directory, store.BUILT_IN.with_name(name))
