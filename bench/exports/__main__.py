"""Writes each module as a folder in ONNX's backend-test layout."""

import argparse
import re
import warnings
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper

from bench.exports.modules import DYNAMO, SCRIPT, WIDTH

BATCH = 4
STEP_COUNTS = [7, 12]
OPSET = 18


def export(module: torch.nn.Module, example: torch.Tensor, path: Path) -> None:
    if type(module) in DYNAMO:
        shapes = [{1: torch.export.Dim("steps")}]
        torch.onnx.export(
            module,
            (example,),
            path,
            input_names=["x"],
            opset_version=OPSET,
            dynamic_shapes=shapes,
            optimize=False,
            external_data=False,
            verbose=False,
        )
    else:
        torch.onnx.export(
            torch.jit.script(module),
            (example,),
            path,
            input_names=["x"],
            opset_version=OPSET,
            dynamic_axes={"x": {1: "steps"}},
            dynamo=False,
        )


def write_case(kind: type[torch.nn.Module], root: Path) -> None:
    torch.manual_seed(0)
    module = kind().eval()
    folder = root / re.sub(r"(?<=.)(?=[A-Z])", "_", kind.__name__).lower()
    examples = [torch.randn(BATCH, steps, WIDTH) for steps in STEP_COUNTS]
    for index, example in enumerate(examples):
        data = folder / f"test_data_set_{index}"
        data.mkdir(parents=True, exist_ok=True)
        onnx.save_tensor(numpy_helper.from_array(example.numpy()), data / "input_0.pb")
        results = module(example)
        for position, result in enumerate(results if isinstance(results, tuple) else [results]):
            onnx.save_tensor(
                numpy_helper.from_array(result.detach().numpy()), data / f"output_{position}.pb"
            )
    export(module, examples[0], folder / "model.onnx")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore")
    for kind in [*DYNAMO, *SCRIPT]:
        write_case(kind, folder)


main()
