"""The ASGI app: Streamlit's pages, the live socket, the kiosk view and the HTTP API, behind one auth middleware."""

import errno
import os
import socket
import sys
import threading
from typing import Any

import streamlit as st
import uvicorn
from starlette.middleware import Middleware
from starlette.routing import Route

from facesim.config import Config
from facesim.errors import FacesimError, InvalidInputError
from facesim.process import set_up_for_serving, set_up_process
from facesim.recognizer import Recognizer
from facesim.server import api, connections, downloads, pages, run_queue, sockets, streamlit_internals
from facesim.server.access import Access
from facesim.server.auth import AuthMiddleware
from facesim.server.background import run_background_work
from facesim.server.keyring import Keyring
from facesim.server.limits import Limits
from facesim.server.monitoring import Metrics, Monitor
from facesim.server.pools import WorkerPools
from facesim.ui import backend, main

_SECONDS_TO_EXIT = 3
# Windows has its own numbers for these errors, and `os.strerror` has no messages for them.
_LISTEN_FAILURES = {
    **dict.fromkeys((errno.EADDRINUSE, 10048), "the port is already in use"),
    **dict.fromkeys((errno.EACCES, 10013), "the port is reserved, or needs more rights"),
}


def app_parts(recognizer: Recognizer, access: Access) -> dict[str, Any]:
    """Set Streamlit up, and return the keyword arguments of `st.App`."""
    streamlit_internals.apply()
    streamlit_internals.keep_answers_across_runs()
    run_queue.install()
    backend.share(recognizer)
    # A receiver's wrong address or secret must stop the start, so they are read now.
    channels = list(recognizer.receivers.addresses)
    keyring = Keyring(access, recognizer)
    pools = WorkerPools(recognizer.config.workers)
    metrics = Metrics(recognizer, pools)
    return {
        "script_path": main,
        "routes": [
            *pages.routes(access, keyring, recognizer),
            downloads.route(),
            metrics.route(),
            *sockets.routes(recognizer),
            Route("/api/{rest:path}", api.build(recognizer, pools)),
        ],
        "middleware": [Middleware(Monitor, metrics), Middleware(AuthMiddleware, access, keyring), Middleware(Limits)],
        "lifespan": lambda app: run_background_work(recognizer, channels),
    }


def parts_for_streamlit_run() -> dict[str, Any]:
    """Return `app_parts` configured from the environment, because `streamlit run` cannot take facesim's flags."""
    set_up_process(verbose=False)
    set_up_for_serving()
    try:
        config = Config.resolve().with_a_gallery()
        address = st.get_option("server.address") or "0.0.0.0"
        access = Access.for_address(address, config)
        for caution in access.cautions(address):
            print(caution, file=sys.stderr)
        return app_parts(Recognizer.from_config(config, download=False), access)
    except FacesimError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(2) from error


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = _LISTEN_FAILURES.get(error.errno or 0, "this machine has no such address")
        raise InvalidInputError(f"Cannot listen on {host}:{port}: {cause}. Choose with --host and --port.") from error
    # Accepted connections inherit this. Without it, small answers wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(recognizer: Recognizer, access: Access, listener: socket.socket) -> None:
    set_up_for_serving()
    host, port = listener.getsockname()[:2]
    app = st.App(**app_parts(recognizer, access))
    streamlit_internals.apply({"server.address": host, "server.port": port})
    config = uvicorn.Config(
        app,
        log_level="warning",
        loop=connections.EVENT_LOOP,
        http=connections.HttpProtocol,
        backlog=connections.BACKLOG,
        ws=connections.SocketProtocol,
        ws_max_size=connections.MAX_PAGE_MESSAGE,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=3,
    )
    try:
        uvicorn.Server(config).run([listener])
    finally:
        # At exit, Python would wait for a thread that is blocked by another writer, so the exit is forced after a
        # while. That is safe, because a write that is cut off changes nothing.
        last_resort = threading.Timer(_SECONDS_TO_EXIT, os._exit, [1])
        last_resort.daemon = True
        last_resort.start()
