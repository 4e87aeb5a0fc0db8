"""A view whose request's body is a file."""

from collections.abc import Iterator
from contextlib import contextmanager

from lifecycle.errors import InvalidInput, VakError
from lifecycle.objects.streams import CHUNK_BYTES
from vak_project.api.base import View

_DRAINED_CHUNKS = 2 * 1024**3 // CHUNK_BYTES


class Receiving(View):
    @contextmanager
    def draining(self) -> Iterator[None]:
        """Unless it waits for leave to send, a client may read no refusal until it has sent all."""
        try:
            yield
        except VakError:
            for _ in range(0 if "HTTP_EXPECT" in self.request.META else _DRAINED_CHUNKS):
                if not self.stream.read(CHUNK_BYTES):
                    break
            raise

    def refuse_form(self) -> None:
        if self.request.META.get("CONTENT_TYPE", "").lower().startswith("multipart/form-data"):
            raise InvalidInput("Send the file itself as the body, as `curl --data-binary` does.")

    def declared(self, size: int | None) -> int | None:
        """The web server ends a chunked body that was cut off just as it ends a whole one."""
        if size is not None:
            return size
        if "HTTP_TRANSFER_ENCODING" in self.request.META:
            raise InvalidInput(
                "Send Content-Length, or give `size`, so that a cut-off upload can be noticed.",
                code="length_required",
                param="size",
            )
        length = self.request.META.get("CONTENT_LENGTH") or ""
        return int(length) if length.isdecimal() else None

    def chunks(self, declared: int | None) -> Iterator[bytes]:
        size = 0
        while chunk := self.stream.read(CHUNK_BYTES):
            size += len(chunk)
            yield chunk
        if declared not in (None, size):
            raise InvalidInput(
                "The upload was cut short, or isn't of the size given, so nothing was stored.",
                code="cut_short",
            )
