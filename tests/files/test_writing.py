"""Whatever stops a write, the path holds the old model or the whole new one."""

import itertools
import shutil
import signal

import pytest

from files.support import (
    assert_lowered_sample,
    contents_of,
    injecting,
    lower,
    refusal,
    run,
    sample,
    save,
    save_with_weights,
)

OLD, NEW = 1, 2  # The weights that tell the two models apart.


@pytest.fixture
def paths(tmp_path):
    """A source, and an output that an older lowering has already written."""
    output = tmp_path / "out" / "model.onnx"
    output.parent.mkdir()
    lower(save_with_weights(tmp_path / "in" / "model.onnx", fill=OLD), output)
    return save_with_weights(tmp_path / "in" / "model.onnx", fill=NEW), output


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.linux
def test_kill_at_every_system_call(paths, tmp_path, in_place):
    source, output = paths
    if in_place:
        output = source
    shutil.copytree(output.parent, tmp_path / "before")
    old = contents_of(output.parent)
    lower(source, output, under=["strace", "-e", "%file,%desc", "-o", tmp_path / "trace"])
    new = contents_of(output.parent)
    assert_lowered_sample(output, NEW)
    calls = [line.split("(")[0] for line in (tmp_path / "trace").read_text().splitlines()[1:-1]]

    survivors = []
    for index, call in enumerate(calls):
        shutil.rmtree(output.parent)
        shutil.copytree(tmp_path / "before", output.parent)
        killer = injecting("signal=KILL", call, calls[: index + 1].count(call))
        assert run("lower", source, "-o", output, under=killer).returncode == -signal.SIGKILL
        left = contents_of(output.parent)
        assert left.items() >= old.items() or left.items() >= new.items()
        assert set(left.values()) <= {*old.values(), *new.values()}, "a partial file is left"
        survivors.append("new" if left[output] == new[output] else "old")
    assert [model for model, _ in itertools.groupby(survivors)] == ["old", "new"]


@pytest.mark.parametrize("occurrence", [1, 2], ids=["weights", "model"])
@pytest.mark.parametrize("call", ["write", "fsync", "linkat", "/^rename"])
@pytest.mark.linux
def test_full_disk(paths, call, occurrence):
    error = refusal(*paths, under=injecting("error=ENOSPC", call, occurrence))
    assert (error["code"], error["why"]) == ("file.unwritable", "No space left on device")
    assert_lowered_sample(paths[1], OLD)


@pytest.mark.linux
def test_limit_on_file_size_in_place(tmp_path):
    path = save(sample(), tmp_path / "model.onnx")
    assert "free some space" in refusal(path, path, under=["prlimit", "--fsize=50000"])["how"]


@pytest.mark.linux
def test_file_system_without_unnamed_files(tmp_path):
    path = save(sample(), tmp_path / "model.onnx")
    lacking = [*injecting("error=EOPNOTSUPP", "openat", 1), "-P", tmp_path]
    refusal(path, path, under=[*lacking, "prlimit", "--fsize=50000"])
    lower(path, path, under=lacking)
    assert list(tmp_path.iterdir()) == [path]
    assert_lowered_sample(path)


@pytest.mark.parametrize("name", ["absent/out.onnx", "folder", "model.onnx/out.onnx", "x" * 300])
def test_impossible_outputs(tmp_path, name):
    (tmp_path / "folder").mkdir()
    source = save(sample(), tmp_path / "model.onnx")
    before = contents_of(tmp_path)
    done = run("lower", source, "-o", tmp_path / name)
    assert (done.returncode, contents_of(tmp_path)) == (2, before)
    assert b"cannot be written" in done.stderr


@pytest.mark.parametrize("mode", [0o600, 0o666])
@pytest.mark.linux
def test_replacing_keeps_the_permissions(tmp_path, mode):
    path = save(sample(), tmp_path / "model.onnx")
    path.chmod(mode)
    lower(path, path, umask=0o022)
    assert path.stat().st_mode & 0o777 == mode
    assert_lowered_sample(path)


@pytest.mark.parametrize(
    ("model", "weights", "expected"),
    [
        (0o644, 0o644, (0o644, 0o644)),
        (0o644, 0o600, (0o644, 0o600)),
        (0o600, 0o644, (0o600, 0o600)),
        (0o440, 0o400, (0o640, 0o600)),
        (0o777, 0o777, (0o644, 0o644)),
    ],
)
@pytest.mark.linux
def test_new_files_are_as_private_as_the_inputs(tmp_path, model, weights, expected):
    source = save_with_weights(tmp_path / "in" / "model.onnx")
    source.chmod(model)
    source.with_name("w.bin").chmod(weights)
    lower(source, tmp_path / "out.onnx", umask=0o022)
    written = (tmp_path / "out.onnx", tmp_path / "out.onnx.data")
    assert tuple(path.stat().st_mode & 0o777 for path in written) == expected


@pytest.mark.linux
def test_weights_are_as_private_as_the_replaced_model(paths):
    source, output = paths
    output.chmod(0o600)
    lower(source, output, umask=0o022)
    assert [path.stat().st_mode & 0o777 for path in output.parent.iterdir()] == [0o600, 0o600]


@pytest.mark.parametrize(
    "link", [pytest.param("symlink_to", marks=pytest.mark.linux), "hardlink_to"]
)
def test_a_link_is_replaced_and_not_written_through(tmp_path, link):
    source = save(sample(), tmp_path / "model.onnx")
    getattr(tmp_path / "out.onnx", link)(source)
    lower(source, tmp_path / "out.onnx")
    assert source.read_bytes() == sample().SerializeToString()
    assert_lowered_sample(tmp_path / "out.onnx")


def test_check_writes_nothing(paths, tmp_path):
    before = contents_of(tmp_path)
    assert run("check", paths[0], cwd=tmp_path).returncode == 0
    assert contents_of(tmp_path) == before
