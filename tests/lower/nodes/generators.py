"""Random nodes of the operators whose shapes take the most working out. Some cannot run."""

import numpy as np
from onnx import helper

from lower.nodes.cases import case_of

SCALE = np.array(0.5, np.float32)
ZERO_POINT = np.array(1, np.uint8)


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def codes(*shape):
    return ones(*shape, dtype=np.uint8)


def integers(values):
    return np.array(values, np.int64)


def case(op, inputs, outputs=1, version=21, **attributes):
    domain, _, op = op.rpartition(":")
    names = [f"x{i}" if value is not None else "" for i, value in enumerate(inputs)]
    results = [f"y{i}" for i in range(outputs)]
    node = helper.make_node(op, names, results, domain=domain and "com.microsoft", **attributes)
    return case_of(node, version, {n: v for n, v in zip(names, inputs, strict=True) if n})


def extents(random, count, lowest=1, highest=5):
    return [random.randint(lowest, highest) for _ in range(count)]


def window(random):
    axes = random.randint(1, 2)
    image, kernel = [2, 4, *extents(random, axes, 1, 9)], extents(random, axes, 1, 4)
    settings = {
        "strides": extents(random, axes, 1, 4),
        "dilations": extents(random, axes, 1, 2),
        "pads": [random.randrange(k) for k in kernel * 2],
        "auto_pad": random.choice(["SAME_UPPER", "SAME_LOWER", "VALID", "NOTSET"]),
    }
    settings = {name: value for name, value in settings.items() if random.random() < 0.6}
    pooling = {**settings, "kernel_shape": kernel, "ceil_mode": random.randint(0, 1)}
    opset = random.choice([19, 22])
    quantized = [codes(*image), SCALE, ZERO_POINT]
    match random.randrange(10):
        case 0 | 1 | 2 | 3:
            op = random.choice(["MaxPool", "AveragePool", "LpPool"])
            return case(op, [ones(*image)], version=opset, **pooling)
        case 4:
            op = random.choice(["Conv", "ms:FusedConv"])
            return case(op, [ones(*image), ones(6, 2, *kernel)], group=2, **settings)
        case 5 | 6:
            if random.random() < 0.5:
                settings["output_padding"] = extents(random, axes, 0, 1)
            if random.random() < 0.2:
                settings["output_shape"] = extents(random, axes, 4, 12)
            inputs = [ones(*image), ones(4, 3, *kernel)]
            return case("ConvTranspose", inputs, version=opset, group=2, **settings)
        case 7:
            inputs = [*quantized, codes(6, 4, *kernel), *[SCALE, ZERO_POINT] * 2]
            return case(random.choice(["QLinearConv", "ms:QLinearConv"]), inputs, **settings)
        case 8:
            indices = np.zeros(image, np.int64)
            settings = {name: settings[name] for name in ("strides", "pads") if name in settings}
            return case("MaxUnpool", [ones(*image), indices], kernel_shape=kernel, **settings)
    pooling.pop("dilations", None)
    inputs = [*quantized, SCALE, ZERO_POINT]
    return case("ms:QLinearAveragePool", inputs, channels_last=random.randint(0, 1), **pooling)


def resize(random):
    image = ones(2, 3, *extents(random, 2, 1, 20))
    settings = {"axes": random.choice([[2, 3], [3, 2], [-1, -2]])} if random.random() < 0.5 else {}
    kept = [] if settings else [2, 3]
    if random.random() < 0.6:
        choices = [0.1, 0.25, 0.3, 1 / 3, 0.5, 0.6, 0.7, 0.75, 1, 1.1, 1.5, 2, 2.3, 3]
        scales = np.array([1] * len(kept) + random.choices(choices, k=2), np.float32)
        return case("Resize", [image, None, scales], **settings)
    policy = random.choice(["stretch", "not_larger", "not_smaller"])
    sizes = integers(kept + extents(random, 2, 1, 20))
    return case("Resize", [image, None, None, sizes], keep_aspect_ratio_policy=policy, **settings)


def einsum(random):
    sizes = dict(zip("abcD", extents(random, 4, 2), strict=True))
    batch = extents(random, random.randint(0, 2))
    terms, inputs = [], []
    for _ in range(random.randint(1, 3)):
        labels = random.choices("aabbccD", k=random.randint(1, 3))
        if random.random() < 0.4:
            labels.insert(random.randint(0, len(labels)), "...")
        shape = [n for label in labels for n in (batch if label == "..." else [sizes[label]])]
        terms.append("".join(labels))
        inputs.append(ones(*[1 if random.random() < 0.1 else n for n in shape]))
    equation = ", ".join(terms)
    if random.random() < 0.6:
        kept = [label for label in "abcD" if label in equation and random.random() < 0.6]
        kept += ["..."] * ("..." in equation)
        equation += "->" + "".join(random.sample(kept, len(kept)))
    return case("Einsum", inputs, equation=equation)


def concat(random):
    shape = extents(random, random.randint(1, 3), 1, 3)
    parts = [
        ones(*[random.choice([n, n, n, 0, 4]) for n in shape]) for _ in range(random.randint(1, 3))
    ]
    return case("Concat", parts, axis=random.randrange(-len(shape), len(shape)))


def split(random):
    count, opset = random.randint(1, 4), random.choice([13, 18])
    settings = {"num_outputs": count} if opset == 18 else {}
    return case("Split", [ones(random.randint(0, 12), 2)], count, opset, **settings)


def slice_(random):
    bounds = [-(2**63), -9, -2, -1, 0, 1, 3, 9, 2**31 - 1, 2**63 - 1]
    lists = [random.choice(bounds), random.choice(bounds), 0, random.choice([-2, -1, 1, 2])]
    return case("Slice", [ones(random.randint(0, 6), 2), *(integers([n]) for n in lists)])


def microsoft(random):
    b, s, t, heads = extents(random, 4, 1, 4)
    h = 16 * heads
    x, row = ones(b, s, h), ones(h)
    cache = ones(b, heads, t, 16)
    ids = np.zeros((b, s), np.int32)
    scaling = [SCALE, ZERO_POINT]
    lengths = [np.full(b, s + t - 1, np.int32), np.array(s + t, np.int32)]

    def flags(*names):
        return {name: random.randint(0, 1) for name in names}

    def cube():
        return ones(*random.choices([2, 3], k=3))

    def matrix(make):
        return make(*random.choices([2, 3], k=2))

    return random.choice(
        [
            case(random.choice(["ms:Gelu", "ms:FastGelu", "ms:QuickGelu"]), [x]),
            case("ms:BiasGelu", [x, row]),
            case("SimplifiedLayerNormalization", [x, row], 2),
            case("ms:SkipLayerNormalization", [x, x, row, row], 4),
            case("ms:SkipSimplifiedLayerNormalization", [x, x, row], 4),
            case(
                "ms:EmbedLayerNormalization", [ids, None, ones(9, h), ones(9, h), None, row, row], 3
            ),
            case("ms:Attention", [x, ones(h, 6 * h), ones(6 * h)], num_heads=heads),
            case(
                "ms:Attention",
                [x, ones(h, 4 * h), ones(4 * h)],
                num_heads=heads,
                qkv_hidden_sizes=[h, h, 2 * h],
            ),
            case(
                "ms:Attention",
                [x, ones(h, 3 * h), ones(3 * h), None, ones(2, *cache.shape)],
                2,
                num_heads=heads,
            ),
            case(
                "ms:QAttention",
                [codes(b, s, h), codes(h, 3 * h), ones(3 * h), SCALE, SCALE],
                num_heads=heads,
            ),
            case("ms:MultiHeadAttention", [x, ones(b, t, h), ones(b, t, 2 * h)], num_heads=heads),
            case("ms:MultiHeadAttention", [x, cache, cache], num_heads=heads),
            case(
                "ms:MultiHeadAttention",
                [x, x, x, None, None, None, cache, cache],
                3,
                num_heads=heads,
            ),
            case(
                "ms:GroupQueryAttention",
                [ones(b, s, 2 * h), x, x, cache, cache, *lengths],
                3,
                num_heads=2 * heads,
                kv_num_heads=heads,
            ),
            case(
                "ms:GroupQueryAttention",
                [ones(b, s, 4 * h), None, None, cache, cache, *lengths],
                3,
                num_heads=2 * heads,
                kv_num_heads=heads,
            ),
            case("ms:RotaryEmbedding", [x, ids.astype(np.int64), ones(9, 8), ones(9, 8)]),
            case(
                "ms:MatMulNBits",
                [x, codes(t, heads, 8), ones(t, heads)],
                K=h,
                N=t,
                bits=4,
                block_size=16,
            ),
            case(
                "ms:FusedMatMul",
                [cube(), cube()],
                **flags("transA", "transB", "transBatchA", "transBatchB"),
            ),
            case("ms:FusedMatMul", [ones(2), cube()], **flags("transA", "transB")),
            case(
                "ms:FusedGemm",
                [matrix(ones), matrix(ones)],
                activation="Relu",
                **flags("transA", "transB"),
            ),
            case(
                "ms:QGemm",
                [matrix(codes), *scaling, matrix(codes), *scaling],
                **flags("transA", "transB"),
            ),
            case("ms:DynamicQuantizeMatMul", [x, codes(h, t), SCALE]),
            case("ms:MatMulIntegerToFloat", [codes(b, s, h), codes(h, t), SCALE, SCALE]),
            case(
                random.choice(["ms:QLinearAdd", "ms:QLinearMul"]),
                [codes(b, 1, t), *scaling, codes(s, 1), *scaling * 2],
            ),
            case(
                random.choice(["ms:QLinearSigmoid", "ms:QLinearLeakyRelu"]),
                [codes(b, s), *scaling * 2],
            ),
            case("ms:QLinearSoftmax", [codes(b, s), *scaling * 2], opset=13),
            case(
                "ms:QLinearWhere",
                [ones(b, 1, dtype=bool), codes(1, s), *scaling, codes(t, 1, 1), *scaling * 2],
            ),
            case(
                "ms:QLinearConcat", [*scaling, codes(b, s), *scaling, codes(b, t), *scaling], axis=1
            ),
            case(
                "ms:QLinearGlobalAveragePool",
                [codes(b, s, t, 2), *scaling * 2],
                **flags("channels_last"),
            ),
            case("ms:QuantizeLinear", [x, *scaling]),
            case("ms:DequantizeLinear", [codes(b, s), *scaling]),
            case("ms:GatherBlockQuantized", [codes(t, 16), ids, ones(t, 2)], block_size=16, bits=4),
            case("ms:GatherBlockQuantized", [codes(t, 16), ids, ones(t, 1)], block_size=16, bits=8),
            case("ms:Inverse", [np.resize(np.eye(s, dtype=np.float32), (b, s, s))]),
            case("ms:Trilu", [x]),
            case("ms:GridSample", [cache, ones(b, s, t, 2)]),
            case("ms:TransposeMatMul", [cube(), cube()], **flags("transA", "transB")),
            case("ms:MatMulInteger16", [ones(b, s, dtype=np.int16), ones(s, t, dtype=np.int16)]),
            case(
                "ms:MatMulBnb4", [x, codes(h * 8), ones(h)], K=h, N=16, block_size=16, quant_type=1
            ),
            case(
                "ms:MoE",
                [x, ones(b * s, 2), ones(2, 8, h), None, ones(2, h, 8)],
                activation_type="relu",
            ),
            case(
                "ms:DynamicQuantizeLSTM",
                [x, codes(1, h, 8), codes(1, 2, 8), *[None] * 5, *[ones(1), codes(1)] * 2],
                3,
                hidden_size=2,
            ),
            case(
                "ms:QEmbedLayerNormalization",
                [
                    ids,
                    None,
                    codes(9, h),
                    codes(9, h),
                    None,
                    codes(h),
                    codes(h),
                    None,
                    *[SCALE, SCALE, None, SCALE, SCALE],
                    *[ZERO_POINT, ZERO_POINT, None, ZERO_POINT, ZERO_POINT],
                ],
                2,
            ),
            case("ms:GatherND", [x, np.zeros((t, 2), np.int64)]),
            case("ms:ExpandDims", [x, np.array(random.randint(-4, 3), np.int32)]),
        ]
    )


GENERATORS = [window, resize, einsum, concat, split, slice_, microsoft]
