"""The shapes that Cleave infers, against those that onnxruntime produces and ONNX expects.

Each output is sent through a sequence, so that the lowered model declares what was inferred.
"""

import itertools
from dataclasses import replace
from random import Random

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import cleave
from lower.harness import parse, session, shape_of
from lower.nodes.cases import node_test_cases
from lower.nodes.generators import GENERATORS, case, integers, ones
from lower.nodes.probes import claims, wrong_claims
from node_tests import all_node_tests


def probe_for(test, is_symbolic):
    model = onnx.ModelProto()
    model.CopyFrom(test.model)
    graph, feed = model.graph, {}
    for index, (port, value) in enumerate(
        list(zip(graph.input, test.data_sets[0][0], strict=True))
    ):
        value = np.asarray(value)
        if index > 0 and value.ndim <= 1 and value.size <= 8:
            graph.initializer.append(numpy_helper.from_array(value, port.name))
            graph.input.remove(port)
            continue
        feed[port.name] = value
        for dim, extent in zip(port.type.tensor_type.shape.dim, value.shape, strict=True):
            if is_symbolic and extent > 1:
                dim.dim_param = str(extent) + "_long"
    del graph.value_info[:]
    for port in graph.output:
        port.type.tensor_type.ClearField("shape")
    return model, feed


def declared_shapes(model):
    graph = model.graph
    if all(opset.domain for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid("", 18))
    graph.initializer.append(numpy_helper.from_array(np.array(0), "probe/zero"))
    for port in graph.output:
        graph.node.append(helper.make_node("SequenceConstruct", [port.name], [f"{port.name}/list"]))
        graph.node.append(
            helper.make_node(
                "SequenceAt", [f"{port.name}/list", "probe/zero"], [f"{port.name}/out"]
            )
        )
        port.name += "/out"
    ports = cleave.lower(model).model.graph.output
    return [shape_of(port) if port.type.tensor_type.HasField("shape") else None for port in ports]


@pytest.mark.parametrize(("is_symbolic", "fewest_known"), [(False, 1400), (True, 1100)])
def test_inferred_shapes(is_symbolic, fewest_known):
    known, wrong = 0, []
    for test in all_node_tests():
        ports = [*test.model.graph.input, *test.model.graph.output]
        values = test.data_sets[0][0]
        if not all(p.type.HasField("tensor_type") for p in ports) or any(
            isinstance(v, onnx.TensorProto) for v in values
        ):
            continue
        model, feed = probe_for(test, is_symbolic)
        try:
            results = session(model).run(None, feed)
        except Exception:
            continue  # onnxruntime lacks the operator, or this type for it.
        for claim, result in zip(declared_shapes(model), results, strict=True):
            extents = [
                int(str(dim).removesuffix("_long")) if dim != "" else None for dim in claim or []
            ]
            known += claim is not None and None not in extents
            fits = len(extents) == result.ndim and all(
                e in (None, n) for e, n in zip(extents, result.shape, strict=True)
            )
            if claim is not None and not fits:
                wrong.append((test.name, claim, result.shape))
    assert wrong == []
    assert known >= fewest_known


NEWEST_OPSET = onnx.defs.onnx_opset_version()
# Operators that ONNX has no test of, with the shape that their specification gives.
UNTESTED = [
    (case("GlobalLpPool", [ones(2, 3, 4, 5)]), (2, 3, 1, 1)),
    (case("MaxRoiPool", [ones(2, 3, 9, 9), ones(4, 5)], pooled_shape=[6, 7]), (4, 3, 6, 7)),
    (case("Multinomial", [ones(2, 3)], sample_size=5), (2, 5)),
    (case("RandomNormal", [], shape=[2, 3]), (2, 3)),
    (case("RandomUniform", [], shape=[2, 3]), (2, 3)),
    (case("RandomNormalLike", [ones(2, 3)]), (2, 3)),
    (case("RandomUniformLike", [ones(2, 3)]), (2, 3)),
]


def test_each_standard_operator_has_a_rule_that_agrees_with_onnx():
    """After an upgrade of onnx, read the new operator versions and then raise kNewestOpset."""
    ruled, wrong = set(), []
    for each, outputs in node_test_cases():
        claimed = list(claims(each, is_symbolic=False))
        wrong += [(each, fault) for fault in wrong_claims(claimed, outputs)]
        newest = next(claims(replace(each, opset=NEWEST_OPSET), is_symbolic=False))
        if newest[1] is not None:
            ruled.add(each.node.op_type)
    for each, shape in UNTESTED:
        assert next(claims(replace(each, opset=NEWEST_OPSET), False))[1] == list(shape)
        ruled.add(each.node.op_type)
    assert wrong == []
    standard = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    lowered = {op for op in standard if "Sequence" in op or "Optional" in op} - {"ReverseSequence"}
    assert standard - lowered - ruled == {"If", "Loop", "Scan"}


def test_a_newer_opset_gives_no_facts():
    one_of_each = {each.node.op_type: each for each, _ in node_test_cases()}
    newer = [replace(each, opset=NEWEST_OPSET + 1) for each in one_of_each.values()]
    known = [each.node.op_type for each in newer if next(claims(each, False)) != (0, None)]
    assert known == ["Constant"]


@pytest.mark.parametrize(("opset", "shape"), [(28, None), (29, [2, 3, 5])])
def test_gemm_takes_any_rank_from_opset_29(opset, shape):
    gemm = case("Gemm", [ones(2, 3, 4), ones(4, 5)], version=opset)
    assert next(claims(gemm, is_symbolic=False))[1] == shape


@pytest.mark.parametrize("generate", GENERATORS)
def test_random_nodes(generate):
    random, ran, known = Random(0), 0, 0
    for _ in range(300):
        each = generate(random)
        if (results := each.run()) is None:
            continue
        static = list(claims(each, is_symbolic=False))
        assert wrong_claims(static, results) == [], each
        assert wrong_claims(claims(each, is_symbolic=True), results) == [], each
        ran += 1
        known += static[0][1] == list(results[0].shape)
    assert ran >= 150
    assert known >= 0.6 * ran


def reshaping(before, after):
    """A Reshape between two shapes whose entries are numbers, or products of a, b and c."""
    lines = [f"{name} = Shape<start={i}, end={i + 1}>(sizes)" for i, name in enumerate("abc")]
    for side, entries in (("before", before), ("after", after)):
        for i, entry in enumerate(entries):
            if isinstance(entry, int):
                lines.append(f"{side}{i} = Constant<value_ints=[{entry}]>()")
            else:
                op = "Mul" if len(entry) == 2 else "Identity"
                lines.append(f"{side}{i} = {op}({', '.join(entry)})")
        names = ", ".join(f"{side}{i}" for i in range(len(entries)))
        lines.append(f"{side} = Concat<axis=0>({names})")
    lines += ["x = ConstantOfShape(before)", "y = Reshape(x, after)"]
    model = parse(f"g (float[a, b, c] sizes) => (float[?] y) {{ {' '.join(lines)} }}")
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return model


def test_reshape_with_extents_that_may_be_zero():
    random, ran = Random(0), 0
    for _ in range(150):
        before = random.choice([["a", "b", 4], ["ab", 4], ["ab", "c"], ["a", "b", "c"], ["a", 2]])
        atoms = [
            atom for entry in before for atom in (entry if isinstance(entry, str) else [entry])
        ]
        after = [
            random.choice([atom] * 5 + [-1, 0, "c", "ab"])
            for atom in random.sample(atoms, len(atoms))
        ]
        model = reshaping(before, after)
        try:
            loaded = session(model)
        except Exception:
            continue
        (claim,) = declared_shapes(model)
        for sizes in itertools.product(range(3), repeat=3):
            try:
                (y,) = loaded.run(None, {"sizes": ones(*sizes)})
            except Exception:
                continue
            ran += 1
            values = dict(zip("abc", sizes, strict=True))
            for dim, extent in zip(claim or [""] * y.ndim, y.shape, strict=True):
                assert values.get(dim, dim) in ("", extent), (before, after, sizes, claim)
    assert ran >= 1000


@pytest.mark.parametrize(
    ("before", "after", "shape"),
    [
        (["a", "b", 8], ["a", "b", 2, 4], ["a", "b", 2, 4]),
        (["a", "b", 8], ["a", "b", -1, 4], ["a", "b", 2, 4]),
        (["a", "b", 8], ["a", -1, 2, 4], ["a", "b", 2, 4]),
        (["a", 2, "b"], ["a", "b", 2], ["a", "", 2]),
        (["a", 8], [2, "a", 4], [2, "a", 4]),
        (["ab", 4], ["a", "b", 4], ["a", "", 4]),
    ],
)
def test_reshape_keeps_the_extents_that_no_zero_can_change(before, after, shape):
    assert declared_shapes(reshaping(before, after)) == [shape]


@pytest.mark.parametrize(
    ("each", "shape"),
    [
        (case("Resize", [ones(1, 1, 3, 5), None, np.float32([1, 1, 1, 2])]), [1, 1, None, None]),
        (case("Einsum", [ones(2, 3, 4), ones(4, 5)], equation="...ij,jk"), [2, 3, 5]),
        (case("Concat", [ones(2, 3), ones(4, 3)], axis=0), [None, None]),
        (case("ReduceSum", [ones(2, 3), integers([-1])]), [2, 1]),
    ],
)
def test_symbolic_extents(each, shape):
    assert next(claims(each, is_symbolic=True))[1] == shape
