from datetime import UTC, datetime, timedelta
from itertools import groupby

import cv2
import numpy as np
import pytest

from facesim import Recognizer
from facesim.database import schema
from facesim.matching.comparisons import Liveness
from facesim.reasons import Reason
from facesim.recognition.models import Models
from facesim.video.vector_cache import UNCHANGED_FROM, thumbnail_of
from facesim.vision.landmarks import FaceMesh
from tests.support import assets
from tests.support.faces import clip
from tests.support.inside import database_of, pipeline_of


def names(session, frames):
    return [next((face.name for face in session.process(frame)), None) for frame in frames]


@pytest.fixture
def ada(recognizer, photos):
    """A frame of somebody who is enrolled."""
    recognizer.enroll("Ada", photos.ada)
    return cv2.imread(str(photos.ada2))


def test_a_name_takes_three_frames_and_never_passes_to_the_next_face(recognizer, ada, photos):
    stranger = cv2.resize(cv2.imread(str(photos.cyd)), ada.shape[1::-1])
    assert names(recognizer.live(), [ada] * 4 + [stranger] * 3) == [None, None, "Ada", "Ada", None, None, None]


def test_a_still_face_earns_its_name_with_three_vectors_and_is_then_embedded_ever_more_rarely(
    recognizer, ada, photos, monkeypatch
):
    pipeline, embedded = pipeline_of(recognizer), []
    embed = pipeline.embed_crops
    monkeypatch.setattr(pipeline, "embed_crops", lambda crops: embedded.append(len(crops)) or embed(crops))
    # The frames bring their own times, because a slow machine's clock would call for a new search in between.
    session = recognizer.live()
    assert [session.process(ada, frame / 50)[0].name for frame in range(120)] == [None] * 2 + ["Ada"] * 118
    assert np.flatnonzero(embedded).tolist() == [0, 1, 2, 5, 10, 19, 36, 67, 98]


@pytest.mark.parametrize("steps", [2, 5, 20, 60])
def test_a_face_that_fades_into_a_stranger_has_lost_its_name_when_the_stranger_is_there(recognizer, ada, photos, steps):
    own, other = (
        np.pad(recognizer.portrait(photo).crop, ((60, 60), (60, 60), (0, 0)), "edge") for photo in (ada, photos.cyd)
    )
    fade = [cv2.addWeighted(own, 1 - share, other, share, 0) for share in np.linspace(0, 1, steps)]
    seen = names(recognizer.live(), [own] * 40 + fade)
    assert (seen[39], seen[-1]) == ("Ada", None)


def test_the_mesh_is_spent_on_a_face_until_it_has_its_name_and_once_on_a_stranger(recognizer, ada, photos, monkeypatch):
    calls, refine = [], FaceMesh.__call__
    monkeypatch.setattr(FaceMesh, "__call__", lambda *arguments: calls.append(1) or refine(*arguments))
    for frame, name, expected in ((ada, "Ada", 3), (cv2.imread(str(photos.cyd)), None, 1)):
        calls.clear()
        session = recognizer.live()
        assert [session.process(frame, number / 50)[0].name for number in range(12)][-1] == name
        assert len(calls) == expected


@pytest.mark.parametrize("frames", [3, 4, 5, 45])
def test_another_face_in_the_very_same_place_never_borrows_the_last_vector(recognizer, ada, photos, frames):
    own, other = (
        np.pad(recognizer.portrait(photo).crop, ((60, 60), (60, 60), (0, 0)), "edge") for photo in (ada, photos.cyd)
    )
    assert names(recognizer.live(), [own] * frames + [other])[-2:] == ["Ada", None]


@pytest.mark.slow
@pytest.mark.shared
def test_no_two_people_of_orl_look_like_one_unchanged_face(vision):
    photos = sorted(assets.ORL.rglob("*.pgm"))
    thumbnails = np.array([thumbnail_of(portrait.crop) for portrait in vision.portrait_many(photos)])
    owners = np.array([photo.parent.name for photo in photos])
    assert (thumbnails @ thumbnails.T)[owners[:, None] != owners].max() < UNCHANGED_FROM - 0.02


def test_changes_reach_a_running_camera_in_the_next_frame(recognizer, folder, ada):
    session = recognizer.live()
    assert names(session, [ada] * 3)[-1] == "Ada"
    with Recognizer(folder) as other:
        other.gallery.edit("Ada", name="Ada L.")
        assert names(session, [ada]) == ["Ada L."]
        session.set_rule(threshold=0.999)
        assert names(session, [ada]) == [None]
        session.set_rule()
        assert names(session, [ada] * 3)[-1] == "Ada L."
        other.gallery.remove("Ada L.")
        assert names(session, [ada]) == [None]


def test_several_faces_keep_their_tracks_and_a_small_newcomer_is_found(recognizer, ada, photos):
    frame, session = np.full((480, 640, 3), 120, np.uint8), recognizer.live()
    frame[100:430, 20:290] = ada
    first = session.process(frame)[0].track
    frame[20:86, 560:614] = cv2.resize(cv2.imread(str(photos.cyd)), (54, 66), interpolation=cv2.INTER_AREA)
    answers = [session.process(frame) for _ in range(12)]
    assert [(face.track, face.name) for face in answers[-1]] == [(first, "Ada"), (first + 1, None)]


def test_the_log_is_off_until_turned_on_and_keeps_one_row_a_visit(recognizer, ada, photos):
    names(recognizer.live(), [ada] * 4)
    assert recognizer.gallery.visits() == []
    recognizer.gallery.configure(log=True, log_days=7, liveness=False)
    for _ in range(2):
        names(recognizer.live(), [ada] * 6 + [photos.bob] * 4)
    assert [visit.name for visit in recognizer.gallery.visits()] == ["Ada"]
    long_ago = datetime.now(UTC) - timedelta(8)
    with database_of(recognizer).writing() as transaction:
        transaction.execute(schema.visits.update().values(time=long_ago, last_seen=long_ago))
    recognizer.gallery.tidy()
    recognizer.gallery.configure(log_days=30)
    assert recognizer.gallery.visits() == []


def test_a_moving_face_is_named_without_flicker_and_a_cut_to_a_stranger_ends_it(recognizer, ada):
    session = recognizer.live()
    assert names(session, clip("ada", mirrored=True)) == [None] * 2 + ["Ada"] * 38
    assert set(names(session, clip("cyd"))) == {None}


@pytest.mark.parametrize(
    ("found", "live", "outcome"),
    [(Reason.NOT_LIVE, False, "not_live"), (Reason.TOO_SMALL, None, "too_small"), (None, True, "named")],
)
def test_only_a_live_face_gets_a_name_or_a_match(recognizer, ada, monkeypatch, found, live, outcome):
    """No package ships the liveness model, so its verdict is given here. The model itself is tested on spoofs."""
    monkeypatch.setattr(Models, "liveness", lambda models, **options: lambda pixels, face: Liveness(found, None))
    session = recognizer.live(liveness=True)
    for [face] in ([session.process(ada) for _ in range(4)][-1], recognizer.identify(ada, liveness=True)):
        assert (face.live, face.outcome, face.name, bool(face.candidates)) == (
            live,
            outcome,
            "Ada" if live else None,
            bool(live),
        )
    assert recognizer.verify(ada, ada, liveness=True).match == bool(live)
    assert recognizer.verify_person("Ada", ada, liveness=True).match == bool(live)


@pytest.mark.shared
def test_a_walk_is_named_without_flicker_and_a_cut_to_a_stranger_ends_it(recognizer):
    recognizer.enroll("Walker", assets.frames("book.mkv")[0])
    session = recognizer.live()
    seen = names(session, assets.frames("walk.mkv"))
    assert seen.count("Walker") >= 0.95 * len(seen)
    assert [name for name, _ in groupby(seen)] == [None, "Walker"]
    assert set(names(session, assets.frames(assets.STRANGER_CLIP))) == {None}


@pytest.mark.shared
def test_a_spoof_is_marked_and_gets_no_name(recognizer):
    spoof = assets.DATA / "liveness" / "image_F1.jpg"
    recognizer.enroll("Ada", spoof, force=True)
    assert names(recognizer.live(), [spoof] * 3)[-1] == "Ada"
    session = recognizer.live(liveness=True)
    face = [session.process(spoof) for _ in range(4)][-1][0]
    assert (face.live, face.name, face.candidates) == (False, None, [])
    assert not recognizer.verify(spoof, spoof, liveness=True).match
