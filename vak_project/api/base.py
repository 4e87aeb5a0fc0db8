"""What every API view shares: the token, the body, and paging."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NoReturn
from uuid import UUID

from django.http import HttpResponse
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.views import APIView

from lifecycle import jsontext
from lifecycle.access.actor import Actor
from lifecycle.access.tokens import authenticate
from lifecycle.catalog import replays
from lifecycle.errors import InvalidInput, NotAuthenticated, TooLarge
from lifecycle.jsontext import Json
from vak_project.api.errors import json_response
from vak_project.documents import Document

MAX_BODY_BYTES = 32 * 1024 * 1024
MAX_LIMIT = 1000


class Input(serializers.Serializer[Any]):
    """The fields of a body or a query string."""


class Paging(Input):
    limit = serializers.IntegerField(min_value=1, max_value=MAX_LIMIT, default=100)
    after = serializers.CharField(required=False, help_text="The last page's `last_id`.")


def list_of(document: type[Document]) -> type[Document]:
    """The schema of a page of documents."""
    fields = {
        "object": serializers.CharField(default="list"),
        "data": document(many=True),
        "has_more": serializers.BooleanField(),
        "last_id": serializers.CharField(allow_null=True),
    }
    return _pages.setdefault(document, type(f"{document.__name__}Page", (Document,), fields))


_pages: dict[type[Document], type[Document]] = {}


class View(APIView):
    actor: Actor
    metadata_class = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Only authenticate. There is one format, and each action checks its own permission."""
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            raise NotAuthenticated("Send the header `Authorization: Bearer TOKEN`.")
        self.actor = authenticate(secret.strip())

    def handle_exception(self, exc: Exception) -> NoReturn:
        raise exc  # The middleware gives every error the same shape.

    @cached_property
    def raw_body(self) -> bytes:
        environ = self.request.META
        declared = environ.get("CONTENT_LENGTH") or ""
        # Django takes a chunked body for an empty one, which would lose what it holds.
        chunked = "HTTP_TRANSFER_ENCODING" in environ
        too_large = declared.isdecimal() and int(declared) > MAX_BODY_BYTES
        stream = environ["wsgi.input"] if chunked else self.request._request
        body: bytes = b"" if too_large else stream.read(MAX_BODY_BYTES + 1)
        if too_large or len(body) > MAX_BODY_BYTES:
            raise TooLarge(f"A body may have at most {MAX_BODY_BYTES >> 20} MiB.")
        return body

    @cached_property
    def body(self) -> Json:
        body = jsontext.parse(self.raw_body.removeprefix(b"\xef\xbb\xbf") or b"{}")
        if not isinstance(body, dict):
            raise InvalidInput("The body must be a JSON object.")
        return body

    def header(self, name: str) -> str | None:
        value: str | None = self.request.META.get("HTTP_" + name.upper().replace("-", "_"))
        try:
            return value and value.encode("latin-1").decode()
        except UnicodeError:
            raise InvalidInput(f"The {name} header is not UTF-8.", param=name) from None

    def given(self, fields: type[Input]) -> Json:
        """The checked fields of a POST's body, or of a GET's query string."""
        source = self.body if self.request.method == "POST" else self.request.query_params
        checked = fields(data=source)
        checked.is_valid(raise_exception=True)
        return dict(checked.validated_data)

    def once(self, act: Callable[[], UUID]) -> UUID:
        """Honour Idempotency-Key. `act` gives the id of what it made or changed."""
        key = self.header("Idempotency-Key")
        if key is None:
            return act()
        parts = (self.request.method, self.request.path, self.header("Vak-Person"), self.body)
        return replays.once(key, jsontext.encode(parts), act, actor=self.actor)

    def answer(self, document: type[Document], thing: object, status: int = 200) -> HttpResponse:
        return json_response(document.of(thing, self.actor), status)

    def page(
        self, document: type[Document], rows: Sequence[object], limit: int, cursor: str = "id"
    ) -> HttpResponse:
        """`rows` has one more than `limit` if there are more."""
        data = document.list_of(rows[:limit], self.actor)
        last_id = str(data[-1][cursor]) if data else None
        return json_response(
            {"object": "list", "data": data, "has_more": len(rows) > limit, "last_id": last_id}
        )
