"""The shapes that Cleave infers for ONNX's node tests, against those that onnxruntime produces.

Each output is sent through a sequence, so that the lowered model declares what was inferred.
"""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import cleave
from lower.harness import session, shape_of
from node_tests import all_node_tests


def probe_for(test, is_symbolic):
    model = onnx.ModelProto()
    model.CopyFrom(test.model)
    graph, feed = model.graph, {}
    for index, (port, value) in enumerate(
        list(zip(graph.input, test.data_sets[0][0], strict=True))
    ):
        value = np.asarray(value)
        if index > 0 and value.ndim <= 1 and value.size <= 8:
            graph.initializer.append(numpy_helper.from_array(value, port.name))
            graph.input.remove(port)
            continue
        feed[port.name] = value
        for dim, extent in zip(port.type.tensor_type.shape.dim, value.shape, strict=True):
            if is_symbolic and extent > 1:
                dim.dim_param = str(extent) + "_long"
    del graph.value_info[:]
    for port in graph.output:
        port.type.tensor_type.ClearField("shape")
    return model, feed


def declared_shapes(model):
    graph = model.graph
    graph.initializer.append(numpy_helper.from_array(np.array(0), "probe/zero"))
    for port in graph.output:
        graph.node.append(helper.make_node("SequenceConstruct", [port.name], [f"{port.name}/list"]))
        graph.node.append(
            helper.make_node(
                "SequenceAt", [f"{port.name}/list", "probe/zero"], [f"{port.name}/out"]
            )
        )
        port.name += "/out"
    ports = cleave.lower(model).model.graph.output
    return [shape_of(port) if port.type.tensor_type.HasField("shape") else None for port in ports]


@pytest.mark.parametrize(("is_symbolic", "fewest_known"), [(False, 1400), (True, 1100)])
def test_inferred_shapes(is_symbolic, fewest_known):
    known, wrong = 0, []
    for test in all_node_tests():
        ports = [*test.model.graph.input, *test.model.graph.output]
        values = test.data_sets[0][0]
        if not all(p.type.HasField("tensor_type") for p in ports) or any(
            isinstance(v, onnx.TensorProto) for v in values
        ):
            continue
        model, feed = probe_for(test, is_symbolic)
        try:
            results = session(model).run(None, feed)
        except Exception:
            continue  # onnxruntime lacks the operator, or this type for it.
        for claim, result in zip(declared_shapes(model), results, strict=True):
            extents = [
                int(str(dim).removesuffix("_long")) if dim != "" else None for dim in claim or []
            ]
            known += claim is not None and None not in extents
            fits = len(extents) == result.ndim and all(
                e in (None, n) for e, n in zip(extents, result.shape, strict=True)
            )
            if claim is not None and not fits:
                wrong.append((test.name, claim, result.shape))
    assert wrong == []
    assert known >= fewest_known
