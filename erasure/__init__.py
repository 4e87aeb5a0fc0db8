"""Destroying data, and proving it."""
