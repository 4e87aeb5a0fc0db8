"""What every member page shares: who is asking, and how a refusal is explained."""

from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views import View

from erasure.models import Receipt
from erasure.requests import list_requests
from lifecycle.access.actor import Actor, Via
from lifecycle.errors import Damaged, Gone, NotFound, StoreRefused, VakError
from lifecycle.guests.passes import guest_of
from lifecycle.tenants.models import Agent, Tenant
from vak_project.pages.memberships import current_membership
from vak_project.pages.second_factor import is_let_in, send_for_code
from vak_project.statuses import status_of

GUEST_COOKIE = "vak_guest"
_NOT_THERE = (
    "The address may be wrong, it may be someone else's, or whoever shared it may have stopped. "
    "Had it been yours and been deleted, this page would say when and why."
)
_TITLES = {404: "That isn't here", 410: "Why is this gone?", 503: "That can't be opened just now"}


def outside(request: HttpRequest, error: NotFound | Gone) -> HttpResponse:
    """For a guest whose link has ended, or who has been erased."""
    is_gone = isinstance(error, Gone)
    context = {
        "title": "Your data has been deleted" if is_gone else "This link has ended",
        "gone": is_gone and error,
    }
    return render(
        request,
        "member/outside.html",
        context | {"explanation": str(error)},
        None,
        status_of(error),
    )


class Page(View):
    # The entry of the navigation that it is under.
    section = ""
    actor: Actor

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if secret := request.COOKIES.get(GUEST_COOKIE):
            try:
                self.actor = guest_of(secret)
            except (NotFound, Gone) as error:
                ended = outside(request, error)
                if isinstance(error, NotFound) or request.user.is_authenticated:
                    ended.delete_cookie(GUEST_COOKIE, reverse("member:home"))
                return ended
        elif (membership := current_membership(request)) is None:
            if request.user.is_authenticated:
                return redirect("admin:index")
            return redirect_to_login(
                request.get_full_path() if hasattr(self, "get") else reverse("member:home")
            )
        elif not is_let_in(request, membership):
            return send_for_code(request, membership)
        elif membership.person_id is None:
            return redirect("admin:index")
        else:
            self.actor = membership.actor(Via.CONSOLE)
        try:
            return super().dispatch(request, *args, **kwargs)
        except (Damaged, StoreRefused):
            raise
        except VakError as error:
            return self._explain(error)

    def show(self, template: str, status: int = 200, **context: object) -> HttpResponse:
        actor, tenant = self.actor, Tenant.objects.get(pk=self.actor.tenant_id)
        shell = {
            "section": self.section,
            "tenant": tenant,
            "delete_label": "Delete permanently…"
            if tenant.members_erase and not actor.within
            else "Ask an admin to delete…",
            "is_guest": actor.login_id is None,
            "only_agent": actor.within and Agent.objects.filter(pk=actor.within).first(),
        }
        return render(self.request, f"member/{template}", shell | context, None, status)

    def back(self, default: str) -> HttpResponse:
        """To the member page that the form's `next` names."""
        wanted = self.request.POST.get("next", "")
        is_ours = wanted.startswith("/me/") and url_has_allowed_host_and_scheme(wanted, None)
        return redirect(wanted if is_ours else default)

    def _explain(self, error: VakError) -> HttpResponse:
        status, context = status_of(error), dict[str, object]()
        if isinstance(error, Gone):
            request = list_requests(actor=self.actor).filter(
                pk=error.request_id, receipt__isnull=False
            )
            context = {"gone": error, "receipt_id": request.values_list("id", flat=True).first()}
            context["has_receipt"] = Receipt.objects.filter(pk=error.request_id).exists()
        said = {
            404: _NOT_THERE,
            503: "Part of the service isn't answering. Nothing is lost. Try again later.",
        }
        title = _TITLES.get(status, "That can't be done")
        return self.show(
            "gone.html", status, title=title, explanation=said.get(status, str(error)), **context
        )


class Missing(Page):
    def get(self, request: HttpRequest, **_: object) -> HttpResponse:
        raise NotFound("There is no such page.")
