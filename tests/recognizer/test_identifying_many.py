"""Many photos are embedded in groups, which must not change any result."""

import io

from facesim import to_json


def test_each_photo_gets_the_result_that_it_gets_alone(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    recognizer.enroll("Bob", photos.bob)
    given = [photos.ada2, photos.blank, photos.bob2, photos.cyd]
    alone = [to_json(recognizer.identify(photo)) for photo in given]

    def with_bad_files_and_streams():
        for _ in range(8):
            yield from (io.BytesIO(photo.read_bytes()) for photo in given)
            yield b"not a photo"

    results = list(recognizer.identify_many(with_bad_files_and_streams()))
    assert [result.status for result in results] == ["ok", "no_face", "ok", "ok", "unreadable"] * 8
    assert [to_json(result.faces) for result in results] == [*alone, "[]"] * 8
