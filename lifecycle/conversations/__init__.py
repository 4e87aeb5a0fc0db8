"""Conversations, stored as encrypted segments."""
