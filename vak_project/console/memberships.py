"""Which tenant a signed-in login is working in."""

from django.contrib.auth import login
from django.http import HttpRequest

from lifecycle.access.models import Membership
from lifecycle.journal.decisions import stay_current

_CHOSEN = "tenant"


def sign_in(request: HttpRequest, membership: Membership) -> None:
    login(request, membership.login)
    request.session[_CHOSEN] = str(membership.tenant_id)


def current_membership(request: HttpRequest) -> Membership | None:
    """The one that a link chose, or else the oldest outside the demo. Its tenant is caught up."""
    if not request.user.is_authenticated:
        return None
    own = Membership.objects.filter(login_id=request.user.pk).select_related("tenant")
    chosen = request.session.get(_CHOSEN)
    while found := list(own.order_by("tenant__is_demo", "created_at")):
        membership = next((one for one in found if str(one.tenant_id) == chosen), found[0])
        # What was just caught up on may have removed this user, so look again.
        if not stay_current(membership.tenant_id):
            return membership
    return None
