"""Commands for people, and for their requests to see or erase their data."""

from datetime import datetime
from pathlib import Path
from typing import Any

import click

from erasure import subjects
from erasure.models import IdentityCheck, SubjectKind, SubjectRequest
from erasure.reach import Target
from governance import people
from lifecycle.guests import passes
from lifecycle.ids import parse_id
from lifecycle.phrases import counted
from vak_project.cli.calls import Call, limit_option, reason_option, with_call
from vak_project.cli.erasures import preview_or_submit, with_confirmation, with_options
from vak_project.cli.exports import check_destination, finish, to_option
from vak_project.cli.names import name_of
from vak_project.documents.directory import LookupDocument, PersonDocument
from vak_project.documents.erasures import SubjectRequestDocument
from vak_project.documents.own import GuestLinkDocument
from vak_project.server.install import base_url

_DATE = click.DateTime(["%Y-%m-%d"])
_request_id = click.argument("request_id", metavar="ID")


def _line(person: people.Profile) -> str:
    number = counted(person.conversations, "conversation")
    return f"{person.id}  {number}  {', '.join(person.identities)}"


@click.group("people")
def people_() -> None:
    """Find people, and link their identities."""


@people_.command("list")
@limit_option
@with_call
def list_people(call: Call, limit: int) -> None:
    """List people, newest first."""
    ids = people.list_people(actor=call.actor).values_list("id", flat=True)[: limit or None]
    found = people.profiles(list(ids), actor=call.actor)
    call.show(PersonDocument.list_of(found, call.actor), [*map(_line, found)] or "There is nobody.")


@people_.command()
@click.argument("identity")
@with_call
def find(call: Call, identity: str) -> None:
    """Show who has an identity, and the erasures of whoever had it before."""
    found = people.look_up(identity, actor=call.actor)
    lines = [_line(found.person) if found.person else "Nobody has that identity."]
    lines += [f"Erased on {one.at:%Y-%m-%d} by request {one.request_id}." for one in found.erasures]
    call.show(LookupDocument.of(found, call.actor), lines)


@people_.command("guest-link")
@click.argument("identity")
@click.option("--expires-in", type=int, default=passes.SECONDS, show_default=True, help="Seconds.")
@with_call
def guest_link(call: Call, identity: str, expires_in: int) -> None:
    """Print a one-time link to a person's own pages. They need no account."""
    link = passes.make_link(identity, expires_in, actor=call.actor)
    url = base_url() + link.path
    call.show(GuestLinkDocument.of({"url": url, "expires_at": link.expires_at}, call.actor), url)


@people_.command()
@click.argument("identity")
@with_call
def add(call: Call, identity: str) -> None:
    """Add someone who hasn't spoken yet, so that a hold can name them."""
    added = people.add_person(identity, actor=call.actor)
    call.show(PersonDocument.of(added, call.actor), _line(added))


@people_.command()
@click.argument("person")
@click.argument("identity")
@with_call
def link(call: Call, person: str, identity: str) -> None:
    """Say that IDENTITY is PERSON's too. Their requests and holds then reach both."""
    linked = people.link_identity(call.scope(f"person:{person}").id, identity, actor=call.actor)
    call.show(PersonDocument.of(linked, call.actor), _line(linked))


@people_.command()
@click.argument("identity")
@with_call
def unlink(call: Call, identity: str) -> None:
    """Make an identity a person of its own again."""
    left = people.unlink_identity(call.scope(f"person:{identity}").id, identity, actor=call.actor)
    call.show(PersonDocument.of(left, call.actor), _line(left))


@click.group("subjects")
def subjects_() -> None:
    """Track people's requests to see or erase their data."""


def _show(call: Call, request: SubjectRequest) -> None:
    call.show_fields(SubjectRequestDocument.of(request, call.actor))


@subjects_.command("open")
@click.argument("kind", type=click.Choice(SubjectKind.values))
@click.argument("person")
@click.option("--reference", required=True, help="Your own, such as a ticket number.")
@click.option("--received", type=_DATE, help="Default: today.")
@click.option("--due", type=_DATE, help="Default: a month after it was received.")
@with_call
def open_(
    call: Call,
    kind: str,
    person: str,
    reference: str,
    received: datetime | None,
    due: datetime | None,
) -> None:
    """Record a request."""
    made = subjects.open_request(
        SubjectKind(kind),
        person,
        reference,
        received_on=received.date() if received else None,
        due_on=due.date() if due else None,
        actor=call.actor,
    )
    _show(call, made)
    if not people.get_profile(made.person_id, actor=call.actor).conversations:
        click.echo("Vak has no conversation of theirs. Check how the identity is spelt.", err=True)


@subjects_.command()
@_request_id
@with_call
def show(call: Call, request_id: str) -> None:
    """Show a request."""
    _show(call, subjects.get_subject_request(parse_id(request_id), actor=call.actor))


@subjects_.command("list")
@limit_option
@with_call
def list_requests(call: Call, limit: int) -> None:
    """List requests, newest first."""
    found = subjects.list_subject_requests(actor=call.actor)[: limit or None]
    call.show_table(
        SubjectRequestDocument.list_of(found, call.actor),
        ("id", "kind", "status", "due_on", "overdue", "reference", "person"),
        "There are none.",
        ({"person": name_of(one.scope, call).partition(":")[2]} for one in found),
    )


@subjects_.command()
@_request_id
@click.option("--method", type=click.Choice(IdentityCheck.values), required=True)
@with_call
def check(call: Call, request_id: str, method: str) -> None:
    """Record how the requester showed who they are."""
    _show(
        call, subjects.check_identity(parse_id(request_id), IdentityCheck(method), actor=call.actor)
    )


@subjects_.command()
@_request_id
@click.argument("date", type=_DATE, metavar="DATE")
@with_call
def due(call: Call, request_id: str, date: datetime) -> None:
    """Move its due date."""
    _show(call, subjects.set_due_date(parse_id(request_id), date.date(), actor=call.actor))


@subjects_.command()
@_request_id
@to_option
@with_call
def export(call: Call, request_id: str, path: Path | None) -> None:
    """Answer an access request with the person's export."""
    check_destination(path)
    finish(call, subjects.answer_with_export(parse_id(request_id), actor=call.actor).pk, path)


@subjects_.command()
@_request_id
@with_options
@with_confirmation
@with_call
def erase(
    call: Call, request_id: str, whole_conversations: bool, skip_kept: bool, **steps: Any
) -> None:
    """Answer an erasure request. The receipt completes it."""
    request = subjects.get_subject_request(parse_id(request_id), actor=call.actor)
    options = {"whole_conversations": whole_conversations, "skip_kept": skip_kept}
    preview_or_submit(
        call,
        lambda: Target(request.scope, **options),
        lambda _, digest: subjects.answer_with_erasure(
            request.id, digest, **options, actor=call.actor
        ),
        **steps,
    )


@subjects_.command()
@_request_id
@with_call
def complete(call: Call, request_id: str) -> None:
    """Say that the person has had their answer."""
    _show(call, subjects.complete(parse_id(request_id), actor=call.actor))


@subjects_.command()
@_request_id
@reason_option
@with_call
def refuse(call: Call, request_id: str, reason: str) -> None:
    """Refuse it."""
    _show(call, subjects.refuse(parse_id(request_id), reason, actor=call.actor))
