"""The gallery's commands that are about one person or a few."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from facesim.cli import options, shared
from facesim.cli.console import confirm, remark, say, say_json, say_table
from facesim.cli.opening import open_gallery, report_written
from facesim.config import Config
from facesim.errors import InvalidInputError
from facesim.person import ExternalId, shown
from facesim.words import counted

if TYPE_CHECKING:
    from facesim.library.gallery import Gallery

Name = Annotated[str, typer.Argument(metavar="NAME")]
_ROWS_FOR_A_READER, _ROWS_AT_ONCE, _NAMES_ASKED_ABOUT = 1000, 50_000, 5


@shared.configured(shared.GALLERY)
def list_people(
    config: Config,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Parts of a name or an external id.")] = "",
    expired: Annotated[bool, typer.Option("--expired", help="Only those past their expiry.")] = False,
    group: Annotated[
        str | None, typer.Option("--group", metavar="GROUP", help="Only the members of this group.")
    ] = None,
    only: Annotated[
        Literal["without_face", "never_recognised", "often_by_hand"] | None,
        typer.Option(help="Only those whom the cameras cannot recognise, never have, or often miss."),
    ] = None,
    offset: Annotated[int, typer.Option(metavar="N", min=0, max=10**12, help="Skip this many.")] = 0,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10**12, help="[default: 1000; all with --json]")
    ] = None,
    json: options.Json = False,
) -> None:
    """List the people, by name."""
    opened = open_gallery(config)
    wanted: dict[str, Any] = {"expired": expired, "group": group, "only": only}
    total = opened.count(search, **wanted)
    if json:
        end = min(total, offset + (limit or total))
        for start in range(offset, end, _ROWS_AT_ONCE):
            for person in opened.people(search, offset=start, limit=min(_ROWS_AT_ONCE, end - start), **wanted):
                say_json(person.as_json())
        return
    listed = opened.people(search, offset=offset, limit=limit or _ROWS_FOR_A_READER, **wanted)
    rows = [
        (p.id, p.name, p.external_id, p.photos, f"{p.expiry} (expired)" if p.expired else p.expiry, shown(p.groups))
        for p in listed
    ]
    if rows:
        say_table(("Id", "Name", "External id", "Photos", "Expiry", "Groups"), rows)
    remark(f"{f'{len(rows):,} of ' if len(rows) < total else ''}{counted(total, 'person', 'people')}")


@shared.configured(shared.GALLERY)
def show(config: Config, name: Name, by_external_id: options.ByExternalId = False, json: options.Json = False) -> None:
    """Show one person's fields and photos."""
    opened = open_gallery(config)
    person = opened.person(options.who(name, by_external_id))
    photos, record = opened.photos(person.id), opened.track_record(person.id)
    if json:
        say_json(
            person.as_json() | {"samples": [photo.as_json() for photo in photos], "track_record": record.as_json()}
        )
        return
    for key, value in person.as_json().items():
        if value:
            say(f"{key.replace('_', ' ').capitalize()}: {shown(value)}")
    if record.last_recognised:
        say(f"Last recognised: {record.last_recognised.astimezone():%Y-%m-%d %H:%M}")
    rows = [
        (p.id, p.source, p.quality and f"{p.quality:.2f}", f"{p.added.astimezone():%Y-%m-%d %H:%M}", p.origin)
        for p in photos
    ]
    say_table(("Photo", "Source", "Quality", "Added", "Origin"), rows)
    for advice in opened.advice(person.id):
        say(advice)


@shared.configured(shared.GALLERY)
def rename(
    config: Config,
    name: Name,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")],
    by_external_id: options.ByExternalId = False,
    namesake: options.Namesake = False,
) -> None:
    """Give a person another name."""
    opened = open_gallery(config)
    say(f"Renamed to {opened.edit(options.who(name, by_external_id), name=new_name, namesake=namesake).name}")
    report_written(opened)


@shared.configured(shared.GALLERY)
@shared.with_details
def edit(
    config: Config,
    details: dict[str, Any],
    name: Name,
    no_expiry: Annotated[bool, typer.Option("--no-expiry", help="Match them for good.")] = False,
    by_external_id: options.ByExternalId = False,
) -> None:
    """Change a person's fields. Empty text clears one.

    Example: facesim gallery edit "Ada Lovelace" --expiry 2027-06-30
    """
    if not (details or no_expiry) or (details.get("expiry") and no_expiry):
        raise InvalidInputError("Give a field to change, such as --note, and at most one of --expiry and --no-expiry.")
    if no_expiry:
        details["expiry"] = None
    opened = open_gallery(config)
    saved = opened.edit(options.who(name, by_external_id), **details)
    say(f"Saved {saved.name}")
    if "consent" in details and not saved.consent and saved.photos:
        remark("That clears only the date. If they no longer agree, run `facesim gallery withdraw`.")
    report_written(opened)


@shared.configured(shared.GALLERY)
def merge(
    config: Config,
    source: Annotated[str, typer.Argument(metavar="NAME", help="Who goes.")],
    target: Annotated[str, typer.Argument(metavar="INTO", help="Who stays, and gets the photos.")],
    by_external_id: options.ByExternalId = False,
    yes: options.Yes = False,
) -> None:
    """Join two entries that are one person."""
    opened = open_gallery(config)
    going, staying = (opened.person(options.who(name, by_external_id)) for name in (source, target))
    for line in opened.preview_merge(going.id, staying.id).summary():
        remark(line)
    confirm(f"Give the photos of {going.label} to {staying.label}, and remove {going.label}?", yes)
    merged = opened.merge(going.id, staying.id)
    say(f"{merged.name} now has {counted(merged.photos, 'photo')}")
    report_written(opened)


@shared.configured(shared.GALLERY)
def remove(
    config: Config,
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...")] = None,
    photo: Annotated[list[int] | None, typer.Option(metavar="ID", help="Remove only this photo of one person.")] = None,
    expired: Annotated[bool, typer.Option("--expired", help="Remove everybody past their expiry.")] = False,
    learned: Annotated[
        bool, typer.Option("--learned", help="Remove only the learned photos, of these people or of everybody.")
    ] = False,
    by_external_id: options.ByExternalId = False,
    yes: options.Yes = False,
) -> None:
    """Erase people, or single photos, for good.

    Example: facesim gallery remove "Ada Lovelace" --yes
    """
    if learned and not (photo or expired):
        _remove_learned(open_gallery(config), [options.who(name, by_external_id) for name in names or []], yes)
        return
    if learned or bool(names) == expired or (photo and len(names or []) != 1):
        raise InvalidInputError("Give some names, or one name and --photo, or --expired, or --learned.")
    opened = open_gallery(config)
    chosen = (
        opened.people(expired=True)
        if expired
        else [opened.person(options.who(name, by_external_id)) for name in names or []]
    )
    few = 0 < len(chosen) <= _NAMES_ASKED_ABOUT
    whom = ", ".join(person.name for person in chosen) if few else counted(len(chosen), "person", "people")
    what = f"{counted(len(photo), 'photo')} of {whom}" if photo else whom
    if chosen:
        confirm(f"Erase {what} for good?", yes)
    if photo:
        opened.remove_photos(chosen[0].id, *photo)
    elif expired:
        if len(removed := opened.remove_expired(chosen)) < len(chosen):
            what = f"{counted(len(removed), 'person', 'people')}; the others were renewed or removed meanwhile"
    else:
        opened.remove(*(person.id for person in chosen))
    say(f"Removed {what}")
    report_written(opened)


def _remove_learned(opened: "Gallery", whom: list[str | ExternalId], yes: bool) -> None:
    chosen = [opened.person(who) for who in whom]
    confirm(f"Erase the learned photos of {', '.join(person.name for person in chosen) or 'everybody'}?", yes)
    erased = sum(opened.remove_learned(person.id) for person in chosen) if chosen else opened.remove_learned()
    say(f"Removed {counted(erased, 'learned photo')}")
    report_written(opened)


@shared.configured(shared.GALLERY)
def withdraw(
    config: Config, name: Name, by_external_id: options.ByExternalId = False, yes: options.Yes = False
) -> None:
    """Erase the face of somebody who withdraws their consent. They stay a member, with their visits.

    No photo of theirs is stored again until `gallery edit --consent` records that they agree.
    """
    opened = open_gallery(config)
    person = opened.person(options.who(name, by_external_id))
    if not person.withdrawn:
        confirm(f"Erase the face of {person.label}, with {counted(person.photos, 'photo')}, for good?", yes)
    say(f"{person.name} has no photo, and withdrew their consent on {opened.withdraw(person.id).withdrawn}")
    report_written(opened)
