"""A model whose opset is too new for the target gets an older one, if that changes no meaning."""

import numpy as np
import onnx
import pytest

import cleave
from lower.harness import assert_runs, codes_of, floats, ops_of, parse
from lower.programs.kernels import LEVELS, session

X = floats(1, 2, 3, 3) - 4


def model_of(body, opset, result="float"):
    return parse(f"main (float[1, 2, 3, 3] x) => ({result}[?, ?, ?, ?] y) {body}", opset=opset)


def opset_of(model):
    (version,) = (entry.version for entry in model.opset_import if not entry.domain)
    return version


@pytest.mark.parametrize(
    ("opset", "body", "result", "ops"),
    [
        (23, "{ t = Transpose (x) y = Sin (t) }", "float", "Transpose Sin"),
        (24, '{ y = Cast <to = 6, round_mode = "up"> (x) }', "int32", "Cast"),
        (20, '{ y = Gelu <approximate = "none"> (x) }', "float", "Gelu"),
        (
            20,
            '<float[1, 1, 1, 2] at = {0.3, -0.2}> { y = GridSample <mode = "linear"> (x, at) }',
            "float",
            "GridSample",
        ),
        (
            20,
            "<float n = {6}, int64[1] axes = {1}> { t = Greater (x, n) y = ReduceMax (t, axes) }",
            "bool",
            "Greater Cast ReduceMax Cast",
        ),
    ],
)
def test_the_opset_is_lowered_and_the_bits_stay(opset, body, result, ops):
    model = model_of(body, opset, result)
    lowered = cleave.lower(model, target="rknn")
    assert lowered.report.complete
    assert [note.what for note in lowered.report.notes] == [
        f"the opset is lowered from {opset} to 19"
    ]
    assert (opset_of(lowered.model), ops_of(lowered.model)) == (19, ops.split())
    onnx.checker.check_model(lowered.model, full_check=True)
    (y,) = session(model, LEVELS[0]).run(None, {"x": X})
    assert_runs(lowered.model, [({"x": X}, {"y": y})])


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (20, 'Gelu <approximate = "tanh"> (t)'),
        (22, "MaxPool <kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1> (t)"),
        (22, "LpPool <kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1> (t)"),
        (23, "Attention (t, t, t)"),
    ],
)
def test_a_node_that_needs_its_opset_is_reported_or_moved(opset, node):
    model = model_of(f"{{ t = Neg (x) y = {node} }}", opset)
    whole = cleave.lower(model, target="rknn")
    assert (codes_of(whole.report.remaining), opset_of(whole.model)) == (["target.opset"], opset)
    parts = cleave.lower(model, target="rknn", rest=True)
    assert parts.report.complete
    assert (ops_of(parts.model), opset_of(parts.model)) == (["Neg"], 19)
    assert opset_of(parts.rest) == opset
    assert_runs(parts.model, [({"x": X}, {"t": np.negative(X)})])


@pytest.mark.parametrize(
    ("text", "opset"),
    [
        ("(float[2, 2] x) => (float[2, 2] y) { y = Gemm (x, x) }", 19),
        ("(float[2] x, float[2, 2] w) => (float[2] y) { y = Gemm (x, w) }", 29),
        ("(float[2] x) => (float[2] y) { y = Mod <fmod = 1> (x, x) }", 19),
        ("(float[2] x) => (float[2] y) { y = Mod (x, x) }", 29),
        ("(float16[2] x) => (float16[2] y) { y = Gelu (x) }", 29),
    ],
)
def test_only_the_new_forms_of_an_operator_keep_the_opset(text, opset):
    lowered = cleave.lower(parse("main " + text, opset=29), target="rknn").model
    assert opset_of(lowered) == opset
    onnx.checker.check_model(lowered, full_check=True)


def test_no_operator_is_taken_for_older_than_it_is():
    schemas = onnx.defs.get_all_schemas_with_history()
    old = {schema.name for schema in schemas if schema.since_version <= 19}
    for op in {schema.name for schema in schemas if not schema.domain} - old:
        model = model_of(f"{{ y = {op} (x) }}", onnx.defs.onnx_opset_version())
        lowered = cleave.lower(model, target="rknn").model
        assert opset_of(lowered) > 19 or lowered.graph.node[0].domain, op


def test_the_lowered_opset_keeps_its_place_among_the_imports():
    model = parse("main (float[2] x) => (float[2] y) { y = Neg (x) }", opset=21)
    imports = cleave.lower(model, target="rknn").model.opset_import
    assert [(i.domain, i.version) for i in imports] == [("", 19), ("local", 1), ("custom", 1)]


def importing(imports, text):
    return onnx.parser.parse_model(f"<ir_version: 8, opset_import: [{imports}]> main {text}")


@pytest.mark.parametrize("imports", ['"ai.onnx.ml": 3', '"": 0', '"": -1'])
def test_standard_operators_need_a_version(imports):
    model = importing(imports, "() => (seq(float[n]) y) { y = SequenceEmpty () }")
    with pytest.raises(cleave.Error) as refusal:
        cleave.lower(model, flatten_io=True)
    assert refusal.value.code == "model.no-opset"


def test_a_model_without_standard_operators_gets_a_version_with_the_first():
    model = importing('"ai.onnx.ml": 3', "(seq(float[n]) x) => (seq(float[n]) x) {}")
    lowered = cleave.lower(model, flatten_io=True).model
    onnx.checker.check_model(lowered, full_check=True)
    feeds = {"x.data": floats(5), "x.shapes": np.array([[2], [3]])}
    data, shapes = session(lowered, LEVELS[0]).run(None, feeds)
    assert (data.tolist(), shapes.tolist()) == ([0, 1, 2, 3, 4], [[2], [3]])


def test_a_model_that_needs_no_standard_operator_is_given_no_version():
    model = importing(
        '"ai.onnx.ml": 3', "(float[2] x) => (float[2] y) { y = ai.onnx.ml.Binarizer (x) }"
    )
    assert cleave.lower(model).model == model
