"""The HTTP API, for other people's programs. docs/http-api.md describes it."""
