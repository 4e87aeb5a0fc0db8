from datetime import datetime

from lifecycle.catalog.models import Node, leased
from lifecycle.keystore.index_keys import deadlines
from lifecycle.search.index import REPLACEMENT_LEAD
from lifecycle.search.models import EVICTED, SearchEntry
from reconciler.actions import Action, ActionKind, Observation


def plan_indexing(seen: Observation) -> list[Action]:
    keys = deadlines(seen.tenant.id)
    newest, deadline = max(keys.items())
    needs_new_key = deadline is not None and seen.now >= deadline - REPLACEMENT_LEAD
    nodes = Node.objects.filter(erasure_id=None)
    older = SearchEntry.objects.filter(tenant=seen.tenant, generation__lt=newest)
    old = older.exclude(generation=EVICTED).values("node_id")
    changed, live = nodes.filter(index_due=True), leased(seen.now)
    actions = [
        *seen.for_nodes(ActionKind.INDEX, changed.exclude(live), "It has changed"),
        *(
            action._replace(recurs=True)
            for action in seen.for_nodes(ActionKind.INDEX, changed.filter(live), "It has changed")
        ),
        *seen.for_nodes(
            ActionKind.INDEX, nodes.filter(index_due=False, pk__in=old), "It is under an old key"
        ),
    ]
    for kind, is_due, reason in (
        (ActionKind.NEW_INDEX_KEY, needs_new_key, "The present key is due for replacement"),
        (ActionKind.DESTROY_INDEX_KEY, spent_generations(seen, keys), "A newer key has taken over"),
    ):
        if is_due:
            actions.append(Action(kind, "tenant", seen.tenant.id, reason))
    return actions


def spent_generations(seen: Observation, keys: dict[int, datetime | None]) -> list[int]:
    """Those that no entry uses, or whose deadline has come: search then decrypts instead."""
    *older, _ = keys.items()
    entries = SearchEntry.objects.filter(tenant=seen.tenant)
    return [
        generation
        for generation, deadline in older
        if (deadline and seen.now >= deadline) or not entries.filter(generation=generation).exists()
    ]
