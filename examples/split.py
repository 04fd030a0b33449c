"""Splits a video frame into its colour planes, with Cleave and with NumPy."""

from collections.abc import Callable
from timeit import repeat

import numpy as np

import cleave

frame = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)
ways: dict[str, Callable[[], object]] = {
    "Cleave": lambda: cleave.split(frame, num_outputs=3, axis=-1),
    "NumPy": lambda: [plane.copy() for plane in np.split(frame, 3, axis=-1)],
}
np.testing.assert_array_equal(ways["Cleave"](), ways["NumPy"]())
print(f"Same three planes of a uint8 {list(frame.shape)} frame.")
for name, split in ways.items():
    print(f"{name:7}{min(repeat(split, number=1, repeat=20)) * 1e3:6.2f} ms")
