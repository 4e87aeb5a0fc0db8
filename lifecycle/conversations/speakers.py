"""Working out whose turn a write is, and the key that it goes under."""

from uuid import UUID

from lifecycle.access.actor import Actor
from lifecycle.catalog.models import Participant, Place
from lifecycle.conversations.opening import Conversation
from lifecycle.errors import InvalidInput, NotAllowed
from lifecycle.keystore.keys import Key, KeySpec, provide_keys
from lifecycle.keystore.models import KeyPurpose
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import find_person, provide_person
from lifecycle.tenants.admission import lock_ancestors


def named_person(tenant: TenantKeys, identity: str | None, actor: Actor) -> UUID | None:
    """The person that a write names, created if new. A member can only be themselves."""
    if actor.person_id:
        if identity is not None and find_person(tenant, identity) != actor.person_id:
            raise NotAllowed("A member can write only as themselves.")
        return actor.person_id
    return None if identity is None else provide_person(tenant, identity)


def speaker(conversation: Conversation, identity: str | None, actor: Actor) -> UUID | None:
    """The person named, else the one in the metadata, else the only one. None is unattributed."""
    if named := named_person(conversation.tenant, identity, actor):
        return named
    if conversation.default_person_id:
        return conversation.default_person_id
    people = conversation.person_ids
    # An erased person's turns must not start to count as those of whoever is left.
    erased = Participant.objects.filter(node_id=conversation.id, erasure_id__isnull=False)
    if len(people) > 1 or erased.exists():
        raise InvalidInput(
            "Several people are in this conversation. Say whose turn it is in the "
            "Vak-Person header.",
            code="person_required",
            param="Vak-Person",
        )
    return people[0] if people else None


def present_key(conversation: Conversation, identity: str | None, actor: Actor) -> Key | None:
    """The speaker's key, if they have written here before. This creates nothing."""
    if identity is None or actor.person_id:
        person_id = speaker(conversation, identity, actor)
    elif (person_id := find_person(conversation.tenant, identity)) is None:
        return None
    # In a copy of a thread they have two, and the older is only for what was copied.
    newest_first = reversed(conversation.keys.values())
    return next((key for key in newest_first if key.person_id == person_id), None)


def key_spec(place: Place, node_id: UUID, person_id: UUID | None) -> KeySpec:
    return KeySpec(KeyPurpose.NODE, node_id, person_id, place.space_id, place.agent_id)


def join(tenant: TenantKeys, place: Place, node_id: UUID, person_id: UUID | None) -> Key:
    """Give a person their key in a node, inside the transaction of their first write."""
    lock_ancestors(place, [person_id] if person_id else [], growing=True)
    (key,) = provide_keys(tenant, [key_spec(place, node_id, person_id)])
    part = Participant(
        tenant_id=place.tenant_id, node_id=node_id, key_id=key.id, person_id=person_id
    )
    Participant.objects.bulk_create([part], ignore_conflicts=True)
    return key
