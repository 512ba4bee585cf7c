"""What the tests and the benchmarks both need."""
