"""Stored shapes as models really have them: traced from one run, or left behind by an edit."""

import copy

from onnx import helper

from lower.programs.graphs import all_graphs, nodes_of


def describe(name, value, shape):
    is_list = isinstance(value, list)
    element = helper.np_dtype_to_tensor_dtype((value[0] if is_list else value).dtype)
    make = helper.make_tensor_sequence_value_info if is_list else helper.make_tensor_value_info
    return make(name, element, shape)


def distorted(random, shape, fault):
    if fault == "numbers":
        return [random.choice([extent, extent + 1, max(extent - 1, 1), 1]) for extent in shape]
    if fault == "names":
        return [random.choice(["a", "b", "c", None, extent]) for extent in shape]
    if fault == "ranks":
        return random.choice([shape[1:], (1, *shape), (*shape, 2), [None] * (len(shape) + 1)])
    return shape


def inner_ports(model, graph):
    """The ports whose shapes no runtime enforces. A function's have no types."""
    if graph is model.graph:
        return list(graph.output)
    return [port for port in (*graph.input, *graph.output) if not isinstance(port, str)]


def with_stored_shapes(random, model, trace, share):
    """A copy in which that share of the traced values have a shape."""
    model = copy.deepcopy(model)
    fault = random.choice([None, None, None, "numbers", "numbers", "names", "ranks"])
    optionals = ("Optional", "If", "Identity") if b"Optional" in model.SerializeToString() else ()
    for graph in all_graphs(model):
        stored = {info.name: info for info in (*graph.value_info, *inner_ports(model, graph))}
        made = {name: node.op_type for node in graph.node for name in node.output}
        for name in dict.fromkeys([*stored, *made]):
            value = trace.get(name)
            example = next(iter(value), None) if isinstance(value, list) else value
            # The trace does not tell an optional list from a list.
            may_be_optional = isinstance(value, list) and made.get(name) in optionals
            is_skipped = example is None or may_be_optional or made.get(name) == "Constant"
            if is_skipped or random.random() >= share:
                continue
            shape = distorted(random, example.shape, fault if random.random() < 0.5 else None)
            info = stored[name] if name in stored else graph.value_info.add()
            info.CopyFrom(describe(name, value, shape))
    return model


def tensor_type_of(info):
    kind = info.type
    return (kind.sequence_type.elem_type if kind.HasField("sequence_type") else kind).tensor_type


def stored_in(model):
    graphs = all_graphs(model)
    return [info for graph in graphs for info in (*graph.value_info, *inner_ports(model, graph))]


def without_stored_shapes(model, keep_inputs=True, only=lambda info: True):
    model = copy.deepcopy(model)
    bodies = [node.attribute[0].g for node in nodes_of(model) if node.op_type == "Loop"]
    counters = {port.name for body in bodies for port in body.input[:2]}
    for info in filter(only, stored_in(model) + ([] if keep_inputs else list(model.graph.input))):
        # onnxruntime needs the shapes of a Loop's counter and condition, which are scalars.
        if tensor_type_of(info).HasField("shape") and info.name in counters:
            tensor_type_of(info).shape.ClearField("dim")
        elif tensor_type_of(info).HasField("shape"):
            tensor_type_of(info).ClearField("shape")
    return model
