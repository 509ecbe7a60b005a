"""Turning any result, or many, into JSON or a data frame."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from facesim.errors import FacesimError, InvalidInputError
from facesim.matching.candidates import Candidate, Identity
from facesim.matching.thresholds import Threshold

_CORNERS = ("x1", "y1", "x2", "y2")


def to_json(results: object, *, indent: int | None = None) -> str:
    """With the keys that the command line and the API give. Many results make a list."""
    return json.dumps(_plain(results), indent=indent)


def to_frame(results: object) -> Any:
    """A pandas data frame, with a row for each result, or for each face where a result has several."""
    import pandas

    return pandas.json_normalize(list(_rows(_plain(results))))


def _plain(result: object) -> Any:
    if isinstance(result, FacesimError):
        return {"error": {"code": result.code, "message": str(result)}}
    if isinstance(result, np.ndarray):
        return {"vector": result.tolist()}
    if hasattr(result, "as_json"):
        return result.as_json()
    if isinstance(result, Candidate | Identity | Threshold):
        return dict(vars(result))
    if hasattr(result, "rows"):
        return _plain(result.rows)
    if isinstance(result, Iterable) and not isinstance(result, str | bytes):
        return [_plain(one) for one in result]
    raise InvalidInputError(f"A {type(result).__name__} has no form in JSON.")


def _rows(plain: Any) -> Iterator[dict[str, Any]]:
    if isinstance(plain, list):
        for one in plain:
            yield from _rows(one or {})
        return
    # A photo without a face keeps a row, so that nothing drops out of a table unseen.
    for face in plain.pop("faces", None) or [{}]:
        row = plain | face
        if "box" in row:
            row |= dict(zip(_CORNERS, row.pop("box"), strict=True))
        yield row
