"""Writes a small detector with random weights to the given path, such as examples/detector.onnx."""

import sys

import numpy as np
import onnx

DETECTOR = """
<ir_version: 10, opset_import: ["": 18]>
detector (float[1, 3, height, width] image) => (float[found, 4] boxes, float[found] scores)
<int64[3] as_rows = {1, 5, -1}, int64[2] box_and_score = {4, 1}, int64 zero = {0}, int64 one = {1},
 int64 two = {2}, int64[1] most = {10}, float[1] overlap = {0.5}, float[1] threshold = {0.6}>
{
    [stem] stem_sums = Conv <strides = [4, 4]> (image, stem_weights)
    [stem_relu] stem_features = Relu (stem_sums)
    [body] body_sums = Conv <strides = [2, 2], pads = [1, 1, 1, 1]> (stem_features, body_weights)
    [body_relu] features = Relu (body_sums)
    [head] logits = Conv (features, head_weights)
    [sigmoid] grid = Sigmoid (logits)
    [flatten] rows = Reshape (grid, as_rows)
    [split] parts = SplitToSequence <axis = 1> (rows, box_and_score)
    [box_part] box_rows = SequenceAt (parts, zero)
    [score_part] all_scores = SequenceAt (parts, one)
    [transpose] all_boxes = Transpose <perm = [0, 2, 1]> (box_rows)
    [nms] kept = NonMaxSuppression <center_point_box = 1> (
        all_boxes, all_scores, most, overlap, threshold)
    [positions] places = Gather <axis = 1> (kept, two)
    [pick_boxes] batch_boxes = Gather <axis = 1> (all_boxes, places)
    [pick_scores] batch_scores = Gather <axis = 2> (all_scores, places)
    [first_boxes] boxes = Gather (batch_boxes, zero)
    [first_scores] class_scores = Gather (batch_scores, zero)
    [first_class] scores = Gather (class_scores, zero)
}"""
WEIGHTS = {
    "stem_weights": (8, 3, 4, 4),
    "body_weights": (16, 8, 3, 3),
    "head_weights": (5, 16, 1, 1),
}

model = onnx.parser.parse_model(DETECTOR)
random = np.random.RandomState(0)
for name, shape in WEIGHTS.items():
    weights = random.normal(0, (2 / np.prod(shape[1:])) ** 0.5, shape).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
onnx.save(model, sys.argv[1])
