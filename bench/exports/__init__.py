"""PyTorch exports that hold sequences, made afresh with their expected outputs."""
