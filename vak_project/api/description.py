"""The OpenAPI schema, and the page that shows it."""

from functools import cache
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.module_loading import import_string

from lifecycle.jsontext import Json
from vak_project.api.errors import json_response

_TEXT = {"type": "string"}
_ERROR = {
    "type": "object",
    "required": ["message", "type", "code", "param"],
    "properties": {
        **dict.fromkeys(("message", "type", "code"), _TEXT),
        "param": _TEXT | {"nullable": True, "description": "The field at fault."},
    },
}
_REFUSAL = {
    "description": "Refused or failed. `code` says why.",
    "content": {
        "application/json": {
            "schema": {"type": "object", "required": ["error"], "properties": {"error": _ERROR}}
        }
    },
}


@cache
def _openapi() -> Json:
    generator = import_string("drf_spectacular.generators.SchemaGenerator")
    described: Json = generator(urlconf="vak_project.api.urls").get_schema(public=True)
    described["components"]["responses"] = {"Refusal": _REFUSAL}
    for operations in described["paths"].values():
        for responses in (operation["responses"] for operation in operations.values()):
            for status, response in responses.items():
                response["description"] = response["description"] or HTTPStatus(int(status)).phrase
            responses["default"] = {"$ref": "#/components/responses/Refusal"}
    return described


def schema(request: HttpRequest) -> HttpResponse:
    return json_response(_openapi())


def reference(request: HttpRequest) -> HttpResponse:
    return render(request, "reference.html")
