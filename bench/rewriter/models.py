"""Models that grow in one respect at a time, written as text."""

from collections.abc import Callable

import onnx

INPUTS = "float[4, 8] x, int64 n, bool c"
CONSTANTS = "int64 zero = {0}, int64 one = {1}, int64 two = {2}"


def parse(nodes: list[str], inputs: str = INPUTS, functions: str = "") -> onnx.ModelProto:
    header = '<ir_version: 10, opset_import: ["": 18, "local": 1]>'
    main = f"main ({inputs}) => (float[?, 8] y) <{CONSTANTS}> {{ {' '.join(nodes)} }}"
    return onnx.parser.parse_model(header + main + functions)


def steps(count: int, step: str) -> list[str]:
    """The step again and again, with # for its number and ^ for the number of the one before."""
    return [step.replace("#", str(i + 1)).replace("^", str(i)) for i in range(count)]


def on_tensor(count: int, step: str, functions: str = "") -> onnx.ModelProto:
    nodes = ["t0 = Identity (x)", *steps(count, step), f"y = Identity (t{count})"]
    return parse(nodes, functions=functions)


def on_list(count: int, step: str) -> onnx.ModelProto:
    last = f"y = ConcatFromSequence <axis = 0> (s{count})"
    return parse(["s0 = SequenceConstruct (x)", *steps(count, step), last])


SWAP_HALVES = """s# = SplitToSequence (t^, two) a# = SequenceAt (s#, zero) b# = SequenceAt (s#, one)
    p# = Neg (a#) q# = Abs (b#) r# = Concat <axis = 0> (q#, p#) u# = Add (r#, x) t# = Tanh (u#)"""
REJOIN = "s# = SplitToSequence (t^) v# = ConcatFromSequence <axis = 0> (s#)"
APPEND = "e# = Neg (x) s# = SequenceInsert (s^, e#)"


def chain(splits: int) -> onnx.ModelProto:
    return on_tensor(splits, SWAP_HALVES)


def pieces(count: int) -> onnx.ModelProto:
    reads = steps(count, "i# = Constant <value_int = ^> () p# = SequenceAt (s, i#)")
    total = f"y = Sum ({', '.join(steps(count, 'p#'))})"
    return parse(["s = SplitToSequence (x)", *reads, total], f"float[{count}, 8] x")


def middle_inserts(count: int) -> onnx.ModelProto:
    middle = "l# = SequenceLength (s^) m# = Div (l#, two)"
    return on_list(count, f"{middle} e# = Neg (x) s# = SequenceInsert (s^, e#, m#)")


def run_time_reads(count: int) -> onnx.ModelProto:
    reads = steps(count, f"i# = Add (i^, one) p# = SequenceAt (s{count}, i#)")
    total = f"y = Sum ({', '.join(steps(count, 'p#'))})"
    start = "s0 = SequenceConstruct (x) i0 = Identity (n)"
    return parse([start, *steps(count, APPEND), *reads, total])


def branch(result: str, taken: str, taken_result: str, otherwise: str) -> str:
    return f"""{result} = If (c) <then_branch = yes () => ({taken_result}) {{ {taken} }},
        else_branch = no () => (k{result}) {{ k{result} = Identity ({otherwise}) }}>"""


def loop(result: str, initial: str, body: str, first: str, last: str) -> str:
    return f"""{result} = Loop (n, "", {initial}) <body = trip (int64 i{result}, bool c{result},
        {first}) => (bool c{result}, {last}) {{ {body} }}>"""


def calls(count: int) -> onnx.ModelProto:
    function = '<domain: "local", opset_import: ["": 18]> rejoin (t0) => (v1) { %s }'
    return on_tensor(count, "t# = local.rejoin (t^)", function % steps(1, REJOIN)[0])


def nested_loops(depth: int) -> onnx.ModelProto:
    body = f"s{depth} = SequenceInsert (in{depth}, x)"
    for level in reversed(range(depth)):
        body = loop(f"s{level}", f"in{level}", body, f"in{level + 1}", f"s{level + 1}")
    return parse(["in0 = SequenceConstruct (x)", body, "y = ConcatFromSequence <axis = 0> (s0)"])


def nested_branches(depth: int) -> onnx.ModelProto:
    body = f"s{depth} = SequenceInsert (start, x)"
    for level in reversed(range(depth)):
        body = branch(f"s{level}", body, f"s{level + 1}", "start")
    return parse(["start = SequenceConstruct (x)", body, "y = ConcatFromSequence <axis = 0> (s0)"])


# What grows, the smaller of its two counts, and the model for a count.
GROWING: list[tuple[str, int, Callable[[int], onnx.ModelProto]]] = [
    ("Splits in a chain, 8 nodes each", 1250, chain),
    ("Pieces of one split, each read", 5000, pieces),
    ("Inserts at the back", 5000, lambda count: on_list(count, APPEND)),
    ("Inserts in the middle", 2500, middle_inserts),
    (
        "Inserts at run-time positions",
        1000,
        lambda count: on_list(count, "s# = SequenceInsert (s^, x, n)"),
    ),
    ("Reads of a long list at run-time positions", 2000, run_time_reads),
    (
        "Ifs, each with a split",
        1000,
        lambda count: on_tensor(count, branch("t#", REJOIN, "v#", "t^")),
    ),
    (
        "Ifs that add to one list",
        1000,
        lambda count: on_list(count, branch("s#", "a# = SequenceInsert (s^, x)", "a#", "s^")),
    ),
    (
        "Loops that add to one list",
        1000,
        lambda count: on_list(count, loop("s#", "s^", "b# = SequenceInsert (a#, x)", "a#", "b#")),
    ),
    ("Calls of a function with a split", 2000, calls),
    ("Depth of nested Ifs", 3, nested_branches),
    ("Depth of nested Loops", 3, nested_loops),
]
