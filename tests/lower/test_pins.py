"""--shape and --value."""

import shlex
import subprocess

import numpy as np
import onnx
import pytest

import cleave
from files.support import PROGRAM
from lower.harness import assert_runs, codes_of, floats, interpret, ops_of, parse, shape_of

RATES = """g (float[?, ?] x, int64 sr) => (float[?, ?] y) <int64 high = {16000}> {
    is_high = Equal (sr, high)
    y = If (is_high) <then_branch = a () => (p) { p = Neg (x) },
                      else_branch = b () => (q) { q = Abs (x) }> }"""
IMAGES = """g (seq(float[3, h, w]) images) => (float[3, ?, ?] y) {
    y = ConcatFromSequence <axis = 2> (images) }"""
PAIR = "g (float[n, 3] x, int32[n] k) => (float[n, 3] y, int32[n] k) { y = Neg (x) }"


@pytest.mark.parametrize("target", ["onnx", "tract", "static"])
@pytest.mark.parametrize(("rate", "op"), [(16000, "Neg"), (8000, "Abs")])
def test_a_value_leaves_the_interface_and_decides_its_if(target, rate, op):
    model = parse(RATES)
    lowered = cleave.lower(model, target=target, shape={"x": (1, 4)}, value={"sr": rate})
    assert (lowered.report.complete, list(lowered.report.notes)) == (True, [])
    graph = lowered.model.graph
    assert ops_of(lowered.model) == [op]
    assert [(p.name, shape_of(p)) for p in [*graph.input, *graph.output]] == [
        ("x", [1, 4]),
        ("y", [1, 4]),
    ]
    x = floats(1, 4) - 2
    assert_runs(lowered.model, [({"x": x}, {"y": -x if op == "Neg" else abs(x)})])


@pytest.mark.parametrize(("opset", "ir_version"), [(7, 3), (9, 3), (18, 10)])
def test_a_value_takes_the_type_of_its_input_and_may_be_an_output(opset, ir_version):
    model = parse(PAIR, opset, ir_version=ir_version)
    lowered = cleave.lower(model, value={"k": [4, -5]}).model
    onnx.checker.check_model(lowered, full_check=True)
    x = floats(2, 3)
    assert_runs(lowered, [({"x": x}, {"y": -x, "k": np.int32([4, -5])})])


def test_a_value_replaces_a_default():
    model = parse("g (float[2] x, float k) => (float[2] y) <float k = {2}> { y = Mul (x, k) }")
    lowered = cleave.lower(model, value={"k": 3}).model
    assert [port.name for port in lowered.graph.input] == ["x"]
    assert_runs(lowered, [({"x": floats(2)}, {"y": 3 * floats(2)})])


def test_strings_and_files_as_values(tmp_path):
    model = parse("g (string[?] s, float[?, ?] x) => (string[?] s, float[?, ?] y) { y = Neg (x) }")
    np.save(tmp_path / "x.npy", floats(200, 300))
    lowered = cleave.lower(model, value={"s": ["a", "bc"], "x": tmp_path / "x.npy"}).model
    assert_runs(lowered, [({}, {"s": np.array(["a", "bc"], object), "y": -floats(200, 300)})])


def test_each_element_of_a_list_gets_its_own_shape():
    model, images = parse(IMAGES), [floats(3, 2, 4), floats(3, 2, 5)]
    shapes = {f"images.{i}": image.shape for i, image in enumerate(images)}
    options = {"flatten_io": True, "length": {"images": 2}, "target": "static", "verify": True}
    lowered = cleave.lower(model, shape=shapes, **options)
    assert lowered.report.complete
    assert lowered.report.verdict.passed
    assert shape_of(lowered.model.graph.output[0]) == [3, 2, 9]
    assert_runs(lowered.model, [interpret(model, images=images)])
    alike = cleave.lower(model, shape={"images": (3, 2, 4)}, **options).model
    assert [shape_of(port) for port in alike.graph.input] == [[3, 2, 4]] * 2


@pytest.mark.parametrize(
    ("text", "options", "code", "words"),
    [
        (PAIR, {"shape": {"z": [1]}}, "unknown-input", ["'z'"]),
        (PAIR, {"shape": {"x": [2, 4]}}, "contradiction", ["[2, 4]", "3 on axis 1"]),
        (PAIR, {"shape": {"x": [2]}}, "contradiction", ["[2]", "rank 2"]),
        (PAIR, {"shape": {"x": [2, 3]}, "dim": {"n": 5}}, "contradiction", ["[2, 3]", "'n' as 5"]),
        (PAIR, {"shape": {"x": [-1, 3]}}, "bad-dim", ["[-1, 3]"]),
        (PAIR, {"value": {"k": 0.5}}, "bad-value", ["0.5", "int32"]),
        (PAIR, {"value": {"k": 2**31}}, "bad-value", ["2147483648", "int32"]),
        (PAIR, {"value": {"x": [1, 2, 1e40]}}, "bad-value", ["1e+40", "float32"]),
        (PAIR, {"shape": {"x": [2**62, 3]}}, "bad-dim", ["that many elements"]),
        (
            "g (float[n] k) => (float[n] y) <float[2] k = {1, 2}> { y = Neg (k) }",
            {"dim": {"n": 3}},
            "contradiction",
            ["[3]", "[2]"],
        ),
        (PAIR, {"value": {"x": [1, 2]}}, "bad-value", ["2 numbers", "[1, 3]"]),
        (IMAGES, {"shape": {"images": [3, 1, 1]}}, "not-a-tensor", ["--flatten-io"]),
        (
            IMAGES,
            {"shape": {"images.0": [3, 1, 1]}, "flatten_io": True},
            "unknown-input",
            ["--length images=N"],
        ),
        (
            IMAGES,
            {"shape": {"images.2": [3, 1, 1]}, "flatten_io": True, "length": {"images": 2}},
            "unknown-input",
            ["'images.2'", "2 elements"],
        ),
        (
            "g (float[?] k) => (float[?] y) <float[2] k = {1, 2}> { y = Neg (k) }",
            {"shape": {"k": [3]}},
            "contradiction",
            ["[3]", "[2]"],
        ),
    ],
)
def test_a_refusal_names_both_sides(text, options, code, words):
    with pytest.raises(cleave.Error) as refusal:
        cleave.lower(parse(text), **options)
    assert refusal.value.code == f"option.{code}"
    assert [word for word in words if word not in str(refusal.value)] == []


@pytest.mark.parametrize(
    ("text", "options", "advice"),
    [
        (PAIR, {}, "--dim n=N"),
        (PAIR, {"shape": {"x": (2, 3)}}, "--dim n=N"),
        (RATES, {"value": {"sr": 1}}, "--shape x=N,N"),
        ('g (float["a b", 2] x) => (float[?, 2] y) { y = Neg (x) }', {}, "--dim 'a b=N'"),
        (IMAGES, {"flatten_io": True}, "--length images=N"),
        (IMAGES, {"flatten_io": True, "length": {"images": 1}}, "--shape images.0=3,N,N"),
    ],
)
def test_the_report_lists_the_options_that_would_fix_the_open_sizes(text, options, advice):
    notes = cleave.lower(parse(text), target="tract", **options).report.notes
    assert [n.how.split("pass ")[1] for n in notes if n.code == "note.run-time-shapes"] == [advice]
    first = cleave.lower(parse(text), target="static", **options).report.remaining[0]
    assert (first.code, first.how) == ("target.open-sizes", f"pass {advice}")
    assert "note.run-time-shapes" not in codes_of(cleave.lower(parse(text), **options).report.notes)


def test_the_program_takes_its_own_advice_and_verifies_with_the_pins(tmp_path):
    onnx.save(parse(RATES), tmp_path / "in.onnx")
    command = [PROGRAM, "lower", "in.onnx", "-o", "out.onnx", "--target=static", "--value=sr=8000"]
    first = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert first.returncode == 1
    advice = first.stdout.split("pass ")[1].splitlines()[0].replace("N", "3")
    subprocess.run([*command, *shlex.split(advice), "--verify"], cwd=tmp_path, check=True)
    assert ops_of(onnx.load(tmp_path / "out.onnx")) == ["Abs"]
