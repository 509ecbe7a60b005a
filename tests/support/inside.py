"""The parts behind the public calls, for tests that damage, count or time them."""

from dataclasses import replace

from facesim.config import Config
from facesim.images.photos import encode
from facesim.packs.folder import ModelFolder
from facesim.person import Candidate
from facesim.vision.aligners import Aligner


def database_of(recognizer):
    return recognizer._context.store.database


def pipeline_of(recognizer):
    return recognizer.models.pipeline()


def rankings(recognizer, vectors, top):
    """By the search that `identify` runs for each face."""
    found = recognizer._context.store.search(recognizer.models.last_pack, vectors, top)
    return [
        [Candidate(person.name, person.id, person.external_id, score) for person, score, _ in ranking.neighbours]
        for ranking in found.current
    ]


def model_folder(path=None):
    return ModelFolder(Config.resolve(models=path))


def as_stored_earlier(recognizer, photo):
    """The portrait that facesim made before it had the face mesh, or recorded a recipe."""
    pipeline = pipeline_of(recognizer)
    scene = replace(pipeline.detect_main(photo), recipe=Aligner("", removes_lines=False))
    [face], today = pipeline.embed([scene.main_face()]), recognizer.portrait(photo)
    return replace(today, vector=face.vector, norm=face.norm, crop=face.crop, recipe=None)


def wider_picture_of(recognizer, photo):
    """The crop with its margin, as the JPEG that an earlier facesim stored."""
    return encode(pipeline_of(recognizer).detect_main(photo).main_face().views[0].surroundings, ".jpg")
