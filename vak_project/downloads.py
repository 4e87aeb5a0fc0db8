"""Sending an export's bundle, for the API and the console alike."""

from uuid import UUID

from django.http import StreamingHttpResponse

from governance.exports.requests import download, file_name, get_export
from lifecycle.access.actor import Actor


def bundle_response(export_id: UUID, *, actor: Actor) -> StreamingHttpResponse:
    """It states its length, so that a client notices if it is cut short."""
    export = get_export(export_id, actor=actor)
    headers = {
        "Content-Disposition": f'attachment; filename="{file_name(export)}"',
        "Content-Length": str(export.size),
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    chunks = download(export_id, actor=actor)
    return StreamingHttpResponse(chunks, content_type="application/zip", headers=headers)
