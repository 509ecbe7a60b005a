"""Converting results to JSON or a data frame."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from facesim.errors import FacesimError, InvalidInputError

_CORNERS = ("x1", "y1", "x2", "y2")


def to_json(results: object, *, indent: int | None = None) -> str:
    """Convert results to JSON, with the same keys as the command line and the HTTP API.

    Args:
        results: A result, person, visit, event, vector or error. An iterable of them becomes a list.
        indent: How many spaces to indent by. The default is a single line.

    Returns:
        The JSON text.

    Raises:
        InvalidInputError: One of the objects has no JSON form.

    Example:
        >>> print(to_json(recognizer.verify("ada.jpg", "door.jpg"), indent=2))
    """
    return json.dumps(_plain(results), indent=indent)


def to_frame(results: object) -> Any:
    """Convert results to a pandas data frame.

    Args:
        results: Anything that `to_json` takes.

    Returns:
        A data frame with a row for each result, or for each face where a result has several.

    Raises:
        InvalidInputError: One of the objects has no JSON form.

    Example:
        >>> to_frame(recognizer.identify_many(["ada.jpg", "door.jpg"])).to_csv("faces.csv")
    """
    import pandas

    return pandas.json_normalize(list(_rows(_plain(results))))


def _plain(result: object) -> Any:
    if isinstance(result, FacesimError):
        return {"error": {"code": result.code, "message": str(result)}}
    if isinstance(result, np.ndarray):
        return {"vector": result.tolist()}
    if hasattr(result, "as_json"):
        return result.as_json()
    if hasattr(result, "rows"):
        return _plain(result.rows)
    if isinstance(result, Iterable) and not isinstance(result, str | bytes):
        return [_plain(item) for item in result]
    raise InvalidInputError(f"A {type(result).__name__} has no form in JSON.")


def _rows(plain: Any) -> Iterator[dict[str, Any]]:
    if isinstance(plain, list):
        for item in plain:
            yield from _rows(item or {})
        return
    # A photo without a face keeps a row, so that nothing drops out of a table unseen.
    for face in plain.pop("faces", None) or [{}]:
        row = plain | face
        if "box" in row:
            row |= dict(zip(_CORNERS, row.pop("box"), strict=True))
        yield row
