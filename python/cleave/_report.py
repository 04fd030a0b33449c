"""What lowering did, as `--json` gives it."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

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
class Input:
    """An input of the original. An open extent is its name, or None."""

    name: str
    type: str
    shape: list[int | str | None] | None
    sequence: bool
    optional: bool
    default: bool


@dataclass(frozen=True)
class Remedy:
    """An option to add, as in `--OPTION NAME=VALUE`."""

    option: str
    name: str
    value: str
    needed: bool


@dataclass(frozen=True)
class Crossing:
    name: str
    type: str
    shape: list[int | None] | None


@dataclass(frozen=True)
class Rest:
    """How the work is shared between the engine's model and the rest."""

    cut: bool
    causes: list[Diagnostic]
    crossing: list[Crossing]
    engine_nodes: int
    rest_nodes: int
    engine_bytes: int
    rest_bytes: int
    engine_share: float

    @classmethod
    def parse(cls, data: dict[str, Any]) -> Self:
        causes = [Diagnostic(**row) for row in data["causes"]]
        crossing = [Crossing(**row) for row in data["crossing"]]
        fields: dict[str, Any] = {**data, "causes": causes, "crossing": crossing}
        return cls(**fields)


def with_verdict(text: str, verdict: Verdict | None) -> str:
    """A failure leads, and a pass follows the answer."""
    sections = text.rstrip("\n").split("\n\n", 1)
    if verdict is not None:
        sections.insert(1 if verdict else 0, str(verdict))
    return "\n\n".join(sections)


@dataclass(frozen=True)
class Report:
    """Print it for the text that the command line shows."""

    complete: bool
    target: str
    changed: bool
    inputs: list[Input]
    operators: list[OperatorCount]
    sequences: list[SequenceForm]
    notes: list[Diagnostic]
    remaining: list[Diagnostic]
    remedies: list[Remedy]
    rest: Rest | None
    verdict: Verdict | None
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text

    @classmethod
    def parse(cls, encoded: str, text: str, verdict: Verdict | None) -> Self:
        data = json.loads(encoded)
        return cls(
            complete=data["complete"],
            target=data["target"],
            changed=data["changed"],
            inputs=[Input(**row) for row in data["inputs"]],
            operators=[OperatorCount(**row) for row in data["operators"]],
            sequences=[SequenceForm(**row) for row in data["sequences"]],
            notes=[Diagnostic(**row) for row in data["notes"]],
            remaining=[Diagnostic(**row) for row in data["remaining"]],
            remedies=[Remedy(**row) for row in data["remedies"]],
            rest=Rest.parse(data["rest"]) if "rest" in data else None,
            verdict=verdict,
            text=with_verdict(text, verdict),
        )
