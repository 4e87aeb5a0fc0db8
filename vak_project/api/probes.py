"""What load balancers and Prometheus ask."""

from hmac import compare_digest

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from lifecycle.errors import NotAuthenticated, NotFound
from lifecycle.journal.pinning import check_pins
from lifecycle.sql import drop_lost_connections
from vak_project.api.errors import json_response
from vak_project.monitoring.metrics import exposition


def live(request: HttpRequest) -> HttpResponse:
    """It asks no store, since restarting this process wouldn't mend one."""
    return json_response({"status": "ok"})


def ready(request: HttpRequest) -> HttpResponse:
    drop_lost_connections()
    check_pins()
    return live(request)


def metrics(request: HttpRequest) -> HttpResponse:
    """Its token is a setting, so that it can say that the database is down."""
    if not settings.METRICS_TOKEN:
        raise NotFound("Metrics are off. Set VAK_METRICS_TOKEN.", code="unknown_url")
    given = request.META.get("HTTP_AUTHORIZATION", "").encode(errors="replace")
    if not compare_digest(given, f"Bearer {settings.METRICS_TOKEN}".encode()):
        raise NotAuthenticated("Send VAK_METRICS_TOKEN, as `Authorization: Bearer TOKEN`.")
    drop_lost_connections()
    return HttpResponse(
        exposition(), CONTENT_TYPE_PLAIN_0_0_4, headers={"Cache-Control": "no-store"}
    )
