"""facesim log, checkin, attendance and history"""

from pathlib import Path
from typing import Annotated

import typer

from facesim.access.authors import author_of
from facesim.cli import options, shared
from facesim.cli.console import confirm, remark, say, say_json, say_table
from facesim.cli.opening import open_gallery, report_written
from facesim.config import Config
from facesim.disk import check_outputs, replacing
from facesim.errors import InvalidInputError
from facesim.words import counted


@shared.configured(shared.GALLERY)
def log(
    config: Config,
    since: options.Since = None,
    until: options.Until = None,
    out: options.TableOut = None,
    remove: Annotated[int | None, typer.Option(metavar="VISIT", help="Erase the visit with this number.")] = None,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Show who checked in, at a camera or by hand, and when. Dates are in local time.

    Example: facesim log --since 2026-12-01 --out log.csv
    """
    gallery = open_gallery(config)
    if remove is not None:
        visit = gallery.visit(remove)
        what = f"the visit of {visit.name} at {visit.as_json()['time']}"
        confirm(f"Erase {what}?", yes)
        gallery.remove_visit(remove)
        say(f"Removed {what}")
        report_written(gallery)
        return
    check_outputs([out], Path(gallery.place).glob("gallery.db*"))
    visits = gallery.visits(since, until)
    if not gallery.settings.log:
        remark("The check-in log is off. Turn it on with `facesim gallery settings --log`.")
    rows = (visit.as_json() for visit in visits)
    if out:
        from facesim.frontdesk.log_table import write_visits

        with replacing(out) as file:
            write_visits(file, out, visits)
        remark(f"Wrote {counted(len(visits), 'visit')} to {out}")
    elif json:
        for row in rows:
            say_json(row)
    elif visits:
        shown = (
            (
                row["time"],
                row["name"],
                row["external_id"],
                None if visit.score is None else f"{visit.score:.3f}",
                row["camera"],
                row["last_seen"],
                row["visit_id"],
                visit.mark,
            )
            for visit, row in zip(visits, rows, strict=True)
        )
        say_table(("Time", "Name", "External id", "Score", "Camera", "Last seen", "Visit", ""), shown)


@shared.configured(shared.GALLERY)
def checkin(
    config: Config,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When they arrived, such as 08:30 or 2026-12-01T08:30.  [default: now]"),
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="When they left, or the last excused day.")] = None,
    excused: Annotated[bool, typer.Option("--excused", help="Excuse their absence, for whole days.")] = False,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="A note that is shown with the visit.")] = None,
    correct: Annotated[
        int | None,
        typer.Option(
            metavar="VISIT", help="Correct the visit with this number: assign it to NAME, and set any given times."
        ),
    ] = None,
    timezone: options.Timezone = None,
    by_external_id: options.ByExternalId = False,
    json: options.Json = False,
) -> None:
    """Check somebody in by hand, excuse their absence, or correct a visit. No event is sent.

    Example: facesim checkin "Ada Lovelace" --at 08:30 --until 12:00 --reason "The camera was down"
    """
    from facesim.frontdesk.excuses import overlap_notice
    from facesim.spans import zone_of

    gallery = open_gallery(config)
    who = options.who(name, by_external_id)
    if correct is None:
        visit = gallery.check_in(who, at=at, until=until, excused=excused, reason=reason, zone=timezone)
    elif excused and not gallery.visit(correct).excused:
        raise InvalidInputError("A visit cannot become an excused absence. Remove it with `facesim log --remove`.")
    else:
        visit = gallery.correct_visit(correct, who=who, at=at, until=until, reason=reason, zone=timezone)
    zone = zone_of(timezone)
    if json:
        say_json(visit.as_json())
    else:
        say(f"Visit {visit.visit_id}: {visit.summary(zone)}")
    if visit.excused_from and visit.excused_to:
        visits = gallery.visits_of(visit.id, visit.excused_from, visit.excused_to, zone=zone)
        if notice := overlap_notice(visits, visit.excused_from, visit.excused_to, zone):
            remark(notice)
    report_written(gallery)


@shared.configured(shared.GALLERY)
def attendance(
    config: Config,
    since: options.Since = None,
    until: options.Until = None,
    group: Annotated[
        str | None, typer.Option("--group", metavar="GROUP", help="Only the members of this group.")
    ] = None,
    timezone: options.Timezone = None,
    day_starts: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When a day begins, such as 18:00 for night shifts.  [default: midnight]"),
    ] = None,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person.")] = None,
    summary: Annotated[
        bool, typer.Option("--summary", help="Show one row for each person, with their totals.")
    ] = False,
    by_external_id: options.ByExternalId = False,
    out: options.TableOut = None,
    json: options.Json = False,
) -> None:
    """Show who came on each day, with their hours, and who did not. By default, today.

    Example: facesim attendance --since 2026-12-01 --group Staff --out december.xlsx
    """
    from facesim.frontdesk.attendance_tables import TOTALS, status_of, times_of, write_attendance, write_summary

    gallery = open_gallery(config)
    who = None if person is None else options.who(person, by_external_id)
    check_outputs([out], Path(gallery.place).glob("gallery.db*"))
    result = gallery.attendance(since, until, group=group, zone=timezone, person=who, day_starts=day_starts)
    lines = result.totals if summary else result.rows
    if out:
        write = write_summary if summary else write_attendance
        with replacing(out) as file:
            write(file, out, result)
        remark(f"Wrote {counted(len(lines), 'row')} to {out}")
    elif json:
        for line in lines:
            say_json(line.as_json())
    elif lines and summary:
        totals = []
        for total in result.totals:
            figures = [getattr(total, key) for key in TOTALS]
            totals.append((total.person.name, total.person.external_id, *figures))
        say_table(("Name", "External id", *TOTALS.values()), totals)
    elif lines:
        shown = (
            (
                row.day,
                row.person.name,
                row.person.external_id,
                status_of(row),
                *times_of(result, row),
                row.hours,
                row.note,
            )
            for row in result.rows
        )
        say_table(("Date", "Name", "External id", "Status", "First in", "Last out", "Hours", "Note"), shown)
    for note in result.notes:
        remark(note)
    remark(f"Times are in {result.zone_name()}.")


@shared.configured(shared.GALLERY)
def history(
    config: Config,
    since: options.Since = None,
    until: options.Until = None,
    person_id: Annotated[
        int | None, typer.Option(metavar="ID", help="Only changes to the person with this id.")
    ] = None,
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only changes to the person with this name.")
    ] = None,
    key: Annotated[str | None, typer.Option(metavar="NAME", help="Only changes made with this access key.")] = None,
    by_external_id: options.ByExternalId = False,
    json: options.Json = False,
) -> None:
    """Show who changed or exported what, and when.

    Example: facesim history --since 2026-12-01
    """
    gallery = open_gallery(config)
    if person is not None and person_id is not None:
        raise InvalidInputError("Give --person or --person-id, not both.")
    if person is not None:
        person_id = gallery.person(options.who(person, by_external_id)).id
    entries = gallery.history(since, until, person_id=person_id, key=key)
    if json:
        for entry in entries:
            say_json(entry.as_json())
    elif entries:
        rows = ((entry.as_json()["time"], author_of(entry.key), entry.person, entry.what) for entry in entries)
        say_table(("Time", "By", "Person", "What"), rows)
    remark(f"{counted(len(entries), 'entry', 'entries')}, kept for {counted(gallery.settings.history_days, 'day')}")
