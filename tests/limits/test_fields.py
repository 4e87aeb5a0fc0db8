"""Every field that the API's schema lists, given far too much."""

from urllib.parse import parse_qsl, urlencode

import pytest

from tests.api.subjects import subjects_of
from tests.api.test_access import ROUTES
from tests.support.factories import marker
from tests.support.schema import described_path, served_schema

IN_CI = ("POST memories", "POST data/labels", "GET conversations")
LONG, MANY = "ab " * 400_000, 20_001
# The web server takes no longer address.
LONG_IN_A_QUERY = LONG[:60_000]
# Only the size of the request limits these.
AS_LARGE_AS_A_BODY = {
    # They are stored.
    "POST library/{artifact}/versions": {"content"},
    "POST threads/save": {"values", "lists", "handed"},
    # They are only compared, or have a limit when they are used.
    "POST threads/read": {"ns", "id", "before"},
    "POST store/search": {"filter", "query"},
    "POST store/namespaces": {"after"},
    "POST deliveries/{attempting}/settle": {"attempt"},
    "POST incidents": {"agent"},
    "POST library/{promotable}/promote": {"replace"},
    "GET data/labels/effective?node={chat}": {"scope"},
    **{one: {"model"} for one in ROUTES if one.startswith("GET ledgers/")},
}


def resolved(shape):
    while "$ref" in shape:
        shape = served_schema()["components"]["schemas"][shape["$ref"].rpartition("/")[2]]
    return shape


def each_field(fields, works):
    works = works if isinstance(works, dict) else {}
    for name, field in fields.items():
        beside = {"embedding": [1]} if name == "embedding_model" else {}
        yield from ((name, works | beside | {name: x}) for x in too_much(field, works.get(name)))


def too_much(shape, works):
    shape = resolved(shape)
    for one in (*shape.get("anyOf", ()), *shape.get("allOf", ()), *shape.get("oneOf", ())):
        yield from too_much(one, works)
    match shape.get("type"):
        case "string":
            yield LONG
        case "integer":
            yield 10**30
        case "array":
            fallback = {"string": "a", "number": 1, "integer": -1}
            yield (works or [fallback.get(resolved(shape["items"]).get("type"), {})])[:1] * MANY
            yield from ([one] for one in too_much(shape["items"], works and works[0]))
        case "object" if fields := shape.get("properties"):
            yield from (sent for _, sent in each_field(fields, works))
        case "object":
            yield {"a": LONG}
            yield {LONG: "a"}


@pytest.mark.parametrize(
    "route", [one if one in IN_CI else pytest.param(one, marks=pytest.mark.soak) for one in ROUTES]
)
def test_too_much_is_refused_in_few_words(acme, route, request):
    allowed, body = ROUTES[route]
    method, pattern = route.split()
    path = "/v1/" + pattern.partition("?")[0].replace("{", "").replace("}", "")
    operation = served_schema()["paths"][described_path(path)][method.lower()]
    shape = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
    fields = resolved(shape.get("schema", {})).get("properties", {})
    parameters = [one for one in operation.get("parameters", ()) if one["in"] == "query"]
    made = subjects_of(route, acme, marker(), request)
    path, _, query = f"/v1/{pattern}".format_map(made).partition("?")
    api = acme.api(next(who for who in ("agent", "owner", "member") if who in allowed))
    works, asked = made.fill(body) or {}, dict(parse_qsl(query))
    tries = [(name, asked, sent) for name, sent in each_field(fields, works)] + [
        (one["name"], asked | {one["name"]: LONG_IN_A_QUERY if value is LONG else value}, works)
        for one in parameters
        for value in too_much(one["schema"], None)
    ]
    faults = set()
    for name, query, sent in tries:
        answer = api.call(method, f"{path}?{urlencode(query, True)}", sent or None)
        if answer.status_code < 300:
            if name not in AS_LARGE_AS_A_BODY.get(route, ()):
                faults.add((name, "taken"))
        elif answer.status_code >= 500 or len(answer.content) > 1500:
            faults.add((name, answer.status_code, len(answer.content)))
    request.node.user_properties.append(("inputs", len(tries)))
    assert not faults, sorted(faults, key=str)
