"""The departures that are owed to the receivers. If an app is killed, the next app resumes or sends its departures."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from facesim.database.schema import owed_departures as owed
from facesim.database.transaction import Transaction
from facesim.errors import GalleryError
from facesim.frontdesk import outbox
from facesim.frontdesk.pending import Announcement, Pending
from facesim.gallery.store import Store

NOTED_EVERY_SECONDS = 5
LAPSES_AFTER = timedelta(seconds=3 * NOTED_EVERY_SECONDS)
# After a longer break, somebody who is in view has come again.
RESUMED_WITHIN = timedelta(minutes=2)


def note(transaction: Transaction, departure: Announcement) -> None:
    """Store the departure as it would be sent if the visitor were not seen again."""
    transaction.execute(owed.delete().filter_by(event_id=departure.event_id))
    if outbox.may_be_stored(transaction, departure):
        row = {column: getattr(departure, column) for column in ("event_id", "channels", "person_id", "fields")}
        transaction.execute(owed.insert(), row | {"noted": datetime.now(UTC)})


def unwatched(store: Store) -> list[tuple[Announcement, timedelta]]:
    """Return the owed departures that no session of this process handles, each with the time since it was noted."""
    # The watched ids are read before and after the rows. The first read covers a departure that is stored meanwhile,
    # and the second covers a visitor who arrives meanwhile.
    watched = store.gallery.shared(Pending).watched()
    with store.reading() as transaction:
        rows = transaction.execute(owed.select().order_by(owed.c.noted)).all()
    watched |= store.gallery.shared(Pending).watched()
    return [
        (Announcement(row.event_id, row.channels, row.person_id, row.fields), abs(datetime.now(UTC) - row.noted))
        for row in rows
        if row.event_id not in watched
    ]


def queue_lapsed(store: Store, older_than: timedelta) -> None:
    """Queue the unwatched departures that were last noted more than `older_than` ago."""
    lapsed = [departure for departure, age in unwatched(store) if age > older_than]
    if not lapsed:
        return
    with suppress(GalleryError), store.writing(timeout=0) as transaction:
        for departure in lapsed:
            # Another receiver's thread may have queued it already.
            if transaction.execute(owed.select().filter_by(event_id=departure.event_id)).first():
                outbox.add(transaction, departure)
