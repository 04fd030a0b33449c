"""device="webgpu". Without an adapter these tests fail; `make setup` installs a software one."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import cleave
from kernel_cases import CASES, Case, assert_same_bits

SMALL = Case("int16", (50, 7), 1, (3, 4))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_conformance(case):
    x = case.input()
    expected = case.expected(x)
    assert_same_bits(cleave.split(x, case.sizes, axis=case.axis, device="webgpu"), expected)
    sequence = cleave.split_to_sequence(x, case.sizes, axis=case.axis, device="webgpu")
    assert_same_bits(sequence, expected)


def test_a_sequence_may_be_empty_or_drop_its_axis():
    assert cleave.split_to_sequence(np.zeros((0, 3)), device="webgpu") == []
    x = SMALL.input()
    assert_same_bits(cleave.split_to_sequence(x, keepdims=False, device="webgpu"), list(x))


def test_a_strided_input_fills_the_callers_outputs():
    x = SMALL.input()[::-2]
    expected = SMALL.expected(x)
    out = [np.zeros_like(piece) for piece in expected]
    cleave.split(x, SMALL.sizes, axis=1, out=out, device="webgpu")
    assert_same_bits(out, expected)


def test_fixed_width_strings_work_and_objects_are_refused():
    x = np.array([["a", "bcd", "ef"]] * 30)
    assert_same_bits(cleave.split(x, [1, 2], axis=1, device="webgpu"), [x[:, :1], x[:, 1:]])
    with pytest.raises(cleave.Error) as refusal:
        cleave.split(x.astype(object), [1, 2], axis=1, device="webgpu")
    assert refusal.value.code == "webgpu.element-type"


def printed_by(script, **environment):
    """Runs a script in a new process, where `attempt` prints how a split ends."""
    prelude = """
        import os, sys
        import numpy as np
        import cleave

        def attempt(device, x=np.arange(6, dtype=np.uint8).reshape(2, 3)):
            try:
                right = (cleave.split(x, [1, 2], axis=1, device=device)[1] == x[:, 1:]).all()
                print("right" if right else "wrong", flush=True)
            except cleave.Error as error:
                print(error.code, flush=True)
    """
    command = [sys.executable, "-c", textwrap.dedent(prelude) + textwrap.dedent(script)]
    run = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=60
    )
    assert run.returncode == 0, run.stderr
    return run.stdout.split()


def test_the_cpu_never_loads_the_library():
    script = "attempt('cpu'); print('wgpu_native' in open('/proc/self/maps').read())"
    assert printed_by(script) == ["right", "False"]


def test_a_missing_back_end_is_an_error():
    script = "sys.modules['cleave._webgpu'] = None; attempt('webgpu'); attempt('cpu')"
    assert printed_by(script) == ["webgpu.unavailable", "right"]


def test_a_missing_adapter_is_an_error(tmp_path):
    no_driver = str(tmp_path / "none.json")
    printed = printed_by("attempt('webgpu'); attempt('cpu')", VK_DRIVER_FILES=no_driver)
    assert printed == ["webgpu.no-adapter", "right"]


@pytest.mark.parametrize("copies_that_fit", [1.5, 2.5, 3.5])
def test_a_failed_allocation_is_an_error_and_passes(copies_that_fit):
    """Limits the address space, from which a software adapter takes its buffers."""
    script = f"""
        import resource
        attempt("webgpu")
        x = np.zeros((100_000_000, 3), np.uint8)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        _, most = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (used + int(x.nbytes * {copies_that_fit}), most))
        attempt("webgpu", x)
        resource.setrlimit(resource.RLIMIT_AS, (most, most))
        attempt("webgpu")
    """
    lavapipe = next(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    printed = printed_by(script, VK_DRIVER_FILES=str(lavapipe))
    assert printed == ["right", "webgpu.out-of-memory", "right"]


def test_a_forked_child_opens_its_own_device_and_exits():
    script = """
        import signal
        attempt("webgpu")
        if os.fork() == 0:
            attempt("webgpu")
            signal.alarm(50)  # Ends a child that hangs in its exit.
            raise SystemExit
        assert os.wait()[1] == 0
        attempt("webgpu")
    """
    assert printed_by(script) == ["right"] * 3
