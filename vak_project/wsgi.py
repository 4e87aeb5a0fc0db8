import re
from collections.abc import Iterable
from importlib import import_module
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.urls import get_resolver

from vak_project.loading import loading
from vak_project.monitoring.traffic import observe
from vak_project.setup import setup_django

_CHARSETS = re.compile(r";\s*(charset\s*|[^=;]*\*\s*)=[^;]*", re.IGNORECASE)

with loading():
    setup_django()
    _pages = WSGIHandler()
    _api = import_module("vak_project.api.middleware")
    _answer = observe(_api.answer)
    get_resolver().reverse_dict  # noqa: B018 (it loads every view)


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    """API requests skip Django's request signals, which they don't need."""
    # Vak reads only UTF-8, and Django fails outside its own error handling on an odd charset.
    environ["CONTENT_TYPE"] = _CHARSETS.sub("", environ.get("CONTENT_TYPE", ""))
    if not environ["PATH_INFO"].startswith(_api.API_PREFIXES):
        return _pages(environ, start_response)
    response = _answer(WSGIRequest(environ))
    start_response(f"{response.status_code} {response.reason_phrase}", list(response.items()))
    return response if response.streaming else [response.content]
