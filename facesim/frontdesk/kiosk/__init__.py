"""What the kiosk says, in each language. A gettext catalogue beside this file translates the English."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files

from facesim.errors import InvalidInputError

LANGUAGES = {"en": "English", "es": "Español", "fr": "Français", "de": "Deutsch", "vi": "Tiếng Việt", "zh": "中文"}
ENGLISH = {
    "invitation": "Please look at the camera",
    "wait": "One moment, please",
    "welcome": "Welcome, {name}",
    "goodbye": "Goodbye, {name}",
    "only": "Only {name} was recognised. Everybody else: please ask the staff",
    "expired": "{name}, your access has expired. Please renew it with the staff",
    "not_allowed": "{name}, you do not have access here. Please ask the staff",
    "uncertain": "We are not sure that it is you. Face the camera in good light, or ask the staff",
    "not_live": "That looks like a photo or a screen. Please ask the staff",
    "too_small": "Please come closer",
    "step_back": "Please step back a little",
    "too_dark": "It is too dark. Please face the light",
    "hold_still": "Please hold still",
    "unknown": "Sorry, we do not recognise you. Please ask the staff",
    "out_of_order": "Out of order for the moment. Please ask the staff",
    "no_camera": "The camera is not working.",
    "camera_busy": "Another program is using the camera.",
    "camera_blocked": "The browser does not allow the camera.",
    "insecure": "The camera needs a secure connection (HTTPS).",
    "offline": "The connection was lost. Reconnecting…",
    "not_ready": "This kiosk is not ready.",
    "unknown_door": "The camera that this kiosk stands for is not set up.",
    "retry": "Try again",
    "mirror": "Mirror",
    "camera": "Camera",
}
_MAX_LENGTH = 200


def language_for(wishes: Iterable[str]) -> str:
    """Return the first supported language among tags such as `es-MX`, or English if there is none."""
    for wish in wishes:
        language = re.split("[-_;]", wish.strip().lower())[0]
        if language in LANGUAGES:
            return language
    return "en"


def messages(language: str, reworded: Mapping[str, str]) -> dict[str, str]:
    """Return the kiosk's messages in a language. `reworded` has the owner's wording, with keys such as `es.welcome`."""
    return {key: reworded.get(f"{language}.{key}", text) for key, text in _stock(language).items()}


def checked(reworded: Mapping[str, str]) -> dict[str, str]:
    """Validate the owner's wording and return it as it is stored. Empty and unchanged messages are left out."""
    custom = {}
    for name, typed in reworded.items():
        language, _, key = name.partition(".")
        if language not in LANGUAGES or key not in ENGLISH:
            raise InvalidInputError(
                f"The kiosk has no message {name[:60]!r}. Write a language ({', '.join(LANGUAGES)}), a dot, and one of "
                f"{', '.join(ENGLISH)}."
            )
        text = " ".join(typed.split())
        if len(text) > _MAX_LENGTH or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
            raise InvalidInputError(f"The message {name} must be plain text of up to {_MAX_LENGTH} characters.")
        takes_a_name = "{name}" in ENGLISH[key]
        placeholders = re.findall(r"\{.*?\}", text)
        unknown = [placeholder for placeholder in placeholders if placeholder != "{name}" or not takes_a_name]
        if unknown:
            allowed = "Only {name} is filled in." if takes_a_name else "Nothing is filled in there."
            raise InvalidInputError(f"The message {name} cannot hold {unknown[0]}. {allowed}")
        if text not in ("", _stock(language)[key]):
            custom[name] = text
    return custom


@cache
def _stock(language: str) -> dict[str, str]:
    if language == "en":
        return ENGLISH
    from babel.messages.pofile import read_po

    with files(__name__).joinpath(f"{language}.po").open("rb") as file:
        translations = {message.id: str(message.string) for message in read_po(file)}
    return {key: translations.get(text) or text for key, text in ENGLISH.items()}
