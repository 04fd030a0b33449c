"""What `cleave kernel` writes and refuses. js/test/package.test.js runs the packages."""

import hashlib
import json
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

PROGRAM = Path(sys.executable).with_name("cleave")
GOOD = "--shape 5,7,3 --dtype int16 --axis -2 --chunk 5"


def kernel(options, folder, **how):
    command = [PROGRAM, "kernel", *options.split(), "-o", folder]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **how)


def sha256(contents):
    return hashlib.sha256(contents).hexdigest()


def test_the_contract_and_the_digests_agree_with_numpy(tmp_path):
    assert kernel(GOOD, tmp_path).returncode == 0
    manifest, test, metadata, bench = (
        json.loads((tmp_path / f"{name}.json").read_text())
        for name in ("manifest", "test", "metadata", "bench")
    )
    pattern = np.arange(1, 211, dtype=np.uint32) * np.uint32(test["input"]["multiplier"]) >> 24
    pieces = np.split(pattern.astype(np.uint8).view(np.int16).reshape(5, 7, 3), [5], axis=1)
    assert [y["shape"] for y in manifest["outputs"]] == [[5, 5, 3], [5, 2, 3]]
    assert [y["sha256"] for y in test["outputs"]] == [sha256(p.tobytes()) for p in pieces]
    assert bench["bytesRead"] == 210
    assert (metadata["id"], metadata["version"]) == ("ai.onnx.SplitToSequence", 1)
    others = {file.name: sha256(file.read_bytes()) for file in tmp_path.iterdir()}
    del others["metadata.json"]
    assert {entry["file"]: entry["sha256"] for entry in metadata["digests"]} == others


def test_separate_outputs_start_buffers_of_their_own(tmp_path):
    assert kernel(f"{GOOD} --separate-outputs", tmp_path).returncode == 0
    outputs = json.loads((tmp_path / "manifest.json").read_text())["outputs"]
    assert [(y["buffer"], y["offset"]) for y in outputs] == [(1, 0), (2, 0)]


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        ("--shape 6 --dtype float32 --sizes 2,3", "split.sum-mismatch"),
        ("--shape 6 --dtype float32 --axis 1 --chunk 2", "split.bad-axis"),
        ("--shape 6 --dtype float32 --chunk 0", "split.bad-chunk-size"),
        *(
            (f"--shape {shape} --dtype float32 --chunk 2", "with a comma between")
            for shape in ("6,,3", "6,3,", ",6", ",", "[6,3]", "6,03", "6x3", "9" * 20)
        ),
        ("--shape 6 --dtype float32 --sizes 3,,3", "with a comma between"),
        ("--shape 6 --shape 3 --dtype float32 --chunk 2", "--shape"),
        ("--shape 6,3 --dtype float32 --axis 01 --chunk 2", "decimal number"),
        ("--shape 6 --dtype string --chunk 2", "bfloat16"),
        ("--shape 6 --dtype float32", "--num-outputs"),
        ("--shape 6 --dtype float32 --chunk 2 --sizes 6", "--num-outputs"),
        ("--shape 100000,100000 --dtype float32 --num-outputs 2", "webgpu.too-large"),
        ("--shape 4000000000,4000000000 --dtype float32 --num-outputs 2", "split.too-large"),
        ("--shape 4000000000,0 --dtype bool --chunk 1", "webgpu.too-many-pieces"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, options, mention):
    run = kernel(options, tmp_path / "package")
    assert run.returncode == 2
    assert mention in run.stderr
    assert not any(tmp_path.iterdir())


def test_no_file_is_replaced(tmp_path):
    mine = tmp_path / "manifest.json"
    mine.write_text("mine")
    for target in (tmp_path, mine):
        run = kernel(GOOD, target)
        assert run.returncode == 2
        assert "file.unwritable" in run.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_failed_write_leaves_no_file(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    assert kernel(GOOD, tmp_path, preexec_fn=limit_file_size).returncode == 2
    assert not any(tmp_path.iterdir())
