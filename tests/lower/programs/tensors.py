"""Expressions and statements over tensors alone, which are all that opsets before 11 have."""

import numpy as np
from onnx import TensorProto

from lower.programs.operators import Operators


class Tensors(Operators):
    def axis(self):
        return self.pick(0, 0, 0, 1, -1, -1, -2)

    def chain(self, scope, x):
        for _ in range(self.pick(1, 1, 1, 2, 3)):
            x = self.operator(scope, x)
        return x

    def tensor(self, scope):
        x = self.recent(scope.tensors)
        if self.opset < 11 or (self.is_network and self.chance(0.3)):
            return self.chain(scope, x)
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
        return self.unsqueeze(scope, x, self.pick(0, -1)) if kind == "lift" else x

    def guarded(self, scope, x, axis=None):
        """A branch whose operator needs a longer tensor than `x` is in the example."""
        shape = self.shape_of(x) or [1]
        axis = self.random.randrange(len(shape)) if axis is None else axis % len(shape)
        shape[axis] += self.pick(1, 2)
        if self.chance(0.5):
            condition = self.condition(scope)
        else:
            limit = self.constant(scope, shape[axis] - 1)
            condition = self.less(scope, limit, self.extent(scope, x, axis))
        return self.choose(scope, condition, lambda s: [self.operator(s, x, shape)], lambda s: [x])[
            0
        ]

    def repeat(self, scope):
        """A Loop that carries a tensor, and may collect one from each trip."""
        inner, first = scope.inner(), self.recent(scope.tensors)
        counter, going = self.parameter(self.constant(inner, 0)), self.name()
        state = self.parameter(first)
        inner.numbers.append(counter)
        inner.tensors.append(state)
        step = self.emit(inner, "Cast", counter, to=self.element)
        results = [self.tensor(inner) if self.chance(0.5) else self.emit(inner, "Add", state, step)]
        results += [self.tensor(inner) for _ in range(self.pick(0, 1))]
        inputs = [(counter, TensorProto.INT64), (going, TensorProto.BOOL), state]
        body = self.graph(inner, inputs, [going, *results])
        trips = self.number(scope) if self.chance(0.6) else self.extent(scope, first, 0)
        inputs = [trips, self.constant(scope, True, np.bool_), first]
        return self.emit_many(scope, "Loop", inputs, len(results), body=body)

    def tensor_statement(self, scope):
        x = self.recent(scope.tensors)
        kinds = ["chain"] * 3 + ["extent"] * 2 + ["split", "reshape like"]
        kind = self.pick(*kinds, *["if", "guarded", "repeat"] * (scope.depth < 2))
        if kind == "extent":
            extent = self.extent(scope, x, self.axis_of(len(self.shape_of(x)) or 1))
            scope.numbers.append(extent if self.chance(0.5) else self.modulo(scope, extent, 5))
        elif kind == "split":
            scope.tensors.append(self.plain_split(scope, x, self.shape_of(x) or [1]))
        elif kind == "reshape like":
            flat = self.emit(scope, "Reshape", x, self.constant(scope, [-1]))
            scope.tensors.append(self.emit(scope, "Reshape", flat, self.emit(scope, "Shape", x)))
        elif kind == "if":
            branches = [lambda s: [self.tensor(s)]] * 2
            scope.tensors += self.choose(scope, self.condition(scope), *branches)
        elif kind == "guarded":
            scope.tensors.append(self.guarded(scope, x))
        elif kind == "repeat":
            scope.tensors += self.repeat(scope)
        else:
            scope.tensors.append(self.chain(scope, x))
