"""Answering API requests directly. They take tokens, never cookies, so need no other middleware."""

from collections.abc import Callable

from django.db import close_old_connections
from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, get_resolver

from lifecycle.errors import NotFound, VakError
from vak_project.api.errors import error_response

API_PREFIXES = ("/v1/", "/healthz")

Handler = Callable[[HttpRequest], HttpResponse]


def answer(request: HttpRequest) -> HttpResponse:
    try:
        match = get_resolver("vak_project.api.urls").resolve(request.path_info)
        request.resolver_match = match
        response: HttpResponse = match.func(request, **match.kwargs)
    except Resolver404:
        return error_response(NotFound("There is no such route.", code="unknown_url"))
    except Exception as error:
        if not isinstance(error, VakError):
            close_old_connections()
        return error_response(error)
    return response


def serve_api(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        is_api = request.path_info.startswith(API_PREFIXES)
        return answer(request) if is_api else get_response(request)

    return middleware
