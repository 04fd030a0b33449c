"""Writes the models that the survey asks each engine to run: a few for each word that it decides.

The engines' own environments may hold an older onnx, so they read the samples from a file.
"""

import pickle
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

from bench.compat import forms
from bench.compat.engines import Arrays
from bench.compat.survey import Sample

TESTS_PER_OPERATOR = 2
NEWEST_OPSET = onnx.defs.onnx_opset_version()
EXPORTED_OPSETS = [18, 17, 20, 23]
"""Node tests are at their operator's newest version, which exporters reach years later."""
DATA_OPERANDS = {"B", "X", "Y", "K", "V", "updates", "scores", "rois", "grid", "data_0", "inputs"}
"""Real models compute these. Other operands after the first are weights, axes and sizes."""
WITH_BIAS = ("Conv", "Normalization", "Gemm", "LSTM", "GRU", "RNN", "TopK", "Pow")
"""The operators whose B, K or Y is a constant all the same."""
OF_CONSTANTS = ("Window", "MelWeightMatrix")
USUAL_TYPES = ["float32", "bool", "int64", "uint8", "int32", "int8"]


def port_of(name: str, value: np.typing.NDArray[Any]) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(value.dtype)
    return helper.make_tensor_value_info(name, element, value.shape)


def model_of(graph: onnx.GraphProto, opset: int) -> onnx.ModelProto:
    domains = sorted({node.domain for node in graph.node} - {""})
    imports = [helper.make_opsetid("", opset), *(helper.make_opsetid(d, 1) for d in domains)]
    version = helper.find_min_ir_version_for(imports[:1])
    return helper.make_model(
        graph, opset_imports=imports, ir_version=max(version, 4), producer_name="survey"
    )


def sample_of(model: onnx.ModelProto, feed: Arrays, expected: Arrays) -> Sample:
    """Declares the outputs as an exporter would: with the extents that inference finds."""
    for port in model.graph.output:
        port.ClearField("type")
    inferred = onnx.shape_inference.infer_shapes(model, data_prop=True)
    for port, value in zip(inferred.graph.output, expected, strict=True):
        if not port.type.tensor_type.HasField("shape"):
            port.CopyFrom(port_of(port.name, value))
    return Sample(inferred.SerializeToString(), feed, expected)


def results_of(model: onnx.ModelProto, feed: Arrays) -> Arrays | None:
    options = ort.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    names = [port.name for port in model.graph.input]
    try:
        session = ort.InferenceSession(model.SerializeToString(), options)
        return list(session.run(None, dict(zip(names, feed, strict=True))))
    except Exception:
        return None


def from_text(
    body: str, opsets: list[int], expected: Arrays | None = None, outputs: str = "y"
) -> Iterator[Sample]:
    """The body at the first of the opsets where onnxruntime runs it, if there is one."""
    words = set(re.findall(r"\w+", body))
    inputs = {name: value for name, value in forms.INPUTS.items() if name in words}
    graph = onnx.parser.parse_graph(f"sample () => ({outputs}) {{ {body} }}")
    graph.input.extend(port_of(name, value) for name, value in inputs.items())
    for port in graph.input:
        if port.name == "batch":
            port.type.tensor_type.shape.dim[0].dim_param = "n"
    graph.initializer.extend(
        numpy_helper.from_array(value, name)
        for name, value in forms.CONSTANTS.items()
        if name in words
    )
    for word in words:
        if word.startswith("ones_"):
            element = onnx.TensorProto.DataType.Value(word.removeprefix("ones_").upper())
            ones = np.ones(6, helper.tensor_dtype_to_np_dtype(element))
            if element != onnx.TensorProto.STRING:
                graph.initializer.append(numpy_helper.from_array(ones, word))
    for opset in opsets:
        model, feed = model_of(graph, opset), list(inputs.values())
        if results := expected or results_of(model, feed):
            yield sample_of(model, feed, results)
            return


def gap_sample(word: str) -> Sample:
    opset = 12 if word.endswith(":before13") else 18
    (sample,) = from_text(forms.GAPS[word], [opset], outputs=forms.OUTPUTS.get(word, "y"))
    return sample


def arrays_of(values: Any) -> Arrays:  # noqa: ANN401 - tensors, arrays or scalars
    return [
        numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
        for value in values
    ]


def oddness(test: TestCase) -> tuple[bool, int, bool, int, int]:
    """Lower for the tests that are more like real models."""
    assert test.model and test.data_sets
    arrays = arrays_of([*test.data_sets[0][0], *test.data_sets[0][1]])
    types = [*USUAL_TYPES, *(array.dtype.name for array in arrays)]
    node = test.model.graph.node[0]
    return (
        any(array.size == 0 or (array != array).any() for array in arrays),
        max(types.index(array.dtype.name) for array in [arrays[0], arrays[-1]]),
        arrays[0].ndim < 2 or arrays[-1].ndim == 0,
        len(node.attribute) + len(node.output),
        len(test.name),
    )


def from_node_test(test: TestCase) -> Sample:
    assert test.model and test.data_sets
    own_opset = next((o.version for o in test.model.opset_import if not o.domain), 18)
    graph = test.model.graph
    node = graph.node[0]
    schema = onnx.defs.get_schema(node.op_type, own_opset, node.domain)
    given, expected = map(arrays_of, test.data_sets[0])
    values = dict(zip((port.name for port in graph.input), given, strict=True))
    if node.output[0] and schema.min_output <= 1 and schema.max_output <= 4:
        del node.output[1:], graph.output[1:], expected[1:]

    def is_data(index: int) -> bool:
        operand = schema.inputs[min(index, len(schema.inputs) - 1)].name
        is_weight = any(word in node.op_type for word in WITH_BIAS)
        is_computed = (operand in DATA_OPERANDS and not is_weight) or node.op_type == "Scan"
        return (index == 0 or is_computed) and not node.op_type.endswith(OF_CONSTANTS)

    fed = {name: values[name] for i, name in enumerate(node.input) if name and is_data(i)}
    graph.initializer.extend(
        numpy_helper.from_array(value, name) for name, value in values.items() if name not in fed
    )
    if not fed:
        fed = {"addend": np.zeros_like(expected[0])}
        node.output[0] = "made"
        graph.node.append(helper.make_node("Add", ["made", "addend"], [graph.output[0].name]))
    del graph.input[:]
    graph.input.extend(port_of(name, value) for name, value in fed.items())
    feed = list(fed.values())

    def means_the_same(model: onnx.ModelProto) -> bool:
        return (results := results_of(model, feed)) is not None and all(
            got.shape == want.shape
            and (got.dtype.kind != "f" or np.allclose(got, want, 1e-3, 1e-3))
            for got, want in zip(results, expected, strict=True)
        )

    models = (model_of(graph, opset) for opset in EXPORTED_OPSETS)
    return sample_of(next(filter(means_the_same, models), test.model), feed, expected)


def node_tests() -> dict[str, list[TestCase]]:
    """The tests of one standard node on tensors, by operator."""
    by_op = defaultdict(list)
    with warnings.catch_warnings(action="ignore"):
        for test in collect_testcases(None):
            assert test.model
            graph, node = test.model.graph, test.model.graph.node[0]
            ports = [*graph.input, *graph.output]
            if (
                len(graph.node) == 1
                and not node.domain
                and "_expanded" not in test.name
                and all(port.type.HasField("tensor_type") for port in ports)
            ):
                by_op[node.op_type].append(test)
    return by_op


def all_samples() -> dict[str, dict[str, list[Sample]]]:
    operators = {op: list(from_text(body, EXPORTED_OPSETS)) for op, body in forms.OPERATORS.items()}
    for op, tests in node_tests().items():
        # A target says by its own flags whether it has If and Loop.
        if op not in operators and op not in ("If", "Loop"):
            usual = islice(sorted(tests, key=oddness), TESTS_PER_OPERATOR)
            operators[op] = list(map(from_node_test, usual))
    x = forms.INPUTS["x"]
    samples = {
        "opsets": {
            str(opset): list(from_text("t = Relu(x) y = Add(t, x)", [opset], [x + x * (x > 0)]))
            for opset in range(7, NEWEST_OPSET + 1)
        },
        "operators": dict(sorted(operators.items())),
        "types": {
            name: [
                sample
                for body in forms.bodies_for_type(element)
                for sample in from_text(body, [18, 19, 21, 23, 24, 25])
            ]
            for name, element in forms.TYPES.items()
        },
        "gaps": {word: [gap_sample(word)] for word in sorted(forms.GAPS)},
    }
    unasked = [op for op, group in operators.items() if not group]
    assert not unasked, f"onnxruntime cannot run {unasked}"
    return samples


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pickle.dumps(all_samples()))
