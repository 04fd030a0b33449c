"""Small models, as text, for what exporters write and ONNX's node tests do not ask an engine.

A body defines `y` from the inputs and constants below. Its key is the word of the survey that it
decides: an operator, a type, or one form of an operator, as `Repertoire::gaps` spells it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper


def wave(*shape: int) -> NDArray[np.float32]:
    return np.sin(np.arange(1, np.prod(shape) + 1, dtype=np.float32)).reshape(shape)


INPUTS: dict[str, NDArray[Any]] = {
    "x": wave(4, 6),
    "batch": wave(4, 6),  # Its first extent is declared by a name.
    "image": wave(1, 4, 6, 6),
    "signal": wave(1, 4, 6),
    "row": wave(1, 1, 4),
    "windows": wave(4, 2, 2, 6),
    "tiny": wave(1, 4, 2, 2),
    "grid": wave(1, 3, 3, 2),
    "kernel": wave(4, 4, 3, 3),
    "level": np.array(0.5, np.float32),
    "small": np.arange(24, dtype=np.float32).reshape(4, 6) % 2 + 1,
    "i": np.arange(24).reshape(4, 6) % 5 - 2,
    "j": np.arange(24).reshape(4, 6) % 3 + 1,
    "pixels": np.arange(24, dtype=np.uint8).reshape(4, 6),
    "p": wave(4, 6) > 0,
    "q": wave(4, 6) < 0.5,
    "n": np.array([2]),
    "count": np.array(3),
    "pair": np.array([3, 1]),
    "places": np.array([[3], [1]]),
    "extents": np.array([4, 6]),
    "widths": np.array([2, 4, 6]),
    "sizes": np.array([1, 4, 9, 12]),
    "margins": np.array([0, 1, 0, 2]),
    "factors": np.array([1, 1, 2, 2], np.float32),
}

CONSTANTS: dict[str, NDArray[Any]] = {
    "zero": np.array([0]),
    "one": np.array([1]),
    "three": np.array([3]),
    "farthest": np.array([-(2**63) + 1]),
    "odd": np.array([1, 1, 7, 11]),
    "back": np.array([-1]),
    "nought": np.array(0),
    "six": np.array(6),
    "second": np.array(2),
    "unit": np.array(1),
    "faint": np.array(1e-5, np.float32),
    "step": np.array(1 / 64, np.float32),
    "middle": np.array(128, np.uint8),
    "whole": np.array(1, np.float32),
    "root": np.array(2**0.5, np.float32),
    "half": np.array(0.5, np.float32),
    "twice": np.array([2, 2]),
    "rows": np.array([[3], [1]]),
    "wider": np.array([2, 4, 6]),
    "around": np.array([0, 0, 1, 1, 0, 0, 1, 1]),
    "sides": np.array([0, 1, 0, 2]),
    "doubled": np.array([1, 1, 2, 2], np.float32),
    "weights": wave(4, 4, 3, 3),
    "matrix": wave(6, 6),
    "gain": wave(6),
    "patch": wave(2, 6),
    "taps": wave(4, 4, 3),
    "four": wave(4),
    "picture": wave(1, 4, 6, 6),
    "ladder": np.array([0.5], np.float32),
    "uneven": np.array([4, 2]),
    "smaller": np.array([1, 4, 3, 3]),
    "stacked": np.array([2, 8, 6]),
    "taller": np.array([1, 8, 12, 6]),
    "apart": np.array([2, 2, 2, 12]),
    "joined": np.array([1, 4, 4, 6]),
    "square": np.array([3, 3]),
    "oblong": np.array([3, 4]),
    "deep": np.array(-4, np.float32),
    "quarter": np.array(0.25, np.float32),
    "score": np.array(0.018, np.float32),
    "thousandth": np.array(0.001, np.float32),
    "codes": np.arange(36, dtype=np.int8).reshape(6, 6) % 5,
    "offsets": np.arange(6, dtype=np.int32) * 999,
    "fine": np.array(1 / 64**2, np.float32),
    "even": np.array(0, np.int8),
    "corners": np.array([[[0, 0, 1, 1], [0, 0, 1, 3], [3, 3, 4, 4], [5, 5, 6, 6]]], np.float32),
    "regions": np.array([[0, 1, 1, 4, 4]], np.float32),
    "inward": wave(2, 12, 6),
    "onward": wave(2, 12, 3),
    "off_on": np.array([0, 1], np.float32),
    **{f"inward{gates}": wave(1, 3 * gates, 6) for gates in (1, 3, 4)},
    **{f"onward{gates}": wave(1, 3 * gates, 3) for gates in (1, 3, 4)},
    **{f"bias{gates}": wave(1, 6 * gates) for gates in (1, 3, 4)},
    "biases": wave(2, 24),
    "states": wave(2, 4, 3),
    "state": wave(1, 4, 3),
}

# An engine may give up on a shape only when something reads the tensor.
READ = "u = Concat <axis = 0> (t, t) y = Add(u, u)"
# Only the shape of random numbers can be checked.
IGNORED = "u = Mul(t, faint) y = Add(x, u)"
QUANTIZED = (
    "q1 = {0}QuantizeLinear(small, step, middle) d1 = {0}DequantizeLinear(q1, step, middle) "
    "t = Transpose <perm = [1, 0]> (d1) "
    "q2 = {0}QuantizeLinear(t, step, middle) y = {0}DequantizeLinear(q2, step, middle)"
)
# Opset 18 turned their axes into an input, which not every engine reads.
REDUCTIONS = ["ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceSumSquare"]

OPERATORS = {
    **{op: f"y = {op} <axes = [1], keepdims = 1> (small)" for op in REDUCTIONS},
    "Constant": "t = Constant <value = float[1] {2}> () y = Add(x, t)",
    "ConstantOfShape": "s = Shape(x) t = ConstantOfShape <value = float[1] {2}> (s) y = Add(x, t)",
    "Range": "r = Range(nought, six, unit) t = Cast <to = 1> (r) y = Add(x, t)",
    "Shape": "s = Shape(x) t = Gather(s, one) u = Cast <to = 1> (t) y = Add(x, u)",
    "Size": "s = Size(x) t = Cast <to = 1> (s) y = Add(x, t)",
    "Identity": "s = Relu(x) t = Identity(s) y = Add(x, t)",
    "Dropout": "s = Relu(x) t = Dropout(s) y = Add(x, t)",
    "Cast": "t = Cast <to = 1> (i) y = Add(x, t)",
    "CastLike": "t = CastLike(i, x) y = Add(x, t)",
    "Resize": 'y = Resize <mode = "nearest", nearest_mode = "floor", '
    'coordinate_transformation_mode = "asymmetric"> (image, "", doubled)',
    "Conv": "y = Conv <kernel_shape = [3, 3], pads = [1, 1, 1, 1], strides = [1, 1], "
    "dilations = [1, 1], group = 1> (image, weights)",
    "Einsum": 'y = Einsum <equation = "ij,jk->ik"> (x, matrix)',
    "Expand": "t = Expand(x, wider) y = Neg(t)",
    "Pad": "y = Pad(image, around)",
    "Gather": "y = Gather(x, twice)",
    **{
        op: f"y = {op} <kernel_shape = [2, 2], strides = [2, 2], pads = [0, 0, 0, 0]> (image)"
        for op in ["MaxPool", "AveragePool"]
    },
    "RNN": 'y, h = RNN <hidden_size = 3> (signal, inward1, onward1, bias1, "", state)',
    "GRU": "y, h = GRU <hidden_size = 3, linear_before_reset = 1> "
    '(signal, inward3, onward3, bias3, "", state)',
    "LSTM": 'y, h, c = LSTM <hidden_size = 3> (signal, inward4, onward4, bias4, "", state, state)',
    "Attention": "t = Relu(image) y = Attention(image, t, image)",
    "Erf": "s = Div(x, root) t = Erf(s) u = Add(t, whole) v = Mul(x, u) y = Mul(v, half)",
    "LayerNormalization": "y = LayerNormalization <axis = -1, epsilon = 0.00001> "
    "(signal, gain, gain)",
    "Less": "t = Less(x, half) y = Where(t, x, small)",
    "Mod": "y = Mod(j, three)",
    "LogSoftmax": "y = LogSoftmax <axis = -1> (x)",
    "OneHot": "y = OneHot <axis = -1> (j, six, off_on)",
    "GridSample": "y = GridSample <align_corners = 0> (image, grid)",
    "GlobalLpPool": "y = GlobalLpPool(image)",
    "MaxRoiPool": "y = MaxRoiPool <pooled_shape = [2, 2]> (image, regions)",
    "NonZero": f"r = NonZero(p) t = Transpose <perm = [1, 0]> (r) {READ}",
    "RandomNormal": f"t = RandomNormal <shape = [4, 6]> () {IGNORED}",
    "RandomNormalLike": f"t = RandomNormalLike(x) {IGNORED}",
    "RandomUniform": f"t = RandomUniform <shape = [4, 6]> () {IGNORED}",
    "RandomUniformLike": f"t = RandomUniformLike(x) {IGNORED}",
    "Bernoulli": f"s = Abs(x) t = Bernoulli(s) {IGNORED}",
    "Multinomial": f"s = Multinomial <sample_size = 6> (x) t = Cast <to = 1> (s) {IGNORED}",
    "Unique": f"r = Reshape(j, back) t = Unique(r) {READ}",
    "DynamicQuantizeLinear": "t, s, z = DynamicQuantizeLinear(x) y = DequantizeLinear(t, s, z)",
    **dict.fromkeys(["QuantizeLinear", "DequantizeLinear"], QUANTIZED.format("")),
    "Optional": "o = Optional(x) t = OptionalGetElement(o) y = Neg(t)",
    "com.microsoft.BiasGelu": "y = com.microsoft.BiasGelu(x, gain)",
    "com.microsoft.FastGelu": "y = com.microsoft.FastGelu(x)",
    "com.microsoft.FusedConv": 'y = com.microsoft.FusedConv <activation = "Relu"> (image, weights)',
    "com.microsoft.FusedMatMul": "y = com.microsoft.FusedMatMul <transB = 1> (x, matrix)",
    "com.microsoft.Gelu": "y = com.microsoft.Gelu(x)",
    "com.microsoft.QuickGelu": "y = com.microsoft.QuickGelu(x)",
    "com.microsoft.SkipLayerNormalization": "y = com.microsoft.SkipLayerNormalization"
    "(signal, signal, gain, gain)",
    **dict.fromkeys(
        ["com.microsoft.QuantizeLinear", "com.microsoft.DequantizeLinear"],
        QUANTIZED.format("com.microsoft."),
    ),
}

BY_TYPE = {
    **{
        f"{op}:int64": f"y = {op}(i, j)"
        for op in ["Add", "Sub", "Mul", "Min", "Max", "Equal", "Less", "Greater"]
    },
    **{f"{op}:int64": f"y = {op}(i)" for op in ["Neg", "Abs", "ArgMax"]},
    **{
        f"Reduce{kind}:int64": f"y = Reduce{kind}(j, one)" for kind in ["Sum", "Max", "Min", "Prod"]
    },
    **{f"{op}:int64": f"y = {op}(j, three)" for op in ["Div", "Mod"]},
    "Clip:int64": "y = Clip(i, nought, unit)",
    "CumSum:int64": "y = CumSum(i, unit)",
    "Where:int64": "y = Where(p, i, j)",
    "Pad:int64": "y = Pad(i, sides)",
    "ScatterND:int64": "t = Gather(j, twice) y = ScatterND(i, rows, t)",
    "TopK:int64": "y, t = TopK(i, three)",
    **{
        f"{op}:float64": f"d = Cast <to = 11> (small) t = {op}({operands}) y = Cast <to = 1> (t)"
        for op, operands in {"Mul": "d, d", "Pow": "d, d", "Cos": "d", "Expand": "d, wider"}.items()
    },
    "Equal:bool": "y = Equal(p, q)",
    **{
        f"{op}:{kind}": f"y = {op} {rest.format(name)}"
        for kind, name in {"int64": "i", "bool": "p"}.items()
        for op, rest in {
            "Concat": "<axis = 0> ({0}, {0})",
            "Expand": "({}, wider)",
            "Gather": "({}, twice)",
            "Slice": "({}, one, three)",
            "Tile": "({}, twice)",
        }.items()
    },
}

BY_OPERAND = {
    "Clip:input1": "t = ReduceMean <keepdims = 0> (x) y = Clip(x, t)",
    "Conv:input1": "y = Conv <kernel_shape = [3, 3]> (image, kernel)",
    "Gather:input1": "y = Gather(x, pair)",
    "GatherND:input1": "y = GatherND(x, places)",
    "Pow:input1": "y = Pow(small, x)",
    "ScatterND:input1": "y = ScatterND(x, places, patch)",
    "ConstantOfShape:input0": f"t = ConstantOfShape <value = float[1] {{2}}> (extents) {READ}",
    "Expand:input1": f"t = Expand(signal, widths) {READ}",
    "Pad:input1": f"t = Pad(x, margins) {READ}",
    "Range:input1": f"t = Range(nought, count, unit) {READ}",
    "Reshape:input1": f"t = Reshape(signal, extents) {READ}",
    "Resize:input2": f't = Resize <mode = "linear"> (image, "", factors) {READ}',
    "Resize:input3": f't = Resize <mode = "linear"> (image, "", "", sizes) {READ}',
    "Slice:input1": f"t = Slice(x, n, three, one) {READ}",
    "Slice:input2": f"t = Slice(x, zero, n, one) {READ}",
    "Tile:input1": f"t = Tile(x, pair) {READ}",
    "TopK:input1": f"t, r = TopK(x, n) {READ}",
}

BY_ATTRIBUTE = {
    **{
        f"Resize:mode={mode}": f'y = Resize <mode = "{mode}"> (image, "", doubled)'
        for mode in ["linear", "cubic"]
    },
    **{
        f"Pad:mode={mode}": f'y = Pad <mode = "{mode}"> (image, around)'
        for mode in ["reflect", "edge"]
    },
    **{
        f"{op}:ceil_mode=1": f"y = {op} <kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1> "
        "(image)"
        for op in ["MaxPool", "AveragePool"]
    },
    "GridSample:mode=nearest": 'y = GridSample <mode = "nearest"> (image, grid)',
    "GridSample:padding_mode=border": 'y = GridSample <padding_mode = "border"> (image, grid)',
    "LSTM:direction=bidirectional": 'y = LSTM <hidden_size = 3, direction = "bidirectional"> '
    '(signal, inward, onward, biases, "", states, states)',
    "Mod:fmod=1": "y = Mod <fmod = 1> (x, small)",
    "ScatterElements:reduction=add": 'y = ScatterElements <reduction = "add"> (x, j, small)',
    "ScatterND:reduction=add": 'y = ScatterND <reduction = "add"> (x, rows, patch)',
    "Resize:antialias=1": 'y = Resize <mode = "linear", antialias = 1> (image, "", "", smaller)',
    "Resize:axes=": 'y = Resize <mode = "linear", axes = [2, 3]> (image, "", "", square)',
    **{
        f"Resize:keep_aspect_ratio_policy={policy}": 'y = Resize <mode = "linear", axes = [2, 3], '
        f'keep_aspect_ratio_policy = "{policy}"> (image, "", "", oblong)'
        for policy in ["not_larger", "not_smaller"]
    },
    "TopK:largest=0": "y, t = TopK <largest = 0> (x, three)",
}

BY_RANK = {
    "input:rank0": "y = Add(x, level)",
    "Einsum:rank1": 't = Gather(x, unit) y = Einsum <equation = "a,ab->b"> (t, matrix)',
    "MatMul:rank1": "t = Gather(x, unit) y = MatMul(t, matrix)",
}

BY_OPSET = {f"{op}:opset18": f"y = {op} <keepdims = 1> (small, one)" for op in REDUCTIONS}
BY_OPSET |= {
    "Gather:before13": "y = Gather <axis = 1> (x, unit)",
    "Slice:before13": "y = Slice(x, one, three, zero, one)",
    "Unsqueeze:before13": "t = Unsqueeze <axes = [0]> (x) y = Neg(t)",
    "Squeeze:before13": "t = Squeeze <axes = [0]> (signal) y = Neg(t)",
    "Split:before13": "y, t = Split <axis = 1, split = [2, 4]> (x)",
    "Softmax:before13": "y = Softmax <axis = 2> (signal)",
}

WINDOWS = "<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>"
STRIDED = "<kernel_shape = [3, 3], pads = [1, 1, 1, 1], strides = [2, 2]>"
BY_SHAPE = {
    "Expand:open1": f"s = Slice(extents, zero, n) t = Expand(x, s) {READ}",
    "Conv:constant": f"t = Conv {WINDOWS} (picture, weights) y = Add(image, t)",
    **{
        f"{op}:constant": f"t = {op} {WINDOWS} (picture) y = Add(image, t)"
        for op in ["MaxPool", "AveragePool"]
    },
    "Resize:axis0": 'y = Resize <mode = "linear"> (signal, "", "", stacked)',
    "Resize:axis1": 'y = Resize <mode = "linear"> (image, "", "", taller)',
    "NonMaxSuppression:open0": "h = Less(row, half) g = NonZero(h) k = Gather(g, second) "
    "t = Gather <axis = 1> (corners, k) a = Abs(row) s = Gather <axis = 2> (a, k) "
    "r = NonMaxSuppression(t, s, three, ladder) u = Concat <axis = 0> (r, r) y = Add(u, u)",
    "output:float64": "t = Cast <to = 11> (x) y = Mul(t, t)",
}

COUNTED = "s = Shape <end = 1> (batch)"

# Faults of an optimiser or a kernel, which src/passes/legalize/*_faults.cpp get around.
FAULTS = {
    "Add:windows": "s = MatMul(windows, matrix) t = Add(gain, s) u = Reshape(t, apart) "
    "v = Transpose <perm = [0, 2, 1, 3]> (u) y = Reshape(v, joined)",
    "AveragePool:spare-pads": f"y = AveragePool {STRIDED} (tiny)",
    "Conv:spare-pads": f"y = Conv {STRIDED} (tiny, weights)",
    "Cast:int64-output": "t = Less(x, half) y = Cast <to = 7> (t)",
    "Gather:int64-output": "t = Add(i, j) y = Gather(t, twice)",
    "Concat:scaled-piece": "a, b = Split <axis = 1> (x, uneven) t = Mul(b, half) "
    "y = Concat <axis = 1> (t, a)",
    "Erf:reordered": "s = Div(x, root) t = Erf(s) u = Add(t, whole) v = Mul(half, u) y = Mul(x, v)",
    "Gemm:quantized-bias": "a = QuantizeLinear(x, step, even) b = DequantizeLinear(a, step, even) "
    "w = DequantizeLinear(codes, step, even) c = DequantizeLinear(offsets, fine) t = Gemm(b, w, c) "
    "u = QuantizeLinear(t, step, even) y = DequantizeLinear(u, step, even)",
    "If:open-inside": "c = Less(n, zero) t = If (c) <then_branch = a () => (float[1, 6] u) "
    "{ u = Slice(x, zero, one) }, else_branch = b () => (float[1, 6] v) "
    "{ r = Slice(x, zero, n) v = ReduceMax(r, zero) }> y = Neg(t)",
    "InstanceNormalization:after-conv": "t = Conv <kernel_shape = [3]> (signal, taps) "
    "y = InstanceNormalization(t, four, four)",
    "Pow:scalar-base": "t = Pow(root, ladder) y = Add(x, t)",
    "ReduceMax:no-axes": "s = Gemm <transB = 1> (x, matrix, gain) t = Tanh(s) u = Abs(t) "
    "v = ReduceMax <keepdims = 0> (u) y = Add(x, v)",
    "Loop:passed-on": "k = Greater(count, nought) y, z = Loop (count, k, x, small) <body = trip "
    "(int64 at, bool go, float[4, 6] a, float[4, 6] b) => (bool on, float[4, 6] c, float[4, 6] b) "
    "{ on = Identity(go) c = Add(a, b) }>",
    "Loop:reads-condition": "k = Greater(count, nought) y = Loop (count, k, x) <body = trip "
    "(int64 at, bool go, float[4, 6] a) => (bool on, float[4, 6] c) "
    "{ on = Identity(go) c = Where(go, small, a) }>",
    "Reshape:extent": f"{COUNTED} t = Squeeze(s) u = Reshape(t, back) "
    "v = Concat <axis = 0> (u, back) w = Reshape(batch, v) y = Neg(w)",
    "ReduceMin:extents": f"{COUNTED} t = Concat <axis = 0> (s, three) u = ReduceMin(t) "
    "v = Cast <to = 1> (u) y = Add(batch, v)",
    "TopK:extent": f"{COUNTED} r = Concat <axis = 0> (s, three) k = ReduceMin(r) "
    "t, u = TopK <axis = 0> (batch, k) y = Neg(t)",
    "Resize:rounded": "r = Unsqueeze(pixels, zero) s = Unsqueeze(r, zero) "
    't = Resize <mode = "linear", antialias = 0> (s, "", "", odd) y = Cast <to = 1> (t)',
    "Resize:smoothed": "r = Unsqueeze(pixels, zero) s = Unsqueeze(r, zero) "
    't = Resize <mode = "linear", antialias = 1> (s, "", "", odd) y = Cast <to = 1> (t)',
    "ReduceMax:nothing": "h = Less(x, deep) r = NonZero(h) s = Cast <to = 1> (r) "
    "t = ReduceMax(s, one) y = Exp(t)",
    "Slice:backward": "t = Slice(batch, back, farthest, zero, back) y = Neg(t)",
    "Slice:lost-shape": "t = Slice(x, zero, n, zero) y = Concat <axis = 0> (t, x)",
    "Gather:captured": "k = Greater(count, nought) y = Loop (count, k, x) <body = trip "
    "(int64 at, bool go, float[4, 6] a) => (bool on, float[4, 6] c) { on = Identity(go) "
    "r = Gather(small, at) s = Gather(r, at) t = Mul(x, s) u = MatMul(t, matrix) c = Add(a, u) }>",
    "MatMul:empty-batch": "s = Slice(signal, n, n, one) t = MatMul(s, matrix) "
    "y = Concat <axis = 1> (t, signal)",
    "ScatterND:one-place": "y = ScatterND(x, one, gain)",
    "output:constant": "y = Neg(x) z = Neg(gain)",
    "output:repeated": "y = Neg(x) z = Identity(y)",
}
BUILT_ON = {
    "Gather:captured": "Loop:passed-on",
    "MatMul:empty-batch": "Slice:lost-shape",
    "If:open-inside": "Slice:input2",
    "Slice:lost-shape": "Slice:input2",
    "Resize:smoothed": "Resize:antialias=1",
}
"""A form says nothing about an engine that lacks another form in its model."""
OUTPUTS = {"input:output": "y, x", "output:constant": "y, z", "output:repeated": "y, z"}
"""Of the forms that have more than `y`."""

GAPS = BY_TYPE | BY_OPERAND | BY_ATTRIBUTE | BY_RANK | BY_OPSET | BY_SHAPE | FAULTS
GAPS |= {
    "Sigmoid:small": "r = Mul(x, quarter) s = Add(r, deep) t = Sigmoid(s) u = Sub(t, score) "
    "y = Div(u, thousandth)",
    "Erf:alone": "y = Erf(x)",
    "input:output": "y = Neg(x)",
}


def bodies_for_type(element: int) -> list[str]:
    """An engine has a type if it can convert to and from it, or read weights or images of it."""
    name = TensorProto.DataType.Name(element).lower()
    if element == TensorProto.BOOL:
        return ["t = Greater(x, half) y = Where(t, x, small)"]
    # The inner Transpose keeps the Casts from being dropped.
    round_trip = f"t = Cast <to = {element}> (small) u = Transpose <perm = [1, 0]> (t) "
    return [
        round_trip + "v = Cast <to = 1> (u) y = Neg(v)",
        f"t = DequantizeLinear(ones_{name}, half) y = Add(x, t)",
        *["t = Cast <to = 1> (pixels) y = Add(x, t)"] * (element == TensorProto.UINT8),
    ]


TYPES = {
    "string"
    if number == TensorProto.STRING
    else helper.tensor_dtype_to_np_dtype(number).name: number
    for number in sorted(helper.get_all_tensor_dtypes())
}
