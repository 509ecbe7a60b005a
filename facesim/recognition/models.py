"""`recognizer.models`: the pack that a gallery goes by, and its models, each loaded on first use."""

import copy
import logging
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from facesim.config import Config
from facesim.errors import ModelError, WrongEmbedderError
from facesim.gallery.store import Store
from facesim.packs.catalog import BUILT_IN, DEFAULT_PACK, LIVENESS, ModelFile, Pack
from facesim.packs.folder import ModelFolder

if TYPE_CHECKING:
    from facesim.vision.liveness import LivenessCheck
    from facesim.vision.pipeline import Pipeline

R = TypeVar("R")
_SAME_VECTOR_FROM = 0.99

logger = logging.getLogger(__name__)


class Models:
    def __init__(self, config: Config, store: Store, *, download: bool) -> None:
        self.folder, self._config, self._store, self._download = ModelFolder(config), config, store, download
        self._pack = self.folder.pack(config.pack) if config.pack else None
        self._pipelines: dict[Pack, Pipeline] = {}
        self._liveness: LivenessCheck | None = None
        self._reproduced: tuple[Pack, bytes] | None = None
        self._loading = threading.Lock()

    @property
    def pack(self) -> Pack:
        """The description of the pack in use, with its files and its licence."""
        return self.follow_the_gallery()

    @property
    def last_pack(self) -> Pack:
        """The same without asking the gallery again, for work that would notice a change by itself."""
        if self._pack is None:
            return self.pack
        return self.folder.with_its_latest_fit(self._pack)

    @property
    def dimension(self) -> int:
        return self.pipeline().dimension

    def lacking(self) -> list[ModelFile]:
        """The pack's files that are missing or damaged."""
        return [file for file in self.pack.files if not self.folder.is_intact(file)]

    def load(self) -> None:
        self.pipeline_of(self.pack)

    def load_liveness(self) -> None:
        self.liveness()

    def follow_the_gallery(self) -> Pack:
        """The pack that was asked for, or else the gallery's own."""
        pack = self._pack
        if pack is None or not self._config.pack:
            binding = self._store.binding()
            pack = self._pack = self.folder.pack(binding.pack if binding else DEFAULT_PACK)
            return pack
        return self.folder.with_its_latest_fit(pack)

    def run(self, work: Callable[["Pipeline"], R]) -> R:
        """Do work that touches the gallery, and do it again if the gallery has moved to another pack meanwhile."""
        try:
            return work(self.pipeline())
        except WrongEmbedderError:
            if self._config.pack:
                raise
            self.follow_the_gallery()
            return work(self.pipeline())

    def pipeline(self) -> "Pipeline":
        pack = self.last_pack
        pipeline = self.pipeline_of(pack)
        if pack.name not in BUILT_IN and not self.reproduces_stored_vectors(pipeline):
            raise WrongEmbedderError(
                f"The pack {pack.name} no longer gives the vectors that this gallery holds: its mean, std or channels "
                f"were changed. Change them back, or embed the gallery again with `facesim models use {pack.name}`."
            )
        return pipeline

    def pipeline_of(self, pack: Pack) -> "Pipeline":
        if pipeline := self._pipelines.get(pack):
            # Two fits of a pack may differ in nothing but their impostor model, which the key leaves out.
            if pipeline.pack is not pack and pipeline.pack.impostor_model != pack.impostor_model:
                pipeline = self._pipelines[pack] = copy.copy(pipeline)
                pipeline.pack = pack
            return pipeline
        with self._loading:
            if pack not in self._pipelines:
                self._fetch(pack.files, pack)
                from facesim.images.budget import budget
                from facesim.vision.pipeline import load_pipeline

                budget.megabytes = self._config.decoding_megabytes
                self._pipelines[pack] = load_pipeline(self.folder, pack, self._config.precision, self._config.device)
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

    def reproduces_stored_vectors(self, pipeline: "Pipeline") -> bool:
        """Whether a stored crop still gives its stored vector. It does not once a pack's preprocessing is edited."""
        sample = self._store.sample_with_a_crop(pipeline.pack)
        if sample is None or sample.crop is None:
            return True
        if self._reproduced != (evidence := (pipeline.pack, sample.vector.tobytes())):
            vector, _ = pipeline.embed_stored(sample.crop)
            # A vector of another length is damaged, which is for `gallery check` to report.
            if vector.shape == sample.vector.shape and vector @ sample.vector < _SAME_VECTOR_FROM:
                return False
            self._reproduced = evidence
        return True

    def _fetch(self, files: Sequence[ModelFile], pack: Pack | None) -> None:
        if not (missing := self.folder.missing(files)):
            return
        if not self._download:
            raise ModelError(f"A model is missing. {self.folder.instructions(missing)}")
        if pack and pack.non_commercial:
            raise ModelError(f"{pack.name} is for non-commercial research. Run `facesim models fetch {pack.name}`.")
        self.folder.fetch(missing, extras=pack.extras if pack else ())
