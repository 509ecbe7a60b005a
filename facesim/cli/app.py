"""facesim app"""

from typing import Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import remark
from facesim.cli.opening import load_models, open_recognizer
from facesim.config import Config
from facesim.errors import ModelError


@shared.configured(shared.RULE, shared.GALLERY, shared.PACK, shared.INFERENCE)
def app(
    config: Config,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="The address to listen on. To serve other machines, set FACESIM_TOKEN."),
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535, help="The port to listen on.")] = 8501,
    yes: options.Yes = False,
) -> None:
    """Serve the web app, the kiosk view and the HTTP API.

    Example: facesim app --port 8600
    """
    from facesim.server import listen, serve
    from facesim.server.access import Access

    access = Access.for_address(host, config)
    listener = listen(host, port)
    recognizer = open_recognizer(config, create=True)
    receivers = recognizer.receivers.addresses.values()
    try:
        load_models(recognizer, yes)
    except ModelError as error:
        if not recognizer.models.lacking():
            raise
        remark(f"{error} The app's first page takes the files too.")
    remark(f"Gallery: {recognizer.gallery.place}")
    for address in receivers:
        remark(f"Events go to {address}")
    for caution in access.cautions(host):
        remark(caution)
    remark(f"Open http://{_host_in_url(host)}:{port} in a browser. Ctrl-C stops the app.")
    serve(recognizer, access, listener)


def _host_in_url(host: str) -> str:
    if host in ("0.0.0.0", "::"):
        return "localhost"
    is_ipv6 = ":" in host
    return f"[{host}]" if is_ipv6 else host
