"""facesim history"""

from typing import Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import remark, say_json, say_table
from facesim.cli.opening import open_gallery
from facesim.config import Config
from facesim.words import counted


@shared.configured(shared.GALLERY)
def history(
    config: Config,
    since: options.Since = None,
    until: options.Until = None,
    person_id: Annotated[int | None, typer.Option(metavar="ID", help="Only what was done to this person.")] = None,
    json: options.Json = False,
) -> None:
    """Show which key enrolled, changed, merged, erased or exported whom, and when.

    Example: facesim history --since 2026-12-01
    """
    gallery = open_gallery(config)
    entries = gallery.history(since, until, person_id=person_id)
    if json:
        for entry in entries:
            say_json(entry.as_json())
    elif entries:
        rows = ((one.as_json()["time"], one.key, one.action, one.person, one.detail) for one in entries)
        say_table(("Time", "Key", "Action", "Person", "Detail"), rows)
    remark(f"{counted(len(entries), 'entry', 'entries')}, kept for {counted(gallery.settings.history_days, 'day')}")
