"""facesim camera"""

import shlex
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from facesim.cli import options, shared
from facesim.cli.console import confirm, confirm_certificate, remark, say, say_json, say_table
from facesim.cli.opening import open_recognizer, report_written
from facesim.config import Config
from facesim.errors import InvalidInputError
from facesim.person import shown
from facesim.words import counted

if TYPE_CHECKING:
    from facesim.frontdesk.camera_registry import Camera
    from facesim.recognizer import Recognizer

commands = typer.Typer(help="The named cameras that the app runs.", no_args_is_help=True, rich_markup_mode=None)
Name = Annotated[str, typer.Argument(metavar="NAME")]
Liveness = Annotated[
    bool | None,
    typer.Option(
        "--liveness/--no-liveness", help="Require a live face at this camera.  [default: the gallery's setting]"
    ),
]


@commands.command()
@shared.configured(shared.GALLERY, shared.MODELS)
def add(
    config: Config,
    name: Name,
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A stream's address, a local camera's number, or `browser`.")
    ],
    allow: Annotated[
        list[str] | None, typer.Option(metavar="GROUP", help="Let only this group pass. Repeat it for several.")
    ] = None,
    liveness: Liveness = None,
    aspect: options.Aspect = None,
) -> None:
    """Add a camera. It does not have to be online. A running app starts it at once.

    Example: facesim camera add Lab rtsp://user:password@192.0.2.7/stream --allow Staff
    """
    recognizer = open_recognizer(config, create=True)
    camera = recognizer.cameras.add(name, source, allow or (), liveness=liveness, aspect=aspect)
    _report(recognizer, "Added", camera)


@commands.command()
@shared.configured(shared.GALLERY, shared.MODELS)
def allow(
    config: Config, name: Name, groups: Annotated[list[str] | None, typer.Argument(metavar="[GROUP]...")] = None
) -> None:
    """Set the groups that may pass at a camera. If you give no group, everybody may pass.

    Example: facesim camera allow Lab Staff Students
    """
    recognizer = open_recognizer(config)
    camera = recognizer.cameras.allow(name, groups or ())
    _report(recognizer, "Changed", camera)


@commands.command()
@shared.configured(shared.GALLERY, shared.MODELS)
def edit(
    config: Config,
    name: Name,
    liveness: Liveness = None,
    trust_certificate: options.TrustCertificate = False,
    source: Annotated[str | None, typer.Option("--source", metavar="SOURCE", help="Its new address.")] = None,
    direction: Annotated[
        Literal["in", "out", "none"] | None, typer.Option(help="Whether the camera is at an entrance or an exit.")
    ] = None,
    new_name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Its new name. It keeps its keys and visits.")
    ] = None,
    aspect: options.Aspect = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X1,Y1,X2,Y2",
            help="An area in which faces are ignored, in fractions of the picture, or `none`. Repeat it for several.",
        ),
    ] = None,
    yes: options.Yes = False,
) -> None:
    """Change a camera's settings, or trust its TLS certificate.

    Example: facesim camera edit Lab --ignore 0.7,0,1,0.4 --direction in
    """
    changes: dict[str, Any] = {
        "liveness": liveness,
        "direction": direction,
        "source": source,
        "aspect": aspect,
        "ignore": _parse_areas(ignore),
        "new_name": new_name,
    }
    if not trust_certificate and all(value is None for value in changes.values()):
        raise InvalidInputError("Give what to change, such as --source, --name or --ignore. --help lists all.")
    recognizer = open_recognizer(config)
    if trust_certificate:
        changes["certificate"] = recognizer.cameras.certificate(name, source)
        confirm_certificate(name, changes["certificate"].fingerprint, yes)
    camera = recognizer.cameras.edit(name, **changes)
    _report(recognizer, "Changed", camera)


def _parse_areas(ignore: list[str] | None) -> list[list[str]] | None:
    """Split each --ignore into its edges. None leaves the camera's areas unchanged, and an empty list clears them."""
    if not ignore:
        return None
    if ignore == ["none"]:
        return []
    return [area.split(",") for area in ignore]


@commands.command("list")
@shared.configured(shared.GALLERY, shared.MODELS)
def list_cameras(config: Config, json: options.Json = False) -> None:
    """List the cameras and their states."""
    cameras = open_recognizer(config).cameras.all()
    if json:
        for camera in cameras:
            say_json(camera.as_json())
    elif cameras:
        rows = (
            (
                camera.name,
                camera.source,
                shown(camera.allowed) or "everybody",
                camera.condition,
                "on" if camera.liveness else "off",
                camera.direction,
            )
            for camera in cameras
        )
        say_table(("Name", "Source", "Allows", "State", "Liveness", "Direction"), rows)
        for camera in cameras:
            if camera.notice:
                remark(f"{camera.name}: {camera.notice}")
            if camera.awaits_trust:
                remark(f"To see its certificate: facesim camera edit {shlex.quote(camera.name)} --trust-certificate")
    remark(counted(len(cameras), "camera"))


@commands.command()
@shared.configured(shared.GALLERY)
def remove(config: Config, name: Name, yes: options.Yes = False) -> None:
    """Remove a camera, and erase its password. Its visits stay in the log."""
    recognizer = open_recognizer(config)
    camera = recognizer.cameras.get(name)
    if keys := recognizer.cameras.keys_tied_to(name):
        remark(f"These keys work only at this camera, and are revoked with it: {', '.join(keys)}")
    confirm(f"Remove the camera {camera.name}?", yes)
    recognizer.cameras.remove(name)
    say(f"Removed the camera {camera.name}")
    report_written(recognizer.gallery)


def _report(recognizer: "Recognizer", verb: str, camera: "Camera") -> None:
    say(f"{verb} the camera {camera.name} at {camera.source}. It allows {shown(camera.allowed) or 'everybody'}.")
    say("It requires a live face." if camera.liveness else "It needs no live face, so a printed photo passes.")
    if camera.aspect:
        say(f"Its picture is stretched to {camera.aspect}.")
    if camera.ignored:
        areas = [",".join(f"{edge:g}" for edge in area) for area in camera.ignored]
        say(f"It ignores {' and '.join(areas)}.")
    if camera.notice:
        remark(camera.notice)
    empty = [group for group in camera.allowed if not recognizer.gallery.count(group=group)]
    # If all the groups are empty, the camera's notice has already said so.
    if len(empty) < len(camera.allowed):
        for group in empty:
            remark(f"Warning: nobody is in the group {group} yet.")
    report_written(recognizer.gallery)
