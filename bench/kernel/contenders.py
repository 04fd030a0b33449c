"""The ways to perform one workload, each as fast as its library allows."""

import ctypes
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper

import cleave
import cleave.ort

from .timing import Contender, timer
from .workloads import Array, Workload

T = TypeVar("T")
PEERS = ("onnxruntime", "NumPy", "PyTorch")
NATIVE_LIBRARY = Path("build/release/bench/kernel/libbench_native.so")
RUST_LIBRARY = Path("build/rust/release/librust_peer.so")
load_library = cache(ctypes.CDLL)


def call_native(name: str, *arguments: int | Array, library: Path = NATIVE_LIBRARY) -> float:
    function = getattr(load_library(str(library)), name)
    function.restype = ctypes.c_double
    words = [a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments]
    seconds: float = function(*map(ctypes.c_int64, words))
    if seconds < 0:
        raise RuntimeError(f"{name} was refused")
    return seconds


def limit_to_avx2(is_limited: bool) -> bool:
    """Returns whether this CPU has AVX2."""
    function = load_library(str(NATIVE_LIBRARY)).limit_to_avx2
    function.restype = ctypes.c_bool
    return bool(function(ctypes.c_bool(is_limited)))


def on_avx2(contender: Contender) -> Contender:
    def limited(call: Callable[..., T], *arguments: int) -> T:
        limit_to_avx2(True)
        try:
            return call(*arguments)
        finally:
            limit_to_avx2(False)

    return Contender(partial(limited, contender.time), partial(limited, contender.check))


def open_session(model: onnx.ModelProto, threads: int, plug_in: bool = False) -> Any:  # noqa: ANN401
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Long enough to keep its workers awake within a batch of calls, but not for the next contender.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "3000")
    if plug_in:
        return cleave.ort.session(model, options)
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def require_same_bytes(actual: Sequence[Any], expected: Sequence[Array]) -> None:
    for piece, right in zip(actual, expected, strict=True):
        ours, theirs = (np.asarray(a).reshape(-1).view(np.uint8) for a in (piece, right))
        if not np.array_equal(ours, theirs):
            raise AssertionError("a contender gave a wrong result")


class Field:
    """The buffers of one workload, which all contenders share."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.x = workload.make_input()
        self.slices = workload.slices()
        self.expected = [self.x[where].copy() for where in self.slices]
        self.out = [workload.empty(piece.shape) for piece in self.expected]

    def _filling(self, time: Callable[[int], float]) -> Contender:
        def check() -> None:
            for piece in self.out:
                piece.fill(0)
            time(1)
            require_same_bytes(self.out, self.expected)

        return Contender(time, check)

    def returning(self, call: Callable[[], Sequence[Any]]) -> Contender:
        return Contender(timer(call), lambda: require_same_bytes(call(), self.expected))

    def cleave(self, threads: int) -> tuple[Contender, Contender]:
        """This and the peers give two contenders: one fills `out`, the other allocates."""
        x, out, sizes, axis = self.x, self.out, self.workload.sizes, self.workload.axis
        return (
            self._filling(
                timer(lambda: cleave.split(x, sizes, axis=axis, out=out, threads=threads))
            ),
            self.returning(lambda: cleave.split(x, sizes, axis=axis, threads=threads)),
        )

    def numpy(self) -> tuple[Contender, Contender]:
        x, slices, pairs = self.x, self.slices, list(zip(self.out, self.slices, strict=True))

        def fill() -> None:
            for piece, where in pairs:
                piece[...] = x[where]

        return self._filling(timer(fill)), self.returning(lambda: [x[s].copy() for s in slices])

    def torch(self, threads: int) -> tuple[Contender, Contender]:
        torch.set_num_threads(threads)
        x, out = torch.from_numpy(self.x), [torch.from_numpy(piece) for piece in self.out]
        sizes, axis = self.workload.sizes, self.workload.axis
        return (
            self._filling(timer(lambda: torch.split_with_sizes_copy(x, sizes, axis, out=out))),
            self.returning(lambda: torch.split_with_sizes_copy(x, sizes, axis)),
        )

    def onnxruntime(self, threads: int, plug_in: bool = False) -> tuple[Contender, Contender]:
        def real(array: Array) -> Array:  # onnxruntime has no complex Split, but this is the same.
            return array[..., None].view(np.float64) if array.dtype.kind == "c" else array

        x = real(self.x)
        outputs = {f"y{index}": real(piece) for index, piece in enumerate(self.out)}
        element = helper.np_dtype_to_tensor_dtype(x.dtype)
        graph = helper.make_graph(
            [helper.make_node("Split", ["x", "sizes"], list(outputs), axis=self.workload.axis)],
            "split",
            [helper.make_tensor_value_info("x", element, x.shape)],
            [helper.make_tensor_value_info(n, element, y.shape) for n, y in outputs.items()],
            [onnx.numpy_helper.from_array(np.array(self.workload.sizes), "sizes")],
        )
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])
        session = open_session(model, threads, plug_in)
        binding = session.io_binding()
        binding.bind_input("x", "cpu", 0, x.dtype, x.shape, x.ctypes.data)
        for name, y in outputs.items():
            binding.bind_output(name, "cpu", 0, y.dtype, y.shape, y.ctypes.data)
        names, feed = list(outputs), {"x": x}
        return (
            self._filling(timer(lambda: session.run_with_iobinding(binding))),
            self.returning(lambda: session.run(names, feed)),
        )

    def _native_arguments(self, *strides: Array) -> list[int | Array]:
        x, places = self.x, np.array([piece.ctypes.data for piece in self.out])
        tensor: list[int | Array] = [
            x,
            helper.np_dtype_to_tensor_dtype(x.dtype),
            x.ndim,
            np.array(x.shape),
            *strides,
        ]
        return [*tensor, self.workload.axis, len(self.out), np.array(self.workload.sizes), places]

    def plan(self, threads: int, checked: bool = False) -> Contender:
        arguments = self._native_arguments(np.array(self.x.strides))
        return self._filling(
            lambda calls: call_native("time_plan", calls, threads, checked, *arguments)
        )

    def rust_crate(self) -> Contender:
        arguments = self._native_arguments()
        return self._filling(
            lambda calls: call_native("time_crate", calls, *arguments, library=RUST_LIBRARY)
        )

    def numpy_copy(self) -> Contender:
        x, to = self.x, self.workload.empty(self.x.shape)

        def check() -> None:
            np.copyto(to, x)
            require_same_bytes([to], [x])

        return Contender(timer(lambda: np.copyto(to, x)), check)

    def memcpy(self, threads: int) -> Contender:
        to = self.workload.empty(self.x.shape)

        def time(calls: int) -> float:
            return call_native("time_memcpy", calls, threads, to, self.x, to.nbytes)

        def check() -> None:
            time(1)
            require_same_bytes([to], [self.x])

        return Contender(time, check)
