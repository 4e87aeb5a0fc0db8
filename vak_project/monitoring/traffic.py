"""Counting and logging the requests that a web process answers."""

import logging
import time
from collections.abc import Callable
from functools import cache
from http import HTTPMethod

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from prometheus_client import CollectorRegistry, Counter, Histogram

from lifecycle.errors import Damaged
from vak_project.logs import route_of

Handler = Callable[[HttpRequest], HttpResponse]

PROBES = ("/healthz", "/livez", "/readyz", "/metrics")
_SURFACES = ("api", "pages")
_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10)

logger = logging.getLogger(__name__)


class Meters(logging.Handler):
    """As a handler it sees each failure that a request logs, whichever surface answered it."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.registry = own = CollectorRegistry()
        answers = Counter("vak_requests", "Requests answered.", ["surface", "status"], registry=own)
        seconds = Histogram(
            "vak_request_seconds",
            "Time until an answer began.",
            ["surface"],
            buckets=_BUCKETS,
            registry=own,
        )
        damaged = Counter(
            "vak_damaged_reads", "Reads that failed though nobody erased.", ["code"], registry=own
        )
        # Every series starts at zero, so that an alert sees its first increase.
        self.answers = {(s, n): answers.labels(s, f"{n}xx") for s in _SURFACES for n in range(2, 6)}
        self.seconds = {surface: seconds.labels(surface) for surface in _SURFACES}
        self._damaged = {code: damaged.labels(code) for code in ("key_missing", Damaged.code)}

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and isinstance(error := record.exc_info[1], Damaged):
            self._damaged.get(error.code, self._damaged[Damaged.code]).inc()


@cache
def meters() -> Meters:
    logging.getLogger("vak_project").addHandler(made := Meters())
    return made


def observe(get_response: Handler) -> Handler:
    """Middleware. With no metrics and no log of requests, it steps aside."""
    counting = meters() if settings.METRICS_TOKEN else None
    if not (counting or logger.isEnabledFor(logging.INFO)):
        return get_response

    def observed(request: HttpRequest) -> HttpResponse:
        if request.path_info in PROBES:
            return get_response(request)
        started = time.perf_counter()
        response = get_response(request)
        seconds, status = time.perf_counter() - started, response.status_code
        if counting:
            surface = "api" if request.path_info.startswith("/v1/") else "pages"
            counting.answers[surface, status // 100].inc()
            counting.seconds[surface].observe(seconds)
        if logger.isEnabledFor(logging.INFO):
            fields = {
                "method": request.method if request.method in HTTPMethod.__members__ else "OTHER",
                "route": route_of(request),
                "status": status,
                "ms": round(seconds * 1000, 1),
            }
            logger.info(
                "%(method)s %(route)s %(status)s %(ms)s ms", fields, extra={"fields": fields}
            )
        return response

    return observed
