"""Models as they come: each of these lowers, and keeps what is not Cleave's business."""

import os
import threading

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import cleave
from files.support import (
    assert_lowered_sample,
    contents_of,
    field,
    lower,
    make_external,
    run,
    sample,
    save,
    save_with_weights,
    varint,
    weights,
)
from lower.harness import ops_of, parse


@pytest.fixture
def lowered(tmp_path):
    def to_file(model):
        lower(save(model, tmp_path / "in.onnx"), tmp_path / "out.onnx")
        return tmp_path / "out.onnx"

    return to_file


def test_spaces_and_other_scripts(tmp_path):
    model = sample()
    names = {"x": "вход 1", "pieces": "片 段", "piece": 'é/"\\\n', "w": "🏋 weights"}
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    model.graph.input[0].name, model.graph.initializer[1].name = names["x"], names["w"]
    folder = tmp_path / "my モデル"
    save(make_external(model.graph.initializer[1], location="重み 1.bin"), folder / "重み 1.bin")
    report = lower(save(model, folder / "a ü.onnx"), tmp_path / "out ü.onnx")
    assert [sequence["name"] for sequence in report["sequences"]] == ["片 段"]
    assert_lowered_sample(tmp_path / "out ü.onnx")
    assert onnx.load(tmp_path / "out ü.onnx").graph.input == model.graph.input


@pytest.mark.linux
def test_path_that_is_not_utf8(tmp_path):
    path = save(sample(), tmp_path / os.fsdecode(b"caf\xe9.onnx"))
    cleave.lower(path, path)
    assert_lowered_sample(path.rename(tmp_path / "out.onnx"))


def test_domain_spelled_out(lowered):
    model = sample()
    model.opset_import[0].domain = "ai.onnx"
    for node in model.graph.node:
        node.domain = "ai.onnx"
    assert_lowered_sample(lowered(model))


def test_nodes_out_of_order(lowered):
    model = sample()
    model.graph.node.reverse()
    path = lowered(model)
    onnx.checker.check_model(path)
    assert_lowered_sample(path)


def sizes_tensor(**fields):
    return TensorProto(**{"name": "sizes", "dims": [2], "data_type": TensorProto.INT64, **fields})


SIZES = {
    "raw int32": sizes_tensor(
        data_type=TensorProto.INT32, raw_data=np.array([2, 4], np.int32).tobytes()
    ),
    "int64_data": sizes_tensor(int64_data=[2, 4]),
    "int32_data": sizes_tensor(data_type=TensorProto.INT32, int32_data=[2, 4]),
    "external": sizes_tensor(
        data_location=TensorProto.EXTERNAL,
        external_data=[{"key": "location", "value": "sizes.bin"}, {"key": "offset", "value": "8"}],
    ),
}


@pytest.mark.parametrize("as_node", [False, True])
@pytest.mark.parametrize("encoding", SIZES)
def test_tensor_encodings(lowered, tmp_path, encoding, as_node):
    save(np.array([9, 2, 4, 9]).tobytes(), tmp_path / "sizes.bin")
    model = sample()
    del model.graph.initializer[0]
    if as_node:
        model.graph.node.append(helper.make_node("Constant", [], ["sizes"], value=SIZES[encoding]))
    else:
        model.graph.initializer.append(SIZES[encoding])
    path = lowered(model)
    assert ops_of(onnx.load(path)) == ["Split", "MatMul"]
    assert_lowered_sample(path)


def test_constants_as_attributes(lowered):
    model = sample()
    del model.graph.initializer[0], model.graph.node[1]
    model.graph.node.append(helper.make_node("Constant", [], ["sizes"], value_ints=[2, 4]))
    model.graph.node.append(helper.make_node("Constant", [], ["last"], value_int=-1))
    path = lowered(model)
    assert ops_of(onnx.load(path)) == ["Split", "MatMul"]
    assert_lowered_sample(path)


def test_sparse_constants(lowered):
    model = sample()
    sizes, w = (numpy_helper.to_array(tensor) for tensor in model.graph.initializer)
    del model.graph.initializer[:]
    for name, dense in {"sizes": sizes, "w": w}.items():
        indices = np.flatnonzero(dense)
        values = numpy_helper.from_array(dense.ravel()[indices], name)
        sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(indices), dense.shape)
        model.graph.node.append(helper.make_node("Constant", [], [name], sparse_value=sparse))
    assert_lowered_sample(lowered(model))


@pytest.mark.parametrize("is_packed", [False, True])
def test_packed_and_unpacked_lists(lowered, is_packed):
    def integers(number, values):
        if is_packed:
            return field(number, b"".join(map(varint, values)))
        return b"".join(field(number, value) for value in values)

    model = sample()
    del model.graph.initializer[0]
    graph = model.graph.SerializeToString()
    model.ClearField("graph")
    # Two Constant nodes, `front` as a tensor and `back` as an attribute, make up `sizes`.
    tensor = integers(1, [1]) + field(2, TensorProto.INT64) + integers(7, [2])
    for name, attribute in {
        b"front": field(1, b"value") + field(5, tensor) + field(20, onnx.AttributeProto.TENSOR),
        b"back": field(1, b"value_ints") + integers(8, [4]) + field(20, onnx.AttributeProto.INTS),
    }.items():
        graph += field(1, field(5, attribute) + field(4, b"Constant") + field(2, name))
    join = helper.make_node("Concat", ["front", "back"], ["sizes"], axis=0)
    graph += field(1, join.SerializeToString())
    path = lowered(model.SerializeToString() + field(7, graph))
    assert ops_of(onnx.load(path)) == ["Split", "MatMul"]
    assert_lowered_sample(path)


def test_newer_versions_and_custom_domains(lowered):
    model = parse(
        """main (float[2, 6] x) => (float[6] y) {
            fancy = FutureOperator <mode = "new"> (x, novel)
            rows = SplitToSequence <keepdims = 0> (x)
            first = Constant <value_int = 0> ()
            row = SequenceAt (rows, first)
            y = custom.SequenceAt <scale = 0.5> (row, fancy)
        }""",
        opset=99,
        ir_version=99,
    )
    model.graph.initializer.append(TensorProto(name="novel", data_type=99, dims=[7], raw_data=b"?"))
    result = onnx.load(lowered(model))
    assert (result.ir_version, result.opset_import) == (99, model.opset_import)
    assert ops_of(result) == ["FutureOperator", "Split", "Squeeze", "SequenceAt"]
    assert (result.graph.node[0], result.graph.node[-1]) == (
        model.graph.node[0],
        model.graph.node[-1],
    )
    assert result.graph.initializer == model.graph.initializer


def test_metadata_and_unknown_fields_are_kept(lowered):
    model = sample()
    graph = model.graph
    graph.node[-1].op_type = "Gemm"
    graph.node[-1].attribute.append(helper.make_attribute("alpha", 1.0, doc_string="scale"))
    graph.quantization_annotation.add(tensor_name="w")
    graph.input[0].type.denotation = "IMAGE"
    model.producer_name, model.model_version, model.domain = "someone", 7, "org.example"
    model.functions.append(
        parse("""main () => () {}
        <domain: "local", opset_import: ["": 18]> unused (a) => (b) { b = Neg (a) }""").functions[0]
    )

    def parts(of):
        main = of.graph
        return [
            of,
            main,
            main.node[-1],
            main.input[0],
            main.output[0],
            main.initializer[-1],
            *of.functions,
        ]

    fixed_width = varint(998 << 3 | 5) + bytes(4) + varint(999 << 3 | 1) + bytes(8)
    for index, part in enumerate(parts(model)):
        part.doc_string = f"about {index}"
        part.metadata_props.add(key="index", value=str(index))
        part.MergeFromString(field(996, index) + field(997, b"from the future") + fixed_width)
    graph.node[-1].attribute[0].MergeFromString(field(997, b"in an attribute"))

    path = lowered(model)
    assert_lowered_sample(path)
    result = onnx.load(path)
    for both in (model, result):
        del both.graph.node[:-1], both.graph.initializer[:-1]
    assert result.SerializeToString() == model.SerializeToString()


def test_fields_are_written_in_their_numbers_order(tmp_path):
    """As protobuf itself writes them; OpenVINO recognises no other order."""
    model = sample()
    graph = model.graph
    graph.node[-1].op_type = "Gemm"
    graph.node[-1].attribute.append(helper.make_attribute("alpha", 1.0, doc_string="scale"))
    values, indices = (numpy_helper.from_array(np.array([0]), name) for name in ("sparse", ""))
    graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [3]))
    graph.initializer.append(numpy_helper.from_array(weights(), "last of all"))
    model.functions.append(helper.make_function("f", "f", ["a"], ["b"], [], model.opset_import))
    model.functions[0].node.append(helper.make_node("Neg", ["a"], ["b"], doc_string="negates"))
    for part in (model, graph, graph.node[-1], graph.input[0], *graph.initializer):
        part.doc_string = "about it"
        part.metadata_props.add(key="key", value="value")
    save(make_external(graph.initializer[1], location="w.bin"), tmp_path / "in" / "w.bin")
    version = field(1, model.ir_version)
    model.ClearField("ir_version")
    source = save(model.SerializeToString() + version, tmp_path / "in" / "model.onnx")
    lower(source, tmp_path / "out.onnx")
    written = (tmp_path / "out.onnx").read_bytes()
    assert written == onnx.load_model_from_string(written).SerializeToString()


def test_model_without_sequences_is_saved_byte_for_byte(lowered):
    unordered = parse(
        "main (float[2] x) => (float[2] y) { y = Relu (t) t = Neg (x) dead = Abs (x) }"
    )
    encoded = field(997, b"first") + unordered.SerializeToString()
    assert lowered(encoded).read_bytes() == encoded


def test_read_only_input_folder(tmp_path):
    source = save_with_weights(tmp_path / "in" / "model.onnx")
    for path in (*source.parent.iterdir(), source.parent):
        path.chmod(0o555)
    # Root may write there all the same, so look for traces too.
    before = contents_of(source.parent), source.parent.stat().st_mtime_ns
    lower(source, tmp_path / "out.onnx")
    assert (contents_of(source.parent), source.parent.stat().st_mtime_ns) == before
    assert_lowered_sample(tmp_path / "out.onnx")


def test_relative_paths(tmp_path):
    save_with_weights(tmp_path / "model.onnx")
    lower("model.onnx", "out.onnx", cwd=tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"model.onnx", "w.bin", "out.onnx"}
    assert_lowered_sample(tmp_path / "out.onnx")


@pytest.mark.parametrize("output", ["/dev/stdout", "/dev/fd/1"])
@pytest.mark.linux
def test_standard_input_and_output(tmp_path, output):
    done = run("lower", "/dev/stdin", "-o", output, input=sample().SerializeToString())
    assert b"SplitToSequence" in done.stderr
    assert_lowered_sample(save(done.stdout, tmp_path / "out.onnx"))


@pytest.mark.parametrize(
    "words", ["-o /dev/stdout >&-", "-o /dev/fd/3", "-o out.onnx --target qnn --rest /dev/fd/4"]
)
@pytest.mark.linux
def test_a_closed_descriptor_is_not_taken_for_another_file(tmp_path, words):
    source = save(sample(), tmp_path / "model.onnx")
    before = contents_of(tmp_path)
    done = run("lower", source, under=["sh", "-c", f'"$@" {words}', "sh"], cwd=tmp_path)
    assert (done.returncode, b"[file.unwritable]" in done.stderr) == (2, True)
    assert contents_of(tmp_path) == before


def test_an_empty_output_path_is_refused(tmp_path):
    done = run("lower", save(sample(), tmp_path / "model.onnx"), "-o", "", cwd=tmp_path)
    assert (done.returncode, [path.name for path in tmp_path.iterdir()]) == (2, ["model.onnx"])


@pytest.mark.linux
def test_named_pipes(tmp_path):
    source, sink = tmp_path / "source", tmp_path / "sink"
    os.mkfifo(source)
    os.mkfifo(sink)

    def feed_and_drain():
        save(sample(), source)
        save(sink.read_bytes(), tmp_path / "out.onnx")

    other_end = threading.Thread(target=feed_and_drain, daemon=True)
    other_end.start()
    lower(source, sink, timeout=60)
    other_end.join()
    assert sink.is_fifo()
    assert_lowered_sample(tmp_path / "out.onnx")
