"""The one JSON form of each record. The commands print it, and the API's description is made from it."""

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
    """The keys that are left out unless the attribute beside them is set."""

    @classmethod
    @cache
    def json_paths(cls) -> dict[str, str]:
        """Each key, with the path of the attribute that holds its value."""
        every_field = [field.name for field in fields(cast(Any, cls))]
        paths = []
        for key in cls.JSON_KEYS:
            paths += every_field if key == "*" else [key]
        return {path.rpartition(".")[2]: path for path in paths}

    def as_json(self, zone: tzinfo | None = None) -> dict[str, Any]:
        """Without a `zone`, times are in the machine's own."""
        return {
            key: _plain(attrgetter(path)(self), zone)
            for key, path in self.json_paths().items()
            if key not in self.JSON_ONLY_WITH or getattr(self, self.JSON_ONLY_WITH[key])
        }


def _plain(value: Any, zone: tzinfo | None) -> Any:
    if isinstance(value, Record):
        return value.as_json(zone)
    if isinstance(value, list | tuple):
        return [_plain(one, zone) for one in value]
    if isinstance(value, datetime):
        return value.astimezone(zone).isoformat(timespec="seconds")
    return value.isoformat() if isinstance(value, date) else value.tolist() if hasattr(value, "tolist") else value
