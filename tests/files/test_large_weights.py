"""Weights pass through without being held, however large or many they are."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from files.support import assert_lowered_sample, lower, make_external, sample, save

MOST_MEGABYTES = 48


@pytest.fixture
def lower_in_little_memory(tmp_path):
    def measured(source, output):
        lower(source, output, under=["time", "--format=%M", "--output", tmp_path / "peak"])
        assert int((tmp_path / "peak").read_text()) < MOST_MEGABYTES * 1024

    yield measured
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        path.unlink()


@pytest.mark.parametrize("as_nodes", [False, True])
@pytest.mark.parametrize("count", [1, 2000])
def test_embedded(tmp_path, lower_in_little_memory, count, as_nodes):
    model = sample()
    for index in range(count):
        large = np.full((128 << 20) // count, index % 256, np.uint8)
        for name, array in {f"large{index}": large, f"small{index}": np.array([index])}.items():
            tensor = numpy_helper.from_array(array, name)
            if as_nodes:
                model.graph.node.append(helper.make_node("Constant", [], [name], value=tensor))
            else:
                model.graph.initializer.append(tensor)
    lower_in_little_memory(save(model, tmp_path / "in.onnx"), tmp_path / "out.onnx")
    result = onnx.load(tmp_path / "out.onnx").graph
    part = "node" if as_nodes else "initializer"
    assert getattr(result, part)[-2 * count :] == getattr(model.graph, part)[-2 * count :]


def test_external_past_two_gigabytes(tmp_path, lower_in_little_memory):
    start, length = 5 << 30, (2 << 30) + 4096
    model = sample()
    huge = model.graph.initializer.add(name="huge", data_type=TensorProto.UINT8, dims=[length])
    make_external(huge, location="w.bin", offset=start)
    w = make_external(model.graph.initializer[1], location="w.bin", offset=start + length)
    source = save(model, tmp_path / "in" / "model.onnx")
    with source.with_name("w.bin").open("wb") as sparse:
        sparse.seek(start)
        sparse.write(b"first")
        sparse.seek(start + length - 4)
        sparse.write(b"last" + w)

    lower_in_little_memory(source, tmp_path / "out.onnx")
    copied = np.memmap(tmp_path / "out.onnx.data", mode="r")
    assert (copied[:5].tobytes(), copied[length - 4 :].tobytes()) == (b"first", b"last" + w)
    assert_lowered_sample(tmp_path / "out.onnx")
