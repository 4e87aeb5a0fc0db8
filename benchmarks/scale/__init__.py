"""What grows with a tenant, measured on one of N conversations and one of ten times that."""
