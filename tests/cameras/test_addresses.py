"""The ways in which cameras serve their pictures and ask for a login."""

import hashlib
import io
import socketserver
import threading
import time
import traceback
from itertools import pairwise
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from requests.utils import parse_dict_header

from facesim import ForbiddenError, VideoError
from facesim.roles import Caller
from facesim.video.addresses import Source
from facesim.video.feed import SKIPPING, Feed
from facesim.video.sources import decoding, jpeg_cameras
from tests.support import assets
from tests.support.cameras import Publisher, RtspServer
from tests.support.loopback import serving
from tests.support.running import eventually, running
from tests.support.videos import EMPTY, RATE, scene, write_video

NOBODY = assets.jpeg(EMPTY)


@pytest.fixture(scope="module")
def her():
    return assets.jpeg(scene(("ada", 1))[0])


@pytest.fixture
def ada(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    return recognizer


def first_name(recognizer, address):
    with recognizer.watch(address) as watch:
        (timer := threading.Timer(20, watch.stop)).start()
        name = next((event.name for event in watch if event.name), None)
        timer.cancel()
    return name


@pytest.mark.parametrize("path", ["snap.jpg", "cgi-bin/snapshot.cgi?channel=1", "a%20b%2Dd.jpeg"])
def test_a_snapshot_address_is_polled_often_enough_for_a_short_pass(ada, her, path):
    asked = []

    def answer(request):
        asked.append((time.monotonic(), request.client_address))
        request.reply(200, her if len(asked) > 10 else NOBODY, Content_Type="image/jpeg")

    with serving(answer) as host:
        assert first_name(ada, f"http://{host}/{path}") == "Ada"
    pauses = sorted(later[0] - earlier[0] for earlier, later in pairwise(asked))
    assert (0.09 < pauses[len(pauses) // 2] < 0.25, len({connection for _, connection in asked})) == (True, 1)


@pytest.mark.parametrize(
    "part",
    [
        b"Content-Type: image/jpeg\r\nContent-Length: %(length)d\r\n\r\n%(jpeg)s\r\n--b\r\n",
        b"--another\r\nContent-Type: image/jpeg\r\n\r\n%(jpeg)s\r\n",
        b"%(jpeg)s",
    ],
)
@pytest.mark.parametrize("is_chunked", [False, True])
def test_mjpeg_is_read_wherever_its_boundaries_are(ada, her, part, is_chunked):
    def answer(request):
        chunked = {"Transfer_Encoding": "chunked"} if is_chunked else {}
        request.reply(200, Content_Type="multipart/x-mixed-replace;boundary=b", **chunked)
        whole = part % {b"length": len(her), b"jpeg": her}
        while request.wfile.write(b"%x\r\n%s\r\n" % (len(whole), whole) if is_chunked else whole):
            time.sleep(0.05)

    with serving(answer) as host:
        assert first_name(ada, f"http://{host}/stream") == "Ada"


@given(st.lists(st.integers(0, 3000), max_size=12), st.binary(max_size=20).filter(lambda gap: b"\xff" not in gap))
def test_jpegs_come_out_whole_however_they_are_cut_up(cuts, gap):
    small = assets.jpeg(scene(("ada", 1))[0][200:232, 300:332])
    with_a_thumbnail = b"%s\xff\xe1%s%s%s" % (small[:2], (len(small) + 2).to_bytes(2), small, small[2:])
    sent = gap.join([b"", small, small[:-2], with_a_thumbnail, small])
    chunks = [sent[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert list(filter(None, jpeg_cameras.jpegs_in(chunks))) == [small, small[:-2] + gap, with_a_thumbnail, small]


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256"])
def test_a_digest_login_works_and_a_wrong_one_is_tried_once(ada, her, algorithm):
    failures = []

    def digest(*parts):
        return hashlib.new(algorithm.replace("-", ""), ":".join(parts).encode()).hexdigest()

    def answer(request):
        if said := parse_dict_header(request.headers.get("authorization", "").removeprefix("Digest ")):
            secret, asked = digest("admin", "cam", "pä#ss"), digest("GET", request.path)
            if said["response"] == digest(secret, "n1", said["nc"], said["cnonce"], "auth", asked):
                return request.reply(200, her)
            failures.append(said)
        return request.reply(
            401, b"", WWW_Authenticate=f'Digest realm="cam", nonce="n1", qop="auth", algorithm={algorithm}'
        )

    with serving(answer) as host:
        assert first_name(ada, f"http://admin:pä#ss@{host}/snap.jpg") == "Ada"
        with pytest.raises(VideoError, match="user name or the password"):
            ada.watch(f"http://admin:wrong@{host}/snap.jpg")
    assert len(failures) == 1


@pytest.mark.slow
@pytest.mark.parametrize("status", [403, 503])
def test_one_snapshot_that_is_turned_down_ends_no_visit(ada, her, status):
    asked = []

    def answer(request):
        asked.append(request.path)
        request.reply(*((status, b"") if len(asked) % 10 == 0 else (200, her)))

    with serving(answer) as host:
        feed, troubles = Feed(Source.of(f"http://{host}/snap.jpg"), None), set()
        eventually(lambda: troubles.add(feed.trouble) or len(asked) > 22)
        feed.stop()
    assert troubles == {None}


def test_a_redirection_may_bring_the_login(ada, her):
    def answer(request):
        if request.path == "/old":
            return request.reply(302, b"", Location=f"http://a:right@{host}/new")
        return request.reply(*((200, her) if request.headers["authorization"] else (401, b"")))

    with serving(answer) as host:
        assert first_name(ada, f"http://{host}/old") == "Ada"


def test_a_password_in_the_query_may_hold_a_number_sign(ada, her):
    def answer(request):
        is_right = parse_qs(urlsplit(request.path).query) == {"user": ["admin"], "pwd": ["ab#cd"]}
        request.reply(*((200, her) if is_right else (401, b"")))

    with serving(answer) as host:
        assert first_name(ada, f"http://{host}/snap.cgi?user=admin&pwd=ab#cd") == "Ada"


def test_a_digest_that_rtsp_cannot_give_is_named_as_the_cause(ada):
    class Camera(socketserver.StreamRequestHandler):
        def handle(self):
            for line in self.rfile:
                if line.lower().startswith(b"cseq"):
                    challenge = b'WWW-Authenticate: Digest realm="cam", nonce="n1", algorithm="SHA-256"'
                    self.wfile.write(b"RTSP/1.0 401 Unauthorized\r\n%s%s\r\n\r\n" % (line, challenge))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        with pytest.raises(VideoError, match=r"SHA-256 digest.*MD5"):
            ada.watch(f"rtsp://admin:right@127.0.0.1:{server.server_address[1]}/stream")
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (404, b"", "no stream at that path"),
        (500, b"", "status 500"),
        (200, b"<html>hush</html>" * 50, "not answer with video"),
    ],
)
def test_an_answer_that_is_no_picture_names_its_cause_and_no_secret(ada, status, body, cause):
    with serving(lambda request: request.reply(status, body)) as host, pytest.raises(VideoError, match=cause) as raised:
        ada.watch(f"http://{host}/snap.jpg?pwd=hush")
    assert "hush" not in str(raised.value)
    with pytest.raises(VideoError, match="refused the connection") as raised:
        ada.watch(f"http://{host}/snap.jpg?pwd=" + "HUSH".lower())
    assert "hush" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.peers
def test_a_camera_that_has_only_udp_is_watched(ada, tmp_path):
    with RtspServer(tmp_path, transport="udp") as server, Publisher(server) as camera:
        camera.show("ada")
        assert first_name(ada, server.address()) == "Ada"


@pytest.mark.slow
def test_a_wrong_password_is_tried_once_and_again_as_soon_as_the_address_is_saved(ada, her):
    tried = []

    def answer(request):
        tried.extend(request.headers.get_all("authorization", ()))
        is_right = request.headers["authorization"] == "Basic YTpyaWdodA=="
        request.reply(*((200, her) if is_right else (401, b"")), WWW_Authenticate='Basic realm="cam"')

    with serving(answer) as host, running(ada.cameras.run):
        ada.cameras.add("Door", f"http://a:wrong@{host}/snap.jpg", liveness=False)
        eventually(lambda: "5 minutes" in (ada.cameras.get("Door").trouble or ""))
        time.sleep(2.5)
        assert len(tried) == 1
        ada.cameras.edit("Door", source=f"http://a:wrong@{host}/snap.jpg")
        eventually(lambda: len(tried) == 2)
        assert ada.cameras.test("Door", login=("", "right"), aspect="16:9").size == (853, 480)
        with pytest.raises(ForbiddenError):
            ada.acting_for(Caller("Desk", "desk")).cameras.test("Door")
        assert ada.cameras.get("Door").state != "up"
        ada.cameras.edit("Door", login=("", "right"))
        eventually(lambda: ada.cameras.get("Door").state == "up")


@pytest.mark.slow
def test_a_stream_that_decodes_too_slowly_is_skipped_and_never_stale(ada, monkeypatch):
    """Each frame's shade tells when it was sent."""
    stream = write_video(
        io.BytesIO(), [EMPTY * 0 + number for number in range(200)], "mpegts", g="20", qp="0"
    ).getvalue()
    starts = [at for at in range(0, len(stream), 188) if stream[at + 1 : at + 3] == b"\x41\x00"]
    sent_at, decode = [], decoding.Decoder._pictures_in
    monkeypatch.setattr(decoding.Decoder, "_pictures_in", lambda *given: time.sleep(3 / RATE) or decode(*given))

    def answer(request):
        request.reply(200)
        sent_at.clear()
        for start, end in pairwise([0, *starts[1:], None]):
            sent_at.append(time.time())
            request.wfile.write(stream[start:end])
            time.sleep(1 / RATE)

    with serving(answer) as host:
        feed, shade = Feed(Source.of(f"http://{host}/live.ts"), None), 0
        while shade < 120:
            frame = feed.next_frame(20)
            shade = round(frame.pixels().mean())
            assert time.time() - sent_at[shade] < 2
        assert feed.is_skipping
        feed.stop()
        ada.cameras.add("Yard", f"http://{host}/live.ts", liveness=False)
        with running(ada.cameras.run):
            eventually(lambda: ada.cameras.get("Yard").notice == SKIPPING)
