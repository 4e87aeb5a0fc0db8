"""Where Django finds this app's models. Each lives with its subject."""

from lifecycle.access.models import Login, Membership, RateLimit, SignInLink, Token
from lifecycle.artifacts.models import Artifact, Share, SpaceShare
from lifecycle.audit.models import AuditAnchor, AuditRecord
from lifecycle.catalog.models import Edge, Node, Participant, Piece, Replay
from lifecycle.checkpoints.models import Capture
from lifecycle.conversations.models import Details, Retraction, Segment
from lifecycle.evidence.models import EvidenceEvent
from lifecycle.journal.models import Install, JournalCursor
from lifecycle.people.models import Link, Person
from lifecycle.pieces.models import Provenance
from lifecycle.runs.models import Run, Schedule
from lifecycle.search.models import Marks, SearchEntry
from lifecycle.telemetry.models import TraceRecord
from lifecycle.tenants.models import Agent, Binding, Quota, Space, Tenant

__all__ = [
    "Agent",
    "Artifact",
    "AuditAnchor",
    "AuditRecord",
    "Binding",
    "Capture",
    "Details",
    "Edge",
    "EvidenceEvent",
    "Install",
    "JournalCursor",
    "Link",
    "Login",
    "Marks",
    "Membership",
    "Node",
    "Participant",
    "Person",
    "Piece",
    "Provenance",
    "Quota",
    "RateLimit",
    "Replay",
    "Retraction",
    "Run",
    "Schedule",
    "SearchEntry",
    "Segment",
    "Share",
    "SignInLink",
    "Space",
    "SpaceShare",
    "Tenant",
    "Token",
    "TraceRecord",
]
