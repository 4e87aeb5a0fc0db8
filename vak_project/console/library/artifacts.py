"""One artifact: its versions, comments and promotions, and comparing and reviewing them."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from lifecycle.access.actor import Permission
from lifecycle.artifacts.promotion import folder_for
from lifecycle.artifacts.reading import Work, compare, get_artifact
from lifecycle.artifacts.shares import OWNER, has_role, require_role
from lifecycle.artifacts.writing import LONGEST_COMMENT, REVIEWS, add_comment, review
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node
from lifecycle.errors import Conflict, InvalidInput, NotAllowed, NotFound
from lifecycle.pieces.history import history_of
from lifecycle.pieces.models import Happened
from lifecycle.tenants.machines import this_machine
from vak_project.console import names
from vak_project.console.asking import Ask, Question
from vak_project.console.nodes.provenance import happenings, people_of, sources
from vak_project.console.nodes.tabs import ContentTab
from vak_project.console.pages import Page, errors_on
from vak_project.downloads import upload_response
from vak_project.pages.paging import sheet_of
from vak_project.pages.transcript import block

# Each verb: the role that is offered it, what it means, and what is said afterwards.
_VERBS = {
    "submit": ("editor", "Its owner or a steward then approves or rejects it.", "submitted"),
    "approve": (OWNER, "It can then be published or promoted. This is final.", "approved"),
    "reject": (OWNER, "It can then never be published or promoted. This is final.", "rejected"),
}
_DIFF_LINES = {"+": "added", "-": "removed", "@": "place"}


def version_url(node_id: UUID, number: int) -> str:
    return reverse("admin:artifact", args=[node_id], query={"version": number})


def _text_field(label: str, **options: Any) -> forms.CharField:
    widget = forms.Textarea({"rows": 2, "autocomplete": "off", "spellcheck": "false"})
    return forms.CharField(label=label, max_length=LONGEST_COMMENT, widget=widget, **options)


class CommentForm(forms.Form):
    comment = _text_field("Add a comment")


class OneArtifact(ContentTab[Work]):
    form: CommentForm | None = None

    def open(self, node_id: UUID) -> Work:
        return get_artifact(node_id, actor=self.actor)

    def post(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        self.actor.require(Permission.READ_CONTENT)
        self.form, number = CommentForm(request.POST), self.number("version")
        if self.form.is_valid():
            with errors_on(self.form, caught=(InvalidInput,)):
                add_comment(node_id, self.form.cleaned_data["comment"], number, actor=self.actor)
                messages.success(request, "Your comment was added.")
                query = {"version": number} if number else {}
                return redirect(reverse("admin:artifact", args=[node_id], query=query))
        return self.get(request, node_id)

    def show_content(self, node: Node, opened: Work) -> HttpResponse:
        actor, version = self.actor, opened.version(self.number("version"))
        people = people_of([version, *opened.comments], actor)
        steps, text = opened.history()[::-1], version.body.own_text(version.read)
        sheet = sheet_of(steps, self.request.GET.get("page"))
        made = happenings(history_of(opened.comments, None), actor)
        authors = {one.step.key_id: one.who for one in reversed(made)} | people
        return self.show_tab(
            "library/artifact.html",
            node,
            400 if self.form else 200,
            work=opened,
            version=version,
            versions=[(one, opened.status_of(one)) for one in reversed(opened.versions)],
            text=block(text) if text else None,
            person=people.get(version.key.id),
            sources=sources(version, actor),
            verbs=[
                verb
                for verb, (role, _, _) in _VERBS.items()
                if version.status in REVIEWS[verb][0] and has_role(node, role, actor)
            ],
            comments=[(one, authors.get(one.key.id)) for one in opened.comments],
            form=(self.form or CommentForm()) if has_role(node, "commenter", actor) else None,
            promotions=happenings([one for one in steps if one.event == Happened.PROMOTED], actor),
            why_not_promote=self._why_not_promote(opened),
            sheet=sheet,
            history=happenings(sheet.rows, actor),
        )

    def _why_not_promote(self, work: Work) -> str:
        try:
            self.actor.require(Permission.REVIEW_CONTENT)
            folder_for(work, this_machine(), actor=self.actor)
        except (Conflict, NotAllowed) as error:
            return str(error)
        return ""


class Compare(ContentTab[Work]):
    kind = Kind.ARTIFACT

    def open(self, node_id: UUID) -> Work:
        return get_artifact(node_id, actor=self.actor)

    def show_content(self, node: Node, opened: Work) -> HttpResponse:
        before = self.number("before") or opened.versions[-2:][0].number
        compared = compare(opened, before, self.number("after"))
        # The diff's first two lines only name the versions.
        lines = (compared.diff or "").split("\n")[2:-1]
        return self.show_tab(
            "library/compare.html",
            node,
            work=opened,
            compared=compared,
            lines=[(_DIFF_LINES.get(line[:1], "same"), line) for line in lines],
        )


class Download(Page):
    def get(self, request: HttpRequest, node_id: UUID, number: int) -> HttpResponseBase:
        return upload_response(get_artifact(node_id, actor=self.actor).version(number))


class ReviewForm(forms.Form):
    note = _text_field("Note", required=False, help_text="Optional. It shows in the history.")


class Review(Ask):
    needs = Permission.READ_CONTENT

    def question(self) -> Question:
        node_id, number, verb = self._asked()
        work = get_artifact(node_id, actor=self.actor)
        role, meaning, _ = _VERBS[verb]
        require_role(work.node, role, self.actor)
        title, back = f"{verb.capitalize()} version {number}", version_url(node_id, number)
        named = names.Named(work.version(number).body.title, back)
        return Question(title, meaning, title, back, named)

    def make_form(self, **options: Any) -> ReviewForm:
        return ReviewForm(**options)

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        node_id, number, verb = self._asked()
        review(node_id, number, verb, given["note"] or None, actor=self.actor)
        messages.success(self.request, f"Version {number} is {_VERBS[verb][2]}.")
        return redirect(version_url(node_id, number))

    def _asked(self) -> tuple[UUID, int, str]:
        if self.kwargs["verb"] not in _VERBS:
            raise NotFound("A version can be submitted, approved or rejected.")
        return self.kwargs["node_id"], self.kwargs["number"], self.kwargs["verb"]
