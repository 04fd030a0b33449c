"""The benchmark of the CPU kernel. `make bench` runs it."""
