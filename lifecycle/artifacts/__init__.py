"""Artifacts: their versions, review, comments, shares, publication and promotion."""
