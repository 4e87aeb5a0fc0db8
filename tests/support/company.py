"""A tenant with a user of each role and two agents, and short ways to act in it."""

import json
from dataclasses import replace
from functools import cached_property

from django.test import Client

from erasure.preview import preview_erasure
from erasure.requests import request_erasure
from governance.holds import place_hold
from lifecycle.access.actor import Actor, Role, Via
from lifecycle.access.logins import add_user
from lifecycle.access.tokens import create_token
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.conversations.opening import open_for_reading
from lifecycle.conversations.reading import written_items
from lifecycle.conversations.writing import create_conversation
from lifecycle.search.query import search
from lifecycle.tenants.directory import create_tenant, provide_agent
from reconciler.controls import tick_until_settled


def said(text, role="user"):
    return {"role": role, "content": text}


def scope_of(node_id):
    return Scope(ScopeKind.CONVERSATION, node_id)


class Api:
    """Django's test client with a token. Bodies are JSON, or bytes to send as they are."""

    def __init__(self, token):
        self.token = token

    def call(self, method, path, body=None, **headers):
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        return Client().generic(method, path, data, "application/json", headers=headers)

    def get(self, path, **headers):
        return self.call("GET", path, **headers)

    def post(self, path, body=None, **headers):
        return self.call("POST", path, body, **headers)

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
            self._apis[name] = Api(create_token(holder, actor=self.owner)[1])
        return self._apis[name]

    @cached_property
    def agent(self):
        return self.actor("agent")

    @cached_property
    def steward(self):
        return self.actor("steward")

    def talk(self, *texts, person=None, metadata=None):
        """Start a conversation of the agent's, and give its id."""
        items = [said(text) for text in texts]
        return create_conversation(items, metadata, person=person, actor=self.agent)

    def items(self, node_id):
        return list(written_items(open_for_reading(node_id, actor=self.owner)))

    def texts(self, node_id):
        return [item["content"] for item in self.items(node_id)]

    def find(self, text):
        return [hit.node_id for hit in search(text, actor=self.owner)]

    def hold(self, scope):
        scope = scope if isinstance(scope, Scope) else scope_of(scope)
        return place_hold(scope, "A lawsuit", actor=self.steward)

    def ask_to_erase(self, node_id, actor=None):
        actor, scope = actor or self.steward, scope_of(node_id)
        return request_erasure(
            scope, preview_erasure(scope, actor=actor).confirm_digest, actor=actor
        )

    def erase(self, node_id):
        """Ask, run the reconciler, and give the request as it ended."""
        request = self.ask_to_erase(node_id)
        self.settle()
        request.refresh_from_db()
        return request

    def settle(self):
        return tick_until_settled(actor=self.owner)
