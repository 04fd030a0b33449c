"""Small models, and the `cleave` program to try them on."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from lower.harness import SEQUENCE_OPS, ops_of, parse, session

PROGRAM = Path(os.environ.get("CLEAVE_PROGRAM", Path(sys.executable).with_name("cleave")))
X = np.arange(12, dtype=np.float32).reshape(2, 6)


def weights(fill=0):
    return np.arange(4 * 5000, dtype=np.float32).reshape(4, 5000) % 7 + fill


def sample(fill=0):
    """y = x[:, 2:] @ w, by way of a sequence."""
    model = parse("""
        main (float[2, 6] x) => (float[2, 5000] y) {
            pieces = SplitToSequence <axis = 1> (x, sizes)
            last = Constant <value = int64 {-1}> ()
            piece = SequenceAt (pieces, last)
            y = MatMul (piece, w)
        }""")
    model.graph.initializer.append(numpy_helper.from_array(np.array([2, 4]), "sizes"))
    model.graph.initializer.append(numpy_helper.from_array(weights(fill), "w"))
    return model


def assert_lowered_sample(path, fill=0):
    assert SEQUENCE_OPS.isdisjoint(ops_of(onnx.load(path, load_external_data=False)))
    loaded = session(str(path))
    (y,) = loaded.run(None, {loaded.get_inputs()[0].name: X})
    np.testing.assert_array_equal(y, X[:, 2:] @ weights(fill))


def save(model, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    return path


def make_external(tensor, **entries):
    """Points the tensor at a file, and returns the bytes that it held."""
    contents = tensor.raw_data
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return contents


def save_with_weights(path, location="w.bin", fill=0):
    model = sample(fill)
    save(make_external(model.graph.initializer[1], location=location), path.parent / location)
    return save(model, path)


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run(*arguments, under=(), **options):
    """`under` is a command that runs the program in turn."""
    command = [*map(str, under), PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=False, **options)


def injecting(fault, call, occurrence):
    return ["strace", "-o", "/dev/null", "-e", f"inject={call}:{fault}:when={occurrence}"]


def lower(source, output, *flags, **options):
    done = run("lower", source, "-o", output, "--json", *flags, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def refusal(source, output, *flags, **options):
    """The error of a lowering that must fail without a trace in the output's folder."""
    before = contents_of(output.parent)
    done = run("lower", source, "-o", output, "--json", *flags, **options)
    assert done.returncode == 2, done.stdout + done.stderr
    assert contents_of(output.parent) == before
    error = json.loads(done.stdout)["error"]
    assert all(error[part] for part in ("what", "why", "how", "file"))
    return error


def varint(number):
    groups = [number >> shift & 0x7F for shift in range(0, number.bit_length() or 1, 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def field(number, content):
    """One encoded field, for what the onnx package cannot write."""
    if isinstance(content, int):
        return varint(number << 3) + varint(content)
    return varint(number << 3 | 2) + varint(len(content)) + content
