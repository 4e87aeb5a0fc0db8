"""Clients of the optional stores. A URL switches each on."""
