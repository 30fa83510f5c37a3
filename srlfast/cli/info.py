"""Show the model, the hardware and the backend that would run."""

from argparse import ArgumentParser, Namespace

from srlfast.cli import common
from srlfast.errors import DeviceError
from srlfast.support import hardware

NAME = "info"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    common.add_model_options(parser)


def run(arguments: Namespace) -> None:
    from srlfast.pipeline.loading import describe, load_pipeline

    if clash := hardware.onnxruntime_clash():  # first, since it can break the import itself
        raise DeviceError(clash)
    facts = describe(load_pipeline(**common.model_options(arguments)))
    listed = ", ".join(f"{name} {version}" for name, version in facts["versions"].items())
    lines = (f"{name:<13} {value}" for name, value in (facts | {"versions": listed}).items())
    common.show(facts, lines, arguments.json)
