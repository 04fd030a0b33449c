"""Lowered models on the real engines. `make test-compat` runs this where they are installed."""

import numpy as np
import onnx
import pytest
from bench.compat import forms
from bench.compat.engines import failure_of
from bench.compat.probes import PROBES
from bench.compat.samples import gap_sample

import cleave
from lower.harness import floats, interpret, lower_fully, ops_of, parse
from lower.programs.kernels import Level, session
from lower.programs.running import assert_same
from lower.test_engine_rewrites import (
    BAGS,
    OVERWRITTEN,
    OWN_SCAN,
    OWN_SCAN_RUNS,
    RECURRENCE,
    SCANS,
    bag_runs,
    counted_runs,
    recurrence_runs,
)

ENGINES = ["webgpu", "tvm", "openvino", "tract"]


@pytest.fixture
def failure(tmp_path):
    def on_engine(engine, model, runs):
        onnx.save(model, tmp_path / "model.onnx")
        feeds, expected = ([list(run[side].values()) for run in runs] for side in (0, 1))
        return failure_of(engine, tmp_path / "model.onnx", feeds, expected)

    return on_engine


def lowered_for(engine, model, **options):
    lowered = cleave.lower(model, target=engine, **options)
    assert lowered.report.complete
    return lowered.model


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("declared", "operands", "keepdims", "shapes"),
    [
        ("2, 3", "x", 0, [(2, 3)]),
        ("1, 8400", "x, big", 1, [(1, 8400)]),
        ("2, 7", "x, five", 1, [(2, 7)]),
        ("2, 7", "x, big", 1, [(2, 7)]),
        ("batch, 7", "x, five", 1, [(1, 7), (3, 7)]),
        ("2, n", "x", 0, [(2, 1), (2, 7)]),
    ],
)
def test_first_and_last_piece(failure, engine, declared, operands, keepdims, shapes):
    piece = "float[?, ?]" if keepdims else "float[?]"
    model = parse(f"""main (float[{declared}] x) => ({piece} a, {piece} b)
        <int64 big = {{5000}}, int64 five = {{5}}, int64 first = {{0}}, int64 last = {{-1}}> {{
        s = SplitToSequence <axis = 1, keepdims = {keepdims}> ({operands})
        p = SequenceAt (s, first) q = SequenceAt (s, last) a = Neg (p) b = Add (q, q) }}""")
    runs = [interpret(model, x=floats(*shape)) for shape in shapes]
    assert failure(engine, lowered_for(engine, model), runs) == ""


def test_chunks_of_a_symbolic_axis_on_tvm(failure):
    model = parse("""main (float[2, n] x) => (float[2, ?] y) <int64 five = {5}, int64 one = {1}> {
        s = SplitToSequence <axis = 1> (x, five) p = SequenceAt (s, one) y = Neg (p) }""")
    runs = [interpret(model, x=floats(2, n)) for n in (7, 10, 23)]
    assert failure("tvm", lowered_for("tvm", model), runs) == ""


def test_a_wide_split_fails_on_webgpu_until_it_is_lowered(failure):
    pieces = [f"y{i}" for i in range(62)]
    model = parse(f"""main (float[2, 124] x) => ({", ".join(f"float[2, 2] {y}" for y in pieces)}) {{
        {", ".join(pieces)} = Split <axis = 1, num_outputs = 62> (x) }}""")
    runs = [
        ({"x": floats(2, 124)}, dict(zip(pieces, np.split(floats(2, 124), 62, 1), strict=True)))
    ]
    assert "storage buffers" in failure("webgpu", model, runs)
    assert failure("webgpu", lowered_for("webgpu", model), runs) == ""


@pytest.mark.parametrize("engine", ENGINES)
def test_a_list_built_by_a_loop(failure, engine):
    model = parse("""main (float[2, 3] x, int64[steps] counted) => (float[?, 3] y)
        <int64 zero = {0}, bool yes = {1}> {
        shape = Shape (counted) trips = Gather (shape, zero) start = SequenceConstruct (x)
        all = Loop (trips, yes, start) <body = trip (int64 i, bool go, before) => (bool on, after) {
            on = Identity (go) shift = Cast <to = 1> (i) t = Add (x,
                shift) after = SequenceInsert (before, t) }>
        y = ConcatFromSequence <axis = 0> (all) }""")
    has_loops = engine in ("webgpu", "openvino")
    runs = [
        interpret(model, x=floats(2, 3), counted=np.arange(n))
        for n in ([3, 0] if has_loops else [3])
    ]
    assert (
        failure(engine, lowered_for(engine, model, dim={} if has_loops else {"steps": 3}), runs)
        == ""
    )


@pytest.mark.parametrize(
    ("engine", "probe"),
    [
        ("tvm", "empty pieces"),
        ("tvm", "run-time sizes"),
        ("tvm", "Loop"),
        ("tract", "run-time sizes"),
        ("tract", "Loop"),
        ("tract", "branch shapes"),
        ("tvm", "branch shapes"),
        ("openvino", "branch ranks"),
    ],
)
def test_the_limits_are_real(tmp_path, engine, probe):
    assert PROBES[probe].failure(engine, tmp_path)


@pytest.mark.parametrize("form", forms.GAPS)
def test_a_form_passes_for_tract_just_if_tract_runs_it(tmp_path, form):
    sample = gap_sample(form)
    lowered = cleave.lower(onnx.load_from_string(sample.model), target="tract")
    onnx.save(lowered.model, tmp_path / "model.onnx")
    failure = failure_of("tract", tmp_path / "model.onnx", [sample.feed], [sample.expected])
    assert lowered.report.complete == (not failure), failure


@pytest.mark.parametrize(
    ("target", "form", "ops"),
    [
        ("opencv", "Erf:reordered", "Div Erf Identity Add Mul Mul"),
        (
            "opencv",
            "Gemm:quantized-bias",
            "QuantizeLinear" + " DequantizeLinear" * 3 + " Gemm Identity"
            " QuantizeLinear DequantizeLinear",
        ),
        (
            "opencv",
            "InstanceNormalization:after-conv",
            "Conv Unsqueeze InstanceNormalization Squeeze",
        ),
        ("tvm", "Reshape:extent", "Shape Squeeze Unsqueeze Concat Reshape Neg"),
        ("tvm", "ReduceMin:extents", "Shape Concat Gather ReduceMin Cast Add"),
        ("tvm", "ReduceMax:nothing", "Less NonZero Cast Size Equal ReduceMax Where Reshape Exp"),
        ("tvm", "Slice:lost-shape", "Less Add Where Less And Compress Concat"),
        ("mnn", "Gather:captured", "Greater Loop Identity Gather Reshape Gather Mul MatMul Add"),
        ("mnn", "MatMul:empty-batch", "Slice Reshape MatMul Reshape Concat"),
        ("mnn", "ScatterND:one-place", "ScatterND"),
        ("tract", "Slice:backward", "Shape Gather Sub Squeeze Range Sub Gather Neg"),
        ("openvino", "Loop:passed-on", "Greater Max Loop Identity Add Identity"),
        ("openvino", "Loop:reads-condition", "Greater Max Loop Identity Identity Where"),
        ("qnn", "AveragePool:spare-pads", "AveragePool"),
        ("qnn", "Cast:int64-output", "Less Cast Reshape"),
        ("qnn", "Gather:int64-output", "Add Gather Reshape"),
        ("iree", "Conv:spare-pads", "Conv"),
        ("iree", "If:open-inside", "Less If Slice Slice ReduceMax Reshape Neg"),
        ("rknn", "Add:windows", "MatMul Add Max Reshape Transpose Reshape"),
        ("rknn", "Concat:scaled-piece", "Split Mul Max Concat"),
        ("rknn", "ReduceMax:no-axes", "Gemm Tanh Abs ReduceMax Add"),
        ("rknn", "output:repeated", "Neg Max"),
    ],
)
def test_a_detour_gives_the_same_bits(target, form, ops):
    sample = gap_sample(form)
    model = onnx.load_from_string(sample.model)
    lowered = lower_fully(model, target=target).model
    assert sorted(ops_of(lowered)) == sorted(ops.split())
    assert lowered.graph.node != model.graph.node
    feed = dict(zip((port.name for port in model.graph.input), sample.feed, strict=True))
    got, want = (session(one, Level.ORT_DISABLE_ALL).run(None, feed) for one in (lowered, model))
    assert_same(got, want)


@pytest.mark.parametrize(
    ("target", "form", "what"),
    [
        ("opencv", "Conv:constant", "run Conv on a constant"),
        ("opencv", "Resize:axes=", "run Resize with axes"),
        ("mnn", "Resize:axis1", "run Resize along axis 1"),
        ("iree", "Expand:open1", "run Expand with an input 1 whose shape is not a constant"),
        ("qnn", "output:float64", "run Mul with an output of the model that is float64"),
        ("tvm", "TopK:extent", "run a TopK whose count is read from a shape"),
        ("openvino", "Resize:rounded", "run a Resize that interpolates integers"),
        ("tract", "Resize:smoothed", "run a Resize that antialiases integers"),
        ("rknn", "output:constant", "return the output 'z'"),
    ],
)
def test_a_form_without_a_detour_is_reported(target, form, what):
    model = onnx.load_from_string(gap_sample(form).model)
    (reason,) = cleave.lower(model, target=target).report.remaining
    assert (reason.code, reason.what) == ("target.form", f"{target} cannot {what}")


@pytest.mark.parametrize(
    ("engine", "form"),
    [
        ("tvm", "Reshape:extent"),
        ("tvm", "ReduceMin:extents"),
        ("tvm", "ReduceMax:nothing"),
        ("tvm", "Slice:backward"),
        ("tvm", "Slice:lost-shape"),
        ("tract", "Slice:backward"),
        ("openvino", "Loop:passed-on"),
        ("openvino", "Loop:reads-condition"),
    ],
)
def test_a_detour_is_needed_and_works(tmp_path, engine, form):
    sample = gap_sample(form)
    model = onnx.load_from_string(sample.model)
    for candidate, fails in [(model, True), (lowered_for(engine, model), False)]:
        onnx.save(candidate, tmp_path / "model.onnx")
        failure = failure_of(engine, tmp_path / "model.onnx", [sample.feed], [sample.expected])
        assert bool(failure) == fails, failure


def test_a_recurrence_runs_at_any_length_on_tract(failure):
    model = parse(RECURRENCE)
    assert failure("tract", lowered_for("tract", model), recurrence_runs(model, 0, 1, 300)) == ""


def test_empty_bags_on_tvm(failure):
    model = parse(BAGS.format(op="ReduceProd", type="float"))
    assert failure("tvm", lowered_for("tvm", model), bag_runs(model, np.float32)) == ""


@pytest.mark.parametrize("name", SCANS)
def test_tract_runs_the_scan_of_a_loop(failure, name):
    model = parse(SCANS[name])
    assert failure("tract", lowered_for("tract", model), counted_runs(model)) == ""


def test_openvino_keeps_an_overwritten_state_without_trips(failure):
    model = parse(OVERWRITTEN)
    assert failure("openvino", model, counted_runs(model))
    assert failure("openvino", lowered_for("openvino", model), counted_runs(model)) == ""


@pytest.mark.parametrize("opset", [11, 18])
def test_a_models_own_scan_output_without_trips_on_openvino(failure, opset):
    model = parse(OWN_SCAN, opset)
    assert failure("openvino", model, OWN_SCAN_RUNS[:-1])  # The negative count would never end.
    assert failure("openvino", lowered_for("openvino", model), OWN_SCAN_RUNS) == ""


def test_a_trip_that_appends_nothing_adds_no_element_on_openvino(failure):
    model = parse("""main (float[a, b] x, int64[trips] sizes, int64 n) => (int64 y, float[?, ?] z)
        <int64 two = {2}, int64[1] down = {0}> {
        start = SequenceConstruct (x)
        all = Loop (n, "", start) <body = trip (int64 i, bool go, before) => (bool on, after) {
            on = Identity (go) size = Gather (sizes, i) end = Unsqueeze (size, down)
            piece = Slice (x, down, end, down) wanted = Less (two, size)
            after = If (wanted) <
                then_branch = a () => (more) { more = SequenceInsert (before, piece) },
                else_branch = b () => (same) { same = Identity (before) }> }>
        y = SequenceLength (all) z = ConcatFromSequence <axis = 0> (all) }""")
    runs = [interpret(model, x=floats(6, 2), sizes=np.array([2, 0, 5]), n=3)]
    assert failure("openvino", lowered_for("openvino", model), runs) == ""


def test_an_overwritten_state_of_any_shape_on_openvino(failure):
    model = parse("""main (float[4] x, float[2] start, int64 n) => (float[?] y)
        <int64[1] zero = {0}, bool yes = {1}> {
        y = Loop (n, yes, start) <body = trip (int64 i, bool go, float[?] old)
            => (bool on, float[?] new) {
            on = Identity (go) from = Unsqueeze (i, zero) end = Shape (x)
            new = Slice (x, from, end, zero) }> }""")
    runs = [interpret(model, x=floats(4), start=floats(2) + 7, n=n) for n in (2, 0, 1)]
    lowered = lower_fully(model, target="openvino").model
    assert failure("openvino", model, runs) and failure("openvino", lowered, runs) == ""
