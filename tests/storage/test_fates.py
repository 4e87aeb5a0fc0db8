import pytest
from django.apps import apps
from django.db import connections, router

from lifecycle.fates import Ends, fate_of, models_that_end
from lifecycle.tracked.models import Workdir

INSTALL_WIDE = {
    "Login",
    "SignInLink",
    "ResetLink",
    "ResetMail",
    "LoginSecret",
    "Throttle",
    "Install",
    "Pin",
    "SigningKey",
    "StorePin",
    "FormerSigningKey",
    "Escrow",
    "Destination",
    "Backup",
    "Job",
}
# These are found by the tenant's id, or by a row that has it.
KEYED_BY_TENANT = {"Tenant", "TenantKey", "IndexKeyDeadline"}
OURS = {"lifecycle", "keystore", "governance", "erasure", "reconciler"}


def columns(model):
    return {field.attname for field in model._meta.concrete_fields}


@pytest.mark.parametrize("model", apps.get_models(), ids=lambda model: model._meta.label)
def test_every_model_declares_its_fate(model):
    fate = fate_of(model)
    assert fate is not None
    needed = {
        Ends.WITH_NODE: getattr(model, "node_column", "node_id"),
        Ends.WITH_KEY: "key_id",
        Ends.WITH_ANY_PART: "node_id",
        Ends.BY_AGE: "expire_date",
        Ends.WITH_AGENT: "space_id",
    }.get(fate.ends)
    assert needed is None or needed in columns(model)
    # A working folder has to be removed after its node was erased.
    if "node_id" in columns(model) and model._meta.app_label != "keystore" and model is not Workdir:
        assert fate.ends in (Ends.WITH_NODE, Ends.WITH_KEY, Ends.WITH_ANY_PART, Ends.AS_TOMBSTONE)
    if model._meta.app_label in OURS and model.__name__ not in INSTALL_WIDE | KEYED_BY_TENANT:
        assert "tenant_id" in columns(model)


def test_what_is_declared_never_written_stays_empty(acme):
    acme.erase(acme.talk("hello", person=acme.email("member")))
    assert [m for m in models_that_end(Ends.NEVER_WRITTEN) if m.objects.exists()] == []


def test_each_table_is_in_one_database_only(stores):
    for alias in connections:
        expected = {
            model._meta.db_table
            for model in apps.get_models(include_auto_created=True)
            if router.db_for_write(model) == alias
        }
        assert set(connections[alias].introspection.table_names()) == expected | {
            "django_migrations"
        }
