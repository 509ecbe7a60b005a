"""facesim app"""

from typing import Annotated

import typer

from facesim.cli import options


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
) -> None:
    """Serve the web app, the kiosk view and the HTTP API.

    Example: facesim app --port 8600
    """
    from facesim.cli.opening import open_recognizer
    from facesim.server import serve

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
    serve(recognizer, host, port)
