"""A loop that collects pieces of differing sizes, or takes them off a list, moves few bytes."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

import cleave
from lower.harness import (
    assert_runs,
    assert_tidy,
    codes_of,
    floats,
    interpret,
    lower_fully,
    nodes_of,
    ops_of,
    parse,
)
from lower.programs.kernels import Level, session

ROWS, COLUMNS = 3000, 16
X = floats(ROWS, COLUMNS)  # Three times the first block.
CONSTANTS = {
    "zero": "int64 zero = {0}",
    "one": "int64 one = {1}",
    "last": "int64 last = {-1}",
    "down": "int64[1] down = {0}",
    "across": "int64[1] across = {1}",
}
# Rows in each piece: nothing, less than a block, exactly one, and enough for several rounds.
SIZES = [[], [0], [0, 0, 3], [1024], [1024, 0, 1024], [700] * 5, [5, ROWS, 0, ROWS, ROWS, 9, 2000]]
PIECE = "size = Gather (sizes, i) end = Unsqueeze (size, down) piece = Slice (x, down, end, down) "
APPEND = PIECE + "after = SequenceInsert (before, piece)"
JOIN = " y = ConcatFromSequence <axis = 0> (all)"


def model_of(nodes, outputs="float[?, ?] y", x="float[rows, columns] x", **header):
    constants = ", ".join(text for name, text in CONSTANTS.items() if name in nodes)
    return parse(
        f"main ({x}, int64[trips] sizes, int64 n) => ({outputs}) <{constants}> {{ {nodes} }}",
        **header,
    )


def loop(body, start="start = SequenceConstruct (x)"):
    """A loop whose body turns the list `before` into `after`. Its result is `all`."""
    return f"""{start} all = Loop (n, "", start) <body = trip (int64 i, bool go, before)
        => (bool on, after) {{ on = Identity (go) {body} }}>"""


def feed(sizes, x=X):
    return {"x": x, "sizes": np.array(sizes, np.int64), "n": np.array(len(sizes))}


def check(model, *feeds, **options):
    """The interpreter takes no tensor as large as a block, so the original gives the results."""
    lowered = lower_fully(model, **options)
    assert_tidy(lowered.model)
    original = session(model, Level.ORT_DISABLE_ALL)
    names = [port.name for port in model.graph.output]
    runs = [(one, dict(zip(names, original.run(None, one), strict=True))) for one in feeds]
    assert_runs(lowered.model, runs)
    return lowered


def check_blocks(model, x=X, **options):
    lowered = check(model, *(feed(sizes, x) for sizes in SIZES), **options)
    assert ops_of(lowered.model).count("Loop") == 3
    assert not lowered.report.notes
    return lowered


def bytes_written(model, inputs, folder):
    """What each node of one run gives, by onnxruntime's profile."""
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(folder / "profile")
    options.intra_op_num_threads = 1
    profiled = onnxruntime.InferenceSession(model.SerializeToString(), options)
    profiled.run(None, inputs)
    events = json.loads(Path(profiled.end_profiling()).read_text())
    return [int(event["args"].get("output_size", 0)) for event in events]


@pytest.mark.parametrize("position", ["", ", zero"])
@pytest.mark.parametrize("x", ["float[rows, columns] x", "float[rows, 16] x"])
def test_large_pieces_leave_in_blocks(position, x):
    body = PIECE + f"after = SequenceInsert (before, piece{position})"
    check_blocks(model_of(loop(body) + JOIN, x=x))


@pytest.mark.parametrize("opset", [13, 14, 21])
def test_pieces_of_an_inner_axis(opset):
    body = """size = Gather (sizes, i) end = Reshape (size, across)
        piece = Slice (x, down, end, across) after = SequenceInsert (before, piece)"""
    model = model_of(loop(body) + " y = ConcatFromSequence <axis = 1> (all)", opset=opset)
    check_blocks(model, X.T.copy())
    check(model, feed([2, 1], floats(0, 3)), feed([2, 1], floats(3, 0)))


@pytest.mark.parametrize("name", ["bool", "int8", "uint16", "float16", "double"])
def test_blocks_of_each_width(name):
    dtype = helper.tensor_dtype_to_np_dtype(TensorProto.DataType.Value(name.upper()))
    model = model_of(loop(APPEND) + JOIN, f"{name}[?, ?] y", f"{name}[rows, 16] x")
    check_blocks(model, (X % 7).astype(dtype))


SELECTIONS = {
    "NonZero": (
        "k = Cast <to = 1> (size) m = Less (x, k) p = NonZero (m) t = Cast <to = 1> (p)"
        " piece = Transpose (t)"
    ),
    "Compress": (
        "c = Gather <axis = 1> (x, zero) k = Cast <to = 1> (size) m = Less (c, k)"
        " piece = Compress <axis = 0> (x, m)"
    ),
    "Unique": "k = Cast <to = 1> (size) m = Min (x, k) piece = Unique <axis = 0> (m)",
}


@pytest.mark.parametrize("selection", SELECTIONS)
def test_a_selection_is_not_padded_to_its_source(selection, tmp_path):
    body = (
        f"size = Gather (sizes, i) {SELECTIONS[selection]} after = SequenceInsert (before, piece)"
    )
    model = model_of(loop(body, "start = SequenceEmpty ()") + JOIN, x="float[3000, 16] x")
    inputs = feed([40, 0, 17] * 10)
    lowered = check(model, inputs)
    assert max(bytes_written(lowered.model, inputs, tmp_path)) <= X.nbytes


ROW = "row = Slice (x, down, across, down) "
SOMETIMES = """size = Gather (sizes, i) wanted = Less (zero, size)
    after = If (wanted) <then_branch = a () => (more) { more = SequenceInsert (before, row) },
                         else_branch = b () => (same) { same = Identity (before) }>"""
LINEAR = {
    "one shape": (ROW + "after = SequenceInsert (before, row)", [0] * 4),
    "on a condition": (ROW + SOMETIMES, [1, 1, 0, 1]),
    "small pieces": (APPEND, [300, 0, 500, 200]),
    "large pieces": (APPEND, [1500, 900, 0, 1200]),
    "reads the last": (
        "old = SequenceAt (before, last) new = Neg (old) after = SequenceInsert (before, new)",
        [0] * 4,
    ),
}


@pytest.mark.parametrize("kind", LINEAR)
def test_the_bytes_that_are_moved_are_linear_in_the_trips(kind, tmp_path):
    body, sizes = LINEAR[kind]
    lowered = lower_fully(model_of(loop(body) + JOIN, x="float[1500, 16] x")).model
    few, some, many = (
        sum(bytes_written(lowered, feed(sizes * n, X[:1500]), tmp_path)) for n in (10, 20, 40)
    )
    assert many - some < 2.2 * (some - few)  # A quadratic cost gives 4.


def test_the_loops_own_small_rows_are_not_copied_for_each_block(tmp_path):
    model = model_of(
        f"""start = SequenceConstruct (x) all, firsts = Loop (n, "", start)
            <body = trip (int64 i, bool go, before) => (bool on, after, float[64] first) {{
            on = Identity (go) {APPEND} width = Constant <value_ints = [64]> ()
            number = Cast <to = 1> (i) first = Expand (number, width) }}> {JOIN}""",
        "float[?, ?] y, float[?, 64] firsts",
    )
    lowered = check(model, *map(feed, SIZES), feed([1] * 100 + [ROWS] + [0] * 300 + [1024])).model
    without = lower_fully(model_of(loop(APPEND) + JOIN)).model
    few, some, many = (
        sum(bytes_written(lowered, inputs, tmp_path))
        - sum(bytes_written(without, inputs, tmp_path))
        for inputs in (feed([1024] * n) for n in (10, 20, 40))
    )
    assert many - some < 2.2 * (some - few)


def test_a_loop_that_also_scans_strings_is_told_what_grows():
    model = model_of(
        f"""start = SequenceConstruct (x) all, names = Loop (n, "", start)
            <body = trip (int64 i, bool go, before) => (bool on, after, string name) {{
            on = Identity (go) {APPEND} name = Cast <to = 8> (i) }}> {JOIN}""",
        "float[?, ?] y, string[?] names",
    )
    lowered = check(model, feed([]), feed([1024, 0, 1024]))
    assert ops_of(lowered.model).count("Loop") == 1
    assert codes_of(lowered.report.notes) == ["note.grows"]


def test_one_large_piece_does_not_widen_the_blocks_to_its_size(tmp_path):
    lowered = lower_fully(model_of(loop(APPEND, "start = SequenceEmpty ()") + JOIN)).model
    x, small = floats(60_000, COLUMNS), [200] * 200
    early, late = (
        sum(bytes_written(lowered, feed(sizes, x), tmp_path))
        for sizes in ([len(x), *small], [*small, len(x)])
    )
    assert early < 1.5 * late


def test_a_lone_buffer_needs_no_filler_and_keeps_its_rows(tmp_path):
    model = model_of(loop(APPEND, "start = SequenceEmpty ()") + JOIN, x="float[rows, 16] x")
    lowered = check(model, *map(feed, SIZES[1:])).model
    assert max(bytes_written(lowered, feed([2, 0, 3]), tmp_path)) < 1024
    # Only the blocks, their flattening, the Concat and the outermost Loop are as large as half.
    written = bytes_written(lowered, feed([700] * 40), tmp_path)
    assert sum(size > X[:700].nbytes * 20 for size in written) == 4


@pytest.mark.parametrize("columns", [0, 1, 20_000])
def test_rows_of_any_fixed_size(columns):
    model = model_of(loop(APPEND) + JOIN, x=f"float[rows, {columns}] x")
    check(model, *(feed(sizes, floats(3, columns)) for sizes in SIZES))


def test_buffers_whose_rows_differ_in_size():
    model = model_of(
        f"""start = SequenceConstruct (x) t = Transpose (x) wide = SequenceConstruct (t)
        all, others = Loop (n, "", start, wide) <body = trip (int64 i, bool go, before, earlier)
            => (bool on, after, later) {{ on = Identity (go) {APPEND}
            count = Unsqueeze (i, down) first = Slice (t, down, count, down)
            later = SequenceInsert (earlier, first) }}>
        z = ConcatFromSequence <axis = 0> (others) {JOIN}""",
        "float[?, ?] y, float[?, ?] z",
        "float[3000, 16] x",
    )
    check_blocks(model)
    check(model, feed([ROWS, 0, 1, 1500] * 6))


@pytest.mark.parametrize(
    ("target", "compactor"), [("onnx", "Compress"), ("openvino", "Compress"), ("tract", "NonZero")]
)
def test_a_remainder_limits_the_pieces(target, compactor):
    body = """three = Constant <value = int64[1] {3}> () end = Mod (i, three)
        rows = Slice (x, down, end, down) piece = Slice (rows, down, end, across)
        after = SequenceInsert (before, piece)"""
    model = model_of(loop(body, "start = SequenceEmpty ()"), "seq(float) all", "float[5, 5] x")
    lowered = cleave.lower(model, target=target, flatten_io=True).model
    assert_runs(lowered, [interpret(model, **feed([0] * n, floats(5, 5))) for n in (0, 1, 13)])
    assert [ops_of(lowered).count(op) for op in ("Loop", compactor)] == [1, 1]


@pytest.mark.parametrize(("fmod", "loops"), [(0, 1), (1, 3)])
def test_a_remainder_of_a_hash_that_wraps(fmod, loops):
    body = f"""factor = Constant <value_int = 6364136223846793005> () hash = Mul (i, factor)
        seven = Constant <value_int = 7> () size = Mod <fmod = {fmod}> (hash, seven)
        end = Unsqueeze (size, down) piece = Slice (x, down, end, down)
        after = SequenceInsert (before, piece)"""
    model = model_of(loop(body) + JOIN, x="float[3000, 16] x")
    assert ops_of(check(model, feed([0] * 12)).model).count("Loop") == loops


def test_a_short_window_on_an_open_axis_is_padded():
    body = """start_at = Unsqueeze (i, down) end = Add (start_at, across)
        piece = Slice (x, start_at, end, down) after = SequenceInsert (before, piece)"""
    model = model_of(loop(body) + JOIN, x="float[rows, 16] x")
    lowered = check(model, *(feed([0] * n, X[:rows]) for n in (0, 2, 5) for rows in (0, 3)))
    assert ops_of(lowered.model).count("Loop") == 1


def test_small_pieces_are_padded():
    body = "k = Cast <to = 1> (i) m = Less (k, x) piece = Compress (x, m)"
    model = model_of(
        loop(body + " after = SequenceInsert (before, piece)") + JOIN, "float[?] y", "float[8] x"
    )
    lowered = check(model, *(feed([0] * n, floats(8)) for n in (0, 1, 12)))
    assert ops_of(lowered.model).count("Loop") == 1
    assert not lowered.report.notes


def test_large_values_that_are_appended_on_a_condition():
    check_blocks(model_of(loop("row = Neg (x) " + SOMETIMES) + JOIN))


def test_the_elements_stay_apart():
    body = (
        PIECE
        + """count = Unsqueeze (i, down) corner = Slice (piece, down, count, across)
        after = SequenceInsert (before, corner)"""
    )
    check_blocks(model_of(loop(body), "seq(float) all"), flatten_io=True)


@pytest.mark.parametrize("trips", ["n", '""'])
@pytest.mark.parametrize("control", ["", "[1]"])
def test_the_loop_keeps_its_other_results_and_its_condition(trips, control):
    model = model_of(
        f"""start = SequenceConstruct (x) starts = Less ({"down" if control else "zero"}, n)
        nothing = Slice (x, down, down)
        all, others, total, tail, small, large = Loop ({trips}, starts, start, start, zero, nothing)
            <body = trip (int64{control} counter, bool{control} go, before, earlier, int64 sum, old)
                => (bool{control} on, after, later, int64 more, new, int64 size, float[?, ?] t) {{
            i = Squeeze (counter) {APPEND}
            t = Neg (x) count = Unsqueeze (i, down) first = Slice (t, down, count, down)
            later = SequenceInsert (earlier, first) more = Add (sum, size) new = Identity (piece)
            following = Add (counter, one) is_inside = Less (following, n)
            limit = Constant <value_int = 7000> () is_short = Less (more, limit)
            on = And (is_inside, is_short) }}>
        z = ConcatFromSequence <axis = 0> (others) {JOIN}""",
        "float[?, ?] y, float[?, ?] z, int64 total, float[?, ?] tail, int64[?] small, "
        "float[?, ?, ?] large",
    )
    check_blocks(model)


def test_a_loop_without_a_first_condition_ends_where_it_did():
    nodes = loop(APPEND).replace("on = Identity (go)", "on = Less (i, one)")
    check_blocks(model_of(nodes + JOIN))


def test_ragged_loops_inside_each_other():
    inner = """after = Loop (i, "", before) <body = inner (int64 j, bool again, old)
        => (bool still, new) { still = Identity (again) size = Gather (sizes, j)
        end = Unsqueeze (size, down) piece = Slice (x, down, end, down)
        new = SequenceInsert (old, piece) }>"""
    assert not check(model_of(loop(inner) + JOIN), *map(feed, SIZES)).report.notes


def test_pieces_that_nothing_reads_are_not_drained():
    lowered = check(model_of(loop(APPEND) + " y = SequenceLength (all)", "int64 y"), feed([4, 0]))
    assert ops_of(lowered.model).count("Loop") == 1


def test_an_engine_without_blocks_is_told_what_grows():
    lowered = cleave.lower(model_of(loop(APPEND) + JOIN), target="mnn")
    assert ops_of(lowered.model).count("Loop") == 1
    assert "note.grows" in codes_of(lowered.report.notes)


@pytest.mark.parametrize("target", ["tvm", "tract"])
def test_a_loop_that_an_engine_lacks_is_reported_once(target):
    model = model_of(loop("row = Neg (x) " + SOMETIMES) + JOIN)
    remaining = cleave.lower(model, target=target).report.remaining
    assert codes_of(remaining).count("target.loop") == 1
    assert not [one.what for one in remaining if "Slice" in one.what or "Expand" in one.what]


CUTS = {
    "Stack": "start = SplitToSequence <keepdims = 0> (x)",
    "Slices": "start = SplitToSequence (x, sizes)",
    "Packed": "t = Transpose (x) s = SplitToSequence (x, sizes) start = SequenceInsert (s, t)",
}


@pytest.mark.parametrize("form", CUTS)
@pytest.mark.parametrize("end", ["zero", "last"])
def test_a_list_that_only_shrinks_is_not_copied(form, end):
    model = model_of(
        f"""{CUTS[form]} nothing = Constant <value = float {{0}}> ()
        all, y = Loop (n, "", start, nothing) <body = trip (int64 i, bool go, before, float sum)
                => (bool on, after, float more) {{
            on = Identity (go) taken = SequenceAt (before, {end})
            after = SequenceErase (before, {end}) twice = Add (sum, sum)
            part = ReduceSum <keepdims = 0> (taken) more = Add (twice, part) }}>""",
        "seq(float) all, float y",
    )
    feeds = [feed([2, 0, 1], floats(3, 2)) | {"n": np.array(n)} for n in range(4)]
    lowered = check(model, *feeds, flatten_io=True)
    assert not lowered.report.notes
    (node,) = [node for node in nodes_of(lowered.model) if node.op_type == "Loop"]
    assert not any(port.type.tensor_type.shape.dim for port in node.attribute[0].g.input)
