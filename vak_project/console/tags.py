"""The template library `console`."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from erasure.reach import in_words
from lifecycle.catalog.models import Status
from lifecycle.ids import conversation_ref
from lifecycle.phrases import counted
from vak_project.console.names import person, through

register = template.Library()
register.filter("counted", counted)
register.filter("in_words", in_words)
register.filter("ref", conversation_ref)
register.filter("through", through)


@register.filter
def when(at: datetime | str, style: str = "minute") -> SafeString:
    """In UTC. The console's script rewrites it in the viewer's zone."""
    at = (datetime.fromisoformat(at) if isinstance(at, str) else at).astimezone(UTC)
    text = f"{at.day} {at:%b %Y, %H:%M} UTC"
    return format_html('<time datetime="{}" data-style="{}">{}</time>', at.isoformat(), style, text)


@register.filter
def people(identities: Iterable[str]) -> str:
    return ", ".join(map(person, identities))


@register.filter
def status_badge(status: str) -> SafeString:
    return format_html('<span class="badge is-{}">{}</span>', status, Status(status).label)


@register.filter
def marked(text: str, words: str) -> SafeString:
    """The text, escaped, with each of the words highlighted."""
    terms = sorted(set(re.findall(r"\w+", words)), key=len, reverse=True)
    if not terms:
        return format_html("{}", text)
    # Latin letters only: other scripts have words with no space between them.
    *pieces, rest = re.split(f"(?i)(?<![a-z])({'|'.join(terms)})(?![a-z])", text)
    pairs = zip(pieces[::2], pieces[1::2], strict=True)
    return format_html("{}{}", format_html_join("", "{}<mark>{}</mark>", pairs), rest)
