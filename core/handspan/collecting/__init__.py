"""Collecting signs from a class through a link, reviewing them, and training on them."""
