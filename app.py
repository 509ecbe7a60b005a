"""`streamlit run app.py` starts the same app as `facesim app`."""

import streamlit as st

from facesim.server import parts_for_streamlit_run

app = st.App(**parts_for_streamlit_run())
