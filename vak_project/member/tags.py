"""The template library `member`."""

from typing import Any

from django import template

register = template.Library()

_STATES = {
    **dict.fromkeys(("open", "idle", "sealed", "active"), "Current"),
    "candidate": "In review",
    **dict.fromkeys(("verified", "shared"), "Approved"),
    "acked": "Read",
    **dict.fromkeys(("queued", "prepared", "planned", "claimed"), "Waiting"),
    "attempting": "Being sent",
    "dead_lettered": "Not delivered",
    "settled": "Finished",
    "scrubbed": "Finished and cleared away",
    "expired": "Being cleared away",
    "removed": "Cleared away",
    "enabled": "On",
    "disabled": "Off",
    "completed": "Done",
    "abandoned": "Cut off",
    "viewer": "Can read",
    "commenter": "Can comment",
    "editor": "Can edit",
}
# A member isn't told what blocked one.
_DELETIONS = {
    "previewed": "Waiting for an admin",
    "completed": "Deleted",
    "blocked": "Not deleted",
    "cancelled": "Not deleted",
}
_TERMS = (
    ("artifacts", "pieces of work"),
    ("artifact", "piece of work"),
    ("dispatches to", "calls to the AI provider"),
    ("dispatch to", "call to the AI provider"),
    ("execution", "command"),
    ("environment", "workspace"),
    ("inbox entries", "messages for you"),
    ("inbox entry", "message for you"),
    ("commitment", "promise"),
)
_DIFF = {"+": "added", "-": "removed", "@": "quiet"}


@register.filter
def plain_state(state: str) -> str:
    return _STATES.get(state, state.replace("_", " ").capitalize())


@register.filter
def plainly(text: str) -> str:
    """Vak's own counts and lists, in the words of these pages."""
    for term, words in _TERMS:
        text = text.replace(term, words)
    return text


@register.filter
def plain_deletion(status: str) -> str:
    return _DELETIONS.get(status, "Being deleted")


@register.filter
def diff_lines(diff: str) -> list[tuple[str, str]]:
    """Its first two lines only name the versions."""
    return [(_DIFF.get(line[:1], ""), line) for line in diff.split("\n")[2:-1]]


@register.simple_tag(takes_context=True)
def page_link(context: Any, name: str, number: int) -> str:
    query = context.request.GET.copy()
    query[name or "page"] = number
    return f"?{query.urlencode()}"
