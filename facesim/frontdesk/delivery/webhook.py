"""Events as HTTP requests, signed by the Standard Webhooks scheme."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import requests
from standardwebhooks import Webhook
from standardwebhooks.webhooks import EmptyWebhookSecretError
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader, ProtocolError

from facesim.errors import InvalidInputError
from facesim.frontdesk.delivery import BusyError, DeliveryError, GoneError, RefusedError, TooSlowError, UnwantedError
from facesim.version import VERSION
from facesim.video.http import new_session

_CONNECT_SECONDS = 3
_ANSWER_SECONDS = 15
_MAX_PAUSE_SECONDS = 3600
# These statuses object to the event itself, so the receiver may well take the next one.
_ABOUT_THE_EVENT = (400, 403, 404, 409, 413, 422)
_NO_PROXY = {"http": "", "https": "", "all": ""}
_MAKE_ONE = """python -c "import base64, os; print('whsec_' + base64.b64encode(os.urandom(32)).decode())\""""


class WebhookReceiver:
    channel = "webhook"

    def __init__(self, url: str, secret: str) -> None:
        try:
            parts = urlsplit(requests.Request("POST", url).prepare().url or "")
        except (requests.RequestException, ValueError):
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InvalidInputError("FACESIM_WEBHOOK_URL should look like https://HOST/PATH.")
        try:
            self._signer = Webhook(secret if secret.startswith("whsec_") else "")
        except (ValueError, EmptyWebhookSecretError):
            raise InvalidInputError(
                f"Webhooks are signed, so FACESIM_WEBHOOK_SECRET must be whsec_ and base64. Make one with: {_MAKE_ONE}"
            ) from None
        self.address = url
        self.shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    def keep_alive(self, cameras: dict[str, bool]) -> None:
        """Do nothing, because a webhook has no connection to keep alive."""

    def deliver(self, message: dict[str, Any]) -> None:
        body = json.dumps(message)
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "user-agent": f"facesim/{VERSION}",
            "webhook-id": message["event_id"],
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message["event_id"], now, body),
        }
        try:
            # Only the status counts, so the answer's body is never read. A redirect would lead to another receiver.
            with new_session() as session:
                answer = session.post(
                    self.address,
                    body.encode(),
                    headers=headers,
                    timeout=(_CONNECT_SECONDS, _ANSWER_SECONDS),
                    allow_redirects=False,
                    stream=True,
                    proxies=dict(_NO_PROXY),
                )
                answer.close()
        except requests.ReadTimeout:
            raise TooSlowError(f"It did not answer within {_ANSWER_SECONDS} seconds.") from None
        except requests.exceptions.SSLError:
            raise DeliveryError("Its certificate is not trusted.") from None
        except requests.RequestException as error:
            if any(isinstance(cause, ProtocolError) for cause in error.args):
                raise RefusedError("It hung up without an answer.") from None
            raise DeliveryError("It cannot be reached.") from None
        if not 200 <= answer.status_code < 300:
            raise _failure(answer)

    def close(self) -> None:
        """Do nothing, because each request opens and closes its own connection."""


def _failure(answer: requests.Response) -> DeliveryError:
    description = f"It answered with the status {answer.status_code}"
    if answer.status_code == HTTPStatus.GONE:
        return GoneError(f"{description}, which asks for no more events.")
    with suppress(InvalidHeader, ValueError, OverflowError):
        retry_after = Retry().parse_retry_after(answer.headers.get("retry-after", ""))
        seconds = min(retry_after, _MAX_PAUSE_SECONDS)
        if seconds:
            return BusyError(f"{description}, and asked for a pause of {seconds:.0f} seconds.", seconds)
    if answer.status_code in _ABOUT_THE_EVENT:
        return UnwantedError(f"{description}.")
    return RefusedError(f"{description}.")
