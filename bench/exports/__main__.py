"""Writes each module and architecture as a folder in ONNX's backend-test layout."""

import argparse
import re
import warnings
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper

from bench.exports.architectures import ARCHITECTURES, Exporter
from bench.exports.modules import DYNAMO, SCRIPT, WIDTH

BATCH = 4
STEP_COUNTS = [7, 12]
OPSET = 18


def export(
    module: torch.nn.Module,
    example: torch.Tensor,
    path: Path,
    exporter: Exporter,
    open_axes: dict[int, str],
) -> None:
    if exporter in ("dynamo", "unoptimized"):
        torch.onnx.export(
            module,
            (example,),
            path,
            input_names=["x"],
            opset_version=OPSET,
            dynamic_shapes=[{axis: torch.export.Dim(name) for axis, name in open_axes.items()}],
            optimize=exporter == "dynamo",
            external_data=False,
            verbose=False,
        )
    else:
        torch.onnx.export(
            torch.jit.script(module) if exporter == "script" else module,
            (example,),
            path,
            input_names=["x"],
            opset_version=OPSET,
            dynamic_axes={"x": open_axes},
            dynamo=False,
        )


def write_data(module: torch.nn.Module, examples: list[torch.Tensor], folder: Path) -> None:
    for index, example in enumerate(examples):
        data = folder / f"test_data_set_{index}"
        data.mkdir(parents=True, exist_ok=True)
        onnx.save_tensor(numpy_helper.from_array(example.numpy()), data / "input_0.pb")
        results = module(example)
        for position, result in enumerate(results if isinstance(results, tuple) else [results]):
            onnx.save_tensor(
                numpy_helper.from_array(result.detach().numpy()), data / f"output_{position}.pb"
            )


def write_modules(root: Path) -> None:
    kinds: list[type[torch.nn.Module]] = [*DYNAMO, *SCRIPT]
    for kind in kinds:
        torch.manual_seed(0)
        module = kind().eval()
        folder = root / re.sub(r"(?<=.)(?=[A-Z])", "_", kind.__name__).lower()
        examples = [torch.randn(BATCH, steps, WIDTH) for steps in STEP_COUNTS]
        write_data(module, examples, folder)
        exporter: Exporter = "unoptimized" if kind in DYNAMO else "script"
        export(module, examples[0], folder / "model.onnx", exporter, {1: "steps"})


def write_architectures(root: Path) -> None:
    for kind in ARCHITECTURES:
        torch.manual_seed(0)
        module, example = kind.make().eval(), kind.draw()
        write_data(module, [example], root / kind.name)
        export(module, example, root / kind.name / "model.onnx", kind.exporter, kind.open_axes)


def main() -> None:
    writers = {"modules": write_modules, "architectures": write_architectures}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=list(writers))
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    writers[arguments.kind](arguments.folder)


main()
