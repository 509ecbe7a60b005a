"""facesim gallery sync"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from facesim.cli import options, shared
from facesim.cli.console import SOME_REFUSED, confirm, progress_bar, remark, say, say_json
from facesim.cli.opening import load_models, open_for_a_plan, open_recognizer, report_written
from facesim.config import Config

if TYPE_CHECKING:
    from facesim.recognition.roster import Change


@shared.configured(shared.GALLERY, shared.PACK, shared.INFERENCE)
@shared.with_table_options
def sync(
    config: Config,
    reading: shared.PeopleTableOptions,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="The roster, with a column of external ids.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    leavers: Annotated[
        Literal["expire", "keep", "remove"], typer.Option(help="What happens to people who are not on the roster.")
    ] = "expire",
    allow_mass_leave: Annotated[
        bool,
        typer.Option("--allow-mass-leave", help="Apply even if more than ten people, and over a fifth, would leave."),
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Also accept poor photos, and faces that look like somebody else.")
    ] = False,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Update the gallery from a roster: add new members, update fields, and expire those who left.

    Example: facesim gallery sync members.xlsx --dry-run
    """
    from facesim.recognition.roster import gains, most_important_first, tally
    from facesim.tables.locating import PhotosOnDisk

    photos = PhotosOnDisk(reading.root or table.parent)
    members = reading.read(table, as_roster=True).members(photos)
    recognizer = open_for_a_plan(config) if dry_run else open_recognizer(config, create=True)
    load_models(recognizer, yes)
    with progress_bar("Checking photos") as update:
        plan = recognizer.plan_sync(members, leavers=leavers, force=force, progress=update)
    if gained := gains(plan.changes):
        remark(gained)
    if dry_run or plan.is_empty:
        changes = _report(plan.changes if json else most_important_first(plan.changes), json)
        remark(f"{'Plan' if dry_run else 'Nothing to change'}: {tally(changes)}.")
        if plan.mass_leave and not allow_mass_leave:
            remark(f"{plan.mass_leave} Without --allow-mass-leave, it would be refused.")
    else:
        applying = plan.apply(allow_mass_leave=allow_mass_leave)
        if not yes:
            for change in most_important_first(plan.changes):
                for line in change.lines():
                    remark(line)
        gains_note = f"{gained} " if gained else ""
        confirm(f"Plan: {tally(plan.changes)}. {gains_note}Apply it?", yes)
        changes = _report(applying, json, quiet=not yes)
        remark(f"Done: {tally(changes)}.")
        report_written(recognizer.gallery)
    any_refused = any(change.change == "rejected" or change.refused_photos for change in changes)
    raise typer.Exit(SOME_REFUSED if any_refused else 0)


def _report(changes: Iterable["Change"], json: bool, *, quiet: bool = False) -> list["Change"]:
    """Print and return the changes. `quiet` prints only the rejected ones, for a plan that has already been shown."""
    seen = []
    for change in changes:
        seen.append(change)
        if json:
            say_json(change.as_json())
        elif not quiet or change.change == "rejected":
            for line in change.lines():
                say(line)
    return seen
