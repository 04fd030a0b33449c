"""A NumPy interpreter for the programs of `generator`, written from the ONNX operator spec.

It is the oracle for the original programs: onnxruntime and onnx.reference each get some sequence
operators wrong. A sequence is a list; an absent optional is None.
"""

from collections import ChainMap

import numpy as np
from onnx import AttributeProto, helper, numpy_helper


class InvalidError(Exception):
    """The spec gives this run no result."""


def require(holds):
    if not holds:
        raise InvalidError


def checked_axis(axis, rank):
    require(-rank <= axis < rank)
    return axis % rank


def checked_position(position, length, past_end=0):
    position = position.item()
    require(-length <= position < length + past_end)
    return position + length if position < 0 else position


def take_range(x, axis, start, stop):
    return x[(slice(None),) * checked_axis(axis, x.ndim) + (slice(start, stop),)]


def split_to_sequence(x, split=None, axis=0, keepdims=1):
    extent = x.shape[checked_axis(axis, x.ndim)]
    if split is None:
        pieces = [take_range(x, axis, i, i + 1) for i in range(extent)]
        return pieces if keepdims else [piece.squeeze(axis) for piece in pieces]
    if split.ndim == 0:
        require(split > 0)
        return [take_range(x, axis, i, i + int(split)) for i in range(0, extent, int(split))]
    require(split.ndim == 1 and split.sum() == extent and (split >= 0).all())
    return [take_range(x, axis, end - n, end) for n, end in zip(split, split.cumsum(), strict=True)]


def concatenate(items, axis, new_axis=0):
    require(items and sum(item.size for item in items) < 5000)
    try:
        return (np.stack if new_axis else np.concatenate)(items, axis)
    except (ValueError, IndexError) as error:
        raise InvalidError from error


def insert(items, item, position=None):
    require(len(items) < 200)
    at = len(items) if position is None else checked_position(position, len(items), 1)
    return [*items[:at], item, *items[at:]]


def erase(items, position=None):
    at = checked_position(np.array(-1) if position is None else position, len(items))
    return items[:at] + items[at + 1 :]


def gather(x, indices, axis=0):
    extent = x.shape[checked_axis(axis, x.ndim)]
    require(((-extent <= indices) & (indices < extent)).all())
    return np.asarray(np.take(x, indices, axis), x.dtype)


def unsqueeze(x, axes):
    require(x.ndim < 6)
    return np.expand_dims(x, checked_axis(axes[0], x.ndim + 1))


def modulo(a, b):
    require(b != 0)
    return np.asarray(a % b)


def get_element(optional):
    require(optional is not None)
    return optional


OPERATORS = {
    "Add": lambda a, b: np.asarray(a + b),
    "Sub": lambda a, b: np.asarray(a - b),
    "Mod": modulo,
    "Less": lambda a, b: np.asarray(a < b),
    "Neg": lambda x: np.asarray(-x),
    "Cast": lambda x, to: x.astype(helper.tensor_dtype_to_np_dtype(to)),
    "Constant": lambda value: numpy_helper.to_array(value),
    "Identity": lambda x: x,
    "Shape": lambda x: np.array(x.shape, np.int64),
    "Concat": lambda *items, axis: concatenate(items, axis),
    "Gather": gather,
    "Reshape": lambda x, shape: x.reshape(shape),
    "Slice": lambda x, starts, ends, axes: take_range(x, axes[0], starts[0], ends[0]),
    "Transpose": np.transpose,
    "Unsqueeze": unsqueeze,
    "SplitToSequence": split_to_sequence,
    "ConcatFromSequence": concatenate,
    "SequenceAt": lambda items, position: items[checked_position(position, len(items))],
    "SequenceConstruct": lambda *items: list(items),
    "SequenceEmpty": lambda dtype=None: [],
    "SequenceErase": erase,
    "SequenceInsert": insert,
    "SequenceLength": lambda items: np.array(len(items), np.int64),
    "Optional": lambda items=None, type=None: items,
    "OptionalHasElement": lambda optional: np.array(optional is not None),
    "OptionalGetElement": get_element,
}


def attribute_value(attribute):
    return (
        attribute.g
        if attribute.type == AttributeProto.GRAPH
        else helper.get_attribute_value(attribute)
    )


class Interpreter:
    def __init__(self, functions=()):
        self.functions = functions

    def run_nodes(self, nodes, values):
        for node in nodes:
            inputs = [values[name] if name else None for name in node.input]
            attributes = {item.name: attribute_value(item) for item in node.attribute}
            if node.domain:
                outputs = self.call(node.op_type, inputs)
            elif node.op_type in OPERATORS:
                outputs = [OPERATORS[node.op_type](*inputs, **attributes)]
            else:
                outputs = getattr(self, node.op_type)(values, *inputs, **attributes)
            values.update(zip(node.output, outputs, strict=True))

    def run_graph(self, graph, inputs, outer):
        values = ChainMap(dict(zip((v.name for v in graph.input), inputs, strict=True)), outer)
        self.run_nodes(graph.node, values)
        return [values[output.name] for output in graph.output]

    def call(self, name, inputs):
        function = next(function for function in self.functions if function.name == name)
        values = dict(zip(function.input, inputs, strict=True))
        self.run_nodes(function.node, values)
        return [values[output] for output in function.output]

    def If(self, outer, condition, then_branch, else_branch):
        return self.run_graph(then_branch if condition else else_branch, [], outer)

    def Loop(self, outer, trips, condition, *carried, body):
        trip = 0
        condition = np.array(True) if condition is None else condition
        while condition and (trips is None or trip < trips):
            condition, *carried = self.run_graph(body, [np.array(trip), condition, *carried], outer)
            trip += 1
            require(trip < 40)
        return carried

    def Scan(self, outer, state, rows, body, num_scan_inputs):
        require(len(rows) > 0)
        for row in rows:
            (state,) = self.run_graph(body, [state, np.asarray(row)], outer)
        return [state]

    def SequenceMap(self, outer, *operands, body):
        length = len(operands[0])
        require(all(len(item) == length for item in operands if isinstance(item, list)))
        results = [
            self.run_graph(body, [x[i] if isinstance(x, list) else x for x in operands], outer)
            for i in range(length)
        ]
        return [[result[k] for result in results] for k in range(len(body.output))]
