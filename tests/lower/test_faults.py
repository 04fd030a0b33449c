"""The ways around single engines' faults. tests/compat has the survey's own models of them."""

from itertools import permutations, product

import numpy as np
import onnx
import pytest

import cleave
from lower.harness import assert_runs, check, codes_of, floats, lower_fully, ops_of, parse


def test_only_the_pads_that_no_window_reaches_go():
    model = parse("""main (float[1, 1, 2, 4] x) => (float[1, 1, 1, 2] y) {
        y = AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1], strides = [2, 2],
                         count_include_pad = 1> (x) }""")
    lowered = lower_fully(model, target="qnn").model
    assert onnx.helper.get_node_attr_value(lowered.graph.node[0], "pads") == [1, 1, 0, 1]
    x = 9 * floats(1, 1, 2, 4)
    sums = np.float32([[[[x[..., :2].sum(), x[..., 1:].sum()]]]])
    assert_runs(lowered, [({"x": x}, {"y": sums / 9})], tolerance=1e-6)


def test_an_average_of_one_window_loses_the_pads_that_it_does_not_count():
    model = parse("""main (float[1, 1, 2, 3] x) => (float[1, 1, 1, 1] y) {
        y = AveragePool <kernel_shape = [3, 4], pads = [1, 2, 1, 1], strides = [2, 3]> (x) }""")
    lowered = lower_fully(model, target="qnn").model
    assert onnx.helper.get_node_attr_value(lowered.graph.node[0], "pads") == [0, 0, 0, 0]
    x = floats(1, 1, 2, 3)
    assert_runs(lowered, [({"x": x}, {"y": x[..., :2].mean(keepdims=True)})])


def test_a_volume_is_normalized_as_an_image():
    model = parse("""main (float[1, 2, 2, 3, 2] x) => (float[1, 2, 2, 3, 2] y)
        <float[2] gain = {1, 1}, float[2] bias = {0, 0}> {
        t = Abs (x) y = InstanceNormalization <epsilon = 0.0> (t, gain, bias) }""")
    lowered = lower_fully(model, target="opencv").model
    assert ops_of(lowered) == ["Abs", "Reshape", "InstanceNormalization", "Reshape"]
    x = floats(1, 2, 2, 3, 2)
    y = (x - x.mean((2, 3, 4), keepdims=True)) / x.std((2, 3, 4), keepdims=True)
    assert_runs(lowered, [({"x": x}, {"y": y})], tolerance=1e-5)


@pytest.mark.parametrize(
    ("target", "text"),
    [
        ("rknn", "(double[2] x) => (double[2] y, double[2] z) { y = Neg (x) z = Identity (y) }"),
        (
            "opencv",
            """(float[n, 1, d, h, w] x, float[1] gain) => (float[n, 1, d, h, w] y) {
            t = Abs (x) y = InstanceNormalization (t, gain, gain) }""",
        ),
    ],
)
def test_a_detour_that_the_opset_lacks_is_not_taken(target, text):
    model = parse("main " + text, opset=7)
    lowered = cleave.lower(model, target=target)
    assert (codes_of(lowered.report.remaining), lowered.model) == (["target.form"], model)


def test_the_first_returned_copy_of_each_value_stays():
    model = parse("""main (float[2] x) => (float[2] a, float[2] b, float[2] c, float[2] d) {
        t = Neg (x) u = Abs (x)
        a = Identity (t) b = Identity (u) c = Identity (t) d = Identity (b) }""")
    lowered = lower_fully(model, target="rknn").model
    assert [node.output[0] for node in lowered.graph.node if node.op_type == "Identity"] == [
        "a",
        "b",
    ]
    x = np.float32([-1, 2])
    assert_runs(lowered, [({"x": x}, {"a": -x, "b": abs(x), "c": -x, "d": abs(x)})])


@pytest.mark.parametrize("kind", ["int32", "int64"])
def test_a_slice_by_the_data_keeps_its_other_extents(kind):
    model = parse(f"""main (float[2, 4] x, {kind}[1] start, {kind}[1] end) => (float[2, ?] y)
        <{kind}[1] last = {{-1}}> {{
        t = Slice (x, start, end, last) y = Concat <axis = 1> (t, x) }}""")
    lowered = lower_fully(model, target="tvm").model
    assert "Slice" not in ops_of(lowered)
    x, limits = floats(2, 4), np.iinfo(kind)
    runs = [
        (
            {"x": x, "start": np.array([start], kind), "end": np.array([end], kind)},
            {"y": np.hstack([x[:, start:end], x])},
        )
        for start, end in product([limits.min, *range(-5, 6), limits.max], repeat=2)
    ]
    assert_runs(lowered, runs)


@pytest.mark.parametrize(
    ("part", "reshapes"), [("Gather (x, i)", 1), ("Gather (old, i)", 0), ("Neg (row)", 0)]
)
def test_a_part_of_an_outer_tensor_is_reshaped_for_a_gather(part, reshapes):
    model = parse(f"""main (float[3, 3] x, float[3] row, int64 n) => (float[3, 3] y) {{
        y = Loop (n, "", x) <body = trip (int64 i, bool go, old) => (bool on, new) {{
            on = Identity (go) part = {part} t = Neg (part) one = Gather (t, i)
            new = Add (old, one) }}> }}""")
    lowered = check(model, {"x": floats(3, 3), "row": floats(3), "n": 3}, target="mnn").model
    assert ops_of(lowered).count("Reshape") == reshapes


def test_a_batch_that_may_be_empty_is_multiplied_as_rows():
    model = parse("""main (float[2, 3, 2] x, int64[1] end) => (float[2, ?, 1] y)
        <int64[1] zero = {0}, int64[1] one = {1}, float[2, 1] w = {1, 2}> {
        t = Slice (x, zero, end, one) y = MatMul (t, w) }""")
    lowered = lower_fully(model, target="mnn").model
    assert ops_of(lowered) == ["Slice", "Reshape", "MatMul", "Reshape"]
    x, w = floats(2, 3, 2), np.float32([[1], [2]])
    assert_runs(lowered, [({"x": x, "end": np.array([n])}, {"y": x[:, :n] @ w}) for n in (0, 2)])


def test_one_place_to_scatter_to_becomes_a_list_of_one():
    model = parse("""main (float[2, 2] x, int64[1] at, float[2] row) => (float[2, 2] y) {
        y = ScatterND (x, at, row) }""")
    lowered = lower_fully(model, target="mnn").model
    assert ops_of(lowered) == ["Unsqueeze", "Unsqueeze", "ScatterND"]
    feed = {"x": floats(2, 2), "at": np.array([1]), "row": np.float32([8, 9])}
    assert_runs(lowered, [(feed, {"y": np.float32([[0, 1], [8, 9]])})])


def test_a_scalar_base_gets_an_axis():
    model = parse("""main (float base, float[1] x) => (float[1] y) { y = Pow (base, x) }""")
    lowered = lower_fully(model, target="iree").model
    assert ops_of(lowered) == ["Unsqueeze", "Pow"]
    feed = {"base": np.array(2, np.float32), "x": np.float32([3])}
    assert_runs(lowered, [(feed, {"y": np.float32([8])})])


def test_windows_are_cut_below_the_highest_rank():
    x = floats(2, 3, 2, 1, 4, 3, 2)
    for order in list(permutations(range(x.ndim)))[::97]:
        model = parse(f"""main (float[{x.size}] x) => (float[2, {x.size // 2}] y)
            <int64[7] high = {{{str(x.shape)[1:-1]}}}, int64[2] low = {{2, -1}}> {{
            t = Reshape (x, high) u = Transpose <perm = {list(order)}> (t)
            y = Reshape (u, low) }}""")
        lowered = lower_fully(model, target="qnn").model
        assert_runs(lowered, [({"x": x.ravel()}, {"y": x.transpose(order).reshape(2, -1)})])


def test_arithmetic_at_a_high_rank_is_still_reported():
    model = parse("""main (float[4] x) => (float[4] y)
        <int64[6] high = {2, 1, 1, 1, 1, 2}, int64[1] low = {4}> {
        t = Reshape (x, high) u = Neg (t) v = Transpose <perm = [5, 1, 2, 3, 4, 0]> (u)
        y = Reshape (v, low) }""")
    assert set(codes_of(cleave.lower(model, target="qnn").report.remaining)) == {"target.rank"}
