"""Makes a failing program smaller, for a person to read."""

import copy
import dataclasses

from lower.programs.graphs import all_graphs, nodes_of
from lower.programs.judge import Judge
from lower.programs.metadata import tensor_type_of
from lower.programs.running import correct_runs


def keep(items, wanted):
    for index in reversed(range(len(items))):
        if not wanted(items[index]):
            del items[index]


def prune(model):
    """Drops the nodes, functions, initializers and stored shapes that no output needs."""
    size = None
    while size != model.ByteSize():
        size = model.ByteSize()
        read = {name for node in nodes_of(model) for name in node.input}
        read |= {getattr(port, "name", port) for g in all_graphs(model) for port in g.output}
        called = {node.op_type for node in nodes_of(model)}
        unused = {tensor.name for tensor in model.graph.initializer} - read
        for graph in reversed(all_graphs(model)):
            keep(graph.node, lambda node, read=read: not read.isdisjoint(node.output))
            keep(graph.value_info, lambda info, read=read: info.name in read)
        keep(model.functions, lambda function, called=called: function.name in called)
        for items in (model.graph.initializer, model.graph.input):
            keep(items, lambda item, unused=unused: item.name not in unused)


def with_outputs(program, names):
    model = copy.deepcopy(program.model)
    keep(model.graph.output, lambda port: port.name in names)
    prune(model)
    runs = [(inputs, {name: outputs[name] for name in names}) for inputs, outputs in program.runs]
    options = dict(program.options)
    if "length" in options:
        options["length"] = {k: n for k, n in options["length"].items() if k in {*names, "items"}}
    return dataclasses.replace(program, model=model, runs=runs, options=options)


def smaller(program):
    names = [port.name for port in program.model.graph.output]
    if len(names) > 1:
        yield from (with_outputs(program, [name]) for name in names)
        yield from (with_outputs(program, [n for n in names if n != name]) for name in names)
    for option in sorted(program.options.keys() & {"target", "dim", "length"}):
        options = {key: value for key, value in program.options.items() if key != option}
        yield dataclasses.replace(program, options=options)
    if len(program.runs) > 1:
        yield from (dataclasses.replace(program, runs=[run]) for run in program.runs)
    for index, graph in enumerate(all_graphs(program.model)):
        shaped = [i.name for i in graph.value_info if tensor_type_of(i).HasField("shape")]
        for dropped in [shaped] * (len(shaped) > 1) + [[name] for name in shaped]:
            model = copy.deepcopy(program.model)
            keep(all_graphs(model)[index].value_info, lambda i, d=dropped: i.name not in d)
            if runs := correct_runs(model, program.runs):
                yield dataclasses.replace(program, model=model, runs=runs)


def shrink(program, kind):
    """A smaller program with a fault of that kind."""

    def still_fails(candidate):
        return kind in {fault.kind for fault in Judge(candidate).judge()}

    while candidate := next(filter(still_fails, smaller(program)), None):
        program = candidate
    return program
