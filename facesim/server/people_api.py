"""The API's routes for managing people."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request

from facesim.errors import NotFoundError
from facesim.recognizer import Recognizer
from facesim.server import shapes
from facesim.server.gate import caller_of
from facesim.server.lanes import Lanes


def add_routes(router: APIRouter, recognizer: Recognizer, lanes: Lanes) -> None:
    @router.get("/people", response_model=shapes.People)
    @lanes.reading
    def list_people(
        search: Annotated[str, Query(max_length=200, description="A part of a name.")] = "",
        external_id: Annotated[str | None, Query(description="Only the person with this external id.")] = None,
        group: Annotated[str | None, Query(max_length=200, description="Only the members of this group.")] = None,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> Any:
        """List the people by name, a page at a time."""
        gallery, found = recognizer.gallery, []
        if external_id is None:
            found, total = (
                gallery.people(search, offset=offset, limit=limit, group=group),
                gallery.count(search, group=group),
            )
        else:
            with suppress(NotFoundError):
                found = [gallery.person_with(external_id)]
            found, total = found[offset:], len(found)
        return {"people": [person.as_json() for person in found], "total": total, "offset": offset, "limit": limit}

    @router.get("/people/{id}", response_model=shapes.PersonInFull)
    @lanes.reading
    def read_person(id: int) -> Any:
        """One person, with a list of their photos."""
        gallery = recognizer.gallery
        return gallery.person(id).as_json() | {"samples": [photo.as_json() for photo in gallery.photos(id)]}

    @router.patch("/people/{id}", response_model=shapes.Person)
    @lanes.writing
    def edit_person(request: Request, id: int, changes: shapes.PersonChanges) -> Any:
        """Change the fields that are sent. Null clears one."""
        return (
            recognizer.acting_for(caller_of(request))
            .gallery.edit(id, **changes.model_dump(exclude_unset=True))
            .as_json()
        )

    @router.delete("/people/{id}", response_model=shapes.Removal)
    @lanes.writing
    def remove_person(request: Request, id: int) -> Any:
        """Erase a person, with their photos and their visits."""
        recognizer.acting_for(caller_of(request)).gallery.remove(id)
        return {"id": id, "erasure_pending": recognizer.gallery.erasure_pending}

    @router.delete("/people/{id}/photos/{photo_id}", response_model=shapes.Removal)
    @lanes.writing
    def remove_photo(request: Request, id: int, photo_id: int) -> Any:
        """Erase one photo. The person stays, even if it was their last."""
        recognizer.acting_for(caller_of(request)).gallery.remove_photos(id, photo_id)
        return {"id": photo_id, "erasure_pending": recognizer.gallery.erasure_pending}
