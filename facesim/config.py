"""Every option and environment variable. No other module reads the environment."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self, cast, get_args

import platformdirs

from facesim.errors import InvalidInputError

Device = Literal["cpu", "cuda"]
Precision = Literal["auto", "exact", "int8"]
MAX_WORKERS = 256
MAX_PHOTO_PIXELS = 250_000_000
DECODING_MEGABYTES, _MIN_DECODING_MEGABYTES = 600, 200


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Config:
    gallery: str | os.PathLike[str] | None = field(repr=False)
    """A folder, a PostgreSQL address (which may hold a password), or None for a gallery in memory."""
    default_gallery: str = field(repr=False)
    """The one to use where a gallery is needed and none was given."""
    models: Path
    cache: Path
    insightface_home: Path
    pack: str | None
    """None follows the gallery, as do `fmr` and `threshold`."""
    fmr: float | None
    threshold: float | None
    precision: Precision
    device: Device
    workers: int
    token: str = field(repr=False)
    kiosk_token: str = field(repr=False)
    hosts: tuple[str, ...]
    webhook_url: str = field(default="", repr=False)
    webhook_secret: str = field(default="", repr=False)
    mqtt_url: str = field(default="", repr=False)
    send_strangers: bool = False
    decoding_megabytes: int = DECODING_MEGABYTES
    passphrase: str = field(default="", repr=False)

    @property
    def channels(self) -> tuple[str, ...]:
        """The kinds of receiver that the app sends events to."""
        return tuple(name for name, url in (("webhook", self.webhook_url), ("mqtt", self.mqtt_url)) if url)

    @classmethod
    def resolve(
        cls,
        gallery: str | os.PathLike[str] | None = None,
        *,
        pack: str | None = None,
        models: str | os.PathLike[str] | None = None,
        fmr: float | None = None,
        threshold: float | None = None,
        precision: str | None = None,
        device: str = "cpu",
        workers: int | None = None,
    ) -> Self:
        """An argument comes first, then its environment variable, then the default."""
        variable = os.environ.get
        precision = precision or variable("FACESIM_PRECISION") or "auto"
        for what, value, choices in (("precision", precision, Precision), ("device", device, Device)):
            if value not in get_args(choices):
                raise InvalidInputError(f"The {what} is one of {', '.join(get_args(choices))}, not {value!r}.")
        if workers is not None and not 1 <= workers <= MAX_WORKERS:
            raise InvalidInputError(f"The number of workers runs from 1 to {MAX_WORKERS}, not {workers}.")
        megabytes = variable("FACESIM_DECODING_MB", "").strip() or str(DECODING_MEGABYTES)
        if not megabytes.isdecimal() or int(megabytes) < _MIN_DECODING_MEGABYTES:
            raise InvalidInputError(f"FACESIM_DECODING_MB is a number from {_MIN_DECODING_MEGABYTES} up.")
        cache = platformdirs.user_cache_path("facesim", appauthor=False)
        models = models or variable("FACESIM_MODELS") or ("models" if Path("models").is_dir() else cache)
        return cls(
            gallery=gallery,
            default_gallery=variable("FACESIM_GALLERY") or "gallery",
            models=Path(models).expanduser().absolute(),
            cache=cache,
            insightface_home=Path(variable("INSIGHTFACE_HOME") or os.path.expanduser("~/.insightface")),  # noqa: PTH111 - it never raises
            pack=pack,
            fmr=fmr,
            threshold=threshold,
            precision=cast(Precision, precision),
            device=cast(Device, device),
            workers=workers or cores(),
            token=variable("FACESIM_TOKEN", "").strip(),
            kiosk_token=variable("FACESIM_KIOSK_TOKEN", "").strip(),
            hosts=tuple(variable("FACESIM_HOSTS", "").replace(",", " ").split()),
            webhook_url=variable("FACESIM_WEBHOOK_URL", "").strip(),
            webhook_secret=variable("FACESIM_WEBHOOK_SECRET", "").strip(),
            passphrase=variable("FACESIM_PASSPHRASE", ""),
            mqtt_url=variable("FACESIM_MQTT_URL", "").strip(),
            send_strangers=variable("FACESIM_SEND_STRANGERS", "").strip().lower() in ("1", "true", "yes", "on"),
            decoding_megabytes=int(megabytes),
        )

    def with_a_gallery(self) -> Self:
        """The same, with the default gallery if none was given."""
        return self if self.gallery is not None else replace(self, gallery=self.default_gallery)
