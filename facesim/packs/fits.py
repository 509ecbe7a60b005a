"""The file beside a pack in which `facesim models fit` keeps its curve and its impostor model."""

import json
import logging
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path

from facesim.errors import ModelError
from facesim.packs.catalog import Pack, fit_fields

FIT_FILE = "fit.json"

logger = logging.getLogger(__name__)


def _vectors_of(pack: Pack) -> str:
    """Return a key that is equal for two packs only if they make the same vectors."""
    preprocessing = " ".join(str(value) for value in vars(pack.preprocessing).values())
    return f"{pack.embedder_id} {pack.recipe} {preprocessing}"


def fit_of(pack: Pack) -> bytes:
    fit = {
        "vectors": _vectors_of(pack),
        "curve": pack.curve.as_json() if pack.curve else None,
        "impostor_model": asdict(pack.impostor_model) if pack.impostor_model else None,
        "offsets": asdict(pack.offsets),
    }
    return f"{json.dumps(fit)}\n".encode()


def with_its_fit(pack: Pack, path: Path) -> Pack:
    try:
        return _fitted(pack, path, path.stat().st_mtime_ns)
    except (FileNotFoundError, NotADirectoryError):
        return pack
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise ModelError(f"{path} cannot be read. Delete it, and run `facesim models fit` again.") from error


@lru_cache(maxsize=16)
def _fitted(pack: Pack, path: Path, changed: int) -> Pack:
    """Return the pack with the fit at `path`. `changed` is unused, but makes the cache notice a new file."""
    fit = json.loads(path.read_bytes())
    if fit["vectors"] != _vectors_of(pack):
        logger.warning("%s is of another embedder or preprocessing, so it is not used. Fit the pack again.", path)
        return pack
    return replace(pack, **fit_fields(fit))
