"""Small models that describe enormous work are lowered or refused in little time and memory."""

import os

import onnx
import pytest
from onnx import helper

from files.support import field, lower, refusal, save
from lower.harness import ops_of, parse

# Wine alone needs more address space.
CAPPED = [] if "CLEAVE_PROGRAM" in os.environ else ["prlimit", "--cpu=10", f"--as={256 << 20}"]
HUGE = 1 << 40


@pytest.fixture
def lowers(tmp_path):
    def capped(model, *flags):
        return lower(save(model, tmp_path / "in.onnx"), tmp_path / "out.onnx", *flags, under=CAPPED)

    return capped


@pytest.fixture
def refused(tmp_path):
    def capped(model, *flags, under=CAPPED):
        return refusal(
            save(model, tmp_path / "in.onnx"), tmp_path / "out.onnx", *flags, under=under
        )

    return capped


def test_unit_split_of_a_huge_axis(lowers, tmp_path):
    report = lowers(
        parse(f"""
        main (float[{HUGE}, 2] x) => (float[1, 2] y, int64 n) <int64 at = {{-5}}> {{
            rows = SplitToSequence (x)
            y = SequenceAt (rows, at)
            n = SequenceLength (rows)
        }}""")
    )
    assert [sequence["form"] for sequence in report["sequences"]] == ["Slices"]
    assert ops_of(onnx.load(tmp_path / "out.onnx")) == ["Slice"]


@pytest.mark.parametrize(
    "nodes",
    [
        "y = SplitToSequence (x)",
        "s = SplitToSequence <keepdims = 0> (x) y = SequenceErase (s, one)",
        "s = SplitToSequence (x) y = SequenceInsert (s, x, one)",
        """s = SplitToSequence (x)
           y = SequenceMap (s) <body = f (float[1, 2] a) => (float[1, 2] b) { b = Neg (a) }>""",
        "y = SplitToSequence (x, sizes)",
        "y = SequenceInsert (list, x)",
        """e = SequenceEmpty ()
           y = Loop (many, "", e) <body = f (int64 i, bool c, a)
               => (c, b) { b = SequenceInsert (a, x) }>""",
    ],
)
def test_huge_lists(lowers, tmp_path, nodes):
    model = parse(f"""
        main (float[{HUGE}, 2] x, int64[{HUGE}] sizes, seq(float[n, 2]) list) => (seq(float) y)
            <int64 one = {{1}}, int64 many = {{{HUGE}}}> {{ {nodes} }}""")
    model.graph.output[0].type.sequence_type.elem_type.tensor_type.ClearField("shape")
    lowers(model, "--flatten-io")
    assert [port.name for port in onnx.load(tmp_path / "out.onnx").graph.output] == [
        "y.data",
        "y.shapes",
    ]


def test_flattened_ports(lowers, refused):
    model = parse("main (seq(float[2]) list) => (int64 n) { n = SequenceLength (list) }")
    lowers(model, "--flatten-io", "--length", "list=65536")
    assert refused(model, "--flatten-io", "--length", "list=65537")["code"] == "option.bad-length"


def test_huge_rank(lowers):
    lowers(
        parse(f"""
        main (float[{", ".join(["2"] * 20000)}] x) => (float[] y) {{
            s = SplitToSequence (x)
            y = ConcatFromSequence <axis = 1, new_axis = 1> (s)
        }}""")
    )


def nested(op, depth):
    """A list that grows at the bottom of Ifs or Loops, encoded here as protobuf stops at 32."""

    def encode(nodes, inputs, outputs):
        ports = [
            [helper.make_empty_tensor_value_info(name) for name in names]
            for names in (inputs, outputs)
        ]
        return field(1, nodes) + helper.make_graph([], "inner", *ports).SerializeToString()

    def holding(node, **graphs):
        encoded = node.SerializeToString()
        for name, graph in graphs.items():
            encoded += field(
                5, field(1, name.encode()) + field(6, graph) + field(20, onnx.AttributeProto.GRAPH)
            )
        return encoded

    source = (lambda level: f"in{level}") if op == "Loop" else (lambda level: "in0")
    node = holding(helper.make_node("SequenceInsert", [source(depth), "x"], [f"out{depth}"]))
    for level in reversed(range(depth)):
        inner, result = f"out{level + 1}", [f"out{level}"]
        if op == "Loop":
            body = encode(node, [f"i{level}", f"c{level}", source(level + 1)], [f"c{level}", inner])
            node = holding(helper.make_node(op, ["n", "", source(level)], result), body=body)
        else:
            other = encode(holding(helper.make_node("Identity", ["in0"], [inner])), [], [inner])
            node = holding(
                helper.make_node(op, ["c"], result),
                then_branch=encode(node, [], [inner]),
                else_branch=other,
            )
    model = parse("""main (float[2] x, int64 n, bool c) => (float[m] y) {
        in0 = SequenceConstruct (x)
        y = ConcatFromSequence <axis = 0> (out0)
    }""")
    graph = model.graph.SerializeToString() + field(1, node)
    model.ClearField("graph")
    return model.SerializeToString() + field(7, graph)


@pytest.mark.parametrize("op", ["If", "Loop"])
def test_nesting(lowers, refused, op):
    lowers(nested(op, 128))
    assert refused(nested(op, 129))["code"] == "limit.nesting"
    assert refused(nested(op, 3000))["code"] == "limit.nesting"


WITH_LIST = "s = SplitToSequence (a) b = ConcatFromSequence <axis = 0> (s)"


def calls(depth, body, innermost=WITH_LIST):
    """Functions 0 to `depth`, each of which calls the next as `body` says."""
    head = '<domain: "local", opset_import: ["": 18, "local": 1]> f%d (a) => (b) { %s }'
    functions = [
        head % (level, body.replace("next", f"local.f{level + 1}")) for level in range(depth)
    ]
    main = "main (float[2] x) => (float[2] y) { y = local.f0 (x) }"
    return parse("\n".join([main, *functions, head % (depth, innermost)]))


def test_call_depth(lowers, refused):
    lowers(calls(254, "b = next (a)"))
    assert refused(calls(255, "b = next (a)"))["code"] == "limit.call-depth"
    assert refused(calls(20000, "b = next (a)"))["code"] == "limit.call-depth"


@pytest.mark.parametrize("depth", [0, 3])
def test_recursion(refused, depth):
    assert "calls itself" in refused(calls(depth, "b = next (a)", "b = local.f0 (a)"))["why"]


def test_functions_that_multiply(lowers, refused):
    twice = "t = next (a) b = next (t)"
    assert refused(calls(60, twice))["code"] == "limit.nodes"
    assert lowers(calls(60, twice, "b = Neg (a)"))["operators"] == []


@pytest.mark.linux
def test_running_out_of_memory(refused):
    error = refused(calls(17, "t = next (a) b = next (t)"), under=["prlimit", f"--as={64 << 20}"])
    assert error["code"] == "limit.memory"
