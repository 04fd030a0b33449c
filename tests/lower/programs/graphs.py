"""Walks over a model, into its subgraphs and functions."""


def graphs_of(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_of(attribute.g)


def all_graphs(model):
    return [graph for root in (model.graph, *model.functions) for graph in graphs_of(root)]


def nodes_of(model):
    return [node for graph in all_graphs(model) for node in graph.node]


def ops_of(model):
    return [node.op_type for node in nodes_of(model) if node.op_type != "Constant"]
