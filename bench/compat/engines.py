"""One way to run a model on each engine. One that fails, crashes or hangs raises EngineError."""

import base64
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

Arrays = list[NDArray[Any]]
"""A model's inputs or outputs, in order."""
HALF_PRECISION = {"qnn", "rknn"}
"""These compute in float16, whatever the model's types."""
os.environ |= {"RUST_BACKTRACE": "0", "ORT_DISABLE_TELEMETRY": "1", "OMP_NUM_THREADS": "1"}


class EngineError(Exception):
    pass


def input_names(model: onnx.ModelProto) -> list[str]:
    weights = {tensor.name for tensor in model.graph.initializer}
    return [port.name for port in model.graph.input if port.name not in weights]


def port_names(path: Path) -> tuple[list[str], list[str]]:
    model = onnx.load(path, load_external_data=False)
    return input_names(model), [port.name for port in model.graph.output]


def run_tvm(path: Path, feeds: Sequence[Arrays]) -> list[Arrays]:
    import tvm
    from tvm.relax.frontend.onnx import from_onnx

    def to_array(value: Any) -> NDArray[Any]:  # noqa: ANN401 - a tensor, a shape or a number
        return np.asarray(value.numpy() if hasattr(value, "numpy") else value)

    model = onnx.load(path)
    module = tvm.relax.transform.DecomposeOpsForInference()(from_onnx(model))
    machine = tvm.relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
    results = [machine["main"](*map(tvm.runtime.tensor, feed)) for feed in feeds]
    return [list(map(to_array, r if len(model.graph.output) > 1 else [r])) for r in results]


def run_openvino(path: Path, feeds: Sequence[Arrays]) -> list[Arrays]:
    import openvino

    compiled = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    # OpenVINO drops inputs that nothing reads.
    names, _ = port_names(path)
    kept = {name for port in compiled.inputs for name in port.names}
    named = [{k: v for k, v in zip(names, feed, strict=True) if k in kept} for feed in feeds]
    return [[np.array(value) for value in compiled(feed).to_tuple()] for feed in named]


def run_tract(path: Path, feeds: Sequence[Arrays]) -> list[Arrays]:
    import tract

    runnable = tract.onnx().load(str(path)).into_model().into_runnable()
    return [[np.array(value.to_numpy()) for value in runnable.run(feed)] for feed in feeds]


def run_opencv(path: Path, feeds: Sequence[Arrays]) -> list[Arrays]:
    import cv2

    inputs, outputs = port_names(path)
    net = cv2.dnn.readNetFromONNX(str(path))

    def run(feed: Arrays) -> Arrays:
        for name, value in zip(inputs, feed, strict=True):
            net.setInput(value, name)
        return [np.array(value) for value in net.forward(outputs)]

    return list(map(run, feeds))


def run_mnn(path: Path, feeds: Sequence[Arrays]) -> list[Arrays]:
    import _tools  # The converter itself. Its Python wrapper reports each use to its makers.
    from MNN import expr, nn

    def run(feed: Arrays) -> Arrays:
        # A variable does not keep its array alive.
        narrow = [value.astype("f4" if value.dtype.kind == "f" else "i4") for value in feed]
        kinds = {"f": expr.float, "i": expr.int}
        given = [
            expr.const(v.ravel(), list(v.shape), expr.NCHW, kinds[v.dtype.kind]) for v in narrow
        ]
        results = [expr.convert(value, expr.NCHW) for value in module.forward(given)]
        return [np.array(value.read_as_tuple()).reshape(value.shape) for value in results]

    _tools.mnnconvert(["mnnconvert", "-f", "ONNX", "--modelFile", str(path), "--MNNModel", "m.mnn"])
    module = nn.load_module_from_file("m.mnn", *port_names(path))
    return list(map(run, feeds))


def run_iree(path: Path, feeds: Sequence[Arrays]) -> list[Arrays]:
    import iree.compiler
    import iree.runtime
    from iree.compiler.tools.import_onnx import __main__ as importer

    importer.main(importer.parse_arguments([str(path), "-o", "m.mlir"]))
    flags = ["--iree-llvmcpu-target-cpu=generic", "--mlir-disable-threading"]
    binary = iree.compiler.compile_file("m.mlir", target_backends=["llvm-cpu"], extra_args=flags)
    module = iree.runtime.load_vm_flatbuffer(binary, driver="local-sync")
    name = next(n for n in module.vm_module.function_names if "$" not in n and n != "__init")
    results = [module[name](*feed) for feed in feeds]
    return [list(map(np.array, r if isinstance(r, tuple | list) else [r])) for r in results]


def run_qnn(path: Path, feeds: Sequence[Arrays]) -> list[Arrays]:
    """Qualcomm's NPU compiler and its x86 emulator, with no node left to the CPU."""
    import onnxruntime as ort
    import onnxruntime_qnn as qnn

    if qnn.EP_NAME not in {device.ep_name for device in ort.get_ep_devices()}:
        ort.register_execution_provider_library(qnn.EP_NAME, qnn.get_library_path())
    options = ort.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    devices = [device for device in ort.get_ep_devices() if device.ep_name == qnn.EP_NAME]
    # Without a chip model, the compiler fails on valid graphs with an allocation error.
    options.add_provider_for_devices(
        devices, {"backend_path": qnn.get_qnn_htp_path(), "soc_model": "57"}
    )
    session = ort.InferenceSession(path, options)
    inputs, _ = port_names(path)
    return [session.run(None, dict(zip(inputs, feed, strict=True))) for feed in feeds]


def run_rknn(path: Path, feeds: Sequence[Arrays]) -> list[Arrays]:
    """Rockchip's NPU compiler and its simulator."""
    from rknn.api import RKNN

    rknn = RKNN()
    rknn.config(target_platform="rk3588")
    if rknn.load_onnx(str(path)) or rknn.build(do_quantization=False) or rknn.init_runtime():
        raise EngineError("it cannot compile the model")
    return [list(rknn.inference(feed, data_format=["nchw"] * len(feed))) for feed in feeds]


@cache
def browser() -> subprocess.Popen[str]:
    script = Path(__file__).parents[2] / "js/tools/run-models.js"
    return subprocess.Popen(
        ["node", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def run_webgpu(path: Path, feeds: Sequence[Arrays]) -> list[Arrays]:
    def encode(array: NDArray[Any]) -> dict[str, object]:
        return {
            "type": array.dtype.name,
            "dims": array.shape,
            "data": base64.b64encode(array.tobytes()).decode(),
        }

    def decode(tensor: dict[str, Any]) -> NDArray[Any]:
        return np.frombuffer(base64.b64decode(tensor["data"]), tensor["type"]).reshape(
            tensor["dims"]
        )

    model = base64.b64encode(onnx.load(path).SerializeToString()).decode()
    request = {"model": model, "feeds": [list(map(encode, feed)) for feed in feeds]}
    print(json.dumps(request), file=browser().stdin, flush=True)
    reply = json.loads(next(iter(browser().stdout or [])))
    if "error" in reply:
        raise EngineError(reply["error"])
    return [list(map(decode, outputs)) for outputs in reply["results"]]


Engine = Callable[[Path, Sequence[Arrays]], list[Arrays]]


class Isolated:
    """Runs an engine in a child process, which is replaced after each failure."""

    seconds_allowed = 120

    def __init__(self, engine: Engine, *modules: str) -> None:
        self.engine = engine
        self.modules = modules
        self.child: BaseProcess | None = None

    def serve(self, pipe: Connection) -> None:
        os.chdir(self.scratch.name)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.dup2(1, 2)
        try:
            while True:
                pipe.send(self.engine(*pipe.recv()))
        except Exception as error:
            pipe.send(EngineError(f"{type(error).__name__}: {error}"))

    def start(self) -> BaseProcess:
        # Importing OpenVINO would otherwise report its use to Intel.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        for module in self.modules:
            __import__(module)  # Once, before the fork.
        self.scratch = tempfile.TemporaryDirectory()
        self.pipe, other_end = multiprocessing.Pipe()
        fork = multiprocessing.get_context("fork")
        child = fork.Process(target=self.serve, args=(other_end,), daemon=True)
        child.start()
        other_end.close()
        return child

    def __call__(self, path: Path, feeds: Sequence[Arrays]) -> list[Arrays]:
        self.child = self.child or self.start()
        self.pipe.send((path.resolve(), feeds))
        try:
            is_done = self.pipe.poll(self.seconds_allowed)
            outcome = self.pipe.recv() if is_done else EngineError("it hangs")
        except EOFError:
            outcome = EngineError("it crashes")
        if not isinstance(outcome, EngineError):
            return list(outcome)
        self.child.kill()
        self.child.join()
        self.child = None
        self.scratch.cleanup()
        raise outcome


ENGINES: dict[str, Engine] = {
    "webgpu": run_webgpu,
    "tvm": Isolated(run_tvm, "tvm.relax.frontend.onnx"),
    "openvino": Isolated(run_openvino, "openvino"),
    "tract": Isolated(run_tract, "tract"),
    "opencv": Isolated(run_opencv, "cv2"),
    "iree": Isolated(run_iree, "iree.runtime", "iree.compiler.tools.import_onnx.__main__"),
    "mnn": Isolated(run_mnn, "MNN", "_tools"),
    "qnn": Isolated(run_qnn, "onnxruntime"),
    "rknn": Isolated(run_rknn, "rknn.api"),
}


def are_close(engine: str, got: NDArray[Any], want: NDArray[Any]) -> bool:
    if want.dtype.kind in "OU":
        return np.array_equal(got, want)
    if engine in HALF_PRECISION and want.dtype.kind == "f":
        return np.allclose(got, want, 3e-2, 3e-2 * np.abs(want).max(initial=1))
    tolerance = 1e-2 if want.dtype == np.float16 else 1e-3
    return np.allclose(got, want, tolerance, tolerance)


def failure_of(engine: str, path: Path, feeds: Sequence[Arrays], expected: Sequence[Arrays]) -> str:
    """Why the model does not give the expected outputs on the engine, or ""."""
    try:
        results = ENGINES[engine](path, feeds)
    except EngineError as error:
        return " ".join(str(error).split())
    for outputs, wanted in zip(results, expected, strict=True):
        if len(outputs) != len(wanted):
            return f"{len(outputs)} outputs in place of {len(wanted)}"
        for got, want in zip(outputs, wanted, strict=True):
            # Some engines have no scalars.
            if got.shape != want.shape and not (got.size == 1 and want.ndim == 0):
                return f"an output of shape {got.shape} in place of {want.shape}"
            if not are_close(engine, got, want):
                return "wrong values"
    return ""
