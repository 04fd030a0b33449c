"""One small model for each capability in the target table, to ask an engine whether it has it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

import cleave
from bench.compat.engines import Arrays, failure_of
from bench.compat.forms import FAULTS
from bench.compat.samples import gap_sample

X = np.arange(128, dtype=np.float32).reshape(2, 64)
COUNTS = [7, 8, 62]


@dataclass(frozen=True)
class Probe:
    body: str
    """Reads x and the int64 input `given`, and defines y0, y1 and so on."""
    expected: Arrays
    given: object = 0

    def failure(self, engine: str, folder: Path) -> str:
        feed: Arrays = [X, np.array(self.given, np.int64)]
        inputs = ["float[2,64] x", f"int64{list(feed[1].shape) or ''} given"][
            : 1 + ("given" in self.body)
        ]
        outputs = [f"float[{','.join('?' * y.ndim)}] y{i}" for i, y in enumerate(self.expected)]
        text = f"""<ir_version: 8, opset_import: ["": 18]>
            probe ({", ".join(inputs)}) => ({", ".join(outputs)}) {{ {self.body} }}"""
        onnx.save(onnx.parser.parse_model(text), folder / "probe.onnx")
        return failure_of(engine, folder / "probe.onnx", [feed[: len(inputs)]], [self.expected])


@dataclass(frozen=True)
class Detour:
    """A form that some engine gets wrong, after Cleave has lowered it for this one."""

    form: str

    def failure(self, engine: str, folder: Path) -> str:
        sample = gap_sample(self.form)
        lowered = cleave.lower(onnx.load_from_string(sample.model), target=engine)
        for reason in lowered.report.remaining:
            return f"cleave reports: {reason.what}"
        onnx.save(lowered.model, folder / "probe.onnx")
        return failure_of(engine, folder / "probe.onnx", [sample.feed], [sample.expected])


def ys(count: int) -> str:
    return ", ".join(f"y{i}" for i in range(count))


def split_into(sizes: list[int]) -> Probe:
    constant = f"sizes = Constant <value = int64[{len(sizes)}] {{{', '.join(map(str, sizes))}}}> ()"
    return Probe(
        f"{constant} {ys(len(sizes))} = Split <axis = 1> (x, sizes)",
        np.split(X, np.cumsum(sizes)[:-1], 1),
    )


def concat_of(count: int) -> Probe:
    chain = " ".join(f"p{i + 1} = Neg(p{i})" for i in range(count - 1))
    parts = ", ".join(f"p{i}" for i in range(count))
    return Probe(
        f"p0 = Relu(x) {chain} y0 = Concat <axis = 1> ({parts})",
        [np.concatenate([X * (-1) ** i for i in range(count)], 1)],
    )


def loop(results: str, scanned: str, scan: str) -> str:
    return f"""go = Constant <value = bool {{1}}> ()
        {results} = Loop (given, go, x) <body = trip (int64 i, bool on, float[2,64] a)
            => (bool more, float[2,64] b {scanned}) {{
                more = Identity(on) b = Add(a, x) {scan} }}>"""


def of_rank(rank: int) -> Probe:
    shape = [2] * (rank - 1) + [X.size >> (rank - 1)]
    order = [1, 0, *range(rank - 1, 1, -1)]
    return Probe(
        f"""shape = Constant <value = int64[{rank}] {{{str(shape)[1:-1]}}}> ()
        high = Reshape(x, shape) turned = Transpose <perm = {order}> (high)
        y0 = Flatten(turned)""",
        [X.reshape(shape).transpose(order).reshape(2, -1)],
    )


def branches(other: str, expected: Arrays) -> Probe:
    return Probe(
        f"""zero = Constant <value = int64 {{0}}> () is_on = Greater(given, zero)
        t = If (is_on) <then_branch = on () => (float[2,64] a) {{ a = Neg(x) }},
                        else_branch = off () => {other}> y0 = Add(t, t)""",
        expected,
        1,
    )


PROBES: dict[str, Probe | Detour] = {
    **{f"Split into {n}": split_into([1] * (n - 1) + [65 - n]) for n in COUNTS},
    **{f"Concat of {n}": concat_of(n) for n in COUNTS},
    "empty pieces": split_into([24, 0, 40]),
    "one-output Split": split_into([64]),
    "run-time sizes": Probe(
        "y0, y1 = Split <axis = 1> (x, given)", [X[:, :24], X[:, 24:]], [24, 40]
    ),
    "num_outputs": Probe(
        "y0, y1, y2 = Split <axis = 1, num_outputs = 3> (x)", np.split(X, [22, 44], 1)
    ),
    "scan outputs": Probe(
        loop("y0, y1", ", float[2,64] c", "c = Neg(a)"), [3 * X, np.stack([-X, -2 * X])], 2
    ),
    "Loop": Probe(loop("y0", "", ""), [3 * X], 2),
    "If": branches("(float[2,64] b) { b = Relu(x) }", [-2 * X]),
    "branch shapes": branches("(float[4,64] b) { b = Concat <axis = 0> (x, x) }", [-2 * X]),
    "branch ranks": branches("(float b) { b = ReduceMax <keepdims = 0> (x) }", [-2 * X]),
    "carried shapes": Probe(
        """go = Constant <value = bool {1}> ()
        y0 = Loop (given, go, x) <body = trip (int64 i, bool on, float[?,64] a)
            => (bool more, float[?,64] b) { more = Identity(on) b = Concat <axis = 0> (a, x) }>""",
        [np.tile(X, (3, 1))],
        2,
    ),
    "data shapes": Probe(
        "zero = Constant <value = int64[1] {0}> () t = Slice(x, zero, given) y0 = Add(t, t)",
        [2 * X[:1]],
        [1],
    ),
    "empty tensors": Probe(
        """zero = Constant <value = int64[1] {0}> () none = Slice(x, zero, zero)
        t = Neg(none) y0 = Concat <axis = 0> (t, x)""",
        [X],
    ),
    "empty outputs": Probe(
        "zero = Constant <value = int64[1] {0}> () y0 = Slice(x, zero, zero) y1 = Neg(x)",
        [X[:0], -X],
    ),
    **{f"rank {rank}": of_rank(rank) for rank in (5, 6, 7)},
    **{f"{form}, lowered": Detour(form) for form in FAULTS},
}
