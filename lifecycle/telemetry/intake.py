"""Taking OTLP's requests, as protobuf or JSON."""

import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from django.db import transaction
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from lifecycle import clock, jsontext, sql
from lifecycle.access.actor import Actor
from lifecycle.catalog.nodes import own_place
from lifecycle.errors import InvalidInput, NotAllowed, TooLarge
from lifecycle.jsontext import MOST_VALUES, Json
from lifecycle.telemetry.attributes import RUN, kept, kept_name
from lifecycle.telemetry.charges import charge_spans
from lifecycle.telemetry.models import Signal
from lifecycle.telemetry.sizes import has_more_fields
from lifecycle.tenants.admission import lock_ancestors

MOST_AT_ONCE = 10_000
LARGEST_BODY = 8 * 2**20
_MOST_OBJECTS = 250_000
# Half of a pair, as when a prompt was cut short. Nothing that isn't ASCII is kept anyway.
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_STATUS_ERROR = 2
# Each has four severity numbers, from 1 on.
_LEVELS = ("trace", "debug", "info", "warn", "error", "fatal")
_ADD = """
    WITH added AS (
        INSERT INTO lifecycle_tracerecord (
            tenant_id, space_id, agent_id, signal, created_at,
            trace_id, span_id, parent_id, run_id, name, failed, started_at, microseconds, attributes
        ) SELECT %s, %s, %s, %s, %s, r.* FROM jsonb_to_recordset(%s::jsonb) AS r(
            trace_id uuid, span_id text, parent_id text, run_id uuid, name text, failed bool,
            started_at timestamptz, microseconds int8, attributes jsonb
        ) ON CONFLICT DO NOTHING RETURNING 1
    ) SELECT count(*) FROM added
"""


@sql.retrying_deadlocks
def take(signal: Signal, body: bytes, *, is_json: bool, actor: Actor) -> int:
    """Store all or none, and give how many were new. A span that is sent again adds nothing."""
    if actor.agent_id is None:
        raise NotAllowed("Only an agent's token can send traces and logs.")
    if len(body) > LARGEST_BODY or (is_json and body.count(b"{") > _MOST_OBJECTS):
        raise TooLarge(
            f"Send at most {LARGEST_BODY >> 20} MiB, uncompressed, and {_MOST_OBJECTS:,} JSON "
            "objects. Make the exporter's batches smaller."
        )
    rows = _spans if signal is Signal.SPAN else _logs
    try:
        records = list(islice(rows(_parsed(signal, body, is_json)), MOST_AT_ONCE + 1))
    except (DecodeError, json_format.ParseError, ValueError, TypeError, OverflowError):
        # Their messages may quote the body.
        form = "JSON" if is_json else "protobuf"
        raise InvalidInput(
            f"That is not OTLP's {form} for {signal}s, or a span in it has no valid id.",
            code="malformed",
        ) from None
    if len(records) > MOST_AT_ONCE:
        raise TooLarge(f"Send at most {MOST_AT_ONCE:,} {signal}s at once.")
    place = own_place(actor)
    with transaction.atomic():
        lock_ancestors(place, growing=True)
        values = [*place, signal.value, clock.now(), jsontext.encode(records).decode()]
        added = int(sql.run(_ADD, values)[0][0])
        if signal is Signal.SPAN:
            charge_spans(records, place)
    return added


def _parsed(signal: Signal, body: bytes, is_json: bool) -> Any:
    request = ExportTraceServiceRequest() if signal is Signal.SPAN else ExportLogsServiceRequest()
    if not is_json:
        if has_more_fields(body, request.DESCRIPTOR, MOST_VALUES):
            raise TooLarge(
                f"Send at most {MOST_VALUES:,} fields. Make the exporter's batches smaller."
            )
        request.ParseFromString(body)
        return request
    body = _SURROGATE.sub(rb"\\u00", body)
    given = jsontext.parse_request(body)
    for one in given if isinstance(given, list) else [given]:
        if not isinstance(one, dict):
            raise TypeError
        part = json_format.ParseDict(one, type(request)(), ignore_unknown_fields=True)
        if one and not part.ByteSize() and any(one.values()):
            raise ValueError
        request.MergeFrom(part)  # type: ignore[arg-type]
    return request


def _spans(request: Any) -> Iterator[Json]:
    for source in request.resource_spans:
        common = kept(source.resource.attributes)
        for span in (span for scope in source.scope_spans for span in scope.spans):
            attributes = dict(common)
            for event in span.events:
                if error := kept(event.attributes).get("error"):
                    attributes["error"] = error
            attributes |= kept(span.attributes)
            if not (_hex(span.trace_id, 16) and _hex(span.span_id, 8)):
                raise ValueError
            yield _record(span, span.name, span.start_time_unix_nano, attributes) | {
                "parent_id": _hex(span.parent_span_id, 8),
                "failed": span.status.code == _STATUS_ERROR,
                "microseconds": max(span.end_time_unix_nano - span.start_time_unix_nano, 0) // 1000,
            }


def _logs(request: Any) -> Iterator[Json]:
    for source in request.resource_logs:
        common = kept(source.resource.attributes)
        for log in (log for scope in source.scope_logs for log in scope.log_records):
            attributes = common | kept(log.attributes)
            if 0 < log.severity_number <= 4 * len(_LEVELS):
                attributes["level"] = _LEVELS[(log.severity_number - 1) // 4]
            elif log.severity_text.lower() in _LEVELS:
                attributes["level"] = log.severity_text.lower()
            at = log.time_unix_nano or log.observed_time_unix_nano
            yield _record(log, log.event_name or attributes.get("event", ""), at, attributes) | {
                "parent_id": "",
                "failed": attributes.get("level") in ("error", "fatal"),
                "microseconds": 0,
            }


def _record(given: Any, name: str, nanoseconds: int, attributes: Json) -> Json:
    return {
        "trace_id": _hex(given.trace_id, 16) or None,
        "span_id": _hex(given.span_id, 8),
        "run_id": attributes.pop(RUN, None),
        "name": kept_name(name, attributes),
        "started_at": _EPOCH + timedelta(microseconds=nanoseconds // 1000)
        if nanoseconds
        else clock.now(),
        "attributes": attributes,
    }


def _hex(raw: bytes, size: int) -> str:
    """Empty unless it is valid. OTLP's JSON has hex, which protobuf's parser takes for base64."""
    if len(raw) == size * 3 // 2:
        with suppress(ValueError):
            raw = bytes.fromhex(b64encode(raw).decode())
    return raw.hex() if len(raw) == size and any(raw) else ""
