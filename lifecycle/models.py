"""Where Django finds this app's models. Each lives with its subject."""

from lifecycle.access.models import Login, Membership, SignInLink, Token
from lifecycle.audit.models import AuditAnchor, AuditRecord
from lifecycle.catalog.models import Edge, Node, Participant, Replay
from lifecycle.conversations.models import Details, Retraction, Segment
from lifecycle.journal.models import Install, JournalCursor
from lifecycle.people.models import Link, Person
from lifecycle.runs.models import Run
from lifecycle.search.models import SearchEntry
from lifecycle.tenants.models import Agent, Binding, Quota, Space, Tenant

__all__ = [
    "Agent",
    "AuditAnchor",
    "AuditRecord",
    "Binding",
    "Details",
    "Edge",
    "Install",
    "JournalCursor",
    "Link",
    "Login",
    "Membership",
    "Node",
    "Participant",
    "Person",
    "Quota",
    "Replay",
    "Retraction",
    "Run",
    "SearchEntry",
    "Segment",
    "SignInLink",
    "Space",
    "Tenant",
    "Token",
]
