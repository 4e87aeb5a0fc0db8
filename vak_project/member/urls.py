from uuid import UUID

from django.urls import URLPattern, URLResolver, include, path, register_converter

from lifecycle.ids import parse_id
from vak_project.member import activity, acts, data, guests, items, library, lists
from vak_project.member.pages import Missing

app_name = "member"


class AnyNode:
    """An id with or without its prefix, so that an app can link to what the API gave it."""

    regex = "(?:[a-z]{3,4}_)?[0-9a-f]{32}"
    to_python = staticmethod(parse_id)

    def to_url(self, value: UUID) -> str:
        return value.hex


register_converter(AnyNode, "any_node")

_item = [
    path("", items.Item.as_view(), name="item"),
    path("download/", items.Download.as_view(), name="download"),
    path("delete/", acts.Delete.as_view(), name="delete"),
    path("share/", library.Share.as_view(), name="share"),
    path("versions/<int:number>/", library.Version.as_view(), name="version"),
    path("<slug:verb>/", acts.Do.as_view(), name="do"),
]
urlpatterns: list[URLPattern | URLResolver] = [
    path("", lists.Conversations.as_view(), name="home"),
    path("memories/", lists.Memories.as_view(), name="memories"),
    path("library/", lists.Library.as_view(), name="library"),
    path("trash/", lists.Trash.as_view(), name="trash"),
    path("search/", lists.Search.as_view(), name="search"),
    path("items/<any_node:node_id>/", include(_item)),
    path("activity/", activity.ForYou.as_view(), name="activity"),
    path("activity/workbench/", activity.Workbench.as_view(), name="workbench"),
    path("activity/routines/", activity.Routines.as_view(), name="routines"),
    path("activity/routines/<uuid:schedule_id>/", activity.Routine.as_view(), name="routine"),
    path("data/", data.YourData.as_view(), name="data"),
    path("data/trash/", data.TrashAll.as_view(), name="trash_all"),
    path("data/erase/", data.AskToBeErased.as_view(), name="erase_me"),
    path("data/exports/<uuid:export_id>/", data.Bundle.as_view(), name="bundle"),
    path("receipts/<uuid:request_id>/", acts.Receipt.as_view(), name="receipt"),
    path(
        "receipts/<uuid:request_id>.json",
        acts.Receipt.as_view(),
        {"as_file": True},
        name="receipt_file",
    ),
    path("open/<secret>/", guests.open_link, name="open"),
    path("leave/", guests.leave, name="leave"),
    path("<path:rest>/", Missing.as_view(), name="missing"),
]
