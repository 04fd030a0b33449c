"""Random programs, lowered and run in onnxruntime, against an oracle that is independent of Cleave.

`PYTHONPATH=tests python -m lower.programs FIRST COUNT` runs more, and `--show` prints one.
"""

import pytest

from lower.programs.flow import Flow
from lower.programs.generator import Generator
from lower.programs.judge import Judge
from lower.programs.options import made_static


@pytest.mark.parametrize("seed", range(600))
def test_program(seed):
    assert Judge(Generator(seed).program()).judge() == []


@pytest.mark.parametrize("seed", range(300))
def test_pinned_program(seed):
    assert Judge(made_static(Generator(seed).program(), seed)).judge() == []


@pytest.mark.parametrize("seed", range(200))
def test_program_with_control_flow_to_remove(seed):
    program = Flow(seed).program()
    assert Judge(made_static(program, seed) if seed % 2 else program).judge() == []
