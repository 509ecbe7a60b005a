"""`recognizer.models`: the pack that a gallery uses, and its models, each loaded on first use."""

import copy
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, TypeVar

from facesim import idle_cores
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
    """The model pack of a recognizer. Each model is loaded on first use, or ahead of it by `load`."""

    def __init__(self, config: Config, store: Store, *, download: bool) -> None:
        self.folder = ModelFolder(config)
        self._config = config
        self._store = store
        self._download = download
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
        """The pack as last seen, without asking the gallery again. It suits work that notices a change by itself."""
        if self._pack is None:
            return self.pack
        return self.folder.with_its_latest_fit(self._pack)

    @property
    def dimension(self) -> int:
        """The length of the pack's vectors. Reading it loads the models."""
        return self.pipeline().dimension

    def lacking(self) -> list[ModelFile]:
        """List the pack's files that are missing or damaged."""
        return [file for file in self.pack.files if not self.folder.is_intact(file)]

    def load(self) -> None:
        """Load the pack's models now, and download them first if that is needed and allowed.

        Raises:
            ModelError: A model is missing, damaged or cannot run here.
        """
        self.pipeline_of(self.pack)

    def load_liveness(self) -> None:
        """Load the liveness model now, and download it first if that is needed and allowed.

        Raises:
            ModelError: The model is missing, damaged or cannot run here.
        """
        self.liveness()

    def for_another_gallery(self, config: Config, store: Store) -> "Models":
        """Return the models of another gallery, which share what is loaded with these."""
        models = Models(config, store, download=self._download)
        models._pipelines = self._pipelines
        models._loading = self._loading
        return models

    def follow_the_gallery(self) -> Pack:
        """Return the pack that was asked for or, if none was, the one that the gallery uses now."""
        pack = self._pack
        if pack is None or not self._config.pack:
            binding = self._store.binding()
            pack = self.folder.pack(binding.pack if binding else DEFAULT_PACK)
            earlier = self._pack
            self._pack = pack
            if earlier and earlier.name != pack.name:
                self._unload_other_packs()
            return pack
        return self.folder.with_its_latest_fit(pack)

    def run(self, work: Callable[["Pipeline"], R]) -> R:
        """Do work that touches the gallery, and do it again if the gallery has moved to another pack meanwhile."""
        with self.working():
            try:
                return work(self.pipeline())
            except WrongEmbedderError:
                if self._config.pack:
                    raise
                self.follow_the_gallery()
                return work(self.pipeline())

    def working(self) -> AbstractContextManager[None]:
        """Return a block in which a call counts as a busy core, and may use the idle ones."""
        return idle_cores.working(self._config.workers)

    def pipeline(self) -> "Pipeline":
        """Return the pipeline of the pack in use. A custom pack must still reproduce the gallery's vectors."""
        pack = self.last_pack
        pipeline = self.pipeline_of(pack)
        if pack.name not in BUILT_IN and not self.reproduces_stored_vectors(pipeline):
            raise WrongEmbedderError(
                f"The pack {pack.name} no longer gives the vectors that this gallery holds: its mean, std or channels "
                f"were changed. Change them back, or embed the gallery again with `facesim models use {pack.name}`."
            )
        return pipeline

    def pipeline_of(self, pack: Pack) -> "Pipeline":
        pipeline = self._pipelines.get(pack)
        if pipeline:
            # Two fits of a pack may differ in nothing but their impostor model, which the key leaves out.
            if pipeline.pack is not pack and pipeline.pack.impostor_model != pack.impostor_model:
                pipeline = copy.copy(pipeline)
                self._pipelines[pack] = pipeline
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

    @contextmanager
    def borrowing(self, pack: Pack) -> Iterator["Pipeline"]:
        """Yield the pipeline of any pack. It stays loaded afterwards only if it is then the pack in use."""
        try:
            yield self.pipeline_of(pack)
        finally:
            self._unload_other_packs()

    def _unload_other_packs(self) -> None:
        """Forget every pipeline but those of the pack in use. Work that still holds one can finish with it."""
        with self._loading:
            for pack in list(self._pipelines):
                if self._pack is None or pack.name != self._pack.name:
                    del self._pipelines[pack]
                    logger.info("Unloaded the pack %s", pack.name)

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
        """Check that a stored crop still gives its stored vector. Editing a pack's preprocessing breaks that."""
        sample = self._store.sample_with_a_crop(pipeline.pack)
        if sample is None or sample.crop is None:
            return True
        evidence = (pipeline.pack, sample.vector.tobytes())
        if self._reproduced != evidence:
            vector, _ = pipeline.embed_stored(sample.crop)
            # A vector of another length is damaged, which is for `gallery check` to report.
            if vector.shape == sample.vector.shape and vector @ sample.vector < _SAME_VECTOR_FROM:
                return False
            self._reproduced = evidence
        return True

    def _fetch(self, files: Sequence[ModelFile], pack: Pack | None) -> None:
        missing = self.folder.missing(files)
        if not missing:
            return
        if not self._download:
            raise ModelError(f"A model is missing. {self.folder.instructions(missing)}")
        if pack and pack.non_commercial:
            raise ModelError(f"{pack.name} is for non-commercial research. Run `facesim models fetch {pack.name}`.")
        self.folder.fetch(missing, extras=pack.extras if pack else ())
