"""Control flow over tensors that a target without it has removed, and what could fail in it."""

import numpy as np
from onnx import TensorProto, helper

from lower.programs.generator import Generator
from lower.programs.graphs import ops_of
from lower.programs.running import Loaded


class Flow(Generator):
    def program(self):
        program = super().program()
        if self.chance(0.8):
            program.options["target"] = self.pick("coreml", "coreml", "tvm", "openvino")
        return program

    def draft(self):
        """onnxruntime's Scan cannot run a body whose shapes it fails to infer."""
        model, runs = super().draft()
        if self.is_network and "Scan" in ops_of(model):
            loaded = Loaded(model)
            if any("must have the shape set" in (loaded.run(*run)[0] or "") for run in runs):
                return self.draft()
        return model, runs

    def statement(self, scope):
        if self.opset < 11 or scope.depth > 1 or not self.chance(0.5):
            return super().statement(scope)
        kinds = [self.either, self.either, self.scan_rows, self.guard_empty, self.slice_rows]
        kinds += [self.exit_early] * 3 * self.has_list_flow + [self.maybe] * (self.opset >= 16)
        x = self.pick(self.recent(scope.tensors), *scope.tensors[:2])
        return scope.tensors.extend(self.pick(*kinds)(scope, x))

    def like(self, scope, x):
        """Mostly of the shape of `x`. The index may be bad in runs that do not get here."""
        kinds = ["indexed"] * 2 * (self.dtype != object) + ["any"] * self.is_network
        kind = self.pick("same", "reversed", "selected", *kinds)
        if kind == "reversed":
            bounds = (self.constant(scope, [n]) for n in (-1, -(2**62), 0, -1))
            return self.emit(scope, "Slice", x, *bounds)
        if kind == "indexed":
            extent = (self.shape_of(x) or [1])[0]
            order = self.constant(scope, [-1 - i for i in range(extent)])
            return self.emit(scope, "Gather", x, self.emit(scope, "Add", order, self.number(scope)))
        if kind == "selected" and scope.depth < 3:
            return self.either(scope, x)[0]
        return self.tensor(scope) if kind == "any" else x

    def either(self, scope, x):
        def branch(inner):
            return [self.like(inner, x)]

        return self.choose(scope, self.condition(scope), branch, branch)

    def maybe(self, scope, x):
        kind = helper.make_tensor_type_proto(self.element, None)
        (optional,) = self.choose(
            scope,
            self.condition(scope),
            lambda s: [self.emit(s, "Optional", self.like(s, x))],
            lambda s: [self.emit(s, "Optional", type=kind)],
        )
        return self.choose(
            scope,
            self.emit(scope, "OptionalHasElement", optional),
            lambda s: [self.emit(s, "OptionalGetElement", optional)],
            lambda _: [x],
        )

    def guard_empty(self, scope, x):
        is_empty = self.less(
            scope, self.extent(scope, x, 0), self.constant(scope, self.pick(1, 1, 2))
        )
        nothing = np.empty([0, *self.shape_of(x)[1:]], self.dtype)
        return self.choose(
            scope,
            is_empty,
            lambda s: [self.constant(s, nothing, self.dtype)],
            lambda s: [self.like(s, x)],
        )

    def scan_rows(self, scope, x):
        if not self.is_network:  # onnxruntime's Scan loses strings, and needs to see shapes.
            return []
        rank = len(self.shape_of(x)) or 1
        axis = self.axis_of(rank)
        first = self.emit(scope, "Gather", x, self.constant(scope, 0), axis=axis)
        inner = scope.inner()
        state, row = self.parameter(first), self.parameter(first)
        return self.emit_many(
            scope,
            "Scan",
            [first, x],
            2,
            body=self.graph(inner, [state, row], [row, self.pick(state, row)]),
            num_scan_inputs=1,
            scan_input_axes=[axis],
            scan_output_axes=[self.axis_of(rank)],
            scan_input_directions=[self.pick(0, 1)],
            scan_output_directions=[self.pick(0, 1)],
        )

    def loop_of(self, scope, inner, counter, trips, starts, goes_on, firsts, inputs, outputs):
        ports = [(counter, TensorProto.INT64), (self.name(), TensorProto.BOOL), *inputs]
        body = self.graph(inner, ports, [goes_on, *outputs])
        return self.emit_many(scope, "Loop", [trips, starts, *firsts], len(outputs), body=body)

    def exit_early(self, scope, x):
        inner = scope.inner()
        counter, state, items = (
            self.parameter(self.constant(inner, 0)),
            self.parameter(x),
            self.name(),
        )
        inner.numbers.append(counter)
        goes_on = self.less(inner, counter, self.pick(*scope.numbers))
        trips = self.constant(scope, self.pick(1, 3, 4))
        if self.chance(0.5):
            goes_on = self.emit(inner, "And", goes_on, self.less(inner, counter, trips))
            trips = self.pick("", self.number(scope))
        grows = self.chance(0.3)
        after = self.emit(inner, "Concat", state, x, axis=0) if grows else self.like(inner, state)
        front = [self.constant(inner, 0)] * self.chance(0.3)
        longer = self.emit(inner, "SequenceInsert", items, after, *front)
        starts = self.pick(self.constant(scope, True, np.bool_), self.condition(scope))
        firsts = [x, self.emit(scope, "SequenceConstruct", x)]
        rows = [after] * (not grows and self.dtype != object and self.chance(0.5))
        last, collected, *scanned = self.loop_of(
            scope,
            inner,
            counter,
            trips,
            starts,
            goes_on,
            firsts,
            [state, items],
            [after, longer, *rows],
        )
        scope.lists.append(collected)
        return [last, *scanned]

    def slice_rows(self, scope, x):
        """The last slice may reach past the axis, or begin before it."""
        inner = scope.inner()
        counter = self.parameter(self.constant(inner, 0))
        start = self.emit(inner, "Add", counter, self.constant(inner, self.pick(0, 0, 0, 1, -1)))
        end = self.emit(inner, "Add", start, self.constant(inner, self.pick(1, 1, 2)))
        bounds = (self.unsqueeze(inner, bound) for bound in (start, end))
        piece = self.emit(inner, "Slice", x, *bounds, self.constant(inner, [0]))
        trips = self.emit(
            scope, "Sub", self.extent(scope, x, 0), self.constant(scope, self.pick(0, 1))
        )
        yes = self.constant(scope, True, np.bool_)
        return self.loop_of(
            scope, inner, counter, trips, yes, yes, [x], [self.parameter(x)], [piece]
        )
