"""The cost of making models static, beside that of `onnxsim --overwrite-input-shape`."""

import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

import onnx

from bench.pages import table
from bench.rewriter import models
from bench.rewriter.costs import PEER_SECONDS, Command, Cost, cost_of, lowering, middle

Shapes = dict[str, list[int]]
PEER_PROGRAM = """import ast, sys, time, onnx, onnxsim
start = time.perf_counter()
model = onnx.load(sys.argv[1])
shapes = ast.literal_eval(sys.argv[3])
onnx.save(onnxsim.simplify(model, overwrite_input_shapes=shapes)[0], sys.argv[2])
print(time.perf_counter() - start)"""


def shapes_in(case: Path) -> Shapes | None:
    """Those of the first data set, if all the inputs are tensors."""
    graph = onnx.load(case / "model.onnx", load_external_data=False).graph
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [port for port in graph.input if port.name not in weights]
    if not all(port.type.HasField("tensor_type") for port in inputs):
        return None
    return {
        port.name: list(onnx.load_tensor(case / "test_data_set_0" / f"input_{index}.pb").dims)
        for index, port in enumerate(inputs)
    }


def ours(source: Path, output: Path, shapes: Shapes) -> Cost:
    pins = [f"--shape={name}={','.join(map(str, shape))}" for name, shape in shapes.items()]
    command = [*lowering(source, output), "--target=static", "--flatten-io", *pins]
    return middle([cost_of(command) for _ in range(5)])


def theirs(source: Path, output: Path, shapes: Shapes) -> Cost | None:
    """Without the time to import it. None if it fails or takes too long."""
    peer: Command = [sys.executable, "-c", PEER_PROGRAM, source, output, repr(shapes)]
    command: Command = ["time", "--format=%M", "timeout", str(PEER_SECONDS), *peer]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode != 0:
        return None
    return Cost(float(done.stdout.split()[-1]), int(done.stderr.split()[-1]) / 1024)


def row(name: str, pairs: list[tuple[Cost, Cost]]) -> list[str]:
    own, peer = (
        Cost(geometric_mean(c.seconds for c in side), geometric_mean(c.megabytes for c in side))
        for side in zip(*pairs, strict=True)
    )
    gains = [other.seconds / cost.seconds for cost, other in pairs]
    speed = f"{peer.seconds / own.seconds:.0f}x"
    spread = f" ({min(gains):.0f}x to {max(gains):.0f}x)" if len(pairs) > 1 else ""
    return [name, str(own), str(peer), speed + spread, f"{peer.megabytes / own.megabytes:.0f}x"]


def against_onnxsim(folders: list[Path], scratch: Path) -> str:
    """A row for each folder of cases, by geometric means, and one for a full-size model."""
    encoder = scratch / "encoder.onnx"
    onnx.save(models.encoder(layers=12, width=768), encoder)
    groups = {
        folder.name: [
            (path, shapes)
            for path in sorted(folder.rglob("model.onnx"))
            if (shapes := shapes_in(path.parent)) is not None
        ]
        for folder in folders
    }
    size = encoder.stat().st_size >> 20
    groups[f"An encoder of BERT-base's size, {size} MB"] = [(encoder, {"x": [1, 128, 768]})]
    rows = []
    for name, cases in groups.items():
        pairs = []
        for path, shapes in cases:
            peer = theirs(path, scratch / "peer.onnx", shapes)
            own = ours(path, scratch / "out.onnx", shapes)
            print(f"{path}: {own} against {peer or 'a failure'}", file=sys.stderr)
            pairs += [(own, peer)] if peer else []
        count = f": the {len(pairs)} of {len(cases)} that onnxsim takes" if len(cases) > 1 else ""
        rows.append(row(name + count, pairs) if pairs else [name, "", "fails", "", ""])
    return table(["Models", "Cleave", "onnxsim", "Gain in speed", "In memory"], rows)
