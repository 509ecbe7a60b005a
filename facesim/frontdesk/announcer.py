"""What one camera tells the receivers: for each stay one arrival and one departure, also across a crash."""

import math
import time as clock
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from facesim.frontdesk import departures
from facesim.frontdesk.pending import Announcement, Pending, new_event_id
from facesim.frontdesk.writes import Write
from facesim.gallery.store import Store
from facesim.video.events import Event

# Whoever is named this soon after a session's first frame was there when it began.
_AT_THE_START_SECONDS = 5


@dataclass
class _OwedDeparture:
    """The departure that the receivers must still get for an arrival that they were told of."""

    event_id: str
    noted_at: float = -math.inf


class Announcer:
    """Turns one camera's events into announcements for the receivers."""

    def __init__(self, store: Store, channels: tuple[str, ...], *, with_strangers: bool) -> None:
        self._store = store
        self._channels = channels
        self._with_strangers = with_strangers
        self._in_view = store.gallery.shared(Pending).in_view
        self._owed: dict[int, _OwedDeparture] = {}
        self._began_at: float | None = None

    def take(self, events: list[Event], in_view: list[Event]) -> tuple[list[Announcement], list[Write]]:
        """Take one frame's events. Return the announcements to send, and the writes to store with them."""
        now = clock.monotonic()
        self._began_at = self._began_at or now
        is_starting = now - self._began_at < _AT_THE_START_SECONDS
        announcements: list[Announcement] = []
        for event in events:
            if self._channels and (event.identity or self._with_strangers):
                announcements.extend(self._announcements(event, is_starting=is_starting))

        writes: list[Write] = []
        staying = {sighting.stay: sighting for sighting in in_view}
        for stay, owed in list(self._owed.items()):
            if stay not in staying:
                del self._owed[stay]
                self._in_view.pop(owed.event_id, None)
                continue
            self._in_view[owed.event_id] = now
            if now - owed.noted_at >= departures.NOTED_EVERY_SECONDS:
                owed.noted_at = now
                departure = replace(staying[stay], type="departure")
                writes.append(partial(departures.note, departure=self._announcement(departure, owed.event_id)))
        return announcements, writes

    def _announcements(self, event: Event, *, is_starting: bool) -> Iterator[Announcement]:
        if event.type == "departure":
            owed = self._owed.get(event.stay, _OwedDeparture(new_event_id()))
            yield self._announcement(event, owed.event_id)
            return
        arrival = self._announcement(event, new_event_id())
        # A killed app may still owe this person's departure. Either that stay is resumed, or it is ended first.
        unwatched = departures.unwatched(self._store) if event.identity else []
        for departure, age in unwatched:
            if departure.person_id != arrival.person_id or departure.fields["camera"] != event.camera:
                continue
            if is_starting and age < departures.RESUMED_WITHIN and departure.fields["outcome"] == event.outcome:
                self._owed[event.stay] = _OwedDeparture(departure.event_id)
                return
            yield departure
        self._owed[event.stay] = _OwedDeparture(new_event_id())
        yield arrival

    def _announcement(self, event: Event, event_id: str) -> Announcement:
        fields = {key: getattr(event, key) for key in ("type", "outcome", "score", "time", "warnings", "camera")}
        person_id = event.identity.id if event.identity else None
        return Announcement(event_id, self._channels, person_id, fields)
