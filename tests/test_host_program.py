"""The library is a guest in somebody else's process, and leaves its settings alone."""

import json
import subprocess
import sys

import pillow_heif
import pytest
from PIL import Image

from tests.support.running import environment

HOST = """
import json, logging, os, sys, warnings
import cv2
from PIL import Image

Image.init()

def settings():
    return {
        "Pillow's limit": Image.MAX_IMAGE_PIXELS,
        "Pillow's formats": sorted(Image.OPEN),
        "Pillow's warnings": [str(one) for one in warnings.filters if "PIL" in str(one)],
        "OpenCV's threads": cv2.getNumThreads(),
        "logging": [logging.root.level, len(logging.root.handlers), len(logging.getLogger("facesim").handlers)],
        "environment": dict(os.environ),
    }

cv2.setNumThreads(3)
before = settings()
import facesim
loaded = sorted({"streamlit", "onnxruntime"} & set(sys.modules))
recognizer = facesim.Recognizer()
recognizer.enroll("Ada", sys.argv[1])
name = recognizer.identify(sys.argv[2])[0].name
print(json.dumps([before, settings(), loaded, name]))
"""


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".heic", ".jpg", ".png", ".tif"])
def test_the_library_reads_heic_and_huge_photos_and_changes_only_the_telemetry_switch(photos, tmp_path, suffix):
    probe, face = tmp_path / f"probe{suffix}", Image.open(photos.ada2)
    if suffix == ".heic":
        pillow_heif.from_pillow(face).save(probe)
    else:
        huge = Image.new("L", (20_000, 12_450), 128)
        huge.paste(face.convert("L").resize((face.width * 10, face.height * 10)), (8000, 4000))
        huge.save(probe, compress_level=1, compression="packbits")
    variables = {key: value for key, value in environment().items() if key != "ORT_DISABLE_TELEMETRY"}
    done = subprocess.run(
        [sys.executable, "-c", HOST, photos.ada, probe], env=variables, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    before, after, loaded_by_the_import, name = json.loads(done.stdout)
    before["environment"]["ORT_DISABLE_TELEMETRY"] = "1"
    assert (after, loaded_by_the_import, name) == (before, [], "Ada")
