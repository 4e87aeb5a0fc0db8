"""Times Vak beside its peer, in one run, on one PostgreSQL."""
