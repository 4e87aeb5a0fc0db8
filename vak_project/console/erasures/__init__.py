"""Erasure requests, from the preview to the receipt."""
