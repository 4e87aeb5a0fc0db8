"""A piece of work: its versions, comments and review, and who it is shared with."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from lifecycle.access.actor import Actor
from lifecycle.artifacts import shares
from lifecycle.artifacts.reading import compare, get_artifact
from lifecycle.artifacts.writing import REVIEWS, add_comment, review
from lifecycle.catalog.models import Node
from lifecycle.catalog.scopes import scope_of
from lifecycle.errors import InvalidInput, NotFound
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import identities_of, plain
from lifecycle.tenants.models import SHARE_ROLES
from vak_project.downloads import upload_response
from vak_project.member.cards import cards
from vak_project.member.pages import Page
from vak_project.pages.transcript import block

# Each verb: the role that is offered it, its button, and what is said afterwards.
_VERBS = {
    "submit": ("editor", "Send for review", "It waits for review."),
    "approve": (
        shares.OWNER,
        "Approve",
        "It is approved. An admin can now promote it into its folder.",
    ),
    "reject": (shares.OWNER, "Reject", "It is rejected."),
}


def _number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) < 10 else None


def artifact_facts(node: Node, request: HttpRequest, actor: Actor) -> dict[str, Any]:
    work = get_artifact(node.id, actor=actor)
    version = work.version(_number(request.GET.get("version")))
    # Comments are between members.
    comments = work.comments if actor.login_id else []
    names: dict[Any, str] = identities_of(
        TenantKeys(actor.tenant_id), {one.key.person_id for one in comments if one.key.person_id}
    )
    before = _number(request.GET.get("since"))
    return {
        "version": version,
        "standing": work.status_of(version),
        "versions": [(one, work.status_of(one)) for one in reversed(work.versions)],
        "text": block(text) if (text := version.body.own_text(version.read)) else None,
        "compared": compare(work, before, version.number) if before else None,
        "comments": [
            (one, plain(names.get(one.key.person_id, "An admin or the agent"))) for one in comments
        ],
        "verbs": {
            verb: label
            for verb, (role, label, _) in _VERBS.items()
            if version.status in REVIEWS[verb][0] and shares.has_role(node, role, actor)
        },
        "may_comment": shares.has_role(node, "commenter", actor),
        "may_share": shares.has_role(node, shares.OWNER, actor),
    }


class Version(Page):
    def get(self, request: HttpRequest, node_id: UUID, number: int) -> HttpResponseBase:
        return upload_response(get_artifact(node_id, actor=self.actor).version(number))

    def post(self, request: HttpRequest, node_id: UUID, number: int) -> HttpResponse:
        """A review's verb, or else a comment."""
        if (verb := request.POST.get("verb", "")) in _VERBS:
            review(node_id, number, verb, actor=self.actor)
            messages.success(request, _VERBS[verb][2])
        else:
            add_comment(node_id, request.POST.get("comment", ""), number, actor=self.actor)
            messages.success(request, "Your comment was added.")
        return redirect(reverse("member:item", args=[node_id], query={"version": number}))


class Share(Page):
    section = "library"

    def get(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        return self._show(shares.controlled(node_id, self.actor))

    def post(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        node, given = shares.controlled(node_id, self.actor), request.POST
        if "inherits" in given:
            shares.set_inheritance(node_id, inherits=bool(given["inherits"]), actor=self.actor)
            messages.success(
                request, f"Inheritance is {'restored' if given['inherits'] else 'broken'}."
            )
            return redirect("member:share", node_id)
        try:
            shares.set_share(
                scope_of(node), given.get("user", ""), given.get("role") or None, actor=self.actor
            )
        except (InvalidInput, NotFound) as error:
            return self._show(
                node,
                400,
                problem=str(error).replace("tenant", "organization"),
                typed=given.get("user"),
            )
        messages.success(
            request, "It is shared with them." if given.get("role") else "That share has ended."
        )
        return redirect("member:share", node_id)

    def _show(self, node: Node, status: int = 200, **more: object) -> HttpResponse:
        access = shares.access_to(node.id, actor=self.actor)
        return self.show(
            "share.html",
            status,
            title="Who can open this",
            card=cards([node], self.actor)[0],
            explicit=[one for one in access if not one.inherited],
            inherited=[one for one in access if one.inherited],
            inherits=node.artifact.inherits,
            roles=SHARE_ROLES,
            **more,
        )
