"""Checking one node: its chain, its keys, and that all of it opens. It gives no content out."""

from collections import Counter
from hashlib import sha256

from lifecycle.catalog.kinds import PIECED
from lifecycle.catalog.models import Node, Participant, Piece
from lifecycle.conversations import segments
from lifecycle.conversations.details import every_version
from lifecycle.conversations.opening import open_all
from lifecycle.errors import Damaged, Gone
from lifecycle.keystore.keys import erased_among, live_keys
from lifecycle.keystore.root import TenantKeys
from lifecycle.pieces.opening import open_stored
from lifecycle.threads.contents import thread_text


def faults_of(tenant: TenantKeys, node: Node, figures: Counter[str]) -> list[str]:
    """A write during the check can pass for a fault, unless the node is locked."""
    faults, name = [], node.ref
    if (position := segments.first_broken(node)) is not None:
        faults.append(f"The chain of {name} breaks at message {position + 1}.")
    used = set(Participant.objects.filter(node=node).values_list("key_id", flat=True))
    live = used.intersection(live_keys(node.tenant_id, [node.id]).values_list("id", flat=True))
    if (used - live) - erased_among(used - live):
        faults.append(f"A key of {name} is missing, and nobody erased it.")
    if node.kind in PIECED and live - set(
        Piece.objects.filter(node=node).values_list("pk", flat=True)
    ):
        faults.append(f"A version or a comment of {name} is missing from the database.")
    try:
        return faults or _unreadable(tenant, node, figures)
    except Gone:
        return []
    except Damaged:
        return [f"Part of {name} was changed, and doesn't open."]


def _unreadable(tenant: TenantKeys, node: Node, figures: Counter[str]) -> list[str]:
    for conversation in () if node.kind in PIECED else open_all(tenant, [node.id]).values():
        every_version(conversation)
        thread_text(conversation, hidden_too=True)
        for _ in conversation.windows(0, conversation.length):
            pass
    pieces = open_stored(tenant, [node.id])[node.id] if node.kind in PIECED else []
    for blob, piece in {blob: one for one in pieces for blob in one.body.blobs()}.items():
        digest = sha256()
        try:
            for chunk in piece.read(blob):
                digest.update(chunk)
        except Damaged as error:
            how = "is missing" if error.code == "object_missing" else "was cut short or changed"
            return [f"A file of {node.ref} {how}."]
        if digest.hexdigest() != blob.sha256:
            return [f"A file of {node.ref} doesn't have its digest."]
        figures.update(objects=1, object_bytes=blob.size)
    return []
