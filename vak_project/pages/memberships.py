"""Which tenant a signed-in login is working in."""

from uuid import UUID

from django.http import HttpRequest

from lifecycle.access.models import Membership
from lifecycle.journal.decisions import stay_current

_CHOSEN = "tenant"


def choose_tenant(request: HttpRequest, tenant_id: UUID | str) -> None:
    request.session[_CHOSEN] = str(tenant_id)


def current_membership(request: HttpRequest) -> Membership | None:
    """The one that was chosen, or else the oldest outside the demo. Its tenant is caught up."""
    if not request.user.is_authenticated:
        return None
    chosen = request.session.get(_CHOSEN)
    while found := list(request.user.open_memberships()):
        membership = next((one for one in found if str(one.tenant_id) == chosen), found[0])
        # What was just caught up on may have removed this user, so look again.
        if not stay_current(membership.tenant_id):
            return membership
    return None
