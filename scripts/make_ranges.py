"""Make the table of activation ranges that SFace's INT8 form is derived from.

python -m scripts.make_ranges LFW_FOLDER
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
from onnx import TensorProto, helper

from facesim import Portrait, Recognizer
from facesim.arrays import Pixels
from facesim.config import Config
from facesim.packs.catalog import BUILT_IN
from facesim.packs.chain import read_chain
from facesim.packs.folder import ModelFolder
from facesim.packs.graphs import with_float_weights
from facesim.packs.sessions import open_session

FACES = 400
# Clipping the rarest peaks costs less than the coarser steps that they would force on every other face.
PERCENTILE = 99


def varied(crop: Pixels, random: np.random.Generator) -> np.ndarray:
    """LFW is soft, bright and in colour. Cameras are not always, and their faces must fit the ranges too."""
    pixels = crop.astype(np.float32)
    match random.integers(8):
        case 0:
            pixels = pixels.mean(axis=2, keepdims=True).repeat(3, axis=2)
        case 1:
            pixels = pixels * 0.4 + random.normal(0, 3, pixels.shape)
        case 2:
            pixels = 2 * pixels - cv2.GaussianBlur(pixels, (0, 0), 1.5)
    return pixels.clip(0, 255).astype(np.float32)


def main(lfw: Path) -> None:
    pack, random = BUILT_IN["sface"], np.random.default_rng(0)
    people = sorted(path for path in lfw.iterdir() if path.is_dir())
    photos = [min(people[row].iterdir()) for row in random.choice(len(people), FACES, replace=False)]
    model = with_float_weights(ModelFolder(Config.resolve()).read(pack.embedder))
    names = [layer.activation for layer in read_chain(model).convolutions]
    model.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names)
    session, peaks = open_session(model.SerializeToString(), pack.name), []
    for portrait in Recognizer(precision="exact").portrait_many(photos):
        if isinstance(portrait, Portrait):
            feed = {model.graph.input[0].name: varied(portrait.crop, random).transpose(2, 0, 1)[None, ::-1].copy()}
            peaks.append([np.abs(output).max(axis=(0, 2, 3)) for output in session.run(names, feed)])
    layers = (np.percentile(layer, PERCENTILE, axis=0).clip(min=1e-6) for layer in zip(*peaks, strict=True))
    lines = (json.dumps([float(f"{peak:.2g}") for peak in layer], separators=(",", ":")) for layer in layers)
    assert pack.ranges
    pack.ranges.write_text("[\n" + ",\n".join(lines) + "\n]\n")
    print(f"Wrote {pack.ranges} from {len(peaks)} faces")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
