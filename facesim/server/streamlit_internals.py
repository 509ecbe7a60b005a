"""Streamlit's configuration. It is set from here because an installed package has no config.toml of its own.

`st.set_option` refuses most of these options, so this module, and no other, reaches past Streamlit's public API.
"""

from collections.abc import Mapping

from streamlit import config

_SETTINGS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    # A table's own download button would skip our guard against spreadsheet formulas.
    "client.disableDataExport": True,
    "global.developmentMode": False,
    # A full collection after every click would pause the cameras.
    "runner.postScriptGC": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "theme.baseRadius": "0.6rem",
    "theme.headingFontSizes": ["2rem", "1.4rem", "1.15rem"],
    "theme.paddingTop": "2rem",
    "theme.light.primaryColor": "#0f766e",
    "theme.light.backgroundColor": "#ffffff",
    "theme.light.secondaryBackgroundColor": "#f1f5f6",
    "theme.light.textColor": "#17232b",
    "theme.dark.primaryColor": "#0d9488",
    "theme.dark.backgroundColor": "#10171c",
    "theme.dark.secondaryBackgroundColor": "#1c272f",
    "theme.dark.textColor": "#e8eef2",
}


def apply(settings: Mapping[str, object] = _SETTINGS) -> None:
    for key, value in settings.items():
        config.set_option(key, value)
