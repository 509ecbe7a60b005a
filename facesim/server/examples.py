"""What the API's docs page shows beside the generated description. The tests run each request and check each answer."""

import json
import re
from typing import Any

from facesim.config import MAX_PHOTO_PIXELS
from facesim.images.sources import MAX_BOXES
from facesim.server.limits import DEADLINE_SECONDS, MAX_BODY
from facesim.server.pools import MAX_WAITING
from facesim.server.rights import role_for

RAW_BODY = (
    "A route that takes a `photo` also takes the image as the whole body of the request. "
    "Its other fields then go in the query. It also takes a JSON object with the same fields, in which each photo is "
    "base64 or a data: URL."
)
_ADA = {"name": "Ada", "id": 1, "external_id": None}
_PERSON = _ADA | {
    "note": None,
    "consent": None,
    "expiry": None,
    "groups": [],
    "photos": 1,
    "expired": False,
    "withdrawn": None,
    "declined": None,
}
_TIME = "2026-12-01T08:30:12+01:00"
_BOX = [55, 87, 207, 285]
_DECISION = {"score": 0.71, "threshold": 0.43, "warnings": [], "reason": None, "advice": None, "score_fmr": 0.0001}
_FACE = {
    "box": _BOX,
    **_ADA,
    **_DECISION,
    "outcome": "named",
    "candidates": [_ADA | {"score": 0.71}],
    "person": None,
    "liveness_score": None,
}
_VERIFIED = {
    "box": _BOX,
    "faces": 1,
    "quality": 0.88,
    "problem": None,
    "live": None,
    "liveness_score": None,
    "reason": None,
    "other_boxes": [],
    "advice": None,
}
_EMBEDDED = {
    "box": _BOX,
    "landmarks": [[98.1, 160.4], [166.0, 158.2], [133.5, 199.8], [104.2, 232.7], [163.9, 231.0]],
    "detection_score": 0.93,
    "quality": 0.88,
    "problem": None,
    "page": None,
    "vector": [0.031, -0.112, 0.064],
}
_PAGE = {"total": 1, "offset": 0, "limit": 100}
_VISIT = _ADA | {
    "visit_id": 1,
    "time": _TIME,
    "last_seen": _TIME,
    "camera": "Lab",
    "score": 0.71,
    "by": "camera",
    "key": None,
    "reason": None,
    "excused": False,
    "excused_from": None,
    "excused_to": None,
}
_BY_HAND = _VISIT | {"camera": None, "score": None, "by": "hand", "key": "Reception", "reason": "Forgot her glasses"}
_PHOTO = {"id": 1, "source": "ada.jpg", "quality": 0.88, "added": _TIME, "recipe": "yunet+mesh", "origin": "enrolled"}
_DAY = _ADA | {
    "date": "2026-12-01",
    "status": "present",
    "first_in": _TIME,
    "last_out": _TIME,
    "note": None,
    "by": "camera",
    "hours": 0.0,
    "incomplete": False,
    "refused": False,
}
_TOTAL = _ADA | {"present": 1, "absent": 0, "excused": 0, "not_known": 0, "hours": 0.0, "incomplete": 0}
_REMOVED = {"id": 1, "erasure_pending": False}

EXAMPLES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "POST /api/v1/enroll": (
        "-F name=Ada -F photo=@ada.jpg",
        "/enroll",
        {
            "path": "ada.jpg",
            "name": "Ada",
            "status": "enrolled",
            "reason": None,
            "id": 1,
            "warnings": [],
            "surplus": False,
        },
    ),
    "POST /api/v1/identify": (
        "-H 'Content-Type: image/jpeg' --data-binary @door.jpg",
        "/identify?top=1",
        {"path": None, "status": "ok", "faces": [_FACE], "warnings": []},
    ),
    "POST /api/v1/verify": (
        "-F a=@ada.jpg -F b=@door.jpg",
        "/verify",
        {
            "match": True,
            **_DECISION,
            "distance": 0.76,
            "uncertain": False,
            "same_picture": False,
            "face_counts": [1, 1],
            "photos": [_VERIFIED, _VERIFIED],
        },
    ),
    "POST /api/v1/embed": (
        "-F photo=@door.jpg",
        "/embed",
        {"path": "door.jpg", "status": "ok", "faces": [_EMBEDDED], "warnings": []},
    ),
    "GET /api/v1/people": ("", "/people?search=ada", {"people": [_PERSON], **_PAGE}),
    "GET /api/v1/people/{id}": (
        "",
        "/people/1",
        _PERSON
        | {
            "samples": [_PHOTO],
            "track_record": {"last_recognised": _TIME, "latest_visits": 1, "by_hand": 0, "last_by_hand": None},
        },
    ),
    "PATCH /api/v1/people/{id}": (
        """-X PATCH -H 'Content-Type: application/json' -d '{"expiry": "2030-12-31"}'""",
        "/people/1",
        _PERSON | {"expiry": "2030-12-31"},
    ),
    "GET /api/v1/log": ("", "/log?since=2020-12-01", {"visits": [_VISIT], **_PAGE}),
    "GET /api/v1/attendance": (
        "",
        "/attendance?timezone=Europe/Paris",
        {"rows": [_DAY], "timezone": "Europe/Paris", "notes": [], "totals": [_TOTAL]},
    ),
    "POST /api/v1/checkin": (
        """-H 'Content-Type: application/json' -d '{"person": "Ada", "excused": true, "reason": "Ill"}'""",
        "/checkin",
        _BY_HAND
        | {"visit_id": 2, "reason": "Ill", "excused": True, "excused_from": _TIME[:10], "excused_to": _TIME[:10]},
    ),
    "PATCH /api/v1/log/{visit_id}": (
        """-X PATCH -H 'Content-Type: application/json' -d '{"reason": "Forgot her glasses"}'""",
        "/log/1",
        _BY_HAND,
    ),
    "DELETE /api/v1/log/{visit_id}": ("-X DELETE", "/log/1", _REMOVED),
    "DELETE /api/v1/people/{id}/photos/{photo_id}": ("-X DELETE", "/people/1/photos/1", _REMOVED),
    "POST /api/v1/people/{id}/withdraw": ("-X POST", "/people/1/withdraw", _REMOVED),
    "DELETE /api/v1/people/{id}": ("-X DELETE", "/people/1", _REMOVED),
    "GET /api/v1/health": ("", "/health", {"status": "ok"}),
}
"""For each route: curl's options, the path that it asks for, and the answer."""

ERRORS = (
    ("400, 422", "invalid_input", "A field is missing, mistyped, repeated or not valid."),
    ("422", "unreadable, no_face, rejected", "The photo cannot be read, shows no face, or is not fit to be enrolled."),
    ("401", "unauthorized", "There is no valid key."),
    ("403", "forbidden, foreign_host, foreign_origin", "The key's role, the host name or the origin is not allowed."),
    ("404, 405", "not_found, method_not_allowed", "There is no such route, person, photo or visit."),
    ("408", "timeout", "The request arrived too slowly."),
    ("409", "conflict, wrong_embedder", "It clashes with what the gallery holds."),
    ("413", "too_large", "The request is over its limit."),
    ("429", "busy", "Too many requests are waiting. Try again after Retry-After."),
    ("503", "gallery_unavailable, model_unavailable, stopping", "It cannot answer now. Try again after Retry-After."),
)
LIMITS = (
    f"A request may have {MAX_BODY // 10**6} MB, and {DEADLINE_SECONDS} seconds to arrive, and more as it does.",
    f"A photo may have {MAX_PHOTO_PIXELS // 10**6} megapixels as a JPEG, and fewer in other formats.",
    f"It may come with {MAX_BOXES} boxes.",
    f"Up to {MAX_WAITING} requests of each kind wait: those with a photo, those that read, and those that write.",
    "A frame on the live socket may have 2 MB.",
)


def answer_of(route: str) -> str:
    """Return the route's example answer as indented JSON, in which a list of numbers stays on one line."""
    _, _, answer = EXAMPLES[route]
    text = json.dumps(answer, indent=2)
    return re.sub(r"\[[-\d.,\s]+\]", lambda numbers: json.dumps(json.loads(numbers[0])), text)


def request_for(route: str, origin: str) -> str:
    """Return the route's example request as a curl command."""
    options, path, _ = EXAMPLES[route]
    lines = [f"curl '{origin}/api/v1{path}'"]
    if role_for(*route.split()):
        lines.append('-H "Authorization: Bearer $KEY"')
    if options:
        lines.append(options)
    return " \\\n  ".join(lines)


def role_of(route: str) -> str:
    role = role_for(*route.split())
    return f"Needs the role {role} or more." if role else "Needs no key."
