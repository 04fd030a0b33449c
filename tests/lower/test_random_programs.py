"""Random programs, lowered and run in onnxruntime, against the NumPy interpreter.

CLEAVE_PROGRAMS=20000 runs more of them than the usual few hundred.
"""

import os

import pytest

from lower.harness import assert_runs, lower_fully
from lower.programs.generator import Generator


@pytest.mark.parametrize("seed", range(int(os.environ.get("CLEAVE_PROGRAMS", "400"))))
def test_program(seed):
    program = Generator(seed).program()
    lowered = lower_fully(program.model, flatten_io=True, keepdims="spec")
    assert_runs(lowered.model, program.runs)
