"""Single nodes with their inputs: ONNX's node tests, and mutations of any case."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import onnx
from onnx import helper, numpy_helper

from lower.harness import session
from node_tests import all_node_tests


@dataclass(frozen=True)
class Case:
    node: onnx.NodeProto
    opset: int
    fed: dict
    constants: dict

    def __repr__(self):
        shapes = {name: value.shape for name, value in self.fed.items()}
        constants = {name: value.tolist() for name, value in self.constants.items()}
        return f"{onnx.printer.to_text(self.node)} opset {self.opset} {shapes} {constants}"

    @property
    def outputs(self):
        return [name for name in self.node.output if name]

    def model(self, nodes, inputs, outputs, **constants):
        initializers = [
            numpy_helper.from_array(np.asarray(value), name)
            for name, value in (self.constants | constants).items()
        ]
        graph = helper.make_graph(nodes, "case", inputs, outputs, initializers)
        imports = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=imports, ir_version=10)

    def run(self):
        """What the kernel gives when load-time inference sees no shapes, or None if it fails."""
        inputs = [port(name, value.dtype, None) for name, value in self.fed.items()]
        outputs = [onnx.ValueInfoProto(name=name) for name in self.outputs]
        try:
            return session(self.model([self.node], inputs, outputs)).run(None, self.fed)
        except Exception:
            return None


def element_of(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def port(name, dtype, shape):
    return helper.make_tensor_value_info(name, element_of(dtype), shape)


def case_of(node, opset, values):
    """Short lists after the first input are constants, as they are in real models."""
    fed, constants = {}, {}
    for name, value in values.items():
        is_short = value.ndim <= 1 and value.size <= 10
        (constants if fed and is_short else fed)[name] = value
    return Case(node, opset, fed, constants)


@cache
def node_test_cases():
    """The tests of one standard node on tensors, each with the outputs that ONNX expects."""

    def arrays(values):
        return [
            numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else np.asarray(v)
            for v in values
        ]

    cases = []
    for test in all_node_tests():
        graph, (inputs, outputs) = test.model.graph, test.data_sets[0]
        node = graph.node[0]
        if len(graph.node) > 1 or node.domain or any(a.HasField("g") for a in node.attribute):
            continue
        if all(p.type.HasField("tensor_type") for p in [*graph.input, *graph.output]):
            values = dict(zip((p.name for p in graph.input), arrays(inputs), strict=True))
            # Sequences came in opset 11.
            opset = max(test.model.opset_import[0].version, 11)
            cases.append((case_of(node, opset, values), arrays(outputs)))
    return cases


@cache
def runnable_cases():
    """Those that onnxruntime runs on numbers that NumPy has, by operator."""
    by_op = {}
    for case, outputs in node_test_cases():
        is_plain = all(x.dtype.isbuiltin == 1 for x in [*case.fed.values(), *outputs])
        if case.fed and is_plain and case.run() is not None:
            by_op.setdefault(case.node.op_type, []).append(case)
    return by_op


def mutated(case, random):
    """The case with other extents or another rank for some inputs."""
    values = case.fed | case.constants
    # Cleave refuses a Split whose sizes are malformed, wherever it is.
    constants = [] if case.node.op_type == "Split" else case.constants
    chosen = random.choice([*case.fed, *case.fed, *constants])
    shape = list(values[chosen].shape)
    kind = random.choice(["extent", "extent", "everywhere", "drop", "add"]) if shape else "add"
    axis = random.randrange(max(len(shape), 1))
    extent = random.choice([0, 1, 1, 2, 3, 5, 7])
    if kind == "everywhere":
        shapes = {
            name: [extent if n == shape[axis] else n for n in value.shape]
            for name, value in case.fed.items()
        }
    else:
        added, removed = {"extent": ([extent], 1), "drop": ([], 1), "add": ([extent], 0)}[kind]
        shape[axis : axis + removed] = added
        shapes = {chosen: shape}

    def resized(group):
        return {n: np.resize(v, shapes[n]) if n in shapes else v for n, v in group.items()}

    return replace(case, fed=resized(case.fed), constants=resized(case.constants))
