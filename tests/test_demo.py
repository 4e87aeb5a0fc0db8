from erasure.models import ErasureRequest
from lifecycle.catalog.models import Node
from reconciler.health import data_health
from vak_project.demo.company import provide_demo


def test_the_demo_shows_every_outcome_and_leaves_real_tenants_alone(acme):
    node_id = acme.talk("real")
    owner = provide_demo()
    assert provide_demo() == owner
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
    assert acme.texts(node_id) == ["real"]
