import shutil

import numpy as np
import pytest

from facesim import Recognizer
from facesim.gallery import index, postgres
from facesim.matching.vectors import normalise
from tests.support.made_up import fill, portrait, search, units


@pytest.fixture(autouse=True)
def small_galleries_count_as_large(monkeypatch):
    monkeypatch.setattr(index, "COMPACT_FROM", 100)
    monkeypatch.setattr(postgres, "APPROXIMATE_FROM", 100)


@pytest.fixture
def large(folder):
    with Recognizer(folder, pack="sface") as recognizer:
        yield recognizer, fill(recognizer, 7000)


def test_the_compact_search_is_exact_even_for_strangers(large):
    recognizer, vectors = large
    for query in units(100, seed=5):
        best = np.argsort(-(vectors @ query))[:3]
        assert [one.id - 1 for one in search(recognizer, query, 3)] == best.tolist()
        assert search(recognizer, query)[0].score == pytest.approx(vectors[best[0]] @ query, abs=1e-6)


def test_an_index_only_nominates_and_scores_stay_exact(store):
    vectors = fill(store, 1500)
    for row, query in enumerate(normalise(vectors[:30] + units(30, seed=5))):
        best = search(store, query)[0]
        assert (best.id - 1, best.score) == (row, pytest.approx(vectors[row] @ query, abs=1e-6))


def test_another_processs_enrollment_is_followed_without_a_rebuild(large, folder):
    written = (folder / index.INDEX_FILE).stat().st_mtime_ns
    with Recognizer(folder) as other:
        other.enroll("Ada", ada := portrait(10**6))
    with Recognizer(folder) as latecomer:
        assert search(large[0], ada.vector)[0].name == search(latecomer, ada.vector)[0].name == "Ada"
    assert (folder / index.INDEX_FILE).stat().st_mtime_ns == written


@pytest.mark.parametrize("fault", ["missing", "cut off", "flipped", "of another gallery"])
def test_a_bad_index_is_rebuilt_and_gives_no_wrong_name(large, folder, tmp_path, fault):
    path = folder / index.INDEX_FILE
    content = path.read_bytes()
    path.unlink()
    if fault == "of another gallery":
        fill(Recognizer(tmp_path / "other", pack="sface"), 7000, seed=1)
        shutil.copy(tmp_path / "other" / index.INDEX_FILE, path)
    elif fault != "missing":
        path.write_bytes(content[:200_000] + (b"" if fault == "cut off" else bytes(9000) + content[209_000:]))
        assert large[0].gallery.check() == ["The search index is damaged."]
    with Recognizer(folder) as fresh:
        assert [search(fresh, vector)[0].id - 1 for vector in large[1][::70]] == list(range(0, 7000, 70))
        assert path.exists()
        assert fresh.gallery.check() == []


def test_a_small_gallery_keeps_no_index(folder):
    with Recognizer(folder, pack="sface") as recognizer:
        search(recognizer, fill(recognizer, 50)[0])
    assert [path.name for path in folder.iterdir()] == ["gallery.db"]
