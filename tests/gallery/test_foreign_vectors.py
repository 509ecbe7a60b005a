"""Vectors of another model can have the right length, and make every stranger match."""

import numpy as np
import pytest

from facesim import InvalidInputError
from facesim.backup import importing
from tests.support import assets
from tests.support.made_up import portrait


def saved(path, vectors, prefix="Person"):
    np.savez(path, names=[f"{prefix} {number}" for number in range(len(vectors))], vectors=vectors)
    return path


@pytest.fixture
def foreign(tmp_path):
    """As dlib's do, these share most of their direction."""
    chance = np.random.default_rng(0)
    return saved(tmp_path / "foreign.npz", 2 * chance.normal(size=128) + chance.normal(size=(29, 128)), "Foreign")


def test_they_are_refused_and_nothing_is_stored(store, foreign):
    with pytest.raises(InvalidInputError, match="not from sface"):
        store.gallery.import_file(foreign)
    assert store.gallery.count() == 0


@pytest.mark.shared
def test_dlibs_own_are_refused(store):
    with pytest.raises(InvalidInputError, match="not from sface"):
        store.gallery.import_file(assets.CASES / "photos/foreign_vectors/dlib.npz")


def test_the_check_finds_those_that_an_earlier_release_took_among_many_sound_ones(
    store, foreign, tmp_path, monkeypatch
):
    store.gallery.import_file(saved(tmp_path / "sound.npz", [portrait(seed).vector for seed in range(205)]))
    assert store.gallery.check() == []
    monkeypatch.setattr(importing, "are_too_alike", lambda *_: False)
    store.gallery.import_file(foreign)
    [problem] = store.gallery.check()
    assert ("another model" in problem, "'Foreign 28'" in problem) == (True, True)
