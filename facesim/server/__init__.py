"""The one ASGI app: Streamlit's pages, the live socket, the kiosk view and the HTTP API, behind one gate."""

import os
import socket
import sys
from typing import Any

import streamlit as st
import uvicorn
from starlette.middleware import Middleware
from starlette.routing import Route

from facesim.config import Config
from facesim.errors import FacesimError, InvalidInputError
from facesim.process import set_up_process
from facesim.recognizer import Recognizer
from facesim.server import api, pages, sockets, streamlit_internals
from facesim.server.access import Access, Gate
from facesim.server.limits import Limits
from facesim.server.upkeep import upkeep
from facesim.ui import backend, main

_LARGEST_SOCKET_MESSAGE = 64 * 2**20


def app_parts(recognizer: Recognizer, access: Access) -> dict[str, Any]:
    """The arguments of `st.App`."""
    streamlit_internals.apply()
    backend.share(recognizer)
    # A receiver's wrong address or secret must stop the start, so they are read now.
    channels = list(recognizer.receivers.addresses)
    return {
        "script_path": main,
        "routes": [
            *pages.routes(access),
            *sockets.routes(recognizer),
            Route("/api/{rest:path}", api.build(recognizer)),
        ],
        "middleware": [Middleware(Gate, access), Middleware(Limits)],
        "lifespan": lambda app: upkeep(recognizer, channels),
    }


def parts_for_streamlit_run() -> dict[str, Any]:
    """`streamlit run` has no flags of ours, so the environment says everything."""
    set_up_process(verbose=False)
    try:
        config = Config.resolve().with_a_gallery()
        access = Access.for_address(st.get_option("server.address") or "0.0.0.0", config)
        return app_parts(Recognizer.from_config(config, download=False), access)
    except FacesimError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(2) from error


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InvalidInputError(f"Cannot listen on {host}:{port}: {cause}. Choose with --host and --port.") from error
    # Accepted connections inherit this. Without it, small answers wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(recognizer: Recognizer, access: Access, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    app = st.App(**app_parts(recognizer, access))
    streamlit_internals.apply({"server.address": host, "server.port": port})
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws_max_size=_LARGEST_SOCKET_MESSAGE,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=3,
    )
    uvicorn.Server(config).run([listener])
