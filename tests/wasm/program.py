"""The npm package's program does what the native one does. `make test-js` runs this file."""

import fcntl
import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from files.support import (
    X,
    assert_lowered_sample,
    contents_of,
    make_external,
    run,
    sample,
    save,
    save_with_weights,
)
from files.test_limits import calls, nested
from lower.harness import parse
from wasm.compare import PACKAGE, differences, jobs_in, random_jobs

NPM_PROGRAM = ["node", PACKAGE / "dist/bin.js"]
EXAMPLES = PACKAGE.parent / "examples"


def run_npm(*arguments, under=(), **options):
    return subprocess.run([*under, *NPM_PROGRAM, *arguments], capture_output=True, **options)


def saved(models, folder):
    return [save(model, folder / f"{index}.onnx") for index, model in enumerate(models)]


def test_random_programs_and_examples(tmp_path):
    assert differences([*random_jobs(range(80), tmp_path), *jobs_in(EXAMPLES)], tmp_path) == []


def test_the_deepest_nesting(tmp_path):
    models = [nested(op, depth) for op in ("If", "Loop") for depth in (128, 129, 3000)]
    models += [calls(depth, "b = next (a)") for depth in (254, 255)]
    assert differences([[path] for path in saved(models, tmp_path)], tmp_path) == []


def test_extents_that_are_small_in_their_low_32_bits(tmp_path):
    models = [
        parse(f"""
        main (int64[{size}] x) => (int64[a] y, int64[b] z, int64[c] w, int64 n)
            <int64 at = {{-1}}, int64[1] size = {{{size}}}, int64[2] parts = {{{size - 1}, 1}}> {{
            rows = SplitToSequence (x)
            y = SequenceAt (rows, at)
            n = SequenceLength (rows)
            ones = ConstantOfShape <value = int64[1] {{1}}> (size)
            most, one = Split (ones, parts)
            z = Add (most, y)
            w = Mul (one, y)
        }}""")
        for size in (1 << 31, 1 << 32, (1 << 32) + 2, 1 << 40)
    ]
    jobs = [
        [path, "--target", name] for path in saved(models, tmp_path) for name in ("onnx", "qnn")
    ]
    assert differences(jobs, tmp_path) == []


def test_bad_files_and_usage(tmp_path):
    source = save(sample(), tmp_path / "ünï 名.onnx")
    cut_short = save(source.read_bytes()[:-9], tmp_path / "short.onnx")
    orphan = save_with_weights(tmp_path / "orphan/model.onnx")
    orphan.with_name("w.bin").unlink()
    jobs = [[path] for path in (source, cut_short, orphan, tmp_path, tmp_path / "absent", __file__)]
    jobs += [[source, *flags.split()] for flags in ("--target tvn", "--dim n", "--rest no/rest")]
    jobs.append([save_with_weights(tmp_path / "whole/model.onnx", "sub/w.bin")])
    assert differences(jobs, tmp_path) == []


@pytest.mark.parametrize("words", ["targets", "lower --help", "--version", "check", "lowr"])
def test_text(words):
    done, expected = run_npm(*words.split()), run(*words.split())
    assert (done.returncode, done.stdout) == (expected.returncode, expected.stdout)


def test_in_place_with_permissions(tmp_path):
    path = save(sample(), tmp_path / "model.onnx")
    path.chmod(0o640)
    assert run_npm("lower", "model.onnx", "-o", "model.onnx", cwd=tmp_path).returncode == 0
    assert_lowered_sample(path)
    assert (path.stat().st_mode & 0o777, list(tmp_path.iterdir())) == (0o640, [path])


def test_a_full_disk_loses_nothing(tmp_path):
    path = save(sample(), tmp_path / "model.onnx")
    before = contents_of(tmp_path)
    done = run_npm("lower", path, "-o", path, "--json", under=["prlimit", "--fsize=4096"])
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (2, "file.unwritable")
    assert contents_of(tmp_path) == before


def test_pipes(tmp_path):
    model = sample().SerializeToString()
    done = run_npm("lower", "/dev/stdin", "-o", "/dev/stdout", input=model)
    assert done.returncode == 0
    assert_lowered_sample(save(done.stdout, tmp_path / "out.onnx"))


def test_a_reader_that_leaves_early(tmp_path):
    source, output = save(sample(), tmp_path / "model.onnx"), tmp_path / "out.onnx"
    reader, writer = os.pipe()
    os.close(reader)
    words = [*NPM_PROGRAM, "lower", source, "-o", output]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
    assert_lowered_sample(output)


def test_a_report_that_cannot_be_printed(tmp_path):
    source, output = save(sample(), tmp_path / "model.onnx"), tmp_path / "out.onnx"
    full = ["sh", "-c", '"$@" > /dev/full', "sh"]
    for words in (["lower", source, "-o", output], ["targets", "tvm"]):
        for done in (run_npm(*words, under=full), run(*words, under=full)):
            assert done.returncode == 0
            assert done.stderr.startswith(b"error: the report cannot be printed [file.unwritable]")
    assert_lowered_sample(output)


def test_ctrl_c_leaves_no_file(tmp_path):
    model = sample()
    large = model.graph.initializer.add(name="large", data_type=TensorProto.UINT8, dims=[5 << 30])
    make_external(large, location="w.bin", length=5 << 30)
    source = save(model, tmp_path / "in/model.onnx")
    with source.with_name("w.bin").open("wb") as sparse:
        sparse.truncate(5 << 30)
    with subprocess.Popen([*NPM_PROGRAM, "lower", source, "-o", tmp_path / "out.onnx"]) as running:
        while running.poll() is None and len(list(tmp_path.glob(".cleave-*"))) < 2:
            time.sleep(0.005)
        running.send_signal(signal.SIGINT)
    assert (running.returncode, list(tmp_path.iterdir())) == (-signal.SIGINT, [source.parent])


def wait_until_asleep(process):
    quiet_looks = 0
    while quiet_looks < 30 and process.poll() is None:
        is_asleep = "State:\tS" in Path(f"/proc/{process.pid}/status").read_text()
        quiet_looks = quiet_looks + 1 if is_asleep else 0
        time.sleep(0.01)


@pytest.mark.parametrize("words", ["lower --output=pipe.npy", "check --value x=pipe.npy", "check"])
def test_ctrl_c_ends_the_wait_for_a_pipe(tmp_path, words):
    """The last case waits to print."""
    source = save(sample(), tmp_path / "model.onnx")
    os.mkfifo(tmp_path / "pipe.npy")
    reader, full = os.pipe()
    os.write(full, bytes(fcntl.fcntl(full, fcntl.F_GETPIPE_SZ)))
    running = subprocess.Popen([*NPM_PROGRAM, *words.split(), source], cwd=tmp_path, stdout=full)
    try:
        wait_until_asleep(running)
        running.send_signal(signal.SIGINT)
        assert running.wait(60) == -signal.SIGINT
    finally:
        running.kill()
        os.close(reader)
        os.close(full)


def test_what_it_lacks_is_explained(tmp_path):
    source = save(sample(), tmp_path / "model.onnx")
    np.savez(tmp_path / "in.npz", x=X)
    old_node = [
        "env",
        "NODE_OPTIONS=--import=data:text/javascript,delete(process.getBuiltinModule)",
    ]
    for done, message in (
        (run_npm("kernel", "--shape", "4", "--help"), b"built without WebGPU"),
        (run_npm("verify", source, source, "--inputs", tmp_path / "in.npz"), b"reads no .npz"),
        (run_npm("check", source, under=old_node), b"is too old [js.old-node]"),
    ):
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_colour_only_on_a_terminal():
    reader, writer = pty.openpty()
    words = ["check", EXAMPLES / "recurrent.onnx"]
    subprocess.run([*NPM_PROGRAM, *words], stdout=writer, env=os.environ | {"NO_COLOR": ""})
    assert b"\x1b[" in os.read(reader, 1 << 16)
    assert b"\x1b[" not in run_npm(*words).stdout


def test_weights_stay_out_of_memory(tmp_path):
    """Node.js itself takes half of the limit. The external ones lie past 4 GiB."""
    model = sample()
    model.graph.initializer.append(numpy_helper.from_array(np.ones(160 << 20, np.uint8), "large"))
    far = model.graph.initializer.add(name="far", data_type=TensorProto.UINT8, dims=[160 << 20])
    make_external(far, location="w.bin", offset=5 << 30)
    w = make_external(model.graph.initializer[1], location="w.bin", offset=6 << 30)
    source = save(model, tmp_path / "in/model.onnx")
    with source.with_name("w.bin").open("wb") as sparse:
        sparse.seek(6 << 30)
        sparse.write(w)
    output, peak = tmp_path / "out.onnx", tmp_path / "peak"
    done = run_npm("lower", source, "-o", output, under=["time", "--format=%M", "--output", peak])
    assert done.returncode == 0
    assert int(peak.read_text()) < 150 * 1024
    assert (
        model.graph.initializer[2] in onnx.load(output, load_external_data=False).graph.initializer
    )
    assert_lowered_sample(output)
    for path in (source, output, tmp_path / "out.onnx.data"):
        path.unlink()


def test_verification(tmp_path):
    source = save_with_weights(tmp_path / "model.onnx")
    done = run_npm("lower", source, "-o", tmp_path / "out.onnx", "--verify", "--json")
    verdict = json.loads(done.stdout)["verdict"]
    assert (done.returncode, verdict["passed"], verdict["engine"]) == (0, True, "onnxruntime-web")
    done = run_npm("verify", source, save(sample(fill=1), tmp_path / "other.onnx"), "--json")
    assert (done.returncode, json.loads(done.stdout)["passed"]) == (1, False)


def test_verification_stops_a_model_that_hangs(tmp_path):
    head = "main (float[1] x) => (float[1] y) <bool yes = {1}> "
    endless = """{ y = Loop ("", yes, x) <body = f (int64 i, bool c, float[1] a)
        => (bool d, float[1] b) { d = Identity (c) b = Neg (a) }> }"""
    paths = saved([parse(head + "{ y = Neg (x) }"), parse(head + endless)], tmp_path)
    done = run_npm("verify", *paths, "--timeout", "6")
    assert (done.returncode, b"does not finish within" in done.stdout) == (1, True)
