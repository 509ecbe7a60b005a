"""facesim models"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from facesim.cli import options, shared
from facesim.cli.console import confirm, progress_bar, remark, say, say_json, say_table
from facesim.cli.opening import fetch, load_models, open_recognizer, report_written
from facesim.config import Config
from facesim.disk import check_outputs
from facesim.errors import ConflictError, InvalidInputError, ModelError

commands = typer.Typer(help="List, fetch, fit and compare model packs, and switch to another.", no_args_is_help=True)


class _PackRow(NamedTuple):
    """A row of `models list`. The field names are its JSON keys."""

    name: str
    status: str
    calibrated: bool | None
    licence: str
    background: bool

    def threshold_basis(self) -> str:
        if self.calibrated is None:
            return ""
        if not self.calibrated:
            return "uncalibrated"
        return "measured curve" if self.background else "measured curve, no background"


@commands.command("list")
@shared.configured(shared.MODELS)
def list_packs(config: Config, json: options.Json = False) -> None:
    """Show each pack, its licence, and whether its files are here."""
    from facesim.packs.catalog import LIVENESS, ModelFile
    from facesim.packs.folder import ModelFolder

    folder = ModelFolder(config)

    def state(*files: ModelFile) -> str:
        if folder.missing(files):
            return "missing"
        return "ready" if all(map(folder.is_intact, files)) else "damaged"

    rows = []
    for name in folder.pack_names():
        try:
            pack = folder.pack(name)
            calibrated = pack.curve is not None
            has_background = pack.impostor_model is not None
            rows.append(_PackRow(name, state(*pack.files), calibrated, pack.licence, has_background))
        except ModelError as error:
            remark(str(error))
            rows.append(_PackRow(name, "damaged", calibrated=None, licence="", background=False))
    rows.append(_PackRow(LIVENESS.folder, state(LIVENESS), calibrated=None, licence="Apache-2.0", background=False))
    if json:
        for row in rows:
            say_json(row._asdict())
        return
    shown = [(row.name, row.status, row.threshold_basis(), row.licence) for row in rows]
    say_table(("Pack", "Files", "Threshold", "Licence"), shown)
    remark(f"Models: {folder.path}")


@commands.command("fetch")
@shared.configured(shared.PACK, shared.MODELS)
def fetch_packs(
    config: Config,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[PACK]...", help="Pack names, or `liveness`.  [default: sface]")
    ] = None,
    yes: options.Yes = False,
) -> None:
    """Download packs from their publishers, or replace damaged files.

    Example: facesim models fetch sface
    """
    from facesim.packs.catalog import DEFAULT_PACK, LIVENESS
    from facesim.packs.folder import ModelFolder

    folder = ModelFolder(config)
    wanted = list(names or [])
    if config.pack:
        wanted.append(config.pack)
    for name in wanted or [DEFAULT_PACK]:
        pack = None if name == LIVENESS.folder else folder.pack(name)
        files = pack.files if pack else [LIVENESS]
        lacking = [file for file in files if not folder.is_intact(file)]
        fetch(folder, lacking, pack, yes)
        if pack and not lacking:
            folder.fetch([], extras=pack.extras)
        say(f"{name} is ready in {folder.path}")


@commands.command()
@shared.configured(shared.INFERENCE)
def fit(
    config: Config,
    name: Annotated[str, typer.Argument(metavar="PACK")],
    labelled: Annotated[
        Path, typer.Argument(metavar="LABELLED_FOLDER", help="Name/photo.jpg of at least 300 adults. 2,000 are better.")
    ],
    background: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="2,000 faces or more, of all ages and origins. They need no names."),
    ] = None,
    yes: options.Yes = False,
) -> None:
    """Measure a pack's scores, so that a false match rate can be turned into a threshold.

    Without --background, the rate holds only for people like those in the labelled photos.

    Example: facesim models fit mine lfw --background fairface
    """
    from facesim.matching.thresholds import Rule
    from facesim.packs.fits import FIT_FILE
    from facesim.tables.folders import named_photos, photo_files

    entries = named_photos(labelled)
    background_photos = photo_files([background]) if background else None
    recognizer = open_recognizer(replace(config, pack=name, gallery=None))
    if recognizer.models.pack.impostor_model and not background:
        raise InvalidInputError(f"{name} has a background model, which goes with its curve. Give --background too.")
    load_models(recognizer, yes)
    folder = recognizer.models.folder
    with suppress(OSError):
        (folder.path / name).mkdir(parents=True, exist_ok=True)
    check_outputs([folder.path / name / FIT_FILE])
    with progress_bar("Embedding") as update:
        result = recognizer.fit(entries, labelled.resolve().name, background_photos, update)
    path = folder.save_fit(result.pack)
    with_others = f" and {result.background:,} other faces" if result.background else ""
    say(f"Fitted {name} on {result.people:,} people{with_others}. {result.pack.policy(Rule()).threshold(1)}")
    if result.unusable:
        remark(f"Photos that could not be read, had no face or came twice: {result.unusable:,}.")
    remark(f"Wrote {path}. Start a running app anew. A gallery's own calibration still comes first.")


@commands.command()
@shared.configured(shared.GALLERY, shared.INFERENCE)
def compare(
    config: Config,
    name: Annotated[str, typer.Argument(metavar="PACK")],
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Compare a pack with the gallery's own, on the stored crops. Nothing is changed.

    Example: facesim models compare buffalo_l
    """
    recognizer = open_recognizer(config)
    plan = recognizer.gallery.plan_switch(name)
    folder = recognizer.models.folder
    for pack in (recognizer.models.pack, folder.pack(name)):
        fetch(folder, folder.missing(pack.files), pack, yes)
    with progress_bar("Embedding") as update:
        result = recognizer.compare_pack(name, update)
    if json:
        say_json(result.as_json() | {"keeps_the_rate": plan.keeps_the_rate, "losses": plan.losses})
        return
    say(f"{result.headline} {result.evidence}")
    rows = [
        (row.pack, row.miss_rate or "unknown", f"{row.milliseconds:g} ms") for row in (result.present, result.other)
    ]
    say_table(("Pack", "Members missed (95 % interval)", "Time for a face"), rows)
    for line in (result.method, plan.promise, result.caution, plan.obstacle):
        if line:
            say(line)
    for loss in plan.losses:
        say(f"If you switch: {loss}")


@commands.command()
@shared.configured(shared.GALLERY, shared.INFERENCE)
def use(config: Config, name: Annotated[str, typer.Argument(metavar="PACK")], yes: options.Yes = False) -> None:
    """Move the gallery to another pack, by embedding its stored crops again.

    Example: facesim models use buffalo_l
    """
    from facesim.packs.folder import ModelFolder

    gallery = open_recognizer(config).gallery
    folder = ModelFolder(config)
    pack = folder.pack(name)
    plan = gallery.plan_switch(name)
    if plan.obstacle:
        raise ConflictError(plan.obstacle)
    for line in (plan.promise, *plan.losses):
        remark(line)
    confirm(f"Switch the gallery to {name}?", yes)
    fetch(folder, folder.missing(pack.files), pack, yes)
    if not yes and gallery.plan_switch(name) != plan:
        raise ConflictError("Nothing was switched: the gallery has just changed. Run the command again.")
    with progress_bar("Embedding") as update:
        gallery.use_pack(name, update)
    say(f"The gallery now uses {name}.")
    report_written(gallery)
