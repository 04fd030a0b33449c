"""Folders in ONNX's backend-test layout, tried on an engine as they are and after each tool."""

import hashlib
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

import cleave
from bench.compat.engines import ENGINES, EngineError, are_close, input_names

KEPT = Path("build/compat")
"""Simplified models and the engines' outcomes, each under the hash of all that went in."""
Values = dict[str, Any]
"""Arrays, or lists of them, by name."""


def read_values(folder: Path, prefix: str, ports: list[onnx.ValueInfoProto]) -> Values:
    values: Values = {}
    for index, port in enumerate(ports):
        data = (folder / f"{prefix}_{index}.pb").read_bytes()
        if port.type.HasField("sequence_type"):
            values[port.name] = numpy_helper.to_list(onnx.SequenceProto.FromString(data))
        else:
            values[port.name] = numpy_helper.to_array(onnx.TensorProto.FromString(data))
    return values


def tensor_for(name: str, values: Values) -> np.typing.NDArray[Any]:
    """The value of a lowered model's port, which may be a part of a flattened list."""
    if name in values:
        return np.array(values[name])
    whole, _, part = name.rpartition(".")
    if part == "present":
        return np.array(True)
    if part == "data":
        return np.concatenate([item.ravel() for item in values[whole]])
    if part == "shapes":
        return np.array([item.shape for item in values[whole]], np.int64)
    return np.array(values[whole][int(part)])


def kept_file(folder: str, *contents: bytes) -> Path:
    digest = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in contents))
    (KEPT / folder).mkdir(parents=True, exist_ok=True)
    return KEPT / folder / digest.hexdigest()


def run_rest(rest: onnx.ModelProto, values: Values) -> Values:
    """Some engines hand over narrower types than the model declares, and no scalars."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    feed = {}
    for port in rest.graph.input:
        if port.name in input_names(rest):
            kind = port.type.tensor_type
            value = tensor_for(port.name, values)
            value = value.astype(onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type))
            is_scalar = kind.HasField("shape") and not kind.shape.dim
            feed[port.name] = value.reshape(()) if is_scalar else value
    results = onnxruntime.InferenceSession(rest.SerializeToString(), options).run(None, feed)
    return dict(zip((port.name for port in rest.graph.output), results, strict=True))


@dataclass(frozen=True)
class Outcome:
    failure: str
    """Empty if the results are right."""
    is_reported: bool = False
    """Whether Cleave said that the model does not fit, so that it was not run."""


class Case:
    """A model with its first data set, whose sizes are pinned in every attempt."""

    def __init__(self, folder: Path, scratch: Path, onnxsim: Path) -> None:
        self.folder = folder
        self.scratch = scratch / "model.onnx"
        self.onnxsim = onnxsim
        self.model = onnx.load(folder / "model.onnx")
        inputs = [port for port in self.model.graph.input if port.name in input_names(self.model)]
        data = folder / "test_data_set_0"
        self.data = [path.read_bytes() for path in sorted(data.glob("*.pb"))]
        self.feed = read_values(data, "input", inputs)
        self.expected = read_values(data, "output", list(self.model.graph.output))
        self.lists = {name: value for name, value in self.feed.items() if isinstance(value, list)}

    def original(self, engine: str) -> Outcome:
        return self._unless_lists(engine, self._pinned)

    def simplified(self, engine: str) -> Outcome:
        return self._unless_lists(engine, self._simplify)

    def lowered(self, engine: str, rest: bool = False) -> Outcome:
        shapes = {name: value.shape for name, value in self.feed.items() if name not in self.lists}
        for name, items in self.lists.items():
            shapes |= {f"{name}.{index}": item.shape for index, item in enumerate(items)}
        lowered = cleave.lower(
            self.folder / "model.onnx",
            target=engine,
            flatten_io=True,
            keepdims=None if self.model.producer_name == "pytorch" else "spec",
            shape=shapes,
            length={name: len(items) for name, items in self.lists.items()},
            rest=rest,
        )
        report = lowered.report
        if not report.complete:
            return Outcome(f"{report.remaining[0].what}: {report.remaining[0].why}", True)
        is_cut = report.rest is not None and report.rest.cut
        return self._outcome(engine, lowered.model, lowered.rest if is_cut else None)

    def _unless_lists(self, engine: str, make: Callable[[], onnx.ModelProto | None]) -> Outcome:
        if self.lists or any(isinstance(value, list) for value in self.expected.values()):
            return Outcome("a list input or output")
        model = make()
        return Outcome("onnxsim fails") if model is None else self._outcome(engine, model, None)

    def _pinned(self) -> onnx.ModelProto:
        model = onnx.load(self.folder / "model.onnx")
        extents = {}
        for port in model.graph.input:
            shape = self.feed[port.name].shape if port.name in self.feed else ()
            for dim, extent in zip(port.type.tensor_type.shape.dim, shape, strict=False):
                extents[dim.dim_param] = extent
                dim.dim_value = extent
        for port in [*model.graph.output, *model.graph.value_info]:
            for dim in port.type.tensor_type.shape.dim:
                if dim.dim_param and dim.dim_param in extents:
                    dim.dim_value = extents[dim.dim_param]
        return model

    def _simplify(self) -> onnx.ModelProto | None:
        source = self._pinned().SerializeToString()
        kept = kept_file("onnxsim", source)
        if not kept.exists():
            self.scratch.write_bytes(source)
            output = self.scratch.with_name("simplified.onnx")
            done = subprocess.run([self.onnxsim, self.scratch, output], capture_output=True)
            kept.write_bytes(output.read_bytes() if done.returncode == 0 else b"")
        return onnx.load_from_string(kept.read_bytes()) if kept.stat().st_size else None

    def _outcome(
        self, engine: str, model: onnx.ModelProto, rest: onnx.ModelProto | None
    ) -> Outcome:
        parts = [part.SerializeToString() for part in (model, rest) if part is not None]
        kept = kept_file(engine, *parts, *self.data)
        if not kept.exists():
            self.scratch.write_bytes(parts[0])
            kept.write_text(self._failure(engine, model, rest))
        return Outcome(kept.read_text())

    def _failure(self, engine: str, model: onnx.ModelProto, rest: onnx.ModelProto | None) -> str:
        names = [port.name for port in model.graph.output]
        feed = [tensor_for(name, self.feed) for name in input_names(model)]
        try:
            (results,) = ENGINES[engine](self.scratch, [feed])
        except EngineError as error:
            return " ".join(str(error).split())
        if len(results) != len(names):
            return f"{len(results)} outputs in place of {len(names)}"
        values = dict(zip(names, results, strict=True))
        if rest is not None:
            try:
                values = run_rest(rest, self.feed | values)
            except Exception as error:  # onnxruntime's errors share no other base.
                return f"the rest refuses the engine's results: {' '.join(str(error).split())}"
        return self._difference(engine, values)

    def _difference(self, engine: str, values: Values) -> str:
        # A tensor output keeps its place, but not always its name.
        has_lists = any(isinstance(value, list) for value in self.expected.values())
        names = list(values if has_lists else self.expected)
        for name, got in zip(names, values.values(), strict=True):
            want = tensor_for(name, self.expected)
            # Some engines have no scalars.
            if got.shape != want.shape and not (got.size == 1 and want.ndim == 0):
                return f"an output of shape {got.shape} in place of {want.shape}"
            if not are_close(engine, got, want):
                return "wrong values"
        return ""
