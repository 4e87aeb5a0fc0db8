"""What is kept of a span or a log. Traces carry prompts, so whatever isn't listed is dropped."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from uuid import UUID

RUN = "run"
_CODES = {
    "service": ("service.name",),
    "operation": ("gen_ai.operation.name", "openinference.span.kind"),
    "provider": ("gen_ai.provider.name", "gen_ai.system", "llm.provider"),
    "model": ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name"),
    "tool": ("gen_ai.tool.name", "tool.name", "ai.toolCall.name"),
    "error": ("error.type", "exception.type"),
    "event": ("event.name",),
    "database": ("db.system.name", "db.system"),
    "method": ("http.request.method", "http.method"),
}
_COUNTS = {
    "input_tokens": (
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.prompt_tokens",
        "llm.token_count.prompt",
    ),
    "output_tokens": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
    ),
    "http_status": ("http.response.status_code", "http.status_code"),
}
_OTHERS = {"cost_micros": ("gen_ai.usage.cost", "llm.cost.total"), RUN: ("vak.run.id",)}
_KEPT_AS = {key: name for name, keys in (_CODES | _COUNTS | _OTHERS).items() for key in keys}
# These fit no sentence, email address, URL or path.
_CODE = re.compile(r"[A-Za-z][\w.-]{0,99}", re.ASCII)
_MODEL = re.compile(r"[A-Za-z][\w.:-]{0,90}(@\d{1,8})?", re.ASCII)
_NAME = re.compile(r"[A-Za-z_][\w.:<>-]{0,99}", re.ASCII)
_LARGEST = 10**12
# Their spans may repeat the totals of the calls under them.
_WRAPPERS = ("invoke_agent", "AGENT", "CHAIN")
_SPENT = ("input_tokens", "output_tokens", "cost_micros")


def kept(attributes: Iterable[Any]) -> dict[str, Any]:
    """Under Vak's own names, and only if the value has the form that its name calls for."""
    found: dict[str, Any] = {}
    for one in attributes:
        if (name := _KEPT_AS.get(one.key)) and (kind := one.value.WhichOneof("value")):
            with suppress(ValueError, TypeError, OverflowError):
                found[name] = _checked(name, getattr(one.value, kind))
    return found


def kept_name(given: str, attributes: dict[str, Any]) -> str:
    """A name that isn't one identifier may quote a prompt, so it is made from the attributes."""
    if _NAME.fullmatch(given):
        return given
    verb = attributes.get("operation") or attributes.get("method") or attributes.get("database")
    return " ".join(filter(None, [verb, attributes.get("tool") or attributes.get("model")]))


def spent_by(attributes: dict[str, Any]) -> dict[str, int]:
    """A span's own tokens and cost."""
    if attributes.get("operation") in _WRAPPERS:
        return {}
    return {name: attributes[name] for name in _SPENT if name in attributes}


def _checked(name: str, value: Any) -> str | int:
    if name == RUN:
        return str(UUID(str(value)))
    if name == "model":  # It may be a path on someone's own machine.
        if _MODEL.fullmatch(last := re.split(r"[/\\]", value)[-1]):
            return last
    elif name in _CODES:
        if _CODE.fullmatch(value):
            return str(value)
    elif 0 <= (number := round(float(value) * (1 if name in _COUNTS else 10**6))) <= _LARGEST:
        return number
    raise ValueError
