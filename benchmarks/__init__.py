"""Every figure in the docs. `python -m benchmarks` runs those for speed; name others to run them."""
