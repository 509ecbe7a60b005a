"""facesim log"""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import remark, say_json, say_table
from facesim.cli.opening import open_gallery
from facesim.config import Config
from facesim.disk import check_outputs, replacing
from facesim.words import counted

_FORMATS = ["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"]


@shared.configured(shared.GALLERY)
def log(
    config: Config,
    since: Annotated[
        datetime | None, typer.Option(formats=_FORMATS, metavar="DATE", help="Such as 2026-12-01, in local time.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a .csv or an .xlsx.")] = None,
    json: options.Json = False,
) -> None:
    """Show who checked in at a live camera, and when.

    Example: facesim log --since 2026-12-01 --out log.csv
    """
    opened = open_gallery(config)
    check_outputs([out], Path(opened.place).glob("gallery.db*"))
    rows = [visit.as_json() for visit in opened.visits(since)]
    if not opened.settings.log:
        remark("The check-in log is off. Turn it on with `facesim gallery settings --log`.")
    if out:
        from facesim.tables.writing import write_visits

        with replacing(out, private=True) as file:
            write_visits(file, out, rows)
        remark(f"Wrote {counted(len(rows), 'visit')} to {out}")
    elif json:
        for row in rows:
            say_json(row)
    elif rows:
        shown = [(row["time"], row["name"], row["external_id"], f"{row['score']:.3f}") for row in rows]
        say_table(("Time", "Name", "External id", "Score"), shown)
