"""A result has the weights that its input had when it was read, or is refused."""

import os
import subprocess

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import cleave
from files.support import PROGRAM, sample, save, save_with_weights, weights


def export(path, fill, is_external):
    """Writes over the files in place, as exporters do."""
    return save_with_weights(path, fill=fill) if is_external else save(sample(fill), path)


def rewrite(path):
    with path.open("r+b") as file:
        file.seek(-40_000, os.SEEK_END)
        file.write(b"else")


def rewrite_and_set_the_time_back(path):
    before = path.stat()
    rewrite(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def truncate(path):
    os.truncate(path, 100)


def replace(path):
    save(bytes(path.stat().st_size), path.with_name("new")).replace(path)


def remove(path):
    path.unlink()


IN_PLACE = [rewrite, rewrite_and_set_the_time_back, truncate]
CHANGES = [*IN_PLACE, replace, remove]


def assert_has_weights(lowered, fill=0):
    (w,) = lowered.model.graph.initializer
    np.testing.assert_array_equal(numpy_helper.to_array(w), weights(fill))


@pytest.fixture
def too_large_to_hold(monkeypatch):
    monkeypatch.setattr(cleave._lower, "HELD_BYTES", 0)
    monkeypatch.setattr(cleave._lower, "HELD_BYTES_BESIDE_OUTPUT", 0)


@pytest.mark.parametrize("output", [None, "model.onnx", "lowered.onnx"])
@pytest.mark.parametrize("is_external", [False, True])
def test_three_exports_to_one_path(tmp_path, is_external, output):
    results = [
        cleave.lower(
            export(tmp_path / "model.onnx", fill, is_external), output and tmp_path / output
        )
        for fill in range(3)
    ]
    for path in tmp_path.iterdir():
        truncate(path)
    for fill, lowered in enumerate(results):
        assert_has_weights(lowered, fill)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("is_external", [False, True])
def test_a_large_input_that_changes(tmp_path, too_large_to_hold, is_external, change):
    path = export(tmp_path / "model.onnx", 0, is_external)
    lowered = cleave.lower(path)
    changed = path.with_name("w.bin") if is_external else path
    change(changed)
    if is_external or change in IN_PLACE:
        with pytest.raises(cleave.Error) as raised:
            _ = lowered.model
        assert (raised.value.code, raised.value.file) == ("file.changed", str(changed))
    else:
        assert_has_weights(lowered)


@pytest.mark.parametrize("is_external", [False, True])
def test_a_large_input_lowered_in_place(tmp_path, too_large_to_hold, is_external):
    path = export(tmp_path / "model.onnx", 0, is_external)
    assert_has_weights(cleave.lower(path, path))


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.linux
def test_a_change_while_the_program_writes(tmp_path, change):
    model = sample()
    model.graph.initializer.append(numpy_helper.from_array(np.ones(8 << 20, np.uint8), "large"))
    path = save(model, tmp_path / "model.onnx")
    command = [PROGRAM, "lower", path, "-o", "/dev/stdout"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as program:
        written = program.stdout.read(1)  # The full pipe now holds the program up.
        change(path)
        written += program.stdout.read()
        said = program.stderr.read()
    if change in IN_PLACE:
        assert (program.returncode, b"[file.changed]" in said) == (2, True)
    else:
        assert program.returncode == 0
        assert onnx.load_model_from_string(written).graph.initializer == model.graph.initializer[1:]
