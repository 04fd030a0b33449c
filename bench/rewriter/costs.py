"""The time and memory that the `cleave` program takes."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
import onnx
from onnx import TensorProto

from bench.pages import duration, table
from bench.rewriter import models

CLEAVE = shutil.which("cleave") or "cleave"
PEERS = {
    "onnxscript": ("import onnxscript.optimizer as peer", "peer.optimize(model)"),
    "onnxslim": ("import onnxslim as peer", "peer.slim(model)"),
    "onnxsim": ("import onnxsim as peer", "peer.simplify(model)[0]"),
}
PEER_PROGRAM = """import sys, time, onnx; {}
start = time.perf_counter()
model = onnx.load(sys.argv[1])
onnx.save({}, sys.argv[2])
print(time.perf_counter() - start)"""
PEER_SECONDS = 180
Command = list[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.megabytes:.0f} MB"


def cost_of(command: Command, then_sync: bool = False) -> Cost:
    start = time.perf_counter()
    done = subprocess.run(["time", "--format=%M", *command], capture_output=True, check=False)
    if done.returncode > 1:  # 1 says that something stays.
        raise RuntimeError(done.stderr.decode())
    if then_sync:
        os.sync()
    return Cost(time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024)


def middle(costs: list[Cost]) -> Cost:
    return Cost(median(c.seconds for c in costs), median(c.megabytes for c in costs))


def lowering(source: Path, output: Path) -> Command:
    return [CLEAVE, "lower", source, "-o", output]


def holds_sequences(path: Path) -> bool:
    return any("Sequence" in node.op_type for node in onnx.load(path).graph.node)


def against_peers(scratch: Path) -> str:
    source, output = scratch / "chain.onnx", scratch / "out.onnx"
    onnx.save(models.chain(1250), source)
    ours = middle([cost_of(lowering(source, output)) for _ in range(9)]).seconds
    rows = [["Cleave", duration(ours), "no" if holds_sequences(output) else "yes", ""]]
    for name, parts in PEERS.items():
        command: Command = [sys.executable, "-c", PEER_PROGRAM.format(*parts), source, output]
        try:
            done = subprocess.run(command, capture_output=True, check=True, timeout=PEER_SECONDS)
        except subprocess.TimeoutExpired:
            rows.append(
                [name, f"stopped at {PEER_SECONDS} s", "", f"over {PEER_SECONDS / ours:.0f}x"]
            )
            continue
        theirs = float(done.stdout.split()[-1])
        rows.append(
            [
                name,
                duration(theirs),
                "no" if holds_sequences(output) else "yes",
                f"{theirs / ours:.0f}x",
            ]
        )
    return table(["Tool", "Time", "Frees it", "Cleave's gain"], rows)


def growth(scratch: Path) -> str:
    rows = []
    for name, count, make in models.GROWING:
        paths = [scratch / "small.onnx", scratch / "large.onnx"]
        for path, size in zip(paths, (count, 10 * count), strict=True):
            onnx.save(make(size), path)
        options = models.OPTIONS.get(make, [])
        commands = [[*lowering(path, path.with_suffix(".out")), *options] for path in paths]
        rounds = [[cost_of(command) for command in commands] for _ in range(5)]
        small, large = (middle(list(costs)) for costs in zip(*rounds, strict=True))
        ratios = f"{large.seconds / small.seconds:.1f}x, {large.megabytes / small.megabytes:.1f}x"
        sizes = [path.with_suffix(".out").stat().st_size / 1024 for path in paths]
        output = f"{sizes[0]:,.0f} KB, {sizes[1] / sizes[0]:.1f}x"
        rows.append([name, f"{count:,}", str(small), str(large), ratios, output])
    header = ["What grows", "Count", "Time, memory", "At 10x the count", "Ratio", "Output, ratio"]
    return table(header, rows)


def write_heavy_model(folder: Path, gigabytes: int, is_external: bool) -> None:
    """A short chain, with unrelated weights in tensors of 16 MB."""
    folder.mkdir()
    model, block = models.chain(10), np.random.default_rng(0).bytes(16 << 20)
    for index in range(gigabytes * 64):
        tensor = model.graph.initializer.add(
            name=f"w{index}", data_type=TensorProto.UINT8, dims=[len(block)], raw_data=block
        )
        if is_external:
            onnx.external_data_helper.set_external_data(tensor, "weights", index * len(block))
            onnx.external_data_helper.save_external_data(tensor, str(folder))
            tensor.ClearField("raw_data")
    onnx.save(model, folder / "model.onnx")
    os.sync()


def megabytes_read(command: Command, folder: Path) -> float:
    """From the disk, with none of the folder's files in the page cache."""
    for path in folder.iterdir():
        with path.open() as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    done = subprocess.run(["time", "--format=%I", *command], capture_output=True, check=True)
    return int(done.stderr.split()[-1]) * 512 / 2**20


def weights(scratch: Path) -> str:
    rows = []
    source, target = scratch / "in", scratch / "out"
    for name, gigabytes, is_external in [("1 GB embedded", 1, False), ("5 GB external", 5, True)]:
        write_heavy_model(source, gigabytes, is_external)
        commands: list[Command] = [
            lowering(source / "model.onnx", target / "model.onnx"),
            ["cp", *source.iterdir(), target],
        ]
        costs: list[list[Cost]] = [[], []]
        for _ in range(7):
            for command, taken in zip(commands, costs, strict=True):
                target.mkdir()
                taken.append(cost_of(command, then_sync=True))
                if sum(path.stat().st_size for path in target.iterdir()) < gigabytes << 30:
                    raise AssertionError(f"{command} lost weights")
                shutil.rmtree(target)
                os.sync()
        ours, copy = map(middle, costs)
        read = megabytes_read([CLEAVE, "check", source / "model.onnx"], source)
        rows.append(
            [
                name,
                str(ours),
                duration(copy.seconds),
                f"{ours.seconds / copy.seconds:.2f}x",
                f"{read:.1f} MB",
            ]
        )
        shutil.rmtree(source)
    return table(["Weights", "`cleave lower`", "`cp`", "Ratio", "`cleave check` reads"], rows)
