"""Practice and lessons."""
