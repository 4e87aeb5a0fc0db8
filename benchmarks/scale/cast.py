"""Who and what is in a built tenant, for both the builder and the measurements."""

from typing import NamedTuple

TENANT, NEIGHBOUR = "Bench", "Small"
OWNER, MEMBER = "owner@bench.example", "member@bench.example"
AGENTS = tuple(f"agent-{n}" for n in range(20))
# Everything of this one's is held, and half of it is past its label's date.
HELD_AGENT = AGENTS[-1]
BUSIEST = "person-0"
# The member has as much in a tenant of any size.
MEMBER_HAS = 100


class Built(NamedTuple):
    """What the builder leaves beside the home."""

    conversations: int
    messages: int
    memories: int
    holds: int
    # The ids of a short conversation of the member's, and of a huge one.
    short: str
    huge: str
    # For "owner", "steward" and "agent", and for the neighbour's owner, "neighbour".
    tokens: dict[str, str]
