"""Write a model as standard ONNX, verified against the PyTorch reference."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from srlfast import store
from srlfast.cli import common
from srlfast.errors import needs_extra, require

NAME = "export"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", metavar="MODEL", help="default: fast-en")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR")
    parser.add_argument(
        "--precision", default="int8", choices=("int8", "fp16", "fp32"), help="of the weights"
    )
    parser.add_argument("--dev", metavar="F", help="a corpus to calibrate on and to measure F1 on")
    common.add_overwrite_option(parser)
    common.add_encoding(parser)


def run(arguments: Namespace) -> None:
    from srlfast.corpus.formats import read_corpus

    source = store.read_model(arguments.model)
    # `export DIR --out DIR` converts a model in place; it does not replace it with another one.
    is_in_place = (
        bool(arguments.model) and Path(arguments.model).resolve() == arguments.out.resolve()
    )
    store.check_model_overwrite(arguments.out, arguments.overwrite or is_in_place)
    require("train", "export", "onnxruntime")  # first: installing the extra does not provide it
    dev = read_corpus(arguments.dev, arguments.encoding) if arguments.dev else []
    with needs_extra("train", "export"):
        from srlfast.export.folder import export_model
    report = export_model(source, arguments.out, arguments.precision, dev)
    for precision, distance in report["divergence"].items():
        print(f"{arguments.out / store.graph_name(precision)}: {distance:.4%} from the reference")
    if "dev_f1" in report:
        print("dev F1: {before:.2f} before, {after:.2f} after".format(**report["dev_f1"]))
    elif arguments.precision == "int8":
        common.say("int8 was calibrated on made-up sentences; give --dev to measure what it costs")
