"""Move second factors' secrets from the journal, which is kept for good, to spares."""

import json
from base64 import b64decode
from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

from django.db import migrations


def move_secrets(apps: Any, _: Any) -> None:
    journal = apps.get_model("keystore", "JournalEntry").objects
    spares = apps.get_model("keystore", "LoginSecret").objects
    removed = [json.loads(one.body) for one in journal.filter(kind="user.second_factor_removed")]
    ids: dict[str, UUID] = {}
    for entry in list(journal.filter(kind="user.second_factor_added")):
        added = json.loads(entry.body)
        secret, login_id = added["secret"], added["login_id"]
        if secret not in ids:
            ids[secret], made_at = uuid4(), datetime.fromisoformat(added["made_at"])
            ends = (one["made_until"] for one in removed if one["login_id"] == login_id)
            if all(datetime.fromisoformat(one) < made_at for one in ends):
                spares.create(
                    id=ids[secret], login_id=login_id, kind="factor", sealed=b64decode(secret)
                )
        body = json.dumps(added | {"secret": f"spare:{ids[secret]}"})
        journal.filter(tenant_id=entry.tenant_id, n=entry.n).update(body=body)


class Migration(migrations.Migration):
    dependencies = [("keystore", "0007_logins")]

    operations = [migrations.RunPython(move_secrets)]
