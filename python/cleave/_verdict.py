"""What verification found, as `--json` gives it."""

import json
from dataclasses import dataclass, field
from typing import Self


@dataclass(frozen=True)
class Diagnostic:
    code: str
    what: str
    why: str
    how: str
    file: str
    node: str


@dataclass(frozen=True)
class Coverage:
    op: str
    node: str
    reached: list[str]
    missed: list[str]


@dataclass(frozen=True)
class Verdict:
    """True if the models agree. Print it for the text that the command line shows."""

    passed: bool
    engine: str
    onnxruntime: str
    exact: bool
    same: list[str]
    skipped: list[str]
    problems: list[Diagnostic]
    optimized: int
    optimized_tolerance: float
    sizes: dict[str, list[int]]
    coverage: list[Coverage]
    unexercised: list[str]
    caveats: list[str]
    text: str = field(repr=False)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.text

    @classmethod
    def parse(cls, encoded: str, text: str) -> Self:
        data = json.loads(encoded)
        problems = [Diagnostic(**row) for row in data.pop("problems")]
        coverage = [Coverage(**row) for row in data.pop("coverage")]
        return cls(**data, problems=problems, coverage=coverage, text=text.rstrip("\n"))
