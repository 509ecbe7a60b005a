"""Boxes and labels on a photo."""

import numpy as np

from facesim.recognition.drawing import draw_faces
from facesim.recognition.results import Face


def test_the_box_of_a_neighbour_does_not_cross_a_name():
    photo = np.zeros((400, 400, 3), np.uint8)
    member = Face((100, 200, 200, 300), "Ada Lovelace", 1, None, 0.8, 0.4, [], photo, outcome="named")
    neighbour = Face((150, 100, 300, 350), None, None, None, 0.1, 0.4, [], photo)
    label = np.s_[183:198, 100:180]
    alone = draw_faces(photo, [member])[label]
    assert alone.any()
    assert (draw_faces(photo, [member, neighbour])[label] == alone).all()
