"""OTLP intake keeps figures and drops content."""

import gzip
import json

import pytest
from django.core.wsgi import get_wsgi_application
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from governance.retention import telemetry
from lifecycle import clock
from lifecycle.runs.requests import run_now
from lifecycle.telemetry import intake
from lifecycle.telemetry.models import TraceRecord
from lifecycle.telemetry.reading import get_trace
from lifecycle.tenants.models import Tenant
from tests.console.visitor import url, visit, words
from tests.runs.conftest import send_spans
from tests.support.factories import marker
from tests.support.install import sample
from tests.support.servers import serving


def stored():
    return str(list(TraceRecord.objects.values()))


def test_the_real_sdk_sends_a_runs_trace_and_none_of_its_text_is_kept(
    acme, plan, settings, monkeypatch
):
    run, secret = run_now(plan().id, actor=acme.owner), marker()
    settings.ALLOWED_HOSTS = ["127.0.0.1", "testserver"]
    with serving(get_wsgi_application()) as address:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", address)
        monkeypatch.setenv(
            "OTEL_EXPORTER_OTLP_HEADERS", f"Authorization=Bearer%20{acme.api().token}"
        )
        spans, logs = TracerProvider(shutdown_on_exit=False), LoggerProvider(shutdown_on_exit=False)
        spans.add_span_processor(
            SimpleSpanProcessor(OTLPSpanExporter(compression=Compression.Gzip))
        )
        logs.add_log_record_processor(SimpleLogRecordProcessor(OTLPLogExporter()))
        start = spans.get_tracer(secret).start_as_current_span
        with start("digest", attributes={"vak.run.id": str(run.id), "user.id": secret}):
            said = {
                "gen_ai.operation.name": "chat",
                "gen_ai.request.model": "small-1",
                "gen_ai.tool.name": f"write to {secret}",
                "gen_ai.input.messages": secret,
                "gen_ai.usage.input_tokens": 1200,
                "gen_ai.usage.cost": 0.0042,
            }
            with pytest.raises(KeyError), start(f"answer {secret}", attributes=said):
                raise KeyError(secret)
            logs.get_logger(secret).emit(body=secret, severity_number=SeverityNumber.ERROR)
        spans.shutdown(), logs.shutdown()

    root, child = acme.api("auditor").get(f"/v1/runs/{run.id}/spans").json()["data"]
    assert (child["name"], child["parent_id"], child["failed"]) == (
        "chat small-1",
        root["span_id"],
        True,
    )
    assert child["attributes"].items() >= {"error": "KeyError", "cost_micros": 4200}.items()
    (log,) = acme.api().get(f"/v1/logs?trace={root['trace_id']}&failed=true").json()["data"]
    assert log["attributes"]["level"] == "error"
    assert secret not in stored()
    page = words(visit(acme, "operator").get(url("run", run.id)))
    assert "1,200 input tokens · 0.0042 USD" in page
    assert acme.api("agent2").get("/v1/traces").json()["data"] == []


@pytest.mark.parametrize(
    ("name", "spans", "prompt"),
    [
        ("tracesage/anthropic_client.json", 2, "Explain MCP"),
        ("agent-prism/rag_earnings_agent.json", 18, "revenue"),
        ("agent-prism/smol_deep_research_agent.json", 8, "messages"),
        ("sideseat/traces-vercel.lines5-13.jsonl", 54, "Jane Doe"),
    ],
)
def test_recorded_traces_arrive_once_without_their_prompts(acme, name, spans, prompt):
    text = sample(f"otlp/{name}").read_text()
    bodies = (
        [json.loads(line)["data"] for line in text.splitlines()]
        if name.endswith("l")
        else [text.encode()]
    )
    for body in bodies * 2:
        assert acme.api().post("/v1/traces", body).status_code == 200

    assert (TraceRecord.objects.count(), prompt in text, prompt in stored()) == (spans, True, False)
    traces = [
        get_trace(one, actor=acme.owner) for one in {r.trace_id for r in TraceRecord.objects.all()}
    ]
    assert sum(len(one.bars) for one in traces) == spans
    assert any(one.spent.get("input_tokens") for one in traces)


def test_a_waterfall_puts_each_span_under_its_parent_and_survives_a_loop(acme):
    def span(parent, start, end):
        times = {"startTimeUnixNano": start * 10**9, "endTimeUnixNano": end * 10**9}
        return {"parentSpanId": f"{parent:016x}", **times}

    spans = (
        span(0, 1, 11),
        span(1, 6, 11),
        span(1, 1, 3),
        span(3, 8, 9),
        span(6, 2, 3),
        span(5, 3, 4),
    )
    bars = get_trace(send_spans(acme, *spans), actor=acme.owner).bars

    assert [(bar.span.name[-1], bar.depth) for bar in bars] == [
        *zip("134256", (0, 1, 2, 1, 0, 1), strict=True)
    ]
    assert (bars[3].offset, bars[3].width) == (50, 50)


def test_what_is_malformed_or_too_large_stores_nothing(acme, monkeypatch):
    monkeypatch.setattr(intake, "MOST_AT_ONCE", 2)
    good = {"traceId": "a" * 32, "spanId": "b" * 16}

    def holding(*spans):
        return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}

    for body, encoding, code in (
        (holding(good, good | {"spanId": "abcd"}), "identity", "malformed"),
        (holding(good, {"name": "no id"}), "identity", "malformed"),
        (holding(good | {"startTimeUnixNano": "soon"}), "identity", "malformed"),
        ({"data": holding(good)}, "identity", "malformed"),
        (holding(good | {"traceId": "0" * 32}), "identity", "malformed"),
        (
            holding(good | {"attributes": [{"value": {"doubleValue": 10**400}}]}),
            "identity",
            "malformed",
        ),
        ([{}] * 250_001, "identity", "too_large"),
        ({"resourceSpans": 3}, "identity", "malformed"),
        (holding(good, good, good), "identity", "too_large"),
        (gzip.compress(b"{}")[:-6], "gzip", "malformed"),
        (gzip.compress(bytes(40 * 2**20)), "gzip", "too_large"),
    ):
        answer = acme.api().post("/v1/traces", body, Content_Encoding=encoding)
        assert answer.json()["error"]["code"] == code
    assert not TraceRecord.objects.exists()


def test_they_end_by_size_by_age_and_with_their_agent(acme, later, monkeypatch):
    monkeypatch.setattr(telemetry, "MOST_RECORDS", 4)
    send_spans(acme, {}, {}, {})
    later(days=10)
    send_spans(acme, {}, agent="agent2")
    newer = send_spans(acme, {})
    Tenant.objects.update(expiry_paused_at=clock.now())
    acme.settle()
    Tenant.objects.update(expiry_paused_at=None)
    assert [one.name for one in TraceRecord.objects.order_by("id")] == [
        "step2",
        "step3",
        "step1",
        "step1",
    ]

    later(days=5)
    assert TraceRecord.objects.count() == 2
    acme.erase("agent:agent2")
    assert TraceRecord.objects.get().trace_id == newer


@pytest.mark.parametrize(
    ("key", "text", "kept"),
    [
        ("gen_ai.request.model", "C:\\Users\\jane\\small.gguf", {"model": "small.gguf"}),
        ("gen_ai.request.model", "small-1@20240620", {"model": "small-1@20240620"}),
        ("gen_ai.request.model", "jane@mail.example", {}),
        ("error.type", "tel:415-555-0100", {}),
        ("gen_ai.prompt", "cut in an emoji \ud83d", {}),
    ],
)
def test_a_value_is_kept_only_in_the_form_of_its_kind(acme, key, text, kept):
    send_spans(acme, {"attributes": [{"key": key, "value": {"stringValue": text}}]})
    assert TraceRecord.objects.get().attributes == kept
