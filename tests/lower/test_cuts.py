"""Sequences of known length: what becomes of them, and which are refused."""

import ml_dtypes
import numpy as np
import onnx
import pytest

import cleave
from lower.harness import (
    assert_runs,
    check,
    codes_of,
    floats,
    forms_of,
    lower_fully,
    nodes_of,
    ops_of,
    parse,
    shape_of,
)


def cut(shape, split="", attributes="axis = 0", **header):
    """x, cut into the list y."""
    constants, operand = (f"<{split}>", ", split") if split else ("", "")
    return parse(
        f"""main (float[{shape}] x) => (seq(float) y) {constants} {{
        y = SplitToSequence <{attributes}> (x{operand}) }}""",
        **header,
    )


def output_shapes(lowered):
    return [shape_of(port) for port in lowered.model.graph.output]


@pytest.mark.parametrize("opset", [11, 12, 13, 18, 24])
def test_a_chunk_size_is_not_a_piece_count(opset):
    model = cut("1, 8400, 80", "int64 split = {5000}", "axis = -2", opset=opset)
    lowered = check(model, {"x": floats(1, 8400, 80)}, flatten_io=True)
    assert ops_of(lowered.model) == ["Split"]
    assert output_shapes(lowered) == [[1, 5000, 80], [1, 3400, 80]]


@pytest.mark.parametrize(
    ("extent", "split", "sizes"),
    [
        (4, "", [1, 1, 1, 1]),
        (7, "int64 split = {5}", [5, 2]),
        (7, "int32 split = {3}", [3, 3, 1]),
        (4, "int64 split = {9}", [4]),
        (4, f"int64 split = {{{2**40}}}", [4]),
        (4, "int64[1] split = {4}", [4]),
        (4, "int32[3] split = {0, 3, 1}", [0, 3, 1]),
        (0, "int64[2] split = {0, 0}", [0, 0]),
    ],
)
def test_sizes(extent, split, sizes):
    lowered = check(cut(f"{extent}, 2", split), {"x": floats(extent, 2)}, flatten_io=True)
    assert output_shapes(lowered) == [[size, 2] for size in sizes]


def test_run_time_sizes_of_known_count():
    model = parse("""main (float[n, 2] x, int32[3] sizes) => (seq(float) y) {
        y = SplitToSequence (x, sizes) }""")
    lowered = check(model, {"x": floats(5, 2), "sizes": np.int32([1, 0, 4])}, flatten_io=True)
    assert ops_of(lowered.model) == ["Cast", "Split"]


@pytest.mark.parametrize(
    ("split", "attributes", "code"),
    [
        ("int64 split = {0}", "axis = 0", "split.bad-chunk-size"),
        ("int64 split = {-1}", "axis = 0", "split.bad-chunk-size"),
        ("int64[1] split = {2}", "axis = 0", "split.sum-mismatch"),
        ("int64[2] split = {-1, 5}", "axis = 0", "split.negative-size"),
        ("int64[0] split = {}", "axis = 0", "split.sum-mismatch"),
        ("int64[1, 2] split = {2, 2}", "axis = 0", "split.sizes-rank"),
        ("", "axis = 2", "split.bad-axis"),
    ],
)
@pytest.mark.parametrize("flatten_io", [False, True])
def test_invalid_cuts(split, attributes, code, flatten_io):
    with pytest.raises(cleave.Error) as refusal:
        cleave.lower(cut("4, 2", split, attributes), flatten_io=flatten_io)
    assert refusal.value.code == code


UNBIND = ("3, 2", "int64 split = {1}", "axis = 0, keepdims = 0")


@pytest.mark.parametrize(
    ("producer", "keepdims", "shape", "notes"),
    [
        ("pytorch", None, [2], ["note.keepdims"]),
        ("pytorch", "spec", [1, 2], []),
        ("other", "spec", [1, 2], []),
        ("other", "onnxruntime", [2], []),
    ],
)
def test_keepdims_beside_a_scalar_one(producer, keepdims, shape, notes):
    lowered = lower_fully(cut(*UNBIND, producer=producer), flatten_io=True, keepdims=keepdims)
    assert codes_of(lowered.report.notes) == notes
    assert_runs(lowered.model, [({"x": floats(3, 2)}, {"y": list(floats(3, *shape))})])


def test_keepdims_is_not_guessed():
    report = cleave.lower(cut(*UNBIND, producer="other"), flatten_io=True).report
    assert set(codes_of(report.remaining)) == {"stays.keepdims"}
    assert "--keepdims spec" in report.remaining[0].how


@pytest.mark.parametrize("split", ["int64 split = {2}", "int64[3] split = {1, 1, 1}"])
def test_other_splits_keep_the_axis_for_pytorch_too(split):
    model = cut("3, 2", split, "axis = 0, keepdims = 0", producer="pytorch")
    check(model, {"x": floats(3, 2)}, flatten_io=True)


def edited(nodes, output="seq(float) y"):
    """Nodes that read s, which is [a, b, c], and may name a position from -4 to 4."""
    names = {f"{'m' * (n < 0)}{'p' * (n >= 0)}{abs(n)}": n for n in range(-4, 5)}
    constants = [f"int64 {name} = {{{n}}}" for name, n in names.items() if name in nodes]
    constants += ["int64[1] boxed = {1}"] * ("boxed" in nodes) + ["int64[2] pair = {0, 1}"] * (
        "pair" in nodes
    )
    return parse(f"""main (float[1, 2] a, float[2, 2] b, float[3, 2] c) => ({output})
        <{", ".join(constants)}> {{ s = SequenceConstruct (a, b, c) {nodes} }}""")


ELEMENTS = {"a": floats(1, 2), "b": floats(2, 2) + 10, "c": floats(3, 2) + 20}


@pytest.mark.parametrize(
    "nodes",
    [
        "y = SequenceErase (s)",
        *(f"y = SequenceErase (s, {at})" for at in ("m3", "m1", "p0", "p2", "boxed")),
        *(f"y = SequenceInsert (s, b, {at})" for at in ("m3", "m1", "p0", "p3", "boxed")),
        "e = SequenceEmpty () t = SequenceAt (s, m2) y = SequenceInsert (e, t, p0)",
    ],
)
def test_edits_at_constant_positions_leave_no_work(nodes):
    lowered = check(edited(nodes), ELEMENTS, flatten_io=True)
    assert set(ops_of(lowered.model)) == {"Identity"}
    assert set(forms_of(lowered).values()) == {"Slots"}


@pytest.mark.parametrize(
    ("nodes", "code"),
    [
        ("y = SequenceAt (s, p3)", "sequence.bad-position"),
        ("y = SequenceAt (s, m4)", "sequence.bad-position"),
        ("y = SequenceAt (s, pair)", "sequence.bad-position"),
        ("t = SequenceErase (s, p3) y = SequenceAt (t, p0)", "sequence.bad-position"),
        ("t = SequenceInsert (s, a, p4) y = SequenceAt (t, p0)", "sequence.bad-position"),
        ("t = SequenceInsert (s, a, m4) y = SequenceAt (t, p0)", "sequence.bad-position"),
        ("t = SequenceInsert (s, p1) y = SequenceAt (t, p0)", "sequence.mixed-types"),
        (
            "e = SequenceEmpty () y = ConcatFromSequence <axis = 0> (e)",
            "sequence.concat-of-nothing",
        ),
        ("y = ConcatFromSequence <axis = 1> (s)", "sequence.shape-mismatch"),
        ("y = ConcatFromSequence <axis = 0, new_axis = 1> (s)", "sequence.shape-mismatch"),
        ("y = ConcatFromSequence <axis = 2> (s)", "split.bad-axis"),
        ("y = ConcatFromSequence <axis = 0, new_axis = 2> (s)", "model.bad-node"),
    ],
)
def test_invalid_reads_and_edits(nodes, code):
    with pytest.raises(cleave.Error) as refusal:
        cleave.lower(edited(nodes, "float[?, ?] y"))
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("node", "extent", "sizes"),
    [
        ("a, b, c = Split <num_outputs = 3> (x)", 4, [2, 2, 0]),
        ("a, b, c = Split <num_outputs = 3> (x)", 0, [0, 0, 0]),
        ('a, b, c = Split <num_outputs = 3> (x, "")', 7, [3, 3, 1]),
        ("a, b, c = Split (x)", 6, [2, 2, 2]),
        ('a, "", c = Split <num_outputs = 3> (x)', 7, [3, 3, 1]),
    ],
)
def test_split_repairs(node, extent, sizes):
    lowered = lower_fully(
        parse(f"main (float[{extent}] x) => (float[?] a, float[?] c) {{ {node} }}")
    )
    assert codes_of(lowered.report.notes) == ["note.split-repaired"]
    x = floats(extent)
    assert_runs(lowered.model, [({"x": x}, {"a": x[: sizes[0]], "c": x[sizes[0] + sizes[1] :]})])


def test_wrong_stored_shapes_are_corrected_and_not_believed():
    model = parse("""main (float[n, 6] x) => (float[3, 9, 1] y) <int64 two = {2}, float[5, 2] t> {
        t = Neg (x)
        s = SplitToSequence <axis = 1> (t, two)
        y = ConcatFromSequence <axis = 0, new_axis = 1> (s) }""")
    model.graph.value_info[0].type.tensor_type.shape.dim[1].dim_value = 6
    lowered = check(model, {"x": floats(4, 6)}, {"x": floats(1, 6)})
    assert output_shapes(lowered) == [[3, "n", 2]]


def test_an_initializer_that_the_caller_may_override_is_no_constant():
    model = parse("""main (float[6] x, int64 chunk) => (float[?] y)
        <int64 chunk = {2}, int64 last = {-1}> {
        s = SplitToSequence (x, chunk)
        y = SequenceAt (s, last) }""")
    check(model, {"x": floats(6)}, {"x": floats(6), "chunk": 5})


def test_new_names_do_not_clash():
    model = parse("""main (float[4] x) => (float[?] y, float[4] "s/0")
        <int64 two = {2}, int64 zero = {0}> {
        "s/constant" = Neg (x)
        "s/0" = Neg ("s/constant")
        s = SplitToSequence (x, two)
        y = SequenceAt (s, zero) }""")
    check(model, {"x": floats(4)})


def test_a_function_is_inlined_only_if_it_changes():
    model = parse("""main (float[4] x) => (float[?] y) {
            t = local.negate (x)
            y = local.last (t) }
        <domain: "local", opset_import: ["": 18]>
        negate (a) => (b) { b = Neg (a) }
        <domain: "local", opset_import: ["": 18]>
        last (a) => (b) { s = SplitToSequence (a)
            at = Constant <value = int64 {-1}> () b = SequenceAt (s, at) }""")
    lowered = check(model, {"x": floats(4)})
    assert [function.name for function in lowered.model.functions] == ["negate"]


def test_what_an_unknown_operator_touches_stays_and_the_rest_goes():
    model = parse("""main (float[4] x) => (float[?] y, float[?] z) <int64 zero = {0}> {
        kept = SplitToSequence (x)
        y = custom.Read (kept)
        gone = SplitToSequence (x)
        z = SequenceAt (gone, zero) }""")
    lowered = cleave.lower(model)
    assert ops_of(lowered.model) == ["SplitToSequence", "Read", "Split"]
    assert codes_of(lowered.report.remaining) == ["stays.unknown-operator"]
    assert "custom.Read" in lowered.report.remaining[0].what


@pytest.mark.parametrize("dtype", [np.complex64, np.uint16, np.uint64, np.int8, ml_dtypes.bfloat16])
def test_types_that_onnxruntime_cannot_split_to_a_sequence(dtype):
    model = cut("4", "int64 split = {3}", opset=24)
    element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    model.graph.input[0].type.tensor_type.elem_type = element
    model.graph.output[0].type.sequence_type.elem_type.tensor_type.elem_type = element
    lowered = lower_fully(model, flatten_io=True)
    assert output_shapes(lowered) == [[3], [1]]
    assert {port.type.tensor_type.elem_type for port in lowered.model.graph.output} == {element}
    assert [node.op_type for node in nodes_of(lowered.model)] == ["Constant", "Split"]


def test_a_function_that_stays_keeps_its_defaults_once():
    model = parse("""main (float[4] x) => (float[4] y) {
            s = SplitToSequence (x) t = ConcatFromSequence <axis = 0> (s) y = local.leak (t) }
        <domain: "local", opset_import: ["": 18]>
        leak <slope: float = 0.5> (a) => (b) { b = LeakyRelu <alpha: float = @slope> (a) }""")
    assert list(lower_fully(model).model.functions) == list(model.functions)


STRAY_BRANCH = """main (bool c, float[2] x) => (float[2] y) {
    y = If (c) <then_branch = a () => (p) { p = Neg (x) }, else_branch = b ()
        => (q) { q = Neg (x) },
                else_branch = again () => (r) { r = Neg (x) }> }"""
MALFORMED_CONTROL = [
    "y = If (c) <then_branch = a () => (p) { p = Neg (x) }>",
    "y = If (c) <then_branch = a () => (p) { p = Neg (x) }, else_branch = b () => () {}>",
    "y = Loop (n, c, x)",
    "y = Loop (n, c, x) <body = b (i, go) => (go, p) { p = Neg (x) }>",
    "y = Loop (n, c, x, x) <body = b (i, go, u, v) => (go, p) { p = Add (u, v) }>",
    *(
        f"y = Scan (x) <num_scan_inputs = {count}, body = b (r) => (p) {{ p = Neg (r) }}>"
        for count in (0, 2, -(2**63))
    ),
]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (STRAY_BRANCH, "model.bad-node"),
        *(
            (f"main (int64 n, bool c, float[2] x) => (y) {{ {node} }}", "model.bad-node")
            for node in MALFORMED_CONTROL
        ),
        ("main () => (float[0] y) { y = SequenceEmpty () }", "model.type-mismatch"),
        (
            "main (seq(float) s) => (int64 y) <float s = {1}> { y = SequenceLength (s) }",
            "model.type-mismatch",
        ),
    ],
)
def test_malformed_models(text, code):
    with pytest.raises(cleave.Error) as refusal:
        cleave.lower(parse(text), flatten_io=True)
    assert refusal.value.code == code
