"""The file beside a pack in which `facesim models fit` keeps its curve and its impostor model."""

import json
import logging
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path

from facesim.errors import ModelError
from facesim.packs.catalog import Pack, measures_in

FIT_FILE = "fit.json"

logger = logging.getLogger(__name__)


def _vectors_of(pack: Pack) -> str:
    """Equal for two packs only if they make the same vectors."""
    return f"{pack.embedder_id} {pack.recipe} {' '.join(map(str, vars(pack.preprocessing).values()))}"


def fit_of(pack: Pack) -> bytes:
    curve, model = pack.curve and pack.curve.as_json(), pack.impostor_model and asdict(pack.impostor_model)
    return f"{json.dumps({'vectors': _vectors_of(pack), 'curve': curve, 'impostor_model': model})}\n".encode()


def with_its_fit(pack: Pack, path: Path) -> Pack:
    try:
        return _fitted(pack, path, path.stat().st_mtime_ns)
    except (FileNotFoundError, NotADirectoryError):
        return pack
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise ModelError(f"{path} cannot be read. Delete it, and run `facesim models fit` again.") from error


@lru_cache(maxsize=16)
def _fitted(pack: Pack, path: Path, changed: int) -> Pack:
    fit = json.loads(path.read_bytes())
    if fit["vectors"] != _vectors_of(pack):
        logger.warning("%s is of another embedder or preprocessing, so it is not used. Fit the pack again.", path)
        return pack
    return replace(pack, **measures_in(fit))
