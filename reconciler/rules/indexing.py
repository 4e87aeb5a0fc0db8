from django.db.models import Q

from lifecycle.catalog.models import LEASE, Node
from lifecycle.keystore.index_keys import deadlines
from lifecycle.search.index import REPLACEMENT_LEAD
from lifecycle.search.models import SearchEntry
from reconciler.actions import Action, ActionKind, Observation


def plan_indexing(seen: Observation) -> list[Action]:
    keys = deadlines(seen.tenant.id)
    newest = max(keys)
    nodes = Node.objects.filter(erasure_id=None)
    old = SearchEntry.objects.filter(tenant=seen.tenant, generation__lt=newest).values("node_id")
    changed, live = nodes.filter(index_due=True), Q(last_activity__gt=seen.now - LEASE)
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
        (ActionKind.NEW_INDEX_KEY, needs_new_key(seen), "The present key is due for replacement"),
        (ActionKind.DESTROY_INDEX_KEY, spent_generations(seen), "A newer key has taken over"),
    ):
        if is_due:
            actions.append(Action(kind, "tenant", seen.tenant.id, reason))
    return actions


def needs_new_key(seen: Observation) -> bool:
    _, deadline = max(deadlines(seen.tenant.id).items())
    return deadline is not None and seen.now >= deadline - REPLACEMENT_LEAD


def spent_generations(seen: Observation) -> list[int]:
    """Those that no entry uses, or whose deadline has come: search then decrypts instead."""
    *older, _ = deadlines(seen.tenant.id).items()
    entries = SearchEntry.objects.filter(tenant=seen.tenant)
    return [
        generation
        for generation, deadline in older
        if (deadline and seen.now >= deadline) or not entries.filter(generation=generation).exists()
    ]
