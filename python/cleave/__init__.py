"""Fast ONNX Split kernels, and a rewriter that removes sequences from ONNX models."""

from cleave._error import Error
from cleave._kernels import release_cached_memory, split, split_to_sequence
from cleave._lower import Lowered, lower
from cleave._report import Report
from cleave._verdict import Verdict
from cleave._verify import verify

__all__ = [
    "Error",
    "Lowered",
    "Report",
    "Verdict",
    "lower",
    "release_cached_memory",
    "split",
    "split_to_sequence",
    "verify",
]
