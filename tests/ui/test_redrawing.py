"""A page is drawn again whenever anybody changes the gallery. That may be just as an upload or a download begins."""

import pytest
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime.forward_msg_queue import ForwardMsgQueue

from facesim.server import streamlit_internals
from tests.support.browser import shows, upload, visit

# Streamlit's key R draws the page again. It is pressed right after each request that is not itself for a run.
REDRAWS_AT_EACH_REQUEST = """
const send = WebSocket.prototype.send, RERUN_SCRIPT = 0x5a, R = { key: "r", code: "KeyR", keyCode: 82, bubbles: true };
WebSocket.prototype.send = function (message) {
    send.call(this, message);
    if (message[0] === RERUN_SCRIPT) return;
    for (const type of ["keydown", "keyup"]) document.body.dispatchEvent(new KeyboardEvent(type, R));
};
"""
# Not every such pair of requests meets in the server's queue.
TRIES = 5


@pytest.mark.browser
def test_an_upload_that_begins_as_the_page_is_drawn_again_arrives(page, photos):
    page.add_init_script(REDRAWS_AT_EACH_REQUEST)
    for _ in range(TRIES):
        visit(page, "/verify")
        asked = page.traffic.runs_asked
        upload(page, photos.blank)
        shows(page, "photo: No face was found")
        assert page.traffic.runs_asked - asked == 2, "The key R and the upload each ask for a run"


@pytest.mark.parametrize("kind", ["file_urls_response", "backend_operation_response"])
def test_a_new_run_drops_what_the_last_one_drew_and_keeps_an_answer_to_the_browser(kind):
    streamlit_internals.keep_answers_across_runs()
    queue, answer = ForwardMsgQueue(), ForwardMsg(**{kind: {}})
    queue.enqueue(ForwardMsg(delta={"new_element": {"markdown": {"body": "old"}}}))
    queue.enqueue(answer)
    queue.clear(retain_lifecycle_msgs=True)
    assert queue.flush() == [answer]
