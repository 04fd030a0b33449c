"""The memory that one run of a model takes in onnxruntime, measured in a process of its own."""

import ctypes
import multiprocessing
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnxruntime

Feed = Mapping[str, np.ndarray]


def load(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options)


def resident_megabytes(field: str) -> float:
    """Of the memory that is not a file's, such as a library's code."""
    lines = Path("/proc/self/status").read_text().splitlines()
    sizes = dict(line.split()[:2] for line in lines if line.endswith("kB"))
    return (int(sizes[f"{field}:"]) - int(sizes["RssFile:"])) / 1024


def measure_here(model: bytes, feed: Feed) -> float:
    # A first session pays for what all of them share. It stays, or its memory would be reused.
    first = load(model)
    first.run(None, feed)
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = resident_megabytes("VmRSS")
    load(model).run(None, feed)
    return resident_megabytes("VmHWM") - before


def peak_megabytes(model: bytes, feed: Feed) -> float:
    """How far loading the model and running it once raise the peak of resident memory."""
    context = multiprocessing.get_context("fork")
    with context.Pool(1) as pool:
        return pool.apply(measure_here, (model, feed))
