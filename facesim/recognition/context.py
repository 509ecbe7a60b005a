"""The parts that all uses of one recognizer share. Front ends may not import this package."""

import copy
import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING, Self, TypeVar

from facesim.config import Config
from facesim.errors import InvalidInputError, ModelError, WrongEmbedderError
from facesim.gallery.callers import Caller
from facesim.gallery.records import Binding, Settings
from facesim.gallery.store import Store
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from facesim.packs.catalog import BUILT_IN, DEFAULT_PACK, LIVENESS, Pack
from facesim.recognition.loaded import LoadedModels
from facesim.recognition.outcomes import OutcomeCounts

if TYPE_CHECKING:
    from facesim.gallery.cameras import Door
    from facesim.vision.liveness import LivenessCheck
    from facesim.vision.pipeline import Pipeline

R = TypeVar("R")
_SAME_VECTOR_FROM = 0.99


class Engine:
    """Joins the models to the store: it knows which pack, and which policy, a gallery goes by."""

    def __init__(self, config: Config, *, create: bool, download: bool) -> None:
        self.config, self._rule = config, Rule(config.fmr, config.threshold)
        self.models = LoadedModels(config, download=download)
        self.store = Store(config.gallery, create=create)
        self._pack = self.models.folder.pack(config.pack) if config.pack else None
        self._reproduced: tuple[Pack, bytes] | None = None
        self.outcomes = OutcomeCounts()

    def acting_for(self, caller: Caller) -> Self:
        view = copy.copy(self)
        view.store = self.store.acting_for(caller)
        return view

    def pack(self, *, refresh: bool = False) -> Pack:
        """The pack that was asked for, or else the gallery's own. With `refresh`, the gallery is asked again."""
        pack = self._pack
        if pack is None or (refresh and not self.config.pack):
            binding = self.store.binding()
            pack = self._pack = self.models.folder.pack(binding.pack if binding else DEFAULT_PACK)
        return pack

    def pipeline(self) -> "Pipeline":
        return self._checked(self.models.pipeline(self.pack()))

    def reproduces_stored_vectors(self, pipeline: "Pipeline") -> bool:
        """Whether a stored crop still gives its stored vector. It does not once a pack's preprocessing is edited."""
        from facesim.images.photos import load_photo

        sample = self.store.sample_with_a_crop(pipeline.pack)
        if sample is None or sample.crop is None:
            return True
        if self._reproduced != (evidence := (pipeline.pack, sample.vector.tobytes())):
            [(vector, _)] = pipeline.embed_crops([load_photo(sample.crop).pixels])
            # A vector of another length is damaged, which is for `gallery check` to report.
            if vector.shape == sample.vector.shape and vector @ sample.vector < _SAME_VECTOR_FROM:
                return False
            self._reproduced = evidence
        return True

    def _checked(self, pipeline: "Pipeline") -> "Pipeline":
        pack = pipeline.pack
        if pack.name not in BUILT_IN and not self.reproduces_stored_vectors(pipeline):
            raise WrongEmbedderError(
                f"The pack {pack.name} no longer gives the vectors that this gallery holds: its mean, std or channels "
                f"were changed. Change them back, or embed the gallery again with `facesim models use {pack.name}`."
            )
        return pipeline

    def run(self, work: Callable[["Pipeline"], R]) -> R:
        """Do work that touches the gallery, and do it again if the gallery has moved to another pack meanwhile."""
        try:
            return work(self.pipeline())
        except WrongEmbedderError:
            if self.config.pack:
                raise
            return work(self._checked(self.models.pipeline(self.pack(refresh=True))))

    def policy(self, pack: Pack, settings: Settings, rule: Rule) -> Policy:
        """The call's `rule` comes first, then the recognizer's, then the one in the gallery's settings.

        A key at a door can make the rule stricter, and never looser.
        """
        asked, curve = rule or self._rule, settings.calibration or pack.curve
        if asked.fmr is not None and curve is None:
            raise InvalidInputError(
                f"The pack {pack.name} has no curve, so a false match rate cannot be turned into a cosine. "
                "Give a threshold, or calibrate the pack on your own people."
            )
        common = pack.policy(self._rule or Rule(settings.fmr, settings.threshold), settings.calibration)
        if not rule:
            return common
        own = pack.policy(rule, settings.calibration)
        return own.no_looser_than(common) if self.store.caller.is_at_a_door else own

    def liveness_at(self, door: "Door", *, download: bool = True) -> "LivenessCheck":
        """The check that a door asks for. If the model is missing, the error gives both ways out."""
        try:
            return self.models.liveness(download=download)
        except ModelError as error:
            raise ModelError(without_liveness_model(door.name)) from error

    def current_policy(self, rule: Rule) -> Policy:
        """The policy by the gallery's pack and settings as they are now."""
        pack = self.pack(refresh=True)
        return self.policy(pack, self.store.settings(pack), rule)


def without_liveness_model(camera: str | None) -> str:
    command = f"camera edit {shlex.quote(camera)}" if camera else "gallery settings"
    return (
        f"Nobody is let in, logged or sent here: that takes a live face, and the liveness model, {LIVENESS.name}, is "
        "missing. Add it on the Cameras page or with `facesim models fetch liveness`, or turn the check off with "
        f"`facesim {command} --no-liveness`."
    )


def binding_of(pipeline: "Pipeline") -> Binding:
    return Binding(pipeline.pack.name, pipeline.pack.embedder_id, pipeline.dimension)
