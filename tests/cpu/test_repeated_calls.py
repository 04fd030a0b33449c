"""A call reuses the plan of an earlier one only if everything that decides it is the same."""

from itertools import chain, product

import numpy as np
import pytest

import cleave
from kernel_cases import assert_same_bits

X = np.arange(36, dtype=np.int32).reshape(6, 6)
NARROW = X.astype(np.int16)
TALL = X.reshape(9, 4)


def test_splits_that_differ_in_one_thing():
    calls = [
        (X, {"sizes": [2, 4]}, np.split(X, [2])),
        (X + 1, {"sizes": [2, 4]}, np.split(X + 1, [2])),
        (X, {"sizes": [4, 2]}, np.split(X, [4])),
        (X, {"sizes": [2, 4, 0]}, np.split(X, [2, 6])),
        (X, {"sizes": [2, 4], "axis": 1}, np.split(X, [2], 1)),
        (X.T, {"sizes": [2, 4]}, np.split(X.T, [2])),
        (X[::-1], {"sizes": [2, 4]}, np.split(X[::-1], [2])),
        (NARROW, {"sizes": [2, 4]}, np.split(NARROW, [2])),
        (X.view(np.float32), {"sizes": [2, 4]}, np.split(X.view(np.float32), [2])),
        (X, {"num_outputs": 2}, np.split(X, 2)),
        (X, {"num_outputs": 3}, np.split(X, 3)),
        (TALL, {"num_outputs": 3}, np.split(TALL, 3)),
    ]
    for x, arguments, expected in chain(*product(calls, calls)):
        assert_same_bits(cleave.split(x, **arguments), expected)


def test_sequences_that_differ_in_one_thing():
    calls = [
        ({}, np.split(X, 6)),
        ({"keepdims": False}, list(X)),
        ({"split": 2}, np.split(X, 3)),
        ({"split": 6}, [X]),
        ({"split": [2, 4]}, np.split(X, [2])),
    ]
    for arguments, expected in chain(*product(calls, calls)):
        assert_same_bits(cleave.split_to_sequence(X, **arguments), expected)


@pytest.mark.parametrize(
    ("function", "good", "bad", "code"),
    [
        (cleave.split_to_sequence, {"split": 2}, {"split": [2]}, "sum-mismatch"),
        (cleave.split_to_sequence, {}, {"split": []}, "sum-mismatch"),
        (cleave.split, {"sizes": [6]}, {"sizes": 6}, "sizes-rank"),
        (cleave.split, {"sizes": [6]}, {"sizes": [6], "num_outputs": 0}, "both-sources"),
    ],
)
def test_a_bad_call_is_refused_after_a_good_one_like_it(function, good, bad, code):
    function(X, **good)
    with pytest.raises(cleave.Error, match=code):
        function(X, **bad)


def test_outputs_that_passed_once_are_checked_again():
    memory = np.zeros(100, np.int32)
    out = [memory[60:84].reshape(4, 6), memory[40:52].reshape(2, 6)]
    for start in range(65):
        cleave.split(X, [4, 2], out=out)
        x = memory[start : start + 36].reshape(6, 6)
        if any(np.shares_memory(x, piece) for piece in out):
            with pytest.raises(cleave.Error, match="overlaps the input"):
                cleave.split(x, [4, 2], out=out)
            assert_same_bits(out, np.split(X, [4]))
        else:
            assert_same_bits(cleave.split(x, [4, 2], out=out), np.split(x, [4]))
    for _ in range(2):
        with pytest.raises(cleave.Error, match="overlaps output"):
            cleave.split(X, [4, 2], out=[out[0], out[0][1:3]])
    out[1].flags.writeable = False
    with pytest.raises(cleave.Error, match="read-only"):
        cleave.split(X, [4, 2], out=out)
