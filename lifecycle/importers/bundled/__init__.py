"""Importing what a Vak export has besides conversations."""
