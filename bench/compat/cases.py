"""Folders in ONNX's backend-test layout, tried on an engine before and after lowering."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

import cleave
from bench.compat.engines import Arrays, failure_of, input_names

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
    if part == "data":
        return np.concatenate([item.ravel() for item in values[whole]])
    if part == "shapes":
        return np.array([item.shape for item in values[whole]], np.int64)
    return np.array(values[whole][int(part)])


class Case:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.path = folder / "model.onnx"
        self.scratch = scratch / "model.onnx"
        self.model = onnx.load(self.path)
        inputs = [port for port in self.model.graph.input if port.name in input_names(self.model)]
        self.runs = [
            (
                read_values(data, "input", inputs),
                read_values(data, "output", list(self.model.graph.output)),
            )
            for data in sorted(folder.glob("test_data_set_*"))
        ]
        first = self.runs[0][0]
        self.lengths = {
            name: len(value) for name, value in first.items() if isinstance(value, list)
        }
        self.dims = {
            dim.dim_param: extent
            for port in inputs
            if port.name not in self.lengths
            for dim, extent in zip(
                port.type.tensor_type.shape.dim, first[port.name].shape, strict=False
            )
            if dim.dim_param
        }

    def _failure(self, engine: str, model: onnx.ModelProto, is_pinned: bool) -> str:
        runs = self.runs[:1] if is_pinned else self.runs
        feeds: list[Arrays] = [
            [tensor_for(name, run[0]) for name in input_names(model)] for run in runs
        ]
        expected = [[tensor_for(port.name, run[1]) for port in model.graph.output] for run in runs]
        onnx.save(model, self.scratch)
        return failure_of(engine, self.scratch, feeds, expected)

    def failure_before(self, engine: str, is_pinned: bool) -> str:
        """Pinned means with the first data set's sizes written into the inputs."""
        model = onnx.load(self.path)
        ports = [*model.graph.input, *model.graph.output]
        if any(port.type.HasField("sequence_type") for port in ports):
            return "a list input or output"
        for port in [*ports, *model.graph.value_info] if is_pinned else []:
            for dim in port.type.tensor_type.shape.dim:
                if dim.dim_param in self.dims:
                    dim.dim_value = self.dims[dim.dim_param]
        return self._failure(engine, model, is_pinned)

    def failure_after(self, engine: str, is_pinned: bool) -> str:
        is_pytorch = self.model.producer_name == "pytorch"
        lowered = cleave.lower(
            self.path,
            target=engine,
            flatten_io=True,
            keepdims=None if is_pytorch else "spec",
            dim=self.dims if is_pinned else {},
            length=self.lengths if is_pinned else {},
        )
        for reason in lowered.report.remaining:
            return f"cleave reports: {reason.what}: {reason.why}"
        return self._failure(engine, lowered.model, is_pinned)
