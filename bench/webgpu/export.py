"""Prints the workloads of the WebGPU benchmarks as JSON, each with its ONNX model."""

import argparse
import json
import sys
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from ..kernel.workloads import NAMED, Workload, random_workloads

UNALIGNED = (
    Workload("unaligned float32", "float32", (512, 3072), 1, (1023, 1025, 1024)),
    Workload("unaligned uint8", "uint8", (2048, 3072), 1, (1023, 1025, 1024)),
)
# What one buffer of the copy shader can hold within WebGPU's default limits.
MAX_RANDOM_BYTES = 128 << 20


def exported(workload: Workload) -> dict[str, Any]:
    dtype = np.dtype(workload.dtype)
    element_type = helper.np_dtype_to_tensor_dtype(dtype)
    names = [f"y{index}" for index in range(len(workload.sizes))]
    graph = helper.make_graph(
        [helper.make_node("Split", ["x", "sizes"], names, axis=workload.axis)],
        "split",
        [helper.make_tensor_value_info("x", element_type, workload.shape)],
        [helper.make_tensor_value_info(name, element_type, None) for name in names],
        [numpy_helper.from_array(np.array(workload.sizes, np.int64), "sizes")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    return {
        "name": workload.name if workload in NAMED + UNALIGNED else workload.describe(),
        "dtype": workload.dtype,
        "elementBytes": dtype.itemsize,
        "shape": workload.shape,
        "axis": workload.axis,
        "sizes": workload.sizes,
        "model": list(model.SerializeToString()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, help="draw random workloads in place of the named ones")
    seed = parser.parse_args().seed
    workloads = list(NAMED + UNALIGNED)
    if seed is not None:
        drawn = random_workloads(seed, 32)
        workloads = [w for w in drawn if w.layout == "dense" and w.nbytes <= MAX_RANDOM_BYTES]
    json.dump([exported(workload) for workload in workloads], sys.stdout)


if __name__ == "__main__":
    main()
