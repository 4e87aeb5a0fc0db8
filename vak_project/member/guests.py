"""A guest's way in and out."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from lifecycle.errors import Gone, NotFound
from lifecycle.guests import passes
from vak_project.member.pages import GUEST_COOKIE, outside


# Not HEAD, which mail scanners and link previews send.
@require_GET
def open_link(request: HttpRequest, secret: str) -> HttpResponse:
    try:
        kept = passes.open_link(secret)
    except (NotFound, Gone) as error:
        return outside(request, error)
    response, home = redirect("member:home"), reverse("member:home")
    response.set_cookie(
        GUEST_COOKIE,
        kept,
        path=home,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


@require_POST
def leave(request: HttpRequest) -> HttpResponse:
    passes.leave(request.COOKIES.get(GUEST_COOKIE, ""))
    context = {"title": "You have left", "explanation": "You can close this page now."}
    response = render(request, "member/outside.html", context)
    response.delete_cookie(GUEST_COOKIE, reverse("member:home"))
    return response
