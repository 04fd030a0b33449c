"""The measurements. Each gives the seconds that every contender takes for one call."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import cleave

from . import models
from .contenders import (
    PEERS,
    RUST_LIBRARY,
    Field,
    limit_to_avx2,
    on_avx2,
    open_session,
    require_same_bytes,
)
from .timing import Contender, compare, timer
from .workloads import NAMED, NARROW, Workload, random_narrow_workloads, random_workloads

Times = dict[str, float]
THREADS = (1, 2)
SEQUENCE_LENGTHS = (3, 10, 100, 1000, 10000)


def key(contender: str, threads: int, allocating: bool = False) -> str:
    return f"{contender}/{threads}/{'allocating' if allocating else 'filling'}"


def split(workload: Workload, rounds: int) -> Times:
    """onnxruntime takes only dense inputs, and PyTorch no negative strides."""
    field = Field(workload)
    times: Times = {}
    for threads in THREADS:
        pairs = {"Cleave": field.cleave(threads), "NumPy": field.numpy()}
        if workload.layout != "reversed":
            pairs["PyTorch"] = field.torch(threads)
        extras = {}
        if workload.layout == "dense":
            pairs["onnxruntime"] = field.onnxruntime(threads)
            extras["plug-in"] = field.onnxruntime(threads, plug_in=True)[0]
            extras["plan"] = field.plan(threads)
            extras["memcpy"] = field.memcpy(threads)
        if threads == 1 and workload in NAMED and RUST_LIBRARY.exists():
            extras["Rust"] = field.rust_crate()
        for allocating in (False, True):
            contenders = {name: pair[allocating] for name, pair in pairs.items()}
            results = compare(contenders | ({} if allocating else extras), threads, rounds, PEERS)
            times |= {key(name, threads, allocating): time for name, time in results.items()}
    cleave.release_cached_memory()
    return times


def narrow_split(workload: Workload) -> Times:
    field = Field(workload)
    contenders = {"copy": field.numpy_copy(), "Cleave": field.cleave(1)[0]}
    if limit_to_avx2(False):
        # With the same shape, it would reuse the plan that holds the best routines.
        twin = Field(replace(workload, shape=(*workload.shape, 1)))
        contenders["AVX2"] = on_avx2(twin.cleave(1)[0])
    return compare(contenders, 1, rounds=5)


def overhead() -> Times:
    field = Field(Workload("tiny", "float32", (2, 12), 1, (4, 4, 4)))
    x = field.x
    contenders = {
        "run": field.plan(1, checked=True),
        "run_unchecked": field.plan(1),
        "cleave.split": field.returning(lambda: cleave.split(x, [4, 4, 4], axis=1)),
        "views": field.returning(lambda: cleave.split(x, [4, 4, 4], axis=1, copy=False)),
        "numpy.split": field.returning(lambda: np.split(x, [4, 8], axis=1)),
    }
    return compare(contenders, 1, rounds=25)


def sequence(pieces: int) -> Times:
    x = models.random_floats(4, pieces, 64)
    expected = list(np.moveaxis(x, 1, 0))
    session = open_session(models.split_to_sequence(*x.shape), 1)

    def contender(call: Callable[[], list[np.ndarray]]) -> Contender:
        return Contender(timer(call), lambda: require_same_bytes(call(), expected))

    contenders = {
        "Cleave": contender(lambda: cleave.split_to_sequence(x, axis=1, keepdims=False, threads=1)),
        "onnxruntime": contender(lambda: session.run(["y"], {"x": x})[0]),
    }
    return compare(contenders, 1, rounds=9)


def whole_model(name: str) -> Times:
    model = models.MODELS[name]()
    times: Times = {}
    for threads in THREADS:
        stock, ours = (open_session(model, threads, plug_in) for plug_in in (False, True))
        feed = {"x": models.random_floats(*stock.get_inputs()[0].shape)}
        expected = stock.run(None, feed)
        contenders = {}
        for label, session in (("onnxruntime", stock), ("plug-in", ours)):
            call = partial(session.run, None, feed)
            contenders[label] = Contender(
                timer(call), partial(require_same_bytes, call(), expected)
            )
        results = compare(contenders, threads, rounds=15, batch=0.02)
        times |= {key(label, threads): time for label, time in results.items()}
    return times


def everything(seed: int, count: int) -> Iterator[tuple[str, Callable[[], Times]]]:
    yield "overhead", overhead
    for pieces in SEQUENCE_LENGTHS:
        yield f"sequence of {pieces}", partial(sequence, pieces)
    for name in models.MODELS:
        yield name, partial(whole_model, name)
    for workload in NAMED + NARROW:
        yield workload.name, partial(split, workload, 5)
    for workload in random_narrow_workloads(seed, count):
        yield workload.name, partial(narrow_split, workload)
    for workload in random_workloads(seed, count):
        yield workload.name, partial(split, workload, 3 if workload.nbytes < 1e8 else 1)
