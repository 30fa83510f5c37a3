"""Train a model from a recipe. The same command again resumes a run that was killed."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from srlfast import store
from srlfast.cli import common
from srlfast.core.options import Options
from srlfast.errors import OptionError, needs_extra

if TYPE_CHECKING:
    from srlfast.scoring.evaluation import Corpus
    from srlfast.training.assembly import AuxiliaryData
    from srlfast.training.recipe import Recipe

NAME = "train"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help="a shipped recipe's name, or a TOML file")
    parser.add_argument(
        "--train",
        required=True,
        nargs="+",
        action="extend",
        metavar="F",
        help="the training corpora",
    )
    parser.add_argument("--dev", metavar="F", help="chooses the best epoch; optional with --init")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR")
    parser.add_argument("--epochs", type=int, metavar="N", help="short for --set train.epochs=N")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="as in graph.schema=BE"
    )
    parser.add_argument(
        "--init", metavar="MODEL", help="fine-tune a built-in model or a model directory"
    )
    parser.add_argument(
        "--trees",
        nargs="+",
        default=[],
        metavar="F",
        help="Penn or CoNLL-U trees to learn from too",
    )
    group = parser.add_argument_group("senses and distillation")
    group.add_argument(
        "--frames", metavar="SOURCE", help="propbank-frames, as a folder, an archive or a URL"
    )
    group.add_argument(
        "--exclude", nargs="+", default=[], metavar="F", help="sentences never to learn from"
    )
    group.add_argument(
        "--teacher",
        nargs="+",
        action="extend",
        metavar="MODEL",
        help="the models whose mean labels --text",
    )
    group.add_argument(
        "--text", nargs="+", default=[], metavar="F", help="plain text, a paragraph on each line"
    )
    group.add_argument(
        "--labels",
        type=Path,
        metavar="DIR",
        help="keeps the teacher's labels (default: OUT.labels)",
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--threads", type=int, metavar="N")
    common.add_overwrite_option(parser)
    common.add_encoding(parser)


def _read_auxiliary_data(
    arguments: Namespace, recipe: "Recipe", corpus: "Corpus", dev: "Corpus"
) -> "AuxiliaryData":
    from srlfast.corpus.frame_files import read_frame_files
    from srlfast.corpus.trees import read_trees
    from srlfast.training.assembly import AuxiliaryData
    from srlfast.training.dataset.syntax import unseen_trees
    from srlfast.training.distillation.text import read_excluded, sample_text

    has_labels = arguments.teacher or arguments.labels
    if arguments.text and not (has_labels or arguments.init):
        raise OptionError("--text needs a model to label it; pass --teacher")
    if has_labels and not (arguments.text or arguments.frames):
        raise OptionError("the teacher has nothing to label; give --text")
    if arguments.trees and not recipe.uses_trees:
        raise OptionError(
            "no loss reads --trees; "
            "set graph.arc_size, train.dependency_weight or train.constituent_weight"
        )
    labels = arguments.labels or Path(f"{arguments.out.resolve()}.labels")
    if labels.resolve().is_relative_to(arguments.out.resolve()):
        raise OptionError(f"--labels {labels} is inside --out; give a folder outside it")
    teachers = list(map(store.read_model, arguments.teacher or ()))
    exclude = [*(s.words for s in dev), *read_excluded(arguments.exclude, arguments.encoding)]
    frames = read_frame_files(arguments.frames, exclude) if arguments.frames else None
    for reason, count in frames.left_out.items() if frames else ():
        common.say(f"left out of the frame files: {count:,} {reason}")
    text = sample_text(arguments.text, arguments.encoding, recipe.train.data, exclude)
    trees = (tree for path in arguments.trees for tree in read_trees(path, arguments.encoding))
    unseen = unseen_trees(trees, corpus, exclude)
    return AuxiliaryData(frames, text, teachers, labels if has_labels else None, unseen)


def run(arguments: Namespace) -> None:
    from srlfast.corpus.formats import read_corpus
    from srlfast.corpus.roles import in_one_spelling

    with needs_extra("train", "training"):
        from srlfast.training.resume import check_run_output, load_resumed_recipe
        from srlfast.training.train import train

    check_run_output(arguments.out, arguments.overwrite)
    options = Options(device=arguments.device, threads=arguments.threads)
    init = store.read_model(arguments.init) if arguments.init else None
    epochs = [] if arguments.epochs is None else [f"train.epochs={arguments.epochs}"]
    recipe, init = load_resumed_recipe(
        arguments.recipe, [*arguments.set, *epochs], init, arguments.out
    )
    if not (arguments.dev or init):
        raise OptionError("a new model needs a corpus to choose its best epoch on; give --dev")
    corpus = in_one_spelling([read_corpus(path, arguments.encoding) for path in arguments.train])
    dev = read_corpus(arguments.dev, arguments.encoding) if arguments.dev else []
    try:
        name, console = Path(arguments.recipe).stem, common.console(stderr=True)
        name += "-tuned" if init else ""
        out, data = arguments.out, _read_auxiliary_data(arguments, recipe, corpus, dev)
        train(
            recipe, name, corpus, dev, out, init=init, data=data, options=options, console=console
        )
    except KeyboardInterrupt as error:
        error.add_note("run the same command again to go on from the last checkpoint")
        raise
    common.say(f"wrote {arguments.out}; make it fast with srlfast export {arguments.out} --out DIR")
