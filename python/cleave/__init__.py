"""Fast ONNX Split kernels, and a rewriter that removes sequences from ONNX models."""

from cleave._error import Error
from cleave._kernels import release_cached_memory, split, split_to_sequence

__all__ = ["Error", "release_cached_memory", "split", "split_to_sequence"]
