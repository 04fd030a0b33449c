"""Counts the cases that each engine runs right: as they are, after onnxsim, and after Cleave."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.compat.cases import Case, Outcome
from bench.compat.engines import ENGINES
from bench.compat.probes import PROBES
from bench.pages import table

STAGES: dict[str, Callable[[Case, str], Outcome]] = {
    "Original": Case.original,
    "After onnxsim": Case.simplified,
    "After Cleave": Case.lowered,
    "With `--rest`": lambda case, engine: case.lowered(engine, rest=True),
}
CLEAVE_STAGES = list(STAGES)[2:]


def try_cases(engine: str, cases: list[Case]) -> list[str]:
    """The engine's row. It prints why each case fails after Cleave."""
    row = [engine]
    for stage, attempt in STAGES.items():
        outcomes = {case.folder: attempt(case, engine) for case in cases}
        failures = {name: outcome for name, outcome in outcomes.items() if outcome.failure}
        row.append(str(len(cases) - len(failures)))
        if stage not in CLEAVE_STAGES:
            continue
        for name, outcome in failures.items():
            status = "exit 1" if outcome.is_reported else "FALSE SUCCESS"
            print(f"{engine}: {stage}: {name}: {status}: {outcome.failure[:300]}", flush=True)
        if false := sum(not outcome.is_reported for outcome in failures.values()):
            row[-1] += f" ({false} false)"
    return row


def probe(engines: list[str], scratch: Path) -> None:
    for engine in engines:
        for name, limit in PROBES.items():
            print(f"{engine}: {name}: {limit.failure(engine, scratch)[:200] or 'runs'}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="*", type=Path, help="with none, probe the engines' limits"
    )
    parser.add_argument("--engine", action="append", choices=list(ENGINES), required=True)
    parser.add_argument("--onnxsim", type=Path, default=Path("onnxsim"), help="its program")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.folders:
            probe(arguments.engine, Path(scratch))
        for root in arguments.folders:
            cases = [
                Case(path.parent, Path(scratch), arguments.onnxsim)
                for path in sorted(root.rglob("model.onnx"))
                if (path.parent / "test_data_set_0/output_0.pb").exists()
            ]
            rows = [try_cases(engine, cases) for engine in arguments.engine]
            print(f"\n{root}\n{table([f'Of {len(cases)}', *STAGES], rows)}\n", flush=True)


main()
