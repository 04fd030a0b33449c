"""Models that grow in one respect at a time, written as text."""

from collections.abc import Callable

import numpy as np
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


def total_of(count: int, name: str) -> str:
    return f"y = Sum ({', '.join(steps(count, name))})"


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
    return parse(["s = SplitToSequence (x)", *reads, total_of(count, "p#")], f"float[{count}, 8] x")


def middle_inserts(count: int) -> onnx.ModelProto:
    middle = "l# = SequenceLength (s^) m# = Div (l#, two)"
    return on_list(count, f"{middle} e# = Neg (x) s# = SequenceInsert (s^, e#, m#)")


def run_time_reads(count: int) -> onnx.ModelProto:
    reads = steps(count, f"i# = Add (i^, one) p# = SequenceAt (s{count}, i#)")
    start = "s0 = SequenceConstruct (x) i0 = Identity (n)"
    return parse([start, *steps(count, APPEND), *reads, total_of(count, "p#")])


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


def reads_between_appends(count: int) -> onnx.ModelProto:
    nodes = steps(count, f"{APPEND} p# = SequenceAt (s#, n)")
    return parse(["s0 = SequenceConstruct (x)", *nodes, total_of(count, "p#")])


def rotations(count: int) -> onnx.ModelProto:
    """As many Ifs as elements, each of which moves the first element to the back."""
    start = f"s0 = SequenceConstruct ({', '.join(steps(count, 'e#'))})"
    rotate = "f# = SequenceAt (s^, zero) a# = SequenceErase (s^, zero) b# = SequenceInsert (a#, f#)"
    nodes = [*steps(count, "e# = Neg (x)"), start, *steps(count, branch("s#", rotate, "b#", "s^"))]
    return parse([*nodes, f"y = ConcatFromSequence <axis = 0> (s{count})"])


def wide_loop(count: int, initial: str, body: list[str], last: list[str]) -> str:
    """A Loop that carries a1, a2 and so on, and gives r1, r2 and so on."""
    results, first = (", ".join(steps(count, name)) for name in ("r#", "a#"))
    return f"""{results} = Loop (n, "", {", ".join([initial] * count)}) <body = trip (int64 i,
        bool go, {first}) => (bool go, {", ".join(last)}) {{ {" ".join(body)} }}>"""


def lists_in_a_loop(count: int, position: int = -1) -> onnx.ModelProto:
    body = steps(count, "l# = SequenceAt (a#, at) m# = Neg (l#) b# = SequenceInsert (a#, m#)")
    start = f"at = Constant <value_int = {position}> () s = SequenceConstruct (x)"
    joins = steps(count, "p# = ConcatFromSequence <axis = 0> (r#)")
    nodes = [start, wide_loop(count, "s", body, steps(count, "b#")), *joins]
    return parse([*nodes, total_of(count, "p#")])


def shifting_loop(count: int) -> onnx.ModelProto:
    """The first carried tensor grows, and each of the others takes over from the one before."""
    body = ["b1 = Concat <axis = 0> (a1, x)", *steps(count, "b# = Identity (a^)")[1:]]
    return parse([wide_loop(count, "x", body, steps(count, "b#")), f"y = Identity (r{count})"])


def untyped_maps(count: int) -> onnx.ModelProto:
    """Nothing says what type the custom operator gives, so the sequences have to stay."""
    step = """s# = SplitToSequence (z)
        m# = SequenceMap (s#) <body = each (a#) => (b#) { b# = local.Unknown (a#) }>
        p# = ConcatFromSequence <axis = 0> (m#)"""
    return parse([*steps(count, step), total_of(count, "p#")], "float[k, 8] z")


WEIGHT = f"w = Constant <value = float[64, 4, 8] {{{', '.join(['0.5'] * 2048)}}}> ()"
USE_WEIGHT = f"{WEIGHT} g = Gather (w, n) v = Add (t0, g)"


def weight_in_unrolled_loop(count: int) -> onnx.ModelProto:
    """A SequenceMap over a list of known length is unrolled, up to 32 trips at a time."""
    inner = branch("t1", USE_WEIGHT, "v", "t0")
    function = f"""<domain: "local", opset_import: ["": 18]> apply (s, n, c) => (m) {{
        m = SequenceMap (s) <body = each (t0) => (t1) {{ {inner} }}> }}"""
    nodes = [
        "s0 = SequenceConstruct (x, x, x, x)",
        *steps(count // 4, "s# = local.apply (s^, n, c)"),
    ]
    return parse([*nodes, f"y = ConcatFromSequence <axis = 0> (s{count // 4})"], functions=function)


def weight_in_function(count: int) -> onnx.ModelProto:
    function = f"""<domain: "local", opset_import: ["": 18]> apply (t0, n) => (t1) {{
        {USE_WEIGHT} s = SplitToSequence (v) t1 = ConcatFromSequence <axis = 0> (s) }}"""
    return on_tensor(count, branch("t#", "u# = local.apply (t^, n)", "u#", "t^"), function)


# As PyTorch exports F.pad by a computed width, and a view of the result.
PAD_AND_VIEW = """z# = Shape <end = 1> (t^) h# = Cast <to = 1> (z#) q# = Div (h#, h#)
    w# = Cast <to = 7> (q#) l# = Concat <axis = 0> (none, none, w#, back) r# = Reshape (l#, pairs)
    v# = Slice (r#, back, far, none, back) c# = Transpose (v#) f# = Reshape (c#, back)
    p# = Pad (t^, f#) s# = Concat <axis = 0> (z#, back) t# = Reshape (p#, s#)"""


def padded(count: int) -> onnx.ModelProto:
    lists = {"none": "0", "back": "-1", "far": "-9", "pairs": "2, 2"}
    nodes = [f"{name} = Constant <value_ints = [{text}]> ()" for name, text in lists.items()]
    nodes += ["t0 = Identity (x)", *steps(count, PAD_AND_VIEW), f"y = Identity (t{count})"]
    return parse(nodes, "float[rows, 8] x")


ENCODER_LAYER = """lead# = Shape <end = 2> (t^) apart# = Concat <axis = 0> (lead#, heads)
    n# = LayerNormalization (t^, norm#) qkv# = MatMul (n#, project#) r# = Reshape (qkv#, apart#)
    h# = Transpose <perm = [0, 2, 1, 3]> (r#) q#, k#, v# = Split <axis = 1, num_outputs = 3> (h#)
    kt# = Transpose <perm = [0, 1, 3, 2]> (k#) s# = MatMul (q#, kt#) p# = Softmax (s#)
    a# = MatMul (p#, v#) b# = Transpose <perm = [0, 2, 1, 3]> (a#) whole# = Shape (t^)
    c# = Reshape (b#, whole#) o# = MatMul (c#, mix#) u# = Add (t^, o#) e# = MatMul (u#, up#)
    g# = Relu (e#) d# = MatMul (g#, down#) t# = Add (u#, d#)"""


def encoder(layers: int, width: int) -> onnx.ModelProto:
    """A transformer with random weights, whose views are computed from its input's shape."""
    nodes = ["heads = Constant <value_ints = [-1, 64]> ()", "t0 = Identity (x)"]
    nodes += [*steps(layers, ENCODER_LAYER), f"y = Identity (t{layers})"]
    model = parse(nodes, f"float[batch, tokens, {width}] x")
    model.graph.output[0].type.CopyFrom(model.graph.input[0].type)
    shapes = {
        "norm#": [width],
        "project#": [width, 3 * width],
        "mix#": [width, width],
        "up#": [width, 4 * width],
        "down#": [4 * width, width],
    }
    random = np.random.default_rng(0)
    for pattern, shape in shapes.items():
        for name in steps(layers, pattern):
            weight = random.standard_normal(shape, np.float32) / 32
            model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    return model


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
    ("Appends, each followed by a read at a run-time position", 500, reads_between_appends),
    ("Ifs that pop and push a list as long as they are many", 1000, rotations),
    ("Lists in one Loop, each read at -1", 100, lists_in_a_loop),
    ("Lists in one Loop, each read at 0", 100, lambda count: lists_in_a_loop(count, 0)),
    ("Tensors that one Loop shifts", 1000, shifting_loop),
    ("SequenceMaps over a custom operator", 1000, untyped_maps),
    ("Unrolled trips with a weight inside an If", 256, weight_in_unrolled_loop),
    ("Ifs that call a function with a weight", 256, weight_in_function),
    ("Depth of nested Ifs", 3, nested_branches),
    ("Depth of nested Loops", 3, nested_loops),
    ("Computed pads, 12 nodes each, made static", 1000, padded),
]
# The options of the rows that take any, by their model.
OPTIONS: dict[Callable[[int], onnx.ModelProto], list[str]] = {
    padded: ["--target=static", "--dim=rows=4"]
}
