"""What the demo tenant must have in it."""

from collections import Counter

from erasure.models import EVIDENCE_SCOPE, ErasureRequest, Receipt, Recheck
from governance.models import Webhook
from governance.storage import storage
from lifecycle.access.rates import list_rate_limits
from lifecycle.artifacts.reading import opened_artifacts
from lifecycle.catalog.listing import list_nodes
from lifecycle.catalog.models import Node
from lifecycle.checkpoints.captures import list_checkpoints
from lifecycle.documents.reading import DocumentKind, list_documents
from lifecycle.evidence.models import EvidenceEvent
from lifecycle.keystore.custody import key_status
from lifecycle.keystore.models import Destination, Escrow
from lifecycle.ledgers.models import Handover, Way
from lifecycle.ledgers.spending import spending
from lifecycle.pieces.models import Provenance
from lifecycle.tracked.items import list_items
from lifecycle.tracked.kinds import MODEL_OF
from reconciler.health import data_health
from reconciler.incidents import list_incidents
from reconciler.integrity import last_verification


def check_every_outcome(owner):
    nodes = Node.objects.filter(tenant_id=owner.tenant_id).conversations().with_status()
    assert {node.status for node in nodes} == {
        "open",
        "sealed",
        "archived",
        "trashed",
        "erased",
        "expired",
    }
    assert {request.status for request in ErasureRequest.objects.all()} == {
        "completed",
        "blocked",
        "previewed",
    }
    health = data_health(actor=owner.actor("cli"))
    assert (health.reviews_waiting, len(health.overdue_subject_requests), health.setbacks) == (
        1,
        1,
        [],
    )

    actor = owner.actor("cli")
    assert health.documents_waiting == {"quarantined": 2, "flagged": 1}
    assert all(list_documents(kind, actor=actor).exists() for kind in DocumentKind)
    events = set(Provenance.objects.values_list("event", flat=True))
    assert events >= {"amended", "superseded", "possible_conflict", "forgotten", "reaffirmed"}
    works = opened_artifacts(list_nodes(["artifact"], actor=actor), actor=actor)
    statuses = Counter(work.status_of(work.latest) for work in works)
    assert statuses == {"draft": 2, "candidate": 2, "shared": 1, "published": 1}
    assert sum(not work.settings.inherits for work in works) == 1
    assert nodes.filter(is_thread=True, length=4).count() == 1
    assert list_checkpoints(actor=actor).count() == 2
    assert storage(actor=actor).dedupe_ratio > 1

    assert set(EvidenceEvent.objects.values_list("kind", flat=True)) == {"cost", "routing"}
    assert Receipt.objects.filter(request__scope_kind=EVIDENCE_SCOPE).count() == 1
    assert Recheck.objects.get().passed
    assert list_rate_limits(actor=actor).get().per_minute == 600

    assert all(list_items(model, actor=actor).exists() for model in MODEL_OF.values())
    assert {one.kind for one in list_incidents(actor=actor)} == {"dead_letters", "abandoned_runs"}
    assert len(spending("run", actor=actor)) == 7

    assert Handover.objects.filter(way=Way.SOURCE).get().processor == "Slack"

    (rotation,) = key_status(actor=actor).rotations
    assert rotation.finished_at
    assert rotation.rewrapped
    assert last_verification(sampled=True, actor=actor).findings == []
    assert health.last_verification.findings == []
    assert not any(model.objects.exists() for model in (Webhook, Destination, Escrow))
