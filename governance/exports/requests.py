"""Asking for an export, and fetching its bundle."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery

from governance.coverage import standing
from governance.exports.audit import RECORD_KINDS
from governance.exports.bundles import add_bundle
from governance.holds import get_standing_hold
from governance.models import Export, ExportKind
from governance.own import ever_own
from lifecycle import hooks
from lifecycle.access.actor import Actor, Permission, Role
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.kinds import KEYLESS, Kind
from lifecycle.catalog.models import Node, Participant, State
from lifecycle.catalog.nodes import refuse_unreadable
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.errors import Conflict, InvalidInput, NotAllowed, NotFound
from lifecycle.ids import id_for
from lifecycle.journal.decisions import between_decisions
from lifecycle.keystore.inclusions import bundles_with, copied_into
from lifecycle.keystore.keys import KeySpec, open_keys, provide_keys, refuse_if_erased
from lifecycle.keystore.models import KeyPurpose
from lifecycle.keystore.root import TenantKeys
from lifecycle.objects import files
from lifecycle.runs.models import Run, RunKind, RunStatus


def request_export(scope: Scope, *, actor: Actor) -> Export:
    """What can be read in the scope. A person's is their access export: all of their own turns."""
    actor.require(Permission.EXPORT)
    if scope.kind.value in KEYLESS:
        actor.require(Permission.OVERSEE)
    elif scope.kind.is_node and not Node.objects.visible_to(actor).readable().filter(pk=scope.id):
        refuse_unreadable(scope.id, actor=actor)
    if not (scope.kind.is_node or actor.person_id in scope.ids()):
        actor.require(Permission.OVERSEE)
    return _start(ExportKind.DATA, *scope, within_id=actor.within, actor=actor)


def request_hold_export(hold_id: UUID, *, actor: Actor) -> Export:
    """Everything that a hold covers, with the trash, retracted items and earlier metadata."""
    return _start(ExportKind.HOLD, "hold", get_standing_hold(hold_id, actor=actor).id, actor=actor)


def request_audit_export(
    scope: Scope | None = None,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    kinds: Sequence[str] = (),
    actor: Actor,
) -> Export:
    actor.require(Permission.EXPORT)
    actor.require(Permission.OVERSEE)
    if not set(kinds) <= set(RECORD_KINDS):
        raise InvalidInput(f"The kinds of record are {', '.join(RECORD_KINDS)}.", param="kinds")
    if since and until and since >= until:
        raise InvalidInput("The range must start before it ends.", param="since")
    scope = scope or Scope(ScopeKind.TENANT, actor.tenant_id)
    return _start(
        ExportKind.AUDIT, *scope, since=since, until=until, record_kinds=list(kinds), actor=actor
    )


def list_exports(*, actor: Actor) -> QuerySet[Export]:
    """Newest first, each with its bundle's `state`, `size` and `expires_at`. Members see theirs."""
    exports = Export.objects.filter(tenant_id=actor.tenant_id).select_related("run")
    if not actor.can(Permission.OVERSEE):
        actor.require(Permission.EXPORT)
        exports = exports.filter(run__requested_by=actor.id, run__requested_role=actor.role)
        exports = exports.filter(within_id=actor.within) if actor.within else exports
    bundle = Node.objects.filter(pk=OuterRef("pk"))
    columns = {"state": "state", "size": "size", "expires_at": "due_at"}
    exports = exports.annotate(**{k: Subquery(bundle.values(v)) for k, v in columns.items()})
    return exports.order_by("-run__created_at", "-run_id")


def get_export(export_id: UUID, *, actor: Actor) -> Export:
    if export := list_exports(actor=actor).filter(pk=export_id).first():
        return export
    raise NotFound("No export has that id.")


def may_download(export: Export, *, actor: Actor) -> bool:
    """An audit export has no content, so an auditor may have it too."""
    is_evidence = export.kind == ExportKind.AUDIT and actor.role is Role.AUDITOR
    return is_evidence or actor.can(Permission.EXPORT)


def export_receipt(export_id: UUID, *, actor: Actor) -> str:
    return _completed(export_id, actor).signed


def download(export_id: UUID, *, actor: Actor) -> Iterator[bytes]:
    """The bundle's ZIP file, decrypted as it is taken. The download goes on the record."""
    export = _completed(export_id, actor)
    if not may_download(export, actor=actor):
        raise NotAllowed(f"Your role ({actor.role}) may not download this export.")
    keys = open_keys(TenantKeys(actor.tenant_id), [export_id])[export_id]
    refuse_if_erased([export_id])
    if export.state == State.TRASHED:
        raise NotAllowed("An identity in it was unlinked since. Export it again.", code="outdated")
    if not keys or _is_hidden(export):
        raise NotAllowed("This bundle, or something in it, is being erased.", code="fenced")
    if _outlasts_a_share(export, actor):
        raise NotAllowed("Something in it is no longer shared with you.", code="outdated")
    chunks = files.reading(actor.tenant_id, export_id, keys[0])
    log.record(actor, log.Fact(Event.EXPORT_DOWNLOADED, Kind.EXPORT, export_id))
    return chunks


def file_name(export: Export) -> str:
    return f"vak-{export.kind}-{export.run.created_at:%Y-%m-%d}-{export.pk.hex[-8:]}.zip"


def _completed(export_id: UUID, actor: Actor) -> Export:
    export = get_export(export_id, actor=actor)
    if export.run.status != RunStatus.COMPLETED:
        raise Conflict(f"That export is {export.run.status}.", code="not_ready")
    return export


def _is_hidden(export: Export) -> bool:
    """An erasure hides its scope from every read at once, and so must hide the copies of it."""
    tenant_id = export.tenant_id
    nodes = Node.objects.filter(tenant_id=tenant_id, erasure_id__isnull=False).stored()
    parts = Participant.objects.filter(tenant_id=tenant_id, erasure_id__isnull=False, erased=False)
    fenced = set(nodes.values_list("id", flat=True))
    key_ids = list(parts.values_list("key_id", flat=True))
    # No erasure can destroy what a hold covers, so counsel needn't wait for its fence to lift.
    held = export.kind == ExportKind.HOLD and standing(tenant_id).filter(pk=export.scope_id)
    return export.pk in fenced or (not held and export.pk in bundles_with(fenced, key_ids))


def _outlasts_a_share(export: Export, actor: Actor) -> bool:
    """A person's access export has only their own words, to which they keep their right."""
    if actor.can(Permission.OVERSEE) or export.scope_kind == ScopeKind.PERSON:
        return False
    copied = Node.objects.filter(id__among=copied_into(export.pk))
    others = copied.exclude(pk__in=ever_own(actor=actor).values("pk"))
    return others.exclude(pk__in=copied.visible_to(actor).readable().values("pk")).exists()


def _start(
    kind: ExportKind, scope_kind: str, scope_id: UUID, *, actor: Actor, **more: Any
) -> Export:
    tenant_id, export_id = actor.tenant_id, id_for(Export)
    with between_decisions(tenant_id):
        provide_keys(TenantKeys(tenant_id), [KeySpec(KeyPurpose.EXPORT, export_id)])
        bundle = add_bundle(tenant_id, export_id)
        run = Run.objects.create(
            id=export_id,
            tenant_id=tenant_id,
            kind=RunKind.EXPORT,
            created_at=bundle.created_at,
            requested_by=actor.id,
            requested_role=actor.role,
            requested_via=actor.via,
        )
        Export.objects.create(
            run=run,
            tenant_id=tenant_id,
            kind=kind,
            scope_kind=scope_kind,
            scope_id=scope_id,
            **more,
        )
        hooks.start_run(export_id)
        log.record(
            actor, log.Fact(Event.EXPORT_REQUESTED, scope_kind, scope_id, cause_id=export_id)
        )
    return get_export(export_id, actor=actor)
