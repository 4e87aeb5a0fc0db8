"""Content-free events for analysts: an outbox in the database, and its copy in ClickHouse."""
