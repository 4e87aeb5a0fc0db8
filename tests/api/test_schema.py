"""The OpenAPI schema, and paging through each list that it describes."""

import pytest
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema

from tests.api.test_access import ROUTES
from tests.support.schema import schema_faults, served_schema


def test_the_schema_is_valid_and_describes_every_route(stores):
    schema = served_schema()
    validate_schema(schema)
    assert sum(map(len, schema["paths"].values())) == len({one.partition("?")[0] for one in ROUTES})
    assert not GENERATOR_STATS


def test_an_answer_of_another_shape_is_noticed(stores):
    assert schema_faults("GET", "/v1/agents", 200, '{"data": [{"id": 1}]}')
    assert schema_faults("GET", "/v1/agents", 201, "{}")
    assert schema_faults("GET", "/v1/agents", 400, '{"error": "no"}')


def test_every_list_takes_a_cursor(stores):
    schema = served_schema()
    lists = {
        path: {one["name"] for one in operations["get"].get("parameters", ())}
        for path, operations in schema["paths"].items()
        if "Page'" in str(operations.get("get", {}).get("responses"))
    }
    assert len(lists) > 50
    del lists["/v1/finops"]  # A report of totals.
    assert [path for path, names in lists.items() if not {"limit", "after"} <= names] == []


@pytest.mark.parametrize(
    "route", ["agents", "users", "tokens", "data/labels", "data/quotas", "data/rate-limits"]
)
def test_a_short_list_comes_whole_or_a_page_at_a_time(acme, route):
    api = acme.api("owner")
    for name in ("agent", "agent2", "agent3"):
        acme.api(name), acme.label(retain_for=5)
        api.post("/v1/data/quotas", {"scope": f"agent:{name}", "hard": 10**9})
        api.post("/v1/data/rate-limits", {"scope": f"agent:{name}", "per_minute": 1000})
    acme.user("steward"), acme.user("member")
    whole = api.get(f"/v1/{route}").json()
    assert len(whole["data"]) > 2
    assert not whole["has_more"]

    pages = [api.get(f"/v1/{route}?limit=2").json()]
    while pages[-1]["has_more"]:
        pages.append(api.get(f"/v1/{route}?limit=2&after={pages[-1]['last_id']}").json())
    assert len(pages[0]["data"]) == 2
    assert [one for page in pages for one in page["data"]] == whole["data"]
    assert api.get(f"/v1/{route}?after=nothing").json()["error"]["param"] == "after"
