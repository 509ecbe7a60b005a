"""The pages that are not Streamlit's: signing in and out, and the kiosk view."""

import re
from contextlib import suppress
from urllib.parse import parse_qs

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from facesim.errors import GalleryError
from facesim.frontdesk import kiosk
from facesim.recognizer import Recognizer
from facesim.server.access import Access
from facesim.server.answers import html_page
from facesim.server.auth import came_over_https, sign_in_page
from facesim.server.keyring import COOKIE, Keyring

_LOCAL_PATH = re.compile(r"(/|(/[a-z0-9-]+)+)(\?[\w%+.~=&-]+)?")
_WEIGHTED_LANGUAGE = re.compile(r"(?P<language>[\w-]+)(\s*;\s*[qQ]=(?P<weight>[01](\.[0-9]*)?))?")


def routes(access: Access, keyring: Keyring, recognizer: Recognizer) -> list[Route]:
    async def sign_in(request: Request) -> Response:
        if request.method != "POST":
            return sign_in_page(access, 200, "/")
        body = await request.body()
        fields = parse_qs(body.decode(errors="replace"))
        form = {key: values[0] for key, values in fields.items()}
        # Only a path on this site is accepted. Anything else would make this an open redirect.
        destination = form["to"] if _LOCAL_PATH.fullmatch(form.get("to", "")) else "/"
        try:
            session = await keyring.sign_in(request, form.get("token", "").strip())
        except GalleryError:
            return sign_in_page(access, 503, destination, "The key cannot be checked just now. Try again shortly.")
        if session is None:
            return sign_in_page(access, 401, destination, "That is not a valid key. Ask whoever runs this facesim.")
        caller, cookie, lifetime = session
        if not caller.has("desk") and not destination.startswith("/kiosk?"):
            destination = "/kiosk"
        response = RedirectResponse(destination, 303)
        secure = came_over_https(request)
        response.set_cookie(COOKIE, cookie, round(lifetime.total_seconds()), secure=secure, httponly=True)
        return response

    async def sign_out(request: Request) -> Response:
        if request.method != "POST":
            return html_page("sign_out.html", failed=False)
        try:
            await keyring.sign_out(request.cookies.get(COOKIE, ""))
            response: Response = RedirectResponse("/", 303)
        except GalleryError:
            response = html_page("sign_out.html", 503, failed=True)
        response.delete_cookie(COOKIE)
        return response

    def show_kiosk(request: Request) -> Response:
        browser_languages = _by_preference(request.headers.get("accept-language", ""))
        language = kiosk.language_for([request.query_params.get("lang", ""), *browser_languages])
        custom_messages = {}
        # The kiosk must come up while the gallery is away, and say so in the visitor's language.
        with suppress(GalleryError):
            custom_messages = recognizer.gallery.settings.kiosk_messages
        return html_page("kiosk.html", language=language, messages=kiosk.messages(language, custom_messages))

    return [
        Route("/sign-in", sign_in, methods=["GET", "POST"]),
        Route("/sign-out", sign_out, methods=["GET", "POST"]),
        Route("/kiosk", show_kiosk),
    ]


def _by_preference(accept_language: str) -> list[str]:
    """Return the languages of an Accept-Language header, the most wanted first. A weight of 0 refuses a language."""
    weights: dict[str, float] = {}
    for entry in accept_language.split(","):
        found = _WEIGHTED_LANGUAGE.fullmatch(entry.strip())
        if found:
            weights.setdefault(found["language"], float(found["weight"] or 1))
    wanted = [language for language, weight in weights.items() if weight > 0]
    return sorted(wanted, key=lambda language: -weights[language])
