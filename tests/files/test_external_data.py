"""Weights in files of their own: found, carried along, and never taken from elsewhere."""

import os
import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import cleave
from files.support import (
    X,
    assert_lowered_sample,
    contents_of,
    lower,
    make_external,
    refusal,
    run,
    sample,
    save,
    save_with_weights,
    weights,
)
from lower.harness import parse, session


@pytest.fixture
def source(tmp_path):
    return save_with_weights(tmp_path / "in" / "model.onnx")


@pytest.fixture
def output(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "model.onnx"


def names_beside(path):
    return sorted(other.name for other in path.parent.iterdir())


@pytest.mark.parametrize("name", ["model.onnx", "lowered.onnx"])
def test_same_folder_shares_the_weights(source, name):
    lower(source, source.with_name(name))
    assert names_beside(source) == sorted({"model.onnx", name, "w.bin"})
    assert_lowered_sample(source.with_name(name))


@pytest.mark.parametrize("location", ["w.bin", "./deep/er/w.bin", "..w.bin"])
def test_another_folder_gets_a_copy(tmp_path, output, location):
    source = save_with_weights(tmp_path / "in" / "model.onnx", location)
    lower(source, output)
    shutil.rmtree(source.parent)
    assert names_beside(output) == ["model.onnx", "model.onnx.data"]
    assert_lowered_sample(output)


def test_python_loads_the_weights_with_the_result(source):
    (w,) = cleave.lower(source).model.graph.initializer
    np.testing.assert_array_equal(numpy_helper.to_array(w), weights())


def test_weights_anywhere_in_a_model_without_sequences(tmp_path, output):
    model = parse("""
        main (float[2, 6] x, bool c) => (float[2, 6] y) <float[6] a = {1, 2, 3, 4, 5, 6}> {
            b = If (c) <then_branch = t () => (float[2, 6] p) <float[6] d = {6, 5, 4, 3, 2, 1}> {
                            p = Mul (x, d)
                        }, else_branch = e () => (float[2, 6] q) { q = Neg (x) }>
            t = Add (a, b)
            y = local.shift (t)
        }
        <domain: "local", opset_import: ["": 18]>
        shift (u) => (v) { k = Constant <value = float[6] {9, 9, 9, 0, 0, 0}> () v = Sub (u,
            k) }""")
    feed = {"x": X, "c": np.array(True)}
    expected = session(model).run(None, feed)
    branch = model.graph.node[0].attribute[0].g
    tensors = [
        *model.graph.initializer,
        *branch.initializer,
        model.functions[0].node[0].attribute[0].t,
    ]
    for index, tensor in enumerate(tensors):
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name))
        save(make_external(tensor, location=f"{index}.bin"), tmp_path / "in" / f"{index}.bin")
    lower(save(model, tmp_path / "in" / "model.onnx"), output)
    shutil.rmtree(tmp_path / "in")
    np.testing.assert_array_equal(session(onnx.load(output)).run(None, feed), expected)


def test_only_the_bytes_in_use_are_copied_and_each_once(tmp_path, output):
    model = sample()
    values = np.arange(3000, dtype=np.float32)
    save(b"private" * 100 + values.tobytes() + b"private", tmp_path / "in" / "shared.bin")
    for start in range(1000):
        window = model.graph.initializer.add(
            name=f"{start}", data_type=TensorProto.FLOAT, dims=[2001]
        )
        make_external(window, location="shared.bin", offset=700 + 4 * start)
    lower(save(model, tmp_path / "in" / "model.onnx"), output)
    assert output.with_name("model.onnx.data").read_bytes() == values.tobytes()
    for start, window in enumerate(onnx.load(output).graph.initializer[1:]):
        np.testing.assert_array_equal(numpy_helper.to_array(window), values[start : start + 2001])


@pytest.mark.linux
def test_other_models_keep_their_weights(source, output):
    neighbour = save_with_weights(output.with_name("other.onnx"), "model.onnx.data", fill=1)
    output.with_name("model.onnx.1.data").symlink_to("not-there-yet")
    before = contents_of(output.parent)
    for _ in range(2):
        lower(source, output)
        added = contents_of(output.parent).items() - before.items()
        assert {path.name for path, _ in added} == {"model.onnx", "model.onnx.2.data"}
    assert_lowered_sample(output)
    lower(neighbour, neighbour)
    assert_lowered_sample(neighbour, fill=1)


@pytest.mark.linux
def test_lowering_again_leaves_no_stale_weights(source, output):
    for fill in range(4):
        lower(save_with_weights(source, fill=fill), output)
        assert len(names_beside(output)) == 2
        assert_lowered_sample(output, fill)
    lower(save(sample(), source), output)
    assert names_beside(output) == ["model.onnx"]


@pytest.mark.parametrize("name", ["backup.onnx", "model.onnx.bak"])
@pytest.mark.parametrize("keep", [shutil.copy, shutil.move, os.link, lower])
def test_replaced_weights_stay_while_a_model_needs_them(source, output, keep, name):
    lower(source, output)
    keep(output, output.with_name(name))
    lower(save_with_weights(source, fill=1), output)
    assert_lowered_sample(output, fill=1)
    assert_lowered_sample(output.with_name(name).rename(output))


@pytest.mark.parametrize("was_ours", [False, True])
def test_weights_that_another_program_wrote_stay(source, output, was_ours):
    if was_ours:
        lower(source, output)
    save_with_weights(output, "model.onnx.data", fill=1)
    lower(source, output)
    assert output.with_name("model.onnx.data").read_bytes() == weights(1).tobytes()


def test_weights_of_training_info(tmp_path, output):
    model = sample()
    info = model.training_info.add()
    info.algorithm.initializer.append(numpy_helper.from_array(weights(1), "moment"))
    info.initialization.node.append(
        helper.make_node("Constant", [], ["start"], value=numpy_helper.from_array(weights(2)))
    )

    def tensors(of):
        (part,) = of.training_info
        return part.algorithm.initializer[0], part.initialization.node[0].attribute[0].t

    for index, tensor in enumerate(tensors(model)):
        save(make_external(tensor, location=f"{index}.bin"), tmp_path / "in" / f"{index}.bin")
    loaded = cleave.lower(save(model, tmp_path / "in" / "model.onnx"), output).model
    shutil.rmtree(tmp_path / "in")
    for found in (loaded, onnx.load(output, load_external_data=False)):
        for fill, tensor in enumerate(tensors(found), 1):
            array = numpy_helper.to_array(tensor, str(output.parent))
            np.testing.assert_array_equal(array, weights(fill))


@pytest.mark.parametrize("name", ["w.bin", "lowered.onnx", "../lowered.onnx"])
@pytest.mark.parametrize("as_bytes", [False, True])
def test_weights_that_were_not_loaded_cannot_be_saved(source, tmp_path, as_bytes, name):
    model = source.read_bytes() if as_bytes else onnx.load(source, load_external_data=False)
    before = contents_of(tmp_path)
    with pytest.raises(cleave.Error) as raised:
        cleave.lower(model, source.parent / name)
    assert (raised.value.code, contents_of(tmp_path)) == ("model.no-folder", before)


def test_weights_that_were_not_loaded_stay_references(source):
    lowered = cleave.lower(onnx.load(source, load_external_data=False)).model
    assert_lowered_sample(save(lowered, source))


@pytest.mark.linux
def test_a_stream_cannot_take_weights_along(source):
    done = run("lower", source, "-o", "/dev/stdout")
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"[external.no-folder]" in done.stderr


def test_output_may_not_be_the_weights(source):
    source.with_name("alias").symlink_to("w.bin")
    for name in ("w.bin", "alias"):
        assert refusal(source, source.with_name(name))["code"] == "file.is-weights"


@pytest.fixture
def snapshot(source, tmp_path):
    """A model as a hub's cache holds it: links, into one folder of blobs."""
    folder = tmp_path / "snapshots" / "main"
    folder.mkdir(parents=True)
    for blob, name in enumerate(("model.onnx", "w.bin")):
        source.with_name(name).rename(source.with_name(f"blob{blob}"))
        (folder / name).symlink_to(f"../../in/blob{blob}")
    return folder


@pytest.mark.parametrize("name", ["../../out.onnx", "lowered.onnx", "model.onnx"])
@pytest.mark.linux
def test_hub_cache(snapshot, tmp_path, name):
    blobs = contents_of(tmp_path / "in")
    lower(snapshot / "model.onnx", snapshot / name)
    assert contents_of(tmp_path / "in") == blobs
    lower(snapshot / name, snapshot / name)
    assert_lowered_sample(snapshot / name)


@pytest.mark.linux
def test_hub_cache_from_python(snapshot):
    (w,) = cleave.lower(snapshot / "model.onnx").model.graph.initializer
    np.testing.assert_array_equal(numpy_helper.to_array(w), weights())


@pytest.mark.parametrize(
    "location",
    [
        "{root}/in-secret/w.bin",
        "../in-secret/w.bin",
        "a/../../in-secret/w.bin",
        "link",
        "door/w.bin",
        "w.bin\0",
        "",
    ],
)
@pytest.mark.linux
def test_nothing_outside_the_folder_is_opened(source, output, tmp_path, location):
    secret = save(weights().tobytes(), tmp_path / "in-secret" / "w.bin")
    source.with_name("link").symlink_to(secret)
    source.with_name("door").symlink_to(secret.parent)
    model = sample()
    make_external(model.graph.initializer[1], location=location.format(root=tmp_path))
    trace = tmp_path / "trace"
    error = refusal(save(model, source), output, under=["strace", "-ye", "/open", "-o", trace])
    assert error["code"] == "external.outside-folder"
    assert str(source) in trace.read_text()
    assert "in-secret" not in trace.read_text()


@pytest.mark.linux
def test_piped_model_has_no_folder(source, output):
    assert refusal("/dev/stdin", output, input=source.read_bytes())["code"] == "external.no-folder"


def test_missing_weights(source, output):
    source.with_name("w.bin").unlink()
    error = refusal(source, output)
    assert (error["code"], error["what"]) == (
        "external.missing",
        "the weights file 'w.bin' is missing",
    )


@pytest.mark.parametrize(
    ("entries", "code", "problem"),
    [
        ({"offset": 1}, "external.too-short", "has 80000 bytes, but 'w' needs 80000 from offset 1"),
        ({"offset": 2**63 - 1}, "external.too-short", "has 80000 bytes"),
        ({"offset": -8}, "model.bad-tensor", "offset '-8'"),
        ({"length": "many"}, "model.bad-tensor", "length 'many'"),
        ({"length": 79996}, "model.bad-tensor", "79996 external bytes, not 80000"),
    ],
)
def test_bad_ranges(source, output, entries, code, problem):
    model = sample()
    make_external(model.graph.initializer[1], location="w.bin", **entries)
    error = refusal(save(model, source), output)
    assert error["code"] == code
    assert problem in error["what"]
