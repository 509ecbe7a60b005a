"""The whole way of a buffalo pack. Its embedder cannot be had in tests, so SFace stands in, behind ArcFace's input."""

import hashlib
from dataclasses import replace

import cv2
import numpy as np
import pytest
from insightface.app import FaceAnalysis
from insightface.utils.face_align import norm_crop
from onnx import TensorProto, helper, numpy_helper

from facesim import Recognizer
from facesim.packs.catalog import BUILT_IN
from facesim.packs.graphs import with_float_weights
from facesim.vision.alignment import crop_of, padded_crop_of
from tests.support import assets
from tests.support.hostile import zipped
from tests.support.inside import model_folder, pipeline_of
from tests.support.loopback import serving
from tests.support.made_up import SFACE
from tests.support.running import facesim

pytestmark = [pytest.mark.shared, pytest.mark.slow, pytest.mark.filterwarnings("ignore::FutureWarning:insightface")]
BUFFALO = BUILT_IN["buffalo_sc"]


def arcface_stand_in():
    """It takes RGB from -1 to 1, and gives 512 numbers with the cosines of SFace's 128."""
    model = with_float_weights(model_folder().read(SFACE.embedder))
    graph = model.graph
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(512, 128)))[0].T
    constants = {"half": np.array(127.5, np.float32), "rotation": rotation.astype(np.float32)}
    nodes = [
        helper.make_node("Mul", ["input.1", "half"], ["centred"]),
        helper.make_node("Add", ["centred", "half"], [graph.input[0].name]),
        *graph.node,
        helper.make_node("MatMul", [graph.output[0].name, "rotation"], ["embedding"]),
    ]
    for node in nodes:
        # From the names of the first nodes, insightface guesses whether a graph scales its own input.
        node.name = ""
    pixels = helper.make_tensor_value_info("input.1", TensorProto.FLOAT, ["None", 3, 112, 112])
    embedding = helper.make_tensor_value_info("embedding", TensorProto.FLOAT, [1, 512])
    tensors = [*graph.initializer, *(numpy_helper.from_array(array, name) for name, array in constants.items())]
    graph.CopyFrom(helper.make_graph(nodes, "arcface", [pixels], [embedding], tensors))
    return model.SerializeToString()


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A models folder into which `facesim models fetch` has put the pack."""
    home = tmp_path_factory.mktemp("home")
    embedder = arcface_stand_in()
    detector = (assets.EXTRA_MODELS / BUFFALO.detector.name).read_bytes()
    archive = zipped({BUFFALO.detector.name: detector, BUFFALO.embedder.name: embedder})
    with pytest.MonkeyPatch.context() as patch, serving(lambda request: request.reply(200, archive)) as host:
        urls = (f"http://{host}/buffalo_sc.zip",)
        served = replace(
            BUFFALO,
            detector=replace(BUFFALO.detector, urls=urls),
            embedder=replace(BUFFALO.embedder, urls=urls, checksums=(hashlib.sha256(embedder).hexdigest(),)),
        )
        patch.setitem(BUILT_IN, BUFFALO.name, served)
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setenv("HOME", str(home))
        patch.setenv("USERPROFILE", str(home))
        fetched = facesim("models", "fetch", BUFFALO.name, "--yes", "--models", home / "models")
        assert fetched.code == 0, fetched.err
        yield home / "models"


@pytest.fixture(scope="module")
def analysis(models):
    # insightface would download a pack whose folder it does not find.
    assert (models / BUFFALO.name / BUFFALO.embedder.name).is_file()
    theirs = FaceAnalysis(BUFFALO.name, root=str(models.parent), providers=["CPUExecutionProvider"])
    theirs.prepare(-1)
    return theirs


def test_the_publishers_zip_leads_to_a_named_face(models, folder, photos):
    options = "--gallery", folder, "--models", models
    assert facesim("enroll", "Ada", photos.ada, "--pack", BUFFALO.name, *options).code == 0
    found = facesim("identify", photos.ada2, photos.bob, "--json", *options)
    assert [[face["name"] for face in line["faces"]] for line in found.lines] == [["Ada"], [None]]
    assert Recognizer(pack=BUFFALO.name, models=models).models.dimension == BUFFALO.dimension


def test_the_same_landmarks_give_insightfaces_crop_and_embedding(models, analysis):
    pipeline = pipeline_of(Recognizer(pack=BUFFALO.name, models=models))
    pixels = cv2.imread(assets.GROUP_PHOTO)
    faces = analysis.get(pixels)
    assert len(faces) == 6
    for face in faces:
        crops = [norm_crop(pixels, face.kps), crop_of(padded_crop_of(pixels, face.kps))]
        (of_their_crop, norm), (of_our_crop, _) = pipeline.embed_crops(crops)
        assert of_their_crop @ face.normed_embedding > 0.99999
        assert norm == pytest.approx(face.embedding_norm, rel=1e-4)
        assert of_our_crop @ face.normed_embedding > 0.9999


def test_whole_photos_give_nearly_insightfaces_vectors(models, analysis):
    """facesim runs the detector at other sizes, so the landmarks differ a little."""
    recognizer = Recognizer(pack=BUFFALO.name, models=models)
    cosines = []
    for own in list(assets.lfw_people().values())[::150]:
        ours = recognizer.embed(own[0])
        cosines.append(max(ours @ face.normed_embedding for face in analysis.get(cv2.imread(own[0]))))
    assert np.median(cosines) > 0.97
    assert min(cosines) > 0.9
