from functools import partial

from django.urls import path

from erasure.requests import approve_erasure, cancel_erasure
from governance.retention import resume_expiry
from lifecycle.catalog import states
from lifecycle.search.index import replace_index_key
from lifecycle.tenants.models import AgentState, TenantState
from lifecycle.tenants.states import set_tenant_state
from reconciler import controls
from vak_project.api import catalog, conversations, governance, operations

_TRANSITIONS = (states.trash, states.restore, states.archive, states.unarchive)
_DECISIONS = {"approve": approve_erasure, "cancel": cancel_erasure}
_AGENT_STATES = {"pause": AgentState.PAUSED, "resume": AgentState.ACTIVE}
_TENANT_CONTROLS = {
    "data/lifecycle/pause": controls.pause,
    "data/lifecycle/resume": controls.resume,
    "data/lifecycle/retry": controls.retry_failed,
    "data/lifecycle/resume-expiry": resume_expiry,
    "data/catalog/rebuild": replace_index_key,
    "tenant/suspend": partial(set_tenant_state, TenantState.SUSPENDED),
    "tenant/resume": partial(set_tenant_state, TenantState.ACTIVE),
}

urlpatterns = [
    # Routes are tried in order, and every turn takes the first.
    path("v1/conversations/<str:id>/items", conversations.ConversationItems.as_view()),
    path("v1/conversations", conversations.Conversations.as_view()),
    path("v1/conversations/<str:id>", conversations.OneConversation.as_view()),
    path("v1/conversations/<str:id>/items/<path:item_id>", conversations.OneItem.as_view()),
    *(
        path(f"v1/conversations/<str:id>/{a.__name__}", catalog.Transition.as_view(), {"action": a})
        for a in _TRANSITIONS
    ),
    path("v1/search", catalog.Search.as_view()),
    path("v1/nodes/<str:id>", catalog.OneNode.as_view()),
    path("v1/lineage/<str:id>", catalog.NodeLineage.as_view()),
    path("v1/data/holds", governance.Holds.as_view()),
    path("v1/data/holds/<str:id>/release", governance.HoldRelease.as_view()),
    path("v1/data/retention", governance.Retention.as_view()),
    path("v1/data/erasure", governance.Erasures.as_view()),
    path("v1/data/erasure/preview", governance.ErasurePreview.as_view()),
    path("v1/data/erasure/<str:id>", governance.OneErasure.as_view()),
    path("v1/data/erasure/<str:id>/receipt", governance.ErasureReceipt.as_view()),
    *(
        path(
            f"v1/data/erasure/<str:id>/{name}",
            governance.ErasureDecision.as_view(),
            {"action": act},
        )
        for name, act in _DECISIONS.items()
    ),
    path("v1/data/keys/public", governance.ReceiptKey.as_view()),
    path("v1/data/status", operations.DataStatus.as_view()),
    path("v1/data/usage", operations.DataUsage.as_view()),
    path("v1/data/lifecycle/plan", operations.PendingPlan.as_view()),
    path("v1/data/lifecycle/tick", operations.Tick.as_view()),
    path("v1/data/lifecycle/transitions", operations.Transitions.as_view()),
    path("v1/data/integrity", operations.LastIntegrity.as_view()),
    path("v1/data/integrity/verify", operations.VerifyIntegrity.as_view()),
    *(
        path(f"v1/{route}", operations.TenantControl.as_view(), {"action": act})
        for route, act in _TENANT_CONTROLS.items()
    ),
    *(
        path(f"v1/agents/<str:name>/{verb}", operations.AgentSwitch.as_view(), {"state": state})
        for verb, state in _AGENT_STATES.items()
    ),
    path("v1/schema", operations.schema),
    path("healthz", operations.healthz),
]
