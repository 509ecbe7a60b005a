"""The threshold follows the faces that are compared. Made-up vectors stand in for the faces, behind the real search."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.populations import asking, identified
from facesim import Recognizer
from facesim.batch.duplicates import RepeatSearch
from facesim.batch.pairs import pairs_in_table
from facesim.batch.reviews import NEAR
from facesim.batch.scoring import score_pairs
from facesim.gallery.search import memory_index, postgres_index
from facesim.matching.clustering import Faces
from facesim.matching.vectors import normalise
from facesim.reasons import Reason
from facesim.tables.locating import PhotosOnDisk
from facesim.tables.reading import read_table
from tests.support import assets
from tests.support.inside import pipeline_of
from tests.support.made_up import CLUSTERS, SFACE, alike, at_cosine, npz, portrait, units

CLEAR = SFACE.impostor_model.usual_norm * 1.1
ORDINARY = 0.3 * units(1, 1000)[0]
# Strangers score 0.25 against each other, in a direction that the impostor model knows and in one that it does not.
CHILDLIKE = 0.5 * CLUSTERS[-1] / np.linalg.norm(CLUSTERS[-1])
UNHEARD_OF = 0.5 * units(1, 1001)[0]


@pytest.fixture
def showing(photos, monkeypatch):
    """`showing(recognizer, vector)` gives a photo that the recognizer embeds as that vector."""

    def showing(recognizer, vector, norm=CLEAR):
        embedding = np.asarray(vector, np.float32), norm
        monkeypatch.setattr(pipeline_of(recognizer), "embed_crops", lambda crops: [embedding] * len(crops))
        return photos.ada

    return showing


def enroll_all(recognizer, vectors):
    recognizer.gallery.import_file(npz([f"person {row}" for row in range(len(vectors))], np.array(vectors)))


def faces_of(recognizer, showing, vectors, **rule):
    return [recognizer.identify(showing(recognizer, vector), **rule)[0] for vector in vectors]


def named(faces):
    return sum(face.name is not None for face in faces)


@pytest.mark.parametrize("shared", [CHILDLIKE, UNHEARD_OF], ids=["known to the impostor model", "unknown to it"])
def test_strangers_who_are_alike_keep_the_rate_and_the_enrolled_are_still_found(store, showing, shared):
    people, strangers = np.split(alike(200, shared), 2)
    enroll_all(store, people)
    cosine = store.threshold(fmr=0.01).cosine
    at_the_curve, faces = (
        faces_of(store, showing, strangers, **rule) for rule in ({"threshold": cosine}, {"fmr": 0.01})
    )
    assert named(at_the_curve) >= 10
    assert named(faces) <= 2
    assert {face.threshold for face in at_the_curve} == {cosine}
    assert [face.score for face in faces] == pytest.approx((strangers @ people.T).max(axis=1), abs=1e-5)
    assert faces_of(store, showing, [at_cosine(people[7], 0.8)], fmr=0.01)[0].name == "person 7"


def test_a_threshold_falls_only_where_the_cohort_shows_that_strangers_score_low(store, showing):
    people, strangers = np.split(alike(205, ORDINARY), [200])
    enroll_all(store, people)
    usual = store.threshold().cosine
    assert all(usual - 0.06 < face.threshold < usual - 0.02 for face in faces_of(store, showing, strangers))
    assert store.verify_person(1, showing(store, strangers[0])).threshold == store.threshold(1).cosine
    store.gallery.configure(calibration=SFACE.curve)
    assert {face.threshold for face in faces_of(store, showing, strangers)} == {usual}


def test_the_search_for_duplicates_keeps_a_near_miss_of_a_lowered_threshold():
    vectors, policy = alike(250, ORDINARY), asking(0.001)
    vectors[1] = at_cosine(vectors[0], policy.threshold(249).cosine - 0.07)
    search = RepeatSearch(policy, Faces(vectors, np.full(250, np.nan), np.zeros(250, bool), np.arange(250)))
    decisions = search.decide(search.pairs)
    assert search.pairs[0].tolist() == [0, 1]
    assert 0 < decisions[0].threshold - decisions[0].score < NEAR


@pytest.mark.slow
def test_a_few_children_among_adults_keep_the_rate(store, showing):
    children, strangers = np.split(alike(210, CHILDLIKE), [10])
    enroll_all(store, [*alike(90, ORDINARY, 1), *children])
    assert named(faces_of(store, showing, strangers, threshold=store.threshold(fmr=0.05).cosine)) >= 14
    assert named(faces_of(store, showing, strangers, fmr=0.05)) <= 10


@pytest.mark.parametrize("others", [0, 3, 6, 100])
@pytest.mark.parametrize(
    ("kin", "outcome"),
    [([0.95], "uncertain"), ([0.7, 0.65], "named"), ([0.6, 0.6, 0.55, 0.55], "named")],
    ids=["two names", "triplets", "family"],
)
def test_double_names_and_relatives_do_not_hide_the_true_match(recognizer, folder, showing, others, kin, outcome):
    [person] = alike(1, ORDINARY, 50)
    probe = at_cosine(person, 0.62, 51)
    relatives = [at_cosine(probe, 0.62 * cosine + 0.02, seed) for seed, cosine in enumerate(kin, 60)]
    with Recognizer(folder, pack="sface") as importer:
        enroll_all(importer, [person, *relatives, *alike(others, ORDINARY)])
    [face] = faces_of(recognizer, showing, [probe])
    assert (face.outcome, face.identity.name) == (outcome, "person 0")
    assert bool(face.warnings) == (Reason.ANOTHER_PERSON_MATCHES.message in face.warnings) == (outcome == "uncertain")


def test_one_face_under_very_many_names_is_uncertain_and_not_unknown(store, showing):
    for seed in range(1, 30):
        store.gallery.import_file(npz([f"person {seed}"], np.array([at_cosine(units(1)[0], 0.98, seed)])))
    [face] = faces_of(store, showing, units(1))
    assert (face.outcome, face.warnings) == ("uncertain", [Reason.ANOTHER_PERSON_MATCHES.message])


def test_a_calibration_and_an_offset_are_not_added_up(store, showing):
    people, strangers = np.split(alike(105, CHILDLIKE), [100])
    enroll_all(store, people)
    before = [face.threshold for face in faces_of(store, showing, strangers)]
    store.gallery.configure(calibration=SFACE.curve.shifted(0.05))
    assert [face.threshold for face in faces_of(store, showing, strangers)] == pytest.approx(before)
    store.gallery.configure(calibration=SFACE.curve.shifted(0.6))
    assert {face.threshold for face in faces_of(store, showing, strangers)} == {store.threshold().cosine}


def test_a_calibration_reports_the_rates_that_identify_gives(store):
    enroll_all(store, alike(150, CHILDLIKE))
    result, policy = store.calibrate(), store.policy(fmr=0.01)
    assert result.rates(policy)[0].value <= 0.02 < 0.1 < result.strangers_named(policy.threshold(150).cosine).value


@pytest.mark.parametrize("calibrated", [False, True])
def test_a_pack_without_an_impostor_model_still_gets_the_cohort(showing, calibrated):
    recognizer = Recognizer(pack=assets.SECOND_PACK)
    people, strangers = np.split(normalise(alike(200, 0.6 * units(1, 1001)[0])[:, :96]), 2)
    enroll_all(recognizer, people)
    recognizer.gallery.configure(calibration=SFACE.curve if calibrated else None)
    assert named(faces_of(recognizer, showing, strangers, threshold=recognizer.threshold().cosine)) >= 30
    assert named(faces_of(recognizer, showing, strangers)) <= 10


@pytest.mark.parametrize("large_from", [20_000, 50])
def test_every_index_gives_the_threshold_that_the_benchmarks_compute(store, showing, monkeypatch, large_from):
    monkeypatch.setattr(memory_index, "COMPACT_FROM", large_from)
    monkeypatch.setattr(postgres_index, "APPROXIMATE_FROM", large_from)
    people, probes = np.split(alike(510, UNHEARD_OF), [500])
    enroll_all(store, people)
    as_portraits = [[replace(portrait(0, vector), norm=CLEAR)] for vector in (*people, *probes)]
    expected = identified(asking(0.001), as_portraits[:500], [own[0] for own in as_portraits[500:]])[1].thresholds
    assert [face.threshold for face in faces_of(store, showing, probes, top=1)] == pytest.approx(expected, abs=0.005)
    assert np.median(expected) > store.threshold().cosine + 0.03


def test_verify_batch_and_live_video_hold_a_face_to_the_threshold_of_identify(recognizer, folder, showing):
    person, stranger = alike(2, CHILDLIKE)
    probe = normalise(stranger + 0.3 * person)
    recognizer.enroll("Kid", portrait(0, person))
    photo = showing(recognizer, probe)
    # A visitor's first look is held to half of the rate.
    [face], session = recognizer.identify(photo), recognizer.live(fmr=0.002)
    assert recognizer.threshold().cosine < face.score < face.threshold
    (table := folder.parent / "pairs.csv").write_text(f"name,photo\nKid,{photo}\n")
    pairs = pairs_in_table(read_table(table, None, None), {}, None)
    others = [
        recognizer.verify_person("Kid", photo).threshold,
        [session.process(photo) for _ in range(4)][-1][0].threshold,
        score_pairs(recognizer, pairs, PhotosOnDisk(folder), lambda *progress: None).decisions.thresholds[0],
    ]
    assert others == pytest.approx([face.threshold] * 3)
    assert not any(face.name for _ in range(4) for face in session.process(photo))


def test_the_audit_does_not_take_a_class_of_children_for_one_person(store):
    children = alike(150, CHILDLIKE)
    enroll_all(store, [*children, at_cosine(children[3], 0.85)])
    doubles = [finding.as_json()["names"] for finding in store.gallery.audit() if finding.kind == "same_person"]
    assert doubles == [["person 3", "person 150"]]


def test_faces_that_the_model_confuses_take_a_very_high_score(store, showing):
    [infant] = alike(1, CLUSTERS[-1] * 1.1)
    enroll_all(store, [infant])
    assert store.verify_person(1, showing(store, infant)).match
    others = (normalise(infant + share * alike(1, CLUSTERS[-1] * 1.1, 7)[0]) for share in np.linspace(1, 8, 15))
    doubted = [result for other in others if (result := store.verify_person(1, showing(store, other))).uncertain]
    assert {(result.match, *result.warnings) for result in doubted} == {(False, Reason.ALIKE_TO_THE_MODEL.message)}


def test_a_weak_match_is_warned_of_only_if_both_sides_are_unclear(recognizer, showing):
    [person] = alike(1, ORDINARY)
    probe, unclear = at_cosine(person, 0.45, 1), 0.75 * CLEAR
    for name, norm in (("Clear", CLEAR), ("Unclear", unclear)):
        recognizer.enroll(name, replace(portrait(0, person), norm=norm))
        for face_norm in (CLEAR, unclear):
            photo = showing(recognizer, probe, face_norm)
            expected = [Reason.WEAK_FOR_SUCH_FACES.message] if norm == face_norm == unclear else []
            for result in (recognizer.identify(photo)[0], recognizer.verify_person(name, photo)):
                assert result.warnings == expected
        recognizer.gallery.remove(name)


def test_a_persons_advice_says_when_they_will_often_be_missed(store):
    adult, child = alike(1, ORDINARY)[0], alike(1, CHILDLIKE, 9)[0]
    store.enroll("Adult", portrait(0, adult))
    store.enroll("Child", portrait(1, child))
    for seed in range(2, 5):
        store.enroll("Scattered", portrait(seed), force=True)
    store.enroll("Forced", portrait(5, quality=0.1))
    advice = {person.name: " ".join(store.gallery.advice(person.id)) for person in store.gallery.people()}
    assert "often" not in advice["Adult"]
    assert "need a score of about" in advice["Child"]
    assert "3 of their 3 photos" in advice["Scattered"]
    assert "Every photo is poor" in advice["Forced"]
