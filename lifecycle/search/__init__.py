"""Word search over encrypted content."""
