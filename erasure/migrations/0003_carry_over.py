"""A tenant's trash window becomes a rule of its default label, and purging a request's concern."""

from typing import Any

from django.db import migrations

_PURGES = """
    UPDATE erasure_erasurerequest SET purge_due = true WHERE id IN (
        SELECT erasure_id FROM lifecycle_node WHERE state = 'erased' AND due_at IS NOT NULL
    );
    UPDATE lifecycle_node SET due_at = NULL WHERE state = 'erased' AND due_at IS NOT NULL;
    UPDATE erasure_erasurerequest SET stopped_by = 'hold'
    WHERE committed_at IS NOT NULL AND hold_ids <> '[]';
"""
# Holds now reach retracted items and earlier metadata, which these entries leave out.
_ENTRIES = """
    WITH stale AS (
        UPDATE lifecycle_node n SET index_due = true
        WHERE state <> 'erased' AND (
            retracted > 0 OR (SELECT count(*) FROM lifecycle_details WHERE node_id = n.id) > 1
        )
        RETURNING id
    )
    DELETE FROM lifecycle_searchentry WHERE node_id IN (SELECT id FROM stale)
"""


def keep_trash_windows(apps: Any, schema_editor: Any) -> None:
    for tenant in apps.get_model("lifecycle", "Tenant").objects.exclude(trash_days=30):
        apps.get_model("governance", "LabelRow").objects.create(
            id=tenant.id, tenant=tenant, rules={"trash": {"delete_after": tenant.trash_days}}
        )


class Migration(migrations.Migration):
    dependencies = [("erasure", "0002_governance"), ("governance", "0002_governance")]

    operations = [
        migrations.RunPython(keep_trash_windows),
        migrations.RunSQL(_PURGES),
        migrations.RunSQL(_ENTRIES),
    ]
