"""Making a link to a person's own pages."""

from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from governance.people import get_profile
from lifecycle.access.actor import Permission
from lifecycle.guests.passes import MOST_SECONDS, make_link
from vak_project.console.account.fresh import Fresh
from vak_project.console.pages import Page


class GuestLink(Page):
    needs = Permission.MANAGE_PEOPLE
    # Its maker can open it, and the pages that it leads to erase without asking.
    fresh = Fresh.TO_POST

    def get(self, request: HttpRequest, person_id: UUID) -> HttpResponse:
        """Where authenticating afresh leads back to."""
        return redirect("admin:person", get_profile(person_id, actor=self.actor).id)

    def post(self, request: HttpRequest, person_id: UUID) -> HttpResponse:
        """It is sent on by hand, so it lasts as long as a link can."""
        path, expires_at = make_link(
            str(get_profile(person_id, actor=self.actor).id), MOST_SECONDS, actor=self.actor
        )
        return self.show(
            "people/guest_link.html",
            title="A link to their pages",
            link=request.build_absolute_uri(settings.PUBLIC_URL + path),
            expires_at=expires_at,
            back=reverse("admin:person", args=[person_id]),
        )
