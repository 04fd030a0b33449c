"""Verification finds inputs that a model takes, and obeys those that it is given."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

import cleave
from files.support import run, save
from lower.harness import floats
from verify.models import ENDLESS, only_problem, unary


def with_weights(model, **shapes):
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        weights = random.normal(size=shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weights, name))
    return model


def network(nodes, inputs, constants="", **weights):
    return with_weights(unary(nodes, inputs, "float[] y", constants), **weights)


HALVE = "<kernel_shape = [3, 3], strides = [2, 2]>"
NEEDY = {
    "strides": network(
        f"""a = Conv {HALVE} (x, w) b = Conv {HALVE} (a, w) c = Conv {HALVE} (b, w)
        d = Conv {HALVE} (c, w) e = Conv {HALVE} (d, w) y = Conv {HALVE} (e, w)""",
        "float[batch, 1, height, width] x",
        w=(1, 1, 3, 3),
    ),
    "position table": network(
        """p = Conv <strides = [14, 14]> (x, w) f = Flatten (p) y = MatMul (f, table)""",
        "float[batch, 1, height, width] x",
        w=(1, 1, 14, 14),
        table=(17 * 17, 1),
    ),
    "sound": network(
        "y = Conv <strides = [160]> (x, w)", "float[batch, 1, samples] x", w=(1, 1, 400)
    ),
    "sum": network(
        "all = Concat <axis = 1> (past, x) y = MatMul (all, mix)",
        "float[2, old] past, float[2, new] x, float[total, 2] mix",
    ),
    "formula": network(
        """s = SequenceConstruct (past, x) all = ConcatFromSequence <axis = 0> (s)
        y = MatMul (all, mix)""",
        'float[past] past, float[seq] x, float["past + seq"] mix',
    ),
    "tokens": network("y = Gather (table, ids)", "int64[4, seq] ids", table=(11, 2)),
    "sizes": network("a, b, y = Split (x, sizes)", "float[n] x, int64[3] sizes"),
    "bounds": network(
        """a, b = Split <num_outputs = 2> (edges) sizes = Sub (b, a) y = Split (x, sizes)""",
        "float[n] x, int64[2] edges",
    ),
    "grid": network("y = Reshape <allowzero = 1> (x, grid)", "float[n] x, int64[3] grid"),
    "rank": network("y = Transpose <perm = [3, 2, 1, 0]> (x)", "float[] x"),
}


@pytest.mark.parametrize("name", NEEDY)
def test_inputs_are_found(name):
    verdict = cleave.verify(NEEDY[name], NEEDY[name])
    assert verdict, verdict
    assert len(set(verdict.same)) >= 2


def test_every_row_of_a_table_can_be_drawn():
    first, second = (
        network("y = Gather (table, ids)", "int64[8, seq] ids", table=(500, 2)) for _ in "ab"
    )
    table = numpy_helper.to_array(second.graph.initializer[0]).copy()
    table[499] += 1
    second.graph.initializer[0].CopyFrom(numpy_helper.from_array(table, "table"))
    assert not cleave.verify(first, second)


def test_sizes_around_a_cut_behind_a_stride():
    """The models agree until the pooled axis passes 300."""
    pool = "p = MaxPool <kernel_shape = [4], strides = [4]> (x)"
    constants = "int64[1] start = {0}, int64[1] end = {300}, int64[1] axis = {2}"
    first = network(f"{pool} y = Identity (p)", "float[1, 1, n] x")
    second = network(f"{pool} y = Slice (p, start, end, axis)", "float[1, 1, n] x", constants)
    assert "[1, 1, 301] in the first" in only_problem(cleave.verify(first, second)).what


def test_a_costly_model_gets_few_sets():
    """Each run has 2^33 products, by its shapes. They are in a branch that is never taken."""
    model = unary(
        """y = If (no) <else_branch = e () => (float[?] b) { b = Neg (x) },
        then_branch = t () => (float[?] a) { big = ConstantOfShape (shape)
        square = MatMul (big, big)
        total = ReduceSum <keepdims = 0> (square) a = Add (x, total) }>""",
        constants="bool no = {0}, int64[2] shape = {4096, 4096}",
    )
    verdict = cleave.verify(model, model)
    assert len(verdict.same) == 3
    assert len(verdict.sizes["n"]) >= 2


def test_one_seed_gives_one_verdict():
    model = NEEDY["sizes"]
    first, again, other = (cleave.verify(model, model, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first.same != other.same


AUDIO = unary(
    "scale = Cast <to = 1> (sr) y = Mul (x, scale)",
    "float[batch, samples] x, int32 sr",
    "float[?, ?] y",
)


def test_pins_in_python():
    verdict = cleave.verify(AUDIO, AUDIO, shape={"x": (1, 576)}, value={"sr": 16000})
    assert set(verdict.same) == {"sr [] = 16000, x [1, 576]"}
    verdict = cleave.verify(AUDIO, AUDIO, dim={"batch": 6})
    assert verdict.sizes["batch"] == [6]
    assert len(verdict.sizes["samples"]) > 1
    assert cleave.verify(AUDIO, AUDIO, {"x": floats(1, 2)}, value={"sr": 8}).same == [
        "sr [] = 8, x [1, 2]"
    ]


def test_lowering_passes_its_pins_on(tmp_path):
    model = unary("y = ConcatFromSequence <axis = 0> (items)", "seq(float[n]) items")
    lowered = cleave.lower(model, flatten_io=True, dim={"n": 6}, verify=True)
    assert lowered.report.verdict.sizes == {"n": [6]}
    done = run("check", save(model, tmp_path / "m.onnx"), "--dim", "n=6", "--verify", "--json")
    assert json.loads(done.stdout)["verdict"]["sizes"] == {"n": [6]}


def test_shapes_of_a_lists_elements():
    model = unary("y = ConcatFromSequence <axis = 0> (items)", "seq(float[n]) items")
    verdict = cleave.verify(model, model, shape={"items.0": [4], "items.1": [9]})
    assert set(verdict.same) == {"items (a list of 2: [4] [9])"}


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_values_are_rounded_as_numpy_rounds_them(dtype):
    random = np.random.default_rng(0)
    limits = np.finfo(dtype)
    exponents = random.uniform(limits.minexp - limits.nmant - 2, limits.maxexp - 1, 999)
    numbers = np.append(np.exp2(exponents) * random.choice([-1, 1], 999), [0, -0.0, np.inf])
    kind = {2: "float16", 4: "float", 8: "double"}[limits.bits // 8]
    first = unary("y = Identity (x)", f"{kind}[n] x", f"{kind}[n] y")
    second = unary("y = Identity (want)", f"{kind}[n] x", f"{kind}[n] y")
    second.graph.initializer.append(numpy_helper.from_array(numbers.astype(dtype), "want"))
    assert cleave.verify(first, second, value={"x": numbers}).exact


def test_pins_on_the_command_line(tmp_path):
    first, second = (
        save(unary(f"y = {op} (x)", "float[n, m] x", "float[n, m] y"), tmp_path / f"{op}.onnx")
        for op in ("Identity", "Abs")
    )
    np.save(tmp_path / "a=b.npy", [[1, 2], [3, 4], [-0.5, 6]])
    for options in (
        ["--value", "x=1,2,3,4,-0.5,6", "--shape", "x=3,2"],
        ["--value", "x=1,2,3,4,-0.5,6", "--dim", "m=2"],
        ["--value", f"x={tmp_path / 'a=b.npy'}"],
    ):
        done = run("verify", first, second, *options, text=True)
        assert "at [2, 0] is -0.5 in the first" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--shape x=6,,3", "expected NAME=N,..."),
        ("--shape x=6,3,", "expected NAME=N,..."),
        ("--value sr=", "expected NAME=X,..."),
        ("--value sr=1,,2", "expected NAME=X,..."),
        ("--value sr=1 --value sr=2", "two values"),
        ("--dim bach=1", "option.unknown-dim"),
        ("--dim batch=-1", "option.bad-dim"),
        ("--shape y=1,2", "option.unknown-input"),
        ("--shape x=1,-2", "option.bad-dim"),
        ("--shape x=1,2,3", "takes rank 2"),
        ("--shape x=1,2 --dim batch=2", "--dim gives 'batch' as 2"),
        ("--shape x=1,2 --value x=1,2,3", "do not fill the shape [1, 2]"),
        ("--value x=1,2,3,4", "add --shape"),
        ("--value sr=0.5", "holds 0.5"),
        ("--value sr=3000000000", "the model takes int32"),
        ("--value sr=missing.npy", "missing.npy"),
    ],
)
def test_bad_pins(tmp_path, options, message):
    path = save(AUDIO, tmp_path / "m.onnx")
    done = run("verify", path, path, *options.split(), text=True)
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    "options",
    [
        {"dim": {"batch": 3}},
        {"shape": {"x": (3, 4)}},
        {"inputs": {"x": floats(2, 4), "sr": np.int32(1)}, "dim": {"samples": 5}},
        {"inputs": {"x": floats(2, 4), "sr": np.int32(1)}, "value": {"sr": 2}},
    ],
)
def test_pins_that_contradict_the_second_model_or_the_inputs(options):
    with pytest.raises(cleave.Error) as refusal:
        cleave.verify(AUDIO, cleave.lower(AUDIO, dim={"batch": 2}).model, **options)
    assert refusal.value.code == "option.contradiction"


@pytest.mark.parametrize("x", [floats(3, 2).T, floats(2, 3).astype(">f4"), floats(2, 6)[:, ::2]])
def test_arrays_are_passed_in_memory(monkeypatch, x):
    monkeypatch.setattr(tempfile, "tempdir", "/no/such/folder")
    first = unary("y = Identity (x)", "float[2, 3] x", "float[2, 3] y")
    second = unary("y = Identity (want)", "float[2, 3] x", "float[2, 3] y")
    second.graph.initializer.append(numpy_helper.from_array(np.float32(x.tolist()), "want"))
    assert cleave.verify(first, second, {"x": x})


@pytest.mark.parametrize("call", ["verify(path, path)", "lower(path, verify=True)"])
def test_ctrl_c_ends_a_run_and_its_process(tmp_path, call):
    script = f"""
import cleave, os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.
path = sys.argv[1]
try:
    cleave.{call}
except KeyboardInterrupt:
    try:
        os.wait()
    except ChildProcessError:
        print("no child is left")
"""
    command = [sys.executable, "-c", script, save(ENDLESS, tmp_path / "m.onnx")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as caller:
        children = Path(f"/proc/{caller.pid}/task/{caller.pid}/children")
        while caller.poll() is None and not children.read_text():
            time.sleep(0.01)
        os.kill(caller.pid, signal.SIGINT)
        try:
            assert caller.communicate(timeout=60)[0] == "no child is left\n"
        finally:
            caller.kill()
