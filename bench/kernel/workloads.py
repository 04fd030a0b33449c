"""What is split: named workloads from real models, and seeded random ones."""

import math
import random
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DTYPES = ("uint8", "float16", "float32", "int64", "complex128")
STRIDED_LAYOUTS = ("padded", "every other", "reversed", "transposed")


@dataclass(frozen=True)
class Workload:
    name: str
    dtype: str
    shape: tuple[int, ...]
    axis: int
    sizes: tuple[int, ...]
    layout: str = "dense"
    aligned: bool = True
    """If false, each buffer starts one element past a cache line."""

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    @property
    def run(self) -> float:
        """The mean number of bytes that a piece has in one row."""
        return self.nbytes / math.prod(self.shape[: self.axis]) / len(self.sizes)

    def describe(self) -> str:
        if len(set(self.sizes)) == 1:
            sizes = f"{len(self.sizes)} x {self.sizes[0]}"
        elif len(self.sizes) <= 4:
            sizes = " + ".join(map(str, self.sizes))
        else:
            sizes = f"{len(self.sizes)} of {min(self.sizes)} to {max(self.sizes)}"
        layout = "" if self.layout == "dense" else f" {self.layout}"
        return f"{self.dtype} {list(self.shape)}{layout}, axis {self.axis}: {sizes}"

    def slices(self) -> list[tuple[slice, ...]]:
        ends = np.cumsum(self.sizes).tolist()
        before = (slice(None),) * self.axis
        return [(*before, slice(end - n, end)) for end, n in zip(ends, self.sizes, strict=True)]

    def empty(self, shape: tuple[int, ...]) -> Array:
        itemsize = np.dtype(self.dtype).itemsize
        size = math.prod(shape) * itemsize
        memory = np.empty(size + 128, np.uint8)
        start = -memory.ctypes.data % 64 + (0 if self.aligned else itemsize)
        return memory[start : start + size].view(self.dtype).reshape(shape)

    def make_input(self) -> Array:
        *outer, last = self.shape
        match self.layout:
            case "padded":
                return self._filled((outer[0], outer[1] + 3, last))[:, :-3]
            case "every other":
                return self._filled((2 * outer[0], outer[1], last))[::2]
            case "reversed":
                return self._filled(self.shape)[:, ::-1]
            case "transposed":
                return self._filled(self.shape[::-1]).T
        return self._filled(self.shape)

    def _filled(self, shape: tuple[int, ...]) -> Array:
        array = self.empty(shape)
        memory = array.reshape(-1).view(np.uint8)
        # A prime period that no row shares. Bytes below 0x7c make no NaN, which a peer may alter.
        noise = np.random.default_rng(0).integers(1, 0x7C, min(memory.size, 1_000_003), np.uint8)
        for start in range(0, memory.size, noise.size):
            memory[start : start + noise.size] = noise[: memory.size - start]
        return array


NAMED = (
    Workload("uneven chunks", "float32", (1, 8400, 80), 1, (5000, 3400)),
    Workload("qkv", "float32", (1, 512, 2304), 2, (768,) * 3),
    Workload("decode step", "float16", (1, 1, 6144), 2, (4096, 1024, 1024)),
    Workload("rotary halves", "float16", (1, 32, 512, 128), 3, (64, 64)),
    Workload("rotary pairs", "float16", (1, 32, 512, 64, 2), 4, (1, 1)),
    Workload("detection head", "float32", (1, 8400, 84), 2, (4, 80)),
    Workload("boxes", "float32", (100000, 4), 1, (1,) * 4),
    Workload("RGB planes", "uint8", (1080, 1920, 3), 2, (1,) * 3),
    Workload("stereo", "int16", (2880000, 2), 1, (1, 1)),
    Workload("time steps", "float32", (32, 256, 512), 1, (1,) * 256),
    Workload("channels", "float32", (8, 128, 80, 80), 1, (64, 64)),
    Workload("fused weights", "float16", (8192, 12288), 1, (4096,) * 3),
)

NARROW = (
    Workload("colour and alpha", "uint8", (1080, 1920, 4), 2, (3, 1)),
    Workload("six channels", "int16", (480000, 6), 1, (1,) * 6),
    Workload("box, score, classes", "float32", (1, 25200, 85), 2, (2, 2, 1, 80)),
    Workload("five columns", "float32", (200000, 5), 1, (1,) * 5),
)


def random_workloads(seed: int, count: int) -> list[Workload]:
    draw = random.Random(seed)
    return [_random_workload(f"random {index}", draw) for index in range(count)]


def random_narrow_workloads(seed: int, count: int) -> list[Workload]:
    draw = random.Random(seed)
    return [_narrow_workload(f"narrow {index}", draw) for index in range(count)]


def _log_uniform(draw: random.Random, low: float, high: float) -> int:
    return round(math.exp(draw.uniform(math.log(low), math.log(high))))


def _narrow_workload(name: str, draw: random.Random) -> Workload:
    """A dense matrix of 0.2 to 30 MB, in 2 to 300 pieces of 1 to 64 elements a row."""
    log_uniform = partial(_log_uniform, draw)
    dtype = draw.choice(DTYPES[:-1])
    pieces, size = log_uniform(2, 300), log_uniform(1, 64)
    is_equal = draw.random() < 0.5
    sizes = tuple(size if is_equal else draw.randint(1, max(size, 2)) for _ in range(pieces))
    rows = log_uniform(2e5, 3e7) // (sum(sizes) * np.dtype(dtype).itemsize)
    return Workload(name, dtype, (rows, sum(sizes)), 1, sizes, aligned=draw.random() < 0.5)


def _random_workload(name: str, draw: random.Random) -> Workload:
    """Size, pieces and run are log-uniform; the last two are redrawn until a row fits the size."""
    log_uniform = partial(_log_uniform, draw)
    dtype = draw.choice(DTYPES)
    itemsize = np.dtype(dtype).itemsize
    elements = log_uniform(1e3, 1e9) // itemsize
    while True:
        pieces, run = log_uniform(2, 4096), max(log_uniform(1, 1e6) // itemsize, 1)
        if pieces * run <= elements:
            break
    inner = draw.choice((1, log_uniform(1, run)))
    size = run // inner
    is_equal = draw.random() < 0.5
    sizes = tuple(size if is_equal else draw.randint(1, 2 * size) for _ in range(pieces))
    rows = max(elements // (sum(sizes) * inner), 1)
    layout = "dense" if draw.random() < 0.75 else draw.choice(STRIDED_LAYOUTS)
    return Workload(name, dtype, (rows, sum(sizes), inner), 1, sizes, layout, draw.random() < 0.5)
