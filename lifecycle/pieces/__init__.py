"""What memories, documents, files, artifacts and checkpoints share: separately keyed pieces."""
