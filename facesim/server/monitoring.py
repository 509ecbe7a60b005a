"""A log line for each request, and metrics for Prometheus. Neither names anybody who is enrolled."""

import logging
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

import prometheus_client as prometheus
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facesim.errors import FacesimError
from facesim.frontdesk.camera_registry import State
from facesim.process import REQUEST_LOGGER
from facesim.recognizer import Recognizer
from facesim.server.auth import admitted
from facesim.server.pools import WorkerPools
from facesim.server.rights import method_of, route_permission
from facesim.ui import PAGE_PATHS

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "SOCKET")
_STATUSES_OF_A_SOCKET = {"websocket.accept": 101, "websocket.close": 403}
# A page's own files would drown the rest, as would a monitor's checks.
_NOT_LOGGED = re.compile(r"/(static|media|_stcore)/.*|/favicon.*")
_LOGGED_IF_FAILED = ("/api/v1/health", "/metrics")

logger = logging.getLogger(REQUEST_LOGGER)


class Metrics:
    def __init__(self, recognizer: Recognizer, pools: WorkerPools) -> None:
        self._recognizer = recognizer
        self._pools = pools
        registry = prometheus.CollectorRegistry()
        self._registry = registry
        self.requests = prometheus.Counter(
            "facesim_requests", "Requests that were answered.", ["method", "route", "status"], registry=registry
        )
        self.seconds = prometheus.Histogram(
            "facesim_request_seconds", "The time until an answer began.", ["method", "route"], registry=registry
        )
        prometheus.ProcessCollector(registry=registry)
        registry.register(self)

    def route(self) -> Route:
        def metrics(request: Request) -> Response:
            return Response(prometheus.generate_latest(self._registry), media_type=prometheus.CONTENT_TYPE_LATEST)

        return Route("/metrics", metrics)

    def collect(self) -> Iterator[Metric]:
        outcomes = CounterMetricFamily(
            "facesim_outcomes", "Faces in photos, and arrivals at live cameras.", labels=["origin", "outcome"]
        )
        for labels, count in self._recognizer.outcome_counts().items():
            outcomes.add_metric(labels, count)
        yield outcomes
        waiting = {pool.name: pool.waiting for pool in self._pools.all}
        yield _gauge("facesim_requests_waiting", "Requests in each queue, or being worked on.", "queue", waiting)
        gallery_metrics: list[Metric] = []
        with suppress(FacesimError):
            gallery_metrics = list(self._gallery_metrics())
        yield GaugeMetricFamily("facesim_gallery_up", "Whether the gallery answers.", int(bool(gallery_metrics)))
        yield from gallery_metrics

    def _gallery_metrics(self) -> Iterator[Metric]:
        state_counts = Counter(camera.state for camera in self._recognizer.cameras.all())
        cameras = {state: state_counts[state] for state in get_args(State)}
        yield _gauge("facesim_cameras", "Cameras in each state.", "state", cameras)
        receivers = self._recognizer.receivers
        statuses = [receivers.status(channel) for channel in receivers.addresses]
        waiting = {status.channel: status.waiting for status in statuses}
        dropped = {status.channel: status.given_up for status in statuses}
        yield _gauge("facesim_events_waiting", "Events in the queue of each receiver.", "channel", waiting)
        yield _gauge("facesim_events_dropped", "Events that waited for a day in vain.", "channel", dropped)


def _gauge(name: str, description: str, label: str, values: dict[str, int]) -> Metric:
    gauge = GaugeMetricFamily(name, description, labels=[label])
    for label_value, value in values.items():
        gauge.add_metric([label_value], value)
    return gauge


class Monitor:
    """Middleware that logs and counts each request when its answer begins."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.monotonic()
        # The lifespan is no request, so it is never noted.
        is_noted = scope["type"] == "lifespan"

        def note_once(status: int) -> None:
            nonlocal is_noted
            if not is_noted:
                is_noted = True
                self._note(scope, status, time.monotonic() - began)

        async def note_and_send(message: Message) -> None:
            note_once(message.get("status") or _STATUSES_OF_A_SOCKET.get(message["type"], 0))
            await send(message)

        try:
            await self._app(scope, receive, note_and_send)
        except Exception:
            note_once(500)
            raise

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        path = scope["path"]
        route = route_permission(scope).route
        method = method_of(scope)
        if method not in _METHODS:
            method = "OTHER"
        self._metrics.requests.labels(method, route or "other", status).inc()
        self._metrics.seconds.labels(method, route or "other").observe(seconds)
        if _NOT_LOGGED.fullmatch(path) or (path in _LOGGED_IF_FAILED and status == 200):
            return
        # Somebody may have typed a name into a path, so a path is shown only as far as it is one of ours.
        shown = route or (path if path in PAGE_PATHS else "(another path)")
        client = scope.get("client")
        address = client[0] if client else "-"
        caller = admitted(scope)
        caller_name = repr(caller.name) if caller else "-"
        logger.info("%s %s %s %d %.0f ms %s", address, method, shown, status, 1000 * seconds, caller_name)
