"""Deleting what is past its time, without believing a clock that has jumped.

Nothing is deleted by the time that the clock shows now. A reading is noted, and is trusted only once the clock has run
on from it for a while. Until then, what seems outdated is merely hidden.
"""

from datetime import UTC, datetime, timedelta

from facesim.access import history
from facesim.database.transaction import Transaction
from facesim.frontdesk import outbox, visits

TRUSTED_AFTER = timedelta(hours=2)
# A reading that is followed by a longer gap may be the first of two jumps.
_MAX_GAP = timedelta(days=31)
_TABLES = (visits, outbox, history)


def is_due(transaction: Transaction) -> bool:
    """Return whether `prune` has anything to do."""
    now = datetime.now(UTC)
    state = transaction.state
    if now < state.clock_read - TRUSTED_AFTER:
        return True
    as_of = now if now - state.clock_read >= TRUSTED_AFTER else transaction.trusted_time
    return any(table.has_outdated(transaction, as_of) for table in _TABLES)


def prune(transaction: Transaction) -> None:
    """Advance the trusted time if the clock has run on steadily, and delete what is outdated by that time."""
    now = datetime.now(UTC)
    state = transaction.state
    if TRUSTED_AFTER <= now - state.clock_read <= _MAX_GAP:
        state.clock_trusted = state.clock_read
    if abs(now - state.clock_read) >= TRUSTED_AFTER:
        state.clock_read = now
    for table in _TABLES:
        table.prune(transaction, transaction.trusted_time)
