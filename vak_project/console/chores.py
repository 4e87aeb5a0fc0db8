"""Following a tick, a check or a rebuild that the worker is doing."""

from collections.abc import Iterable

from django.http import HttpRequest, HttpResponse

from lifecycle.access.actor import Actor, Permission
from reconciler.chores import list_chores
from reconciler.models import Chore, ChoreKind
from vak_project.console.pages import Page


def following(*kinds: ChoreKind, actor: Actor) -> dict[str, object]:
    """For `parts/chores.html`. Ask for this first, so that one that ends meanwhile refreshes."""
    chores = list(list_chores(actor=actor))
    return {"chores": [one for one in chores if one.kind in kinds], "pulse": _pulse(chores)}


def _pulse(chores: Iterable[Chore]) -> str:
    """Empty unless one is waiting or running."""
    return " ".join(
        f"{one.id.hex}-{one.status}-{one.done}-{one.total}" for one in chores if not one.finished_at
    )


class Pulse(Page):
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest) -> HttpResponse:
        return HttpResponse(_pulse(list_chores(actor=self.actor)), "text/plain")
