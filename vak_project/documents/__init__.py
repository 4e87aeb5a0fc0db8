"""The JSON that the API and the CLI give for each thing. The OpenAPI schema is built from it."""
