"""The API's routes for the check-in log and for attendance."""

import io
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from facesim.recognizer import Recognizer
from facesim.server import shapes
from facesim.server.gate import caller_of
from facesim.server.lanes import Lanes
from facesim.tables.records import write_attendance

_Since = Annotated[str | None, Query(description="A day or a moment, such as 2026-12-01 or 2026-12-01T08:30.")]
_Until = Annotated[str | None, Query(description="A day is included whole.")]
_TYPES = {"csv": "text/csv", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}


def add_routes(router: APIRouter, recognizer: Recognizer, lanes: Lanes) -> None:
    @router.get("/log", response_model=shapes.Log)
    @lanes.reading
    def read_log(
        since: _Since = None,
        until: _Until = None,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
        limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    ) -> Any:
        """List the visits, the newest first, a page at a time."""
        gallery = recognizer.gallery
        visits = [visit.as_json() for visit in reversed(gallery.visits(since, until, latest=limit, skip=offset))]
        return {"visits": visits, "total": gallery.count_visits(since, until), "offset": offset, "limit": limit}

    @router.delete("/log/{visit_id}", response_model=shapes.Removal)
    @lanes.writing
    def remove_visit(request: Request, visit_id: int) -> Any:
        """Erase one row of the log."""
        recognizer.acting_for(caller_of(request)).gallery.remove_visit(visit_id)
        return {"id": visit_id, "erasure_pending": recognizer.gallery.erasure_pending}

    @router.get(
        "/attendance",
        response_model=shapes.Attendance,
        responses={200: {"content": {kind: {} for kind in _TYPES.values()}}},
    )
    @lanes.reading
    def read_attendance(
        since: _Since = None,
        until: _Until = None,
        group: Annotated[str | None, Query(max_length=200, description="Only the members of this group.")] = None,
        timezone: Annotated[str | None, Query(description="Such as Europe/Paris. By default, the server's.")] = None,
        format: Literal["json", "csv", "xlsx"] = "json",
    ) -> Any:
        """Say who came on each day, with first in and last out, and who did not. By default, today."""
        result = recognizer.gallery.attendance(since, until, group=group, zone=timezone)
        if format == "json":
            return {
                "rows": [row.as_json() for row in result.rows],
                "timezone": result.zone_name(),
                "notes": result.notes,
            }
        write_attendance(file := io.BytesIO(), name := f"attendance.{format}", result)
        return Response(file.getvalue(), 200, {"Content-Disposition": f"attachment; filename={name}"}, _TYPES[format])
