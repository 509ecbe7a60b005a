"""A user's own embedder, described by a `pack.toml` beside it."""

import hashlib
import math
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from facesim.errors import ModelError
from facesim.packs.catalog import BUILT_IN, DEFAULT_PACK, ModelFile, Pack, Preprocessing

DESCRIPTION_FILE = "pack.toml"
_KEYS = ("embedder", "threshold", "detector", "channels", "mean", "std", "licence")


def read_custom_pack(folder: Path) -> Pack:
    path = folder / DESCRIPTION_FILE
    try:
        return _pack_from(folder, tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (ValueError, OSError) as error:
        raise ModelError(f"{path}: {error}") from error


def _pack_from(folder: Path, fields: dict[str, Any]) -> Pack:
    if unknown := sorted(set(fields) - set(_KEYS)):
        raise ValueError(f"unknown key {unknown[0]!r}; the keys are {', '.join(_KEYS)}.")
    name = fields.get("embedder")
    threshold = fields.get("threshold")
    if not isinstance(name, str) or not (folder / name).is_file():
        raise ValueError('`embedder` must name an ONNX file in this folder, such as embedder = "model.onnx".')
    if not _is_number(threshold) or not -1 <= fields["threshold"] <= 1:
        raise ValueError("`threshold` must be the cosine at which two faces match, such as threshold = 0.4.")
    detector_pack = BUILT_IN.get(str(fields.get("detector", DEFAULT_PACK)))
    if detector_pack is None:
        raise ValueError(f"`detector` must name the pack to take the detector from: {', '.join(BUILT_IN)}.")
    channels = str(fields.get("channels", "rgb")).lower()
    if channels not in ("rgb", "bgr"):
        raise ValueError('`channels` must be "rgb" or "bgr".')
    mean = _for_each_channel(fields, "mean", 0.0)
    std = _for_each_channel(fields, "std", 1.0)
    if min(std) <= 0:
        raise ValueError("`std` must be above zero.")
    with (folder / name).open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    return replace(
        detector_pack,
        name=folder.name,
        embedder=ModelFile(folder.name, name, (checksum,)),
        preprocessing=Preprocessing("rgb" if channels == "rgb" else "bgr", mean, std),
        threshold=float(fields["threshold"]),
        licence=f"{fields.get('licence', 'your own')}; detector as in {detector_pack.name}",
        curve=None,
        ranges=None,
        misses=None,
        impostor_model=None,
    )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _for_each_channel(fields: dict[str, Any], key: str, default: float) -> tuple[float, ...]:
    value = fields.get(key, default)
    values = value if isinstance(value, list) else [value] * 3
    if len(values) != 3 or not all(map(_is_number, values)):
        raise ValueError(f"`{key}` must be one number or a list of three.")
    return tuple(map(float, values))
