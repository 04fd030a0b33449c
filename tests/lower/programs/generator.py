"""Seeded random programs over sequences, with inputs on which they are valid."""

import itertools
import random
from collections import ChainMap
from dataclasses import dataclass, field

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from lower.programs.interpreter import Interpreter, InvalidError

OPSETS = [11, 12, 13, 14, 16, 17, 18, 21, 23]
TYPES = [np.float32] * 4 + [
    np.int64,
    np.int32,
    np.float16,
    np.float64,
    np.uint8,
    np.int16,
    np.bool_,
    np.object_,
]
FEEDS = 4


@dataclass
class Scope:
    """The names that a graph can read, by kind, and the nodes that it has so far."""

    tensors: list = field(default_factory=list)
    lists: list = field(default_factory=list)
    numbers: list = field(default_factory=list)
    nodes: list = field(default_factory=list)
    depth: int = 0

    def inner(self):
        return Scope([*self.tensors], [*self.lists], [*self.numbers], [], self.depth + 1)


@dataclass
class Program:
    model: ModelProto
    runs: list  # Pairs of inputs and outputs, both by name.


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.opset = self.random.choice(OPSETS)
        self.dtype = np.dtype(self.random.choice(TYPES))
        self.element = helper.np_dtype_to_tensor_dtype(self.dtype)
        self.counter = itertools.count()
        self.functions = []

    # Plumbing.

    def chance(self, probability):
        return self.random.random() < probability

    def recent(self, names):
        return names[-min(len(names), int(self.random.expovariate(0.5)) + 1)]

    def name(self):
        return f"v{next(self.counter)}"

    def emit_many(self, scope, op, inputs, count, **attributes):
        outputs = [self.name() for _ in range(count)]
        scope.nodes.append(helper.make_node(op, inputs, outputs, **attributes))
        return outputs

    def emit(self, scope, op, *inputs, **attributes):
        return self.emit_many(scope, op, inputs, 1, **attributes)[0]

    def constant(self, scope, value, dtype=np.int64):
        return self.emit(scope, "Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def unsqueeze(self, scope, x, axis=0):
        if self.opset < 13:
            return self.emit(scope, "Unsqueeze", x, axes=[axis])
        return self.emit(scope, "Unsqueeze", x, self.constant(scope, [axis]))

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
        return helper.make_graph(scope.nodes, self.name(), declared, outputs)

    def axis(self):
        return self.random.choice([0, 0, 0, 1, -1, -1, -2])

    # Expressions.

    def number(self, scope):
        """An int64 scalar that is small and not negative."""
        if not scope.numbers or self.chance(0.3):
            return self.constant(scope, self.random.randrange(4))
        number = self.recent(scope.numbers)
        if self.chance(0.3):
            number = self.emit(scope, "Add", number, self.number(scope))
            return self.emit(scope, "Mod", number, self.constant(scope, self.random.randint(2, 4)))
        return number

    def condition(self, scope):
        return self.emit(scope, "Less", self.number(scope), self.number(scope))

    def position(self, scope, items, past_end=0):
        dtype = np.int32 if self.chance(0.1) else np.int64
        if self.chance(0.55):
            return self.constant(scope, self.random.choice([0, 0, -1, -1, 1, -2, 2]), dtype)
        length = self.emit(scope, "SequenceLength", items)
        limit = self.emit(scope, "Add", length, self.constant(scope, past_end))
        if self.chance(0.2):
            return self.emit(scope, "Sub", limit, self.constant(scope, 1))
        # Never zero: an integer division by zero kills the process in onnxruntime.
        is_empty = self.emit(scope, "Less", limit, self.constant(scope, 1))
        limit = self.emit(
            scope, "Add", limit, self.emit(scope, "Cast", is_empty, to=TensorProto.INT64)
        )
        position = self.emit(scope, "Mod", self.number(scope), limit)
        if self.chance(0.3):
            position = self.emit(scope, "Sub", position, length)
        return self.emit(
            scope, "Cast", position, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        )

    def extent(self, scope, x, axis):
        return self.emit(scope, "Gather", self.emit(scope, "Shape", x), self.constant(scope, axis))

    def tensor(self, scope):
        x = self.recent(scope.tensors)
        kind = self.random.choice(
            ["same"] * 6
            + ["slice"] * 3
            + ["add", "add", "row", "transpose", "grow", "flat", "lift"]
        )
        if kind == "slice":
            start = self.number(scope)
            end = self.emit(scope, "Add", start, self.number(scope))
            bounds = [self.unsqueeze(scope, bound) for bound in (start, end)]
            return self.emit(scope, "Slice", x, *bounds, self.constant(scope, [self.axis()]))
        if kind == "add" and self.dtype in (np.float32, np.int64, np.int32, np.float64):
            return self.emit(
                scope, "Add", x, self.emit(scope, "Cast", self.number(scope), to=self.element)
            )
        if kind == "row" and self.dtype != object:  # onnxruntime's Gather loses strings.
            return self.emit(scope, "Gather", x, self.constant(scope, 0), axis=self.axis())
        if kind == "transpose":
            return self.emit(scope, "Transpose", x)
        if kind == "grow":
            return self.emit(scope, "Concat", x, x, axis=self.axis())
        if kind == "flat":
            return self.emit(scope, "Reshape", x, self.constant(scope, [-1]))
        return self.unsqueeze(scope, x, self.random.choice([0, -1])) if kind == "lift" else x

    def split(self, scope, x, axis):
        """The `split` input of a SplitToSequence."""
        kind = self.random.choice(
            ["chunk", "chunk", "run-time chunk", "sizes", "run-time sizes", "any count"]
        )
        if kind == "chunk":
            return self.constant(scope, self.random.choice([1, 2, 2, 3, 2**40]))
        if kind == "run-time chunk":
            return self.emit(scope, "Add", self.number(scope), self.constant(scope, 1))
        if kind == "sizes":
            sizes = self.random.choice([[1, 2], [2, 0, 1], [2, 2], [3], [0, 2], [1, 1, 2]])
            return self.constant(scope, sizes, self.random.choice([np.int32, np.int64]))
        extent = self.extent(scope, x, axis)
        first = self.emit(
            scope,
            "Mod",
            self.number(scope),
            self.emit(scope, "Add", extent, self.constant(scope, 1)),
        )
        parts = [
            self.unsqueeze(scope, size) for size in (first, self.emit(scope, "Sub", extent, first))
        ]
        if kind == "any count":
            ends = self.unsqueeze(scope, self.number(scope))
            zero = self.constant(scope, [0])
            parts.insert(
                1, self.emit(scope, "Slice", self.constant(scope, [0, 0]), zero, ends, zero)
            )
        return self.emit(scope, "Concat", *parts, axis=0)

    def new_list(self, scope):
        kind = self.random.choice(
            ["empty", "construct", "construct", "unit", "unit", "split", "split", "split"]
        )
        if kind == "empty":
            return self.emit(scope, "SequenceEmpty", dtype=self.element)
        if kind == "construct":
            return self.emit(
                scope,
                "SequenceConstruct",
                *(self.tensor(scope) for _ in range(self.random.randint(1, 3))),
            )
        x, axis, keepdims = self.tensor(scope), self.axis(), self.random.choice([0, 1])
        split = [self.split(scope, x, axis)] if kind == "split" else []
        return self.emit(scope, "SplitToSequence", x, *split, axis=axis, keepdims=keepdims)

    def edit(self, scope, items):
        kinds = ["append"] * 5 + ["prepend", "insert", "erase", "overwrite", "pop if any"]
        if scope.depth < 3:
            kinds += ["if", "if", "loop", "loop"]
        kind = self.random.choice(kinds)
        if kind in ("append", "prepend", "insert"):
            position = (
                []
                if kind == "append"
                else [
                    self.constant(scope, 0) if kind == "prepend" else self.position(scope, items, 1)
                ]
            )
            return self.emit(scope, "SequenceInsert", items, self.tensor(scope), *position)
        if kind == "erase":
            return self.emit(
                scope,
                "SequenceErase",
                items,
                *([self.position(scope, items)] if self.chance(0.6) else []),
            )
        if kind == "overwrite":
            position = self.number(scope)
            if self.chance(0.5):
                position = self.emit(scope, "Mod", position, self.constant(scope, 2))
            return self.emit(
                scope,
                "SequenceInsert",
                self.emit(scope, "SequenceErase", items, position),
                self.tensor(scope),
                position,
            )
        if kind == "pop if any":
            has_any = self.emit(
                scope, "Less", self.constant(scope, 0), self.emit(scope, "SequenceLength", items)
            )
            return self.choose(
                scope, has_any, lambda s: [self.emit(s, "SequenceErase", items)], lambda s: [items]
            )[0]
        if kind == "if":

            def otherwise(inner):
                return [
                    self.random.choice(
                        [
                            lambda: items,
                            lambda: items,
                            lambda: self.edit(inner, items),
                            lambda: self.new_list(inner),
                        ]
                    )()
                ]

            return self.choose(
                scope,
                self.condition(scope),
                lambda s: [self.edit(self.fill(s, 1), items)],
                otherwise,
            )[0]
        return self.loop(scope, [items], [])[0]

    # Control flow.

    def choose(self, scope, condition, if_true, if_false):
        branches = {}
        for role, build in (("then_branch", if_true), ("else_branch", if_false)):
            inner = scope.inner()
            branches[role] = self.graph(inner, [], build(inner))
        return self.emit_many(
            scope, "If", [condition], len(branches["then_branch"].output), **branches
        )

    def loop(self, scope, lists, tensors):
        inner = scope.inner()
        counter, going = self.name(), self.name()
        list_inputs, tensor_inputs = ([self.name() for _ in group] for group in (lists, tensors))
        inner.numbers.append(counter)
        inner.tensors += tensor_inputs
        if self.chance(0.35):
            inner.lists += list_inputs
        kind = self.random.choice(["for", "for", "each", "each", "while", "both"])
        trips, condition = "", self.constant(scope, True, np.bool_)
        if kind == "each" and scope.lists:
            source = self.recent(scope.lists)
            trips = self.emit(scope, "SequenceLength", source)
            inner.tensors.append(self.emit(inner, "SequenceAt", source, counter))
        elif kind != "while":
            trips = self.number(scope)
            condition = self.random.choice([condition, ""]) if kind == "for" else condition
        if kind in ("while", "both"):
            condition = self.random.choice([condition, self.condition(scope)])
            going_on = self.emit(
                inner,
                "Less",
                counter,
                self.emit(inner, "Mod", self.number(scope=inner), self.constant(inner, 4)),
            )
        else:
            going_on = going
        self.fill(inner, 2)
        results = []
        for items in list_inputs:
            for _ in range(self.random.choice([0, 1, 1, 1, 1, 2, 2])):
                items = self.edit(inner, items)
            results.append(items)
        if self.chance(0.1):
            results.reverse()
        results += [self.tensor(inner) for _ in tensors]
        inputs = [
            (counter, TensorProto.INT64),
            (going, TensorProto.BOOL),
            *list_inputs,
            *tensor_inputs,
        ]
        body = self.graph(inner, inputs, [going_on, *results])
        return self.emit_many(
            scope, "Loop", [trips, condition, *lists, *tensors], len(results), body=body
        )

    def map(self, scope, items):
        inner = scope.inner()
        operands = [items, *self.random.choice([[], [items], [self.recent(scope.tensors)]])]
        inputs = [self.name() for _ in operands]
        inner.tensors += inputs
        outputs = [self.tensor(self.fill(inner, 1)) for _ in range(self.random.randint(1, 2))]
        return self.emit_many(
            scope, "SequenceMap", operands, len(outputs), body=self.graph(inner, inputs, outputs)
        )

    def scan(self, scope, items):
        """Adds up the leading extents of some elements of a captured sequence."""
        inner = scope.inner()
        total, position = self.name(), self.name()
        extent = self.extent(inner, self.emit(inner, "SequenceAt", items, position), 0)
        inputs = [(total, TensorProto.INT64), (position, TensorProto.INT64)]
        body = self.graph(inner, inputs, [self.emit(inner, "Add", total, extent)])
        total = self.emit(
            scope,
            "Scan",
            self.constant(scope, 0),
            self.constant(scope, [0, -1, 0]),
            body=body,
            num_scan_inputs=1,
        )
        return self.emit(scope, "Mod", total, self.constant(scope, 5))

    def call(self, scope, items):
        inner = Scope([self.name()], [self.name()], [self.name()], depth=scope.depth + 1)
        inputs = [inner.tensors[0], inner.lists[0], inner.numbers[0]]
        result = self.emit(inner, "Identity", self.edit(self.fill(inner, 1), inputs[1]))
        self.functions.append(
            helper.make_function(
                "local", self.name(), inputs, [result], inner.nodes, self.imports()
            )
        )
        return self.emit(
            scope,
            self.functions[-1].name,
            self.tensor(scope),
            items,
            self.number(scope),
            domain="local",
        )

    def through_optional(self, scope, items):
        kind = helper.make_sequence_type_proto(helper.make_tensor_type_proto(self.element, None))
        (optional,) = self.choose(
            scope,
            self.condition(scope),
            lambda s: [self.emit(s, "Optional", items)],
            lambda s: [self.emit(s, "Optional", type=kind)],
        )
        has_element = self.emit(scope, "OptionalHasElement", optional)
        return self.choose(
            scope,
            has_element,
            lambda s: [self.emit(s, "OptionalGetElement", optional)],
            lambda s: [self.new_list(s)],
        )[0]

    # Statements.

    def statement(self, scope):
        if not scope.lists or self.chance(0.15):
            return scope.lists.append(self.new_list(scope))
        items = self.recent(scope.lists)
        kinds = ["edit", "edit", "at", "at", "concat", "concat", "length"]
        if scope.depth < 2:
            kinds += ["loop", "build", "build", "call", "scan"]
            kinds += ["map"] * (self.opset >= 17) + ["optional"] * (self.opset >= 16)
        kind = self.random.choice(kinds)
        if kind == "at":
            scope.tensors.append(self.emit(scope, "SequenceAt", items, self.position(scope, items)))
        elif kind in ("concat", "build"):
            if kind == "build":
                empty = self.emit(scope, "SequenceEmpty", dtype=self.element)
                items, *states = self.loop(scope, [empty], [self.tensor(scope)] * self.chance(0.4))
                scope.lists.append(items)
                scope.tensors += states
            if kind == "concat" or self.chance(0.6):
                scope.tensors.append(
                    self.emit(
                        scope,
                        "ConcatFromSequence",
                        items,
                        axis=self.axis(),
                        new_axis=int(self.chance(0.4)),
                    )
                )
        elif kind == "length":
            scope.numbers.append(self.emit(scope, "SequenceLength", items))
        elif kind == "loop":
            *lists, tensor = self.loop(
                scope, [items, *[self.recent(scope.lists)] * self.chance(0.4)], [self.tensor(scope)]
            )
            scope.lists += lists
            scope.tensors.append(tensor)
        elif kind == "scan":
            scope.numbers.append(self.scan(scope, items))
        elif kind == "map":
            scope.lists += self.map(scope, items)
        else:
            build = {"edit": self.edit, "call": self.call, "optional": self.through_optional}[kind]
            scope.lists.append(build(scope, items))

    def fill(self, scope, most):
        for _ in range(self.random.randint(0, most)):
            self.statement(scope)
        return scope

    # The whole program.

    def imports(self):
        return [helper.make_opsetid("", self.opset), helper.make_opsetid("local", 1)]

    def array(self, shape):
        numbers = np.array(
            [self.random.randrange(100) for _ in range(int(np.prod(shape)))], np.int64
        )
        if self.dtype == object:
            return numbers.astype(str).astype(object).reshape(shape)
        return (numbers % 2 if self.dtype == bool else numbers).astype(self.dtype).reshape(shape)

    def shape(self):
        return [
            self.random.choice([1, 2, 3, 3, 4, "a", "a", "b", None])
            for _ in range(self.random.choice([1, 2, 2, 2, 3]))
        ]

    def inputs(self, scope):
        """Declares the inputs, and draws some feeds for them."""

        def size():
            return self.random.choice([0, 1, 2, 3, 3, 4, 5])

        sizes = [{"a": size(), "b": size()} for _ in range(FEEDS)]
        feeds = [{} for _ in sizes]
        declared = []
        for name in ("x", "y"):
            shape = self.shape()
            declared.append(
                helper.make_tensor_value_info(
                    name, self.element, None if self.chance(0.08) else shape
                )
            )
            for feed, named in zip(feeds, sizes, strict=True):
                feed[name] = self.array(
                    [size() if dim is None else named.get(dim, dim) for dim in shape]
                )
        for name in ("n", "m"):
            declared.append(helper.make_tensor_value_info(name, TensorProto.INT64, []))
            for feed in feeds:
                feed[name] = np.array(size() % 4)
        scope.tensors += ["x", "y"]
        scope.numbers += ["n", "m"]
        if self.chance(0.2):
            shape = self.shape()
            declared.append(
                helper.make_tensor_sequence_value_info(
                    "items", self.element, None if self.chance(0.2) else shape
                )
            )
            for feed in feeds:
                feed["items"] = [
                    self.array([dim if isinstance(dim, int) else size() for dim in shape])
                    for _ in range(size())
                ]
            scope.lists.append("items")
        return declared, feeds

    def program(self):
        """Adds statements one by one, and keeps those that are valid on most of the feeds."""
        main = Scope()
        inputs, feeds = self.inputs(main)
        states = [ChainMap({}, feed) for feed in feeds]
        wanted = self.random.randint(2, 7)
        while wanted:
            trial = main.inner()
            trial.depth = 0
            self.statement(trial)
            survivors = []
            for state in states:
                try:
                    Interpreter(self.functions).run_nodes(trial.nodes, state)
                    survivors.append(state)
                except InvalidError:
                    pass
            if len(survivors) >= 2:
                trial.nodes[:0] = main.nodes
                main, states, wanted = trial, survivors, wanted - 1

        outputs = [
            helper.make_tensor_value_info(name, self.element, None) for name in main.tensors[2:]
        ]
        outputs += [
            helper.make_tensor_value_info(name, TensorProto.INT64, []) for name in main.numbers[2:]
        ]
        lists = [name for name in main.lists if name == main.lists[-1] or self.chance(0.4)]
        outputs += [
            helper.make_tensor_sequence_value_info(name, self.element, None) for name in lists
        ]
        graph = helper.make_graph(main.nodes, "program", inputs, outputs)
        model = helper.make_model(
            graph, opset_imports=self.imports(), functions=self.functions, ir_version=10
        )
        return Program(
            model, [(state.maps[1], {v.name: state[v.name] for v in outputs}) for state in states]
        )
