"""Deleting one item, which hides it. Its bytes end with the conversation."""

from uuid import UUID

from django.db.models import F

from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.audit.events import Event
from lifecycle.catalog.models import Node
from lifecycle.catalog.replays import RETRY_WINDOW
from lifecycle.catalog.states import facts_about
from lifecycle.conversations.models import Retraction
from lifecycle.conversations.opening import open_for_writing
from lifecycle.conversations.reading import find_item, items_with_id
from lifecycle.errors import Conflict, NotAllowed
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.people.links import with_linked
from lifecycle.tenants.admission import admit
from lifecycle.threads.log import open_log


class ItemRetracted(Entry, tag="item.retracted"):
    node_id: UUID
    item_ref: str

    def apply(self, to: Applying) -> None:
        nodes = Node.objects.filter(pk=self.node_id).stored()
        if not nodes:
            return
        _, made = Retraction.objects.get_or_create(
            tenant_id=to.tenant_id,
            node_id=self.node_id,
            item_ref=self.item_ref,
            defaults={"at": to.at},
        )
        if made:
            to.audit(*facts_about(nodes, Event.RETRACTED))
            nodes.update(retracted=F("retracted") + 1, revision=F("revision") + 1, index_due=True)


def retract_item(node_id: UUID, item_id: str, *, is_retry: bool = False, actor: Actor) -> UUID:
    """A retry that follows a retraction of the same id does nothing, in case that id repeats."""

    def check() -> ItemRetracted | None:
        conversation = open_for_writing(node_id, actor=actor)
        admit(conversation.states)
        if is_retry:
            refs = [found.ref for found in items_with_id(conversation, item_id)]
            recent = Retraction.objects.filter(node_id=node_id, at__gt=clock.now() - RETRY_WINDOW)
            if recent.filter(item_ref__in=refs).exists():
                return None
        found = find_item(conversation, item_id)
        if open_log(conversation):
            raise Conflict(
                "The agent's checkpoints would still have this message. Delete the whole "
                "conversation instead.",
                code="in_checkpoints",
            )
        if actor.person_id:
            (entry,) = conversation.entries(found.position, found.position + 1)
            if conversation.person_of(entry) not in with_linked([actor.person_id]):
                raise NotAllowed("A member can delete only items of their own turns.")
        return ItemRetracted(node_id, found.ref)

    decide(actor, check)
    return node_id
