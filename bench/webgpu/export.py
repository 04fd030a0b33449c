"""Prints the workloads of the WebGPU benchmarks as JSON, each with its ONNX model."""

import argparse
import dataclasses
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


def repeated(workload: Workload, megabytes: int) -> Workload:
    """As many copies of the input as fit the size, along a new first axis."""
    shape = (max(megabytes * 10**6 // workload.nbytes, 1), *workload.shape)
    return dataclasses.replace(workload, shape=shape, axis=workload.axis + 1)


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
        "name": workload.name,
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
    parser.add_argument("--megabytes", type=int, help="repeat each input up to this size")
    arguments = parser.parse_args()
    workloads = list(NAMED + UNALIGNED)
    if arguments.seed is not None:
        workloads = [
            dataclasses.replace(workload, name=workload.describe())
            for workload in random_workloads(arguments.seed, 64)
            if workload.layout == "dense" and workload.nbytes <= MAX_RANDOM_BYTES
        ]
    if arguments.megabytes:
        workloads = [repeated(workload, arguments.megabytes) for workload in workloads]
    json.dump([exported(workload) for workload in workloads], sys.stdout)


if __name__ == "__main__":
    main()
