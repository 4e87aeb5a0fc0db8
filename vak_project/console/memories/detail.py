"""One memory or other document: its content, provenance, versions and history."""

from uuid import UUID

from django.http import HttpResponse

from lifecycle.access.actor import Actor
from lifecycle.catalog.models import Node
from lifecycle.documents.reading import (
    Document,
    Version,
    document_history,
    get_document,
    may_read,
    standing,
)
from vak_project.console.nodes.provenance import happenings, people_of, sources
from vak_project.console.nodes.tabs import ContentTab
from vak_project.pages.paging import sheet_of
from vak_project.pages.transcript import block


def about(version: Version, actor: Actor) -> dict[str, object]:
    """For the templates. `written` has all that its writer gave, and only for who may read that."""
    body, is_open = version.body, may_read(version, actor)
    return {
        "version": version,
        "standing": standing(version),
        "written": body if is_open else None,
        "metadata": block(body.metadata, "Metadata") if is_open and body.metadata else None,
        "person": people_of([version], actor).get(version.key.id),
        "sources": sources(version, actor),
    }


class OneDocument(ContentTab[Document]):
    def open(self, node_id: UUID) -> Document:
        return get_document(node_id, actor=self.actor)

    def show_content(self, node: Node, opened: Document) -> HttpResponse:
        actor, wanted = self.actor, self.number("version")
        version = next((one for one in opened.versions if one.number == wanted), opened.shown)
        steps = document_history(opened, actor=actor)[::-1]
        links = {(step.event, step.other): step for step in steps if step.other}
        sheet = sheet_of(steps, self.request.GET.get("page"))
        return self.show_tab(
            "memories/memory.html",
            node,
            200,
            document=opened,
            versions=[
                (one, standing(one), one.body.content if may_read(one, actor) else None)
                for one in reversed(opened.versions)
            ],
            links=happenings([*links.values()], actor),
            sheet=sheet,
            history=happenings(sheet.rows, actor),
            **about(version, actor),
        )
