"""The age format, against the reference program and against damage."""

import io
import shutil
import subprocess
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesim import GalleryError, InvalidInputError, Recognizer
from facesim.backup import encryption
from tests.support.made_up import portrait

PHRASE = "correct horse ünïcode"
CHUNK = 64 * 1024


@pytest.fixture(scope="module")
def quick():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encryption, "WORK_FACTOR", 2)
        yield


def encrypted(content, piece=10_000):
    with encryption.encrypting(file := io.BytesIO(), PHRASE) as writer:
        for start in range(0, len(content), piece):
            writer.write(content[start : start + piece])
    return file.getvalue()


def test_every_backup_has_the_same_strength_and_other_threads_run_meanwhile(recognizer):
    recognizer.enroll("Ada", portrait(1))
    file, turns = io.BytesIO(), []
    derive = encryption._key_cipher

    def counting(*arguments):
        before = len(turns)
        cipher = derive(*arguments)
        file.turns_meanwhile = len(turns) - before
        return cipher

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encryption, "_key_cipher", counting)
        exporting = threading.Thread(target=recognizer.gallery.export_file, args=(file,), kwargs={"passphrase": PHRASE})
        exporting.start()
        while exporting.is_alive():
            exporting.join(0.001)
            turns.append(1)
    assert file.getvalue().split(b"\n")[1].endswith(b" 18")
    assert file.turns_meanwhile > 10


@pytest.mark.slow
def test_a_backup_that_the_last_release_encrypted_opens():
    file = Path(__file__).with_name("formats") / "archive-6.zip.age"
    assert Recognizer().gallery.import_file(file, passphrase=PHRASE).people == 7


@settings(max_examples=40)
@given(st.integers(0, 3), st.integers(-2, 2), st.sampled_from([1000, CHUNK, 3 * CHUNK]), st.data())
def test_any_length_returns_and_any_cut_or_changed_byte_is_noticed(quick, chunks, more, piece, data):
    content = np.random.default_rng(0).bytes(max(chunks * CHUNK + more, 0))
    whole = encrypted(content, piece)
    opened = encryption.decrypted(io.BytesIO(whole), PHRASE)
    assert opened.read() == content
    opened.seek(start := data.draw(st.integers(0, len(content))))
    assert opened.read(CHUNK + 1) == content[start : start + CHUNK + 1]
    place = data.draw(st.integers(0, len(whole) - 1))
    changed = whole[:place] + bytes([whole[place] ^ 0x80]) + whole[place + 1 :]
    at_a_chunks_end = whole[: len(whole) - (len(content) - 1) % CHUNK - 17]
    for damaged in (whole[:place], changed, at_a_chunks_end, whole + b"x"):
        with pytest.raises(ValueError, match=r"damaged|wrong"):
            encryption.decrypted(io.BytesIO(damaged), PHRASE).read()


def test_a_large_backup_is_never_held_in_memory(quick, tmp_path):
    piece = bytes(10**6)
    tracemalloc.start()
    with (tmp_path / "large.age").open("w+b") as file:
        with encryption.encrypting(file, PHRASE) as writer:
            for _ in range(60):
                writer.write(piece)
        opened = encryption.decrypted(file, PHRASE)
        assert sum(map(len, iter(lambda: opened.read(10**6), b""))) == 60 * 10**6
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


def test_a_work_factor_that_would_exhaust_the_machine_is_refused_at_once(quick):
    with pytest.raises(InvalidInputError, match="work factor is 40"):
        Recognizer().gallery.import_file(io.BytesIO(encrypted(b"x").replace(b" 2\n", b" 40\n", 1)), passphrase=PHRASE)


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("age") and shutil.which("script")), reason="`age` is not on the PATH")
@pytest.mark.parametrize("armor", ["", "--armor"])
def test_what_the_age_program_encrypts_opens(tmp_path, armor):
    (tmp_path / "plain").write_bytes(content := np.random.default_rng(0).bytes(2 * CHUNK))
    # It reads a passphrase only from a terminal.
    command = ["script", "--quiet", "--return", "--command", f"age -p {armor} -o out.age plain", "/dev/null"]
    subprocess.run(command, input=f"{PHRASE}\n{PHRASE}\n".encode(), cwd=tmp_path, check=True, capture_output=True)
    with (tmp_path / "out.age").open("rb") as file:
        assert encryption.decrypted(file, PHRASE).read() == content


def test_an_export_that_does_not_arrive_is_not_recorded(recognizer):
    class Broken(io.RawIOBase):
        def writable(self):
            return True

        def write(self, data):
            raise ConnectionResetError(104, "the download was broken off")

    recognizer.enroll("Ada", portrait(1))
    raw = Broken()
    file = io.BufferedWriter(raw, 10**7)
    with pytest.raises(GalleryError, match="broken off"):
        recognizer.gallery.export_file(file)
    raw.close()
    assert "exported" not in [entry.action for entry in recognizer.gallery.history()]
