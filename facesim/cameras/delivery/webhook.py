"""Events as HTTP requests, signed by the Standard Webhooks scheme."""

import json
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import requests
from standardwebhooks import Webhook
from standardwebhooks.webhooks import EmptyWebhookSecretError

from facesim.cameras.delivery import DeliveryError, RefusedError, UnwantedError
from facesim.errors import InvalidInputError
from facesim.version import VERSION

_CONNECT_AND_ANSWER_SECONDS = (3, 5)
_ABOUT_THE_EVENT = (400, 403, 404, 409, 410, 413, 422)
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
        self._url, self.shown = url, f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    def keep_up(self, cameras: dict[str, bool]) -> None:
        """A webhook has no connection to keep."""

    def deliver(self, message: dict[str, Any]) -> None:
        body, now = json.dumps(message), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "user-agent": f"facesim/{VERSION}",
            "webhook-id": message["event_id"],
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message["event_id"], now, body),
        }
        try:
            # Only the status counts, so the answer's body is never read. A redirect would lead to another receiver.
            answer = requests.post(
                self._url,
                body.encode(),
                headers=headers,
                timeout=_CONNECT_AND_ANSWER_SECONDS,
                allow_redirects=False,
                stream=True,
                proxies=dict(_NO_PROXY),
            )
        except requests.ReadTimeout:
            raise DeliveryError(f"It did not answer within {_CONNECT_AND_ANSWER_SECONDS[1]} seconds.") from None
        except requests.exceptions.SSLError:
            raise DeliveryError("Its certificate is not trusted.") from None
        except requests.RequestException:
            raise DeliveryError("It cannot be reached.") from None
        answer.close()
        if not 200 <= answer.status_code < 300:
            kind = UnwantedError if answer.status_code in _ABOUT_THE_EVENT else RefusedError
            raise kind(f"It answered with the status {answer.status_code}.")

    def close(self) -> None:
        """Each request has a connection of its own."""
