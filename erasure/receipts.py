"""Composing, fetching and checking receipts."""

from datetime import UTC, datetime, timedelta
from hashlib import sha256
from uuid import UUID

from django.conf import settings

from erasure.models import ErasureRequest, Receipt, RequestStatus
from erasure.preview import BACKUPS, OUTSIDE_REACH
from erasure.requests import get_request
from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.catalog.models import Node
from lifecycle.errors import Conflict
from lifecycle.ids import conversation_ref
from lifecycle.jsontext import Json
from lifecycle.keystore import signing
from lifecycle.keystore.models import Tombstone
from lifecycle.tenants.models import Tenant

VERSION = 1


def index_key_deadline(request: ErasureRequest, erased_at: datetime) -> datetime:
    return erased_at + timedelta(days=30 if request.by_policy else 1)


def erased_node_ids(request_id: UUID) -> list[UUID]:
    """From the key store's tombstones, which no restore of the database can take back."""
    stones = Tombstone.objects.filter(request_id=request_id, kind="node")
    return sorted(stones.values_list("subject_id", flat=True))


def compose(request: ErasureRequest, outcome: RequestStatus) -> str:
    """The signed receipt of a request whose stores are all verified, as canonical JSON."""
    assert request.committed_at
    erased_ids = [conversation_ref(one) for one in erased_node_ids(request.id)]
    receipt: Json = {
        "version": VERSION,
        "id": str(request.id),
        "tenant": {
            "id": str(request.tenant_id),
            "name": Tenant.objects.get(pk=request.tenant_id).name,
        },
        "scope": str(request.scope or request.scope_kind),
        "cause": request.cause,
        "outcome": outcome.value,
        "stopped_by_holds": request.hold_ids,
        "confirm_digest": request.confirm_digest,
        "requested": _act(
            request.created_at, request.requested_by, request.requested_role, request.requested_via
        ),
        "approved": _act(
            request.approved_at, request.approved_by, request.approved_role, request.approved_via
        ),
        "keys_destroyed_at": _time(request.committed_at),
        "issued_at": _time(clock.now()),
        "erased": request.erased,
        "erased_by_class": {"record": request.erased["conversations"]},
        "erased_ids": erased_ids,
        "erased_ids_sha256": sha256("".join(f"{one}\n" for one in erased_ids).encode()).hexdigest(),
        "stores": {
            check.store: {
                "status": check.status,
                "detail": check.detail,
                "checked_at": _time(check.checked_at),
            }
            for check in request.checks.all()
        },
        "outside_reach": {"processors": [], "note": OUTSIDE_REACH},
        "backups": {"holding_ciphertext": [], "note": BACKUPS},
        "limits": _limits(request, request.committed_at),
        "public_key_sha256": signing.public_key_digest(),
    }
    return signing.canonical({"receipt": receipt, "signature": signing.sign(receipt)}).decode()


def get_receipt(subject_id: UUID, *, actor: Actor) -> Receipt:
    """By the request's id, or by the id of what it erased."""
    erased = Node.objects.visible_to(actor).filter(pk=subject_id)
    request_id = erased.values_list("erasure_id", flat=True).first() or subject_id
    request = get_request(request_id, actor=actor)
    if receipt := Receipt.objects.filter(request=request).first():
        return receipt
    raise Conflict(f"That request has no receipt: it is {request.status}.", code="no_receipt")


def verify_receipt(signed: bytes, public_pem: bytes) -> Json:
    """Give the receipt if its signature holds. This needs no database."""
    return signing.verify(signed, "receipt", public_pem)


def _limits(request: ErasureRequest, erased_at: datetime) -> list[Json]:
    """Whatever falls short of "nobody can read it again", each with its end if it has one."""
    limits: list[tuple[str, datetime | None, str]] = [
        (
            "index_key",
            index_key_deadline(request, erased_at),
            "Until the search index's key is replaced, someone with that key and an old copy of "
            "the database could test whether a given word appeared. If Vak is stopped on the "
            "date, it replaces the key when it next runs.",
        ),
        (
            "tombstone",
            None,
            "A record stays that this existed: its id, its dates, its agent and space, and who "
            "took part. Those people's identities are kept apart, and were not erased.",
        ),
        (
            "import_fingerprint",
            None,
            "If it was imported, a keyed fingerprint of the whole imported record stays, so that "
            "importing the same file again doesn't bring it back.",
        ),
        (
            "key_store_copies",
            None,
            "A copy of the key store made outside Vak before the erasure is beyond Vak's reach.",
        ),
    ]
    if settings.KEYSTORE_RETENTION_DAYS is not None:
        limits.append(
            (
                "key_store_retention",
                erased_at + timedelta(settings.KEYSTORE_RETENTION_DAYS),
                "The key store's own log, old pages and backups may hold the keys until their "
                "retention ends, which its operator has stated.",
            )
        )
    return [{"code": code, "ends_at": _time(end), "text": text} for code, end, text in limits]


def _act(at: datetime | None, by: UUID | None, role: str, via: str) -> Json:
    return {"at": _time(at), "by": by and str(by), "role": role, "via": via}


def _time(at: datetime | None) -> str | None:
    return at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if at else None
