"""Group photos, made by pasting portraits side by side."""

from pathlib import Path

import cv2
import numpy as np

_CELL = 260


def group_photo(portraits, chance):
    """Each portrait gets a cell of its own, at a size of its own. Returns BGR pixels."""
    picture = np.full((_CELL + 60, _CELL * len(portraits), 3), chance.integers(60, 200, 3), np.uint8)
    for cell, portrait in enumerate(portraits):
        side = int(chance.integers(130, _CELL))
        left, top = cell * _CELL + (_CELL - side) // 2, int(chance.integers(0, picture.shape[0] - side))
        pixels = cv2.imread(str(portrait))
        picture[top : top + side, left : left + side] = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
    return picture


def write_group_photos(folder: Path, photos_by_person, seed=0):
    """Use each photo once, two to five to a picture. Returns each picture's people, from left to right."""
    chance = np.random.default_rng(seed)
    waiting = [(name, photo) for name, photos in photos_by_person.items() for photo in photos]
    waiting = [waiting[row] for row in chance.permutation(len(waiting))]
    folder.mkdir(parents=True, exist_ok=True)
    people_in = {}
    while waiting:
        size, taken = chance.integers(2, 6), {}
        for name, photo in waiting:
            if len(taken) < size:
                taken.setdefault(name, photo)
        waiting = [(name, photo) for name, photo in waiting if taken.get(name) != photo]
        path = folder / f"IMG_{len(people_in):04}.jpg"
        cv2.imwrite(path, group_photo(list(taken.values()), chance))
        people_in[str(path)] = list(taken)
    return people_in


def person_at(people_in, path, box):
    """Who was pasted there, or None for a bystander in the background of a pasted portrait."""
    middle = (box[0] + box[2]) / 2
    cell = int(middle // _CELL)
    is_central = abs(middle - (cell + 0.5) * _CELL) < 0.4 * (box[2] - box[0])
    return people_in[str(path)][cell] if is_central and box[2] - box[0] > 30 else None
