from django.urls import URLPattern, URLResolver, path

from lifecycle.catalog.kinds import Kind
from vak_project.console.memories import verdicts
from vak_project.console.memories.detail import OneDocument
from vak_project.console.memories.listing import Memories, Queue
from vak_project.console.memories.screening import Screening
from vak_project.console.nodes.provenance import Keep
from vak_project.console.nodes.urls import node_pages

urlpatterns: list[URLPattern | URLResolver] = [
    path("", Memories.as_view(), name="memories"),
    path("quarantine/", Queue.as_view(which="quarantined"), name="quarantine"),
    path("flagged/", Queue.as_view(which="flagged"), name="flagged"),
    path("screening/", Screening.as_view(), name="screening"),
    path("forget/", verdicts.ForgetTicked.as_view(), name="forget_ticked"),
    path("forget/<uuid:node_id>/", verdicts.Forget.as_view(), name="forget"),
    path("reaffirm/<uuid:node_id>/", verdicts.Reaffirm.as_view(), name="reaffirm"),
    path("release/<uuid:node_id>/", verdicts.Release.as_view(), name="release_quarantined"),
    path("reject/<uuid:node_id>/", verdicts.Reject.as_view(), name="reject_quarantined"),
    path("keep/<uuid:node_id>/", Keep.as_view(), name="keep"),
    node_pages("", Kind.MEMORY, OneDocument),
    node_pages("documents/", Kind.DOCUMENT, OneDocument),
]
