"""Decisions that must survive a database restore."""
