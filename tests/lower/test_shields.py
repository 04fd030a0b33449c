"""What onnxruntime makes of a model as it loads it must not change with lowering."""

import numpy as np
import pytest

import cleave
from lower.harness import assert_runs, floats, lower_fully, ops_of, parse, session
from lower.test_proved import ROWS, assert_as_before


@pytest.mark.parametrize("opset", [7, 8, 9, 10])
@pytest.mark.parametrize(
    ("other", "shape"),
    [
        ("Concat <axis = 0> (v, v)", [4, 3]),
        ("Unsqueeze <axes = [0]> (v)", [1, 2, 3]),
        ("ReduceSum <keepdims = 0> (v)", []),
        ("Neg (z)", [5, 0]),
        ("Constant <value = float[1] {7}> ()", [1]),
    ],
)
def test_an_old_if_does_not_merge_shapes_that_folding_shows(opset, other, shape):
    model = parse(
        f"""g (float[2,3] x, float[6] w, float[?,?] z, bool c) => (int64[?] y) {{
            s = Shape (x)
            v = Reshape (w, s)
            h = If (c) <then_branch = a () => (float[] p) {{ p = Identity (v) }},
                        else_branch = b () => (float[] q) {{ q = {other} }}>
            y = Shape (h) }}""",
        opset,
    )
    lowered = cleave.lower(model, target="tvm")
    feed = {"x": floats(2, 3), "w": floats(6), "z": floats(5, 0)}
    runs = [
        (feed | {"c": np.array(c)}, {"y": np.array(extents, np.int64)})
        for c, extents in ((True, [2, 3]), (False, shape))
    ]
    assert_runs(lowered.model, runs)


@pytest.mark.parametrize("opset", [7, 8, 9])
def test_a_wrongly_inferred_shape_is_hidden_in_old_opsets(opset):
    model = parse(
        """g (float[a,5] e, float[?,?] x) => (float[?,?] p, float[?,?] q, int64[2] s) {
            h = Concat <axis = 0> (e, x)
            p, q = Split <axis = 0> (h)
            s = Shape (p) }""",
        opset,
    )
    lowered = lower_fully(model, dim={"a": 0})
    rows = floats(2, 3)
    want = {"p": rows[:1], "q": rows[1:], "s": np.array([1, 3])}
    assert_runs(lowered.model, [({"e": floats(0, 5), "x": rows}, want)])


def test_a_shield_survives_lowering_again():
    model = parse("""g (int64[0,5] e, int64[?,?] x) => (int64[?,?] y) {
        s = SequenceConstruct (e, x) h = Concat <axis = 0> (e, x) t = SequenceInsert (s, h)
        y = ConcatFromSequence <axis = 0> (t) }""")
    assert "NonZero" in ops_of(lower_fully(model, target="opencv").model)


@pytest.mark.parametrize("reader", ["Shape", "Neg"])
def test_a_cache_is_shielded_only_if_its_shape_is_read(reader):
    model = parse(f"""g (int64[?,?,?] past, int64[batch,1,8] new) => (int64[] y)
        <int64 zero = {{0}}> {{
        cache = SequenceConstruct (past) old = SequenceAt (cache, zero)
        all = Concat <axis = 1> (old, new) y = {reader} (all) }}""")
    past = np.ones((2, 3, 8), np.int64)
    lowered = assert_as_before(model, {"past": past, "new": past[:, :1]})
    assert ("NonZero" in ops_of(lowered.model)) == (reader == "Shape")


@pytest.mark.parametrize("empty", ["[0,0]", "[0,0,0]"])
def test_an_empty_part_beside_a_shape_that_only_onnxruntime_knows(empty):
    model = parse(f"""g (float[3,2] x) => (float[?,?] y)
        <int64 one = {{1}}, int64[3] picks = {{0, 1, 0}}, float{empty} e = {{}}> {{
        y = Loop (one, "", x) <body = b (int64 i, bool go, float[] a) => (bool go, float[] c) {{
            f = ai.onnx.ml.ArrayFeatureExtractor (a, picks) c = Concat <axis = 0> (f, e) }}> }}""")
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    x = floats(3, 2)
    assert_runs(cleave.lower(model, target="tract").model, [({"x": x}, {"y": x[:, [0, 1, 0]]})])


def test_an_empty_part_beside_what_a_loop_carries():
    model = parse("""g (float[4,?] x, int64 m) => (int64 n, float[?,?] y) <float[0,0] e = {}> {
        last, h = Loop (m, "", x) <body = b (int64 i, bool go, float[] a)
            => (bool go, float[] c, float[] d) { c = Neg (a) d = Concat <axis = 1> (a, e) }>
        s = SplitToSequence (h) n = SequenceLength (s) y = ConcatFromSequence <axis = 0> (s) }""")
    model.graph.output[1].type.tensor_type.shape.dim.add()
    assert_as_before(model, {"x": floats(4, 7), "m": np.array(2)})


def test_a_stale_scalar_at_the_end_of_two_reshapes():
    model = parse("""g (float[k,1,1] x) => (float y) <int64 zero = {0}, int64[1] one = {1}> {
        h = Squeeze (x) u = Unsqueeze (h, one)
        s = SequenceConstruct (u) y = SequenceAt (s, zero) }""")
    assert_as_before(model, {"x": floats(3, 1, 1)})


NAMESAKES = """g (float[3,b] x, float[3,b] z) => (float[?,?] y, float[?,?] v) {
    s = SequenceConstruct (x, x) t = SequenceConstruct (%s)
    p = SequenceMap (s) <body = f (a) => (c) { d = Neg (a) c = Mul (d, d) }>
    q = SequenceMap (t) <body = f (a) => (c) { d = Abs (a) c = Mul (d, d) }>
    y = ConcatFromSequence <axis = 0> (p) v = ConcatFromSequence <axis = 0> (q) }"""


def test_tensors_do_not_share_a_buffer_by_a_name():
    x, z = floats(3, 6), floats(3, 4)
    want = {"y": np.tile(x * x, (2, 1)), "v": np.tile(z * z, (2, 1))}
    lowered = lower_fully(parse(NAMESAKES % "z, z")).model
    assert_runs(lowered, [({"x": x, "z": z}, want)])
    assert set(ops_of(lowered)) == {"Neg", "Abs", "Mul", "Concat"}


def test_names_that_are_not_shared_add_no_declarations():
    model = parse((NAMESAKES % "z, z").replace("[3,b] z", "[3,c] z"))
    assert list(lower_fully(model).model.graph.value_info) == []


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("stored", ["", "<float[k] q>", "<float[5] q>"])
@pytest.mark.parametrize(
    "other",
    [
        "q = Abs (z)",
        "q = Add (x, z)",
        "q = local.f (z)",
        """q = If (c) <then_branch = a () => (float[k] u) { u = Abs (z) },
                       else_branch = b () => (float[k] v) { v = Abs (x) }>""",
    ],
)
def test_namesakes_that_no_longer_pass_through_a_list(other, stored, order):
    outputs = ", ".join(["seq(float[?]) y", "seq(float[?]) w"][::order])
    model = parse(f"""g (float[k] x, float[k] z, bool c) => ({outputs}) {stored} {{
        p = Neg (x) y = SequenceConstruct (p) {other} w = SequenceConstruct (q) }}
        <domain: "local", opset_import: ["": 18]>
        f (a) => (b) {{ n = Neg (a) m = Neg (n) o = Neg (m) b = Abs (o) }}""")
    x, z = np.zeros(1, np.float32), floats(5)
    run = {"x": x, "z": z, "c": np.array(True)}, {"y": [-x], "w": [z]}
    assert_runs(lower_fully(model, flatten_io=True).model, [run])


TARGET = """size = Shape (t) rows = Gather (size, zero) first = Unsqueeze %s
    target = Concat <axis = 0> (first, rest) y = Reshape (x, target)"""


@pytest.mark.parametrize("element", ["z", "negated"])
def test_a_reshape_does_not_read_one_namesake_for_another(element):
    model = parse(f"""g (float[k,2] x, float[k,2] z) => (float[?,?] y)
        <int64 zero = {{0}}, int64[1] front = {{0}}, int64[1] rest = {{-1}}> {{
        negated = Neg (z) s = SequenceConstruct ({element}) t = SequenceAt (s, zero)
        {TARGET % "(rows, front)"} }}""")
    run = {"x": floats(6, 2), "z": floats(3, 2)}, {"y": floats(3, 4)}
    assert_runs(lower_fully(model).model, [run])


def test_a_slice_of_opset_10_does_not_keep_its_name():
    model = parse(
        f"""g (float[k,2] x, float[1] z) => (float[?,?] y)
        <int64 zero = {{0}}, int64[1] front = {{0}}, int64[1] rest = {{-1}}> {{
        end = Shape (z) t = Slice (x, front, end, front) {TARGET % "<axes = [0]> (rows)"} }}""",
        10,
    )
    assert_as_before(model, {"x": floats(3, 2), "z": floats(1)}, target="tract")


@pytest.mark.parametrize("order", [1, -1])
def test_a_stale_shape_far_from_a_rewrite_does_not_pick_a_buffer(order):
    parts = [
        "p = Neg (x) s = SequenceConstruct (p) y = SequenceAt (s, zero)",
        "q = Neg (z) w = Abs (q)",
    ]
    model = parse(f"""g (float[3] x, float[?] z) => (float[3] y, float[?] w)
        <int64 zero = {{0}}, float[3] q> {{ {" ".join(parts[::order])} }}""")
    run = {"x": floats(3), "z": floats(5)}, {"y": -floats(3), "w": floats(5)}
    assert_runs(lower_fully(model).model, [run])


def test_a_stale_output_of_two_reshapes_far_from_a_rewrite():
    model = parse("""g (float[?,?] x) => (float[5,5] y, float[?] w)
        <int64 zero = {0}, int64[1] all = {-1}> {
        flat = Reshape (x, all) size = Shape (x) y = Reshape (flat, size)
        twin = Reshape (x, all) s = SequenceConstruct (twin) t = SequenceAt (s, zero)
        w = Neg (x) }""")
    assert_as_before(model, {"x": floats(2, 3)})


def test_a_stale_rank_that_only_a_map_reads():
    model = parse("""g (float[5,3] x) => (float[1,5,3] h, seq(float[5,6]) y) {
        h = Neg (x) s = SequenceConstruct (x)
        y = SequenceMap (s, h) <body = f (a, b) => (c) { c = Concat <axis = 1> (b, b) }> }""")
    x = floats(5, 3)
    run = {"x": x}, {"h": -x, "y": [np.tile(-x, 2)]}
    assert_runs(lower_fully(model, flatten_io=True).model, [run])


@pytest.mark.parametrize(("given", "declared"), [("", "[1]"), ("[1]", "")])
def test_a_loop_that_declares_its_condition_with_another_rank(given, declared):
    model = parse(f"""g (float[2] x, int64 m, bool{given} c) => (float[2] y) <int64 zero = {{0}}> {{
        s = SequenceConstruct (c) starts = SequenceAt (s, zero)
        y = Loop (m, starts, x) <body = b (int64 i, bool{declared} go, float[2] a)
            => (bool{declared} on, float[2] d) {{ on = Identity (go) d = Neg (a) }}> }}""")
    x = floats(2)
    runs = [
        ({"x": x, "m": np.array(3), "c": np.full([1] * bool(given), c)}, {"y": y})
        for c, y in ((True, -x), (False, x))
    ]
    assert_runs(lower_fully(model).model, runs)


@pytest.mark.parametrize("stored", [", float[?,?] h)", ") <float[?,?] h>"])
def test_a_scan_keeps_the_stored_rank_that_it_runs_by(stored):
    model = parse(f"""g (float[?,?,?] x) => (int64 n, float[?,?] y {stored} {{
        h = Squeeze (x)
        y = Scan <num_scan_inputs = 1, body = b (row) => (out) {{ out = Neg (row) }}> (h)
        s = SplitToSequence (y) n = SequenceLength (s) }}""")
    feed = {"x": floats(2, 1, 3)}
    names = [port.name for port in model.graph.output]
    want = dict(zip(names, session(model).run(None, feed), strict=True))
    assert_runs(cleave.lower(model).model, [(feed, want)])


def test_a_stale_name_on_an_output_does_not_reach_its_readers():
    text = (NAMESAKES % "h, h").replace("float[3,b] z) => (", "float[3,c] z) => (float[3,b] h, ")
    model = parse(text.replace("s = Seq", "h = Neg (z) s = Seq"))
    x, z = floats(3, 6), floats(3, 4)
    want = {"h": -z, "y": np.tile(x * x, (2, 1)), "v": np.tile(z * z, (2, 1))}
    assert_runs(lower_fully(model).model, [({"x": x, "z": z}, want)])


@pytest.mark.parametrize("order", [1, -1])
def test_a_wrongly_inferred_shape_does_not_pick_a_buffer(order):
    pool = f'h = MaxPool <auto_pad = "VALID", kernel_shape = [3], pads = [0, 2]> (x) {ROWS}'
    other = "a = Abs (x) b = Sin (a) c = Mul (a, b) z = Sub (c, c)"
    model = parse(f"""g (float[1,1,5] x) => (float[?,?,?] y, int64 n, float[?,?,?] z) {{
        {" ".join([pool, other][::order])} }}""")
    x = floats(1, 1, 5)
    want = {"y": x[..., 2:], "n": np.array(1), "z": np.zeros_like(x)}
    assert_runs(lower_fully(model).model, [({"x": x}, want)])


def test_a_resized_axis_that_is_counted_from_the_back():
    model = parse("""g (float[4,1] x) => (int64 n) <int64[1] two = {2}> {
        h = Resize <axes = [-1], keep_aspect_ratio_policy = "not_larger"> (x, "", "", two)
        s = SplitToSequence <axis = 1> (h) n = SequenceLength (s) }""")
    assert_as_before(model, {"x": floats(4, 1)})


@pytest.mark.parametrize(
    "node", ['Resize (x, "", ones)', "MaxPool <kernel_shape = [1], ceil_mode = 1> (x)"]
)
def test_an_extent_that_a_float_cannot_hold(node):
    model = parse(f"""g (float[1,1,k] x) => (int64[3] y)
        <float[3] ones = {{1, 1, 1}}, int64 chunk = {{4194304}}, int64 last = {{-1}}> {{
        h = {node} s = SplitToSequence <axis = 2> (h, chunk)
        t = SequenceAt (s, last) y = Shape (t) }}""")
    assert_as_before(model, {"x": np.zeros((1, 1, 2**24 + 1), np.float32)})


@pytest.mark.parametrize("sizes", ["5, -1", "-2, 6"])
def test_malformed_sizes_in_a_branch_that_is_not_taken(sizes):
    model = parse(f"""g (float[4,2] x, bool c) => (int64 n, float[?,?] y)
        <int64[2] sizes = {{{sizes}}}> {{
        h = If (c) <then_branch = a () => (float[?,?] p) {{ p, r = Split (x, sizes) }},
                    else_branch = b () => (float[?,?] q) {{ q = Neg (x) }}>
        {ROWS} }}""")
    assert_as_before(model, {"x": floats(4, 2), "c": np.array(False)})


FILL = "t = SequenceAt (s, zero) v = Add (t, bias) new = SequenceInsert (%s, v)"


@pytest.mark.parametrize(
    "filler",
    [
        f"""Loop (m, "", e) <body = b (int64 i, bool go, old) => (bool go, new) {{
            {FILL % "old"} }}>""",
        f"""If (c) <then_branch = a () => (new) {{ {FILL % "e"} }},
                    else_branch = b () => (same) {{ same = Identity (e) }}>""",
    ],
)
def test_a_refusal_names_the_failure_that_leaves_a_list_empty(filler):
    model = parse(f"""g (float[3] x, float[2] bias, int64 m, bool c) => (float[?] y)
        <int64 zero = {{0}}> {{
        s = SequenceConstruct (x) e = SequenceEmpty () filled = {filler}
        y = ConcatFromSequence <axis = 0> (filled) }}""")
    with pytest.raises(cleave.Error, match="fills 'filled' fails: Add: the extents 3 and 2 differ"):
        cleave.lower(model)


def with_domain(model, domain, version=1):
    model.opset_import.add(domain=domain, version=version)
    return model


def test_a_map_that_stays_does_not_believe_its_list():
    model = parse("""g (seq(float[5,4]) x) => (seq(int64) o) {
        o = SequenceMap (x) <body = b (float[a,4] t) => (int64 n) {
            s = SplitToSequence (t) n = SequenceLength (s) }> }""")
    assert_runs(cleave.lower(model).model, [({"x": [floats(8, 4)]}, {"o": [np.array(8)]})])


def test_a_stale_shape_on_an_optional():
    model = parse(f"""g (float[k,4] x) => (int64 n, float[?,?] y) <optional(float[5,4]) o> {{
        o = Optional (x) h = OptionalGetElement (o) {ROWS} }}""")
    run = {"x": floats(8, 4)}, {"n": np.array(8), "y": floats(8, 4)}
    assert_runs(lower_fully(model).model, [run])


@pytest.mark.parametrize(
    "nodes",
    [
        "o = Optional (e) t = OptionalGetElement (o) p = MatMul (t, w)",
        """p = Scan <num_scan_inputs = 2, body = s (float u, float v) => (float z) {
            z = Add (u, v) }> (e, w)""",
    ],
)
def test_an_untaken_branch_with_an_operator_that_has_no_rule(nodes):
    model = parse(f"""g (float[7] x, float[3] w, bool c) => (int64 y)
        <int64 chunk = {{5}}, int64 last = {{-1}}> {{
        s = SplitToSequence (x, chunk)
        e = SequenceAt (s, last)
        y = If (c) <then_branch = a () => (int64 m) {{ {nodes} m = Size (p) }},
                    else_branch = b () => (int64 n) {{ n = Size (e) }}> }}""")
    assert_as_before(model, {"x": floats(7), "w": floats(3), "c": np.array(False)})


def test_an_operator_that_only_onnxruntime_infers():
    model = parse("""g (float[1,1,4,4] x, int32[1,1,4,4] mask) => (int64 n) {
        h = com.microsoft.MaxpoolWithMask
            <kernel_shape = [2, 2], auto_pad = "VALID", pads = [1, 1, 1, 1]> (x, mask)
        s = SplitToSequence <axis = 2> (h)
        n = SequenceLength (s) }""")
    feed = {"x": floats(1, 1, 4, 4), "mask": np.ones((1, 1, 4, 4), np.int32)}
    assert_as_before(with_domain(model, "com.microsoft"), feed)


@pytest.mark.parametrize("shape", [(3, 2), (2,)])
@pytest.mark.parametrize(
    "node",
    [
        "t = ai.onnx.ml.Binarizer (x)",
        "t = ai.onnx.ml.Scaler <offset = [1.0], scale = [2.0]> (x)",
        "t = ai.onnx.ml.OneHotEncoder <cats_int64s = [0, 1, 2, 3, 4]> (x)",
        "t = ai.onnx.ml.LabelEncoder <keys_floats = [1.0], values_int64s = [7]> (x)",
        "t = ai.onnx.ml.ArrayFeatureExtractor (x, picks)",
        "t = ai.onnx.ml.LinearRegressor <coefficients = [1.0, 2.0], intercepts = [0.0]> (x)",
        *(
            f"""{outputs} = ai.onnx.ml.LinearClassifier <classlabels_ints = [0, 1],
                coefficients = [1.0, 2.0, 3.0, 4.0], intercepts = [0.0, 1.0]> (x)"""
            for outputs in ("t, u", "u, t")
        ),
    ],
)
def test_classical_operators(node, shape):
    model = parse(f"""g (float{list(shape)} x) => (int64[?] y)
        <int64[4] picks = {{1, 0, 0, 1}}, int64 zero = {{0}}> {{
        {node} s = SequenceConstruct (t) e = SequenceAt (s, zero) y = Shape (e) }}""")
    model = with_domain(model, "ai.onnx.ml", 3)
    (y,) = session(model).run(None, {"x": floats(*shape)})
    for target in ("onnx", "static"):
        lowered = cleave.lower(model, target=target).model
        assert_runs(lowered, [({"x": floats(*shape)}, {"y": y})])


def test_an_untaken_reshape_that_only_fits_an_empty_piece():
    model = parse("""g (float[?,1] x, bool c) => (int64 y)
        <int64 chunk = {2}, int64 last = {-1}, int64[3] shape = {0, 3, -1}> {
        s = SplitToSequence <axis = 1> (x, chunk)
        e = SequenceAt (s, last)
        y = If (c) <then_branch = a () => (int64 m) { p = Reshape (e, shape) m = Size (p) },
                    else_branch = b () => (int64 n) { n = Size (e) }> }""")
    assert_as_before(model, {"x": floats(5, 1), "c": np.array(False)})
