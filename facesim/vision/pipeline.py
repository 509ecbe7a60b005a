"""One photo in, its faces and their vectors out."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.config import Device, Precision
from facesim.errors import InvalidInputError, NoFaceError, UnreadablePhotoError
from facesim.idle_cores import spread
from facesim.images.photos import Photo, label_of, load_photo, rereadable
from facesim.images.sources import AlignedCrop, PhotoSource, WithBoxes
from facesim.matching.vectors import normalise
from facesim.packs.catalog import Pack
from facesim.packs.folder import ModelFolder
from facesim.packs.heavy import HeavySession
from facesim.packs.loading import detector_session, embedder_session, mesh_session
from facesim.version import VERSION
from facesim.vision import restoring
from facesim.vision.aligners import AS_GIVEN, Aligner
from facesim.vision.alignment import CROP_SIZE, crop_of
from facesim.vision.detection import Detection, Scrfd, YuNet, is_rival
from facesim.vision.detection.finder import FaceFinder
from facesim.vision.detection.scans import FINEST, Region, finest_side
from facesim.vision.detection.search import Wanted
from facesim.vision.embedder import Batching, Embedder
from facesim.vision.faces import AlignedFace, EmbeddedFace
from facesim.vision.landmarks import FaceMesh

MAX_PAGES = 10
_MAX_COVERINGS = 4
_LARGE_BYTES = 40 * 10**6
# Most of a JPEG's cost is the same at any size, so decoding a few more pixels is far cheaper than decoding it again.
_ENOUGH_FOR_A_PORTRAIT = 960
# A face is about this large in its aligned crop, so more pixels would not reach the embedder.
_SIZE_IN_A_CROP = 90
# A JPEG is reduced by halves, and a scan that is a little coarser than the finest is not worth four times the pixels.
_NEARLY_FINEST_SHARE = 0.9
# A clearer face has a longer raw embedding. Cleaning a face that has no lines seldom gains this much clarity.
_CLEARER_BY = 0.05


@dataclass(frozen=True)
class Restoration:
    """A photo after it was brightened, or after a scan's dots were blurred away."""

    pixels: Pixels
    gain: float = 1.0
    is_photocopy: bool = False


@dataclass(frozen=True)
class Scene:
    """A decoded photo and its faces, the main one first."""

    photo: Photo
    faces: list[Detection]
    recipe: Aligner
    is_in_the_callers_order: bool = False
    restoration: Restoration | None = None

    @property
    def pixels(self) -> Pixels:
        """The pixels that the faces were found in, and are cut from."""
        return self.restoration.pixels if self.restoration else self.photo.pixels

    @cached_property
    def rivals(self) -> list[Detection]:
        """The faces that could have been meant in place of the first."""
        return [face for face in self.faces[1:] if is_rival(face, self.faces[0], self.photo.pixels)]

    @property
    def has_clear_main_face(self) -> bool:
        return not self.rivals

    def aligned(self, face: Detection) -> AlignedFace:
        pixels = self.pixels
        reduction = self.photo.reduction
        height, width = pixels.shape[:2]
        box_in_photo = face.box.clip(0, (width, height, width, height))
        x1, y1, x2, y2 = (round(edge * reduction) for edge in box_in_photo.tolist())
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
            is_rival=not self.is_in_the_callers_order and any(face is rival for rival in self.rivals),
            gain=self.restoration.gain if self.restoration else 1.0,
            is_photocopy=self.restoration is not None and self.restoration.is_photocopy,
            page=self.photo.page if self.photo.pages > 1 else None,
        )

    def main_face(self) -> AlignedFace:
        return self.aligned(self.faces[0])

    def main_face_and_rivals(self) -> list[AlignedFace]:
        return [self.aligned(face) for face in (self.faces[0], *self.rivals)]

    def all_faces(self, at_most: int | None = None) -> list[AlignedFace]:
        return spread(self.aligned, self.faces[:at_most])


class Pipeline:
    """One pack, loaded. Safe to share between threads."""

    def __init__(self, pack: Pack, finder: FaceFinder, recipe: Aligner, embedder: Embedder, fingerprint: str) -> None:
        self.pack = pack
        self._finder = finder
        self.recipe = recipe
        self._embedder = embedder
        self._models_fingerprint = fingerprint

    @property
    def fingerprint(self) -> str:
        """A text that is equal for two pipelines only if they give the very same vectors."""
        return f"{self._models_fingerprint} {self.pack.clarity_gain}"

    @cached_property
    def dimension(self) -> int:
        return len(self._embedder([np.full((CROP_SIZE, CROP_SIZE, 3), 100, np.uint8)])[0])

    @property
    def seconds_a_face(self) -> float:
        """How long the embedder takes for one face on this machine. It is infinite until it has had one."""
        return self._embedder.seconds_a_face

    def detect(self, source: PhotoSource, wanted: Wanted, *, whole: bool = False) -> Scene:
        """Find the faces of a photo, or of the first page of a document that has any.

        A large JPEG is decoded only at the size that its faces need, unless `whole` is set.
        """
        source = rereadable(source)
        if isinstance(source, AlignedCrop):
            scene = self._in_crop(source)
            if scene:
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
        corners = source.corners
        photo = load_photo(source)
        boxes = corners / photo.reduction
        height, width = photo.pixels.shape[:2]
        # Each box is searched within a padded square around its longer side, so that side sets its cost.
        sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True).clip(max=(width, height))
        if sides.prod(axis=1).sum() > _MAX_COVERINGS * width * height:
            raise InvalidInputError(f"The boxes together cover the photo more than {_MAX_COVERINGS} times.")
        found = (self._finder.in_box(photo.pixels, box) for box in boxes)
        faces = [face for face in found if face is not None]
        return Scene(photo, faces, self.recipe, is_in_the_callers_order=True)

    def _in_crop(self, source: AlignedCrop) -> Scene | None:
        """Return the crop's scene, or None if it is not aligned after all.

        Misaligned crops look alike to the embedder, whoever they show.
        """
        photo = load_photo(source)
        height, width = photo.pixels.shape[:2]
        if height != width:
            raise UnreadablePhotoError(f"An aligned crop is square, but {label_of(source)} is {width} x {height}.")
        crop = cast(Pixels, cv2.resize(photo.pixels, (CROP_SIZE, CROP_SIZE), interpolation=cv2.INTER_AREA))
        face = self._finder.in_crop(crop)
        if face is None:
            return None
        return Scene(Photo(crop, photo.reduction * width / CROP_SIZE), [face], AS_GIVEN)

    def _detect_on_page(self, source: PhotoSource, page: int, wanted: Wanted, whole: bool) -> Scene:
        if whole:
            enough = None
        elif wanted == "main":
            enough = _ENOUGH_FOR_A_PORTRAIT
        else:
            enough = round(_NEARLY_FINEST_SHARE * FINEST)
        photo = load_photo(source, enough=enough, page=page)
        if restoring.is_black_and_white(photo.pixels):
            scene = self._in_photocopy(photo, wanted)
            if scene.faces:
                return scene
        scene = self._search_brightened(restoring.gain_for_the_dark(photo.pixels), source, photo, wanted)
        if not scene.faces and scene.restoration is None:
            gain = restoring.gain_for_the_shadows(photo.pixels)
            if gain > 1:
                return self._search_brightened(gain, source, photo, wanted)
        return scene

    def _in_photocopy(self, photo: Photo, wanted: Wanted) -> Scene:
        """Search a black-and-white scan. The size of its dots is unknown, so try stronger blurs until a face shows."""
        for sigma in restoring.DOT_BLURS:
            pixels = restoring.without_dots(photo.pixels, sigma)
            faces = self._finder.in_photo(pixels, wanted)
            if faces:
                break
        else:
            return Scene(photo, [], self.recipe)
        left, top, right, bottom = faces[0].box.clip(min=0).astype(int)
        if not restoring.is_black_and_white(photo.pixels[top : bottom + 1, left : right + 1]):
            # It is a page of text with an ordinary portrait.
            return Scene(photo, [], self.recipe)
        pixels = restoring.without_dots(photo.pixels, restoring.blur_for_a_face(faces[0].size))
        faces = self._finder.sharpened(pixels, faces)
        return Scene(photo, faces, self.recipe, restoration=Restoration(pixels, is_photocopy=True))

    def _is_large_and_empty(self, pixels: Pixels, gain: float, wanted: Wanted) -> bool:
        """Look into a reduced copy of a very large photo first, because a brightened one would double its memory."""
        scale = finest_side(pixels) / max(pixels.shape[:2])
        if scale >= 1 or pixels.nbytes < _LARGE_BYTES:
            return False
        reduced = cast(Pixels, cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
        return not self._finder.in_photo(restoring.brightened(reduced, gain), wanted)

    def _search_brightened(self, gain: float, source: PhotoSource, photo: Photo, wanted: Wanted) -> Scene:
        """Search the photo brightened by `gain`, and decode `source` larger for as long as that would show more."""
        if gain > 1 and self._is_large_and_empty(photo.pixels, gain, wanted):
            return Scene(photo, [], self.recipe)
        pixels = restoring.brightened(photo.pixels, gain)
        faces = self._finder.in_photo(pixels, wanted)
        while photo.reduction > 1:
            side = max(photo.pixels.shape[:2])
            finest = finest_side(photo.pixels)
            wanted_faces = slice(1) if wanted == "main" else slice(None)
            smallest = min((face.size for face in faces[wanted_faces]), default=0)
            is_large = smallest >= _SIZE_IN_A_CROP
            # Once all faces are found, more pixels would still sharpen them, but the detector has no use for them.
            is_finest = side >= _NEARLY_FINEST_SHARE * finest
            all_found = is_finest or (wanted == "main" and (is_large or self._finder.is_clear(faces)))
            is_sharp = not faces or is_large or side > 2 * finest
            if photo.is_at_its_largest or (all_found and is_sharp):
                break
            needed = min(side * _SIZE_IN_A_CROP / smallest, 2 * finest) if smallest else 0
            photo = load_photo(source, enough=max(round(needed), 2 * side - 1), page=photo.page)
            pixels = restoring.brightened(photo.pixels, gain)
            if all_found:
                enlarged = np.eye(2, 3) * max(photo.pixels.shape[:2]) / side
                faces = [face.moved(enlarged) for face in faces]
                faces[wanted_faces] = self._finder.sharpened(pixels, faces[wanted_faces])
            else:
                faces = self._finder.in_photo(pixels, wanted)
        restoration = Restoration(pixels, gain) if gain > 1 else None
        return Scene(photo, faces, self.recipe, restoration=restoration)

    def detect_main(self, source: PhotoSource, wanted: Wanted = "main", *, whole: bool = False) -> Scene:
        """Find faces as `detect` does, but raise `NoFaceError` if there are none."""
        scene = self.detect(source, wanted, whole=whole)
        if not scene.faces:
            part = f"the first {MAX_PAGES} pages of " if scene.photo.pages > MAX_PAGES else ""
            reason = restoring.why_no_face(scene.photo.pixels)
            raise NoFaceError(f"No face was found in {part}{label_of(source)}.", reason=reason)
        return scene

    def follow_in_frame(self, photo: Photo, known: list[Detection]) -> Scene | None:
        """Find where the `known` faces of the last frame are now. Return None if any has gone."""
        frame = self._empty_frame(photo)
        faces = self._finder.follow(frame.pixels, known)
        return replace(frame, faces=faces) if faces else None

    def detect_in_frame(self, photo: Photo, moving: list[Region] | None, known: list[Detection]) -> Scene:
        frame = self._empty_frame(photo)
        return replace(frame, faces=self._finder.in_frame(frame.pixels, moving, known))

    def _empty_frame(self, photo: Photo) -> Scene:
        gain = restoring.gain_for_the_dark(photo.pixels)
        restoration = Restoration(restoring.brightened(photo.pixels, gain), gain) if gain > 1 else None
        # A camera's noise would pass for lines, and treble the cost of every frame.
        return Scene(photo, [], replace(self.recipe, removes_lines=False), restoration=restoration)

    def embed(self, faces: Sequence[AlignedFace]) -> list[EmbeddedFace]:
        """Embed every view of each face, and keep the plain view unless a cleaned one is clearly better.

        Only the embeddings' lengths show which is better. If the pack's lengths say nothing, the plain view is kept.
        """
        clarity_gain = self.pack.clarity_gain
        if not clarity_gain:
            plain_embeddings = self.embed_crops([face.crop for face in faces])
            return [face.with_vector(*embedding) for face, embedding in zip(faces, plain_embeddings, strict=True)]
        clearly_longer = 1 + _CLEARER_BY / clarity_gain
        crops = [crop_of(view.surroundings) for face in faces for view in face.views]
        embeddings = iter(self.embed_crops(crops))

        def clearest_of(face: AlignedFace) -> EmbeddedFace:
            plain, *cleaned = (face.with_vector(*next(embeddings), view) for view in range(len(face.views)))
            clearer = (version for version in cleaned if version.norm > clearly_longer * plain.norm)
            return max(clearer, key=lambda version: version.norm, default=plain)

        return [clearest_of(face) for face in faces]

    def embed_crops(self, crops: Sequence[Pixels]) -> list[tuple[Floats, float]]:
        """Return the unit vector of each aligned crop, and its length before normalising."""
        return [(normalise(raw), float(np.linalg.norm(raw))) for raw in self._embedder(crops)]

    def embed_stored(self, crop: bytes) -> tuple[Floats, float]:
        return self.embed_crops([load_photo(crop).pixels])[0]


def load_pipeline(folder: ModelFolder, pack: Pack, precision: Precision, device: Device) -> Pipeline:
    detector_class = YuNet if pack.detector_kind == "yunet" else Scrfd
    # Reading and checking the embedder's files takes the longest, and the small models are loaded meanwhile.
    with ThreadPoolExecutor(1) as thread:
        loading = thread.submit(embedder_session, folder, pack, precision, device)
        detector = detector_class(detector_session(folder, pack))
        mesh = FaceMesh(mesh_session(folder, pack.mesh)) if pack.mesh else None
    session, arithmetic = loading.result()
    batching: Batching
    if device != "cpu":
        batching = "pooled"
    elif isinstance(session, HeavySession):
        batching = "own_if_possible"
    elif arithmetic == "exact":
        batching = "none"
    else:
        batching = "own"
    aligner = Aligner(pack.recipe, mesh)
    parts = VERSION, pack.detector.checksums[0], aligner.name, pack.embedder_id, pack.preprocessing, arithmetic
    fingerprint = " ".join(map(str, parts))
    return Pipeline(pack, FaceFinder(detector), aligner, Embedder(session, pack, batching), fingerprint)
