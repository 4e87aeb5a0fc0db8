"""Sending files and bundles, for the API and the pages alike."""

import logging
from collections.abc import Iterator
from pathlib import PureWindowsPath
from uuid import UUID

from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from governance.exports.requests import download, file_name, get_export
from lifecycle.access.actor import Actor
from lifecycle.errors import Gone, VakError
from lifecycle.objects.blobs import Blob
from lifecycle.objects.uploads import UNKNOWN_TYPE
from lifecycle.pieces.bodies import Body, Upload
from lifecycle.pieces.opening import Opened

logger = logging.getLogger(__name__)


def bundle_response(export_id: UUID, *, actor: Actor) -> StreamingHttpResponse:
    export = get_export(export_id, actor=actor)
    chunks = download(export_id, actor=actor)
    return _attachment(chunks, file_name(export), export.size, "application/zip")


def published_path(secret: str) -> str:
    return f"/v1/published/{secret}"


def upload_response(piece: Opened[Upload]) -> StreamingHttpResponse:
    return blob_response(piece, piece.body.blob, piece.body.name)


def blob_response(piece: Opened[Body], blob: Blob, name: str) -> StreamingHttpResponse:
    """Whatever type it was sent with, a browser can only save it."""
    name = PureWindowsPath(name).name or "file"
    return _attachment(piece.read(blob), name, blob.size, UNKNOWN_TYPE)


def small_file(content: str | bytes, content_type: str, name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(content, content_type, headers=headers)


def _attachment(
    chunks: Iterator[bytes], name: str, size: int, media_type: str
) -> StreamingHttpResponse:
    """It states its length, so that a client notices if it is cut short."""
    headers = {
        "Content-Disposition": content_disposition_header(True, name),
        "Content-Length": str(size),
        "Cache-Control": "no-store",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "Cross-Origin-Resource-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingHttpResponse(_logging_failure(chunks), content_type=media_type, headers=headers)


def _logging_failure(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The web server prints what is raised to it, and only Vak's own errors never quote content."""
    try:
        yield from chunks
    except Gone:
        raise
    except Exception as error:
        logger.exception("A download failed")
        raise (error if isinstance(error, VakError) else VakError("A download failed.")) from None
