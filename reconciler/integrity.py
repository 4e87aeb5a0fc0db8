"""Checking a tenant's hash chains and keys. It reads no content."""

from django.db import transaction

from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.catalog.kinds import PIECED
from lifecycle.catalog.models import Node, Participant
from lifecycle.conversations import segments
from lifecycle.keystore.keys import erased_among, live_keys
from lifecycle.keystore.models import ObjectGrant
from lifecycle.objects import files
from reconciler.models import LastVerification


def last_verification(*, actor: Actor) -> LastVerification | None:
    actor.require(Permission.OVERSEE)
    return LastVerification.objects.filter(tenant_id=actor.tenant_id).first()


def verify_integrity(*, actor: Actor) -> LastVerification:
    actor.require(Permission.OPERATE)
    findings = []
    if (n := log.first_broken(actor.tenant_id)) is not None:
        findings.append(f"The audit log's chain breaks at record {n}.")
    checked = 0
    stored = Node.objects.filter(tenant_id=actor.tenant_id).content().stored()
    for node_id in stored.values_list("id", flat=True).iterator():
        with transaction.atomic():
            # Locked, so that an append or a seal can't pass for damage.
            for node in stored.filter(pk=node_id).select_for_update(no_key=True):
                checked += 1
                findings += _findings(node)
    result = LastVerification(
        tenant_id=actor.tenant_id,
        at=clock.now(),
        nodes=checked,
        audit_records=log.records(actor=actor).count(),
        findings=findings,
    )
    result.save()
    return result


def _findings(node: Node) -> list[str]:
    findings, name = [], node.ref
    if (position := segments.first_broken(node)) is not None:
        findings.append(f"The chain of {name} breaks at message {position + 1}.")
    used = set(Participant.objects.filter(node=node).values_list("key_id", flat=True))
    absent = used.difference(live_keys(node.tenant_id, [node.id]).values_list("id", flat=True))
    if absent - erased_among(absent):
        findings.append(f"A key of {name} is missing, and nobody erased it.")
    grants = ObjectGrant.objects.filter(node_id=node.id, key_id__among=used - absent)
    object_ids = grants.values_list("object_id", flat=True) if node.kind in PIECED else ()
    if not all(files.exists(node.tenant_id, one) for one in object_ids):
        findings.append(f"A file of {name} is missing.")
    return findings
