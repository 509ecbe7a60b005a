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
class _Owed:
    event_id: str
    noted_at: float = -math.inf


class Announcer:
    def __init__(self, store: Store, channels: tuple[str, ...], *, with_strangers: bool) -> None:
        self._store, self._channels, self._with_strangers = store, channels, with_strangers
        self._in_view, self._owed = store.gallery.shared(Pending).in_view, dict[int, _Owed]()
        self._began_at: float | None = None

    def take(self, events: list[Event], in_view: list[Event]) -> tuple[list[Announcement], list[Write]]:
        """It is called for each frame. Gives what is to be sent, and what is to be stored beside that."""
        now, writes = clock.monotonic(), list[Write]()
        self._began_at = self._began_at or now
        wanted = (event for event in events if self._channels and (event.identity or self._with_strangers))
        is_starting = now - self._began_at < _AT_THE_START_SECONDS
        sent = [one for event in wanted for one in self._announcements(event, is_starting=is_starting)]
        staying = {sighting.stay: sighting for sighting in in_view}
        for stay, owed in list(self._owed.items()):
            if stay not in staying:
                self._in_view.pop(self._owed.pop(stay).event_id, None)
                continue
            self._in_view[owed.event_id] = now
            if now - owed.noted_at >= departures.NOTED_EVERY_SECONDS:
                owed.noted_at, departure = now, replace(staying[stay], type="departure")
                writes.append(partial(departures.note, departure=self._announcement(departure, owed.event_id)))
        return sent, writes

    def _announcements(self, event: Event, *, is_starting: bool) -> Iterator[Announcement]:
        if event.type == "departure":
            yield self._announcement(event, self._owed.get(event.stay, _Owed(new_event_id())).event_id)
            return
        arrival = self._announcement(event, new_event_id())
        for departure, age in departures.unwatched(self._store) if event.identity else ():
            if (departure.person_id, departure.fields["camera"]) == (arrival.person_id, event.camera):
                if is_starting and age < departures.RESUMED_WITHIN and departure.fields["outcome"] == event.outcome:
                    self._owed[event.stay] = _Owed(departure.event_id)
                    return
                yield departure
        self._owed[event.stay] = _Owed(new_event_id())
        yield arrival

    def _announcement(self, event: Event, event_id: str) -> Announcement:
        fields = {key: getattr(event, key) for key in ("type", "outcome", "score", "time", "warnings", "camera")}
        return Announcement(event_id, self._channels, event.identity.id if event.identity else None, fields)
