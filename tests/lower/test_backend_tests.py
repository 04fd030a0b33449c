"""ONNX's backend tests that split or use sequences give their expected outputs once lowered."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from lower.harness import SEQUENCE_OPS, assert_runs, lower_fully, ops_of
from node_tests import all_node_tests


def is_relevant(model):
    return not (SEQUENCE_OPS | {"Split"}).isdisjoint(ops_of(model))


def stored_tests():
    for path in sorted(Path(onnx.__file__).parent.glob("backend/test/data/*/*/model.onnx")):
        if path.parents[1].name != "node" and is_relevant(model := onnx.load(path)):
            files = (sorted(path.parent.glob(f"*_0/{side}_*.pb")) for side in ("input", "output"))
            data = [[onnx.load_tensor(file) for file in side] for side in files]
            yield pytest.param(model, [data], id=path.parent.name)


TESTS = [
    pytest.param(t.model, t.data_sets, id=t.name) for t in all_node_tests() if is_relevant(t.model)
]
TESTS += stored_tests()


def by_name(ports, values):
    def plain(value):
        if isinstance(value, onnx.TensorProto):
            return numpy_helper.to_array(value)
        return value if value is None or isinstance(value, list) else np.asarray(value)

    return {port.name: plain(value) for port, value in zip(ports, values, strict=True)}


def test_none_is_missed():
    """Later releases of onnx lack three of the tests, so `make test` runs these on 1.22 too."""
    assert len(TESTS) >= (60 if onnx.__version__.startswith("1.22") else 57)


@pytest.mark.parametrize(("model", "data_sets"), TESTS)
def test_backend_test(model, data_sets):
    graph = model.graph
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [port for port in graph.input if port.name not in weights]
    runs = [(by_name(inputs, given), by_name(graph.output, wanted)) for given, wanted in data_sets]
    lowered = lower_fully(model, flatten_io=True).model
    if lowered.opset_import[0].version < 7:  # onnxruntime has no Mul that old.
        lowered = onnx.version_converter.convert_version(lowered, 7)
    assert_runs(lowered, runs, tolerance=1e-4)
