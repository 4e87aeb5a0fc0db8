"""Executions, environments, the inbox, commitments, and channels with their deliveries."""
