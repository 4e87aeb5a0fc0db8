"""Where Django finds this app's models. Each lives with its subject."""

from lifecycle.access.models import Login, Membership, SignInLink, Token
from lifecycle.audit.models import AuditRecord
from lifecycle.catalog.models import Edge, Node, Participant, Replay
from lifecycle.conversations.models import Details, Retraction, Segment
from lifecycle.journal.models import Install, JournalCursor
from lifecycle.people.models import Person
from lifecycle.search.models import SearchEntry
from lifecycle.tenants.models import Agent, Space, Tenant

__all__ = [
    "Agent",
    "AuditRecord",
    "Details",
    "Edge",
    "Install",
    "JournalCursor",
    "Login",
    "Membership",
    "Node",
    "Participant",
    "Person",
    "Replay",
    "Retraction",
    "SearchEntry",
    "Segment",
    "SignInLink",
    "Space",
    "Tenant",
    "Token",
]
