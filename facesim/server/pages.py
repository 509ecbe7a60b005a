"""The two pages that are not Streamlit's: signing in, and the kiosk view."""

import asyncio
import re
from urllib.parse import parse_qs

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from facesim.server.access import COOKIE, Access
from facesim.server.answers import html_page

_DAY = 86_400
# A tablet on a wall should not have to sign in every month. Browsers keep no cookie past 400 days.
_COOKIE_SECONDS = {"owner": 30 * _DAY, "kiosk": 400 * _DAY}


def routes(access: Access) -> list[Route]:
    async def sign_in(request: Request) -> Response:
        if request.method != "POST":
            return html_page("sign_in.html", destination="/", failed=False)
        form = {key: values[0] for key, values in parse_qs((await request.body()).decode(errors="replace")).items()}
        # Only a path of our own: anything else would make this a redirect to other sites.
        destination = form["to"] if re.fullmatch(r"(/[a-z0-9-]+)+(\?camera=[\w%+.~-]+)?", form.get("to", "")) else "/"
        role = access.role_of_token(form.get("token", ""))
        if role is None:
            await asyncio.sleep(0.5)
            return html_page("sign_in.html", 401, destination=destination, failed=True)
        response = RedirectResponse(
            "/kiosk" if role == "kiosk" and not destination.startswith("/kiosk?") else destination, 303
        )
        secure = request.headers.get("origin", request.url.scheme).startswith("https")
        response.set_cookie(COOKIE, access.cookie_for(role), _COOKIE_SECONDS[role], secure=secure, httponly=True)
        return response

    async def kiosk(request: Request) -> Response:
        return html_page("kiosk.html")

    return [Route("/sign-in", sign_in, methods=["GET", "POST"]), Route("/kiosk", kiosk)]
