"""A piece that is kept holds a small multiple of its size, whatever was split off beside it."""

import gc
import mmap
from pathlib import Path

import numpy as np
import pytest

import cleave

MIB = 2**20
MULTIPLE = 4.5
EACH_PIECE = 1024  # The array object, and the more that a tiny piece may hold.
NOISE = 2 * MIB


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def resident_bytes_in_use():
    gc.collect()
    cleave.release_cached_memory()
    return resident_bytes()


def allowance(pieces):
    return sum(MULTIPLE * piece.nbytes + EACH_PIECE for piece in pieces) + NOISE


@pytest.mark.parametrize(
    ("sizes", "kept", "calls"),
    [
        pytest.param([16] * 500, 250, 400, id="tiny pieces"),
        pytest.param([1000] * 1000, 500, 200, id="one of a thousand"),
        pytest.param([16_000] * 64, 1, 200, id="the largest that share by four"),
        pytest.param([100_000] * 10, 9, 100, id="large pieces"),
        pytest.param([100, 900_000], 0, 200, id="before a huge one"),
        pytest.param([900_000, 100], 1, 200, id="after a huge one"),
        pytest.param([30_000, 0, 30_000], 1, 400, id="an empty one"),
        pytest.param([15_000, 15_000, 100, 15_000], 2, 400, id="among larger ones that share"),
    ],
)
def test_one_piece_kept_from_each_of_many_calls(sizes, kept, calls):
    x = np.ones(sum(sizes), np.uint8)
    before = resident_bytes_in_use()
    pieces = []
    for call in range(calls):
        x.fill(call % 256)
        pieces.append(cleave.split(x, sizes, threads=1)[kept])
    # The cache still has the rest of the last call.
    assert resident_bytes() - before < allowance(pieces) + 2 * x.nbytes
    assert all((piece == call % 256).all() for call, piece in enumerate(pieces))


@pytest.mark.parametrize("width", [2_000, 20_000, 200_000])
def test_the_rest_of_a_sequence_goes_back_to_the_system(width):
    x = np.ones((40 * MIB // width, width), np.uint8)
    before = resident_bytes_in_use()
    pieces = cleave.split_to_sequence(x, keepdims=False)[:: -len(x) // 40]
    objects = 256 * len(x)  # Python keeps the arenas in which they were.
    assert resident_bytes_in_use() - before < allowance(pieces) + objects
    assert all(piece.all() for piece in pieces)


def test_the_cache_does_not_grow_as_shapes_change():
    x = np.ones(4 * MIB, np.uint8)
    before = resident_bytes_in_use()
    for chunk in np.geomspace(1000, len(x), 100).astype(int):
        cleave.split_to_sequence(x, chunk, threads=1)
    # The heap fragments to a few times the input. A cache of every size would hold nearly 100.
    assert resident_bytes() - before < 16 * x.nbytes
