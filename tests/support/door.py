"""Visits to a live camera, and what the gallery learns from them."""

import time
from dataclasses import replace

import cv2

from facesim.frontdesk import learning, visits
from facesim.recognition.vetting import sample_of
from tests.support.inside import database_of
from tests.support.made_up import SFACE, at_cosine, portrait

DAY = 86_400


def walk_up(recognizer, photo, *, days_ago=0, frames=4, seconds=0.5, **options):
    """One whole visit, written to the gallery. Gives the main face of its last frame, if there is one."""
    frame = photo if hasattr(photo, "shape") else cv2.imread(str(photo))
    start = time.time() - days_ago * DAY - frames * seconds - 2
    with recognizer.live(**options) as session:
        faces = [session.process(frame, start + number * seconds) for number in range(frames)][-1]
    for subscriber in session._frame_subscribers:
        if writer := subscriber._recorder._writer:
            writer.join()
    return faces[0] if faces else None


def enroll_unlike(recognizer, name, photo, cosine, **details):
    """Enroll somebody so that this photo of theirs scores only `cosine`, as with a photo from years ago."""
    real = recognizer.portrait(photo)
    earlier = replace(real, vector=at_cosine(real.vector, cosine).astype("f4"), content_hash=f"earlier {name}")
    return recognizer.enroll(name, earlier, **details).id


def offer(recognizer, person_id, vector, moment, threshold=0.5, quality=0.9):
    """Log a camera's visit, and offer its face for learning, as a session does."""
    photo = replace(sample_of(portrait(0, vector, quality)), origin="learned", added=moment, content_hash=None)
    with database_of(recognizer).writing() as transaction:
        visits.record(transaction, person_id, None, 0.8, moment)
        learning.learn(transaction, person_id, None, photo, SFACE.embedder_id, threshold)


def origins(recognizer, who):
    return [photo.origin for photo in recognizer.gallery.photos(who)]
