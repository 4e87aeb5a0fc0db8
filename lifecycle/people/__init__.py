"""Data subjects and their outside identities."""
