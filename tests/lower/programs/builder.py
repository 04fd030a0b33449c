"""What every part of the generator needs: chance, names, nodes spelled for the opset, examples."""

import itertools
import random
from dataclasses import dataclass, field

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from lower.programs.interpreter import Interpreter, InvalidError
from lower.programs.kernels import imports_for

OLD_OPSETS = [7, 8, 9, 10]  # These have no sequences.
OPSETS = [11, 12, 13, 14, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28]
TYPES = ["float32"] * 4 + [
    "int64",
    "int32",
    "float16",
    "float64",
    "uint8",
    "int16",
    "bool",
    "object",
]
NETWORK_TYPES = ["float32"] * 9 + ["int64"]


@dataclass
class Scope:
    """The names that a graph can read, by kind, and what it holds so far."""

    tensors: list = field(default_factory=list)
    lists: list = field(default_factory=list)
    numbers: list = field(default_factory=list)
    nodes: list = field(default_factory=list)
    value_info: list = field(default_factory=list)
    depth: int = 0
    in_function: bool = False

    def inner(self):
        names = [*self.tensors], [*self.lists], [*self.numbers]
        return Scope(*names, depth=self.depth + 1, in_function=self.in_function)


class Examples(dict):
    """The values of one run, computed when asked for, so that an operator can fit its input."""

    def __init__(self, interpreter):
        self.interpreter = interpreter
        self.producers = {}
        self.stand_ins = {}  # For the inputs of subgraphs: the name of a value that each may take.

    def __missing__(self, name):
        if name in self.stand_ins:
            self[name] = self[self.stand_ins[name]]
        else:
            self.interpreter.run_nodes([self.producers[name]], self)
        return self[name]


class Builder:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.is_network = self.chance(0.75)  # Otherwise it only moves data, of any type.
        is_old = self.is_network and self.chance(0.15)
        self.opset = self.pick(*(OLD_OPSETS if is_old else OPSETS))
        types = NETWORK_TYPES if self.is_network else TYPES
        self.dtype = np.dtype("float32" if is_old else self.pick(*types))
        self.element = helper.np_dtype_to_tensor_dtype(self.dtype)
        # Exporters pass lists through Loop and If from opset 11, but onnxruntime, which must load
        # a network, only does from 14.
        self.has_list_flow = self.opset >= 14 or not self.is_network
        self.counter = itertools.count()
        self.functions = []
        self.initializers = {}
        self.interpreter = Interpreter(self.functions, self.opset if self.is_network else None)
        self.examples = Examples(self.interpreter)

    # Chance.

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def several(self, count, *choices):
        return self.random.choices(choices, k=count)

    def recent(self, names):
        return names[-min(len(names), int(self.random.expovariate(0.5)) + 1)]

    def axis_of(self, rank):
        return self.random.randrange(-rank if self.opset >= 11 else 0, rank)

    def array(self, shape, limit=100):
        numbers = np.array(self.random.choices(range(limit), k=int(np.prod(shape))), np.int64)
        if self.dtype == object:
            return numbers.astype(str).astype(object).reshape(shape)
        return (numbers % 2 if self.dtype == bool else numbers).astype(self.dtype).reshape(shape)

    # Examples.

    def shape_of(self, x):
        """Any shape will do for a value that the example run cannot compute."""
        try:
            return list(self.examples[x].shape)
        except InvalidError:
            return [2, 3]

    def parameter(self, like):
        """An input of a subgraph or a function."""
        name = self.name()
        self.examples.stand_ins[name] = like
        return name

    # Nodes.

    def name(self):
        return f"v{next(self.counter)}"

    def imports(self):
        return imports_for(self.opset, with_extras=self.is_network)

    def emit_many(self, scope, op, inputs, count, **attributes):
        outputs = [self.name() for _ in range(count)]
        scope.nodes.append(helper.make_node(op, inputs, outputs, **attributes))
        self.examples.producers.update(dict.fromkeys(outputs, scope.nodes[-1]))
        return outputs

    def emit(self, scope, op, *inputs, **attributes):
        return self.emit_many(scope, op, inputs, 1, **attributes)[0]

    def constant(self, scope, value, dtype=np.int64):
        value = np.array(value, dtype)
        # Before opset 9, a Constant holds only floats.
        if self.opset < 9 or (not scope.in_function and self.chance(0.15)):
            name = self.name()
            self.initializers[name] = self.examples[name] = value
            return name
        return self.emit(scope, "Constant", value=numpy_helper.from_array(value))

    def spelled(self, scope, op, x, since, count=1, **lists):
        """A node whose lists of integers were attributes before opset `since`."""
        if self.opset < since:
            outputs = self.emit_many(scope, op, [x], count, **lists)
        else:
            inputs = [self.constant(scope, values) for values in lists.values()]
            outputs = self.emit_many(scope, op, [x, *inputs], count)
        return outputs[0]

    def unsqueeze(self, scope, x, axis=0):
        return self.spelled(scope, "Unsqueeze", x, 13, axes=[axis])

    def graph(self, scope, inputs, outputs):
        """Scalar inputs are (name, type). The others are untyped, as some exporters leave them."""
        declared = [
            helper.make_tensor_value_info(*item, [])
            if isinstance(item, tuple)
            else helper.make_empty_tensor_value_info(item)
            for item in inputs
        ]
        outputs = [
            helper.make_empty_tensor_value_info(self.emit(scope, "Identity", name))
            for name in outputs
        ]
        return helper.make_graph(
            scope.nodes, self.name(), declared, outputs, value_info=scope.value_info
        )

    def choose(self, scope, condition, if_true, if_false):
        branches = {}
        for role, build in (("then_branch", if_true), ("else_branch", if_false)):
            inner = scope.inner()
            branches[role] = self.graph(inner, [], build(inner))
        return self.emit_many(
            scope, "If", [condition], len(branches["then_branch"].output), **branches
        )

    # Integers.

    def modulo(self, scope, number, divisor):
        divisor = self.constant(scope, divisor)
        if self.opset >= 10:
            return self.emit(scope, "Mod", number, divisor)
        whole = self.emit(scope, "Mul", self.emit(scope, "Div", number, divisor), divisor)
        return self.emit(scope, "Sub", number, whole)

    def less(self, scope, *numbers):
        if self.opset < 9:
            numbers = [self.emit(scope, "Cast", n, to=TensorProto.FLOAT) for n in numbers]
        return self.emit(scope, "Less", *numbers)

    def number(self, scope):
        """An int64 scalar that is small and not negative."""
        if not scope.numbers or self.chance(0.3):
            return self.constant(scope, self.random.randrange(4))
        number = self.recent(scope.numbers)
        if self.chance(0.3):
            number = self.emit(scope, "Add", number, self.number(scope))
            return self.modulo(scope, number, self.random.randint(2, 4))
        return number

    def condition(self, scope):
        return self.less(scope, self.number(scope), self.number(scope))

    def extent(self, scope, x, axis):
        return self.emit(scope, "Gather", self.emit(scope, "Shape", x), self.constant(scope, axis))

    def vector(self, scope, *entries):
        """A shape made of integers and of the names of scalars."""
        if not any(isinstance(entry, str) for entry in entries):
            return self.constant(scope, entries)
        parts = [
            self.unsqueeze(scope, e) if isinstance(e, str) else self.constant(scope, [e])
            for e in entries
        ]
        return self.emit(scope, "Concat", *parts, axis=0)
