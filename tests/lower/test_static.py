"""--target static: what it declares, and what it says of the shapes that stay dynamic."""

import numpy as np
import pytest

import cleave
from lower.harness import (
    assert_runs,
    dynamic_parts,
    floats,
    lower_fully,
    ops_of,
    parse,
    shape_of,
)

VIEW = """g (float[n, 6] x) => (float[n, ?, 2] y) <int64[2] rest = {-1, 2}> {
    dead = NonZero (x)
    v = local.view (x, rest)
    y = Relu (v) }
    <domain: "local", opset_import: ["": 18]> view (t, rest) => (r) {
    rows = Shape <end = 1> (t) shape = Concat <axis = 0> (rows, rest) r = Reshape (t, shape) }"""


def test_every_shape_is_in_the_file():
    lowered = lower_fully(parse(VIEW), target="static", dim={"n": 4}).model
    assert ops_of(lowered) == ["Reshape", "Relu"]
    assert dynamic_parts(lowered) == []
    assert {port.name: shape_of(port) for port in lowered.graph.value_info}["v"] == [4, 3, 2]
    assert_runs(lowered, [({"x": floats(4, 6)}, {"y": floats(4, 3, 2)})])


AFTER = "s = Shape (a) z = ConstantOfShape (s) c = Cast <to = 1> (a) y = Add (z, c)"


def with_source(inputs, nodes):
    return parse(f"g ({inputs}) => (y) <int64[1] zero = {{0}}> {{ {nodes} {AFTER} }}")


@pytest.mark.parametrize(
    ("inputs", "nodes", "node", "words"),
    [
        ("float[2, 8] x", "a = NonZero (x)", "NonZero(a)", "the data decide it"),
        ("int64[8] x", "a = Unique (x)", "Unique(a)", "the data decide it"),
        ("float[8] x, int64[1] n", "a = Slice (x, zero, n)", "Slice(a)", "--value n=X"),
        (
            "float n",
            "r = Sqrt (n) k = Cast <to = 7> (r) l = Unsqueeze (k, zero) a = ConstantOfShape (l)",
            "ConstantOfShape(a)",
            "the data decide it",
        ),
        (
            "float[9] x",
            """n = Shape (x) f = Cast <to = 1> (n) r = Log (f) k = Cast <to = 7> (r)
            a = Slice (x, zero, k)""",
            "Slice(a)",
            "depends on Log(r)",
        ),
        ("float[8] x", "a = custom.Thing (x)", "Thing(a)", "no shape rule for custom.Thing"),
    ],
)
def test_a_dynamic_shape_is_reported_only_where_it_starts(inputs, nodes, node, words):
    (only,) = cleave.lower(with_source(inputs, nodes), target="static").report.remaining
    assert (only.code, only.node) == ("target.dynamic-shape", node)
    assert words in f"{only.why} {only.how}"


def test_the_advised_value_makes_it_static():
    model = with_source("float[8] x, int64[1] n", "a = Slice (x, zero, n)")
    lowered = cleave.lower(model, target="static", value={"n": 3})
    assert lowered.report.complete
    assert_runs(lowered.model, [({"x": floats(8)}, {"y": floats(3)})])


def test_a_pinned_mask_decides_its_nonzero():
    model = with_source("bool[2, 2] x", "a = NonZero (x)")
    mask = np.array([[True, False], [True, True]])
    lowered = cleave.lower(model, target="static", value={"x": mask})
    assert lowered.report.complete
    assert_runs(lowered.model, [({}, {"y": np.float32(np.nonzero(mask))})])


def test_open_sizes_are_reported_once():
    report = cleave.lower(with_source("float[n] x", "a = Neg (x)"), target="static").report
    assert [each.code for each in report.remaining] == ["target.open-sizes"]


@pytest.mark.parametrize("pins", [{"dim": {"n": 5}}, {"value": {"x": floats(2, 5)}}])
@pytest.mark.parametrize("parts", ["x, none", "none, x", "none, x, none, x"])
def test_an_empty_constant_of_another_shape_leaves_its_concat(parts, pins):
    model = parse(f"""g (float[2, n] x) => (float[?, ?] y) <float[0, 0] none = {{}}> {{
        y = Concat <axis = 0> ({parts}) }}""")
    lowered = cleave.lower(model, target="static", **pins)
    assert lowered.report.complete
    assert dynamic_parts(lowered.model) == []
    feed = {} if "value" in pins else {"x": floats(2, 5)}
    assert_runs(lowered.model, [(feed, {"y": np.tile(floats(2, 5), (parts.count("x"), 1))})])


def test_folding_does_not_make_the_file_much_larger():
    fills = [
        f"c{i} = ConstantOfShape <value = float[1] {{{i}}}> (size) t{i + 1} = Add (t{i}, c{i})"
        for i in range(400)
    ]
    model = parse(f"""g (float[512] t0) => (float[512] t400) <int64[1] size = {{512}}> {{
        {" ".join(fills)} }}""")
    lowered = cleave.lower(model, target="static")
    assert lowered.report.complete
    assert lowered.model.ByteSize() < 2 * model.ByteSize() + 128 * 1024
    assert_runs(lowered.model, [({"t0": floats(512)}, {"t400": floats(512) + sum(range(400))})])


def test_an_optional_input_is_only_told_to_flatten():
    model = parse("g (optional(float[2]) o) => (float[2] y) { y = OptionalGetElement (o) }")
    remaining = cleave.lower(model, target="static").report.remaining
    assert remaining
    assert all("--flatten-io" in reason.how for reason in remaining)


@pytest.mark.parametrize("dead", ["d = NonZero (x)", "s = custom.Make (x) n = SequenceLength (s)"])
def test_dead_code_that_the_report_leaves_out_is_not_written(dead):
    model = parse(f"main (float[2] x) => (float[2] y) {{ {dead} y = Relu (x) }}")
    lowered = cleave.lower(model, target="static")
    assert lowered.report.complete
    assert [node.op_type for node in lowered.model.graph.node] == ["Relu"]
    assert cleave.lower(model).model == model
