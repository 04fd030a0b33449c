"""A sequence hides shapes from the inference that runs as a model loads, and lowering shows them.

So a node that does not fit its inputs, in a branch that is never taken, must not stop the lowered
model from loading. And one that does fit must give the same shapes, even where that inference is
wrong.
"""

from random import Random

import numpy as np
import pytest

from lower.nodes.cases import mutated, runnable_cases
from lower.nodes.generators import GENERATORS, case, integers, ones
from lower.nodes.probes import branch_faults, claims, wrong_claims

# onnxruntime's kernels for these crash the process on some ill-shaped inputs.
UNSAFE = {"ConvTranspose", "DFT", "Expand", "GRU", "InstanceNormalization", "LSTM", "RNN", "Range"}
UNSAFE |= {"ReverseSequence", "STFT"}


def test_node_tests_with_other_shapes():
    random, loaded = Random(0), 0
    for op, cases in runnable_cases().items():
        for _ in range(4):
            original = random.choice(cases)
            each, types = mutated(original, random), [y.dtype for y in original.run()]
            faults = branch_faults(each, types, random.random() < 0.7, op not in UNSAFE)
            assert not faults, each
            loaded += faults is not None
            if op not in UNSAFE and (results := each.run()) is not None:
                assert wrong_claims(claims(each, is_symbolic=False), results) == [], each
    assert loaded >= 500


@pytest.mark.parametrize("generate", GENERATORS)
def test_random_nodes(generate):
    random, loaded = Random(1), 0
    for _ in range(80):
        each = generate(random)
        if (results := each.run()) is None:
            continue
        types = [y.dtype for y in results]
        assert branch_faults(each, types, hides_rank=True) == [], each
        misfit = mutated(each, random)
        faults = branch_faults(misfit, types, hides_rank=True, is_taken_too=False)
        assert not faults, misfit
        loaded += faults is not None
    assert loaded >= 30


IMAGE = ones(1, 1, 5)


@pytest.mark.parametrize(
    "each",
    [
        case("MaxPool", [IMAGE], 1, 19, kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1),
        case("MaxPool", [IMAGE], kernel_shape=[2], dilations=[2], auto_pad="SAME_UPPER"),
        case("AveragePool", [IMAGE], kernel_shape=[3], pads=[1, 1], auto_pad="VALID"),
        case(
            "ConvTranspose", [IMAGE, IMAGE], strides=[2], output_padding=[1], auto_pad="SAME_UPPER"
        ),
        case("Resize", [ones(1, 1, 10), None, np.float32([1, 1, 0.7])]),
        case("Einsum", [ones(1, 3), ones(2, 3)], equation="ij,ij->ij"),
        case("Slice", [ones(4, 2), *(integers([n]) for n in (3, 2**63 - 1, 0, -1))]),
        case("PRelu", [ones(1, 3), ones(2, 3)]),
        case("Squeeze", [ones(1, 3), integers([])]),
        case("NonZero", [ones()]),
        case("Concat", [ones(0, 4), ones(2, 3)], axis=0),
        case("Gemm", [ones(3), ones(3, 4)]),
    ],
    ids=lambda each: each.node.op_type,
)
def test_where_the_kernel_and_load_time_inference_differ(each):
    assert branch_faults(each, [y.dtype for y in each.run()], hides_rank=True) == []
