"""What the publishers say about the built-in packs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Published:
    megabytes: int
    """The size of the pack's files."""
    lfw: float
    """The accuracy on LFW's pairs, in percent."""
    source: str


PUBLISHED = {
    # The block-quantised SFace in https://github.com/opencv/opencv_zoo/tree/main/models/face_recognition_sface
    "sface": Published(12, 99.42, "OpenCV"),
    # https://github.com/deepinsight/insightface/tree/master/model_zoo
    "buffalo_sc": Published(16, 99.70, "InsightFace"),
    "buffalo_l": Published(326, 99.83, "InsightFace"),
}
