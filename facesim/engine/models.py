"""The loaded models of one recognizer."""

import os
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast, get_args

from facesim.errors import InvalidInputError, ModelError
from facesim.machine import Device
from facesim.packs.catalog import LIVENESS, ModelFile, Pack, Precision
from facesim.packs.folder import ModelFolder

if TYPE_CHECKING:
    from facesim.vision.liveness import LivenessCheck
    from facesim.vision.pipeline import Pipeline


class Models:
    def __init__(self, folder: ModelFolder, precision: str | None, device: str, download: bool) -> None:
        precision = precision or os.environ.get("FACESIM_PRECISION") or "auto"
        for what, value, choices in (("precision", precision, Precision), ("device", device, Device)):
            if value not in get_args(choices):
                raise InvalidInputError(f"The {what} is one of {', '.join(get_args(choices))}, not {value!r}.")
        self.folder, self._download = folder, download
        self._precision, self._device = cast(Precision, precision), cast(Device, device)
        self._pipelines: dict[Pack, Pipeline] = {}
        self._liveness: LivenessCheck | None = None
        self._loading = threading.Lock()

    def pipeline(self, pack: Pack) -> "Pipeline":
        if pipeline := self._pipelines.get(pack):
            return pipeline
        with self._loading:
            if pack not in self._pipelines:
                self._fetch(pack.files, pack)
                from facesim.vision.pipeline import Pipeline

                self._pipelines[pack] = Pipeline(self.folder, pack, self._precision, self._device)
            return self._pipelines[pack]

    def liveness(self) -> "LivenessCheck":
        with self._loading:
            if self._liveness is None:
                self._fetch([LIVENESS], None)
                from facesim.packs.loading import liveness_session
                from facesim.vision.liveness import LivenessCheck

                self._liveness = LivenessCheck(liveness_session(self.folder))
            return self._liveness

    def _fetch(self, files: Sequence[ModelFile], pack: Pack | None) -> None:
        if not (missing := self.folder.missing(files)):
            return
        if not self._download:
            raise ModelError(f"A model is missing. {self.folder.instructions(missing)}")
        if pack and pack.non_commercial:
            raise ModelError(f"{pack.name} is for non-commercial research. Run `facesim models fetch {pack.name}`.")
        self.folder.fetch(missing)
