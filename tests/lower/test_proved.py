"""What a model only claims must not decide a rewrite, nor mislead onnxruntime afterwards."""

import numpy as np
import onnx
import pytest

import cleave
from lower.harness import (
    Level,
    assert_runs,
    codes_of,
    floats,
    lower_fully,
    ops_of,
    parse,
    session,
    shape_of,
)

ROWS = "s = SplitToSequence (h) n = SequenceLength (s) y = ConcatFromSequence <axis = 0> (s)"


def with_contrib(text, **options):
    model = parse(text, **options)
    model.opset_import.add(domain="com.microsoft", version=1)
    return model


def assert_as_before(model, *feeds, **options):
    """The oracle is onnxruntime on the original, with its optimisations off."""
    lowered = lower_fully(model, **options)
    names = [port.name for port in model.graph.output]
    original = session(model)
    runs = [(feed, dict(zip(names, original.run(None, feed), strict=True))) for feed in feeds]
    assert_runs(lowered.model, runs)
    return lowered


@pytest.mark.parametrize("dim", [{}, {"k": 8}])
@pytest.mark.parametrize("stored", ["float[5,4] h", "float[k,3] h", "float[5,4,1] h"])
@pytest.mark.parametrize(
    "node",
    [
        "com.microsoft.MurmurHash3 <positive = 0> (x) h = Cast <to = 1> (t)",
        "Squeeze (x) h = Neg (t)",
    ],
)
def test_a_stored_shape_decides_nothing(node, stored, dim):
    model = with_contrib(
        f"g (float[k,4] x) => (int64 n, float[?,?] y) <{stored}> {{ t = {node} {ROWS} }}"
    )
    feed = {"x": floats(8, 4)}
    clean = onnx.ModelProto.FromString(model.SerializeToString())
    del clean.graph.value_info[:]
    n, y = session(clean).run(None, feed)
    assert n == 8
    assert_runs(lower_fully(model, dim=dim).model, [(feed, {"n": n, "y": y})])


def test_a_stored_shape_on_an_output_of_unknown_rank():
    model = parse(f"""g (float[k,1,4] x) => (float[3,4] h, int64 n, float[?,?] y) {{
        h = Squeeze (x) {ROWS} }}""")
    lowered = assert_as_before(model, {"x": floats(5, 1, 4)})
    assert [port.name for port in lowered.model.graph.output] == ["h", "n", "y"]


def test_a_stored_shape_on_what_a_loop_carries():
    model = parse(f"""g (float[k,4] x, int64 trips) => (int64 n, float[?,?] y) {{
        h = Loop (trips, "", x) <body = b (int64 i, bool go, float[?,4] a)
            => (bool go, float[2,4] c) {{ c = Concat <axis = 0> (a, x) }}>
        {ROWS} }}""")
    assert_as_before(model, {"x": floats(3, 4), "trips": np.array(2)})


def test_a_scan_output_keeps_its_declared_shape_after_no_trips():
    model = parse("""g (float[k,1,?] x, int64 trips) => (int64 n) {
        h = Loop (trips, "") <body = b (int64 i, bool go) => (bool go, float[2,4] c) {
            c = Squeeze (x) }>
        s = SplitToSequence <axis = 2> (h)
        n = SequenceLength (s) }""")
    feeds = [
        {"x": floats(2, 1, 4), "trips": np.array(0)},
        {"x": floats(2, 1, 5), "trips": np.array(2)},
    ]
    assert_as_before(model, *feeds)


def test_stored_shapes_are_kept_where_nothing_is_rewritten():
    model = parse("""g (float[?,?] z) => (float[?,?] v) <float[5,4] u> {
        u = custom.Op (z) v = Relu (u) }""")
    assert list(cleave.lower(model).model.graph.value_info) == list(model.graph.value_info)


def test_dimensions_of_one_name_may_differ():
    model = parse("""g (float[1,length] a, float[length] b, int64 m) => (float[?] y) {
        e = SequenceEmpty ()
        all = Loop (m, "", e) <body = t (int64 i, bool go, old) => (bool go, new) {
            limit = Cast <to = 1> (i)
            is_above = Greater (b, limit)
            kept = Compress (b, is_above)
            new = SequenceInsert (old, kept) }>
        y = ConcatFromSequence <axis = 0> (all) }""")
    assert_as_before(model, {"a": floats(1, 2), "b": floats(5), "m": np.array(3)})


SECOND = "g (seq(float[2,w]) xs) => (float[?,?] y) <int64 one = {1}> { y = SequenceAt (xs, one) }"


def test_a_list_is_not_bound_to_its_declared_extents():
    items = [floats(3, 1), floats(1, 5), floats(2, 2)]
    lowered = lower_fully(parse(SECOND), flatten_io=True)
    assert_runs(lowered.model, [({"xs": items}, {"y": items[1]})])


@pytest.mark.parametrize("shapes", [[[2, 3], [2, 5]], [[2, 4], [8, -1]]])
@pytest.mark.parametrize("level", [Level.ORT_DISABLE_ALL, Level.ORT_ENABLE_ALL])
def test_a_pinned_list_fails_on_other_shapes(shapes, level):
    loaded = session(cleave.lower(parse(SECOND), flatten_io=True, dim={"w": 4}).model, level)
    (y,) = loaded.run(None, {"xs.data": floats(16), "xs.shapes": np.array([[1, 4], [3, 4]])})
    np.testing.assert_array_equal(y, floats(4, 4)[1:])
    with pytest.raises(Exception, match="out of data bounds"):
        loaded.run(None, {"xs.data": floats(16), "xs.shapes": np.array(shapes)})


def test_a_list_that_stays_does_not_fix_the_cuts():
    model = parse(f"""g (seq(float[2,4]) xs) => (int64 n, float[?,?] y) <int64 zero = {{0}}> {{
        h = SequenceAt (xs, zero) {ROWS} }}""")
    lowered = cleave.lower(model)
    assert set(codes_of(lowered.report.remaining)) == {"stays.interface"}
    assert_runs(lowered.model, [({"xs": [floats(5, 4)]}, {"n": np.array(5), "y": floats(5, 4)})])


MISJUDGED = [
    "MaxPool <kernel_shape = [2, 2], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1> (x)",
    'MaxPool <kernel_shape = [2, 2], dilations = [2, 2], auto_pad = "SAME_UPPER"> (x)',
    'ConvTranspose <strides = [2, 2], output_padding = [1, 1], auto_pad = "SAME_UPPER"> (x, w)',
    "local.pool (x)",
]


@pytest.mark.parametrize("node", MISJUDGED)
@pytest.mark.parametrize("shape", ["1,1,5,5", "b,1,5,5"])
def test_shapes_that_onnxruntime_infers_wrongly(node, shape):
    model = parse(
        f"""g (float[{shape}] x, float[1,1,3,3] w) => (int64 n, float[?,?,?,?] y)
            <int64 chunk = {{3}}, int64 last = {{-1}}> {{
            h = {node}
            s = SplitToSequence <axis = 2> (h, chunk)
            n = SequenceLength (s)
            y = SequenceAt (s, last) }}
        <domain: "local", opset_import: ["": 17]> pool (x) => (h) {{ h = {MISJUDGED[0]} }}""",
        opset=17,
    )
    assert_as_before(model, {"x": floats(1, 1, 5, 5), "w": floats(1, 1, 3, 3)})


@pytest.mark.parametrize(
    "types",
    ["float[0,0] e, float[2,3] x", "float[a,5] e, float[b,3] x", "float[?,?] e, float[?,?] x"],
)
@pytest.mark.parametrize("items", ["e, x", "x, e", "e, x, e"])
@pytest.mark.parametrize("in_loop", [False, True])
def test_an_empty_element_may_have_any_shape(types, items, in_loop):
    collect = """n = SequenceLength (t) none = SequenceEmpty ()
        s = Loop (m, "", none) <body = b (int64 i, bool go, old) => (bool go, new) {
            item = SequenceAt (t, i) new = SequenceInsert (old, item) }>"""
    model = parse(f"""g ({types}, int64 m) => (float[?,?] y) {{
        t = SequenceConstruct ({items})
        {collect if in_loop else "s = Identity (t)"}
        y = ConcatFromSequence <axis = 0> (s) }}""")
    empty = floats(0, 0 if "0,0" in types else 5)
    assert_as_before(model, {"e": empty, "x": floats(2, 3), "m": np.array(2)})


def test_a_loop_that_only_fits_the_short_chunk():
    model = parse("""g (float[n,4] x, float[2,4] bias) => (float[?,4] y, float[?,4] z)
        <int64 c = {3}> {
        s = SplitToSequence (x, c)
        trips = SequenceLength (s)
        e = SequenceEmpty ()
        a, b = Loop (trips, "", e, e) <body = t (int64 i, bool go, p, q) => (bool go, p2, q2) {
            r = SequenceAt (s, i)
            v = Add (r, bias)
            p2 = SequenceInsert (p, r)
            q2 = SequenceInsert (q, v) }>
        y = ConcatFromSequence <axis = 0> (a)
        z = ConcatFromSequence <axis = 0> (b) }""")
    assert_as_before(model, {"x": floats(2, 4), "bias": floats(2, 4)})


def test_a_pin_may_make_a_branch_ill_shaped():
    model = parse("""g (float[n,4] x, bool c) => (float[?] y) <int64[1] zero = {0}> {
        y = If (c) <then_branch = a () => (float[?] p) { p = Squeeze (x, zero) },
                    else_branch = b () => (float[?] q) {
                        q = ReduceSum <keepdims = 0> (x, zero) }> }""")
    assert_as_before(model, {"x": floats(3, 4), "c": np.array(False)}, dim={"n": 3})


OLD = """g (float[2,6] x, float[12] v, float[2,n] z) => (float[2,6] y, float[2,0] b, float[2,?] d) {
    s = Shape (x)
    y = Reshape (v, s)
    a, b, c = Split <axis = -1, split = [2, 0, 4]> (x)
    d, e = Split <axis = 1> (z) }"""


@pytest.mark.parametrize("target", ["tvm", "tract", "openvino", "webgpu"])
@pytest.mark.parametrize(("opset", "ir_version"), [(7, 3), (8, 3), (8, 4), (9, 4), (10, 5)])
def test_old_opsets_get_their_own_spelling(target, opset, ir_version):
    model = parse(OLD, opset, ir_version=ir_version)
    feed = {"x": floats(2, 6), "v": floats(12), "z": floats(2, 4)}
    lowered = assert_as_before(model, feed, target=target)
    assert ("Shape" in ops_of(lowered.model)) == (target in ("openvino", "webgpu"))


def test_an_opset_below_the_lowest_is_not_fitted():
    model = parse(OLD, 6, ir_version=3)
    lowered = cleave.lower(model, target="tvm")
    assert codes_of(lowered.report.remaining) == ["target.opset"]
    assert lowered.model == model


def test_an_opset_from_the_future_proves_nothing():
    model = parse(f"g (float[3,4] x) => (int64 n, float[?,?] y) {{ h = Transpose (x) {ROWS} }}", 99)
    lowered = cleave.lower(model)
    assert lowered.report.complete
    assert shape_of(lowered.model.graph.output[1]) == ["", ""]
    lowered.model.opset_import[0].version = 21
    run = {"x": floats(3, 4)}, {"n": np.array(4), "y": floats(3, 4).T}
    assert_runs(lowered.model, [run])


INSERT_ON_EACH_TRIP = """Loop (n, "", e) <body = b (int64 k, bool go, old) => (bool go, new) {
    new = SequenceInsert (old, h) }>"""


@pytest.mark.parametrize(
    ("nodes", "code", "words"),
    [
        ("e = SequenceEmpty () s = SequenceInsert (e, h)", "sequence.mixed-types", "float16"),
        (f"e = SequenceEmpty () s = {INSERT_ON_EACH_TRIP}", "sequence.mixed-types", "float16"),
        ("t = SequenceConstruct (h) s = Slice (t, i, i)", "model.type-mismatch", "'t'"),
    ],
)
def test_misuse_is_named(nodes, code, words):
    model = parse(f"""g (float16[2] h, int64[1] i, int64 n) => (float16[?] y) {{
        {nodes} y = ConcatFromSequence <axis = 0> (s) }}""")
    with pytest.raises(cleave.Error, match=words) as caught:
        cleave.lower(model)
    assert caught.value.code == code


def test_a_function_after_a_rewrite_is_shielded_inside():
    model = parse(
        """g (float[2,1,6] x) => (int64[3] y) <int64 zero = {0}> {
            s = SplitToSequence (x) e = SequenceAt (s, zero) y = local.f (e) }
        <domain: "local", opset_import: ["": 17]> f (a) => (b) {
            c = MaxPool <kernel_shape = [1], strides = [2], ceil_mode = 1> (a) b = Shape (c) }""",
        opset=17,
    )
    assert_as_before(model, {"x": floats(2, 1, 6)})


def test_sequences_at_an_opset_that_has_none_stay():
    model = parse(
        """g (float[a,2] x, float[b,2] z, int64 i) => (float[?,2] y) {
            s = SequenceConstruct (x, z, x) t = SequenceErase (s, i)
            y = ConcatFromSequence <axis = 0> (t) }""",
        opset=9,
    )
    lowered = cleave.lower(model)
    assert set(codes_of(lowered.report.remaining)) == {"stays.opset"}
    assert ops_of(lowered.model)[:3] == ops_of(model)


def test_an_input_that_an_operator_does_not_have_is_not_read_as_its_axes():
    model = parse("""main (float[4, 6] x, int64[1] stray) => (int64 y) <int64[2] to = {3, 5}> {
        c = CenterCropPad (x, to, stray) s = SplitToSequence (c) y = SequenceLength (s) }""")
    feeds = {"x": floats(4, 6), "stray": np.array([1])}
    assert_runs(cleave.lower(model).model, [(feeds, {"y": 3})])
