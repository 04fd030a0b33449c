"""`rest`: the engine's part and the rest, run in turn, give what the whole model gives."""

from random import Random

import numpy as np
import onnx
import pytest
from onnx import helper

import cleave
from lower.harness import SEQUENCE_OPS, codes_of, floats, ops_of, parse, shape_of
from lower.programs.generator import Generator
from lower.programs.kernels import LEVELS, session
from lower.programs.options import TARGETS, made_static
from lower.programs.pair import InTurn, LoadedPair
from lower.programs.running import Loaded, assert_same, checker_error, tolerance_for

X = floats(2, 3) - 2
DETECTOR = """
    main (float[2, 3] x) => (int64[2, n] where, float[2, 3] scores)
    <float[3] w = {1, 2, 3}, float[3] limit = {4, 4, 4}> {
        scaled = Mul (x, w)
        scores = Relu (scaled)
        found = NonZero (scores)
        far = Greater (scores, limit)
        counts = Cast <to = 7> (far)
        most = ReduceMax <keepdims = 0> (counts)
        where = Add (found, most)
    }"""


def names(ports):
    return [port.name for port in ports]


def cut(model, *feeds, target="static", **options):
    """Lowers, and checks all that holds for any pair."""
    lowered = cleave.lower(model, target=target, rest=True, **options)
    assert lowered.report.complete, lowered.report
    lead, rest = lowered.model, lowered.rest
    assert names(rest.graph.output) == names(model.graph.output)
    assert set(names(rest.graph.input)) <= {*names(lead.graph.output), *names(model.graph.input)}
    assert [tensor.name for tensor in lowered.report.rest.crossing] == list(
        dict.fromkeys(names(lead.graph.output))
    )
    assert [checker_error(lead), checker_error(rest)] == [None, None]
    assert cleave.lower(lead, target=target).report.complete
    for level in LEVELS:
        for feed in feeds or [{"x": X}]:
            want = session(model, level).run(None, feed)
            assert_same(InTurn([lead, rest], level).run(None, feed), want)
    return lowered


def test_the_engine_gets_all_that_no_obstacle_comes_before():
    lowered = cut(parse(DETECTOR))
    assert ops_of(lowered.model) == ["Mul", "Relu", "Greater", "Cast", "ReduceMax"]
    assert ops_of(lowered.rest) == ["NonZero", "Add"]
    assert [shape_of(port) for port in lowered.rest.graph.input] == [[2, 3], []]
    assert names(lowered.rest.graph.initializer) == []


def test_the_report_gives_the_cause_the_crossing_and_the_share():
    report = cut(parse(DETECTOR.replace("Greater (scores", "Greater (x"))).report
    assert [(cause.code, cause.node) for cause in report.rest.causes] == [
        ("target.dynamic-shape", "NonZero(found)")
    ]
    assert [(t.name, t.type, t.shape) for t in report.rest.crossing] == [
        ("scores", "float32", [2, 3]),
        ("most", "int64", []),
    ]
    assert (report.rest.engine_nodes, report.rest.rest_nodes) == (5, 2)
    for part in ("moved: ", "NonZero(found)", "scores: float32[2, 3]", "100.0%"):
        assert part in str(report)


def test_a_report_suggests_the_option_only_for_a_node():
    assert "--rest" in str(cleave.lower(parse(DETECTOR), target="static").report)
    open_sizes = parse("main (float[n] x) => (float[n] y) { y = Relu (x) }")
    assert "--rest" not in str(cleave.lower(open_sizes, target="static").report)


@pytest.mark.parametrize("target", ["onnx", "static"])
def test_nothing_moves_if_the_engine_runs_it_all(target):
    model = parse("""main (float[2, 3] x) => (float[2, 3] y, float[2, 3] x, float[2, 3] y) {
        y = Relu (x) }""")
    lowered = cut(model, target=target)
    assert lowered.model == cleave.lower(model, target=target).model
    assert ops_of(lowered.rest) == []
    assert not lowered.report.rest.cut


def test_an_engine_that_gets_nothing_is_a_failure():
    model = parse("""main (float[2, 3] x) => (int64[2, n] y) {
        same = Identity (x)
        y = NonZero (same) }""")
    lowered = cleave.lower(model, target="static", rest=True)
    assert codes_of(lowered.report.remaining) == ["target.dynamic-shape", "rest.nothing"]
    assert "NonZero" in ops_of(lowered.model)
    assert cleave.verify(model, lowered.model, rest=lowered.rest)


@pytest.mark.parametrize("target", [{}, {"target": "static"}])
def test_a_sequence_that_stays_in_the_rest_is_a_failure(target):
    model = parse("""main (float[4] x) => (float[4] y) {
        scores = Relu (x)
        both = SequenceConstruct (scores, x)
        y = custom.Pick (both) }""")
    model.opset_import.append(helper.make_opsetid("custom", 1))
    lowered = cleave.lower(model, rest=True, **target)
    assert "SequenceConstruct" in ops_of(lowered.rest)
    assert not lowered.report.complete


def test_constants_are_copied_and_each_side_has_only_its_own():
    model = parse("""main (float[2, 3] x) => (float[n, 3] y)
        <float[3] both = {1, 2, 3}, float[3] early = {1, 1, 1}, float[1] late = {5}> {
            root = Sin (both)
            a = Mul (x, root)
            b = Add (a, early)
            keep = Cast <to = 9> (b)
            flat = Compress (b, rows)
            column = Unsqueeze (flat, axes)
            c = Mul (column, root)
            y = Add (c, late) }""")
    model.graph.node.insert(4, helper.make_node("Reshape", ["keep", "all"], ["rows"]))
    for name in ("all", "axes"):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.array([-1]), name))
    lowered = cut(model)
    assert names(lowered.model.graph.output) == ["b", "rows"]
    assert names(lowered.model.graph.initializer) == ["both", "early", "all"]
    assert names(lowered.rest.graph.initializer) == ["both", "late", "axes"]
    assert (lowered.report.rest.engine_bytes, lowered.report.rest.rest_bytes) == (32, 24)
    assert lowered.report.rest.engine_share == 32 / 44


def test_outputs_may_repeat_or_be_inputs_or_constants():
    model = parse("""main (float[2, 3] x, float unread)
        => (float[2, 3] a, int64[2, n] y, float[2, 3] x, float[2, 3] a, float[1] w, int64[2, n] y)
        <float[1] w = {7}> {
            a = Relu (x)
            y = NonZero (a) }""")
    lowered = cut(model, {"x": X, "unread": np.array(1, np.float32)})
    assert names(lowered.model.graph.input) == ["x"]
    assert names(lowered.model.graph.output) == ["a"]
    assert names(lowered.rest.graph.input) == ["a", "x", "unread"]


@pytest.mark.parametrize("ir_version", [3, 10])
def test_a_default_can_be_overridden_on_both_sides(ir_version):
    text = """main (float[2, 3] x, float[1] k) => (float[2, n] y) <float[1] k = {2}> {
        a = Mul (x, k)
        found = NonZero (a)
        real = Cast <to = 1> (found)
        y = Mul (real, k) }"""
    feeds = [{"x": X}] + [{"x": X, "k": np.array([3], np.float32)}] * (ir_version > 3)
    lowered = cut(parse(text, opset=9, ir_version=ir_version), *feeds)
    assert names(lowered.rest.graph.input) == ["a", "k"]


def test_the_quantized_tensor_crosses():
    model = parse("""main (float[2, 3] x) => (int64[2, n] y, float[2, 3] z)
        <float scale = {0.5}, uint8 zero = {3}> {
            q = QuantizeLinear (x, scale, zero)
            d = DequantizeLinear (q, scale, zero)
            z = Neg (d)
            y = NonZero (d) }""")
    lowered = cut(model)
    assert names(lowered.model.graph.output) == ["q", "z"]
    assert ops_of(lowered.rest) == ["DequantizeLinear", "NonZero"]


def test_float16_is_rounded_where_it_crosses():
    model = parse("""main (float16[64] x) => (float16[n] y) {
        a = Sigmoid (x)
        b = Exp (a)
        keep = Greater (b, x)
        kept = Compress (b, keep)
        y = Log (kept) }""")
    lowered = cleave.lower(model, target="static", rest=True, verify=True)
    assert lowered.report.verdict, lowered.report
    assert [tensor.type for tensor in lowered.report.rest.crossing] == ["float16", "bool"]


def test_what_a_subgraph_captures_crosses():
    model = parse("""main (float[2, 3] x, bool c) => (int64[2, n] y) <float[1] w = {1}> {
        a = Relu (x)
        b = Neg (x)
        y = If (c) <
            then_branch = yes () => (int64[2, n] p) { p = NonZero (a) },
            else_branch = no () => (int64[2, n] q) { s = Add (b, w)
                                                     q = NonZero (s) }> }""")
    lowered = cut(model, *({"x": X, "c": np.array(c)} for c in (True, False)))
    assert names(lowered.rest.graph.input) == ["a", "b", "c"]
    assert names(lowered.model.graph.initializer) == []


def test_each_side_has_the_functions_that_it_calls():
    model = parse("""main (float[2, 3] x) => (float[2, 3] y) {
            a = local.early (x)
            u, i, v, c = Unique (a)
            s = ReduceSum (u)
            t = Add (a, s)
            y = local.late (t) }
        <domain: "local", opset_import: ["": 18]> early (p) => (q) { q = Relu (p) }
        <domain: "local", opset_import: ["": 18]> late (p) => (q) { q = Neg (p) }""")
    model.graph.value_info.append(helper.make_tensor_value_info("a", onnx.TensorProto.FLOAT, None))
    lowered = cut(model, target="tensorrt")
    assert names(lowered.model.functions) == ["early"]
    assert names(lowered.rest.functions) == ["late"]


def test_a_stored_shape_is_not_declared_on_an_input():
    model = parse("""main (float[n, 3] x) => (float[m] y) <float[2, 3] a> {
        a = Relu (x)
        y, i, v, c = Unique (a) }""")
    lowered = cut(model, {"x": X}, {"x": floats(5, 3)}, target="tensorrt")
    assert [shape_of(port) for port in lowered.rest.graph.input] == [["", 3]]


def test_a_result_that_the_engine_cannot_return_is_made_in_the_rest():
    model = parse("""main (float[2, 3] x) => (float[0, 3] y)
        <int64[1] zero = {0}> {
            a = Relu (x)
            y = Slice (a, zero, zero) }""")
    assert names(cut(model, target="mnn").model.graph.output) == ["a"]


def test_the_rest_returns_an_input_for_an_engine_that_cannot():
    model = parse("main (float[2, 3] x) => (float[2, 3] y, float[2, 3] x) { y = Neg (x) }")
    lowered = cut(model, target="tract")
    assert names(lowered.model.graph.output) == ["y"]
    assert codes_of(lowered.report.rest.causes) == ["target.form"]


def test_no_int64_crosses_from_tract():
    model = parse("""main (float[2, 3] x) => (int64[n] y) {
        a = Relu (x)
        whole = Cast <to = 7> (a)
        y, i, v, c = Unique (whole) }""")
    assert names(cut(model, target="tract").model.graph.output) == ["a"]


def test_random_numbers_are_drawn_once():
    model = parse("""main (float[2, 3] x) => (float[2, 3] a, float[n] y) {
        noise = RandomUniform <shape = [2, 3]> ()
        a = Add (x, noise)
        y, i, v, c = Unique (noise) }""")
    lowered = cleave.lower(model, target="static", rest=True, verify=True)
    assert lowered.report.verdict, lowered.report
    assert (ops_of(lowered.model) + ops_of(lowered.rest)).count("RandomUniform") == 1


def test_training_info_stays_only_with_a_whole_model():
    model = parse(DETECTOR)
    loss = helper.make_empty_tensor_value_info("loss")
    step = helper.make_graph([helper.make_node("Neg", ["scaled"], ["loss"])], "step", [], [loss])
    model.training_info.add().algorithm.CopyFrom(step)
    lowered = cut(model)
    assert codes_of(lowered.report.notes) == ["note.training-dropped"]
    assert [len(part.training_info) for part in (lowered.model, lowered.rest)] == [0, 0]
    whole = cut(model, target="onnx")
    assert [len(part.training_info) for part in (whole.model, whole.rest)] == [1, 0]


def test_verification_runs_the_rest():
    model = parse(DETECTOR)
    lowered = cleave.lower(model, target="static", rest=True, verify=True)
    assert lowered.report.verdict.exact
    assert codes_of(cleave.verify(model, lowered.model).problems)[0] == "verify.interface"
    lowered.rest.graph.node[-1].op_type = "Mul"
    problems = cleave.verify(model, lowered.model, rest=lowered.rest).problems
    assert codes_of(problems) == ["verify.differs"]


def faults_of_pair(seed):
    """The pair must be right wherever the same model is when it is lowered in one piece."""
    program = Generator(seed).program()
    if seed % 2:
        program = made_static(program, seed)
    targets = sorted({*TARGETS, "static", "opencv", "iree", "mnn", "qnn", "rknn"})
    options = program.options | {"target": Random(seed).choice(targets)}
    try:
        whole = cleave.lower(program.model, **options).model
    except cleave.Error:
        return
    lowered = cleave.lower(program.model, rest=True, **options)
    lead, rest = lowered.model, lowered.rest
    if lowered.report.complete and SEQUENCE_OPS.intersection(ops_of(lead) + ops_of(rest)):
        yield "a sequence remains"
    if lowered.report.rest.cut:
        yield from (left for left in lowered.report.remaining if left.node)
    if not checker_error(whole):
        yield from filter(None, map(checker_error, (lead, rest)))
    for level in LEVELS:
        one, two = Loaded(whole, level), LoadedPair(lead, rest, level, tolerance_for(whole))
        for inputs, outputs in program.runs:
            run = {k: v for k, v in inputs.items() if k not in options.get("value", {})}, outputs
            if one.is_right(run) and not two.is_right(run):
                yield two.run(*run)


@pytest.mark.parametrize("seed", range(300))
def test_random_program(seed):
    assert list(faults_of_pair(seed)) == []


@pytest.mark.parametrize(("target", "ops"), [("qnn", ["Neg"]), ("rknn", ["Neg", "Sigmoid"])])
def test_scores_that_the_rest_ranks_do_not_come_from_a_coarse_sigmoid(target, ops):
    model = parse("""main (float[6] x, int64[1] k) => (float[n] best, int64[n] at) {
        logits = Neg (x) scores = Sigmoid (logits) best, at = TopK (scores, k) }""")
    lowered = cut(model, {"x": X.ravel(), "k": np.array([2])}, target=target)
    assert ops_of(lowered.model) == ops


def test_a_scalar_does_not_cross_from_an_engine_that_returns_a_list():
    lowered = cut(parse(DETECTOR), target="rknn")
    assert [shape_of(port) for port in lowered.model.graph.output] == [[2, 3], [2, 3]]


def test_the_rest_gives_the_outputs_that_the_engine_would_drop():
    model = parse("""main (float[2, 3] x) => (float[2, 3] y, float[2] fixed, float[2, 3] y)
        <float[2] w = {1, 2}> { y = Neg (x) fixed = Abs (w) }""")
    assert names(cut(model, target="rknn").model.graph.output) == ["y"]
