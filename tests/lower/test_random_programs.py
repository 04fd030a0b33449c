"""Random programs, lowered and run in onnxruntime, against the NumPy interpreter.

CLEAVE_PROGRAMS=20000 runs more of them than the usual few hundred.
"""

import os

import pytest

import cleave
from lower.harness import SEQUENCE_OPS, assert_runs, lower_fully, ops_of
from lower.programs.generator import Generator

COUNT = int(os.environ.get("CLEAVE_PROGRAMS", "600"))
TARGETS = ["webgpu", "tvm", "openvino", "tensorrt", "coreml"]


@pytest.mark.parametrize("seed", range(COUNT))
def test_program(seed):
    program = Generator(seed).program()
    lowered = lower_fully(program.model, flatten_io=True, keepdims="spec")
    assert_runs(lowered.model, program.runs)


@pytest.mark.parametrize("seed", range(COUNT // 2))
def test_program_for_a_target(seed):
    """Every other one has its dimensions pinned to those of its first run."""
    program = Generator(1_000_000 + seed).program()
    runs = program.runs[:1] if seed % 2 else program.runs
    dims = {
        dim.dim_param: runs[0][0][port.name].shape[axis]
        for port in program.model.graph.input
        for axis, dim in enumerate(port.type.tensor_type.shape.dim)
        if dim.dim_param and seed % 2
    }
    listed = {
        d.dim_param
        for port in program.model.graph.input
        for d in port.type.sequence_type.elem_type.tensor_type.shape.dim
    }
    dims = {name: extent for name, extent in dims.items() if name not in listed}
    target = TARGETS[seed % len(TARGETS)]
    lowered = cleave.lower(program.model, target=target, dim=dims, flatten_io=True, keepdims="spec")
    assert SEQUENCE_OPS.isdisjoint(ops_of(lowered.model))
    assert all(reason.code.startswith("target.") for reason in lowered.report.remaining)
    assert_runs(lowered.model, runs)
