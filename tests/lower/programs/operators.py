"""Network operators with random attributes.

Each method takes a tensor and a shape of rank 1 or more, and returns a tensor of the same type.
The operator fits that shape. Whether it fits the other runs is for the interpreter to find out.
"""

import numpy as np
from onnx import TensorProto, helper

from lower.programs.builder import Builder

MICROSOFT = "com.microsoft"
ML = "ai.onnx.ml"

# Their results are not whole numbers, so the last bits depend on fusion and on alignment.
ROUNDING = {
    *("AveragePool", "LpPool", "GlobalAveragePool", "Resize", "Upsample", "ReduceMean", "ReduceL2"),
    *("Softmax", "LogSoftmax", "Tanh", "Sigmoid", "BatchNormalization"),
    *("InstanceNormalization", "LayerNormalization", "SkipLayerNormalization"),
    *("Gelu", "FastGelu", "QuickGelu", "BiasGelu", "HannWindow", "GRU"),
}


class Operators(Builder):
    def operator(self, scope, x, shape=None):
        shape = self.shape_of(x) if shape is None else shape
        if not shape:
            x, shape = self.unsqueeze(scope, x), [1]
        kinds = [self.reshape, self.reshape, self.squeeze, self.tile, self.plain_split]
        kinds += [self.rearrange, self.broadcast, self.concat_with_empty]
        kinds += [self.expand] * (self.opset >= 8) + [self.select] * 2 * (self.opset >= 9)
        if self.dtype == np.float32:
            kinds += [self.pool] * 3 + [self.convolve] * 3 + [self.custom] * 3
            kinds += [self.resize, self.pad, self.multiply, self.reduce, self.top_k]
            kinds += [self.normalise, self.activate, self.classical, self.recur]
            kinds += [self.einsum] * 2 * (self.opset >= 12) + [self.window] * (self.opset >= 17)
        return self.pick(*kinds)(scope, x, shape)

    def weights(self, scope, *shape):
        return self.constant(scope, self.array(shape, limit=3), self.dtype)

    def some(self, **attributes):
        """Leaves about half of them at their defaults."""
        return {name: value for name, value in attributes.items() if self.chance(0.5)}

    def since(self, opset, **attributes):
        return self.some(**attributes) if self.opset >= opset else {}

    def lifted(self, scope, x, shape, rank):
        for _ in range(rank - len(shape)):
            x, shape = self.unsqueeze(scope, x), [1, *shape]
        return x, shape

    def some_axes(self, rank):
        axes = self.random.sample(range(rank), self.random.randint(1, rank))
        return [axis - rank * (self.opset >= 11 and self.chance(0.3)) for axis in axes]

    # Windows.

    def image(self, scope, x, shape):
        """Adds a batch and a channel, or takes the leading axes for them."""
        rank = len(shape) + 2 if len(shape) < 3 else self.pick(len(shape), 4)
        return self.lifted(scope, x, shape, rank)

    def sliding(self, kernel):
        """The attributes that pools and convolutions share."""
        attributes = {"strides": self.several(len(kernel), 1, 2, 2, 3)} if self.chance(0.8) else {}
        padding = self.pick("NOTSET", "NOTSET", "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID")
        if padding != "NOTSET":
            attributes["auto_pad"] = padding
        if self.chance({"NOTSET": 0.7, "VALID": 0.5}.get(padding, 0)):
            attributes["pads"] = [self.pick(size - 1, *range(size)) for size in kernel * 2]
        return attributes

    def pool(self, scope, x, shape):
        x, shape = self.image(scope, x, shape)
        if self.chance(0.1):
            return self.emit(scope, self.pick("GlobalMaxPool", "GlobalAveragePool"), x)
        op, ceil_since, dilations_since = self.pick(
            ("MaxPool", 10, 10), ("MaxPool", 10, 10), ("AveragePool", 10, 19), ("LpPool", 18, 18)
        )
        kernel = [self.random.randint(1, min(max(extent, 1), 3)) for extent in shape[2:]]
        attributes = self.sliding(kernel) | self.since(ceil_since, ceil_mode=1)
        attributes |= self.since(dilations_since, dilations=self.several(len(kernel), 1, 2))
        return self.emit(scope, op, x, kernel_shape=kernel, **attributes)

    def convolve(self, scope, x, shape):
        x, shape = self.image(scope, x, shape)
        channels, maps = max(shape[1], 1), self.pick(1, 2, 3)
        group = self.pick(1, 1, channels)
        kernel = [self.random.randint(1, min(max(extent, 1), 3)) for extent in shape[2:]]
        attributes = self.sliding(kernel) | self.some(kernel_shape=kernel)
        attributes |= self.some(dilations=self.several(len(kernel), 1, 2))
        if "auto_pad" in attributes:
            attributes.pop("pads", None)
        if self.chance(0.5):
            op, weights = "Conv", self.weights(scope, maps * group, channels // group, *kernel)
        else:
            op, weights = "ConvTranspose", self.weights(scope, channels, maps, *kernel)
            strides = attributes.get("strides", [1] * len(kernel))
            attributes |= self.some(output_padding=[self.random.randrange(s) for s in strides])
        bias = [self.weights(scope, maps * group)] if self.chance(0.3) else []
        return self.emit(scope, op, x, weights, *bias, group=group, **attributes)

    def resize(self, scope, x, shape):
        choices = [1, 1, 1.5, 2] + [0.5, 0.6, 1 / 3, 0.7] * (self.opset >= 10)
        scales = [float(scale) for scale in self.several(len(shape), *choices)]
        if self.opset < 9:
            return self.emit(scope, "Upsample", x, scales=scales)
        if self.opset < 11:
            op = "Upsample" if self.opset == 9 else "Resize"
            return self.emit(scope, op, x, self.constant(scope, scales, np.float32))
        nothing = self.constant(scope, [], np.float32) if self.opset < 13 else ""
        attributes = self.since(18, axes=self.some_axes(len(shape)))
        count = len(attributes.get("axes", shape))
        if self.chance(0.6):
            scales = self.constant(scope, scales[:count], np.float32)
            return self.emit(scope, "Resize", x, nothing, scales, **attributes)
        policy = self.pick("not_larger", "not_smaller")
        attributes |= self.since(18, keep_aspect_ratio_policy=policy)
        sizes = self.constant(scope, self.several(count, 1, 2, 3, 5))
        return self.emit(scope, "Resize", x, nothing, nothing, sizes, **attributes)

    def pad(self, scope, x, shape):
        axes = self.since(18, axes=self.some_axes(len(shape))).get("axes")
        mode = self.pick("constant", "constant", "edge")
        crops = [-1] * (mode == "constant" and min(shape) > 2)
        pads = self.several(2 * len(axes or shape), 0, 0, 1, 2, *crops)
        if self.opset < 11:
            return self.emit(scope, "Pad", x, pads=pads, mode=mode)
        if self.chance(0.3):
            pads[-1] = self.number(scope)
        rest = ["", self.constant(scope, axes)] if axes else []
        return self.emit(scope, "Pad", x, self.vector(scope, *pads), *rest, mode=mode)

    def window(self, scope, x, shape):
        size = self.emit(scope, "Add", self.number(scope), self.constant(scope, 2))
        return self.emit(scope, "HannWindow", size)

    # Arithmetic.

    def multiply(self, scope, x, shape):
        width = self.pick(1, 2, 3)
        if len(shape) == 2 and self.chance(0.6):
            flip_a, flip_b = self.several(2, 0, 1)
            size = [shape[1 - flip_a], width]
            weights = self.weights(scope, *(size[::-1] if flip_b else size))
            bias = [self.weights(scope, width)] if self.opset < 11 or self.chance(0.5) else []
            return self.emit(scope, "Gemm", x, weights, *bias, transA=flip_a, transB=flip_b)
        if self.chance(0.3):
            return self.emit(scope, "MatMul", self.weights(scope, width, shape[-2:][0]), x)
        size = self.pick([shape[-1], width], [shape[-1], width], [shape[-1]], [1, shape[-1], width])
        return self.emit(scope, "MatMul", x, self.weights(scope, *size))

    def einsum(self, scope, x, shape):
        equation = self.pick(
            "...i,ij->...j", "...i,ij->j...", "...i,ij", "i...,ij->...j", "...i->..."
        )
        if "," not in equation:
            return self.emit(scope, "Einsum", x, equation=equation)
        weights = self.weights(scope, shape[0 if equation[0] == "i" else -1], self.pick(1, 2, 3))
        return self.emit(scope, "Einsum", x, weights, equation=equation)

    def broadcast(self, scope, x, shape):
        size = [self.pick(extent, extent, 1) for extent in shape]
        other = self.weights(scope, *size[self.pick(0, 0, 1) :])
        if self.chance(0.2):
            other = self.recent(scope.tensors)
        return self.emit(scope, self.pick("Add", "Sub"), x, other)

    def reduce(self, scope, x, shape):
        keepdims = self.pick(0, 1)
        op = self.pick("ReduceSum", "ReduceSum", "ReduceMax", "ReduceMean", "ReduceL2", "ArgMax")
        if op == "ArgMax":
            x = self.emit(
                scope, op, self.coarse(scope, x), axis=self.axis_of(len(shape)), keepdims=keepdims
            )
            return self.emit(scope, "Cast", x, to=self.element)
        axes = self.some_axes(len(shape)) if self.chance(0.8) else None
        if self.opset < (13 if op == "ReduceSum" else 18):
            return self.emit(scope, op, x, axes=axes, keepdims=keepdims)
        inputs = [self.constant(scope, axes)] if axes else []
        attributes = self.some(noop_with_empty_axes=1)
        return self.emit(scope, op, x, *inputs, keepdims=keepdims, **attributes)

    def coarse(self, scope, x):
        """Whole numbers, so that rounding errors do not break ties."""
        return self.emit(
            scope, "Floor", self.emit(scope, "Add", x, self.constant(scope, 0.137, self.dtype))
        )

    def activate(self, scope, x, shape):
        op = self.pick("Relu", "Abs", "Tanh", "Sigmoid", "Softmax", "LogSoftmax")
        axis = self.axis_of(len(shape)) if "Softmax" in op else None
        return self.emit(scope, op, x, axis=axis)

    def normalise(self, scope, x, shape):
        """A large epsilon keeps rounding errors small where the data is nearly constant."""
        if self.opset >= 17 and self.chance(0.4):
            axis = self.axis_of(len(shape))
            inputs = [x, self.weights(scope, *shape[axis:])]
            count = self.pick(1, 3)
            outputs = self.emit_many(
                scope, "LayerNormalization", inputs, count, axis=axis, epsilon=9.0
            )
            return self.pick(*outputs)
        x, shape = self.lifted(scope, x, shape, 3)
        op, count = self.pick(("BatchNormalization", 4), ("InstanceNormalization", 2))
        weights = [self.weights(scope, shape[1]) for _ in range(count)]
        return self.emit(scope, op, x, *weights, epsilon=9.0)

    def recur(self, scope, x, shape):
        x, shape = self.lifted(scope, self.emit(scope, "Sigmoid", x), shape, 3)
        direction, ways = self.pick(("forward", 1), ("bidirectional", 2))
        weights = [self.weights(scope, ways, 6, width) for width in (shape[-1], 2)]
        outputs = self.emit_many(scope, "GRU", [x, *weights], 2, hidden_size=2, direction=direction)
        return self.pick(*outputs)

    # Shapes that depend on data.

    def top_k(self, scope, x, shape):
        axis = self.axis_of(len(shape))
        k = self.random.randint(1, max(shape[axis], 1))
        if self.opset < 10:
            return self.emit_many(scope, "TopK", [x], 2, axis=axis, k=k)[0]
        if self.chance(0.25):
            k = self.emit(scope, "Add", self.number(scope), self.constant(scope, 1))
        return self.emit_many(scope, "TopK", [x, self.vector(scope, k)], 2, axis=axis)[0]

    def select(self, scope, x, shape):
        def is_small(values):
            values = self.emit(scope, "Cast", values, to=TensorProto.FLOAT)
            return self.emit(scope, "Less", values, self.constant(scope, 50.137, np.float32))

        if self.chance(0.3):
            return self.emit(
                scope, "Cast", self.emit(scope, "NonZero", is_small(x)), to=self.element
            )
        if self.chance(0.5):
            flat = self.emit(scope, "Reshape", x, self.constant(scope, [-1]))
            return self.emit(scope, "Compress", x, is_small(flat))
        axis = self.axis_of(len(shape))
        mask = self.constant(
            scope, self.several(max(shape[axis] - self.pick(0, 1), 1), 0, 1, 1), bool
        )
        return self.emit(scope, "Compress", x, mask, axis=axis)

    # Layout.

    def reshape(self, scope, x, shape):
        if self.chance(0.3):
            return self.reshape_by_number(scope, x)
        target = [
            self.extent(scope, x, axis) if self.chance(0.3) else self.pick(0, shape[axis])
            for axis in range(self.random.randint(0, len(shape)))
        ]
        target.insert(self.pick(len(target), len(target), 0), -1)
        attributes = {} if 0 in target else self.since(14, allowzero=1)
        return self.emit(scope, "Reshape", x, self.vector(scope, *target), **attributes)

    def reshape_by_number(self, scope, x):
        """A number that is 0 at run time copies an extent."""
        rows = self.number(scope)
        if self.chance(0.6):
            rows = self.extent(scope, self.pick(*scope.tensors[:2]), 0)
        if self.opset >= 10 and self.chance(0.5):
            bounds = [self.vector(scope, bound) for bound in (0, self.number(scope), 0)]
            rows = self.extent(scope, self.emit(scope, "Slice", x, *bounds), 0)
        return self.emit(scope, "Reshape", x, self.vector(scope, rows, -1))

    def squeeze(self, scope, x, shape):
        if 1 in shape and self.chance(0.4):
            return self.spelled(scope, "Squeeze", x, 13, axes=[shape.index(1)])
        return self.emit(scope, "Squeeze", x)

    def tile(self, scope, x, shape):
        repeats = self.several(len(shape), 1, 1, 2)
        if self.chance(0.4):
            repeats[self.axis_of(len(shape))] = self.number(scope)
        return self.emit(scope, "Tile", x, self.vector(scope, *repeats))

    def expand(self, scope, x, shape):
        target = [self.pick(1, 3 if extent == 1 else extent) for extent in shape]
        lead = self.pick([], [2], [self.number(scope)])
        return self.emit(scope, "Expand", x, self.vector(scope, *lead, *target))

    def rearrange(self, scope, x, shape):
        rank = len(shape)
        kind = self.pick("Flatten", "Transpose", "Gather", "Slice", "Slice")
        if kind == "Flatten":
            return self.emit(scope, kind, x, axis=self.random.randint(0, rank))
        if kind == "Transpose":
            return self.emit(scope, kind, x, perm=self.random.sample(range(rank), rank))
        axis = self.axis_of(rank)
        if kind == "Gather":
            indices = self.constant(scope, [0, max(shape[axis] - 1, 0)])
            return self.emit(scope, kind, x, indices, axis=axis)
        bounds = {"starts": [self.pick(0, 1, -2)], "ends": [self.pick(-1, 3, 99)], "axes": [axis]}
        if self.opset >= 10 and self.chance(0.3):
            bounds |= self.pick({"steps": [2]}, {"starts": [-1], "ends": [-99], "steps": [-2]})
        return self.spelled(scope, kind, x, 10, **bounds)

    def plain_split(self, scope, x, shape):
        axis, count = self.axis_of(len(shape)), self.pick(1, 2, 2, 3, 3, 9)
        inputs, attributes = [x], {}
        if self.chance(0.4):
            count = self.pick(
                *(n for n in (1, 2, 2, 3, 3) if shape[axis] % n == 0 or self.opset >= 18)
            )
            attributes = {"num_outputs": count} if self.opset >= 18 else {}
        else:
            cuts = sorted(self.several(count - 1, *range(shape[axis] + 1)))
            sizes = np.diff([0, *cuts, shape[axis]]).tolist()
            if self.opset < 13:
                attributes = {"split": sizes}
            else:
                if self.chance(0.5):
                    others = self.constant(scope, sum(sizes[:-1]))
                    sizes[-1] = self.emit(scope, "Sub", self.extent(scope, x, axis), others)
                inputs.append(self.vector(scope, *sizes))
        pieces = self.emit_many(scope, "Split", inputs, count, axis=axis, **attributes)
        if self.chance(0.5):
            return self.emit(scope, "Concat", *reversed(pieces), axis=axis)
        return self.pick(*pieces)

    def concat_with_empty(self, scope, x, shape):
        """onnxruntime skips an empty tensor whatever its extents, and exporters rely on it."""
        parts = [x, self.weights(scope, *[0] * len(shape))]
        self.random.shuffle(parts)
        axis = self.axis_of(len(shape))
        if self.opset < 11 or self.chance(0.5):
            return self.emit(scope, "Concat", *parts, axis=axis)
        items = self.emit(scope, "SequenceConstruct", *parts)
        return self.emit(scope, "ConcatFromSequence", items, axis=axis)

    # Other domains.

    def foreign(self, scope, op, *inputs, count=1, **attributes):
        """Stores the type of the result, as exporters do for operators that ONNX does not know."""
        y = self.emit_many(scope, op, inputs, count, **attributes)[0]
        scope.value_info.append(helper.make_tensor_value_info(y, self.element, None))
        return y

    def custom(self, scope, x, shape):
        op = self.pick(
            *("Gelu", "FastGelu", "QuickGelu", "BiasGelu", "FusedMatMul", "SkipLayerNormalization"),
            *("Unique", "ExpandDims", "CDist", "Trilu"),
        )
        inputs, attributes = [], {}
        if op == "BiasGelu":
            inputs = [self.weights(scope, shape[-1])]
        elif op == "FusedMatMul":
            x, shape = self.lifted(scope, x, shape, 2)
            inputs, attributes = [self.weights(scope, 2, shape[-1])], {"transB": 1}
        elif op == "SkipLayerNormalization":
            x, shape = self.lifted(scope, x, shape, 3)
            inputs, attributes = [x, self.weights(scope, shape[-1])], {"epsilon": 9.0}
        elif op == "Unique":
            x = self.emit(scope, "Reshape", self.coarse(scope, x), self.constant(scope, [-1]))
            attributes = {"count": 3}
        elif op == "ExpandDims":
            inputs = [self.constant(scope, self.pick(0, -1), np.int32)]
        elif op == "CDist":
            x = self.emit(scope, "Flatten", self.coarse(scope, x), axis=len(shape) - 1)
            inputs, attributes = [self.weights(scope, 3, shape[-1])], {"metric": "sqeuclidean"}
        elif op == "Trilu":
            x, shape = self.lifted(scope, x, shape, 2)
        return self.foreign(scope, op, x, *inputs, domain=MICROSOFT, **attributes)

    def classical(self, scope, x, shape):
        op = self.pick("Scaler", "Binarizer", "ArrayFeatureExtractor", "LinearRegressor")
        inputs, attributes = [], {}
        if op == "Scaler":
            attributes = {"offset": [1.0], "scale": [2.0]}
        elif op == "Binarizer":
            attributes = {"threshold": 50.137}
        elif op == "ArrayFeatureExtractor":
            inputs = [self.constant(scope, [0, max(shape[-1] - 1, 0), 0])]
        else:
            x = self.emit(scope, "Flatten", x, axis=len(shape) - 1)
            x = self.emit(scope, "MatMul", x, self.weights(scope, shape[-1], 2))
            attributes = {"coefficients": [1.0, 2.0] * 3, "intercepts": [0.0] * 3, "targets": 3}
        return self.foreign(scope, op, x, *inputs, domain=ML, **attributes)
