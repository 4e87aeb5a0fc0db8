import pytest

from governance.retention.settings import change_settings
from reconciler.controls import retry_failed
from reconciler.tick import tick


def statuses(request):
    return dict(request.checks.values_list("store", "status"))


def retried(company, request):
    """Skip the backoff, and give the request as it is after another try."""
    retry_failed(actor=company.owner)
    while tick(company.id).may_have_more:
        pass
    request.refresh_from_db()
    return request


def offboard(company):
    """Approve its deletion, with no window."""
    change_settings(offboarding_days=0, actor=company.owner)
    return company.approved(f"tenant:{company.name}")


@pytest.fixture
def cost():
    def report(company, conversation=None, **fields):
        event = {"kind": "cost", "model": "gpt-4o", "cost_micros": 250, **fields}
        if conversation:
            event["conversation"] = str(conversation)
        return company.api().post("/v1/evidence", {"events": [event]})

    return report
