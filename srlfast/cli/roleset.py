"""Show what a roleset and its roles mean, or all the rolesets of a word."""

from argparse import ArgumentParser, Namespace

from srlfast import store
from srlfast.cli import common
from srlfast.errors import ModelError
from srlfast.views.rolesets import find_rolesets, roleset_lines

NAME = "roleset"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="+", metavar="NAME", help="as in cut.03, cut or give up")
    parser.add_argument("--model", metavar="MODEL", help="default: fast-en")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> None:
    folder = store.read_model(arguments.model)
    if folder.spec.senses is None:
        raise ModelError(
            f"{folder.path} has no rolesets; leave --model out, or train with --frames"
        )
    found = find_rolesets(folder.spec.senses, " ".join(arguments.name))
    plain = {name: {"meaning": meaning or None, "roles": roles} for name, roles, meaning in found}
    common.show(plain, roleset_lines(found), arguments.json)
