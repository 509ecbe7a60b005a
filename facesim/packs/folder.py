"""The models folder: finding packs and their files, checking them, and installing new ones."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from facesim.config import Config
from facesim.disk import replacing
from facesim.errors import ModelError
from facesim.packs.catalog import BUILT_IN, LIVENESS, ModelFile, Pack
from facesim.packs.custom import DESCRIPTION_FILE, read_custom_pack
from facesim.packs.external_weights import checksum_of, located, with_weights_inside
from facesim.packs.fits import FIT_FILE, fit_of, with_its_fit

DownloadProgress = Callable[[str, int, int], None]
"""Called with a file's name, the bytes received and the bytes in all (0 if unknown)."""

logger = logging.getLogger(__name__)


class ModelFolder:
    """The folder that holds model files, in `<path>/<pack>/`. The published originals are never changed."""

    def __init__(self, config: Config) -> None:
        self.path = config.models
        self.cache = config.cache
        self._insightface_home = config.insightface_home

    def pack_names(self) -> list[str]:
        custom = sorted(path.parent.name for path in self.path.glob(f"*/{DESCRIPTION_FILE}"))
        return list(dict.fromkeys([*BUILT_IN, *custom]))

    def pack(self, name: str) -> Pack:
        if name not in BUILT_IN and name not in self.pack_names():
            raise ModelError(f"There is no pack {name!r} in {self.path}. The packs are {', '.join(self.pack_names())}.")
        return self.with_its_latest_fit(BUILT_IN.get(name) or read_custom_pack(self.path / name))

    def with_its_latest_fit(self, pack: Pack) -> Pack:
        """Return the pack with the fit that is on the disk now. Another process may fit a pack while this one runs."""
        return with_its_fit(pack, self.path / pack.name / FIT_FILE)

    def save_fit(self, pack: Pack) -> Path:
        file = ModelFile(pack.name, FIT_FILE, ())
        self._store(file, fit_of(pack))
        return self.home_of(file)

    def home_of(self, file: ModelFile) -> Path:
        return self.path / file.folder / file.name

    def find(self, file: ModelFile) -> Path | None:
        candidates = [self.home_of(file)]
        if file.comes_in_a_zip:
            candidates += [root / "models" / file.folder / file.name for root in (self.path, self._insightface_home)]
        return next((path for path in candidates if path.is_file()), None)

    def missing(self, files: Iterable[ModelFile]) -> list[ModelFile]:
        return [file for file in files if self.find(file) is None]

    def stamp(self, files: Iterable[ModelFile]) -> list[tuple[int, int] | None]:
        """Return a value that changes when one of the files is added, replaced or removed. No file is read."""
        stamps: list[tuple[int, int] | None] = []
        for file in files:
            try:
                status = (self.find(file) or self.home_of(file)).stat()
                stamps.append((status.st_size, status.st_mtime_ns))
            except OSError:
                stamps.append(None)
        return stamps

    def check(self, file: ModelFile) -> None:
        """Raise `ModelError` unless the file, and any files of weights, are there and have the right checksum."""
        path, weights = self._parts_of(file)
        with _reading(path):
            _confirm(file, path, checksum_of(path, list(weights.values())))

    def read(self, file: ModelFile) -> bytes:
        """Return the model with all of its weights, once its checksum has been confirmed."""
        path, weights = self._parts_of(file)
        with _reading(path):
            if weights:
                self.check(file)
                return with_weights_inside(path, weights)
            content = path.read_bytes()
        _confirm(file, path, hashlib.sha256(content).hexdigest())
        return content

    def size_of(self, file: ModelFile) -> int:
        """Return the bytes of the file and of any files of weights."""
        path, weights = self._parts_of(file)
        with _reading(path):
            return sum(part.stat().st_size for part in (path, *weights.values()))

    def is_intact(self, file: ModelFile) -> bool:
        try:
            self.check(file)
        except ModelError:
            return False
        return True

    def install(self, content: bytes) -> list[ModelFile]:
        """Store a published file, or those in a publisher's zip, whatever it was called. Return the files stored."""
        from facesim.packs.download import published_in

        pack_files = [file for pack in BUILT_IN.values() for file in pack.files]
        found = published_in(content, [LIVENESS, *pack_files])
        for file, file_content in found.items():
            self._store(file, file_content)
        return list(found)

    def fetch(
        self, files: Iterable[ModelFile], progress: DownloadProgress | None = None, extras: Iterable[ModelFile] = ()
    ) -> None:
        """Download the files that are missing or damaged. If one of the `extras` fails, that is only logged."""
        from facesim.packs.download import download

        pending = [file for file in files if not self.is_intact(file)]
        while pending:
            together = [file for file in pending if file.urls == pending[0].urls]
            try:
                contents = download(together, progress)
            except ModelError as error:
                raise ModelError(str(error), flags=self.instructions(pending)) from error
            for file, content in zip(together, contents, strict=True):
                self._store(file, content)
                pending.remove(file)
        for extra in extras:
            try:
                self.fetch([extra], progress)
            except ModelError as error:
                logger.warning("Features that need %s will not work yet. %s", extra.name, error)

    def instructions(self, files: Iterable[ModelFile]) -> str:
        steps = []
        for file in files:
            source = f" (from {file.urls[0]})" if file.urls else ""
            steps.append(f"{file.name}{source} in {self.home_of(file).parent}")
        return f"Put {' and '.join(steps)}, or point --models at a folder that has them."

    def _parts_of(self, file: ModelFile) -> tuple[Path, dict[str, Path]]:
        """Return the path of the file, and that of each of its files of weights."""
        path = self.find(file)
        if path is None:
            raise ModelError(f"A model is missing. {self.instructions([file])}")
        return path, {name: located(path, name, self.path / file.folder) for name in file.weight_files}

    def _store(self, file: ModelFile, content: bytes) -> None:
        target = self.home_of(file)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with replacing(target, public=True) as output:
                output.write(content)
        except OSError as error:
            raise ModelError(
                f"Cannot write {target}: {error.strerror}.", flags="Choose a folder with --models."
            ) from error


def _confirm(file: ModelFile, path: Path, checksum: str) -> None:
    if checksum not in file.checksums:
        raise ModelError(
            f"{path} is damaged: its checksum does not match the publisher's. Run `facesim models fetch {file.folder}`."
        )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    except ValueError as error:
        raise ModelError(f"{path} is not a usable ONNX model: {error}") from error
