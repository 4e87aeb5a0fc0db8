"""Binding a space to a folder on a machine. Only a promotion ever writes there."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

import msgspec

from lifecycle.access.actor import Actor, Permission, Via
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.errors import Conflict, NotFound
from lifecycle.ids import new_id
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.jsontext import check_text
from lifecycle.keystore.notes import open_value, seal_value
from lifecycle.tenants.directory import find_space
from lifecycle.tenants.machines import git_state, this_machine
from lifecycle.tenants.models import LONGEST_NAME, Binding, Space, SpaceState
from lifecycle.tenants.states import move

LONGEST_PATH = 4096


class Folder(msgspec.Struct):
    machine: str
    path: str
    # As the machine reported it when binding, such as "main at 1f2e3d4".
    git: str = ""
    # `bind` sets this. Anyone else could name any path on the server.
    from_shell: bool = False


class BoundFolder(NamedTuple):
    id: UUID
    machine: str
    path: str
    git: str
    trusted: bool
    bound_at: datetime
    # Whether the shell bound it on this machine, so that the server may reach it for a user.
    is_local: bool


class BindingSet(Entry, tag="space.binding"):
    space_id: UUID
    binding_id: UUID
    event: Event
    # None removes it.
    sealed: bytes | None = None

    def apply(self, to: Applying) -> None:
        space = Space.objects.filter(pk=self.space_id).first()
        if space is None:
            return
        binding = Binding.objects.filter(pk=self.binding_id)
        if self.event is Event.SPACE_TRUSTED:
            binding.update(trusted=True)
        elif self.sealed is None:
            binding.delete()
        else:
            fields = {"tenant_id": to.tenant_id, "space": space, "bound_at": to.at}
            Binding.objects.update_or_create(
                id=self.binding_id, defaults={**fields, "sealed": self.sealed}
            )
        to.audit(Fact(self.event, "space", space.id, space_id=space.id))
        trust = set(space.bindings.values_list("trusted", flat=True))
        if space.state != SpaceState.ARCHIVED:
            bound = SpaceState.ACTIVE if True in trust else SpaceState.BOUND
            move(to, Space, space.id, bound if trust else SpaceState.DETACHED)


def bindings_of(space: Space, *, actor: Actor) -> list[BoundFolder]:
    actor.require(Permission.OVERSEE)
    return [
        BoundFolder(
            row.id,
            folder.machine,
            folder.path,
            folder.git,
            row.trusted,
            row.bound_at,
            folder.from_shell and folder.machine == this_machine(),
        )
        for row in space.bindings.order_by("bound_at")
        if (folder := open_value(space.tenant_id, space.id, "binding", row.sealed, Folder))
    ]


def current_bindings(space: Space, *, actor: Actor) -> list[BoundFolder]:
    """A local folder has its git state of this moment. Any other has what it last reported."""
    return [
        one._replace(git=git_state(Path(one.path))) if one.is_local else one
        for one in bindings_of(space, actor=actor)
    ]


def bind(name: str, folder: Folder, *, actor: Actor) -> Space:
    """A machine has one folder for a space. A different folder has to be trusted again."""
    actor.require(Permission.MANAGE_AGENTS)
    folder = Folder(
        check_text(folder.machine, "machine", LONGEST_NAME),
        check_text(folder.path, "path", LONGEST_PATH),
        folder.git and check_text(folder.git, "git", LONGEST_PATH),
        from_shell=actor.via is Via.CLI,
    )

    def check() -> BindingSet:
        space = find_space(name, actor=actor)
        if space.state == SpaceState.ARCHIVED or space.erasure_id:
            raise Conflict("This space is archived or being erased.", code="wrong_state")
        earlier = _on_machine(space, folder.machine, actor)
        if earlier and earlier.path != folder.path:
            raise Conflict(
                f"On {folder.machine} this space has another folder. Unbind that first.",
                code="already_bound",
            )
        sealed = seal_value(space.tenant_id, space.id, "binding", folder)
        return BindingSet(space.id, earlier.id if earlier else new_id(), Event.SPACE_BOUND, sealed)

    return Space.objects.get(pk=decide(actor, check).space_id)


def trust(name: str, machine: str, *, actor: Actor) -> Space:
    return _change(name, machine, Event.SPACE_TRUSTED, actor)


def unbind(name: str, machine: str, *, actor: Actor) -> Space:
    return _change(name, machine, Event.SPACE_UNBOUND, actor)


def _change(name: str, machine: str, event: Event, actor: Actor) -> Space:
    actor.require(Permission.MANAGE_AGENTS)

    def check() -> BindingSet:
        space = find_space(name, actor=actor)
        if binding := _on_machine(space, machine.strip(), actor):
            return BindingSet(space.id, binding.id, event)
        raise NotFound("This space has no folder on that machine.")

    return Space.objects.get(pk=decide(actor, check).space_id)


def _on_machine(space: Space, machine: str, actor: Actor) -> BoundFolder | None:
    return next((b for b in bindings_of(space, actor=actor) if b.machine == machine), None)
