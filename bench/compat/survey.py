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

from bench.compat.engines import ENGINES, Arrays, Isolated, failure_of

REPERTOIRES = Path(__file__).parents[2] / "src/passes/legalize/repertoires"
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


class Examiner:
    """Runs samples on one engine. Keeps each outcome in a file, which also says why one failed."""

    def __init__(self, engine: str, folder: Path) -> None:
        self.engine = engine
        self.release = f"{PACKAGES[engine]} {version(PACKAGES[engine])}"
        self.cache = folder / f"{self.release.replace(' ', '-')}.json"
        self.failures: dict[str, str] = (
            json.loads(self.cache.read_text()) if self.cache.exists() else {}
        )

    def runs(self, word: str, sample: Sample) -> bool:
        digest = hashlib.sha256(sample.model).hexdigest()[:8]
        key = f"{word} {digest}"
        if key not in self.failures:
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch) / "model.onnx"
                path.write_bytes(sample.model)
                failure = failure_of(self.engine, path, [sample.feed], [sample.expected])
            self.failures[key] = failure[:400]
            self.cache.write_text(json.dumps(self.failures, indent=0))
        return not self.failures[key]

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

    operators = found("operators")
    gaps = [
        word
        for word, group in samples["gaps"].items()
        if word.partition(":")[0] in operators and not examiner.has(word, group)
    ]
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
