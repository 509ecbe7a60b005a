"""A tab may close at any point of a page's run."""

import sys

import pytest

from tests.support.browser import browsing
from tests.support.running import eventually, running_app

# The app, with a page that waits in the middle of its run until its tab has gone.
WAITS_FOR_THE_TAB_TO_CLOSE = """
import sys, time, streamlit as st
from facesim.cli import main
from facesim.ui import account, backend

def ask_late():
    print("the run has begun", flush=True)
    while st.context.headers:
        time.sleep(0.01)
    try:
        backend.caller()
    finally:
        print("the run has ended", flush=True)

account.leave_when_signed_out = ask_late
main()
"""


@pytest.mark.browser
def test_a_run_whose_tab_has_closed_ends_without_a_traceback(folder):
    with running_app(folder, command=[sys.executable, "-c", WAITS_FOR_THE_TAB_TO_CLOSE, "app", "--port"]) as app:
        with browsing() as page:
            page.goto(app.url)
            eventually(lambda: "the run has begun" in app.log.read_text())
        eventually(lambda: "the run has ended" in app.log.read_text())
        assert app.http.get("/api/v1/health").status_code == 200
    # `running_app` fails the test if the app printed a traceback.
