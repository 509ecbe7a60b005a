"""The API's routes for people, the check-in log and attendance."""

import io
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from facesim.errors import InvalidInputError
from facesim.frontdesk.attendance_tables import write_attendance
from facesim.frontdesk.visit import Visit
from facesim.library.gallery import Only
from facesim.person import Person
from facesim.recognizer import Recognizer
from facesim.server import schemas
from facesim.server.auth import caller_of
from facesim.server.pools import WorkerPools
from facesim.server.schemas import schema_of

_Since = Annotated[str | None, Query(description="A day or a moment, such as 2026-12-01 or 2026-12-01T08:30.")]
_Until = Annotated[str | None, Query(description="A day is included whole.")]
_ONE_PERSON = "Say who it is with one of `person`, `person_id` and `external_id`."
_MEDIA_TYPES = {"csv": "text/csv", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}


def add_people_routes(router: APIRouter, recognizer: Recognizer, pools: WorkerPools) -> None:
    @router.get("/people", response_model=schema_of(schemas.People))
    @pools.reading
    def list_people(
        search: Annotated[str, Query(max_length=200, description="A part of a name.")] = "",
        external_id: Annotated[str | None, Query(description="Only the person with this external id.")] = None,
        group: Annotated[str | None, Query(max_length=200, description="Only the members of this group.")] = None,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
        only: Annotated[Only | None, Query(description="Only the people of this kind.")] = None,
    ) -> Any:
        """List the people by name, a page at a time."""
        filters: dict[str, Any] = {"group": group, "only": only, "external_id": external_id}
        people = recognizer.gallery.people(search, offset=offset, limit=limit, **filters)
        total = recognizer.gallery.count(search, **filters)
        return schemas.People(total, offset, limit, people).as_json()

    @router.get("/people/{id}", response_model=schema_of(schemas.PersonInFull))
    @pools.reading
    def read_person(request: Request, id: int) -> Any:
        """One person, with a list of their photos."""
        gallery = recognizer.acting_for(caller_of(request)).gallery
        person = gallery.person(id)
        samples = gallery.photos(id)
        track_record = gallery.track_record(id)
        return schemas.PersonInFull(**vars(person), samples=samples, track_record=track_record).as_json()

    @router.patch("/people/{id}", response_model=schema_of(Person))
    @pools.writing
    def edit_person(request: Request, id: int, changes: schemas.PersonChanges) -> Any:
        """Change the fields that are sent. Null clears one."""
        gallery = recognizer.acting_for(caller_of(request)).gallery
        person = gallery.edit(id, **changes.model_dump(exclude_unset=True))
        return person.as_json()

    @router.post("/people/{id}/withdraw", response_model=schema_of(schemas.Removal))
    @pools.writing
    def withdraw_consent(request: Request, id: int) -> Any:
        """Erase a person's face, and keep them and their visits. No photo is stored until `consent` is set again."""
        recognizer.acting_for(caller_of(request)).gallery.withdraw(id)
        return {"id": id, "erasure_pending": recognizer.gallery.erasure_pending}

    @router.delete("/people/{id}", response_model=schema_of(schemas.Removal))
    @pools.writing
    def remove_person(request: Request, id: int) -> Any:
        """Erase a person, with their photos and their visits."""
        recognizer.acting_for(caller_of(request)).gallery.remove(id)
        return {"id": id, "erasure_pending": recognizer.gallery.erasure_pending}

    @router.delete("/people/{id}/photos/{photo_id}", response_model=schema_of(schemas.Removal))
    @pools.writing
    def remove_photo(request: Request, id: int, photo_id: int) -> Any:
        """Erase one photo. The person stays, even if it was their last."""
        recognizer.acting_for(caller_of(request)).gallery.remove_photos(id, photo_id)
        return {"id": photo_id, "erasure_pending": recognizer.gallery.erasure_pending}


def add_log_routes(router: APIRouter, recognizer: Recognizer, pools: WorkerPools) -> None:
    @router.get("/log", response_model=schema_of(schemas.Log))
    @pools.reading
    def read_log(
        request: Request,
        since: _Since = None,
        until: _Until = None,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
        limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    ) -> Any:
        """List the visits, the newest first, a page at a time."""
        gallery = recognizer.acting_for(caller_of(request)).gallery
        oldest_first = gallery.visits(since, until, latest=limit, skip=offset)
        total = gallery.count_visits(since, until)
        return schemas.Log(total, offset, limit, oldest_first[::-1]).as_json()

    @router.post("/checkin", response_model=schema_of(Visit))
    @pools.writing
    def check_in(request: Request, entry: schemas.CheckIn) -> Any:
        """Check somebody in by hand, by default now, or excuse their absence. No event is sent."""
        people = schemas.people_named_in(entry)
        if len(people) != 1:
            raise InvalidInputError(_ONE_PERSON)
        gallery = recognizer.acting_for(caller_of(request)).gallery
        return gallery.check_in(people[0], excused=entry.excused, **_when_and_why(entry)).as_json()

    @router.patch("/log/{visit_id}", response_model=schema_of(Visit))
    @pools.writing
    def correct_visit(request: Request, visit_id: int, changes: schemas.VisitChanges) -> Any:
        """Change a visit's times or reason, or give it to the right person. It then counts as made by hand."""
        people = schemas.people_named_in(changes)
        if len(people) > 1:
            raise InvalidInputError(_ONE_PERSON)
        who = people[0] if people else None
        gallery = recognizer.acting_for(caller_of(request)).gallery
        return gallery.correct_visit(visit_id, who=who, **_when_and_why(changes)).as_json()

    @router.delete("/log/{visit_id}", response_model=schema_of(schemas.Removal))
    @pools.writing
    def remove_visit(request: Request, visit_id: int) -> Any:
        """Erase one row of the log, and any photo that was kept from that visit."""
        recognizer.acting_for(caller_of(request)).gallery.remove_visit(visit_id)
        return {"id": visit_id, "erasure_pending": recognizer.gallery.erasure_pending}

    @router.get(
        "/attendance",
        response_model=schema_of(schemas.Attendance),
        responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
    )
    @pools.reading
    def read_attendance(
        request: Request,
        since: _Since = None,
        until: _Until = None,
        group: Annotated[str | None, Query(max_length=200, description="Only the members of this group.")] = None,
        timezone: Annotated[str | None, Query(description="Such as Europe/Paris. By default, the server's.")] = None,
        format: Literal["json", "csv", "xlsx"] = "json",
        person_id: Annotated[int | None, Query(description="Only this person.")] = None,
        day_starts: Annotated[str | None, Query(description="Such as 18:00, for night shifts.")] = None,
    ) -> Any:
        """Say who came on each day, with first in and last out, and who did not. By default, today."""
        gallery = recognizer.acting_for(caller_of(request)).gallery
        result = gallery.attendance(since, until, group=group, zone=timezone, person=person_id, day_starts=day_starts)
        if format == "json":
            attendance = schemas.Attendance(result.rows, result.zone_name(), result.notes, result.totals)
            return attendance.as_json(result.zone)
        file = io.BytesIO()
        name = f"attendance.{format}"
        write_attendance(file, name, result)
        headers = {"Content-Disposition": f"attachment; filename={name}"}
        return Response(file.getvalue(), headers=headers, media_type=_MEDIA_TYPES[format])


def _when_and_why(entry: schemas.VisitChanges) -> dict[str, Any]:
    return {"at": entry.at, "until": entry.until, "reason": entry.reason, "zone": entry.timezone}
