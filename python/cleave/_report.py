"""What lowering did, as `--json` gives it."""

import json
from dataclasses import dataclass, field
from typing import Self

from cleave._verdict import Diagnostic, Verdict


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
