"""The wheel, in a new environment outside the checkout. `make test-wheel` runs this."""

import subprocess
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODEL = ROOT / "examples" / "recurrent.onnx"
# What every Linux system has.
SYSTEM = (
    "linux-vdso",
    "ld-linux",
    "libc.",
    "libm.",
    "libdl.",
    "librt.",
    "libpthread.",
    "libgcc_s.",
    "libstdc++.",
    "libz.",
)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    venv.create(folder, with_pip=True)
    (wheel,) = ROOT.glob("dist/*.whl")
    subprocess.run([folder / "bin/pip", "install", "--quiet", wheel, "onnxruntime"], check=True)
    return folder


def run(home, program, *arguments):
    environment = {"PATH": "/usr/bin", "ORT_DISABLE_TELEMETRY": "1"}
    done = subprocess.run(
        [home / "bin" / program, *arguments],
        cwd=home,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_it_lowers_and_verifies(home):
    assert "Same results" in run(home, "cleave", "lower", MODEL, "-o", "out.onnx", "--verify")
    assert "Same results" in run(home, "cleave", "verify", MODEL, "out.onnx")


@pytest.mark.parametrize("device", ["cpu", "webgpu"])
def test_it_splits(home, device):
    program = f"import cleave; print(*cleave.split([1, 2, 3], [2, 1], device={device!r}))"
    assert run(home, "python", "-c", program) == "[1 2] [3]\n"


def test_it_has_the_plug_in(home):
    program = f"import cleave.ort; print(cleave.ort.session({str(MODEL)!r}).get_providers())"
    assert "CleaveExecutionProvider" in run(home, "python", "-c", program)


def test_it_brings_its_libraries(home):
    binaries = [
        *home.glob("lib/*/site-packages/cleave/*.so"),
        *home.glob("lib/*/site-packages/*.scripts/cleave"),
    ]
    assert len(binaries) >= 5
    for binary in binaries:
        lines = subprocess.check_output(["ldd", binary], text=True).splitlines()
        assert [
            line
            for line in lines
            if str(home) not in line and not any(name in line for name in SYSTEM)
        ] == []
