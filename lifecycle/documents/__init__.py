"""Memories and the other documents: intake, recall, review and forgetting."""
