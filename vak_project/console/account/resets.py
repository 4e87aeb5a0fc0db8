"""Asking for a password reset, and carrying it out."""

from allauth.account.forms import ResetPasswordKeyForm
from allauth.core import ratelimit
from django import forms
from django.contrib import messages
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from lifecycle import mail
from lifecycle.access import resets
from lifecycle.access.models import Login
from reconciler.tasks import start_reset
from vak_project.console.account.pages import posted, show


class AddressForm(forms.Form):
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"autocomplete": "username"}))


@require_http_methods(["GET", "HEAD", "POST"])
def ask(request: HttpRequest) -> HttpResponse:
    """It does the same work for any address, so neither its answer nor its time tells."""
    form = AddressForm(posted(request))
    if not (mail.is_set_up() and form.is_valid()):
        return show(request, "forgotten", form=form)
    email = form.cleaned_data["email"].lower()
    if not ratelimit.consume(request, action="reset_password", key=email):
        return render(request, "429.html", status=429)
    start_reset(Login.objects.filter(email=email).values_list("id", flat=True).first())
    messages.success(request, "If that address has a login, a link is on its way to it.")
    return redirect("account_login")


@require_http_methods(["GET", "HEAD", "POST"])
def reset(request: HttpRequest, secret: str) -> HttpResponse:
    login = resets.open_reset_link(secret)
    form = ResetPasswordKeyForm(posted(request), user=login)
    if not form.is_valid():
        return show(request, "reset", form=form, email=login.email)
    resets.reset_password(secret, form.cleaned_data["password1"])
    logout(request)
    messages.success(request, "Your password is changed. Sign in with it.")
    return redirect("account_login")
