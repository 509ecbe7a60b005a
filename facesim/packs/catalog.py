"""The model packs that facesim knows, as data."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from facesim.matching.offset_parameters import OffsetParameters
from facesim.matching.policy import ImpostorModel, Policy
from facesim.matching.thresholds import Curve, Rule

DEFAULT_PACK = "sface"
_MEDIAPIPE = "https://storage.googleapis.com/mediapipe-assets"


@dataclass(frozen=True)
class ModelFile:
    """One file as its publisher ships it."""

    folder: str
    name: str
    checksums: tuple[str, ...]
    """SHA-256 of each accepted edition, the current one first."""
    urls: tuple[str, ...] = ()
    comes_in_a_zip: bool = False
    """Whether the addresses lead to a zip that holds the file."""
    weight_files: tuple[str, ...] = ()
    """The files beside it that hold its weights, if any do. The checksum then covers them too."""


@dataclass(frozen=True)
class Preprocessing:
    """The embedder gets (pixel - mean) / std, with pixels from 0 to 255, in this order of channels."""

    channels: Literal["rgb", "bgr"] = "rgb"
    mean: tuple[float, ...] = (0.0, 0.0, 0.0)
    std: tuple[float, ...] = (1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Pack:
    """A detector and an embedder, with what it takes to run them and to decide on their scores."""

    name: str
    detector_kind: Literal["yunet", "scrfd"]
    detector: ModelFile
    embedder: ModelFile
    preprocessing: Preprocessing
    threshold: float
    """The publisher's cosine, used when there is no curve."""
    licence: str
    non_commercial: bool = False
    curve: Curve | None = None
    ranges: Path | None = None
    """The table that its INT8 form is derived from, if it has one."""
    impostor_model: ImpostorModel | None = field(default=None, repr=False, compare=False)
    mesh: ModelFile | None = None
    """The model that refines the detector's landmarks, if they need that."""
    offsets: OffsetParameters = field(default_factory=OffsetParameters, repr=False)
    misses: Path | None = None
    """The table of how often it misses members at each threshold, if that was measured."""
    dimension: int | None = None
    """The length of its vectors, if that is known without running the embedder."""

    def policy(self, rule: Rule, calibration: Curve | None = None) -> Policy:
        return Policy(rule, self.curve, calibration, self.threshold, self.impostor_model, offsets=self.offsets)

    @property
    def scale(self) -> float:
        """The `scale` of its curve. Margins are left as they were tuned if it has none."""
        return self.curve.scale if self.curve else 1.0

    @property
    def clarity_gain(self) -> float | None:
        """The `clarity_gain` of its fit. It is None unless a fit has shown that an embedding's length means clarity."""
        return self.impostor_model.clarity_gain if self.impostor_model else None

    @property
    def embedder_id(self) -> str:
        return self.embedder.checksums[0]

    @property
    def recipe(self) -> str:
        """The name of the pack's aligner."""
        return f"{self.detector_kind}+mesh" if self.mesh else self.detector_kind

    @property
    def files(self) -> tuple[ModelFile, ...]:
        if self.mesh:
            return self.detector, self.mesh, self.embedder
        return self.detector, self.embedder

    @property
    def extras(self) -> tuple[ModelFile, ...]:
        """Files that are fetched and set up with it, although it works without them."""
        return (LIVENESS,) if self.name == DEFAULT_PACK else ()


def fit_fields(fit: dict[str, Any]) -> dict[str, Any]:
    """Return a pack's curve, impostor model and offset parameters, from the JSON that `facesim models fit` wrote."""
    model = fit["impostor_model"]
    return {
        "curve": Curve.from_json(fit["curve"]),
        "impostor_model": ImpostorModel.from_json(model) if model else None,
        "offsets": OffsetParameters(**fit.get("offsets", {})),
    }


def _opencv_file(model: str, edition: str, checksum: str) -> ModelFile:
    name = f"{model}_{edition}_int8bq.onnx"
    urls = (
        f"https://huggingface.co/opencv/{model}/resolve/main/{name}",
        f"https://github.com/opencv/opencv_zoo/raw/main/models/{model}/{name}",
    )
    return ModelFile("sface", name, (checksum,), urls)


def _buffalo(name: str, detector: tuple[str, str], embedder: tuple[str, str]) -> Pack:
    """Describe one of insightface's packs. The `detector` and the `embedder` are each a file name and a checksum."""
    releases = "https://github.com/deepinsight/insightface/releases/download"
    urls = tuple(f"{releases}/{release}/{name}.zip" for release in ("model-zoo", "v0.7"))
    return Pack(
        name=name,
        detector_kind="scrfd",
        detector=ModelFile(name, detector[0], (detector[1],), urls, comes_in_a_zip=True),
        embedder=ModelFile(name, embedder[0], (embedder[1],), urls, comes_in_a_zip=True),
        preprocessing=Preprocessing("rgb", (127.5,) * 3, (127.5,) * 3),
        threshold=0.4,
        licence="InsightFace: non-commercial research only",
        non_commercial=True,
        dimension=512,
    )


_PACKS = (
    Pack(
        name="sface",
        detector_kind="yunet",
        detector=_opencv_file(
            "face_detection_yunet", "2023mar", "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10"
        ),
        embedder=_opencv_file(
            "face_recognition_sface", "2021dec", "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee"
        ),
        preprocessing=Preprocessing(),
        threshold=0.363,
        dimension=128,
        licence="MIT (detector), Apache-2.0 (face mesh, embedder)",
        **fit_fields(json.loads(Path(__file__).with_name("sface_fit.json").read_bytes())),
        ranges=Path(__file__).with_name("sface_ranges.json"),
        misses=Path(__file__).with_name("sface_misses.json"),
        mesh=ModelFile(
            "sface",
            "face_landmark.tflite",
            ("1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",),
            (
                f"{_MEDIAPIPE}/face_landmark.tflite?generation=1676316347980492",
                f"{_MEDIAPIPE}/tasks/testdata/vision/face_landmark.tflite?generation=1782184659286057",
                f"{_MEDIAPIPE}/face_landmark.tflite",
            ),
        ),
    ),
    _buffalo(
        "buffalo_sc",
        ("det_500m.onnx", "5e4447f50245bbd7966bd6c0fa52938c61474a04ec7def48753668a9d8b4ea3a"),
        ("w600k_mbf.onnx", "9cc6e4a75f0e2bf0b1aed94578f144d15175f357bdc05e815e5c4a02b319eb4f"),
    ),
    _buffalo(
        "buffalo_l",
        ("det_10g.onnx", "5838f7fe053675b1c7a08b633df49e7af5495cee0493c7dcf6697200b85b5b91"),
        ("w600k_r50.onnx", "4c06341c33c2ca1f86781dab0e829f88ad5b64be9fba56e56bc9ebdefc619e43"),
    ),
)
BUILT_IN = {pack.name: pack for pack in _PACKS}
DIMENSIONS = {pack.embedder_id: pack.dimension for pack in _PACKS if pack.dimension}
"""The length of each known embedder's vectors."""

LIVENESS = ModelFile(
    "liveness",
    "MiniFASNetV2.onnx",
    (
        "b32929adc2d9c34b9486f8c4c7bc97c1b69bc0ea9befefc380e4faae4e463907",
        "4eed38f0bde33c9b805942a5f25e42ce1161e2bda545254be622be957727794e",
    ),
    ("https://github.com/yakhyo/face-anti-spoofing/releases/download/weights/MiniFASNetV2.onnx",),
)
