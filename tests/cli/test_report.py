"""The report gives the answer, each cause once, and a command that works."""

import json
import os
import re
import subprocess
from dataclasses import astuple
from pathlib import Path

import onnx
import pytest

import cleave
from files.support import PROGRAM, save
from lower.harness import parse

PLAIN = "main (float[2] x) => (float[2] y) { y = Relu (x) }"
OPEN = "main (float[n, 2] x) => (float[n, 2] y) { y = Relu (x) }"
UNNAMED = "main (float[?, 2] x) => (float[?, 2] y) { y = Relu (x) }"
LISTED = """main (float[2, 3] x) => (float[1, 3] y) <int64 first = {0}> {
    s = SplitToSequence (x) y = SequenceAt (s, first) }"""
LIST_INPUT = """main (seq(float[n]) s) => (float[?] y) <int64 first = {0}> {
    p = SequenceAt (s, first) y = Relu (p) }"""
FINDS = "main (float[n] x) => (int64[1, ?] y) { r = Relu (x) y = NonZero (r) }"
FILLS = "main (int64[1] size) => (float[?] y) { y = ConstantOfShape (size) }"
CUTS = """main (float[9] x, int64[1] end) => (float[?] y) <int64[1] start = {0}> {
    r = Relu (x) y = Slice (r, start, end) }"""
MASKS = "main (float[9] x, bool[9] mask) => (float[?] y) { r = Relu (x) y = Compress (r, mask) }"
KEEPDIMS = """main (float[2, 3] x) => (float[3] y) <int64 one = {1}> {
    s = SplitToSequence <keepdims = 0> (x, one) y = SequenceAt (s, one) }"""


def loop(name, start, trips):
    return f"""{name} = Loop ({trips}, yes, {start}) <body = trip (int64 i, bool go, float[2] a)
        => (bool on, float[2] b) {{ on = Identity (go) b = Tanh (a) }}>"""


TWO_LOOPS = f"""main (float[2] x) => (float[2] y) <int64 few = {{9}}, int64 many = {{11}},
    bool yes = {{1}}> {{ {loop("h", "x", "many")} {loop("y", "h", "few")} }}"""
COUNTED = f"""main (float[2] x, float[n] steps) => (float[2] y) <bool yes = {{1}}> {{
    trips = Size (steps) {loop("y", "x", "trips")} }}"""


def shell(line, folder):
    path = f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-c", line],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )


def next_command(done):
    assert done.returncode == 1, done.stdout + done.stderr
    (command,) = re.findall(r"^Try next.*:\n  (.*)", done.stdout, re.MULTILINE)
    return command


def filled_in(command):
    return re.sub(r"(?<=[=,])[NX]\b", "3", command)


@pytest.mark.parametrize(
    ("text", "options", "answer"),
    [
        (PLAIN, {}, "The model has no sequences."),
        (OPEN, {"dim": {"n": 2}}, "The model has no sequences."),
        (LISTED, {}, "No sequence remains."),
        (LIST_INPUT, {}, "The model is not fully lowered: 1 thing stands in the way."),
        (PLAIN, {"target": "tract"}, "The model fits tract as it is."),
        (LISTED, {"target": "tract"}, "Once lowered, the model fits tract."),
        (FINDS, {"target": "static"}, "The model does not fit static: 2 things stand in the way."),
        (
            FINDS,
            {"target": "qnn", "dim": {"n": 2}, "rest": True},
            "Cut in two, the model fits qnn.",
        ),
    ],
)
def test_the_answer_comes_first(text, options, answer):
    assert str(cleave.lower(parse(text), **options).report).startswith(answer)


def test_the_verdict_follows_the_answer_and_the_counts_come_last(tmp_path):
    path = save(parse(LISTED), tmp_path / "in.onnx")
    text = shell("cleave check in.onnx --verify", tmp_path).stdout
    sections = [section.split()[0] for section in text.split("\n\n")]
    assert sections == ["No", "Same", "form", "operator"]
    assert text == f"{cleave.lower(path, verify=True).report}\n"


@pytest.mark.parametrize(
    ("text", "given", "added"),
    [
        (OPEN, "--target static", "--dim n=N"),
        (UNNAMED, "--target static --verify --seed 5", "--shape x=N,2"),
        (FILLS, "--target static", "--value size=X"),
        (CUTS, "--target qnn", "--value end=X"),
        (MASKS, "--target qnn", "--rest out.rest.onnx"),
        (LIST_INPUT, "", "--flatten-io"),
        (FINDS, "--target qnn --dim n=4", "--rest out.rest.onnx"),
        (FINDS, "--target qnn", "--dim n=N --rest out.rest.onnx"),
        (COUNTED, "--target tract", "--dim n=N"),
        (COUNTED, "--target tract --rest r.onnx", "--dim n=N"),
        (KEEPDIMS, "", "--keepdims onnxruntime"),
    ],
)
def test_the_next_command_keeps_the_options_and_works(tmp_path, text, given, added):
    save(parse(text), tmp_path / "in.onnx")
    first = f"cleave lower in.onnx -o out.onnx {given}".strip()
    command = next_command(shell(first, tmp_path))
    assert command == f"{first} {added}"
    second = shell(filled_in(command), tmp_path)
    assert second.returncode == 0, second.stdout + second.stderr


def test_a_remedy_replaces_the_option_that_fell_short(tmp_path):
    save(parse(TWO_LOOPS), tmp_path / "in.onnx")
    command = next_command(shell("cleave check --max-unroll=2 --target=tract in.onnx", tmp_path))
    assert command == "cleave check in.onnx --target tract --max-unroll 11"
    assert shell(command, tmp_path).returncode == 0


def test_a_list_becomes_static_in_two_steps(tmp_path):
    save(parse(LIST_INPUT), tmp_path / "in.onnx")
    command = next_command(shell("cleave check in.onnx --target static", tmp_path))
    assert "--flatten-io --length s=N" in command
    command = next_command(shell(filled_in(command), tmp_path))
    assert shell(filled_in(command), tmp_path).returncode == 0


@pytest.mark.parametrize("name", ["a b", "it's", "$(touch x)", "-n", "a=b", "a --rest b", "\x1b\n"])
def test_any_name_can_be_pasted(tmp_path, name):
    model = parse(OPEN)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = name
    save(model, tmp_path / "my model's.onnx")
    first = shell("cleave lower my*.onnx -o 'o ut.onnx' --target static", tmp_path)
    assert "\x1b" not in first.stdout
    assert shell(filled_in(next_command(first)), tmp_path).returncode == 0
    assert (
        onnx.load(tmp_path / "o ut.onnx").graph.input[0].type.tensor_type.shape.dim[0].dim_value
        == 3
    )
    assert len(list(tmp_path.iterdir())) == 2


def test_the_suggested_rest_replaces_no_file(tmp_path):
    save(parse(FINDS), tmp_path / "out.rest.onnx")
    first = shell("cleave lower out.rest.onnx -o out.onnx --target qnn --dim n=4", tmp_path)
    assert next_command(first).endswith("--rest out.rest2.onnx")


def test_a_replaced_input_is_said_to_be_needed_again(tmp_path):
    save(parse(FINDS), tmp_path / "in.onnx")
    assert (
        "Restore"
        in shell("cleave lower in.onnx -o in.onnx --target qnn --dim n=4", tmp_path).stderr
    )


def test_the_remedies_and_the_inputs_are_data(tmp_path):
    text = COUNTED.replace("float[n] steps", "float[n] steps, seq(int32[2, ?]) s, float[] any")
    path = save(parse(text), tmp_path / "in.onnx")
    data = json.loads(
        shell("cleave check in.onnx --target tract --flatten-io --json", tmp_path).stdout
    )
    assert data["remedies"][:2] == [
        {"option": "dim", "name": "n", "value": "N", "needed": True},
        {"option": "rest", "name": "", "value": "model.rest.onnx", "needed": False},
    ]
    assert data["command"] == "cleave check in.onnx --target tract --flatten-io --json --dim n=N"
    report = cleave.lower(path, target="tract", flatten_io=True, dim={"n": 2}).report
    assert [tuple(port.values()) for port in data["inputs"]] == list(map(astuple, report.inputs))
    assert [(port.name, port.type, port.shape, port.sequence) for port in report.inputs] == [
        ("x", "float32", [2], False),
        ("steps", "float32", ["n"], False),
        ("s", "int32", [2, None], True),
        ("any", "float32", None, False),
    ]


def test_many_nodes_with_one_cause_take_one_block():
    inputs = ", ".join(f"float[9] x{i}" for i in range(200))
    outputs = ", ".join(f"int64[1, ?] y{i}" for i in range(200))
    nodes = " ".join(f"y{i} = NonZero (x{i})" for i in range(200))
    report = cleave.lower(
        parse(f"g ({inputs}) => ({outputs}) {{ {nodes} }}"), target="static"
    ).report
    assert len(report.remaining) == 200
    assert str(report).count("remains: ") == 1
    assert "NonZero(y0) and 199 more" in str(report)
