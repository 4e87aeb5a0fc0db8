"""Retiring an optional store that is gone for good, so that erasures stop waiting for it."""

from lifecycle import clock
from lifecycle.access.actor import Actor, Permission, Via
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.conversations.models import Segment
from lifecycle.errors import Conflict, NotAllowed, StoreUnavailable
from lifecycle.evidence.models import EvidenceEvent
from lifecycle.hooks import wake_worker
from lifecycle.keystore import grants
from lifecycle.objects.files import path_of
from lifecycle.phrases import counted
from lifecycle.stores.clickhouse import CLICKHOUSE
from lifecycle.stores.optional import OptionalStore
from lifecycle.stores.s3 import S3
from lifecycle.tenants.models import Tenant
from reconciler.models import Setback


def retire(store: OptionalStore, *, accept_loss: bool = False, actor: Actor) -> None:
    """It bears on every tenant, so it takes the shell. If its URL is set, it is used afresh."""
    actor.require(Permission.MANAGE_TENANT)
    if actor.via is not Via.CLI:
        raise NotAllowed(f"Run `vak stores retire {store.name}` on the server.")
    if store.pin is None:
        raise Conflict(f"{store.title} has never been used, or is retired.", code="not_deployed")
    if _works(store):
        raise Conflict(f"{store.title} is in use. Unset {store.setting} first.", code="in_use")
    if store is S3 and not accept_loss and (number := _only_in_s3()):
        raise Conflict(
            f"S3 has the only copy of {counted(number, 'object')}. Copy its `objects` folder into "
            "VAK_HOME first, or add --accept-loss.",
            code="would_lose_data",
        )
    store.pins.filter(retired_at=None).update(retired_at=clock.now())
    store.confirmed_until.clear()
    if store is CLICKHOUSE:
        EvidenceEvent.objects.update(relayed=False)
    Setback.objects.update(retry_at=clock.now())
    for tenant_id in Tenant.objects.values_list("id", flat=True):
        fact = log.Fact(Event.STORE_RETIRED, "tenant", tenant_id, to_state=store.name)
        log.append(tenant_id, [(clock.now(), log.Trace.of(actor), fact)])
        wake_worker(tenant_id)


def _works(store: OptionalStore) -> bool:
    try:
        store.confirm()
        if store is CLICKHOUSE:
            with CLICKHOUSE.session() as query:
                query("SELECT 1 FROM events LIMIT 1")
    except StoreUnavailable:
        return False
    return True


def _only_in_s3() -> int:
    packs = Segment.objects.exclude(pack_id=None).values_list("tenant_id", "pack_id").distinct()
    needed = {*packs, *grants.every_file()}
    return sum(not path_of(tenant_id, one).is_file() for tenant_id, one in needed if one)
