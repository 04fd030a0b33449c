"""The graphs of `training_info` continue the main graph, and know its values by name."""

import numpy as np
import onnx
import pytest
from onnx import helper

import cleave
from files.support import X
from lower.harness import ops_of, parse, session

MAIN = """
    main (float[2, 6] x) => (float[2, 6] y) <int64[2] sizes = {2, 4}, int64 zero = {0}> {
        pieces = SplitToSequence <axis = 1> (x, sizes)
        left = SequenceAt (pieces, zero)
        again = SequenceAt (pieces, zero)
        doubled = Add (x, x)
        pair = SequenceConstruct (x, doubled)
        first = SequenceAt (pair, zero)
        count = SequenceLength (pair)
        y = Neg (first)
    }"""


def trained(nodes, result):
    model = parse(MAIN)
    output = helper.make_empty_tensor_value_info(result)
    model.training_info.add().algorithm.CopyFrom(helper.make_graph(nodes, "step", [], [output]))
    return model


def run_step(model):
    """The specification joins the two graphs, list by list."""
    joined = onnx.ModelProto()
    joined.CopyFrom(model)
    joined.graph.MergeFrom(model.training_info[0].algorithm)
    del joined.training_info[:]
    return session(joined.SerializeToString()).run(None, {"x": X})


def assert_same_step(model, lowered):
    for found, expected in zip(run_step(lowered), run_step(model), strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("name", ["x", "sizes", "left", "again", "doubled", "first", "count", "y"])
def test_values_that_it_reads_stay(name):
    model = trained([helper.make_node("Neg", [name], ["loss"])], "loss")
    lowered = cleave.lower(model).model
    assert set(ops_of(lowered)) <= {"Add", "Constant", "Identity", "Neg", "Slice", "Split"}
    assert_same_step(model, lowered)


def test_a_sequence_that_it_reads_stays():
    model = trained([helper.make_node("SequenceLength", ["pair"], ["loss"])], "loss")
    lowered = cleave.lower(model)
    assert not lowered.report.complete
    assert_same_step(model, lowered.model)


def test_an_initializer_that_it_binds_stays():
    model = trained([helper.make_node("Shape", ["x"], ["next"])], "next")
    model.training_info[0].update_binding.add(key="sizes", value="next")
    assert "sizes" in [tensor.name for tensor in cleave.lower(model).model.graph.initializer]


def test_new_values_avoid_its_names():
    def names(model):
        return {name for node in model.graph.node for name in node.output}

    plain = parse(MAIN)
    plain.graph.output.append(helper.make_empty_tensor_value_info("left"))
    made = sorted(names(cleave.lower(plain).model) - names(plain))
    assert made
    nodes = [helper.make_node("Neg", ["left"], [name]) for name in made]
    model = trained(nodes, made[0])
    assert_same_step(model, cleave.lower(model).model)


@pytest.mark.parametrize(
    "options", [{"target": "openvino"}, {"flatten_io": True}, {"verify": True}]
)
def test_with_options_and_twice(options):
    model = trained([helper.make_node("Add", ["left", "again"], ["loss"])], "loss")
    lowered = cleave.lower(model, **options)
    assert lowered.report.complete
    assert_same_step(model, lowered.model)
    assert cleave.lower(lowered.model, **options).model == lowered.model
