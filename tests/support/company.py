"""A tenant with a user of each role and two agents, and short ways to act in it."""

import io
import json
import zipfile
from dataclasses import replace
from functools import cache, cached_property
from uuid import UUID

from django.test import Client

from erasure.models import Receipt
from erasure.preview import preview_erasure
from erasure.reach import Target
from erasure.requests import approve_erasure, request_erasure
from governance.exports.building import carry_out
from governance.exports.requests import download, request_export, request_hold_export
from governance.holds import place_hold
from governance.models import Hold
from governance.retention.changes import Attach, Save, make_change, preview_change
from governance.retention.rules import parse_rules
from lifecycle.access.actor import Actor, Role, Via
from lifecycle.access.logins import add_user
from lifecycle.access.tokens import create_token
from lifecycle.artifacts.writing import Submission, create_artifact
from lifecycle.catalog.filters import parse_filter
from lifecycle.catalog.nodes import get_node
from lifecycle.catalog.scopes import Scope, ScopeKind, any_node_scope, parse_scope
from lifecycle.conversations.opening import open_for_reading
from lifecycle.conversations.reading import written_items
from lifecycle.conversations.writing import append_items, create_conversation
from lifecycle.documents.forgetting import forget
from lifecycle.documents.intake import add_document, amend_document
from lifecycle.documents.offers import Offer
from lifecycle.documents.recall import recall
from lifecycle.objects.uploads import get_file, upload
from lifecycle.pieces.sources import Cited, Origin
from lifecycle.search.query import search
from lifecycle.tenants.directory import create_tenant, provide_agent
from reconciler.controls import tick_until_settled
from tests.support.factories import marker


def said(text, role="user"):
    return {"role": role, "content": text}


def receipt_of(request):
    return json.loads(Receipt.objects.get(pk=request.id).signed)["receipt"]


def scope_of(node_id):
    return Scope(ScopeKind.CONVERSATION, node_id)


@cache
def _client():
    """Making one loads every middleware. The API sets no cookie, so one does for all."""
    return Client()


class Api:
    """Django's test client with a token. Bodies are JSON, or bytes to send as they are."""

    def __init__(self, token):
        self.token = token

    def call(self, method, path, body=None, **headers):
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        return _client().generic(method, path, data, "application/json", headers=headers)

    def get(self, path, **headers):
        return self.call("GET", path, **headers)

    def post(self, path, body=None, **headers):
        return self.call("POST", path, body, **headers)

    def put(self, path, body=None, **headers):
        return self.call("PUT", path, body, **headers)

    def delete(self, path, **headers):
        return self.call("DELETE", path, **headers)


class Company:
    def __init__(self, name):
        self.name = name
        self.users = {"owner": create_tenant(name, self.email("owner"), via=Via.CLI)}
        self.id = self.users["owner"].tenant_id
        self.owner = self.users["owner"].actor(Via.API)
        self._apis = {}

    def email(self, role):
        return f"{role}@{self.name.lower()}.example"

    def user(self, name):
        """The membership of a role's user. `member2` is a second member."""
        if name not in self.users:
            self.users[name] = add_user(self.email(name), Role(name.rstrip("2")), actor=self.owner)
        return self.users[name]

    def actor(self, name):
        """`agent` and `agent2` are agents, and any other name is a user."""
        if name.startswith("agent"):
            agent_id = provide_agent(name, actor=self.owner).id
            return replace(Actor(self.id, Role.AGENT, Via.API), agent_id=agent_id)
        return self.user(name).actor(Via.API)

    def api(self, name="agent"):
        if name not in self._apis:
            is_agent = name.startswith("agent")
            holder = provide_agent(name, actor=self.owner) if is_agent else self.user(name)
            self._apis[name] = Api(create_token(holder, actor=replace(self.owner, via=Via.CLI))[1])
        return self._apis[name]

    @cached_property
    def agent(self):
        return self.actor("agent")

    @cached_property
    def steward(self):
        return self.actor("steward")

    def talk(self, *texts, person=None, metadata=None, agent="agent"):
        """Start a conversation of the agent's, and give its id."""
        items = [said(text) for text in texts]
        actor = self.agent if agent == "agent" else self.actor(agent)
        return create_conversation(items, metadata, person=person, actor=actor)

    def say(self, node_id, text, person=None, agent="agent"):
        return append_items(node_id, [said(text)], person=person, actor=self.actor(agent))

    def remember(self, text, *sources, person=None, kind="memory", actor=None, **offer):
        """Add a memory of the agent's, derived from these nodes, and give its id."""
        origin = Origin(person, [Cited(*s) if isinstance(s, tuple) else Cited(s) for s in sources])
        taken = add_document(Offer(text, **offer), origin, kind, actor=actor or self.agent)
        return taken.version.node_id

    def amend(self, node_id, text, *sources, **offer):
        args = node_id, self.revision(node_id), Offer(text, **offer), [*map(Cited, sources)]
        return amend_document(*args, actor=self.agent)

    def forget(self, node_id):
        return forget(node_id, self.revision(node_id), actor=self.agent)

    def revision(self, node_id):
        return get_node(node_id, actor=self.owner).revision

    def recall(self, query, **options):
        return [hit.version.body.content for hit in recall(query, actor=self.agent, **options)]

    def attach(self, data, conversation=None, *, name="a.txt", person=None, actor=None, **options):
        """Upload a file, and give its id."""
        options |= {"conversation_id": conversation, "actor": actor or self.agent}
        return upload([data], name, Origin(person), **options)

    def download(self, node_id):
        piece = get_file(node_id, actor=self.owner).piece
        return b"".join(piece.read(piece.body.blob))

    def make(self, content, *sources, person=None, path="notes.md", **fields):
        """Make an artifact of the agent's, and give its id."""
        origin = Origin(person, [*map(Cited, sources)])
        return create_artifact(Submission(content, path=path, **fields), origin, actor=self.agent)

    def scope(self, text):
        """A scope from its text, or from a node's id."""
        if isinstance(text, str):
            return parse_scope(text, actor=self.owner)
        return any_node_scope(text, actor=self.owner) if isinstance(text, UUID) else text

    def filter(self, **fields):
        return parse_filter(fields, actor=self.owner)

    def change(self, change):
        """Preview a change of labels, and confirm it."""
        digest = preview_change(change, actor=self.steward).confirm_digest
        return make_change(change, digest, actor=self.steward)

    def label(self, on=None, *, breaks=False, of="conversation", **rule):
        """Make a label with one rule, attach it if told where, and give its id."""
        label_id = self.change(Save(None, marker(), "", parse_rules([{"class": of, **rule}])))
        if on:
            self.change(Attach(self.scope(on), label_id, breaks))
        return label_id

    def export(self, scope, actor=None):
        """Export a scope or a hold, and give the bundle's files by name."""
        actor = actor or self.steward
        if isinstance(scope, Hold):
            return self.bundle(request_hold_export(scope.id, actor=actor).pk, actor)
        return self.bundle(request_export(self.scope(scope), actor=actor).pk, actor)

    def bundle(self, export_id, actor=None):
        carry_out(export_id)
        data = b"".join(download(export_id, actor=actor or self.steward))
        with zipfile.ZipFile(io.BytesIO(data)) as bundle:
            return {name: bundle.read(name).decode() for name in bundle.namelist()}

    def items(self, node_id):
        return list(written_items(open_for_reading(node_id, actor=self.owner)))

    def texts(self, node_id):
        return [item["content"] for item in self.items(node_id)]

    def status(self, node_id):
        return get_node(node_id, actor=self.owner).status

    def find(self, text):
        return [hit.node_id for hit in search(text, actor=self.owner)]

    def hold(self, scope):
        return place_hold(self.scope(scope), "A lawsuit", actor=self.steward)

    def ask_to_erase(self, scope, actor=None, **options):
        actor, target = actor or self.steward, Target(self.scope(scope), **options)
        digest = preview_erasure(target, actor=actor).confirm_digest
        return request_erasure(target, digest, actor=actor)

    def approved(self, scope, **options):
        """The steward asks and the owner approves. For the tenant it is the other way round."""
        asker, approver = self.steward, self.owner
        if str(scope).startswith("tenant:"):
            asker, approver = approver, asker
        request = self.ask_to_erase(scope, asker, **options)
        if request.status == "previewed":
            request = approve_erasure(request.id, actor=approver)
        return request

    def erase(self, scope, **options):
        """Ask, approve, run the reconciler, and give the request as it ended."""
        request = self.approved(scope, **options)
        self.settle()
        request.refresh_from_db()
        return request

    def settle(self):
        return tick_until_settled(actor=self.owner)
