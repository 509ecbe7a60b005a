"""A recognizer's models, each loaded on first use."""

import logging
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from facesim.config import Config
from facesim.errors import ModelError
from facesim.packs.catalog import LIVENESS, ModelFile, Pack
from facesim.packs.folder import ModelFolder

if TYPE_CHECKING:
    from facesim.vision.liveness import LivenessCheck
    from facesim.vision.pipeline import Pipeline


logger = logging.getLogger(__name__)


class LoadedModels:
    def __init__(self, config: Config, *, download: bool) -> None:
        self.folder, self._config, self._download = ModelFolder(config), config, download
        self._pipelines: dict[Pack, Pipeline] = {}
        self._liveness: LivenessCheck | None = None
        self._loading = threading.Lock()

    def pipeline(self, pack: Pack) -> "Pipeline":
        if pipeline := self._pipelines.get(pack):
            return pipeline
        with self._loading:
            if pack not in self._pipelines:
                self._fetch(pack.files, pack)
                from facesim.images.budget import budget
                from facesim.vision.pipeline import Pipeline

                budget.megabytes = self._config.decoding_megabytes
                self._pipelines[pack] = Pipeline(self.folder, pack, self._config.precision, self._config.device)
                logger.info("Loaded the pack %s", pack.name)
            return self._pipelines[pack]

    def liveness(self, *, download: bool = True) -> "LivenessCheck":
        if self._liveness:
            return self._liveness
        with self._loading:
            if self._liveness is None:
                if download:
                    self._fetch([LIVENESS], None)
                from facesim.packs.loading import liveness_session
                from facesim.vision.liveness import LivenessCheck

                self._liveness = LivenessCheck(liveness_session(self.folder))
                logger.info("Loaded the liveness model")
            return self._liveness

    def _fetch(self, files: Sequence[ModelFile], pack: Pack | None) -> None:
        if not (missing := self.folder.missing(files)):
            return
        if not self._download:
            raise ModelError(f"A model is missing. {self.folder.instructions(missing)}")
        if pack and pack.non_commercial:
            raise ModelError(f"{pack.name} is for non-commercial research. Run `facesim models fetch {pack.name}`.")
        self.folder.fetch(missing, extras=pack.extras if pack else ())
