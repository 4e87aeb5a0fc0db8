"""The account page, and switching between organizations."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from lifecycle.access.actor import Permission, roles_that_can
from lifecycle.access.factors import has_second_factor, required_by
from lifecycle.access.logins import choose_mail
from lifecycle.access.models import Login, Membership
from lifecycle.errors import NotFound
from vak_project.console.account.pages import AccountPage, onward, show
from vak_project.console.account.two_factor import unused_codes
from vak_project.pages.memberships import choose_tenant


class Home(AccountPage):
    def get(self, request: HttpRequest) -> HttpResponse:
        roles, told = list(self.login.open_memberships()), roles_that_can(Permission.OVERSEE)
        return show(
            request,
            "home",
            current=self.membership,
            roles=roles,
            gets_notices=any(one.role in told for one in roles),
            has_second_factor=has_second_factor(self.login),
            required_by=required_by(self.login),
            codes_left=len(unused_codes(self.login)),
        )


class ChooseMail(AccountPage):
    def post(self, request: HttpRequest) -> HttpResponse:
        choose_mail(self.login, wanted := request.POST.get("mail") == "on")
        messages.success(request, f"Notices will {'' if wanted else 'not '}be mailed to you.")
        return redirect("account_home")


class Switch(AccountPage):
    def post(self, request: HttpRequest) -> HttpResponse:
        choose_tenant(request, _role_in(self.login, request.POST.get("tenant", "")).tenant_id)
        return redirect(onward(request))


class OpenNotices(AccountPage):
    """Where a mailed notice leads. A link alone doesn't switch the tenant under other tabs."""

    def get(self, request: HttpRequest, tenant_id: UUID) -> HttpResponse:
        wanted = _role_in(self.login, str(tenant_id))
        if wanted == self.membership:
            return redirect("admin:notices")
        return show(request, "other_tenant", wanted=wanted)


def _role_in(login: Login, tenant_id: str) -> Membership:
    for membership in login.open_memberships():
        if str(membership.tenant_id) == tenant_id:
            return membership
    raise NotFound("You have no role in that organization.")
