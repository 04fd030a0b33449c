"""Measures how far verification gets with no inputs given, and how many mutants it catches.

PYTHONPATH=tests python -m verify.measure --programs 300 FOLDER...
"""

import argparse
import random
import time
from collections import Counter
from pathlib import Path

import onnx
from onnx import numpy_helper

from verify.mutants import harmful_mutants, is_caught, random_sample, sample_of


def read_value(path, port):
    if port.type.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    return numpy_helper.to_array(onnx.load_tensor(path))


def read_case(folder):
    """A folder in the layout of ONNX's backend tests."""
    model = onnx.load(folder / "model.onnx")
    defaults = {tensor.name for tensor in model.graph.initializer}
    ports = [port for port in model.graph.input if port.name not in defaults]
    feeds = [
        {port.name: read_value(data / f"input_{i}.pb", port) for i, port in enumerate(ports)}
        for data in sorted(folder.glob("test_data_set_*"))
    ]
    return sample_of(folder.name, model, feeds)


def shortfall(verdict):
    """Why a verdict is not a pass on two sets, with two sizes if the model has any."""
    if not verdict:
        return f"{verdict.problems[0].what}: {verdict.problems[0].why}"
    if len(verdict.same) < 2:
        return "one set"
    has_two_sizes = any(len(sizes) > 1 for sizes in verdict.sizes.values())
    return "one size" if verdict.sizes and not has_two_sizes else None


def measure(samples, rounds):
    reach, mutants, caught, seconds = Counter(), Counter(), Counter(), []
    for sample in samples:
        start = time.perf_counter()
        verdict = sample.verify(sample.lowered)
        seconds.append(time.perf_counter() - start)
        if cause := shortfall(verdict):
            print(f"{sample.name}: {cause[:300]}", flush=True)
        reach[verdict.problems[0].code if verdict.problems else cause or "verified"] += 1
        if not verdict:
            continue
        for kind, mutant in harmful_mutants(random.Random(sample.name), sample, rounds):
            mutants[kind] += 1
            if is_caught(sample.verify(mutant)):
                caught[kind] += 1
            else:
                print(f"{sample.name}: missed {kind}", flush=True)
    seconds.sort()
    print(dict(reach), f"median {seconds[len(seconds) // 2]:.2f} s, longest {seconds[-1]:.2f} s")
    print(*(f"{kind} {caught[kind]}/{count}" for kind, count in mutants.items()), sep=", ")
    print(f"caught {caught.total()} of {mutants.total()} mutants")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="searched for model.onnx")
    parser.add_argument("--programs", type=int, default=0, help="how many random programs")
    parser.add_argument("--first", type=int, default=0, help="the seed of the first")
    parser.add_argument("--rounds", type=int, default=1, help="mutations of each kind in a model")
    arguments = parser.parse_args()
    if arguments.programs:
        seeds = range(arguments.first, arguments.first + arguments.programs)
        measure(map(random_sample, seeds), arguments.rounds)
    if cases := sorted(p.parent for root in arguments.folders for p in root.rglob("model.onnx")):
        measure(map(read_case, cases), arguments.rounds)


if __name__ == "__main__":
    main()
