import json

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from lifecycle import jsontext
from lifecycle.telemetry.sizes import has_more_fields
from lifecycle.threads import reading
from tests.api.test_access import FIRST_STEP
from vak_project.cli.main import main

TEXT = st.text('",[{\\a', max_size=4)


def counted(value):
    children = [*value.values()] if isinstance(value, dict) else value
    return max(len(children), 1) + sum(map(counted, children)) if isinstance(children, list) else 0


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.recursive(TEXT, lambda one: st.lists(one) | st.dictionaries(TEXT, one), max_leaves=12))
def test_json_values_are_counted_whatever_the_strings_have(value):
    data, number = json.dumps(value).encode(), counted(value)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jsontext, "_STEP", 3)
        assert jsontext.has_too_many_values(data, number - 1)
        assert not jsontext.has_too_many_values(data, number)


def test_protobuf_fields_are_counted_at_every_depth():
    request = ExportTraceServiceRequest()
    span = request.resource_spans.add().scope_spans.add().spans.add(name="\x12\0" * 200, kind=2)
    span.start_time_unix_nano = span.flags = 1
    span.attributes.add(key="k").value.string_value = "v"
    data = request.SerializeToString()
    assert [has_more_fields(data, request.DESCRIPTOR, most) for most in (10, 11)] == [True, False]


def test_a_small_thread_cannot_stand_for_a_huge_page(acme, monkeypatch):
    monkeypatch.setattr(reading, "MOST_LISTED", 500)
    lists = [{"items": [-1] * 100}, *[{"items": [], "base": -1, "keep": 100}] * 5]
    for name, number, status in (("fits", 5, 200), ("huge", 6, 413)):
        checkpoint = FIRST_STEP["checkpoint"] | {"lists": {n: -1 - n for n in range(number)}}
        step = FIRST_STEP | {"thread_id": name, "checkpoint": checkpoint, "lists": lists}
        assert acme.api().post("/v1/threads/save", step).status_code == 200
        assert acme.api().post("/v1/threads/read", {"thread_id": name}).status_code == status


@pytest.mark.parametrize(
    "line",
    [
        "evidence report @",
        "data verify-receipt @ --public-key @",
        "data verify-export @ --public-key @",
    ],
)
def test_a_command_does_not_read_a_huge_file_whole(stores, line, tmp_path):
    with (path := tmp_path / "huge").open("wb") as file:
        file.truncate(2**36)
    done = CliRunner().invoke(main, [*line.replace("@", str(path)).split(), "--json"])
    assert json.loads(done.stdout)["error"]["code"] == "too_large"
