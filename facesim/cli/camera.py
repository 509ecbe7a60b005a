"""facesim camera"""

import shlex
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from facesim.cli import options, shared
from facesim.cli.console import confirm, confirm_certificate, remark, say, say_json, say_table
from facesim.cli.opening import open_recognizer, report_written
from facesim.config import Config
from facesim.errors import InvalidInputError
from facesim.gallery.person import shown
from facesim.words import counted

if TYPE_CHECKING:
    from facesim.cameras.named import Camera
    from facesim.recognizer import Recognizer

commands = typer.Typer(help="The named cameras that the app runs.", no_args_is_help=True, rich_markup_mode=None)
Name = Annotated[str, typer.Argument(metavar="NAME")]
Liveness = Annotated[
    bool | None,
    typer.Option("--liveness/--no-liveness", help="Ask for a live face here.  [default: the gallery's setting]"),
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
) -> None:
    """Add a camera, which need not be up. A running app starts it at once.

    Example: facesim camera add Lab rtsp://user:password@192.0.2.7/stream --allow Staff
    """
    recognizer = open_recognizer(config, create=True)
    _report(recognizer, "Added", recognizer.cameras.add(name, source, allow or (), liveness=liveness))


@commands.command()
@shared.configured(shared.GALLERY, shared.MODELS)
def allow(
    config: Config, name: Name, groups: Annotated[list[str] | None, typer.Argument(metavar="[GROUP]...")] = None
) -> None:
    """Change the groups that a camera lets pass. With none, everybody may.

    Example: facesim camera allow Lab Staff Students
    """
    recognizer = open_recognizer(config)
    _report(recognizer, "Changed", recognizer.cameras.allow(name, groups or ()))


@commands.command()
@shared.configured(shared.GALLERY, shared.MODELS)
def edit(
    config: Config,
    name: Name,
    liveness: Liveness = None,
    trust_certificate: options.TrustCertificate = False,
    source: Annotated[str | None, typer.Option("--source", metavar="SOURCE", help="Its new address.")] = None,
    direction: Annotated[
        Literal["in", "out", "none"] | None, typer.Option(help="Whether people come in there, or go out.")
    ] = None,
    yes: options.Yes = False,
) -> None:
    """Change a camera's address, direction or liveness check, or trust its own certificate.

    Example: facesim camera edit Lab --trust-certificate
    """
    if liveness is None and source is None and not (direction or trust_certificate):
        raise InvalidInputError("Give --source, --direction, --liveness, --no-liveness or --trust-certificate.")
    recognizer, certificate = open_recognizer(config), None
    if source is not None:
        # The certificate that is to be trusted is the one at the new address.
        recognizer.cameras.edit(name, source=source)
    if trust_certificate:
        certificate = recognizer.cameras.certificate(name)
        confirm_certificate(name, certificate.fingerprint, yes)
    edited = recognizer.cameras.edit(name, liveness=liveness, certificate=certificate, direction=direction)
    _report(recognizer, "Changed", edited)


@commands.command("list")
@shared.configured(shared.GALLERY, shared.MODELS)
def list_cameras(config: Config, json: options.Json = False) -> None:
    """List the cameras, with how each is doing."""
    cameras = open_recognizer(config).cameras.all()
    if json:
        for camera in cameras:
            say_json(camera.as_json())
    elif cameras:
        rows = (
            (
                one.name,
                one.source,
                shown(one.allowed) or "everybody",
                one.condition,
                "on" if one.liveness else "off",
                one.direction,
            )
            for one in cameras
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
    confirm(f"Remove the camera {camera.name}?", yes)
    recognizer.cameras.remove(name)
    say(f"Removed the camera {camera.name}")
    report_written(recognizer.gallery)


def _report(recognizer: "Recognizer", verb: str, camera: "Camera") -> None:
    say(f"{verb} the camera {camera.name} at {camera.source}. It allows {shown(camera.allowed) or 'everybody'}.")
    say("It asks for a live face." if camera.liveness else "It does not ask for a live face, so a print passes.")
    if camera.notice:
        remark(camera.notice)
    for group in camera.allowed:
        if not recognizer.gallery.count(group=group):
            remark(f"Warning: nobody is in the group {group} yet.")
    report_written(recognizer.gallery)
