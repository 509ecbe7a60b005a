"""A user's own embedder, described by a `pack.toml` beside it."""

import math
import tomllib
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from facesim.errors import ModelError
from facesim.matching.offset_parameters import OffsetParameters
from facesim.packs.catalog import BUILT_IN, DEFAULT_PACK, ModelFile, Pack, Preprocessing
from facesim.packs.external_weights import checksum_of, located, weight_files_of

DESCRIPTION_FILE = "pack.toml"
_KEYS = ("embedder", "threshold", "detector", "channels", "mean", "std", "licence")
_Stamp = tuple[int, int, int, int]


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
    return replace(
        detector_pack,
        name=folder.name,
        embedder=_embedder_file(folder, name),
        dimension=None,
        preprocessing=Preprocessing("rgb" if channels == "rgb" else "bgr", mean, std),
        threshold=float(fields["threshold"]),
        licence=f"{fields.get('licence', 'your own')}; detector as in {detector_pack.name}",
        curve=None,
        ranges=None,
        misses=None,
        impostor_model=None,
        offsets=OffsetParameters(),
    )


def _embedder_file(folder: Path, name: str) -> ModelFile:
    """Describe the embedder. A pack is looked up often, so its files are read again only once they have changed."""
    path = folder / name
    weight_files = _weight_files(path, _stamp_of(path))
    weights = tuple(located(path, weight_file, folder) for weight_file in weight_files)
    stamps = tuple(map(_stamp_of, (path, *weights)))
    return ModelFile(folder.name, name, (_checksum(path, weights, stamps),), weight_files=weight_files)


def _stamp_of(path: Path) -> _Stamp:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=16)
def _weight_files(path: Path, stamp: _Stamp) -> tuple[str, ...]:
    """`stamp` is unused, but makes the cache notice a new file."""
    return weight_files_of(path)


@lru_cache(maxsize=16)
def _checksum(path: Path, weights: tuple[Path, ...], stamps: tuple[_Stamp, ...]) -> str:
    """`stamps` is unused, but makes the cache notice new files."""
    return checksum_of(path, list(weights))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _for_each_channel(fields: dict[str, Any], key: str, default: float) -> tuple[float, ...]:
    value = fields.get(key, default)
    values = value if isinstance(value, list) else [value] * 3
    if len(values) != 3 or not all(map(_is_number, values)):
        raise ValueError(f"`{key}` must be one number or a list of three.")
    return tuple(map(float, values))
