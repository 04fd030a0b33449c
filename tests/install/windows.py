"""What is special to Windows, under Wine. `make test-windows` runs this beside tests/files."""

import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

from files.support import (
    PROGRAM,
    assert_lowered_sample,
    lower,
    make_external,
    refusal,
    run,
    sample,
    save,
    save_with_weights,
)
from verify.models import ENDLESS, unary

BUILD = Path(__file__).parents[2] / "build"
ONNXRUNTIME = ["--onnxruntime", BUILD / "wine/packages/onnxruntime/capi"]
FOLDER = "größe 模型 🙂"


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture
def share(tmp_path):
    """The network path by which Wine reaches `tmp_path`."""
    link = BUILD / "wine/prefix/dosdevices/unc/server/share"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(tmp_path)
    yield "\\\\server\\share\\"
    link.unlink()


@pytest.fixture
def drive(tmp_path):
    """A second drive, whose root is `tmp_path`."""
    link = BUILD / "wine/prefix/dosdevices/x:"
    link.unlink(missing_ok=True)
    link.symlink_to(tmp_path)
    yield "X:\\"
    link.unlink()


def test_output_to_a_network_path(tmp_path, share):
    lower(save(sample(), tmp_path / "model.onnx"), share + "out.onnx")
    assert_lowered_sample(tmp_path / "out.onnx")


def test_in_place_on_a_network_path(tmp_path, share):
    path = save_with_weights(tmp_path / "model.onnx")
    lower(share + "model.onnx", share + "model.onnx")
    assert_lowered_sample(path)
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["model.onnx", "w.bin"]


def test_the_weights_are_known_on_another_drive(tmp_path, drive):
    save_with_weights(tmp_path / "model.onnx")
    for folder in (drive, windows_path(tmp_path) + "\\"):
        done = run("lower", drive + "model.onnx", "-o", folder + "w.bin", "--json")
        assert json.loads(done.stdout)["error"]["code"] == "file.is-weights"


def test_the_input_is_known_on_another_drive(tmp_path, drive):
    source = save(sample(), tmp_path / "model.onnx")
    flags = ["--target", "qnn", "--rest", drive + "model.onnx"]
    assert refusal(windows_path(source), tmp_path / "out.onnx", *flags)["code"] == "option.rest"


def test_in_place_with_weights_in_any_script(tmp_path):
    path = save_with_weights(tmp_path / FOLDER / "модель.onnx", "重み/w.bin")
    lower(windows_path(path), windows_path(path), "--verify")
    assert_lowered_sample(path)
    assert sorted(entry.name for entry in path.parent.iterdir()) == ["модель.onnx", "重み"]


def test_names_in_arguments_and_messages_are_utf8(tmp_path):
    model = sample()
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "行"
    path = save(model, tmp_path / "model.onnx")
    lower(path, path, "--dim", "行=2")
    assert_lowered_sample(path)
    missing = run("check", f"{FOLDER}.onnx", cwd=tmp_path).stderr.decode()
    assert FOLDER in missing
    assert "\r" not in missing


@pytest.mark.parametrize("location", ["..\\w.bin", "\\w.bin", "Z:w.bin", "Z:\\w.bin"])
def test_weights_outside_the_folder(tmp_path, location):
    model = sample()
    save(make_external(model.graph.initializer[1], location=location), tmp_path / "w.bin")
    path = save(model, tmp_path / "in" / "model.onnx")
    assert refusal(path, tmp_path / "out.onnx")["code"] == "external.outside-folder"


def test_a_read_only_file_stays(tmp_path):
    path = save(sample(), tmp_path / "model.onnx")
    path.chmod(0o444)
    assert refusal(path, path)["code"] == "file.unwritable"


def test_nul_is_written_to_and_not_replaced(tmp_path):
    path = save(sample(), tmp_path / "model.onnx")
    lower(path, "NUL", cwd=tmp_path)
    assert list(tmp_path.iterdir()) == [path]


def test_the_program_is_its_own_worker_wherever_it_is(tmp_path):
    (tmp_path / FOLDER).mkdir()
    program = shutil.copy(BUILD / "windows/cleave.exe", tmp_path / FOLDER)
    same, other = (save(unary(f"y = {op} (x)"), tmp_path / op) for op in ("Identity", "Neg"))
    for second, status in ((same, 0), (other, 1)):
        done = subprocess.run(["wine", program, "verify", same, second, *ONNXRUNTIME])
        assert done.returncode == status


def test_a_model_that_never_ends_is_stopped(tmp_path):
    first = save(unary("y = Identity (x)"), tmp_path / "a.onnx")
    second = save(ENDLESS, tmp_path / "b.onnx")
    done = run("verify", first, second, "--json", "--timeout", 10)
    assert "does not finish within 10 s" in json.loads(done.stdout)["problems"][0]["why"]


def test_a_console_gets_colours(tmp_path):
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    shown = b""
    with subprocess.Popen([PROGRAM, "check", "größe.onnx"], cwd=tmp_path, **streams):
        while b"file.unreadable" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"[31m" in shown
    assert "größe".encode() in shown
