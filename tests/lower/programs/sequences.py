"""Expressions and statements over sequences, with the control flow that carries them."""

import numpy as np
from onnx import TensorProto, helper

from lower.programs.builder import Scope
from lower.programs.idioms import Idioms


class Sequences(Idioms):
    def position(self, scope, items, past_end=0):
        dtype = np.int32 if self.chance(0.1) else np.int64
        if self.chance(0.55):
            return self.constant(scope, self.pick(0, 0, -1, -1, 1, -2, 2), dtype)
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

    def split(self, scope, x, axis):
        """The `split` input of a SplitToSequence."""
        kind = self.pick("chunk", "chunk", "run-time chunk", "sizes", "run-time sizes", "any count")
        if kind == "chunk":
            return self.constant(scope, self.pick(1, 2, 2, 3, 2**40))
        if kind == "run-time chunk":
            return self.emit(scope, "Add", self.number(scope), self.constant(scope, 1))
        if kind == "sizes":
            sizes = self.random.choice([[1, 2], [2, 0, 1], [2, 2], [3], [0, 2], [1, 1, 2]])
            return self.constant(scope, sizes, self.pick(np.int32, np.int64))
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
        kind = self.pick(
            "empty", "construct", "construct", "unit", "unit", "split", "split", "split"
        )
        if kind == "empty":
            return self.emit(scope, "SequenceEmpty", dtype=self.element)
        if kind == "construct":
            return self.emit(
                scope,
                "SequenceConstruct",
                *(self.tensor(scope) for _ in range(self.random.randint(1, 3))),
            )
        x, axis, keepdims = self.tensor(scope), self.axis(), self.pick(0, 1)
        split = [self.split(scope, x, axis)] if kind == "split" else []
        return self.emit(scope, "SplitToSequence", x, *split, axis=axis, keepdims=keepdims)

    def edit(self, scope, items):
        kinds = ["append"] * 5 + ["prepend", "insert", "erase", "overwrite"]
        kinds += ["pop if any"] * self.has_list_flow
        if scope.depth < 3 and self.has_list_flow:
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
                    self.pick(
                        lambda: items,
                        lambda: items,
                        lambda: self.edit(inner, items),
                        lambda: self.new_list(inner),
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

    def loop(self, scope, lists, tensors):
        inner = scope.inner()
        counter, going = self.parameter(self.constant(inner, 0)), self.name()
        list_inputs, tensor_inputs = (
            [self.parameter(first) for first in group] for group in (lists, tensors)
        )
        inner.numbers.append(counter)
        inner.tensors += tensor_inputs
        if self.chance(0.35):
            inner.lists += list_inputs
        kind = self.pick("for", "for", "each", "each", "while", "both")
        trips, condition = "", self.constant(scope, True, np.bool_)
        if kind == "each" and scope.lists:
            source = self.recent(scope.lists)
            trips = self.emit(scope, "SequenceLength", source)
            inner.tensors.append(self.emit(inner, "SequenceAt", source, counter))
        elif kind != "while":
            trips = self.number(scope)
            condition = self.pick(condition, "") if kind == "for" else condition
        if kind in ("while", "both"):
            condition = self.pick(condition, self.condition(scope))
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
            for _ in range(self.pick(0, 1, 1, 1, 1, 2, 2)):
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
        unused = scope.inner()
        first = self.emit(unused, "SequenceAt", items, self.constant(unused, 0))
        inputs = [self.parameter(first if operand == items else operand) for operand in operands]
        inner.tensors += inputs
        outputs = [self.tensor(self.fill(inner, 1)) for _ in range(self.random.randint(1, 2))]
        body = self.graph(inner, inputs, outputs)
        if self.is_network:  # onnxruntime needs the types.
            for port in (*body.input, *body.output):
                port.type.tensor_type.elem_type = self.element
        return self.emit_many(scope, "SequenceMap", operands, len(outputs), body=body)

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
        arguments = [self.tensor(scope), items, self.number(scope)]
        inputs = [self.parameter(argument) for argument in arguments]
        inner = Scope(*([name] for name in inputs), depth=scope.depth + 1, in_function=True)
        result = self.emit(inner, "Identity", self.edit(self.fill(inner, 1), inputs[1]))
        self.functions.append(
            helper.make_function(
                "local",
                self.name(),
                inputs,
                [result],
                inner.nodes,
                self.imports(),
                value_info=inner.value_info,
            )
        )
        return self.emit(scope, self.functions[-1].name, *arguments, domain="local")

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
        if self.opset < 11 or (self.is_network and self.chance(0.1)):
            self.tensor_statement(scope)
        elif self.is_network and self.chance(0.2 if scope.depth else 0.5):
            self.idiom(scope)
        else:
            self.list_statement(scope)

    def list_statement(self, scope):
        if not scope.lists or self.chance(0.15):
            return scope.lists.append(self.new_list(scope))
        items = self.recent(scope.lists)
        kinds = ["edit", "edit", "at", "at", "concat", "concat", "length"]
        if scope.depth < 2 and self.has_list_flow:
            kinds += ["loop", "build", "build", "call", "scan"]
            kinds += ["map"] * (self.opset >= 17) + ["optional"] * (self.opset >= 16)
        kind = self.random.choice(kinds)
        if kind == "at":
            piece = self.emit(scope, "SequenceAt", items, self.position(scope, items))
            is_guarded = self.is_network and self.chance(0.4)
            scope.tensors.append(self.guarded(scope, piece) if is_guarded else piece)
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
