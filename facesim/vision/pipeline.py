"""One photo in, its faces and their vectors out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.config import Device, Precision
from facesim.errors import InvalidInputError, NoFaceError, UnreadablePhotoError
from facesim.images.photos import Photo, label_of, load_photo, rereadable
from facesim.images.sources import AlignedCrop, PhotoSource, WithBoxes
from facesim.matching.vectors import normalise
from facesim.packs.catalog import Pack
from facesim.packs.folder import ModelFolder
from facesim.packs.loading import detector_session, embedder_session, mesh_session
from facesim.version import VERSION
from facesim.vision.alignment import CROP_SIZE, crop_of
from facesim.vision.detection import Detection, Scrfd, YuNet, has_clear_main_face
from facesim.vision.detection.finder import FaceFinder
from facesim.vision.detection.scans import FINEST, Region, finest_side
from facesim.vision.detection.search import Wanted
from facesim.vision.embedder import Batching, Embedder
from facesim.vision.faces import AlignedFace, EmbeddedFace
from facesim.vision.landmarks import FaceMesh
from facesim.vision.recipes import AS_GIVEN, Recipe

MAX_PAGES = 10
_MAX_COVERINGS = 4
# Most of a JPEG's cost is the same at any size, so a few more pixels are far cheaper than decoding it again.
_ENOUGH_FOR_A_PORTRAIT = 960
# A face is about this large in its aligned crop, so more pixels would not reach the embedder.
_SIZE_IN_A_CROP = 90
# A JPEG is reduced by halves, and a scan that is a little coarser than the finest is not worth four times the pixels.
_NEARLY = 0.9
# A clearer face has a longer raw embedding. Cleaning a face that has no lines seldom lengthens it by this much.
_CLEARLY_LONGER = 1.05


@dataclass(frozen=True)
class Scene:
    """A decoded photo and its faces, the main one first."""

    photo: Photo
    faces: list[Detection]
    recipe: Recipe

    @property
    def has_clear_main_face(self) -> bool:
        return has_clear_main_face(self.faces, self.photo.pixels)

    def aligned(self, face: Detection) -> AlignedFace:
        pixels, reduction = self.photo.pixels, self.photo.reduction
        x1, y1, x2, y2 = (round(edge * reduction) for edge in face.box.clip(0, pixels.shape[1::-1] * 2).tolist())
        return AlignedFace(
            detection=face,
            box=(x1, y1, x2, y2),
            size=face.size * reduction,
            views=self.recipe.views(pixels, face.landmarks),
            recipe=self.recipe.name,
            reduction=reduction,
            photo_shape=pixels.shape[:2],
            faces=len(self.faces),
            stands_out=face is self.faces[0] and self.has_clear_main_face,
            page=self.photo.page if self.photo.pages > 1 else None,
        )

    def main_face(self) -> AlignedFace:
        return self.aligned(self.faces[0])

    def all_faces(self, at_most: int | None = None) -> list[AlignedFace]:
        return [self.aligned(face) for face in self.faces[:at_most]]


class Pipeline:
    """One pack, loaded. Safe to share between threads."""

    def __init__(self, pack: Pack, finder: FaceFinder, recipe: Recipe, embedder: Embedder, fingerprint: str) -> None:
        self.pack, self._finder, self.recipe, self._embedder = pack, finder, recipe, embedder
        self.fingerprint = fingerprint
        """A text that is equal for two pipelines only if they give the very same vectors."""

    @cached_property
    def dimension(self) -> int:
        return len(self._embedder([np.full((CROP_SIZE, CROP_SIZE, 3), 100, np.uint8)])[0])

    def detect(self, source: PhotoSource, wanted: Wanted, *, whole: bool = False) -> Scene:
        """Find the faces of a photo, or of the first page of a document that has any.

        No more of a large JPEG is decoded than its faces need, unless it is wanted `whole`.
        """
        source = rereadable(source)
        if isinstance(source, AlignedCrop) and (scene := self._in_crop(source)):
            return scene
        if isinstance(source, WithBoxes):
            return self._in_boxes(source)
        scene = self._detect_on_page(source, 1, wanted, whole)
        for page in range(2, min(scene.photo.pages, MAX_PAGES) + 1):
            if scene.faces:
                break
            scene = self._detect_on_page(source, page, wanted, whole)
        return scene

    def _in_boxes(self, source: WithBoxes) -> Scene:
        corners, photo = source.corners, load_photo(source)
        boxes, (height, width) = corners / photo.reduction, photo.pixels.shape[:2]
        # A box is searched together with its surroundings, which are a square around its longer side.
        sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True).clip(max=(width, height))
        if sides.prod(axis=1).sum() > _MAX_COVERINGS * width * height:
            raise InvalidInputError(f"The boxes together cover the photo more than {_MAX_COVERINGS} times.")
        return Scene(photo, list(filter(None, (self._finder.in_box(photo.pixels, box) for box in boxes))), self.recipe)

    def _in_crop(self, source: AlignedCrop) -> Scene | None:
        """None if it is not aligned after all. Such crops look alike to the embedder, whoever they show."""
        photo = load_photo(source)
        height, width = photo.pixels.shape[:2]
        if height != width:
            raise UnreadablePhotoError(f"An aligned crop is square, but {label_of(source)} is {width} x {height}.")
        crop = cast(Pixels, cv2.resize(photo.pixels, (CROP_SIZE, CROP_SIZE), interpolation=cv2.INTER_AREA))
        face = self._finder.in_crop(crop)
        return Scene(Photo(crop, photo.reduction * width / CROP_SIZE), [face], AS_GIVEN) if face else None

    def _detect_on_page(self, source: PhotoSource, page: int, wanted: Wanted, whole: bool) -> Scene:
        enough = None if whole else _ENOUGH_FOR_A_PORTRAIT if wanted == "main" else round(_NEARLY * FINEST)
        photo = load_photo(source, enough=enough, page=page)
        faces = self._finder.in_photo(photo.pixels, wanted)
        while photo.reduction > 1:
            side, finest = max(photo.pixels.shape[:2]), finest_side(photo.pixels)
            smallest = min((face.size for face in (faces[:1] if wanted == "main" else faces)), default=0)
            # More pixels would sharpen a face that was found, but the detector has no use for them.
            is_large = smallest >= _SIZE_IN_A_CROP
            all_seen = side >= _NEARLY * finest or (wanted == "main" and (is_large or self._finder.is_clear(faces)))
            is_sharp = not faces or is_large or side > 2 * finest
            if photo.is_at_its_largest or (all_seen and is_sharp):
                break
            needed = min(side * _SIZE_IN_A_CROP / smallest, 2 * finest) if smallest else 0
            photo = load_photo(source, enough=max(round(needed), 2 * side - 1), page=page)
            if all_seen:
                enlarged = np.eye(2, 3) * max(photo.pixels.shape[:2]) / side
                faces = [face.moved(enlarged) for face in faces]
                needing = slice(1 if wanted == "main" else None)
                faces[needing] = self._finder.sharpened(photo.pixels, faces[needing])
            else:
                faces = self._finder.in_photo(photo.pixels, wanted)
        return Scene(photo, faces, self.recipe)

    def detect_main(self, source: PhotoSource, *, whole: bool = False) -> Scene:
        scene = self.detect(source, "main", whole=whole)
        if not scene.faces:
            part = f"the first {MAX_PAGES} pages of " if scene.photo.pages > MAX_PAGES else ""
            raise NoFaceError(f"No face was found in {part}{label_of(source)}.")
        return scene

    def follow_in_frame(self, photo: Photo, known: list[Detection]) -> Scene | None:
        """Where the `known` faces of the last frame are now. None if one has gone."""
        faces = self._finder.follow(photo.pixels, known)
        return self._of_a_frame(photo, faces) if faces else None

    def detect_in_frame(self, photo: Photo, moving: list[Region] | None, known: list[Detection]) -> Scene:
        return self._of_a_frame(photo, self._finder.in_frame(photo.pixels, moving, known))

    def _of_a_frame(self, photo: Photo, faces: list[Detection]) -> Scene:
        # A camera's noise would pass for lines, and treble the cost of every frame.
        return Scene(photo, faces, replace(self.recipe, looks_behind_lines=False))

    def embed(self, faces: Sequence[AlignedFace]) -> list[EmbeddedFace]:
        embeddings = iter(self.embed_crops([crop_of(view.surroundings) for face in faces for view in face.views]))

        def clearest_of(face: AlignedFace) -> EmbeddedFace:
            plain, *cleaned = (face.with_vector(*next(embeddings), view) for view in range(len(face.views)))
            clearer = (one for one in cleaned if one.norm > _CLEARLY_LONGER * plain.norm)
            return max(clearer, key=lambda one: one.norm, default=plain)

        return list(map(clearest_of, faces))

    def embed_crops(self, crops: Sequence[Pixels]) -> list[tuple[Floats, float]]:
        """The unit vector of each aligned crop, and its length before normalising."""
        return [(normalise(raw), float(np.linalg.norm(raw))) for raw in self._embedder(crops)]

    def embed_stored(self, crop: bytes) -> tuple[Floats, float]:
        return self.embed_crops([load_photo(crop).pixels])[0]


def load_pipeline(folder: ModelFolder, pack: Pack, precision: Precision, device: Device) -> Pipeline:
    detector = (YuNet if pack.detector_kind == "yunet" else Scrfd)(detector_session(folder, pack))
    session, arithmetic = embedder_session(folder, pack, precision, device)
    batching: Batching = "pooled" if device != "cpu" else "none" if arithmetic == "exact" else "own"
    recipe = Recipe(pack.recipe, FaceMesh(mesh_session(folder, pack.mesh)) if pack.mesh else None)
    parts = VERSION, pack.detector.checksums[0], recipe.name, pack.embedder_id, pack.preprocessing, arithmetic
    return Pipeline(pack, FaceFinder(detector), recipe, Embedder(session, pack, batching), " ".join(map(str, parts)))
