"""What restoring a backup would apply again, and what it would lose."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import Count, Q

from erasure.backups.manifests import Manifest
from governance.coverage import covering
from governance.models import Hold
from lifecycle.access.models import Membership, Token
from lifecycle.catalog.kinds import KIND_OF_PURPOSE, KINDS, noun, nouns
from lifecycle.catalog.models import Node
from lifecycle.journal.models import Install
from lifecycle.keystore.cipher import WRAPPED_ZEROS
from lifecycle.keystore.keys import ZEROS
from lifecycle.keystore.models import DataKey, JournalEntry, TenantKey
from lifecycle.phrases import counted, listed

# The steps of an erasure that aren't named here count as the erasure.
_DECISIONS = {
    "erasure.requested": "erasure_requests",
    "erasure.receipt": "receipts",
    "tenant.shredded": "tenant_deletions",
    "hold.placed": "holds",
    "hold.released": "hold_releases",
    "node.moved": "moves",
    "documents.forgotten": "forgettings",
    "token.revoked": "revocations",
    "user.removed": "revocations",
    "journal.gap": "decisions",
}
_NOUNS = {
    "erasure_requests": ("erasure request",),
    "receipts": ("finished erasure",),
    "tenant_deletions": ("tenant deletion",),
    "holds": ("hold",),
    "hold_releases": ("hold release",),
    "moves": ("move to or from the trash or archive", "moves to or from the trash or archive"),
    "forgettings": ("forgetting",),
    "revocations": ("revocation",),
    "other": ("other decision",),
    **{one.plural: (noun(kind), nouns(kind)) for kind, one in KINDS.items()},
    "later_changes": (
        "older item's later turns or versions",
        "older items' later turns or versions",
    ),
    "decisions": (
        "decision that the recovered key store lacks",
        "decisions that the recovered key store lacks",
    ),
    "tenants": ("tenant",),
    "users": ("user",),
    "tokens": ("API token",),
}


class RestorePreview(NamedTuple):
    backup_id: UUID
    created_at: datetime
    # Counts over the whole install. Those that are zero are left out.
    reapplied: dict[str, int]
    lost: dict[str, int]
    # Without the live database, later turns, users and tokens can't be counted.
    has_live_database: bool
    confirm_digest: str
    # How many of the items that it would lose, wholly or in part, are under a hold.
    held: int
    # Once it is done: how many objects were neither here nor whole at the destination.
    objects_lost: int = 0

    @property
    def outcome(self) -> str:
        said = f"Restored to {self.created_at:%Y-%m-%d %H:%M} UTC."
        if self.objects_lost:
            lost = counted(self.objects_lost, "stored file")
            said += f" It lacks {lost}, damaged or missing at the destination: verify to see which."
        return said

    @property
    def lines(self) -> list[str]:
        lost = f"Lost, since they are newer: {_in_words(self.lost)}."
        if not self.has_live_database:
            lost += " So are any later turns, users and tokens, which can't be counted from here."
        else:
            lost += " So is whatever is written while it runs."
        if self.held:
            lost += (
                f" Holds cover {counted(self.held, 'item')} of that, so the backup that is made "
                "first stays until they are released."
            )
        return [
            f"This takes the whole install back to {self.created_at:%Y-%m-%d %H:%M:%S} UTC.",
            f"Applied again, before anything is read: {_in_words(self.reapplied)}.",
            lost,
            "Everyone is signed out, the search index is rebuilt, and expiry pauses until a "
            "steward resumes it.",
            "Whoever has changed their password since needs a reset, or `vak users link`.",
        ]


def has_live_database() -> bool:
    return (
        Install._meta.db_table in connection.introspection.table_names()
        and Install.objects.exists()
    )


def preview_of(manifest: Manifest) -> RestorePreview:
    """Its digest covers the backup alone, or an install that takes writes could never confirm."""
    reapplied: Counter[str] = Counter()
    for tenant_id, n in manifest.decisions.items():
        later = JournalEntry.objects.filter(tenant_id=tenant_id, n__gt=n)
        for kind, number in later.values_list("kind").annotate(Count("n")):
            if kind in _DECISIONS or not kind.startswith("erasure."):
                reapplied[_DECISIONS.get(kind, "other")] += number
    lost, is_live = _newer_in_the_key_store(manifest), has_live_database()
    lost["decisions"], held = reapplied.pop("decisions", 0), 0
    if is_live:
        at = manifest.created_at
        held = _held_since(manifest)
        changed = Node.objects.content().stored().filter(created_at__lte=at, last_activity__gt=at)
        lost["later_changes"] = changed.count()
        lost["users"] = Membership.objects.filter(created_at__gt=at).count()
        lost["tokens"] = Token.objects.filter(created_at__gt=at, revoked_at=None).count()
    counts = dict(+reapplied), dict(+lost)
    return RestorePreview(manifest.id, manifest.created_at, *counts, is_live, manifest.digest, held)


def _held_since(manifest: Manifest) -> int:
    newer = (
        Node.objects.content()
        .stored()
        .filter(Q(id__gt=manifest.id) | Q(last_activity__gt=manifest.created_at))
    )
    tenant_ids = set(Hold.objects.filter(released_at=None).values_list("tenant_id", flat=True))
    return sum(
        len(covering(one, list(newer.filter(tenant_id=one).values_list("id", flat=True))))
        for one in tenant_ids
    )


def _newer_in_the_key_store(manifest: Manifest) -> Counter[str]:
    """An id starts with its time, so the backup's own id tells the newer from the older."""
    keys = DataKey.objects.filter(subject_id__gt=manifest.id, purpose__in=KIND_OF_PURPOSE)
    totals = (
        keys.exclude(wrapped=ZEROS)
        .values_list("purpose")
        .annotate(Count("subject_id", distinct=True))
    )
    lost = Counter({KINDS[KIND_OF_PURPOSE[purpose]].plural: number for purpose, number in totals})
    tenants = TenantKey.objects.exclude(id__among=manifest.decisions).exclude(
        wrapped_kek=WRAPPED_ZEROS
    )
    lost["tenants"] = tenants.count()
    return lost


def _in_words(counts: dict[str, int]) -> str:
    return (
        listed([counted(counts[name], *noun) for name, noun in _NOUNS.items() if name in counts])
        or "nothing"
    )
