"""Nodes that have a state of their own: executions, environments, inbox entries, commitments."""
