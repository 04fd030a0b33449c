"""Finds the opsets, operators and types that an engine has, and writes them as C++ data."""

import argparse
import hashlib
import json
import pickle
import tempfile
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import onnx

from bench.compat.engines import ENGINES, Arrays, Isolated, failure_of
from bench.compat.forms import BUILT_ON

REPERTOIRES = Path(__file__).parents[2] / "src/passes/legalize/repertoires"
BATCH = 12
SLOW_TO_START = {"iree"}
"""These engines get their samples in batches first."""
PACKAGES = {
    "tvm": "apache-tvm",
    "openvino": "openvino",
    "tract": "tract",
    "opencv": "opencv-python-headless",
    "iree": "iree-base-compiler",
    "mnn": "MNN",
    "qnn": "onnxruntime-qnn",
    "rknn": "rknn-toolkit2",
}


@dataclass(frozen=True)
class Sample:
    model: bytes
    feed: Arrays
    expected: Arrays


def key_of(word: str, sample: Sample) -> str:
    return f"{word} {hashlib.sha256(sample.model).hexdigest()[:8]}"


def is_plain(sample: Sample) -> bool:
    return [o.version for o in onnx.load_from_string(sample.model).opset_import] == [18]


def operators_of(sample: Sample) -> set[str]:
    return {node.op_type for node in onnx.load_from_string(sample.model).graph.node}


def side_by_side(samples: list[Sample]) -> Sample:
    whole, *others = (
        onnx.compose.add_prefix(onnx.load_from_string(sample.model), f"s{i}_")
        for i, sample in enumerate(samples)
    )
    for other in others:
        whole.graph.MergeFrom(other.graph)
    return Sample(
        whole.SerializeToString(),
        [array for sample in samples for array in sample.feed],
        [array for sample in samples for array in sample.expected],
    )


class Examiner:
    """Runs samples on one engine. Keeps each outcome in a file, which also says why one failed."""

    def __init__(self, engine: str, folder: Path) -> None:
        self.engine = engine
        self.release = f"{PACKAGES[engine]} {version(PACKAGES[engine])}"
        self.cache = folder / f"{self.release.replace(' ', '-')}.json"
        self.failures: dict[str, str] = (
            json.loads(self.cache.read_text()) if self.cache.exists() else {}
        )

    def failure(self, sample: Sample) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "model.onnx"
            path.write_bytes(sample.model)
            return failure_of(self.engine, path, [sample.feed], [sample.expected])

    def record(self, failures: dict[str, str]) -> None:
        self.failures |= failures
        self.cache.write_text(json.dumps(self.failures, indent=0))

    def runs(self, word: str, sample: Sample) -> bool:
        key = key_of(word, sample)
        if key not in self.failures:
            self.record({key: self.failure(sample)[:400]})
        return not self.failures[key]

    def try_together(self, batch: dict[str, Sample]) -> None:
        """Records the samples that run side by side in one model. Only a run alone can fail one."""
        if len(batch) < 3:
            return
        failure = self.failure(side_by_side(list(batch.values())))
        if not failure:
            self.record({key_of(word, sample): "" for word, sample in batch.items()})
            return
        unnamed = [word for word in batch if f'.{word.partition(":")[0]}"' not in failure]
        half = len(batch) // 2
        is_hint = half < len(unnamed) < len(batch)
        for words in [unnamed] if is_hint else [list(batch)[:half], list(batch)[half:]]:
            self.try_together({word: batch[word] for word in words})

    def try_in_batches(self, groups: dict[str, list[Sample]]) -> None:
        pending = [
            (word, group[0])
            for word, group in groups.items()
            if group and key_of(word, group[0]) not in self.failures and is_plain(group[0])
        ]
        for first in range(0, len(pending), BATCH):
            self.try_together(dict(pending[first : first + BATCH]))

    def has(self, word: str, samples: list[Sample]) -> bool:
        return any(self.runs(word, sample) for sample in samples)


def literal(field: str, words: Iterable[str]) -> str:
    lines = textwrap.wrap(" ".join(words), 92, break_on_hyphens=False) or [""]
    return f".{field} =\n" + ' "\n'.join(f'    "{line}' for line in lines) + '",\n'


def repertoire(examiner: Examiner, samples: dict[str, dict[str, list[Sample]]]) -> str:
    def found(kind: str) -> list[str]:
        return [word for word, group in samples[kind].items() if examiner.has(word, group)]

    def first_opset(opsets: Iterable[str]) -> str:
        return next(opset for opset in opsets if examiner.has(opset, samples["opsets"][opset]))

    if examiner.engine in SLOW_TO_START:
        examiner.try_in_batches(samples["operators"] | samples["gaps"] | samples["types"])
    operators = found("operators")
    gaps = [
        word
        for word, group in samples["gaps"].items()
        if operators_of(group[0]) <= {*operators, "If", "Loop"} and not examiner.has(word, group)
    ]
    gaps = [word for word in gaps if BUILT_ON.get(word) not in gaps]
    return (
        f"// Written by `make survey`, from runs of {examiner.release}.\n"
        f".lowest_opset = {first_opset(samples['opsets'])},\n"
        f".highest_opset = {first_opset(reversed(samples['opsets']))},\n"
        + literal("operators", operators)
        + literal("types", found("types"))
        + literal("gaps", gaps)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path, help="what bench.compat.samples wrote")
    parser.add_argument("--engine", action="append", choices=list(ENGINES), required=True)
    arguments = parser.parse_args()
    Isolated.seconds_allowed = 30  # Some engines hang on what they lack.
    samples = pickle.loads(arguments.samples.read_bytes())
    # onnxruntime-web has no list, since it runs on the CPU what its WebGPU provider lacks.
    for engine in filter(PACKAGES.__contains__, arguments.engine):
        text = repertoire(Examiner(engine, arguments.samples.parent), samples)
        (REPERTOIRES / f"{engine}.inc").write_text(text)


if __name__ == "__main__":
    main()
