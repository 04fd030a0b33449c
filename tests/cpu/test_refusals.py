"""Bad arguments raise cleave.Error, and nothing is written."""

import numpy as np
import pytest

import cleave

X = np.arange(12, dtype=np.float32).reshape(2, 6)


class Unexportable:
    def __dlpack__(self, **options):
        raise BufferError("it requires a gradient")


@pytest.mark.parametrize(
    ("code", "mentions", "x", "sizes", "options"),
    [
        ("split.sum-mismatch", "add up to 5", X, [2, 3], {"axis": 1}),
        ("split.bad-axis", "axis 2", X, [2], {"axis": 2}),
        ("split.no-source", "neither", X, None, {}),
        ("split.both-sources", "both", X, [1, 1], {"num_outputs": 2}),
        ("split.sizes-rank", "rank 0", X, 2, {}),
        ("split.sizes-rank", "rank 2", X, [[1, 1]], {}),
        ("split.sizes-type", "float64", X, [1.0, 1.0], {}),
        ("split.sizes-type", "object", X, [2**70, 1], {}),
        ("kernel.too-many-pieces", str(2**40), X[:0], None, {"num_outputs": 2**40}),
        ("kernel.out-of-memory", str(2**58), np.broadcast_to(np.int8(0), 2**58), [2**58], {}),
        ("kernel.bad-tensor", "gradient", Unexportable(), [1], {}),
        ("kernel.bad-tensor", "the input", [[1], [2, 3]], [1, 1], {}),
        ("kernel.bad-option", "'tpu'", X, [2], {"device": "tpu"}),
        ("kernel.bad-option", "threads is 0", X, [2], {"threads": 0}),
        ("kernel.bad-option", "copy=False", X, [2], {"copy": False, "out": [X.copy()]}),
        ("kernel.bad-option", "ndarray", X, [2], {"out": X.copy()}),
    ],
)
def test_arguments(code, mentions, x, sizes, options):
    with pytest.raises(cleave.Error, match=mentions) as refusal:
        cleave.split(x, sizes, **options)
    assert refusal.value.code == code
    assert refusal.value.why and refusal.value.how


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


@pytest.mark.parametrize(
    ("code", "others"),
    [
        ("kernel.output-count", lambda x, first: []),
        ("kernel.output-type", lambda x, first: [zeros(2, 3, dtype=np.int32)]),
        ("kernel.output-type", lambda x, first: [zeros(2, 3, dtype=">f4")]),
        ("kernel.output-shape", lambda x, first: [zeros(3, 2)]),
        ("kernel.output-shape", lambda x, first: [zeros(2, 3, 1)]),
        ("kernel.output-layout", lambda x, first: [zeros(3, 2).T]),
        ("kernel.output-layout", lambda x, first: [np.broadcast_to(zeros(2, 3), (2, 3))]),
        ("kernel.output-layout", lambda x, first: [zeros(2, 3).tolist()]),
        ("kernel.overlap", lambda x, first: [first]),
        ("kernel.overlap", lambda x, first: [x.base[:6].reshape(2, 3)]),
    ],
)
def test_outputs(code, others):
    x = np.ones(12, np.float32).reshape(2, 6)[::-1]
    first = zeros(2, 3)
    with pytest.raises(cleave.Error) as refusal:
        cleave.split(x, [3, 3], axis=1, out=[first, *others(x, first)])
    assert refusal.value.code == code
    assert not first.any()


def test_outputs_may_touch_in_any_order():
    memory = np.arange(12.0)
    cleave.split(memory[3:9], [3, 3], out=[memory[9:], memory[:3]])
    assert memory.tolist() == [6, 7, 8, 3, 4, 5, 6, 7, 8, 3, 4, 5]
