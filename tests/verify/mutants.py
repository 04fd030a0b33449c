"""Lowered models with one thing changed, and an oracle for whether that changes a result."""

import copy
import multiprocessing
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

import cleave
from lower.programs.generator import Generator
from lower.programs.graphs import graphs_of
from lower.programs.running import Loaded, flatten

ORACLE_SECONDS = 10


@dataclass
class Sample:
    name: str
    original: onnx.ModelProto
    lowered: onnx.ModelProto
    feeds: list  # Inputs that the original is known to take. Verification never sees them.
    dims: dict

    def verify(self, model):
        return cleave.verify(self.original, model, dim=self.dims)


def sample_of(name, model, feeds, **options):
    lowered = cleave.lower(model, **{"flatten_io": True} | options).model
    return Sample(name, model, lowered, feeds, options.get("dim", {}))


def random_sample(seed):
    program = Generator(seed).program()
    feeds = [inputs for inputs, _ in program.runs]
    return sample_of(f"program {seed}", program.model, feeds, **program.options)


def shift_input(graph, node, index, amounts):
    shift, shifted = (f"{node.output[0]}/{role}" for role in ("shift", "shifted"))
    position = list(graph.node).index(node)
    added = [
        helper.make_node("Constant", [], [shift], value=numpy_helper.from_array(np.array(amounts))),
        helper.make_node("Add", [node.input[index], shift], [shifted]),
    ]
    node.input[index] = shifted
    for new in reversed(added):
        graph.node.insert(position, new)


def shift_numbers(random, graph, node, attribute, index, amounts=None):
    """Moves a list that some opsets give as an attribute, and others as an input."""
    amounts = amounts or random.choice([-1, 1])
    for found in node.attribute:
        if found.name == attribute and found.ints:
            found.ints[:] = (np.array(found.ints) + amounts).tolist()
            return True
    if index is None or not node.input[index:] or not node.input[index]:
        return False
    shift_input(graph, node, index, amounts)
    return True


def move_cut(random, graph, node):
    if node.op_type == "Split" and len(node.output) > 1:
        amounts, step = [0] * len(node.output), random.choice([-1, 1])
        at = random.randrange(len(amounts) - 1)
        amounts[at : at + 2] = step, -step
        return shift_numbers(random, graph, node, "split", 1, amounts)
    bound = random.choice([("starts", 1), ("ends", 2)])
    return node.op_type == "Slice" and shift_numbers(random, graph, node, *bound)


def move_index(random, graph, node):
    picks = node.op_type.startswith(("Gather", "Scatter"))
    return picks and shift_numbers(random, graph, node, None, 1)


def move_axis(random, graph, node):
    for attribute in node.attribute:
        if attribute.name == "axis" and not attribute.ref_attr_name:
            attribute.i += random.choice([-1, 1])
            return True
    index = {"Slice": 3, "Squeeze": 1, "Unsqueeze": 1, "ReduceSum": 1}.get(node.op_type)
    return shift_numbers(random, graph, node, "axes", index)


def change_weight(random, graph, node):
    """One number of a float tensor that the node holds or reads."""
    tensors = [tensor for tensor in graph.initializer if tensor.name in node.input]
    tensors += [attribute.t for attribute in node.attribute if attribute.HasField("t")]
    for tensor in tensors:
        weights = numpy_helper.to_array(tensor).copy()
        if weights.dtype.kind == "f" and weights.size:
            weights.flat[random.randrange(weights.size)] += 1
            tensor.CopyFrom(numpy_helper.from_array(weights, tensor.name))
            return True
    return False


def swap_branches(random, graph, node):
    if node.op_type != "If":
        return False
    first, second = node.attribute
    first.name, second.name = second.name, first.name
    return True


def drop_trip(random, graph, node):
    return node.op_type == "Loop" and shift_numbers(random, graph, node, None, 0, -1)


MUTATIONS = [move_cut, move_index, move_axis, change_weight, swap_branches, drop_trip]


def mutate(random, model, mutation):
    """A copy with one node changed, or None if the mutation fits none."""
    mutant = copy.deepcopy(model)
    graphs = [graph for root in (mutant.graph, *mutant.functions) for graph in graphs_of(root)]
    places = [(g, node) for g in graphs if isinstance(g, onnx.GraphProto) for node in g.node]
    random.shuffle(places)
    return mutant if any(mutation(random, *place) for place in places) else None


def as_bits(results):
    return [
        (x.dtype.str, x.shape, x.tolist() if x.dtype == object else x.tobytes()) for x in results
    ]


def send_results(pipe, model, feeds):
    loaded, results = Loaded(model), []
    for feed in feeds:
        try:
            results.append(as_bits(loaded.session.run(None, flatten(feed, model.graph.input))))
        except Exception:
            results.append(None)
    pipe.send(results)


def results_of(model, feeds):
    """For each feed the outputs, or None if it fails. A mutant may crash or hang onnxruntime."""
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    child = context.Process(target=send_results, args=(writer, model, feeds))
    child.start()
    writer.close()
    try:
        return reader.recv() if reader.poll(ORACLE_SECONDS) else [None] * len(feeds)
    except EOFError:
        return [None] * len(feeds)
    finally:
        child.kill()
        child.join()


def harmful_mutants(random, sample, rounds):
    """Mutants that run on a known input and give another result. Those that only fail are easy."""
    right = results_of(sample.lowered, sample.feeds)
    for mutation in MUTATIONS * rounds:
        if mutant := mutate(random, sample.lowered, mutation):
            pairs = zip(right, results_of(mutant, sample.feeds), strict=True)
            if any(a is not None and b is not None and a != b for a, b in pairs):
                yield mutation.__name__, mutant


def is_caught(verdict):
    """Only a difference or a failure counts, and not that nothing could be compared."""
    return any(problem.code in ("verify.differs", "verify.fails") for problem in verdict.problems)
