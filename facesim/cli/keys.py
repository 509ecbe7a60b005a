"""facesim keys"""

from typing import Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import confirm, remark, say, say_json, say_table
from facesim.cli.opening import open_recognizer, report_written
from facesim.config import Config
from facesim.roles import PURPOSES, Role
from facesim.words import counted

commands = typer.Typer(help="The keys that open the app and its API.", no_args_is_help=True, rich_markup_mode=None)
Name = Annotated[str, typer.Argument(metavar="NAME")]
_ROLES = " ".join(f"`{role}` {purpose}." for role, purpose in PURPOSES.items())


@commands.command()
@shared.configured(shared.GALLERY)
def add(
    config: Config,
    name: Name,
    role: Annotated[Role, typer.Option(help=_ROLES)],
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Let the key work only at this camera.")] = None,
    json: options.Json = False,
) -> None:
    """Create an access key. Its secret is shown only once.

    Example: facesim keys add Doorbell --role identify
    """
    recognizer = open_recognizer(config, create=True)
    key, secret = recognizer.keys.add(name, role, camera)
    if json:
        say_json(key.as_json() | {"key": secret})
    else:
        say(secret)
    remark(f"That is the {key.role} key {key.name}. Keep it now: it is not shown again.")
    if not config.token:
        remark("An app that is started without FACESIM_TOKEN also lets its own machine in without a key.")
    report_written(recognizer.gallery)


@commands.command("list")
@shared.configured(shared.GALLERY)
def list_keys(config: Config, json: options.Json = False) -> None:
    """List the keys, without their secrets."""
    keys = open_recognizer(config).keys.all()
    rows = [key.as_json() for key in keys]
    if json:
        for row in rows:
            say_json(row)
    elif rows:
        say_table(("Name", "Role", "Camera", "Created"), (list(row.values()) for row in rows))
    remark(counted(len(rows), "key"))


@commands.command()
@shared.configured(shared.GALLERY)
def revoke(config: Config, name: Name, yes: options.Yes = False) -> None:
    """Revoke a key. Within two seconds every app refuses it, and closes its sockets and pages."""
    recognizer = open_recognizer(config)
    key = recognizer.keys.get(name)
    confirm(f"Revoke the {key.role} key {key.name}?", yes)
    recognizer.keys.revoke(name)
    say(f"Revoked the key {key.name}")
    report_written(recognizer.gallery)
