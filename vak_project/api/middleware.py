from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, get_resolver

from lifecycle.errors import NotFound
from vak_project.api.errors import error_response

Handler = Callable[[HttpRequest], HttpResponse]


def serve_api(get_response: Handler) -> Handler:
    """Call API views directly. They take tokens and never cookies, so need no other middleware."""
    resolver = get_resolver("vak_project.api.urls")

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith(("/v1/", "/healthz")):
            return get_response(request)
        try:
            match = request.resolver_match = resolver.resolve(request.path_info)
            response: HttpResponse = match.func(request, **match.kwargs)
        except Resolver404:
            return error_response(NotFound("There is no such route.", code="unknown_url"))
        except Exception as error:
            return error_response(error)
        return response

    return middleware
