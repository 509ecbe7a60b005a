"""facesim app"""

from typing import Annotated

import typer

from facesim.cli import options
from facesim.cli.console import remark
from facesim.cli.opening import load_models, open_recognizer
from facesim.errors import ModelError


def app(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Anything but loopback needs FACESIM_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535)] = 8501,
    fmr: options.Fmr = None,
    threshold: options.Threshold = None,
    gallery: options.Gallery = options.DEFAULT_GALLERY,
    models: options.Models = None,
    pack: options.Pack = None,
    precision: options.Precision = None,
    device: options.Device = "cpu",
    workers: options.Workers = None,
    yes: options.Yes = False,
) -> None:
    """Serve the web app, the kiosk view and the HTTP API.

    Example: facesim app --port 8600
    """
    from facesim.recognizer import engine_of
    from facesim.server import listen, serve
    from facesim.server.access import Access, is_loopback

    access = Access.for_address(host)
    listener = listen(host, port)
    recognizer = open_recognizer(
        gallery,
        create=True,
        models=models,
        pack=pack,
        fmr=fmr,
        threshold=threshold,
        precision=precision,
        device=device,
        workers=workers,
    )
    try:
        load_models(recognizer, yes)
    except ModelError as error:
        if not engine_of(recognizer).lacking_files():
            raise
        remark(f"{error} The app's first page takes the files too.")
    remark(f"Gallery: {recognizer.gallery.place}")
    if not is_loopback(host) and not access.hosts:
        remark("Only localhost is accepted as this machine's name. List its other names in FACESIM_HOSTS.")
    if access.hosts and "owner" not in access.tokens:
        remark("FACESIM_HOSTS is set and FACESIM_TOKEN is not: whoever reaches those names can use the gallery.")
    shown = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    remark(f"Open http://{shown}:{port} in a browser. Ctrl-C stops the app.")
    serve(recognizer, access, listener)
