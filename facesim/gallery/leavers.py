"""People who are no longer on the roster."""

from datetime import date, timedelta

from facesim.gallery import people
from facesim.gallery.database.schema import leavers
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.person import Person


def expire(transaction: Transaction, person: Person) -> None:
    """As of yesterday. The expiry that they had is kept for their return, unless somebody edits it meanwhile."""
    if not person.expired:
        people.edit(transaction, person.id, {"expiry": date.today() - timedelta(days=1)})
        transaction.execute(leavers.insert(), {"person_id": person.id, "earlier_expiry": person.expiry})


def earlier_expiries(transaction: Transaction) -> dict[int, date | None]:
    return {row.person_id: row.earlier_expiry for row in transaction.execute(leavers.select())}
