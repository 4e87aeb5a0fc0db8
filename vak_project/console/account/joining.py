"""Accepting an invitation."""

from allauth.account.forms import SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from lifecycle.access import invitations
from lifecycle.access.invitations import Step
from lifecycle.access.models import Login
from vak_project.console.account.entering import enter
from vak_project.console.account.pages import onward, posted, show
from vak_project.pages.memberships import choose_tenant


@require_http_methods(["GET", "HEAD", "POST"])
def accept(request: HttpRequest, secret: str) -> HttpResponse:
    invitation, signed_in = invitations.open_invitation(secret), request.user.pk
    step, email = invitations.next_step(invitation, signed_in), invitations.email_of(invitation)
    form = None
    if step is Step.CHOOSE_PASSWORD:
        form = SetPasswordForm(Login(email=email), posted(request))
        if form.is_valid():
            user = invitations.accept_invitation(secret, signed_in, form.cleaned_data["password1"])
            return enter(request, user.login, tenant=str(user.tenant_id))
    elif step is Step.AGREE and request.method == "POST":
        choose_tenant(request, invitations.accept_invitation(secret, signed_in, None).tenant_id)
        return redirect(onward(request))
    # For a new address, signing in through the provider accepts the invitation by itself.
    back = request.path if invitations.login_of(invitation) else ""
    facts = {"invitation": invitation, "email": email, "step": step.name}
    return show(request, "invitation", form=form, next=back, **facts)
