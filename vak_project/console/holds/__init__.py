"""Holds: listing, placing, searching under and releasing them."""
