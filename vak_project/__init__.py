"""Settings, the embedded servers, and the surfaces: API, console and CLI."""
