"""The process in which onnxruntime runs."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import cleave
from files.support import PROGRAM, run, sample, save
from verify.models import ENDLESS, unary

SAME = unary("y = Identity (x)")


def wait_until(condition):
    while not (found := condition()):
        time.sleep(0.02)
    return found


def status_of(process):
    """The fields of /proc/PID/stat after the name, or None for a process that has ended."""
    try:
        fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if fields[0] == "Z" else fields


def busy_worker_of(parent):
    """Half a second of work is more than any load takes here, so it is in the endless run."""
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    statuses = {child: status_of(child) for child in children}
    ticks = os.sysconf("SC_CLK_TCK") // 2
    return [child for child, status in statuses.items() if status and int(status[11]) > ticks]


def test_the_program_does_not_fork(tmp_path):
    model = save(sample(), tmp_path / "model.onnx")
    tracer = ["strace", "-e", "%process", "-o", tmp_path / "trace"]
    assert run("verify", model, model, under=tracer).returncode == 0
    calls = (tmp_path / "trace").read_text().splitlines()
    starts = [call for call in calls if call.startswith(("clone", "fork"))]
    assert starts
    assert all("CLONE_VM" in call for call in starts)


def test_a_busy_worker_ends_with_its_parent(tmp_path):
    models = save(SAME, tmp_path / "a.onnx"), save(ENDLESS, tmp_path / "b.onnx")
    with subprocess.Popen([PROGRAM, "verify", *models]) as parent:
        (worker,) = wait_until(lambda: busy_worker_of(parent.pid))
        parent.kill()
    wait_until(lambda: status_of(worker) is None)
    assert parent.returncode == -signal.SIGKILL


def test_python_needs_no_search_path(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PYTHONPATH", "")
    assert cleave.verify(SAME, SAME)


@pytest.mark.parametrize(
    "facts", [{"frozen": True, "executable": "/bin/false"}, {"executable": None}]
)
def test_an_app_without_an_interpreter_starts_the_program(monkeypatch, facts):
    for name, value in facts.items():
        monkeypatch.setattr(sys, name, value, raising=False)
    monkeypatch.setenv("PATH", str(Path(PROGRAM).parent))
    assert cleave.verify(SAME, SAME)
    monkeypatch.setenv("PATH", "/no/such/folder")
    with pytest.raises(cleave.Error, match="'cleave', which is to run the models, does not start"):
        cleave.verify(SAME, SAME)


@pytest.mark.parametrize(
    ("program", "why"),
    [
        ("/no/such/python", "No such file or directory"),
        ("/bin/false", "it exits with status 1"),
        ("/bin/echo", "it is not a worker of this release of Cleave"),
    ],
)
def test_a_wrong_worker(monkeypatch, program, why):
    monkeypatch.setattr(sys, "executable", program)
    with pytest.raises(cleave.Error) as refusal:
        cleave.verify(SAME, SAME)
    assert refusal.value.code == "verify.no-process"
    assert program in str(refusal.value)
    assert why in str(refusal.value)


def test_the_python_that_is_asked_never_has_the_working_directory_on_its_path(tmp_path):
    """Python 3.13.0 would import linecache.py from there before the question's first statement."""
    model = save(SAME, tmp_path / "model.onnx")
    spy = "import sys; print(sys.flags.safe_path, file=open('is_safe', 'a'))"
    save(spy.encode(), tmp_path / "site/sitecustomize.py")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert run("verify", model, model, cwd=tmp_path, env=environment).returncode == 0
    assert (tmp_path / "is_safe").read_text() == "True\n"
