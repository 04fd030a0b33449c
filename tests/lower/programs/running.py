"""What onnxruntime and ONNX's checker make of a model, original or lowered."""

import copy

import numpy as np
import onnx

from lower.programs.graphs import ops_of
from lower.programs.kernels import RUNTIME_ERRORS, Level, session
from lower.programs.operators import ROUNDING

TOLERANCE = 2e-3


def flatten(values, ports):
    """Spells lists as --flatten-io does. None is an absent optional."""
    by_name = {port.name: port for port in ports}
    flat = {}
    for name, value in values.items():
        if f"{name}.present" in by_name:
            flat[f"{name}.present"] = np.array(value is not None)
            value = value or []
        if name in by_name or not isinstance(value, list):
            flat[name] = value
        elif f"{name}.data" in by_name:
            data, shapes = (
                by_name[f"{name}.{part}"].type.tensor_type for part in ("data", "shapes")
            )
            nothing = np.empty(0, onnx.helper.tensor_dtype_to_np_dtype(data.elem_type))
            flat[f"{name}.data"] = np.concatenate([nothing, *(item.ravel() for item in value)])
            rank = max((item.ndim for item in value), default=shapes.shape.dim[1].dim_value)
            rows = [item.shape + (-1,) * (rank - item.ndim) for item in value]
            flat[f"{name}.shapes"] = np.array(rows, np.int64).reshape(len(value), rank)
        else:
            flat.update({f"{name}.{index}": item for index, item in enumerate(value)})
    return flat


def with_first_names(graph):
    """The graph's ports, where an input that comes back as NAME.out is NAME again."""
    ports = onnx.GraphProto(input=graph.input, output=graph.output)
    for port in ports.output:
        port.name = port.name.removesuffix(".out")
    return ports


def assert_same(got, want, label="", tolerance=0):
    if isinstance(want, list):
        for index, pair in enumerate(zip(got, want, strict=True)):
            assert_same(*pair, f"{label}[{index}]", tolerance)
        return
    want = np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape), f"{label}: {got!r} for {want!r}"
    if tolerance and want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=label)
    elif want.dtype == object:
        assert got.tolist() == want.tolist(), label
    else:
        assert got.tobytes() == want.tobytes(), f"{label}: {got!r} for {want!r}"


class Loaded:
    """A model in onnxruntime. `error` says why it does not load, if so."""

    def __init__(self, model, level=Level.ORT_DISABLE_ALL, tolerance=None):
        self.graph = with_first_names(model.graph)
        self.tolerance = tolerance_for(model) if tolerance is None else tolerance
        self.error = None
        try:
            self.session = session(model, level)
        except RUNTIME_ERRORS as error:
            self.error = str(error)

    def run(self, inputs, outputs):
        """Why the run fails, or None; and a message for each of `outputs` that is wrong."""
        if self.error:
            return self.error, {}
        try:
            results = self.session.run(None, flatten(inputs, self.graph.input))
        except RUNTIME_ERRORS as error:
            return str(error), {}
        got = dict(zip((port.name for port in self.graph.output), results, strict=True))
        wrong = {}
        for name, value in outputs.items():
            want = flatten({name: value}, self.graph.output)
            try:
                assert want.keys() == {port for port in got if port.split(".")[0] == name}, name
                for port, expected in want.items():
                    assert_same(got[port], expected, port, self.tolerance)
            except (AssertionError, ValueError) as error:
                wrong[name] = str(error)
        return None, wrong

    def is_right(self, run):
        return self.run(*run) == (None, {})


def tolerance_for(model):
    return 0 if ROUNDING.isdisjoint(ops_of(model)) else TOLERANCE


def correct_runs(model, runs):
    loaded = Loaded(model)
    return [run for run in runs if loaded.is_right(run)]


def checker_error(model):
    """The full check, except that an input or output may be of unknown rank."""
    ranked = copy.deepcopy(model)
    for port in (*ranked.graph.input, *ranked.graph.output):
        if port.type.HasField("tensor_type"):
            port.type.tensor_type.shape.SetInParent()
    try:
        onnx.checker.check_model(ranked)
        onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return str(error)
    return None
