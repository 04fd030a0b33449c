"""Benchmarks of the rewriter: how fast it runs, and how fast its results run."""
