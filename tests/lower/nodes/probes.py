"""Models around one node that show what Cleave believes of it. Each probe returns its faults."""

import numpy as np
import onnx
from onnx import helper

import cleave
from lower.harness import Level, session, shape_of
from lower.nodes.cases import element_of, port


def through_sequence(name, *others):
    return [
        helper.make_node("SequenceConstruct", [name, *others], [f"{name}/list"]),
        helper.make_node("SequenceAt", [f"{name}/list", "zero"], [f"{name}/at"]),
    ]


def claims(case, is_symbolic):
    """The type and extents that the lowered model declares for each output; None where unknown."""
    inputs = [
        port(name, x.dtype, [f"{n}_long" if is_symbolic and n != 1 else n for n in x.shape])
        for name, x in case.fed.items()
    ]
    nodes = [case.node, *(node for name in case.outputs for node in through_sequence(name))]
    outputs = [onnx.ValueInfoProto(name=f"{name}/at") for name in case.outputs]
    for output in cleave.lower(case.model(nodes, inputs, outputs, zero=0)).model.graph.output:
        shape = [int(str(n).removesuffix("_long")) if n != "" else None for n in shape_of(output)]
        tensor = output.type.tensor_type
        yield tensor.elem_type, shape if tensor.HasField("shape") else None


def wrong_claims(claimed, results):
    def fits(element, shape, result):
        if element not in (0, element_of(result.dtype)):
            return False
        return shape is None or (
            len(shape) == result.ndim
            and all(claim in (None, n) for claim, n in zip(shape, result.shape, strict=True))
        )

    return [
        f"claimed {claim} for {result.dtype}{result.shape}"
        for claim, result in zip(claimed, results, strict=True)
        if not fits(*claim, result)
    ]


def hidden_in_branch(case, types, hides_rank):
    """The node in a branch, its inputs taken from sequences whose elements differ in shape."""
    node = onnx.NodeProto()
    node.CopyFrom(case.node)
    node.input[:] = [f"{name}/at" if name in case.fed else name for name in node.input]
    taken, other, ports = [], [], []
    feed = dict(case.fed)
    for name, x in case.fed.items():
        shape = [n + 1 for n in x.shape] + [1] * hides_rank
        feed[f"{name}/other"] = np.zeros(shape, x.dtype)
        taken += through_sequence(name, f"{name}/other")
    taken.append(node)
    for name, dtype in zip(case.outputs, types, strict=True):
        feed[f"{name}/else"] = np.zeros(1, dtype)
        taken.append(helper.make_node("Reshape", [name, "flat"], [f"{name}/data/taken"]))
        taken.append(helper.make_node("Shape", [name], [f"{name}/shape/taken"]))
        other.append(helper.make_node("Identity", [f"{name}/else"], [f"{name}/data/other"]))
        other.append(helper.make_node("Shape", [f"{name}/else"], [f"{name}/shape/other"]))
        ports += [(f"{name}/data", dtype), (f"{name}/shape", np.int64)]

    def outputs(suffix):
        return [port(name + suffix, dtype, [None]) for name, dtype in ports]

    choice = helper.make_node(
        "If",
        ["take"],
        [name for name, _ in ports],
        then_branch=helper.make_graph(taken, "taken", [], outputs("/taken")),
        else_branch=helper.make_graph(other, "other", [], outputs("/other")),
    )
    inputs = [port("take", bool, []), *(port(name, x.dtype, x.shape) for name, x in feed.items())]
    return case.model([choice], inputs, outputs(""), zero=0, flat=[-1]), feed


def passes_checker(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def branch_faults(case, types, hides_rank, is_taken_too=True):
    """None if the original does not load. Else the lowered one must, and must run as it does."""
    model, feed = hidden_in_branch(case, types, hides_rank)
    try:
        original = session(model)
    except Exception:
        return None
    runs = []
    for take in (False, True) if is_taken_too else (False,):
        inputs = feed | {"take": np.array(take)}
        try:
            runs.append((inputs, original.run(None, inputs)))
        except Exception:
            break  # The node does not fit its inputs.
    try:
        lowered = cleave.lower(model).model
        if passes_checker(model):
            onnx.checker.check_model(lowered, full_check=True)
        for level in (Level.ORT_DISABLE_ALL, Level.ORT_ENABLE_ALL):
            loaded = session(lowered, level)
            for inputs, wanted in runs:
                got = loaded.run(None, inputs)
                shapes = [[shape.tolist() for shape in run[1::2]] for run in (got, wanted)]
                if shapes[0] != shapes[1]:
                    return [f"gave shapes {shapes[0]} for {shapes[1]}"]
    except Exception as error:
        return [f"after {len(runs)} good runs: {error}"]
    return []
