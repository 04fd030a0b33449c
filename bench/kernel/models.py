"""Whole models in which splits sit among the work that usually surrounds them."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

from .workloads import Array


def random_floats(*shape: int) -> Array:
    return np.random.default_rng(0).standard_normal(shape, np.float32) / 16


def _model(graph: str, **constants: Array | list[int] | int) -> onnx.ModelProto:
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> g {graph}')
    for name, value in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return model


def attention(tokens: int, heads: int = 8, head: int = 64) -> onnx.ModelProto:
    """One self-attention block, whose rotary embedding turns interleaved pairs."""
    width = heads * head
    rotations = "".join(
        f"""
        {t}_pairs = Reshape ({t}, as_pairs)
        {t}0, {t}1 = Split <axis = -1, num_outputs = 2> ({t}_pairs)
        {t}0_cos = Mul ({t}0, cos)  {t}1_sin = Mul ({t}1, sin)  {t}_real = Sub ({t}0_cos, {t}1_sin)
        {t}0_sin = Mul ({t}0, sin)  {t}1_cos = Mul ({t}1, cos)  {t}_imag = Add ({t}0_sin, {t}1_cos)
        {t}_turned = Concat <axis = -1> ({t}_real, {t}_imag)
        {t}_heads = Reshape ({t}_turned, as_heads)"""
        for t in "qk"
    )
    return _model(
        f"""(float[{tokens}, {width}] x) => (float[{tokens}, {width}] y) {{
        qkv = MatMul (x, w_in)
        q, k, v = Split <axis = -1, num_outputs = 3> (qkv) {rotations}
        v_heads = Reshape (v, as_heads)
        queries = Transpose <perm = [1, 0, 2]> (q_heads)
        keys = Transpose <perm = [1, 2, 0]> (k_heads)
        values = Transpose <perm = [1, 0, 2]> (v_heads)
        scores = MatMul (queries, keys)
        weights = Softmax (scores)
        mixed = MatMul (weights, values)
        by_token = Transpose <perm = [1, 0, 2]> (mixed)
        joined = Reshape (by_token, as_rows)
        y = MatMul (joined, w_out) }}""",
        w_in=random_floats(width, 3 * width),
        w_out=random_floats(width, width),
        cos=np.cos(random_floats(tokens, 1, head // 2, 1)),
        sin=np.sin(random_floats(tokens, 1, head // 2, 1)),
        as_pairs=[tokens, heads, head // 2, 2],
        as_heads=[tokens, heads, head],
        as_rows=[tokens, width],
    )


def detection_head(side: int, channels: int = 128) -> onnx.ModelProto:
    """The last convolution of a YOLO-style detector, and the decoding of its boxes."""
    boxes = 3 * side * side
    return _model(
        f"""(float[1, {channels}, {side}, {side}] x)
            => (float[{boxes}, 4] corners, float[{boxes}, 1] score) {{
        maps = Conv (x, w)
        last = Transpose <perm = [0, 2, 3, 1]> (maps)
        rows = Reshape (last, as_rows)
        squashed = Sigmoid (rows)
        offset, scale, objectness, classes = Split <axis = 1> (squashed, parts)
        centre = Add (offset, grid)
        half = Mul (scale, anchors)
        low = Sub (centre, half)
        high = Add (centre, half)
        corners = Concat <axis = 1> (low, high)
        best = ReduceMax (classes, one)
        score = Mul (best, objectness) }}""",
        w=random_floats(255, channels, 1, 1),
        grid=random_floats(boxes, 2),
        anchors=random_floats(boxes, 2) * 2,
        as_rows=[boxes, 85],
        parts=[2, 2, 1, 80],
        one=[1],
    )


def unrolled_lstm(batch: int, width: int, steps: int = 32) -> onnx.ModelProto:
    """An LSTM cell written out for each time step, over `unbind` of its projected input."""
    cells = "".join(
        f"""
        x{t} = SequenceAt (inputs, at{t})
        r{t} = MatMul (h{t}, w_h)
        gates{t} = Add (x{t}, r{t})
        i{t}, f{t}, g{t}, o{t} = Split <axis = 1, num_outputs = 4> (gates{t})
        si{t} = Sigmoid (i{t})  sf{t} = Sigmoid (f{t})  tg{t} = Tanh (g{t})  so{t} = Sigmoid (o{t})
        kept{t} = Mul (sf{t}, c{t})  new{t} = Mul (si{t}, tg{t})  c{t + 1} = Add (kept{t}, new{t})
        tc{t} = Tanh (c{t + 1})  h{t + 1} = Mul (so{t}, tc{t})"""
        for t in range(steps)
    )
    return _model(
        f"""(float[{batch}, {steps}, {width}] x) => (float[{batch}, {width}] h{steps}) {{
        projected = MatMul (x, w_x)
        inputs = SplitToSequence <axis = 1, keepdims = 0> (projected) {cells} }}""",
        w_x=random_floats(width, 4 * width),
        w_h=random_floats(width, 4 * width) / 2,
        h0=random_floats(batch, width),
        c0=random_floats(batch, width) / 2,
        **{f"at{t}": t for t in range(steps)},
    )


def split_to_sequence(rows: int, pieces: int, width: int) -> onnx.ModelProto:
    return _model(
        f"""(float[{rows}, {pieces}, {width}] x) => (seq(float[{rows}, {width}]) y) {{
        y = SplitToSequence <axis = 1, keepdims = 0> (x) }}"""
    )


MODELS = {
    "attention with rotary pairs, 256 tokens": lambda: attention(256),
    "attention with rotary pairs, 1 token": lambda: attention(1),
    "detection head, 80 x 80": lambda: detection_head(80),
    "detection head, 20 x 20": lambda: detection_head(20),
    "unrolled LSTM, batch 32, width 256": lambda: unrolled_lstm(32, 256),
    "unrolled LSTM, batch 1, width 64": lambda: unrolled_lstm(1, 64),
}
