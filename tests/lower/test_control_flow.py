"""Control flow that is removed for a target without it. onnxruntime runs the originals."""

import numpy as np
import onnx
import pytest

import cleave
from lower.harness import (
    assert_runs,
    check,
    codes_of,
    floats,
    lower_fully,
    ops_of,
    parse,
    shape_of,
)
from lower.programs.kernels import RUNTIME_ERRORS, Level, session

CONTROL = {"If", "Loop", "Scan", "Optional", "OptionalHasElement", "OptionalGetElement"}
YES, NO = np.array(True), np.array(False)


def check_flat(model, *feeds, target="coreml", **options):
    """Requires the original's bits from a model without control flow."""
    lowered = lower_fully(model, target=target, **options).model
    assert CONTROL.isdisjoint(ops_of(lowered))
    original = session(model, Level.ORT_DISABLE_ALL)
    names = [port.name for port in model.graph.output]
    feeds = [{name: np.asarray(value) for name, value in feed.items()} for feed in feeds]
    assert_runs(lowered, [(f, dict(zip(names, original.run(None, f), strict=True))) for f in feeds])
    return lowered


def obstacle(model, target="coreml", **options):
    (reason,) = cleave.lower(model, target=target, **options).report.remaining
    return reason


def branches(inputs, output, if_true, if_false, constants=""):
    return parse(f"""main (bool c, {inputs}) => ({output} y) {constants} {{
        y = If (c) <then_branch = a () => ({output} p) {{ {if_true} }},
                    else_branch = b () => ({output} q) {{ {if_false} }}> }}""")


# Scan.


@pytest.mark.parametrize("axes", [(0, 1, 0, 1), (-1, 0, -1, 1), (1, -2, -2, 0)])
@pytest.mark.parametrize("directions", [(0, 0, 0, 0), (1, 0, 0, 1), (0, 1, 1, 0)])
def test_scan_on_any_axis_in_any_direction(axes, directions):
    model = parse(f"""main (float[3] s, float[3, 3] x, float[3, 3] z)
        => (float[3] t, float[3, 3] u, float[3, 3] v) {{
        t, u, v = Scan (s, x, z) <num_scan_inputs = 2,
            scan_input_axes = {list(axes[:2])}, scan_output_axes = {list(axes[2:])},
            scan_input_directions = {list(directions[:2])},
            scan_output_directions = {list(directions[2:])},
            body = row (float[3] a, float[3] b, float[3] c)
                => (float[3] d, float[3] e, float[3] f) {{
                d = Sub (b, a) e = Mul (d, c) f = Neg (c) }}> }}""")
    check_flat(model, {"s": floats(3), "x": floats(3, 3), "z": floats(3, 3) + 9})


def test_scan_with_a_batch_axis():
    text = """main (float[2, 1] s, float[2, 3, 1] x) => (float[2, 1] t, float[2, 3, 1] u) {
        t, u = Scan ("", s, x) <num_scan_inputs = 1, directions = [1],
            body = row (float[1] a, float[1] b) => (float[1] d, float[1] e) {
                d = Sub (b, a) e = Neg (d) }> }"""
    model, feed = parse(text, opset=8), {"s": floats(2, 1), "x": floats(2, 3, 1)}
    lowered = cleave.lower(model, target="static").model
    assert "Scan" not in ops_of(lowered)
    t, u = session(model, Level.ORT_DISABLE_ALL).run(None, feed)
    assert_runs(lowered, [(feed, {"t": t, "u": u})])


@pytest.mark.parametrize(("rows", "option"), [("n", "--dim n=N"), ("?", "--shape x=N,N")])
def test_a_scan_that_stays_names_its_pin(rows, option):
    model = parse(f"""main (float[m] s, float[{rows}, m] x) => (float[m] t) {{
        t = Scan (s, x) <num_scan_inputs = 1,
            body = row (float[m] a, float[m] b) => (float[m] d) {{ d = Add (a, b) }}> }}""")
    assert option in obstacle(model).how
    assert cleave.lower(model).model == model


# Ifs that data decides.


def test_the_other_branch_leaks_no_nan_and_zeros_keep_their_sign():
    model = branches("float[n] x", "float[n]", "p = Log (x)", "q = Neg (x)")
    x = np.array([0, -1, np.inf], np.float32)
    check_flat(model, {"c": NO, "x": x}, {"c": YES, "x": x[:1]}, {"c": NO, "x": x[:0]})
    assert cleave.lower(model).model == model


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [("bool", bool), ("int16", "i2"), ("uint64", "u8"), ("float16", "f2"), ("string", object)],
)
def test_any_type_is_selected(kind, dtype):
    model = branches(f"{kind}[2, 2] x", f"{kind}[2, 2]", "p = Transpose (x)", "q = Identity (x)")
    x = np.array([[1, 1], [0, 1]]).astype(str if dtype is object else dtype).astype(dtype)
    check_flat(model, {"c": YES, "x": x}, {"c": NO, "x": x})


@pytest.mark.parametrize(
    ("indices", "node", "good"),
    [
        ("int64[2]", "Gather (x, i)", [-2, 1]),
        ("int32[2, 2]", "GatherElements <axis = 1> (x, i)", [[1, -1], [0, 0]]),
        ("int64[2, 1]", "GatherND (x, i)", [[1], [-2]]),
        ("int64[2, 1]", "ScatterND (x, i, x)", [[1], [0]]),
    ],
)
def test_a_bad_index_only_fails_the_branch_that_is_taken(indices, node, good):
    model = branches(f"float[2, 2] x, {indices} i", "float[2, 2]", f"p = {node}", "q = Neg (x)")
    good = np.array(good, indices[:5])
    feed = {"x": floats(2, 2), "i": good + 50}
    lowered = check_flat(model, feed | {"c": NO}, feed | {"c": YES, "i": good})
    with pytest.raises(RUNTIME_ERRORS):
        session(lowered, Level.ORT_DISABLE_ALL).run(None, feed | {"c": YES})


@pytest.mark.parametrize("op", ["Div", "Mod"])
@pytest.mark.parametrize("kind", ["int32", "int64"])
def test_a_division_that_is_not_needed_cannot_fail(op, kind):
    model = branches(
        f"{kind}[2] x, {kind}[2] d", f"{kind}[2]", f"p = {op} (x, d)", "q = Identity (d)"
    )
    unsafe = {"c": NO, "x": np.array([7, np.iinfo(kind).min], kind), "d": np.array([0, -1], kind)}
    check_flat(
        model, unsafe, {"c": YES, "x": np.array([7, -7], kind), "d": np.array([-1, 2], kind)}
    )


@pytest.mark.parametrize(
    ("inputs", "if_true", "why"),
    [
        ("float[2] x", "p = RandomUniformLike (x)", "random numbers"),
        ("float[2] x", "p = Concat <axis = 0> (x, x, x) ", "the shape of 'y'"),
        ("float[2] x, float[2] z", "t = Add (x, z) p = custom.Op (t)", "the Op at"),
        ("float[2] x, string[2] s", "p = Cast <to = 1> (s)", "the Cast at"),
    ],
)
def test_a_branch_that_could_fail_or_differs_in_shape_stays(inputs, if_true, why):
    reason = obstacle(branches(inputs, "float[?]", if_true, "q = Neg (x)"))
    assert (reason.code, reason.how) == ("target.if", "decide it with --value c=X")
    assert why in reason.why


LSTM = {"x": (2, 1, 3), "w": (1, 8, 3), "u": (1, 8, 2)}
CONSTANTS = """<int64[2] cut = {-2, 3}, int64[2] wide = {1, 1}, int64[1] first = {0},
    int64 two = {2}>"""


@pytest.mark.parametrize(
    ("nodes", "fitting", "failing"),
    [
        ("r = Conv <strides = [2]> (x, w)", {"x": (1, 2, 3), "w": (3, 2, 3)}, {"x": (1, 2, 2)}),
        ("r = Conv (x, w, z)", {"x": (1, 2, 4), "w": (3, 2, 1), "z": (3,)}, {"z": (2,)}),
        ("r = Conv <group = 2> (x, w)", {"x": (1, 4, 5), "w": (2, 2, 3)}, {"w": (3, 2, 3)}),
        (
            "r = Conv <kernel_shape = [2]> (x, w)",
            {"x": (1, 2, 5), "w": (3, 2, 2)},
            {"w": (3, 2, 3)},
        ),
        ("r = LSTM <hidden_size = 2> (x, w, u, z)", LSTM | {"z": (1, 16)}, {"z": (1, 5)}),
        (
            'r = LSTM <hidden_size = 2> (x, w, u, "", "", z)',
            LSTM | {"z": (1, 1, 2)},
            {"z": (1, 1, 5)},
        ),
        ("r = LayerNormalization (x, w, z)", {"x": (2, 3), "w": (3,), "z": (3,)}, {"z": (4,)}),
        ("r = InstanceNormalization (x, w, w)", {"x": (1, 2, 3), "w": (2,)}, {"x": (1, 2)}),
        ("r = Clip (x, z)", {"x": (3,), "z": ()}, {"z": (2,)}),
        ("r = Pad (x, wide, z)", {"x": (3,), "z": ()}, {"z": (2,)}),
        ('r = Pad <mode = "edge"> (x, cut)', None, {"x": (2,)}),
        ("r = CumSum (x, two)", {"x": (1, 2, 3)}, {"x": (2, 3)}),
        ("r = LRN <size = 3> (x)", {"x": (1, 2, 3, 3)}, {"x": (2, 3, 3)}),
        ("s = Size (x) r = Range (two, two, s)", {"x": (1,)}, {"x": (0,)}),
        ("s = Cast <to = 9> (x) r = ReduceMax (s, first)", {"x": (1, 2)}, {"x": (0, 2)}),
    ],
)
def test_a_branch_runs_unneeded_only_if_the_pinned_shapes_fit_it(nodes, fitting, failing):
    failing = (fitting or {}) | failing
    model = parse(
        f"""main (bool c, {", ".join(f"float[] {name}" for name in failing)}) => (float y)
        {CONSTANTS} {{ y = If (c) <
            then_branch = a () => (float p) {{
                {nodes} f = Cast <to = 1> (r) p = ReduceSum <keepdims = 0> (f) }},
            else_branch = b () => (float q) {{ q = Constant <value_float = 1.0> () }}> }}""",
        opset=20,
    )
    feed = {name: floats(*shape) for name, shape in failing.items()}
    with pytest.raises(RUNTIME_ERRORS):
        session(model, Level.ORT_DISABLE_ALL).run(None, feed | {"c": YES})
    lowered = cleave.lower(model, target="static", shape=failing).model
    assert_runs(lowered, [(feed | {"c": NO}, {"y": np.array(1, np.float32)})])
    if fitting:
        assert "If" not in ops_of(cleave.lower(model, target="static", shape=fitting).model)


def test_advice_names_the_shapes_when_no_pin_decides_the_condition():
    model = parse("""main (float[n] x, float[m] z) => (float[n] y) <float zero = {0}> {
        total = ReduceSum <keepdims = 0> (x) c = Less (total, zero)
        y = If (c) <then_branch = a () => (float[n] p) { p = Add (x, z) },
                    else_branch = b () => (float[n] q) { q = Neg (x) }> }""")
    assert obstacle(model).how == "fix the shapes in its branches with --dim m=N --dim n=N"
    feeds = [{"x": sign * floats(2), "z": floats(2)} for sign in (1, -1)]
    check_flat(model, *feeds, dim={"n": 2, "m": 2})


def test_nested_ifs_that_stay_take_no_exponential_time():
    inner = "r25 = RandomUniformLike (x)"
    for level in reversed(range(25)):
        inner = f"""r{level} = If (c) <
            then_branch = a () => (float[2] r{level + 1}) {{ {inner} }},
            else_branch = b () => (float[2] e{level}) {{ e{level} = Neg (x) }}>"""
    model = parse(f"main (bool c, float[2] x) => (float[2] r0) {{ {inner} }}")
    assert codes_of(cleave.lower(model, target="coreml").report.remaining) == ["target.if"] * 25


# Guards for empty inputs.


def guarded(test, otherwise, result="int64[?]", empty="int64[0] {}"):
    return parse(f"""main (float[n, 5] x) => ({result} y)
        <int64 zero = {{0}}, int64 last = {{4}}, int64 third = {{2}},
         int64[4] four = {{0, 1, 2, 3}},
         int64[1] front = {{0}}, int64[2] fronts = {{0, 1}}, int64[1] most = {{9}},
         float[1] overlap = {{0.5}}> {{
        size = Size (x) {test}
        y = If (c) <then_branch = a () => ({result} p) {{
                        p = Constant <value = {empty}> () }},
                    else_branch = b () => ({result} q) {{ {otherwise} }}> }}""")


SUPPRESS = """corners = Gather <axis = 1> (x, four) top = ReduceMax <keepdims = 0> (corners)
    moved = Add (corners, top) boxes = Unsqueeze (moved, front)
    column = Gather <axis = 1> (x, last) scores = Unsqueeze (column, fronts)
    kept = NonMaxSuppression (boxes, scores, most, overlap) q = Gather <axis = 1> (kept, third)"""


@pytest.mark.parametrize(
    "test",
    ["c = Equal (size, zero)", "any = Greater (size, zero) c = Not (any)"],
)
def test_a_guard_that_changes_nothing_is_dropped(test):
    check_flat(guarded(test, SUPPRESS), {"x": floats(0, 5)}, {"x": floats(3, 5)})


@pytest.mark.parametrize(
    ("test", "otherwise", "result", "empty"),
    [
        ("c = Equal (size, last)", SUPPRESS, "int64[?]", "int64[0] {}"),
        ("c = Equal (size, zero)", SUPPRESS, "int64[?]", "int64[1] {0}"),
        ("c = Equal (size, zero)", "q = Neg (x)", "float[?, ?]", "float[0, 4] {}"),
        (
            "c = Equal (size, zero)",
            "r = Gather (x, front) q = Add (x, r)",
            "float[?, 5]",
            "float[0, 5] {}",
        ),
    ],
)
def test_a_guard_that_matters_stays(test, otherwise, result, empty):
    lowered = cleave.lower(guarded(test, otherwise, result, empty), target="coreml")
    assert "target.if" in codes_of(lowered.report.remaining)


# Loops that data may end early.


def walk(trips="five", goes_on="on = Less (next, stop)", starts="go"):
    """Follows links through a table. Past the exit, the next link is out of range."""
    return parse(f"""main (int64 first, bool go, int64 n, int64[4] links)
        => (int64 last, int64[?] visited, int64[?] grown, int64[?] listed)
        <int64 five = {{5}}, int64 stop = {{4}}, int64 three = {{3}}, int64[1] axes = {{0}}> {{
        fewer = Min (n, three) start = Unsqueeze (first, axes) seen = SequenceConstruct (start)
        last, grown, all, visited = Loop ({trips}, {starts}, first, start, seen) <body = trip
            (int64 i, bool going, int64 at, int64[?] path, seq(int64[1]) before)
            => (bool on, int64 next, int64[?] longer, seq(int64[1]) after, int64 row) {{
            next = Gather (links, at) row = Identity (at) {goes_on}
            item = Unsqueeze (next, axes) longer = Concat <axis = 0> (path, item)
            after = SequenceInsert (before, item) }}>
        listed = ConcatFromSequence <axis = 0> (all) }}""")


WALKS = [
    {"first": first, "go": go, "n": n, "links": links}
    for first, go, n, links in [
        (0, True, 9, [1, 2, 99, 0]),
        (2, True, 2, [1, 2, 99, 0]),
        (0, True, 2, [1, 2, 3, 0]),
        (77, False, 1, [1, 2, 3, 0]),
        (77, False, 0, [1, 2, 3, 0]),
    ]
]
COUNTED = "inside = Less (next, stop) early = Less (i, three) on = And (inside, early)"


@pytest.mark.parametrize("target", ["coreml", "tvm"])
@pytest.mark.parametrize(
    "loop",
    [
        {},
        {"trips": "fewer"},
        {"trips": '""', "goes_on": COUNTED},
        {"trips": "n", "goes_on": COUNTED},
    ],
)
def test_trips_past_the_exit_change_nothing_and_cannot_fail(loop, target):
    lowered = check_flat(walk(**loop), *WALKS, target=target)
    assert ops_of(lowered).count("Slice") == 3


@pytest.mark.parametrize(
    ("loop", "options", "why", "how"),
    [
        ({}, {"max_unroll": 4}, "up to 5 trips", "pass --max-unroll 5"),
        ({"trips": '""'}, {}, "no bound", "--value first=X --value go=X --value links=X"),
        ({"starts": '""'}, {}, "runtimes disagree", "give the Loop a condition input"),
    ],
)
def test_a_loop_that_stays_says_why(loop, options, why, how):
    reason = obstacle(walk(**loop), **options)
    assert why in reason.why
    assert how in reason.how


@pytest.mark.parametrize("step", ["next = Add (count, one)", "next = Sub (count, minus)"])
def test_trips_are_found_from_a_counter_in_floats(step):
    model = parse(f"""main (float[n] x) => (float[n] y)
        <float zero = {{0}}, float one = {{1}}, float minus = {{-1}}> {{
        size = Size (x) limit = Cast <to = 1> (size) go = Less (zero, limit)
        last, y = Loop ("", go, zero, x) <body = trip (int64 i, bool going, float count, float[n] a)
            => (bool on, float next, float[n] b) {{
            {step} on = Less (next, limit) b = Add (a, a) }}> }}""")
    assert obstacle(model, "tvm").how == "fix their number with --dim n=N"
    assert ops_of(check_flat(model, {"x": floats(3)}, target="tvm", dim={"n": 3})) == ["Add"] * 3


# Pieces of a fixed size.


def each_row(read, trips="rows"):
    return parse(f"""main (float[n, 2] x) => (float[?, ?, ?] y)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}, bool yes = {{1}}> {{
        count = Shape <end = 1> (x) half = Div (count, two) rows = Squeeze (count)
        pairs = Squeeze (half)
        ones = ConstantOfShape <value = int64[1] {{1}}> (count)
        y = Loop ({trips}, yes) <body = trip (int64 i, bool go) => (bool on, float[?, ?] piece) {{
            on = Identity (go) at = Unsqueeze (i, zero) {read} }}> }}""")


def slices_in_loop(model):
    (loop,) = [node for node in model.graph.node if node.op_type == "Loop"]
    return [node.op_type for node in loop.attribute[0].g.node].count("Slice")


PAIR = "from = Mul (at, two) to = Add (from, two) piece = Slice (x, from, to)"


@pytest.mark.parametrize(
    ("read", "trips"),
    [
        ("to = Add (at, one) piece = Slice (x, at, to)", "rows"),
        (PAIR, "pairs"),
        ("all = SplitToSequence (x, ones) piece = SequenceAt (all, i)", "rows"),
        ("all = SplitToSequence (x) back = Sub (i, rows) piece = SequenceAt (all, back)", "rows"),
    ],
)
def test_a_piece_of_fixed_size_is_gathered(read, trips):
    model = each_row(read, trips)
    lowered = cleave.lower(model, target="openvino").model
    assert slices_in_loop(lowered) == 0
    x = floats(5, 2)
    assert_runs(
        lowered, [({"x": x}, {"y": session(model, Level.ORT_DISABLE_ALL).run(None, {"x": x})[0]})]
    )


def test_a_slice_that_may_be_cut_short_stays():
    assert slices_in_loop(cleave.lower(each_row(PAIR), target="openvino").model) == 1


def test_a_squeezed_slice_has_one_element():
    model = parse("""main (float[n, 2] x, int64[1] from, int64[1] to) => (float[2] y)
        <int64[1] axes = {0}> { piece = Slice (x, from, to) y = Squeeze (piece, axes) }""")
    feeds = [{"x": floats(3, 2), "from": [a], "to": [z]} for a, z in [(1, 2), (-1, 99), (-9, 1)]]
    assert "Slice" not in ops_of(check_flat(model, *feeds))


# Optional tensors, and maps.

MASKED = parse("""main (float[2] x, optional(float[2]) mask) => (float[2] y, optional(float[2]) z) {
    has = OptionalHasElement (mask)
    y, z = If (has) <
        then_branch = a () => (float[2] p, optional(float[2]) q) {
            m = OptionalGetElement (mask) p = Mul (x, m) q = Optional (p) },
        else_branch = b () => (float[2] r, optional(float[2]) s) {
            r = Neg (x) s = Optional <type = float[2]> () }> }""")


@pytest.mark.parametrize("target", ["onnx", "coreml"])
def test_an_optional_port_becomes_a_tensor_and_a_bool(target):
    lowered = lower_fully(MASKED, flatten_io=True, target=target).model
    assert [port.name for port in lowered.graph.input] == ["x", "mask", "mask.present"]
    assert [port.name for port in lowered.graph.output] == ["y", "z", "z.present"]
    assert shape_of(lowered.graph.output[1]) == [2]
    x = floats(2) + 2
    run = session(lowered, Level.ORT_ENABLE_ALL).run
    y, z, is_there = run(None, {"x": x, "mask": x, "mask.present": YES})
    assert (y.tolist(), z.tolist(), is_there) == ([4, 9], [4, 9], True)
    y, _, is_there = run(None, {"x": x, "mask": x * np.nan, "mask.present": NO})
    assert (y.tolist(), is_there) == ([-2, -3], False)


def test_an_optional_port_stays_without_the_flag():
    assert cleave.lower(MASKED).model == MASKED
    assert "stays.interface" in codes_of(cleave.lower(MASKED, target="tvm").report.remaining)


@pytest.mark.parametrize("options", [{"flatten_io": True}, {"target": "coreml", "dim": {"n": 3}}])
def test_a_loop_carries_an_optional(options):
    model = parse("""main (float[n, 2] x) => (float[2] y) <int64 zero = {0}, bool yes = {1}> {
        shape = Shape (x) rows = Gather (shape, zero) none = Optional <type = float[2]> ()
        last = Loop (rows, yes, none) <body = trip (int64 i, bool go, optional(float[2]) before)
            => (bool on, optional(float[2]) after) {
            on = Identity (go) row = Gather (x, i) has = OptionalHasElement (before)
            sum = If (has) <
                then_branch = a () => (float[2] p) {
                    s = OptionalGetElement (before) p = Add (s, row) },
                else_branch = b () => (float[2] q) { q = Neg (row) }>
            after = Optional (sum) }>
        y = OptionalGetElement (last) }""")
    lowered = check(model, {"x": floats(3, 2)}, **options).model
    assert not any(op.startswith("Optional") for op in ops_of(lowered))


def classifier(labels):
    model = parse(f"""main (float[n, 2] x) => (seq(map({labels[0]}, float)) y) {{
        scores = Softmax (x)
        maps = ai.onnx.ml.ZipMap <{labels[1]}> (scores) y = Identity (maps) }}""")
    model.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 1))
    return model


LABELS = [
    ("string", 'classlabels_strings = ["dog", "cat"]', ["dog", "cat"], "'dog', 'cat'"),
    ("int64", "classlabels_int64s = [7, 3]", [7, 3], "7, 3"),
]


@pytest.mark.parametrize("labels", LABELS)
def test_a_zip_map_gives_way_to_its_tensor(labels):
    model = classifier(labels)
    assert "--flatten-io" in obstacle(model, "onnx").how
    assert "--flatten-io" in obstacle(model, "static", dim={"n": 2}).how
    lowered = lower_fully(model, flatten_io=True)
    assert "ZipMap" not in ops_of(lowered.model)
    (note,) = lowered.report.notes
    assert note.why.endswith(labels[3])
    model.graph.node.pop()
    model.graph.output[0].name = "maps"
    (maps,) = session(model, Level.ORT_DISABLE_ALL).run(None, {"x": floats(3, 2)})
    want = np.array([[row[key] for key in labels[2]] for row in maps], np.float32)
    assert_runs(lowered.model, [({"x": floats(3, 2)}, {"y": want})])


@pytest.mark.parametrize("opset", [1, 5, 10])
def test_a_list_stays_at_an_opset_that_has_none(opset):
    model = parse(
        """main (int64 n, bool c, seq(float) s) => (seq(float) t) {
            t = Loop (n, c, s) <body = b (int64 i, bool go, seq(float) u) => (go, v) {
                x = Constant <value = float[1] {1}> () v = SequenceInsert (u, x) }> }""",
        opset=opset,
    )
    assert set(codes_of(cleave.lower(model, flatten_io=True).report.remaining)) == {"stays.opset"}
