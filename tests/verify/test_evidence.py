"""A pass rests on evidence, and the verdict says how much."""

import numpy as np
import pytest

import cleave
from lower.harness import floats, parse
from verify.models import choose, function, only_problem, unary


def detector(threshold, weight, outputs="float[?] y"):
    """Finds the elements whose square is above a threshold."""
    return unary(
        """square = Mul (x, x) score = Sub (square, threshold) kept = Relu (score)
        found = Cast <to = 9> (kept) picked = Compress (x, found) y = Mul (picked, weight)
        size = Size (x)""",
        output=outputs,
        constants=f"float threshold = {{{threshold}}}, float weight = {{{weight}}}",
    )


def test_other_ranges_are_tried_until_a_detector_finds_something():
    assert only_problem(cleave.verify(detector(1e4, 1), detector(1e4, 2))).code == "verify.differs"
    assert cleave.verify(detector(1e4, 1), detector(1e4, 1)).unexercised == []


def test_outputs_that_are_always_empty_are_no_evidence():
    problem = only_problem(cleave.verify(detector(1e30, 1), detector(1e30, 2)))
    assert problem.code == "verify.nothing-shown"
    assert "--inputs" in problem.how
    verdict = cleave.verify(*(detector(1e30, w, "float[?] y, int64 size") for w in (1, 2)))
    assert verdict.passed
    assert verdict.unexercised == ["y"]
    assert "always empty, NaN or infinite: y" in str(verdict)


def test_a_count_of_nothing_is_no_evidence():
    def counted(weight):
        return unary(
            "found = IsInf (x) picked = Compress (x, found) y = Mul (picked, w) count = Size (y)",
            output="float[?] y, int64 count",
            constants=f"float w = {{{weight}}}",
        )

    assert only_problem(cleave.verify(counted(1), counted(-1))).code == "verify.nothing-shown"


def test_nan_is_no_evidence_and_zeros_are_noted():
    nan = unary("zero = Sub (x, x) y = Div (zero, zero)")
    assert only_problem(cleave.verify(nan, nan)).code == "verify.nothing-shown"
    assert only_problem(cleave.verify(nan, nan, {"x": floats(3)})).code == "verify.nothing-shown"
    zeros = unary("y = Sub (x, x)")
    assert cleave.verify(zeros, zeros).caveats == ["always zero: y"]


def test_a_given_tolerance_is_stated():
    same = unary("y = Identity (x)")
    assert "allows floats 0.5 + 0.01 * abs(a)" in str(
        cleave.verify(same, same, atol=0.5, rtol=0.01)
    )


def size_of_stored(stored):
    """onnxruntime's optimiser folds the Shape node from the stored shape."""
    return unary("some = NonZero (x) y = Shape (some)", "float[4] x", "int64[2] y", stored)


RIGHT, STALE = size_of_stored(""), size_of_stored("int64[1, 4] some")
SPARSE = {"x": np.float32([1, 0, 0, 2])}


def test_a_model_that_is_wrong_only_when_optimised():
    assert "with optimisations on" in only_problem(cleave.verify(RIGHT, STALE, SPARSE)).why
    assert cleave.verify(RIGHT, RIGHT, SPARSE).optimized == 1


def test_sets_of_inputs_may_come_from_a_generator():
    assert cleave.verify(RIGHT, RIGHT, (SPARSE for _ in range(1))).same == ["x [4]"]


def test_an_original_that_disagrees_with_itself_raises_no_alarm():
    assert cleave.verify(STALE, RIGHT, SPARSE)
    verdict = cleave.verify(STALE, size_of_stored("int64[1, 3] some"), SPARSE)
    assert (verdict.passed, verdict.optimized) == (True, 0)
    assert "the first model itself" in verdict.caveats[0]


def test_dimensions_of_one_name_are_tried_apart():
    first, second = (
        unary(f"y = Shape ({name})", "float[length] a, float[length] b", "int64[1] y")
        for name in "ab"
    )
    assert only_problem(cleave.verify(first, second)).code == "verify.differs"
    assert cleave.verify(first, second, dim={"length": 4})


def test_list_elements_are_tried_in_other_shapes_than_declared():
    inputs, constants = (
        "seq(float[2]) items",
        "int64 zero = {0}, int64[1] start = {0}, int64[1] end = {2}",
    )
    first = unary("y = SequenceAt (items, zero)", inputs, constants=constants)
    second = unary(
        "e = SequenceAt (items, zero) y = Slice (e, start, end)", inputs, constants=constants
    )
    assert only_problem(cleave.verify(first, second)).code == "verify.differs"


@pytest.mark.parametrize("length", [{}, {"items": 2}, {"y": 2}])
def test_what_flattened_ports_enforce_raises_no_alarm(length):
    model = unary(
        "y = SequenceInsert (items, x)",
        "seq(float[2, 3]) items, float[2, 3] x",
        "seq(float[?, ?]) y",
    )
    assert cleave.lower(model, flatten_io=True, length=length, verify=True).report.verdict


NOISE = function("Noise", "(like) => (noise)", "noise = RandomNormalLike (like)")


@pytest.mark.parametrize("draw", ["RandomNormalLike", "local.Noise"])
def test_each_random_operator_has_its_own_seed(draw):
    def model(nodes):
        return unary(nodes, functions=NOISE)

    two = model(f"a = {draw} (x) b = {draw} (x) y = Sub (a, b)")
    verdict = cleave.verify(two, two)
    assert (verdict.passed, verdict.caveats) == (True, [])
    assert cleave.verify(
        two, model("p = RandomNormalLike (x) q = RandomNormalLike (x) y = Sub (p, q)")
    )
    assert not cleave.verify(two, model(f"a = {draw} (x) y = Sub (a, a)"))


def test_random_operators_pair_by_name_when_one_is_dropped():
    first = unary("unused = RandomNormalLike (x) y = RandomNormalLike (x)")
    assert cleave.verify(first, unary("y = RandomNormalLike (x)"))


def test_inputs_with_defaults():
    def scaled(inputs, factor, **header):
        constants = "float[1] scale = {2}, float[1] folded = {2}"
        return unary(f"y = Mul (x, {factor})", inputs, constants=constants, **header)

    both = "float[n] x, float[1] scale"
    first, lost = scaled(both, "scale"), scaled("float[n] x", "scale")
    assert cleave.verify(first, first)
    assert (
        "only the first model has the input 'scale'"
        in only_problem(cleave.verify(first, lost)).what
    )
    assert only_problem(cleave.verify(first, scaled(both, "folded"))).code == "verify.differs"
    assert cleave.verify(first, lost, value={"scale": 2})
    old = scaled(both + ", float[1] folded", "scale", ir_version=3)
    assert cleave.verify(old, lost)


def coverage_of(verdict):
    assert verdict, verdict
    return {site.node.split(" > ")[-1]: site.reached for site in verdict.coverage}


def repeat(trips, step):
    return f"""Loop ({trips}, "", x) <body = b (int64 i, bool go, float[?] s)
        => (bool on, float[?] t) {{ on = Identity (go) {step} }}>"""


NESTED = unary(
    "y = " + repeat("trips", "t = local.Outer (s, i)"),
    "float[n] x, int64 trips",
    functions=function("Outer", "(v, k) => (w)", "w = local.Step (v, k)")
    + function(
        "Step",
        "(v, k) => (inner)",
        "one = Constant <value_int = 1> () late = Greater (k, one) inner = "
        + choose("late", "Neg (v)", "Abs (v)"),
    ),
)


@pytest.mark.parametrize(
    ("trips", "loop", "branches"),
    [
        ([0], ["zero"], []),
        ([1], ["one"], ["else"]),
        ([2], ["several"], ["else"]),
        ([0, 3], ["zero", "several"], ["then", "else"]),
    ],
)
def test_coverage_counts_inside_loops_and_functions(trips, loop, branches):
    verdict = cleave.verify(NESTED, NESTED, [{"x": floats(2), "trips": n} for n in trips])
    assert coverage_of(verdict) == {"Loop(y)": loop, "If(inner)": branches}


def test_the_search_covers_what_it_can():
    verdict = cleave.verify(NESTED, NESTED)
    assert coverage_of(verdict) == {
        "Loop(y)": ["zero", "one", "several"],
        "If(inner)": ["then", "else"],
    }
    assert "1 of 1 took both branches" in str(verdict)


SIGN = "total = ReduceSum <keepdims = 0> (e) up = Greater (total, zero) r = " + choose(
    "up", "Neg (e)", "Exp (e)"
)


@pytest.mark.parametrize(
    "nodes",
    [
        f"y = Scan (x) <num_scan_inputs = 1, body = b (float[?] e) => (float[?] r) {{ {SIGN} }}>",
        f"""rows = SplitToSequence <keepdims = 0> (x)
        mapped = SequenceMap (rows) <body = b (float[?] e) => (float[?] r) {{ {SIGN} }}>
        y = ConcatFromSequence <axis = 0, new_axis = 1> (mapped)""",
    ],
)
def test_coverage_inside_scans_and_maps(nodes):
    model = unary(nodes, "float[n, 1] x", "float[?, ?] y", "float zero = {0}")
    for rows, reached in ([[1], [2]], ["then"]), ([[-1], [2]], ["then", "else"]):
        assert coverage_of(cleave.verify(model, model, {"x": np.float32(rows)})) == {
            "If(r)": reached
        }


@pytest.mark.parametrize(
    ("inputs", "condition", "constant"),
    [
        ("int64 rate", "c = Equal (rate, k)", "int64 k = {16000}"),
        ("bool flag", "c = Identity (flag)", ""),
        ("float z", "top = ReduceMax <keepdims = 0> (x) c = Greater (top, k)", "float k = {5e4}"),
        ("float z", "size = Size (x) c = Equal (size, k)", "int64 k = {777}"),
    ],
)
def test_rare_branches_are_reached(inputs, condition, constant):
    first, second = (
        unary(
            f"{condition} y = {choose('c', rare, 'Abs (x)')}",
            f"float[n] x, {inputs}",
            constants=constant,
        )
        for rare in ("Neg (x)", "Identity (x)")
    )
    assert only_problem(cleave.verify(first, second)).code == "verify.differs"


def test_a_branch_that_is_never_taken_is_named():
    model = unary(
        "c = Less (k, k) y = " + choose("c", "Neg (x)", "Abs (x)"), constants="float k = {1}"
    )
    assert "If(y): only else" in str(cleave.verify(model, model))


HALVES = "float16[n] x", "float16[n] y"


def gated(sizes="4, 4"):
    return parse(f"""main (float16[n, 8] x) => (float16[n, ?] y)
        <int64[2] sizes = {{{sizes}}}, int64 zero = {{0}}, int64 one = {{1}}> {{
        h = Mul (x, x) parts = SplitToSequence <axis = 1> (h, sizes)
        a = SequenceAt (parts, zero) b = SequenceAt (parts, one)
        s = Sigmoid (b) y = Mul (a, s) }}""")


def test_float16_rounding_passes_and_is_mentioned():
    rounded = unary("s = Sigmoid (x) t = Identity (s) u = Identity (t) y = Mul (x, u)", *HALVES)
    verdict = cleave.verify(rounded, unary("s = Sigmoid (x) y = Mul (x, s)", *HALVES))
    assert (verdict.passed, verdict.exact) == (True, False)
    assert "4 units in the last place" in str(verdict)
    assert cleave.lower(gated(), verify=True).report.verdict
    assert not cleave.verify(rounded, unary("s = Tanh (x) y = Mul (x, s)", *HALVES))


def test_float16_rounding_that_a_model_amplifies():
    tail = "d = Sub (u, s2) y = Div (d, x)"
    first, second = (
        unary(f"s = Sigmoid (x) s2 = Sigmoid (x) {middle} {tail}", *HALVES)
        for middle in ("t = Identity (s) u = Identity (t)", "t = Neg (s) u = Neg (t)")
    )
    assert "once every step is rounded" in str(cleave.verify(first, second))


@pytest.mark.parametrize(
    ("element", "right", "wrong"),
    [
        ("float16", "1, 1, 1", "1, 1.002, 1"),
        ("float16", "10, 10, 1e-3", "10, 10, 0"),
        ("float", "1, 1, 1", "1, 1.002, 1"),
    ],
)
def test_a_slightly_wrong_weight_is_not_taken_for_float16_rounding(element, right, wrong):
    first, second = (
        unary(
            "k = CastLike (w, x) y = Mul (x, k)",
            f"{element}[3] x",
            f"{element}[3] y",
            f"float[3] w = {{{weights}}}, float16 other = {{0}}",
        )
        for weights in (right, wrong)
    )
    assert only_problem(cleave.verify(first, second)).code == "verify.differs"


def test_a_moved_cut_in_float16_fails():
    lowered = cleave.lower(gated(sizes="1, 7")).model
    assert not cleave.verify(gated(sizes="7, 1"), lowered)
