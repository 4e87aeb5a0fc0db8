"""Finding people by an outside identity, such as `email:ana@example.com` or a user id."""

import re
import unicodedata
from collections.abc import Collection
from uuid import UUID

from lifecycle import jsontext, sql
from lifecycle.keystore import database, fingerprints
from lifecycle.keystore.keys import KeySpec, open_keys, provide_keys
from lifecycle.keystore.models import KeyPurpose
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.models import Person

LONGEST_IDENTITY = 320
_LIVING = "SELECT id FROM lifecycle_person WHERE id = ANY(%s::uuid[]) AND erased_at IS NULL"
_PROFILES = "SELECT id, profile FROM lifecycle_person WHERE tenant_id = %s AND id = ANY(%s::uuid[])"
_EMAIL = re.compile(r"(?:email:\s*)?([^\s:@]+@[^\s:@]+\.[^\s:@]+)", re.IGNORECASE)


def normalise(identity: str) -> str:
    """One spelling for each identity. An email address is the same with or without its prefix."""
    identity = jsontext.check_text(identity, "person", LONGEST_IDENTITY)
    identity = unicodedata.normalize("NFC", identity)
    email = _EMAIL.fullmatch(identity)
    return f"email:{email[1].lower()}" if email else identity


def plain(identity: str) -> str:
    """As it is shown: an email address needs no prefix."""
    return identity.removeprefix("email:")


def find_person(tenant: TenantKeys, identity: str) -> UUID | None:
    print_ = _fingerprint(tenant, normalise(identity))
    return fingerprints.look_up([print_]).get(print_)


def person_by_id(tenant_id: UUID, text: str) -> UUID | None:
    """None unless the text is the id of one of the tenant's people."""
    try:
        return Person.objects.get(tenant_id=tenant_id, pk=UUID(text.strip())).id
    except (ValueError, Person.DoesNotExist):
        return None


def people_ever_named(tenant: TenantKeys, identity: str) -> list[UUID]:
    """Whoever has had this identity, erased people too."""
    return [*people_of_each(tenant, [normalise(identity)])]


def people_of_each(tenant: TenantKeys, identities: Collection[str]) -> dict[UUID, str]:
    """Whoever has had any of these normalised identities, with that identity."""
    prints = {_fingerprint(tenant, identity): identity for identity in identities}
    return {person_id: prints[print_] for print_, person_id in fingerprints.ever_named(prints)}


def reserve_person(tenant: TenantKeys, identity: str) -> UUID:
    """The id that this identity's person has, or will have, without storing the identity."""
    print_ = _fingerprint(tenant, normalise(identity))
    return fingerprints.claim_living(tenant.tenant_id, [print_])[print_]


def provide_person(tenant: TenantKeys, identity: str) -> UUID:
    identity = normalise(identity)
    return provide_people(tenant, [identity])[0][identity]


def provide_people(tenant: TenantKeys, identities: Collection[str]) -> tuple[dict[str, UUID], int]:
    """Find or create the person of each normalised identity. Also says how many were new."""
    prints = {identity: _fingerprint(tenant, identity) for identity in identities}
    ids = fingerprints.look_up(prints.values())
    # A fingerprint without its row is left by a crash or a restore. It keeps its id and key.
    # One whose person was erased gets a new person.
    if new := _without_person(prints, ids):
        with database.writing(tenant.tenant_id):
            ids |= fingerprints.claim_living(
                tenant.tenant_id, [prints[identity] for identity in new]
            )
            new_ids = [ids[prints[identity]] for identity in new]
            keys = provide_keys(tenant, [KeySpec(KeyPurpose.PERSON, one, one) for one in new_ids])
        Person.objects.bulk_create(
            (
                Person(
                    id=person_id,
                    tenant_id=tenant.tenant_id,
                    profile=key.seal(jsontext.encode({"identities": [identity]}), b"profile"),
                )
                for identity, person_id, key in zip(new, new_ids, keys, strict=True)
            ),
            ignore_conflicts=True,
        )
    return {identity: ids[one] for identity, one in prints.items()}, len(new)


def absent_people(tenant: TenantKeys, identities: Collection[str]) -> list[str]:
    """The normalised identities that `provide_people` would create a person for."""
    prints = {identity: _fingerprint(tenant, identity) for identity in identities}
    return _without_person(prints, fingerprints.look_up(prints.values()))


def _without_person(prints: dict[str, UUID], ids: dict[UUID, UUID]) -> list[str]:
    stored = {row[0] for row in sql.run(_LIVING, [list(ids.values())])}
    return sorted(identity for identity, one in prints.items() if ids.get(one) not in stored)


def identities_of(tenant: TenantKeys, person_ids: Collection[UUID]) -> dict[UUID, str]:
    """Each person's first identity. The caller has checked that its reader may see content."""
    keys = open_keys(tenant, person_ids)
    return {
        person_id: jsontext.decode(key.open(profile, b"profile"))["identities"][0]
        for person_id, profile in sql.run(_PROFILES, [tenant.tenant_id, list(person_ids)])
        for key in keys[person_id]
    }


def _fingerprint(tenant: TenantKeys, identity: str) -> UUID:
    return tenant.fingerprint(b"identity", identity.encode())
