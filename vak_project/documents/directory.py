from typing import Any

from rest_framework import serializers as s

from lifecycle.access.invitations import email_of
from lifecycle.access.models import Invitation
from lifecycle.tenants.bindings import current_bindings
from lifecycle.tenants.models import Space
from vak_project.documents.base import Document


class TenantDocument(Document):
    id = s.UUIDField()
    name = s.CharField()
    state = s.CharField()
    cooling_days = s.IntegerField()
    offboarding_days = s.IntegerField()
    disclose_holds = s.BooleanField()
    members_erase = s.BooleanField()
    two_factor_required = s.BooleanField()
    reconciler_paused = s.BooleanField()
    expiry_paused_at = s.DateTimeField(allow_null=True)


class AgentDocument(Document):
    id = s.UUIDField()
    name = s.CharField()
    state = s.CharField()
    space = s.CharField(source="space.name")


class BindingDocument(Document):
    machine = s.CharField()
    path = s.CharField()
    git = s.CharField()
    trusted = s.BooleanField()
    bound_at = s.DateTimeField()
    is_local = s.BooleanField(help_text="The shell bound it on this server. `git` is then live.")


class SpaceDocument(Document):
    id = s.UUIDField()
    name = s.CharField()
    state = s.CharField()
    bindings = s.SerializerMethodField()

    def get_bindings(self, space: Space) -> list[dict[str, Any]]:
        return BindingDocument.list_of(current_bindings(space, actor=self.actor), self.actor)


class EffectsDocument(Document):
    kind = s.CharField()
    name = s.CharField()
    from_state = s.CharField()
    to_state = s.CharField()
    conversations = s.IntegerField()
    bytes = s.IntegerField()
    tokens = s.IntegerField()
    bindings = s.IntegerField()
    effects = s.ListField(source="lines", child=s.CharField())


class UserDocument(Document):
    id = s.UUIDField(source="login_id")
    email = s.CharField(source="login.email")
    role = s.CharField()
    two_factor = s.BooleanField()


class InvitationDocument(Document):
    id = s.UUIDField()
    email = s.SerializerMethodField()
    role = s.CharField()
    mailed = s.BooleanField()
    created_at = s.DateTimeField()
    expires_at = s.DateTimeField(source="expire_date")

    def get_email(self, invitation: Invitation) -> str:
        return email_of(invitation)


class TokenDocument(Document):
    id = s.UUIDField()
    agent = s.CharField(source="agent.name", allow_null=True)
    user = s.CharField(source="membership.login.email", allow_null=True)
    created_at = s.DateTimeField()
    revoked_at = s.DateTimeField(allow_null=True)


class PersonDocument(Document):
    id = s.UUIDField()
    identities = s.ListField(child=s.CharField())
    conversations = s.IntegerField()
    created_at = s.DateTimeField()
    erasure = s.UUIDField(source="erasure_id", allow_null=True)


class PastErasureDocument(Document):
    erasure = s.UUIDField(source="request_id")
    erased_at = s.DateTimeField(source="at")


class LookupDocument(Document):
    person = PersonDocument(allow_null=True)
    erasures = PastErasureDocument(many=True)
