"""The JSON form of each record. The commands print it, and the API's description is generated from it."""

from dataclasses import fields
from datetime import date, datetime, tzinfo
from functools import cache
from operator import attrgetter
from typing import Any, ClassVar, cast


class Record:
    """The base of a dataclass that has a JSON form."""

    JSON_KEYS: ClassVar[tuple[str, ...]] = ("*",)
    """Fields and properties, in order. A star stands for every field, and `person.name` gives the key `name`."""
    JSON_ONLY_WITH: ClassVar[dict[str, str]] = {}
    """Optional keys, each mapped to the attribute that must be set for the key to appear."""

    @classmethod
    @cache
    def json_paths(cls) -> dict[str, str]:
        """Return each JSON key, with the path of the attribute that holds its value."""
        every_field = [field.name for field in fields(cast(Any, cls))]
        paths = []
        for key in cls.JSON_KEYS:
            paths += every_field if key == "*" else [key]
        return {path.rpartition(".")[2]: path for path in paths}

    def as_json(self, zone: tzinfo | None = None) -> dict[str, Any]:
        """Return the record as a dictionary that `json.dumps` can write.

        Args:
            zone: The time zone in which times are written. The default is the machine's own.

        Returns:
            The record's keys and values. Nested records become dictionaries, arrays and tuples become lists, and
            dates and times become ISO 8601 text.
        """
        return {
            key: _json_value(attrgetter(path)(self), zone)
            for key, path in self.json_paths().items()
            if key not in self.JSON_ONLY_WITH or getattr(self, self.JSON_ONLY_WITH[key])
        }


def _json_value(value: Any, zone: tzinfo | None) -> Any:
    if isinstance(value, Record):
        return value.as_json(zone)
    if isinstance(value, list | tuple):
        return [_json_value(item, zone) for item in value]
    if isinstance(value, datetime):
        return value.astimezone(zone).isoformat(timespec="seconds")
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    return value
