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
DECODING_MEGABYTES = 600
_MIN_DECODING_MEGABYTES = 200


def cores() -> int:
    """Return the number of CPU cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Config:
    """A recognizer's options, resolved from arguments, environment variables and defaults.

    Build one with `Config.resolve`, and pass it to `Recognizer.from_config`.
    """

    gallery: str | os.PathLike[str] | None = field(repr=False)
    """A folder, a PostgreSQL address (which may hold a password), or None for a gallery in memory."""
    default_gallery: str = field(repr=False)
    """The gallery to use where one is needed and none was given."""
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
        urls = {"webhook": self.webhook_url, "mqtt": self.mqtt_url}
        return tuple(channel for channel, url in urls.items() if url)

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
        """Resolve each option from its argument, or else its environment variable, or else its default.

        Args:
            gallery: A folder, a PostgreSQL URL, or None for a gallery in memory.
            pack: The name of the model pack. None uses the gallery's pack.
            models: The models folder. Defaults to FACESIM_MODELS, then `./models` if it exists, then the user's cache.
            fmr: The false match rate to decide by. None uses the gallery's saved rule.
            threshold: A fixed cosine threshold, in place of `fmr`.
            precision: `auto`, `exact` or `int8`. Defaults to FACESIM_PRECISION, then `auto`.
            device: Where the embedder runs, `cpu` or `cuda`.
            workers: How many photos are processed at a time, from 1 to 256. Defaults to one for each core.

        Returns:
            The resolved options. No gallery or model is opened yet.

        Raises:
            InvalidInputError: If `precision`, `device`, `workers` or FACESIM_DECODING_MB has an invalid value.

        Example:
            ```python
            config = Config.resolve("gallery", fmr=0.0001)
            recognizer = Recognizer.from_config(config)
            ```
        """
        variable = os.environ.get
        precision = precision or variable("FACESIM_PRECISION") or "auto"
        _check_choice("precision", precision, get_args(Precision))
        _check_choice("device", device, get_args(Device))
        if workers is not None and not 1 <= workers <= MAX_WORKERS:
            raise InvalidInputError(f"The number of workers runs from 1 to {MAX_WORKERS}, not {workers}.")
        megabytes = variable("FACESIM_DECODING_MB", "").strip() or str(DECODING_MEGABYTES)
        if not megabytes.isdecimal() or int(megabytes) < _MIN_DECODING_MEGABYTES:
            raise InvalidInputError(f"FACESIM_DECODING_MB is a number from {_MIN_DECODING_MEGABYTES} up.")
        cache = platformdirs.user_cache_path("facesim", appauthor=False)
        models = models or variable("FACESIM_MODELS")
        if not models:
            models = "models" if Path("models").is_dir() else cache
        # insightface keeps its models here, and has no variable for another place. Path.expanduser could raise.
        insightface_home = os.path.expanduser("~/.insightface")  # noqa: PTH111
        return cls(
            gallery=gallery,
            default_gallery=variable("FACESIM_GALLERY") or "gallery",
            models=Path(models).expanduser().absolute(),
            cache=cache,
            insightface_home=Path(insightface_home),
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
        """Fill in the default gallery if none was given.

        Returns:
            This configuration if it names a gallery, or else a copy that names `default_gallery`.
        """
        if self.gallery is not None:
            return self
        return replace(self, gallery=self.default_gallery)


def _check_choice(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InvalidInputError(f"The {option} is one of {', '.join(choices)}, not {value!r}.")
