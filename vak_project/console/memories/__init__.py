"""Memories and the other documents: finding, reading, reviewing and forgetting them."""
