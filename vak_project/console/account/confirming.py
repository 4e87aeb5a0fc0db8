"""The page on which a signed-in user authenticates afresh."""

from allauth.account.forms import ReauthenticateForm as PasswordForm
from allauth.mfa.base.forms import ReauthenticateForm as CodeForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from lifecycle.access.factors import has_second_factor
from vak_project.console.account.fresh import note_authentication
from vak_project.console.account.pages import AccountPage, onward, show
from vak_project.console.account.two_factor import note_if_spent


class Reauthenticate(AccountPage):
    """Both forms count wrong answers against the limits of signing in."""

    def get(self, request: HttpRequest) -> HttpResponse:
        offered = {"password": PasswordForm} if self.login.has_usable_password() else {}
        offered |= {"code": CodeForm} if has_second_factor(self.login) else {}
        sent = next((field for field in offered if field in request.POST), None)
        forms = {
            field: form(data=request.POST if field == sent else None, user=self.login)
            for field, form in offered.items()
        }
        if sent and forms[sent].is_valid():
            if sent == "code":
                note_if_spent(forms[sent])
            note_authentication(request)
            return redirect(onward(request))
        return show(request, "reauthenticate", ways=forms, form=forms.get(sent or ""))

    post = get
