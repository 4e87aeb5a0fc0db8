"""What the pages outside any tenant share."""

from typing import Any, ClassVar

from allauth.account.adapter import get_adapter
from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render, resolve_url
from django.views import View

from lifecycle import mail
from lifecycle.access.models import Login
from vak_project.console.account.fresh import Fresh, detour
from vak_project.console.site import site
from vak_project.pages.memberships import current_membership


def entrance_context(request: HttpRequest) -> dict[str, Any]:
    ways = {"provider": settings.OIDC_NAME, "has_mail": mail.is_set_up()}
    return dict(site.each_context(request)) | ways | {"next": asked_next(request)}


def show(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    status = 400 if getattr(context.get("form"), "errors", None) else 200
    context = entrance_context(request) | context
    return render(request, f"console/account/{template}.html", context, None, status)


def public_address(request: HttpRequest, path: str) -> str:
    """Behind a proxy, the request's own scheme and host aren't the browser's."""
    return request.build_absolute_uri(settings.PUBLIC_URL + path)


def posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


def asked_next(request: HttpRequest) -> str:
    wanted = request.POST.get("next") or request.GET.get("next", "")
    is_ours = wanted.startswith("/") and wanted.isprintable() and get_adapter().is_safe_url(wanted)
    return wanted if is_ours else ""


def onward(request: HttpRequest) -> str:
    return asked_next(request) or resolve_url(settings.LOGIN_REDIRECT_URL)


class AccountPage(View):
    """For a signed-in login, whatever its roles."""

    fresh: ClassVar[Fresh | None] = None

    login: Login

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        self.membership = current_membership(request)
        login = Login.objects.filter(pk=request.user.pk).first() if request.user.pk else None
        if login is None:
            back = request.get_full_path() if hasattr(self, "get") else resolve_url("account_home")
            return redirect_to_login(back)
        self.login = login
        return detour(request, self.fresh) or super().dispatch(request, *args, **kwargs)
