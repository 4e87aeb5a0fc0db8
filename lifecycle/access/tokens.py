"""Issuing API tokens, and turning one into an actor."""

import secrets
from hashlib import sha256

from django.db.models import QuerySet

from lifecycle import sql
from lifecycle.access.actor import Actor, Permission, Role, Via
from lifecycle.access.logins import find_user
from lifecycle.access.models import Membership, Token
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.errors import Conflict, InvalidInput, NotAuthenticated
from lifecycle.journal.decisions import between_decisions, journal_head, stay_current
from lifecycle.tenants.directory import provide_agent
from lifecycle.tenants.models import Agent, AgentState

_FIND = """
    SELECT t.tenant_id, m.role, m.login_id, t.agent_id, m.person_id, t.id, t.issued_by,
        (SELECT space_id FROM lifecycle_agent WHERE id = t.agent_id),
        (
            SELECT per_minute FROM lifecycle_ratelimit WHERE scope_id IN (t.agent_id, t.tenant_id)
            ORDER BY scope_id = t.tenant_id LIMIT 1
        ),
        (SELECT n FROM lifecycle_journalcursor WHERE tenant_id = t.tenant_id)
    FROM lifecycle_token t LEFT JOIN lifecycle_membership m ON m.id = t.membership_id
    WHERE t.digest = %s AND t.revoked_at IS NULL
"""
_REMEMBERED_TOKENS = 10_000
# The actor that each token's hash last stood for.
_known: dict[bytes, Actor] = {}


def hash_secret(secret: str) -> bytes:
    """Our secrets have 256 random bits, so a fast hash is enough."""
    return sha256(secret.encode(errors="replace")).digest()


def issue_token(
    *, agent: str | None = None, user: str | None = None, space: str | None = None, actor: Actor
) -> tuple[Token, str]:
    """For a user's email address, or an agent's name. A new name creates the agent, in `space`."""
    actor.require(Permission.MANAGE_TENANT)
    if agent is not None and user is None:
        return create_token(provide_agent(agent, space, actor=actor), actor=actor)
    if user is not None and agent is None:
        return create_token(find_user(user, actor=actor), actor=actor)
    raise InvalidInput("A token is for either an agent or a user.", param="agent")


def create_token(holder: Agent | Membership, *, actor: Actor) -> tuple[Token, str]:
    """Give the new token and its secret, which can't be shown again."""
    actor.require(Permission.MANAGE_TENANT)
    secret = "vak_" + secrets.token_urlsafe(32)
    with between_decisions(actor.tenant_id):
        holder.refresh_from_db()
        if isinstance(holder, Agent) and holder.state in (AgentState.REVOKED, AgentState.ERASED):
            raise Conflict(
                f"This agent is {holder.state}, so it gets no token.", code="wrong_state"
            )
        token = Token.objects.create(
            tenant_id=actor.tenant_id,
            digest=hash_secret(secret),
            issued_by=None if actor.via is Via.CLI else actor.issued_by or actor.login_id,
            agent=holder if isinstance(holder, Agent) else None,
            membership=holder if isinstance(holder, Membership) else None,
        )
        log.record(actor, log.Fact(Event.TOKEN_CREATED, "token", token.id, agent_id=token.agent_id))
    return token, secret


def list_tokens(*, actor: Actor) -> QuerySet[Token]:
    actor.require(Permission.MANAGE_TENANT)
    tokens = Token.objects.filter(tenant_id=actor.tenant_id)
    return tokens.select_related("agent", "membership__login").order_by("created_at")


def authenticate(secret: str, *, for_a_turn: bool = False) -> Actor:
    """Find a token's actor, on a database that has caught up with the journal.

    Only a decision takes access away, so for a turn the last answer holds until the journal grows.
    That skips the database, so a turn's own statements check that it has reached `as_of`.
    """
    digest = hash_secret(secret)
    reconnected = sql.drop_lost_connections()
    known = _known.get(digest) if for_a_turn and not reconnected else None
    if known and journal_head(known.tenant_id) == known.as_of:
        return known
    _known.pop(digest, None)
    rows = sql.run(_FIND, [digest])
    if rows and stay_current(rows[0][0], rows[0][-1]):
        rows = sql.run(_FIND, [digest])  # What was just caught up on may have revoked it.
    if not rows:
        raise NotAuthenticated("That API token is unknown or revoked.")
    tenant_id, role, *holder = rows[0]
    if len(_known) >= _REMEMBERED_TOKENS:
        _known.clear()
    actor = _known[digest] = Actor(tenant_id, Role(role or Role.AGENT), Via.API, *holder)
    return actor
