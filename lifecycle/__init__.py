"""What exists: tenants, people, the catalog, keys, the journal and the audit log."""
