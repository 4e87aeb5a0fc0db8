"""Checking a tenant's chains, keys, objects and index, in full or on a sample."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Exists, Max, OuterRef

from governance.quotas import recount
from governance.retention.schedule import reschedule
from lifecycle import clock, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import heads, log
from lifecycle.catalog.kinds import CONTENT
from lifecycle.catalog.models import Node, Participant
from lifecycle.catalog.scopes import refs_of
from lifecycle.catalog.tallies import Tallied
from lifecycle.errors import InvalidInput
from lifecycle.journal.decisions import between_decisions
from lifecycle.journal.pinning import count_tick
from lifecycle.keystore import index_keys
from lifecycle.keystore.keys import all_live_keys
from lifecycle.keystore.models import DataKey, JournalEntry
from lifecycle.keystore.root import TenantKeys
from lifecycle.ledgers.segments import segment_faults
from lifecycle.search.index import list_unindexed, replace_index_key
from lifecycle.search.models import EVICTED
from reconciler.inspection import faults_of
from reconciler.models import LastSample, LastVerification, Verification
from reconciler.strays import look_for_strays

SAMPLE = 200
MOST_FINDINGS = 1000
_AT_ONCE = 2000
_SEGMENTS_SAMPLED = 8
_CHECKED_AT_ONCE = 200
_INDEX_FIGURES = """
    SELECT count(*) FILTER (WHERE NOT index_due AND generation = ANY(%s::int8[])),
        count(*) FILTER (WHERE index_due OR generation <> ALL(%s::int8[])),
        count(*) FILTER (WHERE NOT index_due AND generation IS NULL AND size > 0)
    FROM lifecycle_node n LEFT JOIN lifecycle_searchentry e ON e.node_id = n.id
    WHERE n.tenant_id = %s AND kind = ANY(%s::text[]) AND state <> 'erased'
"""

# It is told how many items are done, and of how many.
Progress = Callable[[int, int], object]


def _unwatched(done: int, total: int) -> None:
    pass


def last_verification(*, sampled: bool = False, actor: Actor) -> Verification | None:
    actor.require(Permission.OVERSEE)
    model = LastSample if sampled else LastVerification
    return model.objects.filter(tenant_id=actor.tenant_id).first()


def verify_integrity(
    sample: int | None = None, *, on_progress: Progress = _unwatched, actor: Actor
) -> Verification:
    """With `sample`, so many items at random, and fifty times as many of the last audit records."""
    actor.require(Permission.OPERATE)
    if sample is not None and not 1 <= sample <= 100_000:
        raise InvalidInput("A sample is from 1 to 100,000 items.", param="sample")
    count_tick()  # It notices a restore, which rightly shortens the audit chain.
    tenant_id, figures = actor.tenant_id, Counter[str]()
    last = sample and 50 * sample
    findings = [*_chain_faults(tenant_id, last), *_dropped_nodes(tenant_id)]
    findings += node_faults(tenant_id, figures, sample, on_progress)
    findings += segment_faults(tenant_id, sample and _SEGMENTS_SAMPLED)
    index = index_figures(tenant_id)
    if index["index_missing"]:
        findings.append(
            f"Items with no search entry: {index['index_missing']:,}. Rebuild the catalog."
        )
    if more := findings[MOST_FINDINGS:]:
        findings[MOST_FINDINGS:] = [f"And {len(more):,} more."]
    look_for_strays(tenant_id)
    audit_records = log.records(actor=actor).count()
    result = (LastSample if sample else LastVerification)(
        tenant_id=tenant_id,
        at=clock.now(),
        nodes=figures.pop("nodes", 0),
        audit_records=min(audit_records, last or audit_records),
        findings=findings,
        figures={"objects": 0, "object_bytes": 0, **figures, **index, **_key_figures(tenant_id)},
    )
    result.save()
    return result


def node_faults(
    tenant_id: UUID,
    figures: Counter[str],
    sample: int | None = None,
    on_progress: Progress = _unwatched,
) -> Iterator[str]:
    tenant, stored = (
        TenantKeys(tenant_id),
        Node.objects.filter(tenant_id=tenant_id).content().stored(),
    )
    chosen = stored.order_by("?")[:sample] if sample else stored
    total = chosen.count()
    done, nodes = 0, chosen.iterator(_AT_ONCE)
    while some := list(islice(nodes, _CHECKED_AT_ONCE)):
        on_progress(done, total)
        done += len(some)
        figures["nodes"] += len(some)
        for node_id in faults_of(tenant, some, figures):
            with transaction.atomic():
                locked = list(stored.filter(pk=node_id).select_for_update(no_key=True))
                yield from faults_of(tenant, locked, Counter()).get(node_id, ())


def rebuild_catalog(*, on_progress: Progress = _unwatched, actor: Actor) -> None:
    """Work out again what is derived, while reads and writes go on. The worker does the index."""
    replace_index_key(actor=actor)
    tenant_id, after = actor.tenant_id, UUID(int=0)
    stored = Node.objects.filter(tenant_id=tenant_id).stored().order_by("id")
    with between_decisions(tenant_id):
        list_unindexed(tenant_id)
    done, total = 0, stored.count()
    while ids := list(stored.filter(id__gt=after).values_list("id", flat=True)[:_AT_ONCE]):
        with between_decisions(tenant_id):
            reschedule(tenant_id, Node.objects.filter(id__among=ids).stored(), clock.now())
        after, done = ids[-1], done + len(ids)
        on_progress(done, total)
    with between_decisions(tenant_id):
        recount(tenant_id)


def catalog_staleness(*, actor: Actor) -> dict[str, int]:
    """How many items' search entries are current, stale and missing."""
    actor.require(Permission.OVERSEE)
    return index_figures(actor.tenant_id)


def _chain_faults(tenant_id: UUID, last: int | None) -> Iterator[str]:
    if (n := log.first_broken(tenant_id, last)) is not None:
        yield f"The audit log's chain breaks at record {n}."
    if (n := heads.lost(tenant_id)) is not None:
        yield f"The audit log was cut short: the key store saw a record {n} that it no longer has."
    journal = JournalEntry.objects.filter(tenant_id=tenant_id)
    totals = journal.aggregate(Count("n"), Max("n"))
    if totals["n__count"] != (totals["n__max"] or 0):
        numbers = enumerate(journal.order_by("n").values_list("n", flat=True), 1)
        yield f"The journal lacks decision {next(one for one, n in numbers if one != n)}."


def _dropped_nodes(tenant_id: UUID) -> Iterator[str]:
    """A restore drops a node with its parts. One whose parts are left went by other means."""
    parts = Participant.objects.filter(tenant_id=tenant_id)
    orphans = parts.exclude(Exists(Node.objects.filter(pk=OuterRef("node_id"))))
    ids = list(orphans.values_list("node_id", flat=True).distinct()[:MOST_FINDINGS])
    for ref in refs_of(ids):
        yield f"{ref} is missing from the catalog, and nobody erased it."


@Tallied
def index_figures(tenant_id: UUID) -> dict[str, int]:
    usable = [EVICTED, max(index_keys.deadlines(tenant_id))]
    figures = sql.run(_INDEX_FIGURES, [usable, usable, tenant_id, list(CONTENT)])[0]
    return dict(zip(("index_current", "index_stale", "index_missing"), figures, strict=True))


def _key_figures(tenant_id: UUID) -> dict[str, int]:
    live = all_live_keys(tenant_id).count()
    return {
        "live_keys": live,
        "destroyed_keys": DataKey.objects.filter(tenant_id=tenant_id).count() - live,
    }
