"""Verification finds differences, and never passes what it has not compared."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import cleave
from files.support import contents_of, run, sample, save, save_with_weights
from lower.harness import codes_of, floats, parse
from verify.models import ENDLESS, only_problem, unary


def cut_at(first):
    return parse(f"""main (float[1, 8400, 80] x) => (float[1, ?, 80] a, float[1, ?, 80] b)
        <int64[2] sizes = {{{first}, {8400 - first}}}> {{
        a, b = Split <axis = 1> (x, sizes) }}""")


def test_moved_cuts_are_caught(tmp_path):
    done = run(
        "verify",
        save(cut_at(5000), tmp_path / "a.onnx"),
        save(cut_at(4200), tmp_path / "b.onnx"),
        text=True,
    )
    assert done.returncode == 1
    assert (
        "'a' is float32 [1, 5000, 80] in the first model and float32 [1, 4200, 80] in"
        in done.stdout
    )
    assert run("verify", tmp_path / "a.onnx", tmp_path / "a.onnx").returncode == 0


def test_a_difference_names_index_values_and_inputs():
    x = np.float32([[1, 2], [-3, -4]])
    verdict = cleave.verify(
        *(unary(f"y = {op} (x)", "float[n, 2] x", "float[n, 2] y") for op in ("Identity", "Abs")),
        {"x": x},
    )
    problem = only_problem(verdict)
    assert problem.what == "output 'y' at [1, 0] is -3 in the first model and 3 in the second"
    assert "x [2, 2]" in problem.why


def test_sizes_around_a_chunk_are_tried():
    """The models agree on every input of up to 5000 elements."""
    first = unary(
        "s = SplitToSequence (x, chunk) y = SequenceAt (s, zero)",
        constants="int64 chunk = {5000}, int64 zero = {0}",
    )
    assert "x [5001]" in only_problem(cleave.verify(first, unary("y = Identity (x)"))).why


def test_bits_are_compared_unless_a_tolerance_is_given():
    exact = unary("y = Identity (x)")
    near = unary("y = Mul (x, scale)", constants="float scale = {1.00001}")
    assert not cleave.verify(exact, near)
    assert not cleave.verify(exact, near, rtol=1e-6)
    assert cleave.verify(exact, near, rtol=1e-4).exact is False
    assert cleave.verify(exact, near, atol=1e-4)
    assert not cleave.verify(exact, unary("y = Neg (x)"), {"x": np.float32([0])})
    assert cleave.verify(exact, exact, {"x": np.float32([np.nan, 1])})


def test_types_and_interfaces_are_compared():
    same = unary("y = Identity (x)")
    wider = unary("y = Cast <to = 11> (x)", output="double[n] y")
    assert "float64" in only_problem(cleave.verify(same, wider)).what
    renamed = unary("z = Identity (x)", output="float[n] z")
    assert codes_of(cleave.verify(same, renamed).problems) == ["verify.interface"] * 2


FAILING = unary("y = Gather (x, far)", constants="int64[1] far = {100000}")
CRASHING = parse("""main (float[n] x) => (float[?] y) { y, "" = Split <num_outputs = 2> (x) }""")


@pytest.mark.parametrize("original", [FAILING, CRASHING, unary("y = custom.Unknown (x)")])
def test_nothing_ran_is_no_pass(original):
    assert only_problem(cleave.verify(original, original)).code == "verify.nothing-ran"


@pytest.mark.parametrize("second", [FAILING, CRASHING])
def test_a_second_model_that_fails_or_crashes(second):
    assert (
        only_problem(cleave.verify(unary("y = Identity (x)"), second, {"x": floats(4)})).code
        == "verify.fails"
    )


def test_a_model_that_never_ends_is_stopped():
    verdict = cleave.verify(unary("y = Identity (x)"), ENDLESS, {"x": floats(2)}, timeout=1)
    assert "does not finish within 1 s" in only_problem(verdict).why


def test_nothing_is_written_when_results_differ(tmp_path):
    """onnxruntime drops the axis that the spec keeps."""
    model = unary(
        "s = SplitToSequence <keepdims = 0> (x, one) y = SequenceAt (s, one)",
        "float[3, 2] x",
        "float[] y",
        "int64 one = {1}",
    )
    source = save(model, tmp_path / "in.onnx")
    before = contents_of(tmp_path)
    done = run("lower", source, "-o", source, "--verify", "--keepdims", "spec", "--json")
    assert (done.returncode, json.loads(done.stdout)["verdict"]["passed"]) == (1, False)
    assert not cleave.lower(source, source, verify=True, keepdims="spec").report.verdict
    assert contents_of(tmp_path) == before
    assert (
        run("lower", source, "-o", source, "--verify", "--keepdims", "onnxruntime").returncode == 0
    )
    assert contents_of(tmp_path) != before


def test_random_operators_are_seeded_alike():
    model = unary("""s = SplitToSequence (x) t = ConcatFromSequence <axis = 0> (s)
        noise = RandomNormalLike (t) y = Add (t, noise)""")
    assert cleave.lower(model, verify=True).report.verdict.passed
    assert not cleave.verify(model, unary("y = Identity (x)"))


@pytest.mark.parametrize(
    "options", [{}, {"length": {"past": 2}}, {"length": {"past": 2}, "dim": {"n": 3}}]
)
def test_flattened_lists_and_pinned_dimensions(options):
    model = parse(
        """main (seq(float[k, 2]) past, float[n, 2] x) => (seq(float[m, 2]) all) {
        all = SequenceInsert (past, x) }"""
    )
    lowered = cleave.lower(model, flatten_io=True, verify=True, **options)
    assert len(lowered.report.verdict.same) >= 3
    assert cleave.verify(
        model, lowered.model, {"past": [floats(1, 2), floats(4, 2)], "x": floats(3, 2)}
    )
    model.graph.node[0].input.append("front")
    model.graph.initializer.append(numpy_helper.from_array(np.array(0), "front"))
    assert "element 0 of output 'all'" in only_problem(cleave.verify(model, lowered.model)).what


def test_external_weights_behind_links(tmp_path):
    save_with_weights(tmp_path / "blobs" / "model.onnx")
    (tmp_path / "snapshot").mkdir()
    for name in ("model.onnx", "w.bin"):
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{name}")
    linked = tmp_path / "snapshot" / "model.onnx"
    assert run("lower", linked, "-o", tmp_path / "out.onnx", "--verify").returncode == 0
    assert cleave.verify(linked, tmp_path / "out.onnx")
    assert not cleave.verify(linked, sample(fill=1))


X = np.float32([[1, 2, 3], [4, -5, 6]])
PAIR = [unary(f"y = {op} (x)", "float[n, 3] x", "float[n, 3] y") for op in ("Identity", "Abs")]


def save_test_data(path):
    (path / "test_data_set_0").mkdir(parents=True)
    onnx.save_tensor(numpy_helper.from_array(X), path / "test_data_set_0" / "input_0.pb")


@pytest.mark.parametrize(
    "write",
    [
        lambda path: np.savez(path, x=X),
        lambda path: np.savez(path, X),
        lambda path: np.savez_compressed(path, x=X),
        lambda path: np.savez(path, x=np.asfortranarray(X)),
        lambda path: np.savez(path, x=X.astype(">f4")),
        save_test_data,
    ],
)
def test_inputs_as_users_save_them(tmp_path, write):
    path = tmp_path / "my inputs é.npz"
    write(path)
    first, second = (save(model, tmp_path / f"{i} m.onnx") for i, model in enumerate(PAIR))
    done = run("verify", first, second, "--inputs", path, text=True)
    assert "at [1, 1] is -5 in the first model and 5" in done.stdout, done.stderr


def test_strings():
    first = unary("y = Identity (x)", "string[n] x", "string[n] y")
    second = unary("y = Gather (x, order)", "string[n] x", "string[n] y", "int64[2] order = {0, 0}")
    assert "né" in only_problem(cleave.verify(first, second, {"x": np.array(["a", "né"])})).what


def save_with_damaged_list(path):
    np.savez(path, x=X, other=X)
    start, _, end = path.read_bytes().rpartition(b"PK\1\2")
    path.write_bytes(start + b"????" + end)


@pytest.mark.parametrize(
    ("write", "code"),
    [
        (lambda path: np.savez(path, xx=X), "inputs.unknown"),
        (lambda path: path.mkdir(), "inputs.missing"),
        (lambda path: np.savez(path, x=X.astype(np.float64)), "inputs.wrong-type"),
        (lambda path: np.savez(path, x=np.array([{}], object)), "inputs.bad-file"),
        (lambda path: path.write_text("x = 1"), "inputs.bad-file"),
        (save_with_damaged_list, "inputs.bad-file"),
        (lambda path: None, "file.unreadable"),
    ],
)
def test_bad_inputs(tmp_path, write, code):
    write(tmp_path / "in.npz")
    with pytest.raises(cleave.Error) as refusal:
        cleave.verify(*PAIR, tmp_path / "in.npz")
    assert refusal.value.code == code


def test_missing_onnxruntime(tmp_path):
    with pytest.raises(cleave.Error, match="pip install") as refusal:
        cleave.verify(*PAIR, onnxruntime=tmp_path)
    assert refusal.value.code == "verify.no-onnxruntime"


@pytest.mark.parametrize(
    ("option", "number"), [("seed", -1), ("seed", 2**64), ("timeout", 0), ("timeout", 2**31)]
)
def test_a_number_out_of_range(option, number):
    with pytest.raises(cleave.Error, match=f"{option} is {number}") as caught:
        cleave.verify(b"", b"", **{option: number})
    assert caught.value.code == "option.bad-number"
