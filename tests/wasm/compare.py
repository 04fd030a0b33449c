"""Compares the npm program with the native one: PYTHONPATH=tests python -m wasm.compare COUNT"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from files.support import PROGRAM, contents_of, save
from lower.programs.flow import Flow
from lower.programs.generator import Generator
from lower.programs.options import made_static

PACKAGE = Path(__file__).parents[2] / "js"
TARGETS = ["onnx", "static", "webgpu", "tvm", "openvino", "tract", "iree", "mnn", "qnn", "rknn"]


def flags_of(options, folder):
    flags = ["--flatten-io", "--keepdims", options["keepdims"]]
    flags += ["--target", options.get("target", "onnx")]
    for option in ("dim", "length", "shape"):
        for name, numbers in options.get(option, {}).items():
            flags += [f"--{option}", f"{name}={','.join(map(str, np.ravel(numbers)))}"]
    for index, (name, value) in enumerate(options.get("value", {}).items()):
        np.save(folder / f"{index}.npy", value.astype(str) if value.dtype == object else value)
        flags += ["--value", f"{name}={folder / f'{index}.npy'}"]
    return flags


def random_jobs(seeds, folder):
    """A model with its flags for each seed. They take turns at having control flow and pins."""
    for seed in seeds:
        program = (Flow if seed % 2 else Generator)(seed).program()
        if seed % 4 >= 2:
            program = made_static(program, seed)
        model = save(program.model, folder / str(seed) / "model.onnx")
        yield [model, *flags_of(program.options, model.parent)]


def jobs_in(folder):
    """Each model below the folder, for each target. An args.txt beside it holds its flags."""
    for model in sorted(folder.resolve().rglob("*.onnx")):
        listed = model.with_name("args.txt")
        flags = listed.read_text().split() if listed.exists() else []
        for target in [None] if "--target" in flags else TARGETS:
            cut = ["--rest", "rest.onnx"] if target in ("qnn", "rknn") else []
            yield [model, *flags, *(["--target", target] if target else []), *cut]


def differences(jobs, folder):
    """The jobs whose reports, exit statuses or files are not the same."""
    commands = [["lower", *map(str, job), "-o", "out.onnx", "--json"] for job in jobs]
    places = [(folder / f"native{i}", folder / f"wasm{i}") for i in range(len(commands))]
    lines = []
    for command, (native, wasm) in zip(commands, places, strict=True):
        native.mkdir()
        wasm.mkdir()
        lines.append(json.dumps([str(wasm), *command]))
    script = PACKAGE / "tools/run-many.js"
    done = subprocess.run(["node", script], input="\n".join(lines).encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    answers = re.findall(rb"(.*?)\0(\d)\n", done.stdout, re.DOTALL)

    def files_in(place):
        return {path.name: contents for path, contents in contents_of(place).items()}

    found = []
    for command, (native, wasm), (report, status) in zip(commands, places, answers, strict=True):
        expected = subprocess.run([PROGRAM, *command], cwd=native, capture_output=True)
        if (report, int(status)) != (expected.stdout, expected.returncode):
            found.append(f"{wasm.name} reports otherwise: {' '.join(command)}")
        elif files_in(wasm) != files_in(native):
            found.append(f"{wasm.name} writes other files: {' '.join(command)}")
    return found


def main():
    parser = argparse.ArgumentParser(prog="python -m wasm.compare", description=__doc__)
    parser.add_argument("count", type=int, help="of random programs")
    parser.add_argument("folders", type=Path, nargs="*", help="with more models")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        jobs = [*random_jobs(range(arguments.count), Path(scratch))]
        jobs += [job for folder in arguments.folders for job in jobs_in(folder)]
        found = differences(jobs, Path(scratch))
    print(*found, f"{len(found)} of {len(jobs)} runs differ", sep="\n")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
