import shutil
from datetime import date

import numpy as np
import pytest
import sqlalchemy as sa

from facesim import Recognizer
from facesim.gallery.search import compact, memory_index, postgres_index, sketches
from facesim.matching.vectors import normalise
from tests.support.inside import database_of
from tests.support.made_up import fill, portrait, search, units


@pytest.fixture(autouse=True)
def small_galleries_count_as_large(monkeypatch):
    monkeypatch.setattr(memory_index, "COMPACT_FROM", 100)
    monkeypatch.setattr(compact, "_SHARD", 3000)
    monkeypatch.setattr(postgres_index, "APPROXIMATE_FROM", 100)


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


@pytest.mark.parametrize("dimension", [3, 100, 128, 512])
def test_the_scan_does_not_saturate_on_the_largest_codes(dimension):
    vectors = normalise(np.random.default_rng(0).choice([-1.0, 1.0], (1001, dimension)))
    index = compact.CompactTemplates.of([(np.arange(1001), np.ones(1001, np.int64), vectors)], 1)
    expected = np.sort(vectors @ vectors[0])[::-1]
    found = index.nominate(vectors[0], 1, today=date.fromordinal(1))
    assert (0 in found.ids, found.best_scores) == (True, pytest.approx(expected[: len(found.best_scores)], abs=1e-4))


@pytest.mark.parametrize(("people", "top"), [(2, 3), (3001, 1), (3001, 5), (7000, 1), (7000, 1000)])
def test_near_ties_are_all_nominated_and_the_dropped_and_expired_never(people, top):
    query, ids = units(1, seed=1)[0], np.arange(people)
    vectors = normalise(query + 0.3 * units(people, seed=2))
    templates = compact.CompactTemplates.of([(ids, ids % 3, vectors)], revision=1)
    templates.drop(ids[1::7])
    current = ids[(ids % 3 > 0) & (ids % 7 != 1)]
    best = current[np.argsort(-(vectors[current] @ query))[:top]]
    assert set(best) <= set(templates.nominate(query, top, today=date.fromordinal(1)).ids) <= set(current)


def test_an_index_only_nominates_and_scores_stay_exact(store):
    vectors = fill(store, 1500)
    for row, query in enumerate(normalise(vectors[:30] + units(30, seed=5))):
        best = search(store, query)[0]
        assert (best.id - 1, best.score) == (row, pytest.approx(vectors[row] @ query, abs=1e-6))


def test_sketches_follow_changes_and_find_the_best_match_of_strangers(postgres_server):
    with Recognizer(postgres_server.new_database(), pack="sface") as recognizer:
        vectors = fill(recognizer, 5000)
        queries = units(100, seed=5)
        assert [search(recognizer, query)[0].id - 1 for query in queries] == (queries @ vectors.T).argmax(1).tolist()
        for seed in range(3):
            recognizer.enroll("person 0000007", portrait(seed, queries[0]), force=True)
        assert search(recognizer, queries[0])[0].name == "person 0000007"
        assert recognizer.gallery.check() == []


@pytest.mark.parametrize("damage", ["DELETE FROM sketches", "UPDATE sketches SET bits = ~bits"])
def test_damaged_sketches_are_found_and_repaired(postgres_server, damage):
    with Recognizer(postgres_server.new_database(), pack="sface") as recognizer:
        vectors = fill(recognizer, 600)
        with database_of(recognizer).writing() as transaction:
            transaction.execute(sa.text(f"{damage} WHERE person_id = 550"))
        assert recognizer.gallery.check() == ["The search index is damaged."]
        assert recognizer.gallery.check(repair=True) == []
        assert search(recognizer, vectors[549])[0].id == 550


@pytest.mark.parametrize("dimension", [100, 128, 512, 2048])
def test_the_bits_in_which_sketches_differ_measure_the_angle(dimension):
    first, other = normalise(np.random.default_rng(dimension).standard_normal((2, dimension), np.float32))
    others = normalise(first + np.linspace(0, 5, 20, dtype=np.float32)[:, None] * other)
    own, *rest = (int(sketch[1:], 16) for sketch in sketches.sketches_of(np.array([first, *others])))
    angles = [(own ^ sketch).bit_count() / sketches.BITS * np.pi for sketch in rest]
    assert angles == pytest.approx(np.arccos((others @ first).clip(max=1)), abs=0.2)


def test_the_planes_of_stored_sketches_stay_the_same():
    assert sketches.sketches_of(np.cos(np.arange(128, dtype=np.float32))[None])[0][::8] == "xad8671541a5187ea"


def test_another_processs_enrollment_is_followed_without_a_rebuild(large, folder):
    written = (folder / memory_index.INDEX_FILE).stat().st_mtime_ns
    with Recognizer(folder) as other:
        other.enroll("Ada", ada := portrait(10**6))
    with Recognizer(folder) as latecomer:
        assert search(large[0], ada.vector)[0].name == search(latecomer, ada.vector)[0].name == "Ada"
    assert (folder / memory_index.INDEX_FILE).stat().st_mtime_ns == written


@pytest.mark.parametrize("fault", ["missing", "cut off", "flipped", "of another gallery"])
def test_a_bad_index_is_rebuilt_and_gives_no_wrong_name(large, folder, tmp_path, fault):
    path = folder / memory_index.INDEX_FILE
    content = path.read_bytes()
    path.unlink()
    if fault == "of another gallery":
        fill(Recognizer(tmp_path / "other", pack="sface"), 7000, seed=1)
        shutil.copy(tmp_path / "other" / memory_index.INDEX_FILE, path)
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
