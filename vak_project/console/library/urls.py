from django.urls import URLPattern, URLResolver, path

from lifecycle.catalog.kinds import Kind
from vak_project.console.library import artifacts, files, promoting, publishing, sharing
from vak_project.console.library.listing import Artifacts, Shelf
from vak_project.console.nodes.urls import node_pages

_VERSION = "versions/<int:number>/"
_artifact = [
    path("compare/", artifacts.Compare.as_view(), name="compare"),
    path("sharing/", sharing.Sharing.as_view(), name="artifact_sharing"),
    path("sharing/break/", sharing.SetInheritance.as_view(), name="break_inheritance"),
    path(
        "sharing/restore/",
        sharing.SetInheritance.as_view(inherits=True),
        name="restore_inheritance",
    ),
    path("unpublish/", publishing.Unpublish.as_view(), name="unpublish"),
    path(f"{_VERSION}download/", artifacts.Download.as_view(), name="artifact_download"),
    path(f"{_VERSION}publish/", publishing.Publish.as_view(), name="publish"),
    path(f"{_VERSION}promote/", promoting.Promote.as_view(), name="promote"),
    path(f"{_VERSION}<slug:verb>/", artifacts.Review.as_view(), name="review_version"),
]
_file = path("download/", files.FileDownload.as_view(), name="file_download")
_checkpoint = path("download/", files.CheckpointDownload.as_view(), name="checkpoint_download")

urlpatterns: list[URLPattern | URLResolver] = [
    path("", Artifacts.as_view(), name="artifacts"),
    path("files/", Shelf.as_view(kind=Kind.FILE), name="files"),
    path("checkpoints/", Shelf.as_view(kind=Kind.CHECKPOINT), name="checkpoints"),
    path("spaces/<uuid:space_id>/", sharing.SpaceSharing.as_view(), name="space_sharing"),
    node_pages("artifacts/", Kind.ARTIFACT, artifacts.OneArtifact, *_artifact),
    node_pages("files/", Kind.FILE, files.OneFile, _file),
    node_pages("checkpoints/", Kind.CHECKPOINT, files.OneCheckpoint, _checkpoint),
]
