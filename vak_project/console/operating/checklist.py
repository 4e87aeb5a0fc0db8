"""The Setup screen: what a new owner has yet to do, and how an agent connects."""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponse

from lifecycle.access.actor import Permission
from reconciler.checklist import checklist
from vak_project.console.pages import Page


class Step(NamedTuple):
    title: str
    why: str
    button: str
    route: str


STEPS = {
    "token": Step(
        "Create an agent and its token",
        "Create the agent under Agents, then its token. The token reaches only that agent's data. "
        "`vak tokens create --agent NAME` does both.",
        "Agents",
        "admin:agents",
    ),
    "conversation": Step(
        "Store a first conversation",
        "Run the snippet below with that token, or bring in history with `vak import FILE`.",
        "Conversations",
        "admin:conversations",
    ),
    "retention": Step(
        "Decide how long data is kept",
        "Until you attach a label or edit the default one, conversations are kept without end.",
        "Retention",
        "admin:retention",
    ),
    "second_admin": Step(
        "Add a steward or a second owner",
        "Then one can approve what the other asks to erase, and neither is the only way in.",
        "Users and roles",
        "admin:users",
    ),
    "backup": Step(
        "Make a backup",
        "The first names its destination, on the server: `vak data backup create --to PATH`.",
        "Backup & restore",
        "admin:backups",
    ),
    "escrow": Step(
        "Issue an escrow bundle",
        "No backup opens on another machine without one. Keep it apart from the backups.",
        "Keys",
        "admin:keys",
    ),
}


class Checklist(Page):
    needs = Permission.MANAGE_TENANT

    def get(self, request: HttpRequest) -> HttpResponse:
        steps = checklist(actor=self.actor)
        return self.show(
            "operating/checklist.html",
            title="Setup",
            steps=[(STEPS[name], is_done) for name, is_done in steps.items()],
            done=sum(steps.values()),
            address=self.public_address,
        )
