"""Making the held-out and practice partners of docs/benchmark.md: `make partners`."""
