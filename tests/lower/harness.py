"""Lowers models, and runs the results in onnxruntime with lists in and out."""

import numpy as np
import onnx

import cleave
from lower.programs.graphs import graphs_of, nodes_of, ops_of
from lower.programs.interpreter import Interpreter
from lower.programs.kernels import Level, session
from lower.programs.running import assert_same, flatten

SEQUENCE_OPS = {"SplitToSequence", "ConcatFromSequence"} | {
    f"Sequence{name}" for name in ("At", "Construct", "Empty", "Erase", "Insert", "Length", "Map")
}


def parse(text, opset=18, producer="", ir_version=10):
    imports = f'["": {opset}, "local": 1, "custom": 1]'
    header = f'<ir_version: {ir_version}, opset_import: {imports}, producer_name: "{producer}">'
    return onnx.parser.parse_model(header + text)


def assert_runs(model, runs, tolerance=0, levels=(Level.ORT_DISABLE_ALL, Level.ORT_ENABLE_ALL)):
    """`runs` holds pairs of inputs and outputs by their names in the original model."""
    names = [output.name for output in model.graph.output]
    for level in levels:
        loaded = session(model, level)
        for inputs, outputs in runs:
            got = dict(
                zip(names, loaded.run(None, flatten(inputs, model.graph.input)), strict=True)
            )
            want = flatten(outputs, model.graph.output)
            assert got.keys() == want.keys()
            for name, value in want.items():
                assert_same(got[name], value, name, tolerance)


def assert_tidy(model):
    """Each node is needed, and no graph holds one of our constants twice."""
    read = {name for node in nodes_of(model) for name in node.input}
    read |= {output.name for graph in graphs_of(model.graph) for output in graph.output}
    for graph in graphs_of(model.graph):
        assert [node.op_type for node in graph.node if read.isdisjoint(node.output)] == []
        ours = [
            node
            for node in graph.node
            if node.op_type == "Constant" and "/constant" in node.output[0]
        ]
        assert len({node.attribute[0].SerializeToString() for node in ours}) == len(ours)


def lower_fully(model, **options):
    """Lowers, and checks all that holds for any model that lowers completely."""
    lowered = cleave.lower(model, **options)
    assert lowered.report.complete, lowered.report
    result = lowered.model
    assert SEQUENCE_OPS.isdisjoint(ops_of(result))
    assert list(result.opset_import)[: len(model.opset_import)] == list(model.opset_import)
    ports = [*result.graph.input, *result.graph.output]
    assert all(port.type.HasField("tensor_type") for port in ports)
    if all(port.type.tensor_type.HasField("shape") for port in ports):
        onnx.checker.check_model(result, full_check=True)
    options.pop("dim", None)
    assert cleave.lower(result, **options).model == result
    return lowered


def floats(*shape):
    return np.arange(np.prod(shape, dtype=int), dtype=np.float32).reshape(shape)


def interpret(model, **inputs):
    """One run for `assert_runs`, by the NumPy interpreter."""
    inputs = {
        k: v if v is None or isinstance(v, list) else np.asarray(v) for k, v in inputs.items()
    }
    values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    values |= inputs
    Interpreter(model.functions).run_nodes(model.graph.node, values)
    return inputs, {port.name: values[port.name] for port in model.graph.output}


def check(model, *feeds, **options):
    """Lowers fully, and requires a tidy model that gives the interpreter's results."""
    lowered = lower_fully(model, **options)
    assert_tidy(lowered.model)
    assert_runs(lowered.model, [interpret(model, **feed) for feed in feeds])
    return lowered


def forms_of(lowered):
    return {sequence.name: sequence.form for sequence in lowered.report.sequences}


def codes_of(diagnostics):
    return [diagnostic.code for diagnostic in diagnostics]


def shape_of(port):
    return [
        dim.dim_value if dim.HasField("dim_value") else dim.dim_param
        for dim in port.type.tensor_type.shape.dim
    ]


def dynamic_parts(model):
    """The control flow and calls of a model, and the values that have no constant shape in it."""
    graph = model.graph
    ports = [*graph.input, *graph.output, *graph.value_info]
    fixed = {
        port.name
        for port in ports
        if port.type.tensor_type.HasField("shape")
        and all(isinstance(extent, int) and extent >= 0 for extent in shape_of(port))
    }
    # The Reshape after such a node states the shape that ONNX's inference would get wrong.
    made = [n for n in graph.node if n.op_type == "Reshape" and n.output[0] in fixed]
    fixed |= {node.input[0] for node in made if "/constant" in node.input[1]}
    names = [port.name for port in ports] + [name for n in graph.node for name in n.output if name]
    nested = {"If", "Loop", "Scan", *(function.name for function in model.functions)}
    return [name for name in names if name not in fixed] + [
        op for op in ops_of(model) if op in nested
    ]
