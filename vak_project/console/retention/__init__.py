"""Retention labels, where they are attached, and the review queue."""
