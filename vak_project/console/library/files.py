"""One file, and one checkpoint."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from lifecycle.catalog.models import Node
from lifecycle.checkpoints.captures import Checkpoint, file_in, get_checkpoint
from lifecycle.objects.uploads import File, get_file
from vak_project.console.nodes.provenance import people_of, sources
from vak_project.console.nodes.tabs import ContentTab
from vak_project.console.pages import Page
from vak_project.downloads import blob_response, upload_response
from vak_project.pages.paging import sheet_of
from vak_project.pages.transcript import block


class OneFile(ContentTab[File]):
    def open(self, node_id: UUID) -> File:
        return get_file(node_id, actor=self.actor)

    def show_content(self, node: Node, opened: File) -> HttpResponse:
        piece = opened.piece
        text = piece.body.own_text(piece.read)
        return self.show_tab(
            "library/file.html",
            node,
            version=piece,
            text=block(text) if text else None,
            person=people_of([piece], self.actor).get(piece.key.id),
            sources=sources(piece, self.actor),
        )


class FileDownload(Page):
    def get(self, request: HttpRequest, node_id: UUID) -> HttpResponseBase:
        return upload_response(get_file(node_id, actor=self.actor).piece)


class OneCheckpoint(ContentTab[Checkpoint]):
    def open(self, node_id: UUID) -> Checkpoint:
        return get_checkpoint(node_id, actor=self.actor)

    def show_content(self, node: Node, opened: Checkpoint) -> HttpResponse:
        files = opened.manifest.body.files
        return self.show_tab(
            "library/checkpoint.html",
            node,
            checkpoint=opened,
            sources=sources(opened.link, self.actor) if opened.link else [],
            sheet=sheet_of(sorted(files.items()), self.request.GET.get("page"), 100),
            total=sum(blob.size for blob in files.values()),
        )


class CheckpointDownload(Page):
    def post(self, request: HttpRequest, node_id: UUID) -> HttpResponseBase:
        """A path is content, so it comes by POST."""
        found, path = get_checkpoint(node_id, actor=self.actor), request.POST.get("path", "")
        return blob_response(found.manifest, file_in(found, path), path)
