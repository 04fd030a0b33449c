"""Conformance cases that every kernel back end runs. They are plain data; NumPy is the oracle."""

import math
import random
from dataclasses import dataclass

import ml_dtypes  # noqa: F401  Teaches NumPy the name "bfloat16".
import numpy as np

DTYPES = (
    *("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)
DTYPE_OF_EACH_WIDTH = ("uint8", "float16", "float32", "int64", "complex128")


@dataclass(frozen=True)
class Case:
    dtype: str
    shape: tuple[int, ...]
    axis: int
    sizes: tuple[int, ...]

    def __str__(self):
        shape = "x".join(map(str, self.shape))
        sizes = "+".join(map(str, self.sizes)) if len(self.sizes) < 7 else f"{len(self.sizes)}parts"
        return f"{self.dtype}-{shape}-axis{self.axis}-{sizes}"

    def input(self):
        return random_bits(self.dtype, self.shape)

    def expected(self, x):
        """The pieces of `x`, as dense arrays."""
        return [piece.copy() for piece in np.split(x, np.cumsum(self.sizes[:-1]), self.axis)]


def random_bits(dtype, shape):
    """Any bit patterns, NaN payloads included, and the same ones on every call."""
    dtype = np.dtype(dtype)
    count = math.prod(shape) * dtype.itemsize
    bits = np.random.default_rng(count).integers(2 if dtype.kind == "b" else 256, size=count)
    return bits.astype(np.uint8).view(dtype).reshape(shape)


def assert_same_bits(actual, expected):
    """Compares two lists of arrays."""
    assert [(a.dtype, a.shape) for a in actual] == [(e.dtype, e.shape) for e in expected]
    wrong = [i for i, piece in enumerate(actual) if piece.tobytes() != expected[i].tobytes()]
    assert not wrong, f"pieces {wrong} differ"


def _random_cases(count):
    draw = random.Random(0)
    for _ in range(count):
        sizes = tuple(draw.choices((0, 1, 1, 2, 3, 5, 8, 33), k=draw.randint(1, 9)))
        shape = draw.choices((1, 2, 3, 7, 18), k=draw.randint(1, 4))
        axis = draw.randrange(-len(shape), len(shape))
        shape[axis] = sum(sizes)
        yield Case(draw.choice(DTYPE_OF_EACH_WIDTH), tuple(shape), axis, sizes)


CASES = (
    *(Case(dtype, (3, 7, 5), 1, (2, 4, 1)) for dtype in DTYPES),
    # Every axis, counted from both ends, up to rank 8.
    *(Case("float32", (4, 4, 4), axis, (1, 3)) for axis in range(-3, 3)),
    Case("int16", (11,), 0, (5, 6)),
    Case("uint8", (2, 1, 3, 2, 5, 1, 2, 3), 4, (2, 3)),
    Case("float32", (5, 6), 1, (6,)),
    # Empty pieces and empty tensors.
    Case("float32", (3, 6), 1, (2, 0, 4)),
    Case("uint8", (3, 5), 1, (0, 5, 0)),
    Case("float32", (0,), 0, (0, 0, 0)),
    Case("float16", (0, 6), 1, (2, 4)),
    Case("int64", (4, 0), 0, (1, 3)),
    # Narrow runs, with row counts that leave a tail after any vector or word.
    *(Case(dtype, (259, 2), 1, (1, 1)) for dtype in DTYPE_OF_EACH_WIDTH),
    Case("uint8", (37, 41, 3), 2, (1, 1, 1)),
    Case("uint8", (37, 41, 4), 2, (3, 1)),
    Case("int16", (1001, 6), 1, (1,) * 6),
    Case("float32", (515, 5), 1, (1,) * 5),
    Case("float32", (1, 301, 85), 2, (2, 2, 1, 80)),
    Case("uint8", (131, 28), 1, (1, 2, 3, 4, 5, 6, 7)),
    # Many pieces.
    Case("uint8", (67, 300), 1, (1,) * 300),
    Case("float32", (4, 256, 9), 1, (1,) * 256),
    Case("float16", (3, 2000), 1, (1, 3) * 500),
    # Wide runs, large enough for threads and for several workgroups.
    Case("float32", (1, 8400, 20), -2, (5000, 3400)),
    Case("float16", (1, 64, 2304), 2, (768, 768, 768)),
    Case("uint8", (5, 100003), 1, (1, 70001, 30001)),
    Case("uint8", (300007, 3), 1, (1, 1, 1)),
    *_random_cases(40),
)
