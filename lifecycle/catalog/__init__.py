"""Nodes and edges: everything that can be held, exported or erased."""
