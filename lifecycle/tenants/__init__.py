"""Tenants, with their spaces and agents."""
