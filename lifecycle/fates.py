"""What class of data each model holds, and how it ends."""

from dataclasses import dataclass
from enum import StrEnum

from django.apps import apps
from django.db.models import Model


class DataClass(StrEnum):
    RECORD = "record"
    OBJECT = "object"
    DOCUMENT = "document"
    DESIRED_STATE = "desired_state"
    SECRET = "secret"
    DERIVED = "derived"
    EPHEMERAL = "ephemeral"
    TELEMETRY = "telemetry"
    AUDIT = "audit"


class Ends(StrEnum):
    WITH_NODE = "purged, by its node_id column, when that node is erased"
    WITH_KEY = "purged when its node is erased, or when the key in its key_id column is"
    WITH_ANY_PART = "purged when its node is erased, or any one person's part of that node"
    AS_TOMBSTONE = "emptied by erasure; ids and dates stay, to say why it is gone"
    AS_NODE = "is a keyless node of the kind that has its name, and is removed with that node"
    WITH_RUN = "kept as long as its run"
    WITH_SEGMENT = "kept as long as the ledger segment that it is sealed into"
    WITH_AGENT = "purged when its agent or its space is erased"
    WITH_TENANT = "kept as long as its tenant"
    WITH_RECEIPT = "kept until it has been told of its tenant's end, just before that receipt"
    WITH_LOGIN = "kept as long as its login"
    WITH_INSTALL = "kept as long as the install"
    BY_AGE = "removed by the reconciler once its expire_date passes"
    BY_LABEL = "removed by the reconciler at the age that the tenant's label gives its class"
    BY_AGE_OR_SIZE = "removed by the reconciler at its label's age, or once there are too many"
    AS_EVIDENCE = "purged with what it is about, or else by the reconciler after 30 days"
    WHEN_DONE = "removed when the work that it stands for is done"
    NEVER_WRITTEN = "Vak writes no row to it"


@dataclass(frozen=True)
class Fate:
    data_class: DataClass
    ends: Ends
    # For Ends.BY_LABEL: the class of rule that applies, and the column that it counts from.
    rule: str = ""
    since: str = "created_at"


_THIRD_PARTY = {
    "account.EmailAddress": Fate(DataClass.DESIRED_STATE, Ends.WITH_LOGIN),
    "account.EmailConfirmation": Fate(DataClass.EPHEMERAL, Ends.NEVER_WRITTEN),
    "admin.LogEntry": Fate(DataClass.AUDIT, Ends.NEVER_WRITTEN),
    "auth.Group": Fate(DataClass.DESIRED_STATE, Ends.NEVER_WRITTEN),
    "auth.Permission": Fate(DataClass.DERIVED, Ends.WITH_INSTALL),
    "contenttypes.ContentType": Fate(DataClass.DERIVED, Ends.WITH_INSTALL),
    "django_q.OrmQ": Fate(DataClass.EPHEMERAL, Ends.WHEN_DONE),
    "django_q.Schedule": Fate(DataClass.DESIRED_STATE, Ends.WITH_INSTALL),
    "django_q.Task": Fate(DataClass.TELEMETRY, Ends.WHEN_DONE),
    "guardian.GroupObjectPermission": Fate(DataClass.DESIRED_STATE, Ends.NEVER_WRITTEN),
    "guardian.UserObjectPermission": Fate(DataClass.DESIRED_STATE, Ends.NEVER_WRITTEN),
    "mfa.Authenticator": Fate(DataClass.SECRET, Ends.WITH_LOGIN),
    "sessions.Session": Fate(DataClass.EPHEMERAL, Ends.BY_AGE),
    "socialaccount.SocialAccount": Fate(DataClass.DESIRED_STATE, Ends.NEVER_WRITTEN),
    "socialaccount.SocialApp": Fate(DataClass.SECRET, Ends.NEVER_WRITTEN),
    "socialaccount.SocialToken": Fate(DataClass.SECRET, Ends.NEVER_WRITTEN),
}


def fate_of(model: type[Model]) -> Fate | None:
    concrete = model._meta.concrete_model or model
    return vars(concrete).get("fate") or _THIRD_PARTY.get(concrete._meta.label)


def models_that_end(ends: Ends) -> list[type[Model]]:
    return [
        model
        for model in apps.get_models()
        if not model._meta.proxy and (fate := fate_of(model)) and fate.ends is ends
    ]
