"""The program as a person at a terminal, or a script, meets it."""

import json
import os
import pty
import subprocess

import pytest

from files.support import PROGRAM, run, sample, save
from lower.harness import parse

COLOUR = b"\x1b["


@pytest.fixture
def model(tmp_path):
    return save(sample(), tmp_path / "model.onnx")


def on_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | variables
    subprocess.run([PROGRAM, *arguments], stdout=theirs, stderr=theirs, env=environment, check=True)
    text = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    return text


def test_colour_is_for_terminals_alone(model):
    assert COLOUR in on_terminal("check", model)
    assert COLOUR not in on_terminal("check", model, NO_COLOR="1")
    assert COLOUR not in run("check", model).stdout


def test_progress_is_for_terminals_alone(model):
    assert b"verifying 1 of" in on_terminal("check", model, "--verify")
    assert run("check", model, "--verify").stderr == b""


def test_text_and_json_agree(model):
    text = run("check", model, text=True).stdout
    report = json.loads(run("check", model, "--json").stdout)
    assert {"op": "SplitToSequence", "before": 1, "after": 0} in report["operators"]
    rows = [line.split() for line in text.splitlines()]
    assert all(
        [row["op"], str(row["before"]), str(row["after"])] in rows for row in report["operators"]
    )


def test_what_remains_is_grouped_and_the_rest_is_written(tmp_path):
    outputs = ", ".join(f"seq(float) y{i}" for i in range(20))
    nodes = " ".join(f"y{i} = SplitToSequence (x)" for i in range(20))
    source = save(parse(f"main (float[2] x) => ({outputs}) {{ {nodes} }}"), tmp_path / "in.onnx")
    done = run("lower", source, "-o", tmp_path / "out.onnx", text=True)
    assert done.returncode == 1
    assert done.stdout.count("remains: ") == 1
    assert (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize("command", [[], ["lower"], ["check"], ["verify"], ["kernel"], ["targets"]])
def test_help_has_examples(command):
    done = run(*command, "--help", text=True)
    assert done.returncode == 0
    assert "Example" in done.stdout


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        (["--target", "opnvino"], "'openvino'"),
        (["--dim", "batch"], "NAME=N"),
        (["--dim", "=5"], "NAME=N"),
        (["--length", "past="], "NAME=N"),
        (["--max-unroll", ""], "decimal number"),
        (["--max-unroll", "010"], "decimal number"),
        (["--dim", "n=5", "--dim", "n=6"], "two values"),
        (["--keepdims", "1"], "spec"),
        (["--atol", "1"], "--verify"),
    ],
)
def test_bad_usage(model, flags, hint):
    done = run("check", model, *flags, text=True)
    assert done.returncode == 2
    assert hint in done.stderr


def test_targets_that_were_never_run_say_so():
    lines = run("targets", text=True).stdout.splitlines()
    assert [line.split()[0] for line in lines if "untested" in line] == ["tensorrt", "coreml"]


@pytest.mark.parametrize("shape", ["010,3", "9" * 20])
def test_extents_are_decimal(tmp_path, shape):
    done = run(
        "kernel", "--shape", shape, "--dtype", "int8", "--chunk", "5", "-o", tmp_path, text=True
    )
    assert done.returncode == 2
    assert "decimal" in done.stderr
