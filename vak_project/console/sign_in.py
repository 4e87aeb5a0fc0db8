"""Getting in: passwords through allauth, one-time links, and the first run."""

from typing import Any

from allauth.account import views as allauth
from allauth.account.forms import SetPasswordForm
from django import forms
from django.contrib import messages
from django.contrib.auth import password_validation
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from lifecycle import clock
from lifecycle.access import links
from lifecycle.access.models import Login
from lifecycle.errors import Conflict, InvalidInput
from lifecycle.tenants.models import LONGEST_NAME
from vak_project.console.memberships import sign_in
from vak_project.console.site import site

# With no mail, a link is how a forgotten password is replaced. It stands in for the old one.
_LINK_VOUCHES_UNTIL = "link_vouches_until"
_VOUCH_SECONDS = 10 * 60


class SignIn(allauth.LoginView):  # type: ignore[misc]
    template_name = "console/account/sign_in.html"

    def get_context_data(self, **kwargs: Any) -> Any:
        context = super().get_context_data(**kwargs)
        return context | site.each_context(self.request) | {"needs_setup": links.needs_setup()}


class SetPassword(allauth.PasswordSetView):  # type: ignore[misc]
    template_name = "console/account/set_password.html"
    success_url = reverse_lazy("admin:index")

    def get_context_data(self, **kwargs: Any) -> Any:
        return super().get_context_data(**kwargs) | site.each_context(self.request)


class ChangePassword(allauth.PasswordChangeView):  # type: ignore[misc]
    template_name = "console/account/change_password.html"
    success_url = reverse_lazy("admin:index")

    def get_form_class(self) -> Any:
        vouched = clock.now().timestamp() < self.request.session.get(_LINK_VOUCHES_UNTIL, 0)
        return SetPasswordForm if vouched else super().get_form_class()

    def get_context_data(self, **kwargs: Any) -> Any:
        return super().get_context_data(**kwargs) | site.each_context(self.request)


sign_out = require_POST(allauth.LogoutView.as_view())


# Not HEAD, which mail scanners and link previews send.
@require_GET
def open_link(request: HttpRequest, secret: str) -> HttpResponse:
    membership = links.redeem_sign_in_link(secret)
    sign_in(request, membership)
    if not membership.login.has_usable_password():
        return redirect("account_set_password")
    request.session[_LINK_VOUCHES_UNTIL] = clock.now().timestamp() + _VOUCH_SECONDS
    messages.info(
        request,
        "Forgotten your password? For ten minutes you can change it without the old one, "
        "from the menu under your email address.",
    )
    return redirect("admin:index")


class SetupForm(forms.Form):
    organization = forms.CharField(label="Organization name", max_length=LONGEST_NAME)
    email = forms.EmailField(
        label="Your email", max_length=254, widget=forms.EmailInput({"autocomplete": "username"})
    )
    password = forms.CharField(
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=password_validation.password_validators_help_text_html(),
    )

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        owner = Login(email=self.cleaned_data.get("email", ""))
        password_validation.validate_password(password, owner)
        return password


@require_http_methods(["GET", "HEAD", "POST"])
def set_up(request: HttpRequest, secret: str) -> HttpResponse:
    links.check_setup_link(secret)
    form = SetupForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        given = form.cleaned_data
        try:
            owner = links.set_up(secret, given["organization"], given["email"], given["password"])
        except (Conflict, InvalidInput) as error:
            form.add_error(None, str(error))
        else:
            sign_in(request, owner)
            return redirect("admin:index")
    context = site.each_context(request) | {"form": form}
    return render(
        request, "console/account/set_up.html", context, None, 400 if form.errors else 200
    )
