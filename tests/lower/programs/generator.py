"""Seeded random programs, with inputs on which they are valid and options to lower them with."""

from collections import ChainMap
from dataclasses import dataclass

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from lower.programs import metadata
from lower.programs.builder import Scope
from lower.programs.graphs import nodes_of
from lower.programs.interpreter import InvalidError
from lower.programs.options import draw_options
from lower.programs.running import Loaded, correct_runs
from lower.programs.sequences import Sequences

FEEDS = 4


@dataclass
class Program:
    model: ModelProto
    runs: list  # Pairs of inputs and outputs, both by name.
    options: dict  # For cleave.lower.
    is_plain: bool  # It has neither network operators nor stale shapes, so the spec alone decides.


class Generator(Sequences):
    def size(self):
        return self.pick(0, 1, 2, 3, 3, 4, 5, *[2, 4, 5, 6, 7] * self.is_network)

    def shape(self):
        rank = self.pick(1, 2, 2, 2, 3, *[3, 4] * self.is_network)
        static = [1, 2, 3, 3, 4, *[5] * self.is_network]
        return self.several(rank, *static, *["a", "a", "b", None] * self.chance(0.75))

    def inputs(self, scope):
        """Declares the inputs, and draws some feeds for them."""
        # No runtime compares the axes that share a name.
        names_agree = self.chance(0.6)
        sizes = [
            {"a": self.size(), "b": self.size()} if names_agree or self.chance(0.3) else {}
            for _ in range(FEEDS)
        ]
        feeds = [{} for _ in sizes]
        declared = []
        first = self.shape()
        for name, shape in (("x", first), ("y", self.pick(first, self.shape(), self.shape()))):
            stated = None if self.chance(0.04) else shape
            declared.append(helper.make_tensor_value_info(name, self.element, stated))
            for feed, named in zip(feeds, sizes, strict=True):
                feed[name] = self.array(self.extents(shape, named))
        for name in ("n", "m"):
            declared.append(helper.make_tensor_value_info(name, TensorProto.INT64, []))
            for feed in feeds:
                feed[name] = np.array(self.size() % 4)
        scope.tensors += ["x", "y"]
        scope.numbers += ["n", "m"]
        if self.opset >= 11 and self.chance(0.2):
            declared.append(self.list_input(feeds))
            scope.lists.append("items")
        return declared, feeds

    def extents(self, shape, named):
        return [dim if isinstance(dim, int) else named.get(dim, self.size()) for dim in shape]

    def list_input(self, feeds):
        shape = self.shape()
        for feed in feeds:
            feed["items"] = [self.array(self.extents(shape, {})) for _ in range(self.size())]
        if self.chance(0.4):  # As PyTorch does, by the first example.
            shape = next((item.shape for feed in feeds for item in feed["items"]), shape)
        stated = None if self.chance(0.15) else shape
        return helper.make_tensor_sequence_value_info("items", self.element, stated)

    def runs_on(self, nodes, state):
        try:
            self.interpreter.run_nodes(nodes, state)
        except InvalidError:
            return False
        return True

    def grow(self, main, feeds):
        """Adds statements one by one, and keeps those that are valid on enough of the feeds."""
        states = [ChainMap({}, feed, self.initializers) for feed in feeds]
        wanted = self.random.randint(2, 5 if self.is_network else 7)
        while wanted:
            self.examples.clear()
            self.examples.update(self.pick(*states))
            trial = main.inner()
            trial.depth = 0
            functions = len(self.functions)
            self.statement(trial)
            survivors = [state for state in states if self.runs_on(trial.nodes, state)]
            if len(survivors) >= min(len(states), 1 if self.chance(0.15) else 2):
                trial.nodes[:0] = main.nodes
                trial.value_info += main.value_info
                main, states, wanted = trial, survivors, wanted - 1
            else:
                del self.functions[functions:]
        return main, states

    def outputs(self, main, states):
        def shape(name):
            ranks = {state[name].ndim for state in states}
            return [None] * ranks.pop() if len(ranks) == 1 and self.is_network else None

        names = dict.fromkeys(main.tensors[2:])
        outputs = [helper.make_tensor_value_info(name, self.element, shape(name)) for name in names]
        outputs += [
            helper.make_tensor_value_info(name, TensorProto.INT64, []) for name in main.numbers[2:]
        ]
        lists = [name for name in main.lists if name == main.lists[-1] or self.chance(0.4)]
        return outputs + [
            helper.make_tensor_sequence_value_info(name, self.element, None) for name in lists
        ]

    def model(self, main, inputs, outputs):
        ir_version = 10 if self.opset >= 11 else self.pick(3, 3, 4, 7)
        ports = {port.name for port in outputs}
        value_info = [info for info in main.value_info if info.name not in ports]
        graph = helper.make_graph(main.nodes, "program", inputs, outputs, value_info=value_info)
        model = helper.make_model(
            graph, opset_imports=self.imports(), functions=self.functions, ir_version=ir_version
        )
        read = {name for node in nodes_of(model) for name in node.input}
        for name, value in self.initializers.items():
            if name in read or name in ports:
                model.graph.initializer.append(numpy_helper.from_array(value, name))
                if ir_version == 3:
                    model.graph.input.append(metadata.describe(name, value, value.shape))
        return model

    def draft(self):
        self.functions.clear()
        self.initializers.clear()
        main = Scope()
        inputs, feeds = self.inputs(main)
        main, states = self.grow(main, feeds)
        outputs = self.outputs(main, states)
        model = self.model(main, inputs, outputs)
        runs = [(state.maps[1], {v.name: state[v.name] for v in outputs}) for state in states]
        return model, runs

    def program(self):
        model, runs = self.draft()
        # Nothing but onnxruntime says what a network may hold in a branch that is not taken.
        while self.is_network and Loaded(model).error:
            model, runs = self.draft()
        is_plain = not self.is_network
        if self.chance(0.5 if self.is_network else 0.25) and (stale := self.stale(model, runs)):
            (model, runs), is_plain = stale, False
        return Program(model, runs, draw_options(self.random, model, runs), is_plain)

    def stale(self, model, runs):
        """The model with stored shapes, and the runs that onnxruntime still gets right, if any."""
        self.interpreter.trace = {}
        self.interpreter.run_nodes(model.graph.node, self.initializers | self.pick(*runs)[0])
        for share in (self.pick(1, 0.5), 0.15):
            stale = metadata.with_stored_shapes(self.random, model, self.interpreter.trace, share)
            if kept := correct_runs(stale, runs):
                return stale, kept
        return None
