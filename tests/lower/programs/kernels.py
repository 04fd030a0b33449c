"""The oracle for network operators: onnxruntime, on one node, knowing no shapes, not optimising."""

import functools

import numpy as np
import onnxruntime
from onnx import NodeProto, helper
from onnxruntime.capi import onnxruntime_pybind11_state as native

Level = onnxruntime.GraphOptimizationLevel
LEVELS = (Level.ORT_DISABLE_ALL, Level.ORT_ENABLE_ALL)
RUNTIME_ERRORS = (
    native.Fail,
    native.InvalidArgument,
    native.InvalidGraph,
    native.NotImplemented,
    native.RuntimeException,
    RuntimeError,
    ValueError,
)


def session(model, level=Level.ORT_DISABLE_ALL):
    """Takes a ModelProto, its bytes or its path."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    source = model.SerializeToString() if hasattr(model, "graph") else model
    return onnxruntime.InferenceSession(
        source, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


def imports_for(opset, with_extras=True):
    domains = {"": opset, "local": 1}
    if with_extras:
        domains |= {"com.microsoft": 1, "ai.onnx.ml": 1}
    return [helper.make_opsetid(*domain) for domain in domains.items()]


@functools.lru_cache(maxsize=2000)
def kernel(encoded_node, types, opset):
    node = NodeProto.FromString(encoded_node)
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), None)
        for name, dtype in types
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
    graph = helper.make_graph([node], "kernel", inputs, outputs)
    return session(helper.make_model(graph, opset_imports=imports_for(opset), ir_version=10))


def run_kernel(node, inputs, opset):
    """The node's outputs, or None where onnxruntime refuses it."""
    names = ["" if value is None else f"in{index}" for index, value in enumerate(inputs)]
    outputs = [f"out{index}" for index in range(len(node.output))]
    bare = NodeProto(
        op_type=node.op_type,
        domain=node.domain,
        attribute=node.attribute,
        input=names,
        output=outputs,
    )
    feed = {name: np.asarray(value) for name, value in zip(names, inputs, strict=True) if name}
    types = tuple((name, value.dtype) for name, value in feed.items())
    try:
        return kernel(bare.SerializeToString(), types, opset).run(None, feed)
    except RUNTIME_ERRORS:
        return None
