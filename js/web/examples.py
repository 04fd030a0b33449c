"""Writes the page's example models, with seeded weights, into a folder."""

import shutil
import sys
from pathlib import Path

import numpy as np
import onnx

ATTENTION = """
<ir_version: 8, opset_import: ["" : 17]>
attention (float[1, 16, 32] tokens) => (float[1, 16, 32] mixed)
<int64 width = {32}, int64 first = {0}, int64 second = {1}, int64 third = {2}> {
    projected = MatMul (tokens, qkv_weight)
    qkv = SplitToSequence <axis = 2> (projected, width)
    queries = SequenceAt (qkv, first)
    keys = SequenceAt (qkv, second)
    values = SequenceAt (qkv, third)
    turned = Transpose <perm = [0, 2, 1]> (keys)
    scores = MatMul (queries, turned)
    shares = Softmax (scores)
    mixed = MatMul (shares, values)
}"""

DETECTOR = """
<ir_version: 8, opset_import: ["" : 17]>
detector (float[1, 3, 32, 32] image) => (int64[found, 3] picked)
<int64[3] flat = {1, 7, 64}, int64[2] parts = {4, 3}, int64 first = {0}, int64 second = {1},
 int64[1] most = {10}, float[1] overlap = {0.5}> {
    edges = Conv <strides = [4, 4]> (image, stem_weight)
    features = Relu (edges)
    head = Conv (features, head_weight)
    cells = Reshape (head, flat)
    fields = SplitToSequence <axis = 1> (cells, parts)
    corners = SequenceAt (fields, first)
    logits = SequenceAt (fields, second)
    boxes = Transpose <perm = [0, 2, 1]> (corners)
    scores = Sigmoid (logits)
    picked = NonMaxSuppression (boxes, scores, most, overlap)
}"""


def write(path: Path, text: str, **weights: tuple[int, ...]) -> None:
    model = onnx.parser.parse_model(text)
    random = np.random.default_rng(0)
    for name, shape in weights.items():
        numbers = random.normal(0, 0.2, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(numbers, name))
    onnx.save(model, path)


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "attention.onnx", ATTENTION, qkv_weight=(32, 96))
    write(folder / "detector.onnx", DETECTOR, stem_weight=(16, 3, 4, 4), head_weight=(7, 16, 1, 1))
    shutil.copy(Path(__file__).parents[2] / "examples/recurrent.onnx", folder)


if __name__ == "__main__":
    main()
