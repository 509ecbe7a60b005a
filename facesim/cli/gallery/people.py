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
_DEFAULT_TABLE_ROWS = 1000
_ROWS_AT_ONCE = 50_000
_MAX_NAMES_IN_A_QUESTION = 5


@shared.configured(shared.GALLERY)
def list_people(
    config: Config,
    search: Annotated[
        str, typer.Option(metavar="TEXT", help="Only people whose name or external id has these words.")
    ] = "",
    expired: Annotated[bool, typer.Option("--expired", help="Only people who have expired.")] = False,
    group: Annotated[
        str | None, typer.Option("--group", metavar="GROUP", help="Only the members of this group.")
    ] = None,
    only: Annotated[
        Literal["without_face", "never_recognised", "often_by_hand", "poor_photos", "old_photos", "no_consent"] | None,
        typer.Option(
            metavar="KIND",
            help="Only people of one kind: without_face, never_recognised, often_by_hand, poor_photos (all are poor), "
            "old_photos (none was added in the last three years) or no_consent.",
        ),
    ] = None,
    offset: Annotated[int, typer.Option(metavar="N", min=0, max=10**12, help="Skip this many.")] = 0,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=10**12, help="List at most this many.  [default: 1000; all with --json]"),
    ] = None,
    json: options.Json = False,
) -> None:
    """List the people, by name."""
    gallery = open_gallery(config)
    wanted: dict[str, Any] = {"expired": expired, "group": group, "only": only}
    total = gallery.count(search, **wanted)
    if json:
        end = min(total, offset + (limit or total))
        for start in range(offset, end, _ROWS_AT_ONCE):
            for person in gallery.people(search, offset=start, limit=min(_ROWS_AT_ONCE, end - start), **wanted):
                say_json(person.as_json())
        return
    rows = []
    for person in gallery.people(search, offset=offset, limit=limit or _DEFAULT_TABLE_ROWS, **wanted):
        expiry = f"{person.expiry} (expired)" if person.expired else person.expiry
        rows.append((person.id, person.name, person.external_id, person.photos, expiry, shown(person.groups)))
    if rows:
        say_table(("Id", "Name", "External id", "Photos", "Expiry", "Groups"), rows)
    everybody = counted(total, "person", "people")
    remark(f"{len(rows):,} of {everybody}" if len(rows) < total else everybody)


@shared.configured(shared.GALLERY)
def show(config: Config, name: Name, by_external_id: options.ByExternalId = False, json: options.Json = False) -> None:
    """Show one person's details and photos."""
    gallery = open_gallery(config)
    person = gallery.person(options.who(name, by_external_id))
    photos = gallery.photos(person.id)
    record = gallery.track_record(person.id)
    if json:
        samples = [photo.as_json() for photo in photos]
        say_json(person.as_json() | {"samples": samples, "track_record": record.as_json()})
        return
    for key, value in person.as_json().items():
        if value:
            say(f"{key.replace('_', ' ').capitalize()}: {shown(value)}")
    if record.last_recognised:
        say(f"Last recognised: {record.last_recognised.astimezone():%Y-%m-%d %H:%M}")
    rows = []
    for photo in photos:
        quality = f"{photo.quality:.2f}" if photo.quality else photo.quality
        added = f"{photo.added.astimezone():%Y-%m-%d %H:%M}"
        rows.append((photo.id, photo.source, quality, added, photo.origin))
    say_table(("Photo", "Source", "Quality", "Added", "Origin"), rows)
    for advice in gallery.advice(person.id):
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
    gallery = open_gallery(config)
    renamed = gallery.edit(options.who(name, by_external_id), name=new_name, namesake=namesake)
    say(f"Renamed to {renamed.name}")
    report_written(gallery)


@shared.configured(shared.GALLERY)
@shared.with_details
def edit(
    config: Config,
    details: dict[str, Any],
    name: Name,
    no_expiry: Annotated[bool, typer.Option("--no-expiry", help="Remove the expiry date.")] = False,
    by_external_id: options.ByExternalId = False,
) -> None:
    """Change a person's details. To clear a detail, give it an empty text.

    Example: facesim gallery edit "Ada Lovelace" --expiry 2027-06-30
    """
    if not (details or no_expiry) or (details.get("expiry") and no_expiry):
        raise InvalidInputError("Give a field to change, such as --note, and at most one of --expiry and --no-expiry.")
    if no_expiry:
        details["expiry"] = None
    gallery = open_gallery(config)
    saved = gallery.edit(options.who(name, by_external_id), **details)
    say(f"Saved {saved.name}")
    if "consent" in details and not saved.consent and saved.photos:
        remark("This cleared only the date of consent. If they no longer agree, run `facesim gallery withdraw`.")
    report_written(gallery)


@shared.configured(shared.GALLERY)
def merge(
    config: Config,
    source: Annotated[str, typer.Argument(metavar="NAME", help="The entry that is removed.")],
    target: Annotated[str, typer.Argument(metavar="INTO", help="The entry that stays, and gets the photos.")],
    by_external_id: options.ByExternalId = False,
    yes: options.Yes = False,
) -> None:
    """Merge two entries that are the same person."""
    gallery = open_gallery(config)
    going = gallery.person(options.who(source, by_external_id))
    staying = gallery.person(options.who(target, by_external_id))
    for line in gallery.preview_merge(going.id, staying.id).summary():
        remark(line)
    confirm(f"Give the photos of {going.label} to {staying.label}, and remove {going.label}?", yes)
    merged = gallery.merge(going.id, staying.id)
    say(f"{merged.name} now has {counted(merged.photos, 'photo')}")
    report_written(gallery)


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
    named = [options.who(name, by_external_id) for name in names or []]
    if learned and not (photo or expired):
        _remove_learned(open_gallery(config), named, yes)
        return
    if learned or bool(named) == expired or (photo and len(named) != 1):
        raise InvalidInputError("Give some names, or one name and --photo, or --expired, or --learned.")
    gallery = open_gallery(config)
    chosen = gallery.people(expired=True) if expired else [gallery.person(who) for who in named]
    few = 0 < len(chosen) <= _MAX_NAMES_IN_A_QUESTION
    whom = ", ".join(person.label for person in chosen) if few else counted(len(chosen), "person", "people")
    what = f"{counted(len(photo), 'photo')} of {whom}" if photo else whom
    if chosen:
        confirm(f"Erase {what} for good?", yes)
    if photo:
        gallery.remove_photos(chosen[0].id, *photo)
    elif expired:
        removed = gallery.remove_expired(chosen)
        if len(removed) < len(chosen):
            what = f"{counted(len(removed), 'person', 'people')}; the others were renewed or removed meanwhile"
    else:
        gallery.remove(*(person.id for person in chosen))
    say(f"Removed {what}")
    report_written(gallery)


def _remove_learned(gallery: "Gallery", whom: list[str | ExternalId], yes: bool) -> None:
    chosen = [gallery.person(who) for who in whom]
    names = ", ".join(person.name for person in chosen)
    confirm(f"Erase the learned photos of {names or 'everybody'}?", yes)
    erased = sum(gallery.remove_learned(person.id) for person in chosen) if chosen else gallery.remove_learned()
    say(f"Removed {counted(erased, 'learned photo')}")
    report_written(gallery)


@shared.configured(shared.GALLERY)
def withdraw(
    config: Config, name: Name, by_external_id: options.ByExternalId = False, yes: options.Yes = False
) -> None:
    """Erase the face of somebody who withdraws their consent. They stay a member, with their visits.

    No photo of theirs is stored again until `gallery edit --consent` records that they agree.
    """
    gallery = open_gallery(config)
    person = gallery.person(options.who(name, by_external_id))
    if not person.withdrawn:
        confirm(f"Erase the face of {person.label}, with {counted(person.photos, 'photo')}, for good?", yes)
    withdrawn_on = gallery.withdraw(person.id).withdrawn
    say(f"{person.name} has no photo, and withdrew their consent on {withdrawn_on}")
    report_written(gallery)
