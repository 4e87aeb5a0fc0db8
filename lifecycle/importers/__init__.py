"""Readers of outside formats, and the one writer that they feed."""
