"""Sequences whose length is decided at run time take the cheapest form that holds."""

import numpy as np
import pytest
from onnx import TensorProto, helper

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
    session,
)

CONSTANTS = {"zero": "0", "one": "1", "two": "2", "three": "3", "last": "-1"}
LISTS = {"front": "0", "second": "1"}
FEEDS = [{"x": floats(steps, 2), "n": trips} for steps, trips in [(7, 3), (1, 1), (6, 4)]]


def model_of(nodes, output="float[?, ?] y", **header):
    constants = [f"int64 {name} = {{{n}}}" for name, n in CONSTANTS.items() if name in nodes]
    constants += [f"int64[1] {name} = {{{n}}}" for name, n in LISTS.items() if name in nodes]
    return parse(
        f"main (float[steps, 2] x, int64 n) => ({output}) <{', '.join(constants)}> {{ {nodes} }}",
        **header,
    )


def loop(body, trips="n", start="start = SequenceEmpty <dtype = 1> ()"):
    """A loop whose body turns the list `before` into `after`. Its result is `all`."""
    return f"""{start} all = Loop ({trips}, "", start) <body = trip (int64 i, bool go, before)
        => (bool on, after) {{
        on = Identity (go) {body} }}>"""


def body_ops(lowered):
    (node,) = [node for node in nodes_of(lowered.model) if node.op_type == "Loop"]
    return [
        n.op_type for n in node.attribute[0].g.node if n.op_type not in ("Constant", "Identity")
    ]


JOIN = " y = ConcatFromSequence <axis = 0> (all)"
STACK = " y = ConcatFromSequence <axis = 0, new_axis = 1> (all)"
ROWS = "rows = SplitToSequence <keepdims = 0> (x) count = SequenceLength (rows) "
CHUNKS = "chunks = SplitToSequence (x, three) count = SequenceLength (chunks) "


def test_cut_and_rejoin_is_nothing():
    lowered = check(model_of("all = SplitToSequence (x, three)" + JOIN), *FEEDS)
    assert ops_of(lowered.model) == ["Identity"]
    assert lowered.report.sequences[0].advice == "--dim steps=N would fix its length"


def test_pinning_the_axis_gives_slots():
    model = model_of("s = SplitToSequence (x, three) y = SequenceAt (s, last)")
    assert forms_of(check(model, *FEEDS)) == {"s": "Slices"}
    pinned = check(model, FEEDS[0], dim={"steps": 7})
    assert (forms_of(pinned), ops_of(pinned.model)) == ({"s": "Slots"}, ["Split"])


@pytest.mark.parametrize("position", ["", ", zero"])
def test_one_value_a_trip_is_a_scan_output(position):
    body = f"row = SequenceAt (rows, i) t = Neg (row) after = SequenceInsert (before, t{position})"
    lowered = check(model_of(ROWS + loop(body, "count") + STACK), *FEEDS)
    assert body_ops(lowered) == ["Gather", "Neg"]
    assert forms_of(lowered)["all"] == "Stack"
    assert not lowered.report.notes


def test_a_loop_over_chunks_needs_no_padding():
    body = "chunk = SequenceAt (chunks, i) t = Neg (chunk) after = SequenceInsert (before, t)"
    lowered = check(
        model_of(CHUNKS + loop(body, "count") + JOIN), *FEEDS, {"x": floats(3, 2), "n": 0}
    )
    assert body_ops(lowered) == ["Unsqueeze", "Gather", "Add", "Gather", "Neg"]
    assert "NonZero" not in ops_of(lowered.model)


def test_conditional_appends_are_compacted_once():
    body = """wanted = Less (one, i)
        after = If (wanted) <then_branch = a () => (more) { more = SequenceInsert (before, row) },
                             else_branch = b () => (same) { same = Identity (before) }>"""
    start = "row = Gather (x, front) start = SequenceConstruct (row)"
    lowered = check(model_of(loop(body, start=start) + JOIN), *FEEDS)
    assert ops_of(lowered.model).count("Compress") == 1
    assert "NonZero" not in body_ops(lowered)
    assert not lowered.report.notes


def test_a_tensor_that_grows_is_named():
    body = "seen = ConcatFromSequence <axis = 0> (before) after = SequenceInsert (before, seen)"
    lowered = check(model_of(loop(body, start="start = SequenceConstruct (x)") + JOIN), *FEEDS)
    assert codes_of(lowered.report.notes) == ["note.grows"]
    assert "'all'" in lowered.report.notes[0].what


@pytest.mark.parametrize("opset", [11, 13, 14, 18])
def test_differing_ranks_are_packed(opset):
    nodes = """row = Gather (x, zero) nothing = Slice (x, front, front, second)
        s = SequenceConstruct (x, row, nothing, x, row) y = SequenceAt (s, n)"""
    model = model_of(nodes, "float[] y", opset=opset)
    lowered = check(model, *({"x": floats(3, 2), "n": n} for n in range(-5, 5)))
    assert forms_of(lowered) == {"s": "Packed"}
    assert "ranks differ" in lowered.report.sequences[0].advice


def test_no_trips_keep_the_symbolic_extents():
    nodes = (
        loop("after = SequenceInsert (before, x)", start="start = SequenceConstruct (x)") + STACK
    )
    check(
        model_of(nodes, "float[?, ?, ?] y"),
        {"x": floats(5, 2), "n": 0},
        {"x": floats(0, 2), "n": 2},
    )


def test_a_branch_that_cannot_run_still_fails_when_taken():
    model = model_of("""s = SequenceConstruct (x) is_bad = Less (n, zero)
        y = If (is_bad) <then_branch = a () => (p) { p = SequenceAt (s, three) },
                         else_branch = b () => (q) { q = SequenceAt (s, zero) }>""")
    lowered = check(model, *FEEDS)
    assert codes_of(lowered.report.notes) == ["note.failing-branch"]
    with pytest.raises(Exception, match="out of data bounds"):
        session(lowered.model).run(None, {"x": floats(1, 2), "n": np.array(-1)})


def test_maps_need_lists_of_one_length():
    model = model_of(
        """a = SequenceConstruct (x) b = SequenceConstruct (x, x)
        all = SequenceMap (a, b) <body = f (float[?, 2] p, float[?, 2] q)
            => (float[?, 2] r) { r = Add (p, q) }>"""
        + JOIN
    )
    with pytest.raises(cleave.Error, match="different lengths"):
        cleave.lower(model)


LIST_IO = parse("""main (seq(float[n, 2]) past, float[1, 2] x)
    => (seq(float[m, 2]) present, float[1, 2] y) <int64 zero = {0}> {
    present = SequenceInsert (past, x)
    inner = SequenceConstruct (x)
    y = SequenceAt (inner, zero) }""")
PAST = {"past": [floats(3, 2), floats(0, 2)], "x": floats(1, 2)}


def names_of(ports):
    return [port.name for port in ports]


def test_list_ports_stay_without_the_flag():
    lowered = cleave.lower(LIST_IO)
    assert ops_of(lowered.model) == ["SequenceInsert", "Identity"]
    assert all("--flatten-io" in reason.how for reason in lowered.report.remaining)
    assert_runs(lowered.model, [(PAST, {"present": [*PAST["past"], PAST["x"]], "y": PAST["x"]})])


def test_list_ports_of_any_length():
    graph = check(LIST_IO, PAST, {"past": [], "x": PAST["x"]}, flatten_io=True).model.graph
    assert names_of(graph.input) == ["past.data", "past.shapes", "x"]
    assert names_of(graph.output) == ["present.data", "present.shapes", "y"]


def test_list_ports_of_given_length():
    graph = check(LIST_IO, PAST, flatten_io=True, length={"past": 2}).model.graph
    assert names_of(graph.input) == ["past.0", "past.1", "x"]
    assert names_of(graph.output) == ["present.0", "present.1", "present.2", "y"]


def test_an_output_longer_than_its_given_length_is_not_cut_short():
    model = model_of("y = SplitToSequence (x)", "seq(float) y")
    loaded = session(lower_fully(model, flatten_io=True, length={"y": 2}).model)
    assert len(loaded.run(None, {"x": floats(2, 2), "n": np.array(0)})) == 2
    with pytest.raises(Exception, match="out of data bounds"):
        loaded.run(None, {"x": floats(3, 2), "n": np.array(0)})


@pytest.mark.parametrize(
    ("options", "code", "hint"),
    [
        ({"length": {"pats": 2}, "flatten_io": True}, "option.unknown-list", "'past'"),
        ({"length": {"past": 2}}, "option.bad-length", "--flatten-io"),
        ({"length": {"past": 2, "present": 2}, "flatten_io": True}, "option.bad-length", "leave"),
        ({"dim": {"nn": 2}}, "option.unknown-dim", "'n'"),
        ({"dim": {"n": -2}}, "option.bad-dim", "real extent"),
        ({"target": "tmv"}, "option.unknown-target", "'tvm'"),
    ],
)
def test_bad_options(options, code, hint):
    with pytest.raises(cleave.Error) as refusal:
        cleave.lower(LIST_IO, **options)
    assert refusal.value.code == code
    assert hint in refusal.value.how


def test_a_peeled_loop_that_carries_a_tensor():
    model = model_of(
        CHUNKS
        + """start = SequenceEmpty ()
        all, state = Loop (count, "", start, n) <body = trip (int64 i, bool go, before, int64 sum)
                => (bool on, after, int64 more) {
            on = Identity (go) more = Add (sum, i)
            chunk = SequenceAt (chunks, i) after = SequenceInsert (before, chunk) }>"""
        + JOIN,
        "float[?, ?] y, int64 state",
    )
    assert "NonZero" not in ops_of(check(model, *FEEDS).model)


@pytest.mark.parametrize("is_output", [False, True])
def test_a_traced_shape_upstream_does_not_fix_the_cuts(is_output):
    nodes = "t = Neg (x) u = Neg (t) s = SplitToSequence (u, three) y = SequenceAt (s, last)"
    model = model_of(nodes)
    ports = model.graph.output if is_output else model.graph.value_info
    ports.append(helper.make_tensor_value_info("t", TensorProto.FLOAT, [5, 2]))
    check(model, *FEEDS)


def test_a_partly_traced_hint_is_not_believed():
    model = parse("""main (float[n, m, 1] x) => (int64 y) <float[n, 4, 2] r> {
        r = DFT <axis = 1> (x) s = SplitToSequence <axis = 1> (r) y = SequenceLength (s) }""")
    assert_runs(lower_fully(model).model, [({"x": floats(2, 8, 1)}, {"y": 8})])


def test_a_list_of_maps_is_reported_once():
    model = parse("""main (float[n, 2] x) => (seq(map(int64, float)) y) {
        y = ai.onnx.ml.ZipMap <classlabels_int64s = [0, 1]> (x) }""")
    (reason,) = cleave.lower(model).report.remaining
    assert "--flatten-io" in reason.how


def test_a_branch_whose_elements_do_not_fit_though_one_is_empty():
    model = model_of("""nothing = Slice (x, front, front, second) lifted = Unsqueeze (x, front)
        s = SequenceConstruct (nothing, lifted) is_bad = Less (n, zero)
        y = If (is_bad) <then_branch = a () => (p) { p = ConcatFromSequence <axis = 0> (s) },
                         else_branch = b () => (q) { q = SequenceAt (s, zero) }>""")
    lowered = lower_fully(model)
    assert_runs(lowered.model, [(FEEDS[0] | {"n": np.array(1)}, {"y": floats(7, 0)})])
