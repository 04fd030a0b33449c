"""Graphs whose rewriting is easily quadratic, or worse. Nothing is timed: work that is thrown
away counts against `limit.nodes`, and the rest shows in the size of the output."""

import itertools

import onnx
import pytest

import cleave
from lower.harness import assert_runs, codes_of, floats, forms_of, interpret, parse
from lower.programs.graphs import ops_of
from lower.programs.kernels import Level

FEEDS = [{"x": floats(1, 2) + 1, "n": 2, "c": True}, {"x": floats(1, 2) - 3, "n": 0, "c": False}]
FUNCTION = '<domain: "local", opset_import: ["": 18, "local": 1]> '


def steps(count, step, separator=" "):
    """The step again and again, with # for its number and ^ for the number of the one before."""
    texts = (step.replace("#", str(i + 1)).replace("^", str(i)) for i in range(count))
    return separator.join(texts)


def model_of(nodes, functions=""):
    return parse(
        "main (float[1, 2] x, int64 n, bool c) => (float[?, ?] y) "
        "<int64 zero = {0}, int64[3] ends = {0, -2, -1}>"
        f"{{ t0 = Identity (x) {nodes} }} {functions}"
    )


def long_list(count):
    """The list s0, whose elements all differ."""
    elements = steps(count, "t#", ", ")
    return f"{steps(count, 't# = Add (t^, x)')} s0 = SequenceConstruct (x, {elements})"


def gathered(count, start, step, functions=""):
    """Each step gives a tensor p#."""
    joined = f"y = Concat <axis = 0> ({steps(count, 'p#', ', ')})"
    return model_of(f"{start} {steps(count, step)} {joined}", functions)


def branch(result, taken, taken_result, otherwise):
    return f"""{result} = If (c) <then_branch = yes () => ({taken_result}) {{ {taken} }},
        else_branch = no () => (k{result}) {{ k{result} = Identity ({otherwise}) }}>"""


def loop(results, initial, first, body, last):
    return f"""{results} = Loop (n, "", {initial}) <body = trip (int64 i, bool go, {first})
        => (bool on, {last}) {{ on = Identity (go) {body} }}>"""


def wide_loop(count, initial, body):
    """Carries a1, a2 and so on, which the body turns into b1, b2; gives r1, r2."""
    results, first, last = (steps(count, name, ", ") for name in ("r#", "a#", "b#"))
    return loop(results, steps(count, initial, ", "), first, body, last)


def lower(model, **options):
    lowered = cleave.lower(model, **options)
    assert lowered.report.complete, lowered.report
    return lowered


def assert_right(model, lowered):
    runs = [interpret(model, **feed) for feed in FEEDS]
    assert_runs(lowered.model, runs, levels=[Level.ORT_DISABLE_ALL])


def ends_of(tensor, result):
    return f"{result} = Gather ({tensor}, ends)"


JOIN = "j# = ConcatFromSequence <axis = 0> (s#) " + ends_of("j#", "p#")
ROTATE = "f# = SequenceAt (s^, zero) a# = SequenceErase (s^, zero) b# = SequenceInsert (a#, f#)"
STEPS_ON_A_LONG_LIST = {
    "append, then read": "s# = SequenceInsert (s^, t#) p# = SequenceAt (s#, n)",
    "append, then join": f"s# = SequenceInsert (s^, t#) {JOIN}",
    "pop and push, then read": f"{ROTATE} s# = Identity (b#) p# = SequenceAt (s#, n)",
    "pop and push in an If": branch("s#", ROTATE, "b#", "s^") + " p# = SequenceAt (s#, zero)",
    "join in an If": branch(
        "p#", "j# = ConcatFromSequence <axis = 0> (s0) " + ends_of("j#", "v#"), "v#", "x"
    ),
    "append in an If": branch("s#", "v# = SequenceInsert (s0, t#)", "v#", "s0") + JOIN,
    "append in a Loop in an If": branch(
        "p#",
        loop("r#", "s0", "a", "b = SequenceInsert (a, t#)", "b") + " v# = SequenceAt (r#, n)",
        "v#",
        "x",
    ),
    "edit in a Loop": loop(
        "s#", "s0", "a", "u = SequenceErase (a, zero) b = SequenceInsert (u, t#)", "b"
    )
    + JOIN,
}


@pytest.mark.parametrize("step", STEPS_ON_A_LONG_LIST.values(), ids=STEPS_ON_A_LONG_LIST)
def test_as_many_steps_as_elements_take_linear_room(step):
    small, large = (gathered(count, long_list(count), step) for count in (95, 95 * 3))
    lowered = lower(small)
    assert_right(small, lowered)
    assert lower(large).model.ByteSize() < 4 * lowered.model.ByteSize()


def test_a_loop_carries_a_length_and_a_last_element_for_each_list():
    body = steps(60, "l# = SequenceAt (a#, last) m# = Add (l#, x) b# = SequenceInsert (a#, m#)")
    start = "last = Constant <value = int64 {-1}> () s = SequenceConstruct (x)"
    model = gathered(
        60, start + wide_loop(60, "s", body), "p# = ConcatFromSequence <axis = 0> (r#)"
    )
    lowered = lower(model)
    assert_right(model, lowered)
    assert codes_of(lowered.report.notes) == []


@pytest.mark.parametrize(
    ("start", "grow", "read"),
    [
        ("Identity (x)", "Concat <axis = 0> (a1, x)", "Identity"),
        ("SequenceConstruct (x)", "SequenceInsert (a1, x)", "ConcatFromSequence <axis = 0>"),
    ],
    ids=["tensors", "lists"],
)
def test_a_change_of_shape_passes_along_many_carried_values(start, grow, read):
    body = f"b1 = {grow} " + " ".join(f"b{i + 1} = Identity (a{i})" for i in range(1, 40))
    model = gathered(40, f"s = {start} {wide_loop(40, 's', body)}", f"p# = {read} (r#)")
    runs = [interpret(model, **FEEDS[0] | {"n": n}) for n in (0, 3, 39)]
    assert_runs(lower(model).model, runs)


def test_a_carried_list_may_be_made_from_another():
    edits = ["Identity ({})", "SequenceInsert ({}, t1)", "SequenceInsert ({}, t2, zero)"]
    choices = [edit.format(source) for edit in edits for source in ("a1", "a2")]
    for first, second in itertools.product(choices, repeat=2):
        swapping = loop("r1, r2", "s, s0", "a1, a2", f"b1 = {first} b2 = {second}", "b1, b2")
        start = f"{long_list(2)} s = SequenceConstruct (x) {swapping}"
        model = gathered(2, start, "p# = ConcatFromSequence <axis = 0> (r#)")
        assert_right(model, lower(model))


@pytest.mark.parametrize("length", [20, 40])
def test_nested_maps_do_not_multiply_their_attempts(length):
    depth = 5
    body = f"v{depth} = Add (x, a{depth - 1})"
    for i in reversed(range(depth)):
        each = f"each (a{i}) => (b{i}) {{ {body} b{i} = Add (a{i}, v{i + 1}) }}"
        body = f"m{i} = SequenceMap (s0) <body = {each}> v{i} = SequenceAt (m{i}, n)"
    lowered = lower(model_of(f"{long_list(length)} {body} y = Identity (v0)"))
    assert depth - 2 <= list(ops_of(lowered.model)).count("Loop") <= depth


def test_each_untyped_map_is_reported():
    step = """s# = SplitToSequence (z) p# = ConcatFromSequence <axis = 0> (m#)
        m# = SequenceMap (s#) <body = each (a#) => (b#) { b# = custom.Unknown (a#) }>"""
    model = gathered(100, "z = custom.Unknown (x)", step)
    report = cleave.lower(model).report
    assert codes_of(report.remaining) == ["stays.unknown-type"] * 300


WEIGHT = "{" + ", ".join(str(i) for i in range(2048)) + "}"
USE_WEIGHT = "g = Gather (w, n) v = Add (a, g)"
CONSTANT = f"w = Constant <value = float[1024, 1, 2] {WEIGHT}> ()"


def count_weights(model):
    return model.SerializeToString().count(floats(2048).tobytes())


@pytest.mark.parametrize("is_initializer", [False, True])
def test_unrolling_does_not_repeat_a_weight(is_initializer):
    inner = branch("b", CONSTANT + USE_WEIGHT, "v", "a")
    model = model_of(
        f"""{long_list(7)} m = SequenceMap (s0) <body = each (a) => (b) {{ {inner} }}>
        y = ConcatFromSequence <axis = 0> (m)"""
    )
    runs = [interpret(model, **feed) for feed in FEEDS]
    if is_initializer:
        taken = model.graph.node[-2].attribute[0].g.node[0].attribute[0].g
        taken.initializer.append(onnx.numpy_helper.from_array(floats(1024, 1, 2), "w"))
        del taken.node[0]
    lowered = lower(model)
    assert list(ops_of(lowered.model)).count("If") == 8
    assert count_weights(lowered.model) == 1
    assert_runs(lowered.model, runs)


def test_inlining_does_not_repeat_a_weight():
    function = f"""{FUNCTION} apply (a, n) => (b) {{ {CONSTANT} {USE_WEIGHT}
        s = SplitToSequence (v) b = ConcatFromSequence <axis = 0> (s) }}"""
    model = gathered(8, "", branch("p#", "u# = local.apply (x, n)", "u#", "x"), function)
    lowered = lower(model)
    assert count_weights(lowered.model) == 1
    assert_right(model, lowered)


def test_each_call_has_its_own_guesses_about_a_loop():
    body = "f = SequenceAt (a, i) g = Add (f, t) b = SequenceInsert (a, g)"
    function = f"""{FUNCTION} collect (t, n) => (j) {{ s = SequenceConstruct (t)
        {loop("r", "s", "a", body, "b")} j = ConcatFromSequence <axis = 0> (r) }}"""
    model = model_of(
        """wide = Concat <axis = 1> (x, x) p = local.collect (x, n) q = local.collect (wide, n)
        y = Concat <axis = 1> (p, q)""",
        function,
    )
    lowered = lower(model)
    assert forms_of(lowered)["r"] == "Stack"
    assert_right(model, lowered)


def test_a_limit_is_never_passed_over_because_calls_multiply_out():
    def calls_twice(i):
        callee = f"local.f{i + 1}"
        return f"{FUNCTION} f{i} (a, c) => (b) {{ h = {callee} (a, c) b = {callee} (h, c) }}"

    innermost = f"{FUNCTION} f30 (a, c) => (b) {{ {branch('b', 'v = Neg (a)', 'v', 'a')} }}"
    model = model_of("y = local.f0 (x, c)", " ".join(map(calls_twice, range(30))) + innermost)
    assert lower(model).model == model
    with pytest.raises(cleave.Error) as refusal:
        cleave.lower(model, target="coreml")
    assert refusal.value.code == "limit.nodes"


def test_cuts_that_stay_undecided_are_all_found_in_one_walk():
    count = 1500
    step = """s# = SplitToSequence <keepdims = 0> (x, one)
        p# = ConcatFromSequence <axis = 1> (s#)"""
    model = gathered(count, "one = Constant <value_int = 1> ()", step)
    assert codes_of(cleave.lower(model).report.remaining) == ["stays.keepdims"] * (2 * count)
