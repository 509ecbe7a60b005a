"""facesim camera"""

from typing import TYPE_CHECKING, Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import confirm, remark, say, say_json, say_table
from facesim.cli.opening import open_recognizer, report_written
from facesim.config import Config
from facesim.gallery.person import shown
from facesim.words import counted

if TYPE_CHECKING:
    from facesim.recognizer import Recognizer
    from facesim.recognizer.cameras import Camera

commands = typer.Typer(help="The named cameras that the app runs.", no_args_is_help=True, rich_markup_mode=None)
Name = Annotated[str, typer.Argument(metavar="NAME")]


@commands.command()
@shared.configured(shared.GALLERY)
def add(
    config: Config,
    name: Name,
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A stream's address, a local camera's number, or `browser`.")
    ],
    allow: Annotated[
        list[str] | None, typer.Option(metavar="GROUP", help="Let only this group pass. Repeat it for several.")
    ] = None,
) -> None:
    """Add a camera, which need not be up. A running app starts it at once.

    Example: facesim camera add Lab rtsp://user:password@192.0.2.7/stream --allow Staff
    """
    recognizer = open_recognizer(config, create=True)
    _report(recognizer, "Added", recognizer.cameras.add(name, source, allow or ()))


@commands.command()
@shared.configured(shared.GALLERY)
def allow(
    config: Config, name: Name, groups: Annotated[list[str] | None, typer.Argument(metavar="[GROUP]...")] = None
) -> None:
    """Change the groups that a camera lets pass. With none, everybody may.

    Example: facesim camera allow Lab Staff Students
    """
    recognizer = open_recognizer(config)
    _report(recognizer, "Changed", recognizer.cameras.allow(name, groups or ()))


@commands.command("list")
@shared.configured(shared.GALLERY)
def list_cameras(config: Config, json: options.Json = False) -> None:
    """List the cameras, with how each is doing."""
    cameras = open_recognizer(config).cameras.all()
    if json:
        for camera in cameras:
            say_json(camera.as_json())
    elif cameras:
        rows = ((one.name, one.source, shown(one.allowed) or "everybody", one.condition) for one in cameras)
        say_table(("Name", "Source", "Allows", "State"), rows)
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
    for group in camera.allowed:
        if not recognizer.gallery.count(group=group):
            remark(f"Warning: nobody is in the group {group} yet.")
    report_written(recognizer.gallery)
