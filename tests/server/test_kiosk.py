"""The kiosk's languages, and the owner's own words."""

import re
from importlib.resources import files

import pytest
from babel.messages.pofile import read_po

from facesim import Caller, ForbiddenError, InvalidInputError
from facesim.frontdesk import kiosk
from tests.support.running import facesim


@pytest.mark.parametrize("language", sorted(set(kiosk.LANGUAGES) - {"en"}))
def test_each_catalogue_translates_every_message_and_keeps_its_names(language):
    with files(kiosk).joinpath(f"{language}.po").open("rb") as file:
        catalogue = {message.id: message.string for message in read_po(file) if message.id}
    assert list(catalogue) == list(kiosk.ENGLISH.values())
    for english, translated in catalogue.items():
        assert translated
        assert re.findall(r"\{.*?\}", translated) == re.findall(r"\{.*?\}", english)


@pytest.mark.parametrize(
    ("wishes", "language"),
    [(["", "es-MX", "en;q=0.8"], "es"), (["ZH_cn", "de"], "zh"), (["../x", "pl", " fr;q=0.5"], "fr"), (["*"], "en")],
)
def test_the_first_wish_that_it_speaks_wins(wishes, language):
    assert kiosk.language_for(wishes) == language


@pytest.mark.parametrize(
    ("reworded", "words"),
    [
        ({"pl.welcome": "Witaj"}, "no message"),
        ({"welcome": "Hi"}, "no message"),
        ({"en.welcome": "Hi {Name}"}, "Only {name}"),
        ({"en.unknown": "Sorry, {name}"}, "Nothing is filled in"),
        ({"en.wait": "x" * 201}, "200"),
        ({"en.wait": "a\0"}, "plain text"),
    ],
)
def test_a_wrong_message_is_refused(recognizer, reworded, words):
    for change in (recognizer.gallery.reword_kiosk, lambda own: recognizer.gallery.configure(kiosk_messages=own)):
        with pytest.raises(InvalidInputError, match=re.escape(words)):
            change(reworded)


def test_the_owner_rewords_one_message_at_a_time_and_takes_it_back(recognizer, folder):
    recognizer.gallery.reword_kiosk({"de.wait": "Gleich!", "en.wait": kiosk.ENGLISH["wait"]})
    done = facesim("gallery", "settings", "--kiosk-message", "es.welcome=¡Hola, {name}! a=b", "--gallery", folder)
    assert "Kiosk message de.wait: Gleich!" in done.out
    assert recognizer.gallery.reword_kiosk({"de.wait": " "}).kiosk_messages == {"es.welcome": "¡Hola, {name}! a=b"}
    with pytest.raises(ForbiddenError):
        recognizer.acting_for(Caller("Reception", "desk")).gallery.reword_kiosk({"en.wait": "Hang on"})
