"""Checkpoints: a space's files as they were at a turn of a conversation."""
