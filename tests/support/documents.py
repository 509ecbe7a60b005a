"""Made-up identity cards, as a scanner, a photocopier or a phone would show them. Pictures are BGR arrays."""

import cv2
import numpy as np
from PIL import Image

_INKS = ((20, 20, 20), (240, 240, 240), (150, 70, 20), (60, 130, 40), (90, 40, 170), (140, 140, 140))


def _waves(side, chance):
    along = np.linspace(-side, 2 * side, 300)
    spacing, height, length = side * chance.uniform([0.02, 0.01, 0.02], [0.06, 0.06, 0.08])
    for row, start in enumerate(np.arange(-side, 2 * side, spacing)):
        yield np.column_stack([along, start + height * np.sin(along / length + row * 0.6)])


def _hatching(side, chance):
    for start in np.arange(-side, 2 * side, side * chance.uniform(0.03, 0.07)):
        yield np.array([[-side, start], [2 * side, start]])
        yield np.array([[start, -side], [start, 2 * side]])


def _rosette(side, chance):
    angles, petals, centre = np.linspace(0, 2 * np.pi, 600), chance.integers(6, 15), side * chance.uniform(0.3, 0.8, 2)
    for ring, radius in enumerate(np.arange(0.03, 0.9, chance.uniform(0.02, 0.05)) * side):
        reach = radius + 0.03 * side * np.sin(petals * angles + ring)
        yield centre + reach[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def identity_card(portrait, seed, *, lines=True):
    """The size, pattern, ink, colour and compression all vary with the seed."""
    chance = np.random.default_rng(seed)
    side = int(chance.integers(250, 750))
    photo = cv2.resize(portrait, (side, side), interpolation=cv2.INTER_CUBIC)
    if chance.random() < 0.3:
        photo = cv2.cvtColor(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    pattern, turn = (_waves, _hatching, _rosette)[seed % 3], chance.uniform(0, 180)
    matrix = cv2.getRotationMatrix2D((side / 2, side / 2), turn, 1)
    curves = [(16 * (one @ matrix[:, :2].T + matrix[:, 2])).astype(np.int32) for one in pattern(side, chance)]
    ink, width, opacity = _INKS[chance.integers(len(_INKS))], 1 + int(side * chance.uniform(0, 0.003)), chance.random()
    if lines:
        inked = cv2.polylines(photo.copy(), curves, False, ink, width, cv2.LINE_AA, 4)
        photo = cv2.addWeighted(inked, 0.4 + 0.6 * opacity, photo, 0.6 - 0.6 * opacity, 0)
    card = np.full((side * 5 // 4, side * 2, 3), chance.integers(200, 245, 3), np.uint8)
    card[side // 8 : side // 8 + side, side // 10 : side // 10 + side * 4 // 5] = photo[:, side // 10 :][
        :, : side * 4 // 5
    ]
    for row, text in enumerate(("IDENTITY CARD", "SPECIMEN", "0000 0000")):
        cv2.putText(card, text, (side, side * (row + 1) // 4), cv2.FONT_HERSHEY_SIMPLEX, side / 300, _INKS[0], 2)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(chance.integers(70, 96))]
    return cv2.imdecode(cv2.imencode(".jpg", card, quality)[1], cv2.IMREAD_COLOR)


def pasted(canvas, picture, left, top, height, opacity=1.0):
    """A copy of the canvas, with the picture on it at that height."""
    width = round(height * picture.shape[1] / picture.shape[0])
    resized = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    result = canvas.copy()
    area = result[top : top + height, left : left + width]
    area[:] = cv2.addWeighted(resized[: len(area), : area.shape[1]], opacity, area, 1 - opacity, 0)
    return result


def plain_card(portrait):
    card = np.full((638, 1011, 3), (225, 230, 222), np.uint8)
    cv2.putText(card, "SPECIMEN IDENTITY CARD", (30, 80), cv2.FONT_HERSHEY_SIMPLEX, 1.6, _INKS[0], 3)
    return pasted(card, portrait, 20, 140, 420)


def card_with_a_ghost(portrait, ghost=None):
    """Its second portrait is pale, smaller and nearer to the middle."""
    return pasted(plain_card(portrait), portrait if ghost is None else ghost, 470, 190, 300, opacity=0.45)


def holding(person, card):
    """The card is in the middle of the picture, and its face is smaller than its holder's."""
    room = np.full((720, 1280, 3), (150, 160, 170), np.uint8)
    return pasted(pasted(room, person, 20, 140, 450), card, 500, 160, 420)


def side_by_side(first, second, second_height=400):
    room = np.full((720, 1280, 3), (150, 160, 170), np.uint8)
    return pasted(pasted(room, first, 330, 120, 480), second, 860, 160, second_height)


def dithered(picture):
    return np.array(Image.fromarray(picture[:, :, ::-1]).convert("1").convert("L"))


def halftoned(picture, pitch=9):
    rows, columns = np.indices(picture.shape[:2]) * 2 * np.pi / pitch
    screen = 127.5 + 127 * np.cos(rows) * np.cos(columns)
    return np.where(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) > screen, 255, 0).astype(np.uint8)


def thresholded(picture, level=128):
    """A scan without dots, in which every shade is black or white."""
    return np.where(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) > level, 255, 0).astype(np.uint8)
