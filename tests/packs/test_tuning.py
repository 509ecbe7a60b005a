import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import onnxruntime
import pytest

from facesim import InvalidInputError, ModelError, Recognizer
from facesim.matching.measures import cosine
from facesim.packs import loading
from facesim.packs.graphs import any_batch_embedder, with_float_weights
from facesim.packs.integers import integer_embedder
from facesim.packs.sessions import open_session
from facesim.packs.trial import Trial
from facesim.vision.detection import YuNet
from facesim.vision.embedder import Embedder
from tests.support import assets
from tests.support.inside import model_folder
from tests.support.made_up import SFACE


@pytest.fixture(scope="module")
def published():
    return model_folder().read(SFACE.embedder)


@pytest.fixture(scope="module")
def exact():
    return Recognizer(precision="exact").all_portraits(assets.GROUP_PHOTO)


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    shutil.copytree(assets.models() / "sface", tmp_path / "sface", ignore=shutil.ignore_patterns("tuned"))
    return tmp_path


def test_the_exact_rewrite_computes_what_opencv_does(published, exact, tmp_path):
    (tmp_path / "float.onnx").write_bytes(with_float_weights(published).SerializeToString())
    opencv = cv2.FaceRecognizerSF.create(str(tmp_path / "float.onnx"), "")
    for face in exact:
        assert cosine(opencv.feature(face.crop)[0], face.vector) > 0.99999


def test_the_rewritten_detector_finds_what_opencv_does(tmp_path):
    folder, pixels = model_folder(), cv2.resize(cv2.imread(str(assets.GROUP_PHOTO)), (640, 448))
    (tmp_path / "float.onnx").write_bytes(with_float_weights(folder.read(SFACE.detector)).SerializeToString())
    theirs = cv2.FaceDetectorYN.create(str(tmp_path / "float.onnx"), "", (640, 448), YuNet.floor).detect(pixels)[1]
    ours = YuNet(loading.detector_session(folder, SFACE))(pixels)
    rows = [[*face.box[:2], *(face.box[2:] - face.box[:2]), *face.landmarks.ravel(), face.score] for face in ours]
    assert len(rows) == 6
    np.testing.assert_allclose(rows, theirs, atol=0.01)


def test_int8_agrees_with_float(exact):
    for face, integer in zip(exact, Recognizer(precision="int8").all_portraits(assets.GROUP_PHOTO), strict=True):
        assert 0.98 < face.vector @ integer.vector < 0.99999


def test_seven_bit_weights_agree_too(published, exact):
    session = open_session(integer_embedder(published, json.loads(SFACE.ranges.read_text()), 7), "seven")
    vectors = Embedder(session, SFACE, "own")([face.crop for face in exact])
    assert cosine(vectors, [face.vector for face in exact]).min() > 0.98


def test_the_black_margin_of_a_tight_crop_stays_out_of_a_seven_bit_vector(published, exact):
    crops = [np.pad(face.crop[20:, 16:-16] // 2, ((20, 0), (16, 16), (0, 0))) for face in exact]
    graphs = any_batch_embedder(published), integer_embedder(published, json.loads(SFACE.ranges.read_text()), 7)
    floats, integers = (Embedder(open_session(graph, "own"), SFACE, "own")(crops) for graph in graphs)
    assert cosine(floats, integers).mean() > 0.98


@pytest.mark.parametrize(
    ("trials", "chosen"),
    [
        ([Trial(0.997, 2)], "int8"),
        ([Trial(0.7, 2), Trial(0.994, 2)], "int7"),
        ([Trial(0.7, 2), Trial(0.7, 2)], "exact"),
        ([Trial(0.997, 0.8)], "exact"),
    ],
)
def test_int8_is_used_only_where_it_wins_and_is_tried_once(fresh, monkeypatch, trials, chosen):
    outcomes = iter(trials)
    monkeypatch.setattr(loading, "compare", lambda *sessions: next(outcomes))
    for _ in range(2):
        assert loading.embedder_session(model_folder(fresh), SFACE, "auto", "cpu")[1].startswith(chosen)


def test_automatic_precision_needs_nothing_from_insightface(fresh, photos, vision, monkeypatch):
    monkeypatch.setitem(sys.modules, "insightface", None)
    assert Recognizer(models=fresh).embed(photos.ada) @ vision.embed(photos.ada) > 0.98
    assert list((fresh / "sface" / "tuned").glob("*trial*"))


def test_damaged_tuned_files_are_made_again_and_the_originals_stay(fresh, photos):
    before = Recognizer(models=fresh, precision="int8").embed(photos.ada)
    for path in (fresh / "sface" / "tuned").iterdir():
        content = path.read_bytes()
        path.write_bytes(content[: len(content) // 2] + bytes(40) + content[len(content) // 2 + 40 :])
    assert Recognizer(models=fresh, precision="int8").embed(photos.ada).tolist() == before.tolist()
    assert all(map(model_folder(fresh).is_intact, SFACE.files))


def test_a_models_folder_that_cannot_be_written_still_works(fresh, photos, vision):
    # A file in the way stops even root, which permissions would not.
    (fresh / "sface" / "tuned").touch()
    assert Recognizer(models=fresh).embed(photos.ada) @ vision.embed(photos.ada) > 0.98


def test_batches_from_many_threads_give_each_its_own_vectors(published, exact):
    session, sizes = open_session(any_batch_embedder(published), "batches"), []
    run = session.run
    session.run = lambda names, feed: sizes.append(len(feed["data"])) or run(names, feed)
    embedder, faces = Embedder(session, SFACE, "pooled"), exact * 4
    with ThreadPoolExecutor(8) as pool:
        vectors = list(pool.map(lambda face: embedder([face.crop])[0], faces))
    assert cosine(vectors, [face.vector for face in faces]).min() > 0.99999
    assert max(sizes) > 2


def test_cuda_runs_or_is_an_error_but_never_falls_back(photos, exact):
    recognizer = Recognizer(device="cuda")
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        assert np.dot(recognizer.all_portraits(assets.GROUP_PHOTO)[0].vector, exact[0].vector) > 0.999
    else:
        with pytest.raises(ModelError, match="cuda is missing"):
            recognizer.embed(photos.ada)
    with pytest.raises(InvalidInputError, match="no INT8 form on cuda"):
        Recognizer(device="cuda", precision="int8").embed(photos.ada)


def test_photos_in_groups_give_the_very_vectors_and_errors_that_each_gives_alone(photos):
    recognizer, three = Recognizer(precision="int8", workers=1), [photos.ada, photos.bob, photos.cyd]
    alone = [recognizer.embed(photo).tolist() for photo in three]
    together = list(recognizer.embed_many([*three, b"junk", np.zeros((99, 99, 3), np.uint8)] * 5))
    expected = [*alone, "unreadable", "no_face"] * 5
    assert [one.tolist() if isinstance(one, np.ndarray) else one.code for one in together] == expected
