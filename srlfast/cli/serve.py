"""Answer over HTTP, with a page to try it on."""

import os
from argparse import ArgumentParser, Namespace

from srlfast.cli import common
from srlfast.errors import OptionError, needs_extra

NAME = "serve"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine alone")
    parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes a free one")
    parser.epilog = "If SRLFAST_TOKEN is set, requests need it as their bearer token."
    common.add_model_options(parser)


def run(arguments: Namespace) -> None:
    token = os.environ.get("SRLFAST_TOKEN")
    if token is not None and not token.strip():
        raise OptionError("SRLFAST_TOKEN is empty; give it a value, or unset it")
    with needs_extra("serve", "srlfast serve"):
        from srlfast.serve.server import serve
    options = common.model_options(arguments)
    serve(options, arguments.host, arguments.port, token and token.strip(), common.say)
