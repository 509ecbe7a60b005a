"""The ids of rows."""

from numbers import Integral

from facesim.errors import InvalidInputError

MAX_ID = 2**62


def is_valid_id(value: int) -> bool:
    """Return whether a row could have this id. Values such as 1.9 and True would pass for 1, so they raise."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InvalidInputError(f"An id is a whole number, not a {type(value).__name__}.")
    return 0 < value < MAX_ID
