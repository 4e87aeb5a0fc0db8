"""Each piece's exact sources, so that an import can derive it from the same ones."""

from collections import defaultdict
from collections.abc import Collection, Set
from uuid import UUID

from governance.exports.contents import Contents
from lifecycle import sql
from lifecycle.catalog.kinds import Kind, ref
from lifecycle.importers.bundled.shape import Link
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import identities_of
from lifecycle.pieces.bodies import Body
from lifecycle.pieces.opening import Opened

_LIVING = """
    SELECT e.key_id, n.kind, n.id, p.key_id, p.person_id
    FROM lifecycle_edge e
        JOIN lifecycle_node n ON n.id = e.source_id
        JOIN lifecycle_participant p ON (p.node_id, p.key_id) = (e.source_id, e.source_key_id)
    WHERE e.node_id = ANY(%s::uuid[]) AND n.state <> 'erased' AND NOT p.erased
    ORDER BY n.id, p.key_id
"""


class Links:
    def __init__(self, tenant: TenantKeys, contents: Contents) -> None:
        self._tenant, self._key_ids = tenant, contents.key_ids
        self._conversations, self._people = contents.node_ids, contents.person_ids

    def names(self, person_ids: Set[UUID | None]) -> dict[UUID, str]:
        """Only of those who are in the bundle, and whose erasure so takes it along."""
        return identities_of(
            self._tenant, [one for one in person_ids if one and one in self._people]
        )

    def of(self, pieces: Collection[Opened[Body]]) -> dict[UUID, list[Link]]:
        rows = sql.run(_LIVING, [list({one.node_id for one in pieces})])
        names, found = self.names({row[4] for row in rows}), defaultdict(list)
        for key_id, kind, node_id, source_key_id, person_id in rows:
            if kind == Kind.CONVERSATION:
                is_inside = node_id in self._conversations and person_id in (None, *names)
                link = Link(ref(kind, node_id), None, names.get(person_id), not is_inside)
            else:
                link = Link(
                    ref(kind, node_id), source_key_id, None, source_key_id not in self._key_ids
                )
            found[key_id].append(link)
        return found
