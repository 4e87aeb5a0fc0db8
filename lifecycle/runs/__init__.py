"""Work that Vak does on request, and its record."""
