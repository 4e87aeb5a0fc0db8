"""Answering API requests directly. They take tokens, never cookies, so need no other middleware."""

from collections.abc import Callable
from contextlib import suppress

from django.db import close_old_connections
from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, get_resolver

from lifecycle.errors import NotFound, VakError
from vak_project.api.errors import error_response
from vak_project.monitoring.traffic import PROBES

API_PREFIXES = ("/v1/", *PROBES)

_DRAINED = 1024 * 1024
Handler = Callable[[HttpRequest], HttpResponse]


def answer(request: HttpRequest) -> HttpResponse:
    try:
        match = get_resolver("vak_project.api.urls").resolve(request.path_info)
        request.resolver_match = match
        response: HttpResponse = match.func(request, **match.kwargs)
    except Resolver404:
        return _refusal(request, NotFound("There is no such route.", code="unknown_url"))
    except Exception as error:
        if not isinstance(error, VakError):
            close_old_connections()
        return _refusal(request, error)
    return response


def _refusal(request: HttpRequest, error: Exception) -> HttpResponse:
    """The web server may drop a connection whose body is left unread, so read a small one."""
    declared = request.META.get("CONTENT_LENGTH") or ""
    if declared.isdecimal() and int(declared) <= _DRAINED and "HTTP_EXPECT" not in request.META:
        with suppress(OSError):
            request.read()
    return error_response(error)


def serve_api(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        is_api = request.path_info.startswith(API_PREFIXES)
        return answer(request) if is_api else get_response(request)

    return middleware
