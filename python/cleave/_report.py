"""What lowering did and what verification found, as `--json` gives them."""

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
class OperatorCount:
    op: str
    before: int
    after: int


@dataclass(frozen=True)
class SequenceForm:
    name: str
    node: str
    form: str
    advice: str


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


@dataclass(frozen=True)
class Report:
    """Print it for the text that the command line shows."""

    complete: bool
    operators: list[OperatorCount]
    sequences: list[SequenceForm]
    notes: list[Diagnostic]
    remaining: list[Diagnostic]
    verdict: Verdict | None
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text

    @classmethod
    def parse(cls, encoded: str, text: str, verdict: Verdict | None) -> Self:
        data = json.loads(encoded)
        return cls(
            complete=data["complete"],
            operators=[OperatorCount(**row) for row in data["operators"]],
            sequences=[SequenceForm(**row) for row in data["sequences"]],
            notes=[Diagnostic(**row) for row in data["notes"]],
            remaining=[Diagnostic(**row) for row in data["remaining"]],
            verdict=verdict,
            text=text.rstrip("\n") + ("" if verdict is None else f"\n\n{verdict}"),
        )
