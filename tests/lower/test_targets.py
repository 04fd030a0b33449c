"""What each capability makes of a model. tests/compat runs such models on the real engines."""

import numpy as np
import pytest

import cleave
from lower.harness import (
    assert_runs,
    check,
    codes_of,
    floats,
    lower_fully,
    nodes_of,
    ops_of,
    parse,
    shape_of,
)


def test_wide_nodes_become_trees():
    pieces = [f"p{i}" for i in range(62)]
    model = parse(f"""main (float[2, 124] x) => (float[2, 124] y) {{
        {", ".join(pieces)} = Split <axis = 1, num_outputs = 62> (x)
        y = Concat <axis = 1> ({", ".join(reversed(pieces))}) }}""")
    lowered = lower_fully(model, target="webgpu")
    assert (
        max(
            len(node.input) + len(node.output)
            for node in nodes_of(lowered.model)
            if node.op_type == "Concat"
        )
        == 8
    )
    assert max(len(node.output) for node in nodes_of(lowered.model)) == 7
    x = floats(2, 124)
    assert_runs(lowered.model, [({"x": x}, {"y": np.hstack(np.split(x, 62, 1)[::-1])})])


@pytest.mark.parametrize(
    ("target", "inputs", "node", "sizes", "ops"),
    [
        (
            "tvm",
            "float[7] x",
            "sizes = Constant <value = int64[3] {3, 0, 4}> () a, b, c = Split (x, sizes)",
            [3, 0, 4],
            {"Split", "Slice"},
        ),
        (
            "coreml",
            "float[7] x, int64[3] sizes",
            "a, b, c = Split (x, sizes)",
            [3, 0, 4],
            {"Gather", "Add", "Slice"},
        ),
        ("openvino", "float[7] x", "a, b, c = Split <num_outputs = 3> (x)", [3, 3, 1], {"Split"}),
        ("openvino", "float[n] x", "a, b, c = Split <num_outputs = 3> (x)", [3, 3, 1], None),
    ],
)
def test_splits_already_in_the_model(target, inputs, node, sizes, ops):
    model = parse(f"main ({inputs}) => (float[?] a, float[?] b, float[?] c) {{ {node} }}")
    lowered = lower_fully(model, target=target).model
    assert ops in (None, set(ops_of(lowered)))
    assert all(a.name != "num_outputs" for node in nodes_of(lowered) for a in node.attribute)
    feed = {"x": floats(7)} | ({"sizes": np.array(sizes)} if "sizes" in inputs else {})
    assert_runs(
        lowered, [(feed, dict(zip("abc", np.split(floats(7), np.cumsum(sizes)[:-1]), strict=True)))]
    )


def test_a_split_with_one_output_goes():
    model = parse("main (float[4] x) => (float[4] y) { y = Split <num_outputs = 1> (x) }")
    assert ops_of(lower_fully(model, target="coreml").model) == ["Identity"]
    assert ops_of(lower_fully(model).model) == ["Split"]


EACH_ROW = parse("""main (float[steps, 2] x) => (float["steps + 1", 2] y) <int64 zero = {0}> {
    rows = SplitToSequence (x)
    count = SequenceLength (rows)
    first = SequenceAt (rows, zero)
    start = SequenceConstruct (first)
    all = Loop (count, "", start) <body = trip (int64 i, bool go, before) => (bool on, after) {
        on = Identity (go) row = SequenceAt (rows,
            i) t = Neg (row) after = SequenceInsert (before, t) }>
    y = ConcatFromSequence <axis = 0> (all) }""")


@pytest.mark.parametrize("target", ["tvm", "tensorrt", "coreml"])
def test_loops_are_unrolled_once_their_trips_are_known(target):
    (reason,) = cleave.lower(EACH_ROW, target=target).report.remaining
    assert (reason.code, reason.how) == ("target.loop", "fix their number with --dim steps=N")
    lowered = check(EACH_ROW, {"x": floats(35, 2)}, target=target, dim={"steps": 35}).model
    assert set(ops_of(lowered)) == {"Split", "Neg", "Concat"}
    assert shape_of(lowered.graph.output[0]) == [36, 2]


def test_unrolling_is_capped():
    (reason,) = cleave.lower(EACH_ROW, target="tvm", dim={"steps": 300}).report.remaining
    assert reason.how == "pass --max-unroll 300"
    lowered = lower_fully(EACH_ROW, target="tvm", dim={"steps": 300}, max_unroll=300)
    x = floats(300, 2)
    assert_runs(lowered.model, [({"x": x}, {"y": np.vstack([x[:1], -x])})])


def test_a_branch_goes_once_its_condition_is_known():
    model = parse("""main (float[n] x) => (float[n] y) <int64 zero = {0}, int64 two = {2}> {
        shape = Shape (x) extent = Gather (shape, zero) is_short = Less (extent, two)
        y = If (is_short) <then_branch = a () => (float[n] p) { p = Tile (x, shape) },
                           else_branch = b () => (float[n] q) { q = Neg (x) }> }""")
    assert codes_of(cleave.lower(model, target="coreml").report.remaining) == ["target.if"]
    assert ops_of(check(model, {"x": floats(3)}, target="coreml", dim={"n": 3}).model) == ["Neg"]


def test_known_shape_arithmetic_becomes_constants():
    model = parse("""main (float[2, 3] x) => (float[?, ?] y) <int64[2] order = {1, 0}> {
        shape = Shape (x) turned = Gather (shape, order) y = Reshape (x, turned) }""")
    assert ops_of(check(model, {"x": floats(2, 3)}, target="tvm").model) == ["Reshape"]
    assert cleave.lower(model).model == model


def complaints(text, target, **options):
    report = cleave.lower(parse(text, **options), target=target).report
    return [(reason.code, reason.what.partition(" cannot ")[2]) for reason in report.remaining]


BRANCHES = """main (float[2] x, bool c) => (float[?] y) {{
    t = If (c) <then_branch = a () => (float[2] p) {{ p = Neg (x) }},
                else_branch = b () => (q) {{ q = {} }}> y = Reshape (t, flat) }}"""
BRANCHES = BRANCHES.replace("y) {{", "y) <int64[1] flat = {{-1}}> {{", 1)
CARRIES = """main (float[2] x, int64 n) => (float[?] y) {{
    y = Loop (n, "", x) <body = trip (int64 i, bool go, float[?] a) => (bool on, float[?] b) {{
        on = Identity (go) b = {} (a, x) }}> }}"""
POOL = """main (float[1, 2, {}] x) => (float[1, 2, ?] y) {{
    y = AveragePool <kernel_shape = [4], strides = [4], ceil_mode = 1> (x) }}"""
SLICE = """main (float[n] x, {} given) => (float[?] y) <int64[1] zero = {{0}}> {{
    end = {} (given) y = Slice (x, zero, end) }}"""


@pytest.mark.parametrize(
    ("target", "text", "expected"),
    [
        (
            "tract",
            """main (float[1, 1, 8, 8] x, float[1, 4] boxes, int64[1] at) => (float[?, ?, ?, ?] y) {
                y = RoiAlign (x, boxes, at) }""",
            [("target.operator", "run RoiAlign")],
        ),
        (
            "tract",
            "main (float[2] x) => (float[2] y) { y = custom.Twist (x) }",
            [("target.operator", "run custom.Twist")],
        ),
        ("tensorrt", "main (float[2] x) => (float[2] y) { y = custom.Twist (x) }", []),
        (
            "tensorrt",
            "main (float[2, 2] x) => (float y) { y = Det (x) }",
            [("target.operator", "run Det")],
        ),
        (
            "tract",
            "main (bfloat16[2] x) => (bfloat16[2] y) { y = Neg (x) }",
            [("target.type", "run tensors of bfloat16")],
        ),
        (
            "tract",
            "main (bool[2] p, bool[2] q) => (bool[2] y) { y = Equal (p, q) }",
            [("target.form", "run Equal on bool")],
        ),
        (
            "tensorrt",
            """main (float[1, 1, 2, 2] x) => (float[?, ?, ?, ?] y) <float[4] by = {1, 1, 2, 2}> {
                y = Resize <mode = "cubic"> (x, "", by) }""",
            [("target.form", "run Resize with mode=cubic")],
        ),
        (
            "tract",
            SLICE.format("int64[1]", "Abs"),
            [("target.form", "run Slice with an input 2 that is computed from data")],
        ),
        ("tract", SLICE.format("float[m]", "Shape"), []),
        (
            "coreml",
            "main (float[1, 1, 1, 1, 1, 2] x) => (float[1, 1, 1, 1, 1, 2] y) { y = Neg (x) }",
            [("target.rank", "run a tensor of rank 6")],
        ),
        ("coreml", "main (float[1, 1, 1, 1, 2] x) => (float[1, 1, 1, 1, 2] y) { y = Neg (x) }", []),
        (
            "rknn",
            "main (float[2] x, float by) => (float[2] y) { y = Mul (x, by) }",
            [("target.form", "run Mul on an input of the model that is a scalar")],
        ),
        (
            "tract",
            'main (float[2] x) => (float[2] "x.out", float[2] x) { "x.out" = Neg (x) }',
            [("target.form", "return the input 'x' as an output")],
        ),
        ("qnn", POOL.format(12), []),
        ("qnn", POOL.format(13), [("target.form", "run AveragePool with ceil_mode=1")]),
        (
            "qnn",
            "main (float[2] x) => (float[2] y) { y = Erf (x) }",
            [("target.form", "run Erf outside a GELU")],
        ),
        (
            "qnn",
            """main (float[2] x) => (float[2] y) <float root = {1.4142135}, float one = {1}> {
                s = Div (x, root) t = Erf (s) u = Add (t, one) y = Mul (x, u) }""",
            [],
        ),
        (
            "mnn",
            """main (float[2, 3] x) => (float[2, 1] y) <int64[1] axes = {1}> {
                y = ReduceL2 (x, axes) }""",
            [("target.form", "run ReduceL2 from opset 18 on")],
        ),
        (
            "coreml",
            "main (float[n] x) => (float[?] a, float[?] b) { a, b = Split <num_outputs = 2> (x) }",
            [("target.split", "run this Split")],
        ),
        (
            "coreml",
            """main (float[2] x) => (float[0] a, float[2] b) <int64[2] sizes = {0, 2}> {
                a, b = Split (x, sizes) }""",
            [("target.empty", "run a node with an empty tensor")],
        ),
        (
            "tract",
            BRANCHES.format("Concat <axis = 0> (x, x)"),
            [("target.branch-shapes", "run this If")],
        ),
        ("tract", BRANCHES.format("Abs (x)"), []),
        ("tensorrt", BRANCHES.format("Concat <axis = 0> (x, x)"), []),
        ("tensorrt", BRANCHES.format("Flatten (x)"), [("target.branch-shapes", "run this If")]),
        (
            "tensorrt",
            CARRIES.format("Concat <axis = 0>"),
            [("target.carried-shape", "run this Loop")],
        ),
        ("tensorrt", CARRIES.format("Add"), []),
    ],
)
def test_the_last_check_names_what_the_target_lacks(target, text, expected):
    assert complaints(text, target) == expected
    assert complaints(text, "onnx") == []


@pytest.mark.parametrize(("opset", "fits"), [(8, False), (9, True), (25, True), (30, False)])
def test_the_opset_must_be_in_range(opset, fits):
    found = complaints("main (float[2] x) => (float[2] y) { y = Neg (x) }", "tensorrt", opset=opset)
    assert found == ([] if fits else [("target.opset", f"read opset {opset}")])


def test_an_empty_piece_that_only_a_concat_reads_goes():
    model = parse("""main (float[5] x) => (float[5] y) <int64[3] sizes = {2, 0, 3}> {
        a, b, c = Split (x, sizes) y = Concat <axis = 0> (c, b, a) }""")
    lowered = lower_fully(model, target="coreml").model
    assert_runs(lowered, [({"x": floats(5)}, {"y": np.roll(floats(5), -2)})])
    assert set(ops_of(lowered)) == {"Split", "Concat"}


def test_what_an_engine_computes_ahead_is_not_held_against_it():
    text = """main (float[2] x) => (float[2] y)
        <float[1, 1, 1, 1, 1, 2] w = {{1, 2}}, int64[6] high = {{1, 1, 1, 1, 1, 2}},
         int64[1] flat = {{2}}> {{ t = {} u = Reshape (t, flat) y = Add (x, u) }}"""
    assert complaints(text.format("Sin (w)"), "coreml") == []
    assert len(complaints(text.format("Reshape (x, high)"), "coreml")) == 2
