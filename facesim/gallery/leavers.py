"""People who have left by the roster."""

from datetime import date, timedelta

from facesim.gallery import people
from facesim.gallery.database.schema import leavers
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.person import Person


def expire(transaction: Transaction, person: Person) -> None:
    """As of yesterday."""
    if not person.expired:
        earlier = earlier_expiries(transaction, person.id).get(person.id, person.expiry)
        people.edit(transaction, person.id, {"expiry": date.today() - timedelta(days=1)})
        keep_for_their_return(transaction, person.id, earlier)


def keep_for_their_return(transaction: Transaction, person_id: int, expiry: date | None) -> None:
    """Remember the expiry that they would have, had they not left. It is forgotten when somebody edits theirs."""
    transaction.execute(leavers.delete().where(leavers.c.person_id == person_id))
    transaction.execute(leavers.insert(), {"person_id": person_id, "earlier_expiry": expiry})


def earlier_expiries(transaction: Transaction, only: int | None = None) -> dict[int, date | None]:
    query = leavers.select() if only is None else leavers.select().where(leavers.c.person_id == only)
    return {row.person_id: row.earlier_expiry for row in transaction.execute(query)}
