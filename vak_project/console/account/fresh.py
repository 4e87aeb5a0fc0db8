"""Asking a signed-in user to prove again who they are, before what can't be undone."""

import time
from enum import Enum, auto

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

# A form takes a while to fill in, so sending it is allowed for longer than opening it.
OPEN_SECONDS, POST_SECONDS = 5 * 60, 10 * 60
AUTHENTICATED_AT = "authenticated_at"


class Fresh(Enum):
    TO_OPEN = auto()
    # For a page that is mostly read, with a short form on it.
    TO_POST = auto()


def note_authentication(request: HttpRequest, at: float | None = None) -> None:
    request.session[AUTHENTICATED_AT] = time.time() if at is None else at


def detour(request: HttpRequest, fresh: Fresh | None) -> HttpResponse | None:
    """What was posted isn't kept for afterwards: a session is no place for content."""
    is_post = request.method == "POST"
    if fresh is None or (fresh is Fresh.TO_POST and not is_post):
        return None
    age = time.time() - request.session.get(AUTHENTICATED_AT, 0)
    if age < (POST_SECONDS if is_post else OPEN_SECONDS):
        return None
    query = {"next": request.get_full_path()} | ({"unsent": "1"} if is_post else {})
    return redirect(reverse("account_reauthenticate", query=query))
