"""People, and their requests to see or to erase their data."""
