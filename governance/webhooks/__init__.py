"""Telling a tenant's own systems of trash, holds and erasure."""
