"""With the plug-in, onnxruntime gives the bits it gives without. Its profile says who ran what."""

import ctypes
import json
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, product
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import helper

import cleave
import cleave.ort
from kernel_cases import CASES, assert_same_bits, random_bits
from node_tests import split_node_tests

X = np.arange(24, dtype=np.float32).reshape(4, 6)


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Profiles are written to the working directory.


def parse(graph, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> g {graph}')


def options(profile=False, spinning=False):
    settings = onnxruntime.SessionOptions()
    settings.enable_profiling = profile
    settings.profile_file_prefix = str(uuid.uuid4())
    settings.intra_op_num_threads = 2
    settings.add_session_config_entry("session.intra_op.allow_spinning", str(int(spinning)))
    settings.log_severity_level = 4
    return settings


def operators_run(session):
    """The operators in the profile, in order. "Cleave" stands for a node of our provider."""
    events = json.loads(Path(session.end_profiling()).read_text())
    return [
        "Cleave" if event["args"]["provider"] == cleave.ort.PROVIDER else event["args"]["op_name"]
        for event in events
        if event["name"].endswith("_kernel_time")
    ]


def compare_with_stock(model, *feeds):
    """Returns the operators that each run had, with the plug-in and without."""
    ours = cleave.ort.session(model, options(profile=True))
    stock = onnxruntime.InferenceSession(model.SerializeToString(), options(profile=True))
    for feed in feeds:
        assert_same_bits(ours.run(None, feed), stock.run(None, feed))
    return operators_run(ours), operators_run(stock)


@pytest.mark.parametrize(
    "test", [t for t in split_node_tests() if "sequence" not in t.name], ids=lambda t: t.name
)
def test_onnx_node_tests(test):
    [(inputs, expected)] = test.data_sets
    feed = dict(zip([value.name for value in test.model.graph.input], inputs, strict=True))
    assert_same_bits(cleave.ort.session(test.model).run(None, feed), expected)
    assert compare_with_stock(test.model, feed)[0] == ["Cleave"]


def test_conformance():
    """Through bound memory, since `run` cannot return bfloat16."""
    for case in CASES:
        if case.dtype.startswith("complex"):  # onnxruntime loads no model that has such a tensor.
            continue
        x = case.input()
        element = helper.np_dtype_to_tensor_dtype(x.dtype)
        out = {f"y{i}": np.zeros_like(piece) for i, piece in enumerate(case.expected(x))}
        graph = helper.make_graph(
            [helper.make_node("Split", ["x", "sizes"], list(out), axis=case.axis)],
            "g",
            [helper.make_tensor_value_info("x", element, x.shape)],
            [helper.make_tensor_value_info(name, element, None) for name in out],
            [onnx.numpy_helper.from_array(np.array(case.sizes), "sizes")],
        )
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
        session = cleave.ort.session(model, options(profile=True))
        binding = session.io_binding()
        binding.bind_input("x", "cpu", 0, element, x.shape, x.ctypes.data)
        for name, piece in out.items():
            binding.bind_output(name, "cpu", 0, element, piece.shape, piece.ctypes.data)
        session.run_with_iobinding(binding)
        assert_same_bits(list(out.values()), case.expected(x))
        assert operators_run(session) == ["Cleave"], case


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (7, "Split <axis = 1, split = [1, 5]> (x)"),
        (11, "Split <axis = -1, split = [0, 6]> (x)"),
        (11, "Split (x)"),
        (13, "Split <axis = 1> (x)"),
        (18, "Split <axis = 1, num_outputs = 2> (x)"),
    ],
)
def test_each_form_of_split(opset, node):
    model = parse(f"(float[n, m] x) => (float[?, ?] a, float[?, ?] b) {{ a, b = {node} }}", opset)
    assert compare_with_stock(model, {"x": X})[0] == ["Cleave"]


RUN_TIME_SIZES = """(float[n, m] x, int64[k] sizes) => (float[?, ?] a, float[?, ?] b) {
    [cut] a, b = Split <axis = 1> (x, sizes)
}"""


def test_shapes_and_sizes_change_between_runs():
    feeds = [
        {"x": random_bits("float32", shape), "sizes": np.array(sizes, np.int64)}
        for shape, sizes in [((4, 6), [1, 5]), ((90000, 3), [2, 1]), ((0, 2), [2, 0]), ((3, 4), [])]
    ]
    assert compare_with_stock(parse(RUN_TIME_SIZES), *feeds)[0] == ["Cleave"] * 4


def test_runs_that_repeat_and_nearly_repeat():
    runs = [((4, 6), [1, 5]), ((4, 6), [5, 1]), ((4, 6), []), ((6, 6), [1, 5]), ((6, 4), [1, 3])]
    session = cleave.ort.session(parse(RUN_TIME_SIZES), options())
    for index, (shape, sizes) in enumerate(chain(*product(runs, runs))):
        x = np.arange(index, index + np.prod(shape), dtype=np.float32).reshape(shape)
        pieces = session.run(None, {"x": x, "sizes": np.array(sizes, np.int64)})
        assert_same_bits(pieces, np.split(x, sizes[:1] or 2, axis=1))


@pytest.mark.parametrize("spinning", [False, True])
def test_each_way_of_sharing_a_copy_among_threads(spinning):
    session = cleave.ort.session(parse(RUN_TIME_SIZES), options(spinning=spinning))
    for rows in (12_000, 25_000, 90_000, 400_000):
        x = random_bits("float32", (rows, 3))
        pieces = session.run(None, {"x": x, "sizes": np.array([2, 1])})
        assert_same_bits(pieces, np.split(x, [2], axis=1))


def test_concurrent_runs():
    session = cleave.ort.session(parse(RUN_TIME_SIZES), options())

    def run(width):
        x = random_bits("float32", (5000, width + 2))
        pieces = session.run(None, {"x": x, "sizes": np.array([width, 2])})
        assert_same_bits(pieces, np.split(x, [width], axis=1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, [*range(24), *[0, 1, 2] * 8]))


def test_an_error_says_what_why_and_how_and_the_session_survives():
    session = cleave.ort.session(parse(RUN_TIME_SIZES), options())
    with pytest.raises(Exception, match=r"(?s)add up to 5.*sum-mismatch.*node: cut.*why:.*how:"):
        session.run(None, {"x": X, "sizes": np.array([2, 3])})
    assert session.run(None, {"x": X, "sizes": np.array([2, 4])})[1].shape == (4, 4)


def test_unread_outputs_and_neighbours():
    model = parse("""(float[4, 6] x) => (float[4, 2] y) {
        n = Neg (x)
        a, unread, c = Split <axis = 1, num_outputs = 3> (n)
        y = Sub (c, a)
    }""")
    assert compare_with_stock(model, {"x": X})[0] == ["Neg", "Cleave", "Sub"]


def test_an_optimized_model_can_be_saved():
    settings = options()
    settings.optimized_model_filepath = "saved.onnx"
    cleave.ort.session(parse(RUN_TIME_SIZES), settings)
    assert [node.op_type for node in onnx.load("saved.onnx").graph.node] == ["Split"]


def test_inside_subgraphs():
    model = parse("""(float[4, 6] x, bool c) => (float[?, ?] y) {
        y = If (c) <
            then_branch = t () => (float[?, ?] b) { a, b = Split <num_outputs = 2> (x) },
            else_branch = e () => (float[?, ?] d) {
                last = Constant <value = int64 {-1}> ()
                s = SplitToSequence <axis = 1> (x)
                d = SequenceAt (s, last)
            }>
    }""")
    ours, _ = compare_with_stock(model, *({"x": X, "c": np.array(c)} for c in (True, False)))
    assert sorted(ours) == ["Cleave", "Cleave", "If", "If"]


def sequence_model(split, keepdims):
    value = {None: "", "scalar": "int64 split,", "list": "int32[k] split,"}[split]
    model = parse(f"""(float[n, m] x, {value} int32 i) => (float a, float b, float c)
        <int64 last = {{-1}}> {{
        s = SplitToSequence <axis = 1, keepdims = {keepdims}> (x{", split" if split else ""})
        a = SequenceAt (s, last)
        b = SequenceAt (s, i)
        c = SequenceAt (s, i)
    }}""")
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return model


@pytest.mark.parametrize(
    ("split", "keepdims"),
    [
        *((split, keepdims) for split in (None, 1, [1] * 6, [2, 0, 4], []) for keepdims in (0, 1)),
        (4, 1),
    ],
)
def test_sequences_are_fused_with_onnxruntimes_keepdims(split, keepdims):
    kind = {type(None): None, int: "scalar", list: "list"}[type(split)]
    given = {"split": np.array(split, np.int32 if kind == "list" else np.int64)} if kind else {}
    feeds = [{"x": X, "i": np.array(i, np.int32), **given} for i in (0, 1, -2, 1)]
    assert compare_with_stock(sequence_model(kind, keepdims), *feeds)[0] == ["Cleave"] * 4


@pytest.mark.parametrize(
    ("chunk", "position", "code"),
    [(1, 6, "ort.bad-position"), (1, -7, "ort.bad-position"), (2, 0, "ort.keepdims")],
)
def test_sequences_fail_where_onnxruntime_does(chunk, position, code):
    model = sequence_model("scalar", keepdims=0)
    feed = {"x": X, "split": np.array(chunk), "i": np.array(position, np.int32)}
    with pytest.raises(Exception, match="Sequence"):
        onnxruntime.InferenceSession(model.SerializeToString(), options()).run(None, feed)
    with pytest.raises(Exception, match=code):
        cleave.ort.session(model, options()).run(None, feed)


LEFT_ALONE = {
    "another reader": """(float[4, 6] x) => (float[1, 6] y, float[4, 6] z) <int64 i = {0}> {
        s = SplitToSequence (x)
        y = SequenceAt (s, i)
        z = ConcatFromSequence <axis = 0> (s)
    }""",
    "position from a piece": """(float[4, 6] x) => (float[1, 6] y) <int64 i = {0}> {
        s = SplitToSequence (x)
        first = SequenceAt (s, i)
        least = ReduceMin <keepdims = 0> (first)
        j = Cast <to = 7> (least)
        y = SequenceAt (s, j)
    }""",
    "strings": """(float[4, 6] x) => (float[2, 6] y) {
        text = Cast <to = 8> (x)
        a, b = Split <num_outputs = 2> (text)
        y = Cast <to = 1> (b)
    }""",
    "quantized": """(float[4, 6] x) => (uint8[2, 6] y, uint8[2, 6] z)
        <float scale = {0.5}, uint8 zero = {3}> {
        bytes = Cast <to = 2> (x)
        real = DequantizeLinear (bytes, scale, zero)
        a, b = Split <num_outputs = 2> (real)
        y = QuantizeLinear (a, scale, zero)
        z = QuantizeLinear (b, scale, zero)
    }""",
    "GPT-2 projection": """(float[4, 6] x) => (float[1, 4, 2] q, float[1, 4, 2] k, float[1, 4, 2] v)
        <int64[3] shape = {1, 4, 6}> {
        w = Gemm <transA = 1> (x, x)
        projected = Gemm (x, w)
        batched = Reshape (projected, shape)
        q, k, v = Split <axis = 2, num_outputs = 3> (batched)
    }""",
    "float16 computed in float32": """(float[4, 6] x) => (float16[2, 6] y) {
        half = Cast <to = 10> (x)
        sine = Sin (half)
        a, b = Split <num_outputs = 2> (sine)
        y = Div (a, b)
    }""",
}


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_nodes_that_onnxruntime_keeps(name):
    ours, stock = compare_with_stock(parse(LEFT_ALONE[name]), {"x": X})
    assert ours == stock


def test_options_can_be_reused_and_paths_are_taken():
    onnx.save(parse(RUN_TIME_SIZES), "model.onnx")
    shared = options()
    for model in ("model.onnx", Path("model.onnx"), Path("model.onnx").read_bytes()):
        assert cleave.ort.session(model, shared).get_providers()[0] == cleave.ort.PROVIDER
    assert shared.has_providers() == (
        cleave.ort.PROVIDER not in onnxruntime.get_available_providers()
    )


def test_an_old_or_missing_onnxruntime_is_refused(monkeypatch):
    monkeypatch.setattr(onnxruntime, "__version__", "1.9.0")
    with pytest.raises(cleave.Error, match=r"onnxruntime 1\.9\.0 \[ort.too-old\]"):
        cleave.ort.session(b"")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(cleave.Error, match=r"ort\.missing"):
        cleave.ort.session(b"")


def test_the_library_links_no_onnxruntime():
    assert not hasattr(ctypes.CDLL(cleave.ort.library_path()), "OrtGetApiBase")


def test_the_cpp_example():
    graph = "(float[3, 2] x) => (float[3, 1] a, float[3, 1] b) { a, b = Split <axis = 1> (x) }"
    onnx.save(parse(graph, 13), "model.onnx")
    host = Path(__file__).parents[2] / "build/release/ort/tests/example/onnxruntime_example"
    printed = subprocess.check_output([host, cleave.ort.library_path(), "model.onnx"], text=True)
    assert printed == "a: 0 2 4\nb: 1 3 5\n"
