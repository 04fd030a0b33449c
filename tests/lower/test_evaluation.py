"""What Cleave works out ahead of a run, against the bits that onnxruntime gives in one."""

from dataclasses import replace
from functools import cache
from random import Random

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import cleave
from lower.harness import floats, ops_of, parse, session, shape_of
from lower.nodes.cases import Case, mutated, node_test_cases, runnable_cases
from lower.nodes.generators import concat, slice_, split
from lower.programs.running import assert_same

EVALUATED = """Abs Add And ArgMax ArgMin BitShift BitwiseAnd BitwiseOr BitwiseXor Cast CastLike Ceil
    Clip Compress Concat ConstantOfShape CumSum Div Equal Expand Flatten Floor Gather GatherElements
    GatherND Greater GreaterOrEqual IsInf Less LessOrEqual Max Min Mod Mul Neg NonZero Not OneHot
    Or Pad Pow Range Reciprocal ReduceMax ReduceMin ReduceProd ReduceSum Relu Reshape Round
    ScatterElements ScatterND Shape Sign Size Slice Split Squeeze Sub Sum Tile Transpose Trilu
    Unsqueeze Where Xor""".split()  # noqa: SIM905
TYPES = [np.dtype(code) for code in "f2 f4 f4 f4 f8 i1 i2 i4 i8 i8 u1 u2 u4 u8 ?".split()]  # noqa: SIM905
# Their inputs are extents, so a large number would only ask for memory.
SIZED_BY_DATA = {"Range", "ConstantOfShape", "OneHot"}

GENERATORS = {"Concat": concat, "Slice": slice_, "Split": split}
NEWEST_RUNNABLE = 22


def folded(case):
    """The outputs, if the node is gone from a model in which all its inputs are constants."""
    outputs = [onnx.ValueInfoProto(name=name) for name in case.outputs]
    model = case.model([case.node], [], outputs, **case.fed)
    try:
        graph = cleave.lower(model, target="static").model.graph
    except cleave.Error:
        assert case.node.op_type == "Split"
        return None
    values = {}
    for node in graph.node:
        if node.op_type == "Constant":
            values[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
        elif node.op_type == "Identity" and node.input[0] in values:
            values[node.output[0]] = values[node.input[0]]
        else:
            return None
    return [values[name] for name in case.outputs]


def agrees(case):
    """Whether the node was evaluated. If so, it must give what onnxruntime does."""
    got = folded(case)
    if got is None or (want := case.run()) is None:
        return False
    for ours, theirs in zip(got, want, strict=True):
        assert_same(ours, theirs, repr(case) + repr(case.fed))
    return True


@cache
def awkward_numbers(dtype):
    if dtype.kind == "f":
        info = np.finfo(dtype)
        edges = [np.nan, np.inf, info.max, info.tiny, info.smallest_subnormal, 0.0, info.eps]
        plain = [0.1, 0.5, 1, 1.5, 2.5, 3, 7, 255, 256.5, 1000.3, 2047]
        return [sign * dtype.type(x) for x in edges + plain for sign in (1, -1)]
    if dtype.kind == "b":
        return [False, True]
    info = np.iinfo(dtype)
    near = [0, 1, 2, 3, 7, -1, -2, -7, 100, 2**24 + 1, 2**31, 2**53 + 1]
    return [x for x in [info.min, info.max, info.max - 1, *near] if info.min <= x <= info.max]


def with_other_numbers(case, random):
    """The inputs that share the first one's type get another, and a few awkward numbers."""
    values = case.fed | case.constants
    first = values[case.node.input[1 if case.node.op_type == "Where" else 0]].dtype
    dtype = random.choice(TYPES + TYPES[7:9] * 3) if first.kind == "f" else first
    pool = random.sample(awkward_numbers(dtype), 2) + [1, 2, 3][: random.randrange(4)]
    if case.node.op_type in SIZED_BY_DATA:
        pool = [x for x in [0, 1, 2, 5, -3, 0.1, 0.25, 2.7, -0.5] if x >= 0 or dtype.kind in "if"]

    def redrawn(name, value):
        is_data = name == case.node.input[0] or value.dtype.kind == "f" or name in case.fed
        if value.dtype != first or not is_data:
            return value
        return np.array(random.choices(pool, k=value.size), dtype).reshape(value.shape)

    node = case.node
    if node.op_type == "Cast":
        to = helper.np_dtype_to_tensor_dtype(random.choice(TYPES))
        node = helper.make_node("Cast", node.input, node.output, to=to)
    fed = {name: redrawn(name, value) for name, value in values.items()}
    return cropped(Case(node, case.opset, fed, {}))


def cropped(case):
    """Tensors of more than 64 floats count as weights."""

    def crop(x):
        return x if x.size <= 64 else x[(slice(int(64.5 ** (1 / x.ndim))),) * x.ndim]

    return replace(case, fed={name: crop(x) for name, x in case.fed.items()})


def test_the_listed_operators_are_all_that_are_evaluated():
    others = [cases[0] for op, cases in runnable_cases().items() if op not in EVALUATED]
    assert {case.node.op_type for case in others if folded(case)} <= {"Identity"}


@pytest.mark.parametrize("op", EVALUATED)
def test_evaluator(op):
    random = Random(op)
    cases = [
        cropped(replace(case, opset=min(case.opset, NEWEST_RUNNABLE)))
        for case, outputs in node_test_cases()
        if case.node.op_type == op and all(x.dtype in TYPES for x in [*case.fed.values(), *outputs])
    ]
    variants = [with_other_numbers(random.choice(cases), random) for _ in range(40)]
    # Most of ONNX's tests of some operators are of modes that are never evaluated.
    plain = [case for case in cases if folded(case)] or cases
    variants += [with_other_numbers(random.choice(plain), random) for _ in range(20)]
    if op in GENERATORS:
        variants += [with_other_numbers(GENERATORS[op](random), random) for _ in range(100)]
    elif op not in SIZED_BY_DATA:
        variants += [mutated(random.choice(cases), random) for _ in range(10)]
    # onnxruntime's process dies on some integer divisions, so it runs only what was evaluated.
    assert sum(agrees(case) for case in cases + variants) >= 3


def single(op, *inputs, **attributes):
    names = [f"x{i}" for i in range(len(inputs))]
    node = helper.make_node(op, names, ["y"], **attributes)
    return Case(node, 18, dict(zip(names, map(np.asarray, inputs), strict=True)), {})


f2, f4, f8, i4 = np.float16, np.float32, np.float64, np.int32


@pytest.mark.parametrize(
    "case",
    [
        single("Add", f4(np.nan), f4(1)),
        single("Sub", f4(np.inf), f4(np.inf)),
        single("Mul", f4(1e-20), f4(1e-20)),
        single("Mul", f8(1e-200), f8(1e-200)),
        single("Greater", f4(1e-40), f4(0)),
        single("Max", f4(0.0), f4(-0.0)),
        single("Ceil", f4(-0.5)),
        single("Add", f2(2048), f2(1)),
        single("Cast", f4(0.1), to=onnx.TensorProto.FLOAT16),
        single("Cast", f4(3e9), to=onnx.TensorProto.INT32),
        single("Cast", f4(-1), to=onnx.TensorProto.UINT8),
        single("Add", i4([[2**31 - 1]]), i4(1)),
        single("Div", i4([[1]]), i4(0)),
        single("Div", [[-(2**63)]], -1),
        single("Range", f4(0), f4(1), f4(0.1)),
        single("Sqrt", f4(2)),
        single("ReduceSum", f4([0.1, 0.2, 0.3])),
        single("Gather", [[1, 2]], 1),
        single("ScatterND", [1, 2], [[0], [0]], [3, 4]),
        single("Transpose", floats(9, 9)),
        single("DequantizeLinear", np.int8([1, 2]), f4(0.5)),
        single("ConstantOfShape", [100, 100]),
        single("ConstantOfShape", [2**40, 2**40]),
        single("Expand", f4(1), [1000]),
        single("Tile", [1, 2], [1000]),
        single("Range", 0, 2**40, 1),
    ],
    ids=lambda case: case.node.op_type,
)
def test_what_is_inexact_or_large_stays(case):
    assert folded(case) is None


def test_older_spellings():
    clip = replace(single("Clip", f4([-2, 0.5, 3]), min=-1.0, max=1.0), opset=10)
    cut = replace(single("Slice", floats(3, 4), starts=[1], ends=[-1], axes=[1]), opset=9)
    assert agrees(clip)
    assert agrees(cut)


PAD = """g (float[1, 3, 4] x) => (float[?, ?, ?] y)
    <int64[4] widths = {1, 2, 0, 3}, int64[1] two = {2}, int64[2] pairs = {-1, 2},
     int64[1] last = {-1}, int64[1] far = {-9223372036854775807}, int64[1] zero = {0}> {
    rest = ConstantOfShape <value = int64[1] {0}> (two)
    all = Concat <axis = 0> (widths, rest)
    rows = Reshape (all, pairs)
    reversed = Slice (rows, last, far, zero, last)
    columns = Transpose <perm = [1, 0]> (reversed)
    flat = Reshape (columns, last)
    pads = Cast <to = 7> (flat)
    y = Pad (x, pads) }"""
RESIZE = """g (float[1, 1, 6, 9] x) => (float[?, ?, ?, ?] y) <int64[2] leading = {1, 1}> {
    size = Shape <start = 2> (x)
    real = Cast <to = 1> (size)
    least = ReduceMin (real)
    wanted = Constant <value_float = 8.0> ()
    scale = Div (wanted, least)
    scaled = Mul (real, scale)
    whole = Floor (scaled)
    extents = CastLike (whole, size)
    sizes = Concat <axis = 0> (leading, extents)
    y = Resize (x, "", "", sizes) }"""


@pytest.mark.parametrize(("text", "op"), [(PAD, "Pad"), (RESIZE, "Resize")])
def test_arithmetic_on_shapes_leaves_only_its_result(text, op):
    model = parse(text)
    feed = {"x": floats(*shape_of(model.graph.input[0]))}
    (want,) = session(model).run(None, feed)
    lowered = cleave.lower(model, target="static").model
    assert ops_of(lowered) == [op]
    assert shape_of(lowered.graph.output[0]) == list(want.shape)
    assert_same(session(lowered).run(None, feed)[0], want)
    assert cleave.lower(model).model == model


def test_evaluated_values_are_facts_under_every_target():
    listed = "p = Pad (x, pads) s = SplitToSequence <axis = 2> (p) y = SequenceAt (s, last_one)"
    text = PAD.replace("y = Pad (x, pads)", f"last_one = Constant <value_int = -1> () {listed}")
    assert [each.form for each in cleave.lower(parse(text)).report.sequences] == ["Slots"]


def test_a_counter_in_floats_decides_the_trips():
    model = parse("""g (float[2] x) => (float[2] y) <float start = {0}, bool go = {1}> {
        last, y = Loop ("", go, start, x) <body = trip (int64 i, bool c, float n, float[2] a)
            => (bool more, float next, float[2] b) <float step = {0.5}, float end = {1.5}> {
            next = Add (n, step) more = Less (next, end) b = Sin (a) }> }""")
    assert ops_of(cleave.lower(model, target="static").model) == ["Sin"] * 3


@pytest.mark.parametrize(
    "attribute", ["value_float = 1.5", "value_floats = [1.5, -0.0]", "value_ints = [1, 2]"]
)
def test_constants_become_tensors(attribute):
    model = parse(f"g () => (y) {{ c = Constant <{attribute}> () y = Identity (c) }}")
    lowered = cleave.lower(model, target="tvm").model
    assert [a.name for node in lowered.graph.node for a in node.attribute] == ["value"]
    assert_same(session(lowered).run(None, {})[0], session(model).run(None, {})[0])


@pytest.mark.parametrize("dtype", sorted(set(TYPES), key=str))
def test_contents_are_read_from_the_typed_fields(dtype):
    values = np.array(awkward_numbers(dtype), dtype)
    if dtype.kind == "f":
        values = values[~np.isnan(values)]
    element = helper.np_dtype_to_tensor_dtype(dtype)
    model = parse("g () => (y) { y = Transpose (x) }")
    model.graph.initializer.append(helper.make_tensor("x", element, [1, values.size], values))
    lowered = cleave.lower(model, target="static").model
    assert "Transpose" not in ops_of(lowered)
    assert_same(session(lowered).run(None, {})[0], values[:, None])
