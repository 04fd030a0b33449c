"""Writes the models that the fuzzers start from into the folder that is named."""

import random
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from lower.programs.generator import Generator
from node_tests import all_node_tests

LARGEST = 8192

RARE_FIELDS = """
<ir_version: 10, opset_import: ["": 18, "local": 1, "custom": 1], metadata_props: ["a": "b"]>
main (float[n, 6] x, optional(seq(float[2])) maybe, seq(map(int64, float)) maps) => (y, z, w)
  <int64[2] sizes = {2, 4}, float[3] far = ["location": "w.bin", "offset": "8", "length": "12"]> {
    pieces = local.cut <along = 1> (x, sizes)
    first = Constant <value_int = 0> ()
    y = SequenceAt (pieces, first)
    given = OptionalGetElement (maybe)
    z = custom.Read <names = ["a", "b"], scales = [1.0, 2.0]> (given, far, maps)
    w = Scan <num_scan_inputs = 1, body = row (float[6] r) => (s) {
        parts = SplitToSequence (r, sizes)
        s = ConcatFromSequence <axis = 0> (parts)
    }> (x)
}
<domain: "local", opset_import: ["": 18]>
cut <along: int = 0> (x, sizes) => (pieces) {
    pieces = SplitToSequence <axis: int = @along> (x, sizes)
}
"""


def programs():
    for seed in range(300):
        model = Generator(seed).program().model
        # The lowering fuzzer draws its options from this name.
        model.producer_name = random.Random(seed).randbytes(4).hex() if seed % 2 else ""
        yield model


def node_tests():
    """ONNX's tests reach the shape rules, the more so with their small inputs as constants."""
    for test in all_node_tests():
        if test.name.endswith("_expanded") and "sequence" not in test.name:
            continue
        graph = test.model.graph
        for port, value in list(zip(graph.input, test.data_sets[0][0], strict=False))[1:]:
            if isinstance(value, np.ndarray) and value.ndim <= 1 and value.size <= 8:
                graph.initializer.append(numpy_helper.from_array(value, port.name))
                graph.input.remove(port)
        yield test.model


def rare_fields():
    model = onnx.parser.parse_model(RARE_FIELDS)
    values = numpy_helper.from_array(np.ones(1, np.float32), "sparse")
    indices = numpy_helper.from_array(np.array([1]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [4]))
    return model


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    for index, model in enumerate([*programs(), *node_tests(), rare_fields()]):
        if model.ByteSize() <= LARGEST:
            onnx.save(model, folder / f"{index}.onnx")
