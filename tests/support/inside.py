"""The parts behind the public calls, for tests that damage, count or time them."""

from facesim.config import Config
from facesim.packs.folder import ModelFolder


def database_of(recognizer):
    return recognizer._engine.store.database


def pipeline_of(recognizer):
    return recognizer._engine.pipeline()


def rankings(recognizer, vectors, top):
    """By the search that `identify` runs for each face."""
    return recognizer._engine.store.search(recognizer._engine.pack(), vectors, top).rankings


def model_folder(path=None):
    return ModelFolder(Config.resolve(models=path))
