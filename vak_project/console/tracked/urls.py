from django.urls import URLPattern, URLResolver, include, path

from lifecycle.catalog.kinds import Kind
from vak_project.console.nodes.urls import node_pages
from vak_project.console.tracked import endpoints, items
from vak_project.console.tracked.listing import Items

_download = path("download/", items.OutputDownload.as_view(), name="output_download")
_due = path("due/", items.MoveDue.as_view(), name="commitment_due")
# Each kind's address, the name of its list, and its own pages.
_KINDS: dict[Kind, tuple[str, str, list[URLPattern]]] = {
    Kind.EXECUTION: ("executions/", "executions", [_download]),
    Kind.ENVIRONMENT: ("executions/environments/", "environments", []),
    Kind.INBOX_ENTRY: ("inbox/", "inbox", []),
    Kind.COMMITMENT: ("commitments/", "commitments", [_due]),
    Kind.DELIVERY: ("channels/deliveries/", "deliveries", []),
    Kind.SENDER: ("channels/senders/", "senders", []),
}
_endpoint = [
    path("", endpoints.OneEndpoint.as_view(), name="endpoint"),
    path("edit/", endpoints.EditEndpoint.as_view(), name="edit_endpoint"),
    path("revoke/", endpoints.RevokeEndpoint.as_view(), name="revoke_endpoint"),
    path("allow/", endpoints.NewSender.as_view(), name="new_sender"),
]
urlpatterns: list[URLPattern | URLResolver] = [
    *(path(at, Items.as_view(kind=kind), name=name) for kind, (at, name, _) in _KINDS.items()),
    *(node_pages(at, kind, items.OneItem, *more) for kind, (at, _, more) in _KINDS.items()),
    path(
        "items/<slug:kind>/<uuid:node_id>/<slug:verb>/", items.ItemVerb.as_view(), name="item_verb"
    ),
    path("items/<slug:kind>/", items.TickedVerb.as_view(), name="ticked_verb"),
    path("removals/<uuid:node_id>/", items.Removed.as_view(), name="removed"),
    path("channels/", endpoints.Endpoints.as_view(), name="endpoints"),
    path("channels/new/", endpoints.NewEndpoint.as_view(), name="new_endpoint"),
    path("channels/<uuid:endpoint_id>/", include(_endpoint)),
]
