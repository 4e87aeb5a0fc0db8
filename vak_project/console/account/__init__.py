"""A login's own pages: the ways in, its password and second factor, and its organizations."""
