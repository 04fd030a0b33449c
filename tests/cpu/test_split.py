"""cleave.split and cleave.split_to_sequence give what NumPy and ONNX's own tests expect."""

import gc
import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx.helper import get_attribute_value

import cleave
from kernel_cases import CASES, Case, assert_same_bits, random_bits
from node_tests import split_node_tests


@pytest.mark.parametrize("case", CASES, ids=str)
def test_conformance(case):
    x = case.input()
    expected = case.expected(x)
    assert_same_bits(cleave.split(x, case.sizes, axis=case.axis), expected)
    assert_same_bits(cleave.split_to_sequence(x, case.sizes, axis=case.axis, threads=1), expected)
    assert_same_bits(cleave.split(x, case.sizes, axis=case.axis, copy=False), expected)
    out = [np.zeros_like(piece) for piece in expected]
    returned = cleave.split(x, case.sizes, axis=case.axis, out=out)
    assert list(map(id, returned)) == list(map(id, out))
    assert_same_bits(out, expected)


LAYOUTS = {
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "rows reversed": lambda x: x[::-1].copy()[::-1],
    "column-major": np.asfortranarray,
    "every other": lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
    "padded": lambda x: np.concatenate([x, x], axis=-1)[..., : x.shape[-1]],
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_strided_inputs(layout):
    for case in CASES:
        x = LAYOUTS[layout](case.input())
        for copy in (True, False):
            pieces = cleave.split(x, case.sizes, axis=case.axis, copy=copy)
            assert_same_bits(pieces, case.expected(x))


@pytest.mark.parametrize("test", split_node_tests(), ids=lambda test: test.name)
def test_onnx_node_tests(test):
    [node] = test.model.graph.node
    [(inputs, expected)] = test.data_sets
    options = {attribute.name: get_attribute_value(attribute) for attribute in node.attribute}
    if node.op_type == "SplitToSequence":
        assert_same_bits(cleave.split_to_sequence(*inputs, **options), expected[0])
        return
    if len(inputs) == 1:
        options.setdefault("num_outputs", len(node.output))
    assert_same_bits(cleave.split(*inputs, **options), expected)


@pytest.mark.parametrize(
    ("shape", "split", "options", "shapes"),
    [
        ((1, 8400, 2), 5000, {"axis": -2}, [(1, 5000, 2), (1, 3400, 2)]),
        ((2, 3), None, {}, [(1, 3), (1, 3)]),
        ((3, 2), None, {"axis": 1, "keepdims": False}, [(3,), (3,)]),
        ((2,), None, {"keepdims": 0}, [(), ()]),
        ((2, 3), 1, {"keepdims": False}, [(1, 3), (1, 3)]),
        ((4,), np.int32(3), {}, [(3,), (1,)]),
        ((4,), np.array(3), {}, [(3,), (1,)]),
        ((4,), np.array([1, 3], np.int32), {}, [(1,), (3,)]),
        ((4,), [np.int64(1), 3], {}, [(1,), (3,)]),
        ((3,), range(3), {}, [(0,), (1,), (2,)]),
        ((0, 3), None, {}, []),
        ((0, 3), [], {}, []),
    ],
)
@pytest.mark.parametrize("copy", [True, False])
def test_sequence_forms(shape, split, options, shapes, copy):
    x = random_bits("int32", shape)
    pieces = cleave.split_to_sequence(x, split, copy=copy, **options)
    assert [piece.shape for piece in pieces] == shapes
    if pieces:
        join = np.concatenate if len(shapes[0]) == len(shape) else np.stack
        np.testing.assert_array_equal(join(pieces, options.get("axis", 0)), x)


@pytest.mark.parametrize("dtype", ["U3", "S5", ">i4", "M8[s]", "u1,f8", "float8_e4m3fn", "int4"])
def test_any_numpy_type_of_fixed_width(dtype):
    case = Case(dtype, (70, 5), 1, (1, 4))
    x = case.input()
    assert_same_bits(cleave.split(x, case.sizes, axis=1), case.expected(x))


@pytest.mark.parametrize("dtype", [object, np.dtypes.StringDType()])
def test_strings_outlive_the_input(dtype):
    words = [[f"a string too long to be stored inline: {r}{c}" for c in "abc"] for r in "xy"]
    x = np.array(words, dtype)[:, ::-1]
    pieces = cleave.split(x, [1, 2], axis=1)
    out = cleave.split(x, [1, 2], axis=1, out=[np.empty((2, 1), dtype), np.empty((2, 2), dtype)])
    x[...] = ""
    for left, right in (pieces, out):
        assert left.tolist() == [[row[2]] for row in words]
        assert right.tolist() == [[row[1], row[0]] for row in words]


def test_objects_are_counted():
    item = object()
    x = np.full(6, item)
    before = sys.getrefcount(item)
    pieces = cleave.split(x, num_outputs=2)
    assert sys.getrefcount(item) == before + 6
    del pieces
    assert sys.getrefcount(item) == before


def test_views_share_memory_and_permissions():
    x = np.zeros((2, 4))
    cleave.split(x, [1, 3], axis=1, copy=False)[1][1, 0] = 7
    assert x[1, 1] == 7
    x.flags.writeable = False
    assert not cleave.split(x, [1, 1], copy=False)[0].flags.writeable
    assert cleave.split(x, [1, 1])[0].flags.writeable


def test_a_surviving_piece_is_not_reused():
    kept = cleave.split(np.full((8, 100_000), 1, np.uint8), num_outputs=8)[5]
    gc.collect()
    for _ in range(3):
        cleave.split(np.full((8, 100_000), 2, np.uint8), num_outputs=8)
        cleave.release_cached_memory()
    assert (kept == 1).all()


class Foreign:
    """A tensor that offers nothing but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class OldForeign(Foreign):
    def __dlpack__(self):
        return self.array.__dlpack__()


@pytest.mark.parametrize("wrap", [Foreign, OldForeign])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "complex64"])
def test_dlpack(wrap, dtype):
    case = Case(dtype, (6, 6), 1, (2, 4))
    x = case.input().T
    expected = case.expected(x)
    assert_same_bits(cleave.split(wrap(x), wrap(np.array([2, 4])), axis=1), expected)
    assert np.shares_memory(cleave.split(wrap(x), [2, 4], copy=False)[1], x)
    out = [wrap(np.zeros_like(piece)) for piece in expected]
    assert cleave.split(x, [2, 4], axis=1, out=out) == out
    assert_same_bits([tensor.array for tensor in out], expected)


def test_read_only_dlpack_stays_read_only():
    x = np.broadcast_to(np.arange(4), (4,))
    assert not cleave.split(Foreign(x), [4], copy=False)[0].flags.writeable
    with pytest.raises(cleave.Error, match="read-only"):
        cleave.split(np.arange(4), [4], out=[Foreign(x)])


def check_threaded_split(_=None):
    case = Case("uint8", (200_000, 5), 1, (2, 3))
    x = case.input()
    assert_same_bits(cleave.split(x, case.sizes, axis=1, threads=2), case.expected(x))


def test_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check_threaded_split, range(16)))


def test_after_a_fork():
    check_threaded_split()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply_async(check_threaded_split).get(timeout=60)


def test_python_exits_while_a_daemon_thread_splits():
    script = """if True:
        import threading, time, cleave, numpy as np
        def work(x=np.zeros((100000, 6))):
            while True:
                cleave.split(x, [1, 5], axis=1)
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_lazily_negated_tensor_is_refused():
    class Negated:
        __dlpack__ = np.ones(2).__dlpack__

        def is_neg(self):
            return True

    with pytest.raises(cleave.Error, match="resolve_neg"):
        cleave.split(Negated(), [1, 1])
