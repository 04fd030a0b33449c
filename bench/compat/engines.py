"""One way to run a model on each engine. One that fails, crashes or hangs raises EngineError."""

import base64
import json
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

Arrays = list[NDArray[Any]]
"""A model's inputs or outputs, in order."""
SECONDS_ALLOWED = 120
os.environ["RUST_BACKTRACE"] = "0"


class EngineError(Exception):
    pass


def input_names(model: onnx.ModelProto) -> list[str]:
    weights = {tensor.name for tensor in model.graph.initializer}
    return [port.name for port in model.graph.input if port.name not in weights]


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
    names = input_names(onnx.load(path, load_external_data=False))
    kept = {name for port in compiled.inputs for name in port.names}
    named = [{k: v for k, v in zip(names, feed, strict=True) if k in kept} for feed in feeds]
    return [[np.array(value) for value in compiled(feed).to_tuple()] for feed in named]


def run_tract(path: Path, feeds: Sequence[Arrays]) -> list[Arrays]:
    import tract

    runnable = tract.onnx().load(str(path)).into_model().into_runnable()
    return [[np.array(value.to_numpy()) for value in runnable.run(feed)] for feed in feeds]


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


def isolated(engine: Engine, *modules: str) -> Engine:
    """Runs the engine in a child process. Its modules are imported once, before the fork."""

    def work(pipe: Connection, path: Path, feeds: Sequence[Arrays]) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.dup2(1, 2)
        try:
            pipe.send(engine(path, feeds))
        except Exception as error:
            pipe.send(EngineError(f"{type(error).__name__}: {error}"))

    def run(path: Path, feeds: Sequence[Arrays]) -> list[Arrays]:
        # Importing OpenVINO would otherwise report its use to Intel.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        for module in modules:
            __import__(module)
        reader, writer = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("fork").Process(target=work, args=(writer, path, feeds))
        child.start()
        writer.close()
        try:
            outcome = reader.recv() if reader.poll(SECONDS_ALLOWED) else EngineError("it hangs")
        except EOFError:
            outcome = EngineError("it crashes")
        child.kill()
        child.join()
        if isinstance(outcome, EngineError):
            raise outcome
        return list(outcome)

    return run


ENGINES: dict[str, Engine] = {
    "webgpu": run_webgpu,
    "tvm": isolated(run_tvm, "tvm.relax.frontend.onnx"),
    "openvino": isolated(run_openvino, "openvino"),
    "tract": isolated(run_tract, "tract"),
}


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
            if got.shape != want.shape:
                return f"an output of shape {got.shape} in place of {want.shape}"
            tolerance = 1e-2 if want.dtype == np.float16 else 1e-3
            if not np.allclose(got, want, tolerance, tolerance):
                return "wrong values"
    return ""
