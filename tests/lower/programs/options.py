"""Random options for lowering, and what their pins ask of a run."""

import copy
from dataclasses import replace
from random import Random

import numpy as np

from lower.programs.metadata import tensor_type_of

TARGETS = ["webgpu", "tvm", "tract", "openvino", "tensorrt", "coreml"]


def declared_and_fed(port, value):
    """Each dimension of an input beside its extent, for every element if it is a list."""
    dims = tensor_type_of(port).shape.dim
    for item in value if isinstance(value, list) else [value]:
        yield from zip(dims, item.shape, strict=False)


def draw_options(random, model, runs):
    options = {"flatten_io": True, "keepdims": "spec"}
    if model.opset_import[0].version < 11 or random.random() < 0.4:
        options["target"] = random.choice(TARGETS)
    inputs, outputs = random.choice(runs)
    if random.random() < 0.35:
        extents = {
            dim.dim_param: extent
            for port in model.graph.input
            if port.name in inputs
            for dim, extent in declared_and_fed(port, inputs[port.name])
            if dim.dim_param
        }
        options["dim"] = {name: n for name, n in extents.items() if random.random() < 0.8}
    if random.random() < 0.2:
        lists = {k: v for k, v in (inputs | outputs).items() if isinstance(v, list) and v}
        options["length"] = {k: len(v) for k, v in lists.items() if random.random() < 0.7}
    if not any(obeys_pins(model, options, run) for run in runs):
        options.pop("dim", None)
        options.get("length", {}).pop("items", None)
    return options


def made_static(program, seed):
    """The program with one run, pinned to all its shapes and to most of its small values."""
    random = Random(seed)
    inputs, outputs = random.choice(program.runs)
    options = {"flatten_io": True, "keepdims": "spec", "shape": {}, "value": {}, "length": {}}
    options["target"] = random.choice(["static"] * 4 + ["onnx"])
    if program.model.opset_import[0].version < 11:
        options["target"] = "static"
    for name, value in inputs.items():
        if isinstance(value, list):
            options["length"][name] = len(value)
            options["shape"] |= {f"{name}.{i}": item.shape for i, item in enumerate(value)}
        elif value is not None:
            options["shape"][name] = value.shape
            if random.random() < (0.8 if value.ndim <= 1 else 0.2):
                options["value"][name] = np.asarray(value)
    return replace(program, runs=[(inputs, outputs)], options=options)


def obeys_pins(model, options, run):
    """A run that does not may fail, but must not give other results."""
    dims, lengths = options.get("dim", {}), options.get("length", {})
    inputs, outputs = run
    if "shape" in options:
        return True  # They were taken from the only run.
    if any(len((inputs | outputs)[name]) != length for name, length in lengths.items()):
        return False
    for port in model.graph.input:
        for dim, extent in declared_and_fed(port, inputs.get(port.name, [])):
            if dims.get(dim.dim_param, extent) != extent:
                return False
            # The elements of a pinned list become inputs of the declared shape.
            if port.name in lengths and dim.HasField("dim_value") and dim.dim_value != extent:
                return False
    return True


def with_pins(model, options):
    model = copy.deepcopy(model)
    for port in model.graph.input:
        for dim in port.type.tensor_type.shape.dim:
            if dim.dim_param in options.get("dim", {}):
                dim.dim_value = options["dim"][dim.dim_param]
        for dim, extent in zip(
            port.type.tensor_type.shape.dim,
            options.get("shape", {}).get(port.name, ()),
            strict=False,
        ):
            dim.dim_value = extent
    return model
