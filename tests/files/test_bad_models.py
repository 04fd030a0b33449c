"""Each bad model gets a message that names the cause, exit status 2, and no output."""

import gzip
import io
import pickle
import zipfile

import numpy as np
import onnxruntime
import pytest
from google.protobuf import json_format, text_format
from onnx import TensorProto, numpy_helper, printer

import cleave
from files.support import refusal, run, sample, save
from lower.harness import parse


def checkpoint():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("archive/data.pkl", pickle.dumps({}, 2))
    return archive.getvalue()


TINY = parse("main (float[2] x) => (float[2] y) { y = Relu (x) }")
NOT_MODELS = {
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 123\n",
    "HTML page": b"\n\n<!DOCTYPE html>\n<html><body>Sign in</body></html>",
    "zip archive, such as a PyTorch": checkpoint(),
    "pickle, such as a PyTorch": pickle.dumps({"weight": [1.0]}, 2),
    "gzip": gzip.compress(TINY.SerializeToString(), mtime=0),
    "safetensors": (8).to_bytes(8, "little") + b'{"w":{}}',
    "in text form": text_format.MessageToBytes(TINY),
    "text form": printer.to_text(TINY).encode(),
    "JSON": json_format.MessageToJson(TINY).encode(),
    "not an ONNX model": numpy_helper.from_array(np.ones(3)).SerializeToString(),
}


@pytest.fixture
def refuse(tmp_path):
    return lambda model: refusal(save(model, tmp_path / "in.onnx"), tmp_path / "out.onnx")


@pytest.mark.parametrize("kind", NOT_MODELS)
def test_other_kinds_of_file(refuse, kind):
    error = refuse(NOT_MODELS[kind])
    assert error["code"] == "file.not-onnx"
    assert kind in error["what"]


def test_ort_format(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "model.ort")
    options.log_severity_level = 4
    onnxruntime.InferenceSession(TINY.SerializeToString(), options)
    assert ".ort format" in refusal(tmp_path / "model.ort", tmp_path / "out.onnx")["what"]


def test_empty(refuse):
    assert refuse(b"")["code"] == "file.empty"


def test_missing_file_and_folder(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.onnx", tmp_path / "out.onnx")["why"]
    assert "inside the folder" in refusal(tmp_path, tmp_path / "out.onnx")["how"]


def test_truncated_anywhere():
    model = sample()
    model.graph.initializer[1].CopyFrom(numpy_helper.from_array(np.ones((4, 2), np.float32), "w"))
    del model.opset_import[1:]
    original = model.SerializeToString()
    for whole in (original, cleave.lower(original).model):
        for length in range(1, len(whole)):
            with pytest.raises(cleave.Error, match=f"breaks off after {length} bytes") as raised:
                cleave.lower(whole[:length])
            assert raised.value.code == "file.truncated"


BRANCH = "t = If (c) <then_branch = a () => (p) { p = Relu (%s) }, else_branch = b () => (x) {}>"


@pytest.mark.parametrize(
    ("nodes", "code", "named"),
    [
        ("a = Add (x, y) y = Relu (a)", "model.cycle", "depends on itself"),
        ("y = Relu (y)", "model.cycle", "'y'"),
        (BRANCH % "y" + " y = Relu (t)", "model.cycle", "depends on itself"),
        ("y = Add (x, ghost)", "model.undefined-name", "'ghost'"),
        ("z = Relu (x)", "model.undefined-name", "'y'"),
        (BRANCH % "x" + " y = Relu (p)", "model.undefined-name", "'p'"),
        ("y = Relu (x) y = Neg (x)", "model.duplicate-name", "'y'"),
        ("x = Neg (c) y = Relu (x)", "model.duplicate-name", "'x'"),
    ],
)
def test_broken_graphs(refuse, nodes, code, named):
    error = refuse(parse(f"main (float[2] x, bool c) => (float[2] y) {{ {nodes} }}"))
    assert error["code"] == code
    assert named in error["what"]


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"data_type": TensorProto.FLOAT, "raw_data": bytes(20)}, "holds 20 bytes, not 24"),
        ({"data_type": TensorProto.FLOAT, "float_data": [1] * 7}, "holds 28 bytes, not 24"),
        ({"data_type": TensorProto.FLOAT}, "holds 0 bytes, not 24"),
        ({"data_type": TensorProto.INT64, "int64_data": [-1] * 5}, "holds 5 values, not 6"),
        ({"data_type": TensorProto.FLOAT16, "int32_data": [300] * 7}, "holds 7 values, not 6"),
        ({"data_type": TensorProto.STRING, "string_data": [b"a"]}, "holds 1 values, not 6"),
        ({"data_type": TensorProto.INT4, "raw_data": bytes(6)}, "holds 6 bytes, not 3"),
        ({"data_type": TensorProto.FLOAT, "dims": [-1]}, "has no possible size"),
        ({"data_type": TensorProto.FLOAT, "dims": [1 << 40, 1 << 40]}, "has no possible size"),
        ({}, "has no element type"),
    ],
)
def test_bad_tensors(refuse, fields, problem):
    model = sample()
    model.graph.initializer.append(TensorProto(**{"name": "odd", "dims": [2, 3], **fields}))
    error = refuse(model)
    assert error["code"] == "model.bad-tensor"
    assert "'odd'" in error["what"]
    assert problem in error["what"]


def test_names_cannot_steer_the_terminal(tmp_path):
    model = sample()
    model.graph.node[-1].input[1] = "\x1b[2J\r\x9b"
    done = run("check", save(model, tmp_path / "\x1b[1m.onnx"))
    assert done.returncode == 2
    assert all(line.isprintable() for line in done.stderr.decode().split("\n"))
