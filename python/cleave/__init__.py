"""Fast ONNX Split kernels, and a rewriter that removes sequences from ONNX models."""

from cleave._error import Error

__all__ = ["Error"]
