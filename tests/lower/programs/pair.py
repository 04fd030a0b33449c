"""A model that `rest` has cut in two, run as its callers run it."""

from types import SimpleNamespace

from lower.programs.kernels import RUNTIME_ERRORS, Level, session
from lower.programs.running import Loaded


class InTurn:
    """Two sessions with the `run` of one."""

    def __init__(self, models, level):
        self.stages = [(model.graph, session(model, level)) for model in models]

    def run(self, _, feed):
        values = dict(feed)
        for graph, loaded in self.stages:
            given = {port.name: values[port.name] for port in graph.input if port.name in values}
            results = loaded.run(None, given)
            values |= zip((port.name for port in graph.output), results, strict=True)
        return results


class LoadedPair(Loaded):
    def __init__(self, lead, rest, level=Level.ORT_DISABLE_ALL, tolerance=0):
        inputs = [*lead.graph.input, *rest.graph.input]
        self.graph = SimpleNamespace(input=inputs, output=rest.graph.output)
        self.tolerance = tolerance
        self.error = None
        try:
            self.session = InTurn([lead, rest], level)
        except RUNTIME_ERRORS as error:
            self.error = str(error)
