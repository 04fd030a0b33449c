"""The steps of docs/install.md without Debian or root. `make test-install` runs this."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODEL = ROOT / "examples" / "recurrent.onnx"
MICROMAMBA = ROOT / "build" / "micromamba" / "bin" / "micromamba"
GLIBC = ("linux-vdso", "ld-linux", "libc.", "libm.", "libdl.", "librt.", "libpthread.")


def run(home, *command):
    done = subprocess.run(
        [MICROMAMBA, "run", "--prefix", home / "env", *command],
        cwd=home,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    create = ["create", "--yes", "--prefix", folder / "env", "--file", ROOT / "environment.yml"]
    subprocess.run([MICROMAMBA, *create], check=True)
    run(folder, "npm", "install", "--global", "--ignore-scripts", "protozero")
    hide_system = "-Ccmake.args=-DCMAKE_IGNORE_PATH=/usr/include;-DCMAKE_IGNORE_PREFIX_PATH=/usr"
    run(folder, "pip", "install", hide_system, f"git+{ROOT.as_uri()}", "onnxruntime")
    return folder


def test_it_lowers_and_verifies(home):
    report = run(home, "cleave", "lower", MODEL, "-o", "out.onnx", "--verify")
    assert "No sequence remains" in report
    assert "Same results" in report
    assert b"SplitToSequence" in MODEL.read_bytes()
    assert b"\x0fSplitToSequence" not in (home / "out.onnx").read_bytes()


def test_python_reads_npz_and_verifies(home):
    program = f"""if True:
        import cleave, numpy
        numpy.savez_compressed("in.npz", x=numpy.ones((4, 3, 64), "f"))
        print(bool(cleave.verify({str(MODEL)!r}, {str(MODEL)!r}, "in.npz")))"""
    assert run(home, "python", "-c", program) == "True\n"


def test_it_splits(home):
    program = """if True:
        import cleave, numpy
        x = numpy.arange(1 << 20).reshape(-1, 4)
        a, b = cleave.split(x, [3, 1], axis=1)
        print(numpy.array_equal(a, x[:, :3]) and numpy.array_equal(b, x[:, 3:]))"""
    assert run(home, "python", "-c", program) == "True\n"


def test_it_takes_only_glibc_from_the_system(home):
    binaries = [home / "env/bin/cleave", *home.glob("env/lib/*/site-packages/cleave/*.so")]
    assert len(binaries) >= 3
    for binary in binaries:
        lines = subprocess.check_output(["ldd", binary], text=True).splitlines()
        foreign = [line for line in lines if str(home) not in line]
        assert [line for line in foreign if not any(name in line for name in GLIBC)] == []
