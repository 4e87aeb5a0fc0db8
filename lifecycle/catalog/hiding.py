"""Hiding what was derived only from hidden things, and showing it again."""

from collections.abc import Collection
from uuid import UUID

from lifecycle import sql

_REFRESH = """
    WITH near AS (
        SELECT unnest(%(ids)s::uuid[]) AS id
        UNION SELECT node_id FROM lifecycle_edge WHERE source_id = ANY(%(ids)s::uuid[])
    ), wanted AS (
        SELECT p.key_id, own.erasure_id IS NOT NULL OR coalesce((
            SELECT bool_and(
                s.state NOT IN ('active', 'archived') OR s.erasure_id IS NOT NULL
                OR part.erasure_id IS NOT NULL OR coalesce(above.hidden, false)
            )
            FROM lifecycle_edge e
            JOIN lifecycle_node s ON s.id = e.source_id
            JOIN lifecycle_participant part ON (part.node_id, part.key_id) = (s.id, e.source_key_id)
            LEFT JOIN lifecycle_piece above ON above.key_id = e.source_key_id
            WHERE (e.node_id, e.key_id) = (p.node_id, p.key_id)
        ), false) AS hidden
        FROM near JOIN lifecycle_node n USING (id)
        JOIN lifecycle_piece p ON p.node_id = n.id
        JOIN lifecycle_participant own ON (own.node_id, own.key_id) = (p.node_id, p.key_id)
        WHERE n.erasure_id IS NULL
    )
    UPDATE lifecycle_piece p SET hidden = wanted.hidden FROM wanted
    WHERE p.key_id = wanted.key_id AND p.hidden <> wanted.hidden
    RETURNING p.node_id
"""


def refresh_hiding(node_ids: Collection[UUID]) -> None:
    """Call it once these nodes, or parts of them, have been hidden, erased or given back."""
    if node_ids and sql.run("SELECT 1 FROM lifecycle_piece LIMIT 1", []):
        while node_ids:
            node_ids = {row[0] for row in sql.run(_REFRESH, {"ids": list(node_ids)})}
