"""What was tuned on SFace follows the pack, and what only SFace's fit has shown is not assumed of another."""

import copy
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

from facesim.batch.journal import BatchInput
from facesim.batch.reviews import remarks_on
from facesim.gallery.filters import is_poor
from facesim.gallery.sample import Reference
from facesim.matching.decision import match
from facesim.matching.thresholds import Rule
from facesim.packs.catalog import BUILT_IN
from facesim.vision.aligners import View
from tests.support import assets
from tests.support.inside import model_folder, pipeline_of
from tests.support.made_up import SFACE, at_cosine, units
from tests.support.running import facesim

# Its strangers' scores spread half as widely as SFace's, as those of a stronger embedder do.
NARROW = replace(
    SFACE,
    curve=replace(SFACE.curve, cosines=tuple(np.tanh(np.arctanh(SFACE.curve.cosines) / 2).tolist())),
    impostor_model=None,
)


def test_sfaces_margins_are_as_they_were_tuned():
    assert (SFACE.scale, SFACE.curve.reach, SFACE.clarity_gain) == (1, 1, 1)


def test_an_own_pack_takes_nothing_that_was_measured_from_its_detectors_pack():
    own = model_folder().pack(assets.SECOND_PACK)
    assert (own.dimension, own.curve, own.clarity_gain) == (None, None, None)


def test_a_stated_dimension_is_the_embedders(vision):
    assert vision.models.dimension == SFACE.dimension


@pytest.mark.parametrize(("pack", "review"), [(SFACE, "near the threshold"), (NARROW, "")])
def test_what_is_near_the_threshold_follows_the_spread_of_scores(pack, review):
    policy = pack.policy(Rule(threshold=0.5))
    vectors = units(2)
    decisions = match(policy, 0.54, policy.traits_of_bare(vectors[0]), policy.traits_of_bare(vectors[1]), None)
    sides = [BatchInput("ok", vector=vector) for vector in vectors]
    no_flags = np.zeros(1, bool)
    remarks = remarks_on(policy, sides, np.array([0]), np.array([1]), decisions, {}, (no_flags, no_flags), {})
    assert remarks.reviews == [review]


@pytest.mark.parametrize(("pack", "gain"), [(SFACE, 0.1), (NARROW, 0.05)])
def test_what_learned_photos_may_add_follows_the_spread_of_scores(pack, gain):
    [probe] = units(1)
    reference = Reference(probe, anchor=at_cosine(probe, 0.3, 1))
    assert reference.score(probe, pack.scale) == pytest.approx(0.3 + gain, abs=1e-5)


def test_a_longer_embedding_wins_only_if_a_fit_has_shown_that_length_means_clarity(vision, photos):
    fitted = pipeline_of(vision)
    unfitted = copy.copy(fitted)
    unfitted.pack = replace(SFACE, impostor_model=None)
    face = fitted.detect_main(photos.ada).main_face()
    sharp = face.views[0]
    coarse = View(sharp.landmarks, sharp.surroundings[::8, ::8].repeat(8, 0).repeat(8, 1))
    face = replace(face, views=[coarse, sharp])
    assert fitted.embed([face])[0].views == [sharp]
    assert unfitted.embed([face])[0].views == [coarse]
    assert fitted.fingerprint != unfitted.fingerprint


def test_a_short_embedding_is_no_poor_photo_without_a_fit():
    assert is_poor(0.7, 1.0, SFACE.impostor_model)
    assert not is_poor(0.7, 1.0, BUILT_IN["buffalo_l"].impostor_model)


def test_the_variable_that_insightface_ignores_is_ignored(tmp_path, monkeypatch):
    detector = BUILT_IN["buffalo_l"].detector
    (tmp_path / "other" / "models" / detector.folder).mkdir(parents=True)
    (tmp_path / "other" / "models" / detector.folder / detector.name).touch()
    monkeypatch.setenv("INSIGHTFACE_HOME", str(tmp_path / "other"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert model_folder(tmp_path).find(detector) is None
    assert model_folder(tmp_path / "other").find(detector)


@pytest.mark.slow
def test_what_loading_cuda_prints_stays_out_of_json(photos, monkeypatch):
    class OnTheProcessor(onnxruntime.InferenceSession):
        def __init__(self, model, options, providers, **more):
            super().__init__(model, options, providers=["CPUExecutionProvider"], **more)

        def get_providers(self):
            return providers

    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)
    monkeypatch.setattr(onnxruntime, "InferenceSession", OnTheProcessor)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("Failed to load libcudnn.so.9"))
    outcome = facesim("verify", photos.ada, photos.ada2, "--device", "cuda", "--json")
    assert [line["match"] for line in outcome.lines] == [True]
    assert "libcudnn" in outcome.err
