"""The OpenAPI schema as the API serves it, and checking an answer against it."""

import json
import re
from functools import cache

import jsonschema_rs
from django.urls import resolve

from tests.support.company import Api


@cache
def served_schema():
    return Api(None).get("/v1/schema").json()


def described_path(url):
    """The key in the schema's `paths` of the route that answers this URL."""
    route = resolve(url.partition("?")[0], "vak_project.api.urls").route
    return "/" + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", route)


def _as_json_schema(part):
    """OpenAPI 3.0 has its own word for what may be null."""
    if isinstance(part, list):
        return [_as_json_schema(one) for one in part]
    if not isinstance(part, dict):
        return part
    plain = {key: _as_json_schema(value) for key, value in part.items()}
    return {"anyOf": [plain, {"type": "null"}]} if part.get("nullable") else plain


@cache
def _components():
    return _as_json_schema(served_schema()["components"])


@cache
def _validator(shape):
    whole = _as_json_schema(json.loads(shape)) | {"components": _components()}
    return jsonschema_rs.Draft4Validator(whole)


def schema_faults(method, url, status, text):
    responses = served_schema()["paths"][described_path(url)][method.lower()]["responses"]
    if status >= 400:
        response = served_schema()["components"]["responses"]["Refusal"]
    elif (response := responses.get(str(status))) is None:
        return [f"{status} isn't described"]
    shape = response.get("content", {}).get("application/json", {}).get("schema")
    if shape is None or shape.get("format") == "binary":
        return []
    errors = _validator(json.dumps(shape)).iter_errors(json.loads(text))
    return [f"{error.instance_path}: {error.message}" for error in errors]
