"""Commands for retention labels and the tenant's governance settings."""

from collections.abc import Iterator
from typing import Any

import click

from governance.retention import labels as stored
from governance.retention.changes import Attach, Change, Save, make_change, preview_change
from governance.retention.outlook import Outlook, outlook
from governance.retention.rules import RuleClass, Rules, class_of_kind, describe, parse_rules
from governance.retention.settings import change_settings, settings_of
from lifecycle.errors import NotFound
from lifecycle.phrases import counted
from vak_project.cli.calls import Call, Command, with_call, yes_option
from vak_project.cli.names import name_of
from vak_project.documents import retention as d
from vak_project.documents.directory import TenantDocument

_label = click.argument("label")
_scope = click.option("--scope", metavar="KIND:ID", required=True)


def _with_confirmation(command: Command) -> Command:
    preview = click.option("--preview", "preview_only", is_flag=True, help="Only show its impact.")
    confirm = click.option("--confirm", metavar="DIGEST", help="Needed if it shortens anything.")
    return preview(confirm(command))


def _with_rules(command: Command) -> Command:
    rule = click.option(
        "--rule",
        "rules",
        metavar="CLASS:FIELD=VALUE,...",
        multiple=True,
        help="Such as conversation:retain_for=30d,delete_after=1y,on_expiry=review. The classes "
        f"are {', '.join(RuleClass.values)}.",
    )
    return rule(click.option("--description")(_with_confirmation(command)))


@click.group()
def labels() -> None:
    """Say how long things are kept. A label goes by its name or its id."""


@labels.command("list")
@with_call
def list_(call: Call) -> None:
    """List the labels, with their rules."""
    found, lines = stored.list_labels(actor=call.actor), []
    for label in found:
        lines.append(f"{label.name}{' (locked)' * bool(label.locked_at)}  {label.id}")
        lines += [f"  {one.label}: {describe(rule)}" for one, rule in label.rules.items()]
    call.show(d.LabelDocument.list_of(found, call.actor), lines)


@labels.command()
@click.argument("name")
@_with_rules
@with_call
def create(call: Call, name: str, rules: list[str], description: str | None, **steps: Any) -> None:
    """Make a label. It does nothing until it is attached."""
    _change(call, Save(None, name, description or "", _parsed(rules)), **steps)


@labels.command()
@_label
@click.option("--name", help="A new name.")
@click.option(
    "--drop", type=click.Choice(RuleClass.values), multiple=True, help="Remove this rule."
)
@_with_rules
@with_call
def edit(
    call: Call,
    label: str,
    name: str | None,
    drop: list[str],
    rules: list[str],
    description: str | None,
    **steps: Any,
) -> None:
    """Change a label. Each --rule replaces the rule of its class, and the others stay."""
    old = stored.find_label(label, actor=call.actor)
    kept = {one: rule for one, rule in old.rules.items() if one not in drop}
    about = old.description if description is None else description
    new = Save(old.id, old.name if name is None else name, about, kept | _parsed(rules))
    _change(call, new, **steps)


@labels.command()
@_label
@_scope
@click.option("--break", "breaks", is_flag=True, help="Stop the labels above it from counting.")
@_with_confirmation
@with_call
def attach(call: Call, label: str, scope: str, breaks: bool, **steps: Any) -> None:
    """Give a tenant, space, agent or single item a label, in place of any that it has."""
    label_id = stored.find_label(label, actor=call.actor).id
    _change(call, Attach(call.scope(scope), label_id, breaks), **steps)


@labels.command()
@_scope
@_with_confirmation
@with_call
def detach(call: Call, scope: str, **steps: Any) -> None:
    """Take a scope's label off."""
    if stored.attached_to((within := call.scope(scope)).id) is None:
        raise NotFound("That has no label of its own. `labels effective` shows what it inherits.")
    _change(call, Attach(within, None), **steps)


@labels.command()
@_label
@yes_option
@with_call
def lock(call: Call, label: str, yes: bool) -> None:
    """Lock a label for good, so that nobody can shorten it, take it off or delete it."""
    label_id = stored.find_label(label, actor=call.actor).id
    call.make_sure("LOCK", yes=yes)
    call.show(
        d.LabelDocument.of(stored.lock_label(label_id, actor=call.actor), call.actor), "Locked."
    )


@labels.command()
@_label
@with_call
def delete(call: Call, label: str) -> None:
    """Delete a label that is attached to nothing."""
    label_id = stored.find_label(label, actor=call.actor).id
    stored.delete_label(label_id, actor=call.actor)
    call.show({"id": label_id, "deleted": True}, "Deleted.")


@labels.command()
@click.option("--scope", metavar="KIND:ID", help="Default: the tenant.")
@with_call
def effective(call: Call, scope: str | None) -> None:
    """Show what applies to a scope, and the chain of labels that it comes from."""
    named = f"tenant:{call.actor.tenant_id}" if scope is None else scope
    found = stored.effective_policy(call.scope(named), actor=call.actor)
    document = d.EffectiveDocument.of(found, call.actor)
    lines = [
        f"{name_of(link.scope, call)} has {step['label']}"
        + " (breaks inheritance)" * step["breaks"]
        + " (cut off)" * (not step["in_force"])
        for link, step in zip(found.chain, document["chain"], strict=True)
    ]
    lines += [f"  {one.label}: {describe(policy)}" for one, policy in found.policies.items()]
    call.show(document, lines)


@labels.command()
@click.option("--scope", metavar="KIND:ID")
@with_call
def expiring(call: Call, scope: str | None) -> None:
    """Show what falls due in 7, 30 and 90 days."""
    found = outlook(None if scope is None else call.scope(scope), actor=call.actor)
    call.show(d.OutlookDocument.of(found, call.actor), _outlook_lines(found))


@click.command()
@click.option("--cooling-days", type=int, help="The least wait after a change makes something due.")
@click.option("--offboarding-days", type=int, help="How long an offboarding tenant can export.")
@click.option("--disclose-holds/--hide-holds", default=None, help="Whether members are told.")
@click.option(
    "--members-erase/--members-ask",
    default=None,
    help="Whether they can erase their own data at once.",
)
@with_call
def retention(call: Call, **settings: Any) -> None:
    """Show or change the tenant's governance settings."""
    changes = any(value is not None for value in settings.values())
    tenant = (
        change_settings(**settings, actor=call.actor) if changes else settings_of(actor=call.actor)
    )
    call.show(
        TenantDocument.of(tenant, call.actor),
        [
            f"What a change makes due waits at least {counted(tenant.cooling_days, 'day')}.",
            f"An offboarding waits {counted(tenant.offboarding_days, 'day')}.",
            f"Members are {'' if tenant.disclose_holds else 'not '}told of holds.",
            f"Members {'can' if tenant.members_erase else 'ask a steward to'} erase their data.",
        ],
    )


def _parsed(rules: list[str]) -> Rules:
    given = []
    for text in rules:
        rule_class, _, fields = text.partition(":")
        pairs = [field.strip().partition("=") for field in fields.split(",") if field.strip()]
        given.append({"class": rule_class.strip(), **{name: value for name, _, value in pairs}})
        if len(given[-1]) <= len(pairs):
            raise click.UsageError("Give each field of a rule once.")
    return parse_rules(given)


def _change(call: Call, change: Change, *, preview_only: bool, confirm: str | None) -> None:
    if preview_only or (confirm is None and call.can_ask):
        preview = preview_change(change, actor=call.actor)
        classes = ", ".join(one.label.lower() for one in preview.shortens)
        sooner = counted(preview.outlook.sooner, "item")
        lines = [
            f"This shortens: {classes}. {sooner} would end sooner."
            if classes
            else "This shortens nothing."
        ]
        lines += _outlook_lines(preview.outlook)
        lines += [f"To go ahead, add: --confirm {preview.confirm_digest}"] * preview_only
        if preview_only or classes:
            call.show(d.ChangePreviewDocument.of(preview, call.actor), lines)
        if preview_only:
            return
        if classes:
            call.make_sure("SHORTEN")
        confirm = preview.confirm_digest
    made = make_change(change, confirm, actor=call.actor)
    if isinstance(change, Save):
        label = stored.find_label(str(made), actor=call.actor)
        call.show(d.LabelDocument.of(label, call.actor), f"Saved {label.name}.")
        return
    found = stored.effective_policy(change.scope, actor=call.actor)
    kind = change.scope.kind
    own = class_of_kind(kind) if kind.is_node else RuleClass.CONVERSATION
    now = describe(found.policies[own])
    call.show(d.EffectiveDocument.of(found, call.actor), f"Done. {own.label} there: {now}")


def _outlook_lines(found: Outlook) -> Iterator[str]:
    for one in found.horizons:
        yield (
            f"Within {one.days} days: {one.erase:,} erased, {one.archive:,} archived, "
            f"{one.review:,} to review, {one.held:,} kept by a hold."
        )
    older = found.active_with_older_messages
    yield f"Still in use, with messages older than their label allows: {older:,}."


COMMANDS = [labels, retention]
