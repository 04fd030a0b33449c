"""A NumPy interpreter for the programs of `generator`, written from the ONNX operator spec.

It is the oracle for the original programs: onnxruntime and onnx.reference each get some sequence
operators wrong. A sequence is a list; an absent optional is None. Given an opset, it leaves
network operators to `kernels`.
"""

from collections import ChainMap

import numpy as np
from onnx import AttributeProto, helper, numpy_helper

from lower.programs.kernels import run_kernel

# onnxruntime's other kernels may crash on an empty tensor, or leave their output unwritten.
TAKE_EMPTY = {"Split", "Squeeze", "Flatten", "Tile", "Relu", "Abs", "Tanh", "Floor", "Mul", "Div"}
WINDOWS = {"MaxPool", "AveragePool", "LpPool", "Conv", "ConvTranspose"}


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


def reshape(x, shape, allowzero=0):
    require((shape >= -1).all())
    return x.reshape([n if n or allowzero else x.shape[axis] for axis, n in enumerate(shape)])


def take_slice(x, starts, ends, axes, steps=(1,)):
    index = slice(starts[0], ends[0], steps[0])
    return x[(slice(None),) * checked_axis(axes[0], x.ndim) + (index,)]


def modulo(a, b):
    require(b != 0)
    return np.asarray(a % b)


def get_element(optional):
    require(optional is not None)
    return optional


OPERATORS = {
    "Add": lambda a, b: np.asarray(a + b),
    "Sub": lambda a, b: np.asarray(a - b),
    "And": lambda a, b: np.asarray(a & b),
    "Mod": modulo,
    "Less": lambda a, b: np.asarray(a < b),
    "Neg": lambda x: np.asarray(-x),
    "Cast": lambda x, to: x.astype(helper.tensor_dtype_to_np_dtype(to)),
    "Constant": lambda value: numpy_helper.to_array(value),
    "Identity": lambda x: x,
    "Shape": lambda x: np.array(x.shape, np.int64),
    "Concat": lambda *items, axis: concatenate(items, axis),
    "Gather": gather,
    "Reshape": reshape,
    "Slice": take_slice,
    "Transpose": lambda x, perm=None: np.transpose(x, perm),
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
    def __init__(self, functions=(), opset=None):
        self.functions = functions
        self.opset = opset
        self.trace = {}  # The first value that each name took, in any graph.

    def run_nodes(self, nodes, values):
        for node in nodes:
            inputs = [values[name] if name else None for name in node.input]
            self.bind(values, node.output, self.run_node(node, inputs, values))

    def bind(self, values, names, results):
        for name, result in zip(names, results, strict=True):
            values[name] = result
            self.trace.setdefault(name, result)

    def run_node(self, node, inputs, values):
        if node.domain == "local":
            return self.call(node.op_type, inputs)
        attributes = {item.name: attribute_value(item) for item in node.attribute}
        if node.op_type in ("If", "Loop", "Scan", "SequenceMap"):
            return getattr(self, node.op_type)(values, *inputs, **attributes)
        if node.op_type not in OPERATORS:
            return self.run_network_operator(node, inputs)
        if self.opset and node.op_type == "Concat":
            inputs = self.without_skipped(inputs, **attributes)
        if self.opset and node.op_type == "ConcatFromSequence":
            inputs = [self.without_skipped(*inputs, **attributes)]
        try:
            return [OPERATORS[node.op_type](*inputs, **attributes)]
        except (ValueError, IndexError) as error:
            raise InvalidError from error

    def run_network_operator(self, node, inputs):
        assert self.opset, f"the interpreter has no {node.op_type}"
        require(inputs[0].size or node.op_type in TAKE_EMPTY)
        outputs = run_kernel(node, inputs, self.opset)
        require(outputs is not None and (outputs[0].size or node.op_type not in WINDOWS))
        # Sums of such numbers are exact in float32, in whatever order.
        require(all(y.size < 3000 and y.ndim < 6 and (abs(y) < 50_000).all() for y in outputs))
        return outputs

    @staticmethod
    def without_skipped(items, axis, new_axis=0):
        """onnxruntime lets a tensor whose extents are all 0 join any others of its rank."""
        kept = [item for item in items if any(item.shape) or not item.ndim]
        is_lenient = any(item.size for item in kept) and len({item.ndim for item in items}) == 1
        return kept if is_lenient and not new_axis else items

    def run_graph(self, graph, inputs, outer):
        values = ChainMap({}, outer)
        self.bind(values, [port.name for port in graph.input], inputs)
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
        trip, rows = 0, []
        condition = np.array(True) if condition is None else condition
        while condition and (trips is None or trip < trips):
            condition, *results = self.run_graph(body, [np.array(trip), condition, *carried], outer)
            carried, row = results[: len(carried)], results[len(carried) :]
            rows.append(row)
            trip += 1
            require(trip < 40)
        scanned = range(len(body.output) - 1 - len(carried))
        return [*carried, *(concatenate([row[k] for row in rows], 0, new_axis=1) for k in scanned)]

    def Scan(self, outer, state, x, body, num_scan_inputs, **layout):
        """With one state and one scanned input, and at most one scan output."""

        def axis(side):
            return layout.get(f"scan_{side}_axes", [0])[0]

        def step(side):
            return -1 if layout.get(f"scan_{side}_directions") == [1] else 1

        rows = np.moveaxis(x, checked_axis(axis("input"), x.ndim), 0)[:: step("input")]
        require(rows.size > 0)  # onnxruntime may crash on empty rows.
        scanned = []
        for row in rows:
            state, *items = self.run_graph(body, [state, np.asarray(row)], outer)
            scanned += items
        if not scanned:
            return [state]
        return [state, concatenate(scanned[:: step("output")], axis("output"), new_axis=1)]

    def SequenceMap(self, outer, *operands, body):
        length = len(operands[0])
        require(all(len(item) == length for item in operands if isinstance(item, list)))
        results = [
            self.run_graph(body, [x[i] if isinstance(x, list) else x for x in operands], outer)
            for i in range(length)
        ]
        return [[result[k] for result in results] for k in range(len(body.output))]
