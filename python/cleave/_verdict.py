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
class Verdict:
    """True if the models agree. Print it for the text that the command line shows."""

    passed: bool
    onnxruntime: str
    exact: bool
    same: list[str]
    skipped: list[str]
    problems: list[Diagnostic]
    text: str = field(repr=False)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.text

    @classmethod
    def parse(cls, encoded: str, text: str) -> Self:
        data = json.loads(encoded)
        problems = [Diagnostic(**row) for row in data.pop("problems")]
        return cls(**data, problems=problems, text=text.rstrip("\n"))
