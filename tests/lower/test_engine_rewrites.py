"""Rewrites that single engines need. tests/compat runs the same models on those engines."""

import numpy as np
import pytest

import cleave
from lower.harness import assert_runs, floats, lower_fully, nodes_of, ops_of, parse
from lower.programs.kernels import session

RECURRENCE = """main (float[2, steps, 3] x, float[2, 3] start)
    => (float[2, 3] last, float[2, ?, 3] all) <int64 one = {1}, bool yes = {1}> {
    shape = Shape (x) trips = Gather (shape, one)
    rows = SplitToSequence <axis = 1, keepdims = 0> (x) begun = SequenceConstruct (start)
    last, list = Loop (trips, yes, start, begun) <body = trip (int64 i, bool go, state, before)
        => (bool on, next, after) {
        on = Identity (go) row = SequenceAt (rows, i) half = Neg (state) next = Add (half, row)
        after = SequenceInsert (before, next) }>
    all = ConcatFromSequence <axis = 1, new_axis = 1> (list) }"""

LOOP = """main (float[n, 3] x, float[3] start) => (float[?] last) <int64 zero = {{0}},
    int64[1] front = {{0}}, bool yes = {{1}}, float bound = {{9}}> {{
    shape = Shape (x) trips = Gather (shape, zero)
    last = Loop (trips, yes, start) <body = trip (int64 i, bool go, float[?] state)
        => (bool on, float[?] next) {{
        row = Gather (x, i) {} }}> }}"""


def run_of(model, **inputs):
    """With the results that onnxruntime gets from the original."""
    names = [port.name for port in model.graph.output]
    return inputs, dict(zip(names, session(model).run(None, inputs), strict=True))


def recurrence_runs(model, *lengths):
    return [run_of(model, x=floats(2, n, 3), start=floats(2, 3)) for n in lengths]


def test_a_loop_over_an_axis_becomes_a_scan_for_any_length():
    model = parse(RECURRENCE)
    lowered = lower_fully(model, target="tract").model
    assert "Scan" in ops_of(lowered) and "Loop" not in ops_of(lowered)
    assert_runs(lowered, recurrence_runs(model, 0, 1, 5))


@pytest.mark.parametrize(("steps", "is_scan"), [(4, False), (200, True)])
def test_only_a_long_loop_of_known_trips_becomes_a_scan(steps, is_scan):
    model = parse(RECURRENCE)
    lowered = lower_fully(model, target="tract", dim={"steps": steps}).model
    assert ("Scan" in ops_of(lowered)) == is_scan
    assert {"If", "Loop"}.isdisjoint(ops_of(lowered)) and len(list(nodes_of(lowered))) < 40
    assert_runs(lowered, recurrence_runs(model, steps))


@pytest.mark.parametrize(
    "body",
    [
        "on = Identity (go) next = Concat <axis = 0> (state, row)",
        "next = Add (state, row) top = ReduceMax <keepdims = 0> (next) on = Less (top, bound)",
        "on = Identity (go) next = Add (state, start)",
        """on = Identity (go) end = Unsqueeze (i, front) part = Slice (x, front, end)
           sum = ReduceSum <keepdims = 0> (part, front) next = Add (state, sum)""",
    ],
    ids=["grows", "may end early", "ignores its counter", "has shapes that follow its counter"],
)
def test_a_loop_that_is_no_scan_is_reported_and_can_be_unrolled(body):
    model = parse(LOOP.format(body))
    assert [r.code for r in cleave.lower(model, target="tract").report.remaining] == ["target.loop"]
    lowered = lower_fully(model, target="tract", dim={"n": 40}).model
    assert "Scan" not in ops_of(lowered)
    assert_runs(lowered, [run_of(model, x=floats(40, 3), start=floats(3))])


COUNTED = """main (float[n, 3] x, float[3] start, int64 count) => ({outputs})
    <int64 zero = {{0}}, int64 one = {{1}}, int64 two = {{2}}, bool yes = {{1}}> {{
    shape = Shape (x) n = Gather (shape, zero) {loop} }}"""
PASSED_ON = COUNTED.format(
    outputs="float[3] last, float[3] same, float[?, 3] earlier",
    loop="""last, same, earlier = Loop (n, yes, start, start) <body = trip (int64 i, bool go,
        float[3] sum, float[3] gain) => (bool go, float[3] next, float[3] gain, float[3] sum) {
        row = Gather (x, i) scaled = Mul (row, gain) next = Add (sum, scaled) }>""",
)


def first_rows(trips):
    return COUNTED.format(
        outputs="float[?, 3] rows",
        loop=f"""trips = {trips} rows = Loop (trips, yes) <body = trip (int64 i, bool go)
            => (bool go, float[3] row) {{ row = Gather (x, i) }}>""",
    )


SCANS = {
    "passes values on": PASSED_ON,
    "may have negative trips": first_rows("Sub (n, one)"),
    "takes half the rows": first_rows("Div (n, two)"),
}


def counted_runs(model, lengths=(0, 1, 5)):
    others = {"start": floats(3) + 1, "count": np.array(2)}
    return [run_of(model, x=floats(n, 3), **others) for n in lengths]


@pytest.mark.parametrize("name", SCANS)
def test_a_scan_gives_the_results_of_its_loop(name):
    model = parse(SCANS[name])
    lowered = lower_fully(model, target="tract").model
    assert "Scan" in ops_of(lowered)
    assert_runs(lowered, counted_runs(model))


@pytest.mark.parametrize(
    "loop",
    [
        "Loop (count, yes, zero) {} next = Add (sum, i) }}>",
        "Loop (n, yes, n) {} next = Add (sum, i) }}>",
        "Loop (n, yes, zero) {} left = Sub (n, i) next = Add (sum, left) }}>",
    ],
    ids=["trips from data", "starts from an extent", "adds an extent"],
)
def test_a_loop_whose_scan_tract_would_refuse_is_reported(loop):
    head = "<body = trip (int64 i, bool go, int64 sum) => (bool go, int64 next) {"
    model = parse(COUNTED.format(outputs="int64 y", loop="y = " + loop.format(head)))
    assert [r.code for r in cleave.lower(model, target="tract").report.remaining] == ["target.loop"]


def test_nested_scans_stay_readable_for_protobuf():
    def nested(depth):
        loop = "y0 = Identity (in0)"
        for k in range(1, depth + 1):
            loop = f"""y{k} = Loop (n, yes, in{k}) <body = trip (int64 i{k}, bool go{k},
                float[3] old{k}) => (bool go{k}, float[3] y{k - 1}) {{
                row{k} = Gather (x, i{k}) in{k - 1} = Add (old{k}, row{k}) {loop} }}>"""
        loop = f"in{depth} = Neg (start) {loop}"
        return parse(COUNTED.format(outputs=f"float[3] y{depth}", loop=loop))

    for depth, fits in [(15, True), (17, False)]:
        lowered = cleave.lower(nested(depth), target="tract")
        assert lowered.report.complete == fits
        assert_runs(lowered.model, counted_runs(nested(depth), lengths=(0, 1)))


OVERWRITTEN = COUNTED.format(
    outputs="float[3] last",
    loop="""last = Loop (n, yes, start) <body = trip (int64 i, bool go, float[3] unread)
        => (bool on, float[3] row) { on = Identity (go) row = Gather (x, i) }>""",
)


def test_an_overwritten_state_is_read_only_if_there_may_be_no_trips():
    model = parse(OVERWRITTEN)
    lowered = lower_fully(model, target="openvino").model
    assert any("unread" in node.input for node in nodes_of(lowered))
    assert_runs(lowered, counted_runs(model))
    assert "Concat" not in ops_of(lower_fully(model, target="openvino", dim={"n": 40}).model)


OWN_SCAN = """main (float[5, 3] x, int64 n) => (float[?, 3] rows) <bool yes = {1}> {
    rows = Loop (n, yes) <body = trip (int64 i, bool go) => (bool on, float[3] row) {
        on = Identity (go) row = Gather (x, i) }> }"""
OWN_SCAN_RUNS = [
    ({"x": floats(5, 3), "n": np.array(n)}, {"rows": floats(5, 3)[: max(n, 0)]})
    for n in (3, 0, 2, -1)
]


@pytest.mark.parametrize(("opset", "raises"), [(11, "Where"), (18, "Max")])
def test_a_models_own_loop_is_guarded_against_no_trips(opset, raises):
    lowered = lower_fully(parse(OWN_SCAN, opset), target="openvino").model
    assert ops_of(lowered).count(raises) == 1
    assert lowered.graph.node[-1].op_type == "Slice"
    assert_runs(lowered, OWN_SCAN_RUNS)


@pytest.mark.parametrize("opset", [8, 9])
def test_a_loop_that_is_too_old_to_guard_is_reported(opset):
    (reason,) = cleave.lower(parse(OWN_SCAN, opset), target="openvino").report.remaining
    assert reason.why == "it gives wrong results if it makes no trips"


RETURNED_INPUT = "main (float[2] x) => (float[2] x, float[2] y) { y = Neg (x) }"


def test_an_input_that_is_returned_gets_a_name_of_its_own():
    model = parse(RETURNED_INPUT)
    lowered = lower_fully(model, target="tract")
    assert [note.what for note in lowered.report.notes] == ["the output 'x' is now called 'x.out'"]
    x = np.float32([1, 2])
    assert_runs(lowered.model, [({"x": x}, {"x.out": x, "y": -x})])
    assert [port.name for port in lowered.model.graph.output] == ["x.out", "y"]
    assert cleave.verify(model, lowered.model).same


def test_verification_compares_the_copy_of_a_returned_input():
    wrong = 'main (float[2] x) => (float[2] "x.out", float[2] y) { "x.out" = Abs (x) y = Neg (x) }'
    assert not cleave.verify(parse(RETURNED_INPUT), parse(wrong)).same


@pytest.mark.parametrize("length", [{}, {"items": 2}])
def test_a_flattened_list_that_is_returned_is_verified(length):
    model = parse("main (seq(float[2]) items) => (seq(float[2]) items) { }")
    lowered = cleave.lower(model, target="tract", flatten_io=True, length=length)
    assert lowered.report.complete and cleave.verify(model, lowered.model).same


BAGS = """main ({type}[4, 3] x, int64[1] cut) => ({type}[2, 3] y)
    <int64[1] zero = {{0}}, int64[1] four = {{4}}> {{
    front = Slice (x, zero, cut) back = Slice (x, cut, four)
    a = {op} (front, zero) b = {op} (back, zero) y = Concat <axis = 0> (a, b) }}"""


def bag_runs(model, dtype):
    return [run_of(model, x=floats(4, 3).astype(dtype) + 1, cut=np.array([n])) for n in (1, 0, 4)]


@pytest.mark.parametrize("op", ["Sum", "Prod", "Max", "Min", "Mean", "L1", "LogSumExp"])
@pytest.mark.parametrize(
    ("name", "dtype"), [("float", np.float32), ("double", np.float64), ("int32", np.int32)]
)
def test_a_reduction_of_nothing_keeps_its_result(op, name, dtype):
    model = parse(BAGS.format(op=f"Reduce{op}", type=name))
    lowered = lower_fully(model, target="tvm").model
    assert ops_of(lowered).count("Size") == 2
    assert_runs(lowered, bag_runs(model, dtype))
