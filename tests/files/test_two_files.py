"""With --rest, both files are written or neither, each with its own weights."""

import json
import resource

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import cleave
from files.support import X, contents_of, injecting, lower, make_external, refusal, run, save
from lower.harness import ops_of, parse, session

EARLY = np.arange(6 * 500, dtype=np.float32).reshape(6, 500) % 5
LATE = np.arange(50_000, dtype=np.float32)
STATIC = ("--target", "static")


def detector(folder, external=True, fill=0):
    model = parse("""main (float[2, 6] x) => (float[2, n] y) {
        scores = MatMul (x, early)
        found = NonZero (scores)
        y = Gather (late, found) }""")
    stored = b""
    for name, array in {"early": EARLY + fill, "late": LATE + fill}.items():
        model.graph.initializer.append(numpy_helper.from_array(array, name))
        if external:
            place = {"location": "w.bin", "offset": len(stored), "length": array.nbytes}
            stored += make_external(model.graph.initializer[-1], **place)
    if external:
        save(stored, folder / "w.bin")
    return save(model, folder / "in.onnx")


def assert_pair_runs(out, rest, fill=0):
    (scores,) = session(str(out)).run(None, {"x": X})
    (y,) = session(str(rest)).run(None, {"scores": scores})
    np.testing.assert_array_equal(y, (LATE + fill)[np.array(np.nonzero(X @ (EARLY + fill)))])


@pytest.mark.parametrize("folder", [".", "elsewhere"])
def test_each_model_gets_its_own_external_weights(tmp_path, folder):
    source = detector(tmp_path)
    (tmp_path / folder).mkdir(exist_ok=True)
    out, rest = tmp_path / folder / "out.onnx", tmp_path / "rest.onnx"
    report = lower(source, out, *STATIC, "--rest", rest, "--verify")
    assert report["rest"]["engine_share"] == EARLY.nbytes / (EARLY.nbytes + LATE.nbytes)
    assert run("verify", source, out, "--rest", rest).returncode == 0
    (tmp_path / "w.bin").unlink()
    assert out.with_suffix(".onnx.data").read_bytes() == EARLY.tobytes()
    assert rest.with_suffix(".onnx.data").read_bytes() == LATE.tobytes()
    assert_pair_runs(out, rest)


@pytest.mark.linux
def test_weights_that_were_written_for_a_replaced_pair_go(tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    for fill in (0, 1):
        lower(detector(tmp_path, fill=fill), folder / "a", *STATIC, "--rest", folder / "b")
    assert_pair_runs(folder / "a", folder / "b", fill=1)
    assert len(contents_of(folder)) == 4


@pytest.mark.parametrize(("out", "rest"), [("a", "a.data"), ("a.data", "a"), ("in.onnx", "b")])
def test_no_file_takes_the_name_of_another(tmp_path, out, rest):
    lower(detector(tmp_path), tmp_path / "a", *STATIC, "--rest", tmp_path / "b")
    lower(detector(tmp_path, fill=1), tmp_path / out, *STATIC, "--rest", tmp_path / rest)
    assert_pair_runs(tmp_path / out, tmp_path / rest, fill=1)


@pytest.mark.parametrize(
    ("out", "rest", "code"),
    [
        ("out.onnx", "out.onnx", "file.same-output"),
        ("new.onnx", "sub/../new.onnx", "file.same-output"),
        ("out.onnx", "in.onnx", "option.rest"),
        ("out.onnx", "w.bin", "file.is-weights"),
        ("w.bin", "rest.onnx", "file.is-weights"),
        ("out.onnx", "absent/rest.onnx", "file.unwritable"),
        ("out.onnx", "sub", "file.unwritable"),
        ("sub", "rest.onnx", "file.unwritable"),
    ],
)
def test_a_bad_path_leaves_both_as_they_were(tmp_path, out, rest, code):
    source = detector(tmp_path)
    (tmp_path / "sub").mkdir()
    save(b"old", tmp_path / "out.onnx")
    assert refusal(source, tmp_path / out, *STATIC, "--rest", tmp_path / rest)["code"] == code


def test_a_second_run_in_place_keeps_the_rest(tmp_path):
    source, rest = detector(tmp_path), tmp_path / "rest.onnx"
    lower(source, source, *STATIC, "--rest", rest)
    assert refusal(source, source, *STATIC, "--rest", rest)["code"] == "file.has-rest"
    assert_pair_runs(source, rest)


@pytest.mark.linux
def test_a_rest_that_does_not_fit_leaves_no_model(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (LATE.nbytes // 2,) * 2)

    flags = (*STATIC, "--rest", tmp_path / "rest.onnx")
    error = refusal(detector(tmp_path, False), tmp_path / "out.onnx", *flags, preexec_fn=limit)
    assert error["file"].endswith("rest.onnx")


@pytest.mark.parametrize("occurrence", [1, 2, 3, 4])
@pytest.mark.linux
def test_a_rename_that_fails_takes_back_those_before_it(tmp_path, occurrence):
    out, flags = tmp_path / "out.onnx", (*STATIC, "--rest", tmp_path / "rest.onnx")
    lower(detector(tmp_path), out, *flags)
    failing = injecting("error=ENOSPC", "/^rename", occurrence)
    refusal(detector(tmp_path, fill=1), out, *flags, under=failing)
    assert_pair_runs(out, tmp_path / "rest.onnx")


@pytest.mark.linux
def test_either_may_go_to_a_pipe(tmp_path):
    source = detector(tmp_path, external=False)
    done = run("lower", source, "-o", tmp_path / "out.onnx", *STATIC, "--rest", "/dev/stdout")
    assert_pair_runs(tmp_path / "out.onnx", save(done.stdout, tmp_path / "rest.onnx"))
    done = run("lower", source, "-o", "/dev/stdout", *STATIC, "--rest", tmp_path / "no" / "rest")
    assert (done.returncode, done.stdout) == (2, b"")


def test_check_writes_nothing_and_an_idle_engine_is_exit_1(tmp_path):
    source = detector(tmp_path)
    idle = parse("main (float[2] x) => (int64[1, n] y) { y = NonZero (x) }")
    idle = save(idle, tmp_path / "idle.onnx")
    before = contents_of(tmp_path)
    flags = (*STATIC, "--json", "--rest", tmp_path / "rest.onnx")
    done = run("check", source, *flags)
    assert (done.returncode, json.loads(done.stdout)["rest"]["cut"]) == (0, True)
    assert run("check", idle, *flags).returncode == 1
    assert contents_of(tmp_path) == before


def test_python_writes_both_or_asks_for_the_other_path(tmp_path):
    source, out, rest = detector(tmp_path), tmp_path / "out.onnx", tmp_path / "rest.onnx"
    with pytest.raises(TypeError, match="output"):
        cleave.lower(source, target="static", rest=rest)
    with pytest.raises(cleave.Error, match="its rest has none"):
        cleave.lower(source, out, target="static", rest=True)
    lowered = cleave.lower(source, out, target="static", rest=rest)
    assert_pair_runs(out, rest)
    assert ops_of(lowered.rest) == ops_of(onnx.load(rest)) == ["NonZero", "Gather"]
    assert lowered.rest.graph.initializer[0].raw_data == LATE.tobytes()
