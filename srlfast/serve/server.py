"""Listening, until a signal says to finish what was accepted and stop."""

import gc
import ipaddress
import signal
import socket
from collections.abc import Callable
from typing import Any

import uvicorn

from srlfast.errors import OptionError
from srlfast.pipeline.loading import load_pipeline
from srlfast.serve.app import make_app
from srlfast.serve.page import EXAMPLE


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError, UnicodeError, TypeError) as error:
        raise OptionError(
            f"cannot listen on {host[:100]} port {port} ({error}); give another --host or --port"
        ) from error


def serve(
    options: dict[str, Any], host: str, port: int, token: str | None, say: Callable[[str], None]
) -> None:
    with _listen(host, port) as listening:
        pipeline = load_pipeline(**options)
        pipeline.check_finds_predicates()
        pipeline.parse([EXAMPLE])  # so that no request waits for the decoders to load
        app = make_app(pipeline, token)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))
        gc.freeze()  # the model's objects would lengthen every full collection
        # Uvicorn raises the signal again when it has finished, and finds this handler.
        signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
        address, port = listening.getsockname()[:2]
        if not token and not ipaddress.ip_address(address).is_loopback:
            say("warning: other machines can use this server; set SRLFAST_TOKEN to require a token")
        say(f"listening on http://{f'[{address}]' if ':' in address else address}:{port}")
        server.run([listening])
