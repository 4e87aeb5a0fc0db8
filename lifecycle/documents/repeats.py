"""Exact duplicates: telling one, and noting it on the document that is there already."""

from collections.abc import Sequence

from lifecycle.audit import log
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node, PieceStatus
from lifecycle.documents import features
from lifecycle.documents.embeddings import Embedding
from lifecycle.documents.offers import Candidate
from lifecycle.documents.reading import Version
from lifecycle.documents.succession import says_the_same
from lifecycle.documents.versions import Taken, Writer
from lifecycle.keystore.keys import Source
from lifecycle.pieces.bodies import Observation
from lifecycle.pieces.history import sources_of
from lifecycle.pieces.models import Happened
from lifecycle.pieces.sources import MAX_SOURCES, Setting, inherited_sources
from lifecycle.pieces.writing import lock_for_piece, seal_detail, step


def repeated(body: Observation, setting: Setting, known: Sequence[Version]) -> Version | None:
    """One that has a source and one that has none must end differently, so they stay apart."""
    for one in known:
        if says_the_same(body, one.body) and one.status != PieceStatus.SUPERSEDED:
            has_source = bool(sources_of([one])[one.key.id])
            # A named document that is saved with no source keeps those that it has.
            if has_source == bool(setting.sources) or (has_source and one.kind != Kind.MEMORY):
                return one
    return None


def repeat(writer: Writer, candidate: Candidate, setting: Setting, same: Version) -> Taken:
    """Seen in a new source, it gets a version with both, so that it outlives either one."""
    body, first, actor = candidate.body, same.body, writer.actor
    node = lock_for_piece(Node.objects.get(pk=same.node_id), setting.person_id, actor)
    sources = inherited_sources(node.id, same.key.id)
    if candidate.is_quarantined:  # Only what it has in common with the first was ever let through.
        body.source_ref, body.model, body.findings = first.source_ref, first.model, first.findings
    new = [one for one in setting.sources if one not in sources]
    is_later = node.kind == Kind.MEMORY and body.subject and body.observed_at > first.observed_at
    if new or is_later or body.embedding_model not in (None, first.embedding_model):
        embedding = candidate.embedding or _embedding_of(same)
        body.embedding_model = embedding.model if embedding else None
        body.valid_from, body.provenance = first.valid_from, first.provenance
        body.observed_at = max(body.observed_at, first.observed_at)
        candidate = Candidate(body, embedding, same.status == PieceStatus.QUARANTINED)
        setting = setting._replace(sources=[*sorted(sources), *new][-MAX_SOURCES:])
        taken = writer.write(candidate, setting, node, carrying=same, is_repeat=True)
        return taken._replace(is_duplicate=True)
    seen = {"observed_at": body.observed_at, "source_ref": body.source_ref, "model": body.model}
    own, by, detail = Source(node.id, same.key.id), log.Trace.of(actor), seal_detail(same.key, seen)
    step(actor.tenant_id, own, Happened.REPEATED, same.status, by, detail=detail).save()
    return Taken(same, is_duplicate=True)


def _embedding_of(version: Version) -> Embedding | None:
    vector = features.vectors_of([version]).get(version.key.id)
    return Embedding(version.body.embedding_model or "", vector) if vector else None
