"""facesim models"""

from typing import Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import confirm, progress_bar, remark, say, say_json, say_table
from facesim.cli.opening import fetch, open_recognizer, report_written
from facesim.config import Config
from facesim.errors import ModelError

commands = typer.Typer(help="List and fetch model packs, and move a gallery to another.", no_args_is_help=True)


@commands.command("list")
@shared.configured(shared.MODELS)
def list_packs(config: Config, json: options.Json = False) -> None:
    """Show each pack, its licence, and whether its files are here."""
    from facesim.packs.catalog import LIVENESS, ModelFile
    from facesim.packs.folder import ModelFolder

    folder = ModelFolder(config)

    def state(*files: ModelFile) -> str:
        return "missing" if folder.missing(files) else "ready" if all(map(folder.is_intact, files)) else "damaged"

    rows: list[tuple[str, str, bool | None, str]] = []
    for name in folder.pack_names():
        try:
            pack = folder.pack(name)
            rows.append((name, state(*pack.files), pack.curve is not None, pack.licence))
        except ModelError as error:
            remark(str(error))
            rows.append((name, "damaged", None, ""))
    rows.append((LIVENESS.folder, state(LIVENESS), None, "Apache-2.0"))
    if json:
        for row in rows:
            say_json(dict(zip(("name", "status", "calibrated", "licence"), row, strict=True)))
        return
    words = {True: "measured curve", False: "uncalibrated", None: ""}
    say_table(("Pack", "Files", "Threshold", "Licence"), [(*row[:2], words[row[2]], row[3]) for row in rows])
    remark(f"Models: {folder.path}")


@commands.command("fetch")
@shared.configured(shared.PACK, shared.MODELS)
def fetch_packs(
    config: Config,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[PACK]...", help="Or `liveness`.  [default: sface]")
    ] = None,
    yes: options.Yes = False,
) -> None:
    """Download packs from their publishers, or replace damaged files.

    Example: facesim models fetch sface
    """
    from facesim.packs.catalog import DEFAULT_PACK, LIVENESS
    from facesim.packs.folder import ModelFolder

    folder = ModelFolder(config)
    for name in [*(names or []), *filter(None, [config.pack])] or [DEFAULT_PACK]:
        chosen = None if name == LIVENESS.folder else folder.pack(name)
        lacking = [file for file in (chosen.files if chosen else [LIVENESS]) if not folder.is_intact(file)]
        fetch(folder, lacking, chosen, yes)
        if chosen and not lacking:
            folder.fetch([], extras=chosen.extras)
        say(f"{name} is ready in {folder.path}")


@commands.command()
@shared.configured(shared.GALLERY, shared.INFERENCE)
def use(config: Config, name: Annotated[str, typer.Argument(metavar="PACK")], yes: options.Yes = False) -> None:
    """Move the gallery to another pack, by embedding its stored crops again.

    Example: facesim models use buffalo_l
    """
    from facesim.packs.folder import ModelFolder

    opened = open_recognizer(config).gallery
    folder = ModelFolder(config)
    pack = folder.pack(name)
    confirm(
        f"Move the gallery to {name}? Its calibration, a fixed threshold and vectors without a crop are dropped.", yes
    )
    fetch(folder, folder.missing(pack.files), pack, yes)
    with progress_bar("Embedding") as update:
        opened.use_pack(name, update)
    say(f"The gallery now uses {name}.")
    report_written(opened)
