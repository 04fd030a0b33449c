"""Prints how many cases run right on each engine, before and after lowering."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from bench.compat.cases import Case
from bench.compat.engines import ENGINES
from bench.compat.probes import PROBES


def try_cases(engine: str, cases: list[Case]) -> str:
    passed: Counter[tuple[str, bool]] = Counter()
    for case in cases:
        for stage, attempt in {"before": case.failure_before, "after": case.failure_after}.items():
            failure = attempt(engine, False)
            can_pin = bool(case.dims or case.lengths)
            pinned_failure = attempt(engine, True) if failure and can_pin else failure
            passed[stage, False] += not failure
            passed[stage, True] += not pinned_failure
            if stage == "after" and failure:
                outcome = (
                    f"fails: {pinned_failure}"
                    if pinned_failure
                    else f"needs pinned sizes: {failure}"
                )
                print(f"{engine}: {case.path.parent.name} {outcome[:300]}", flush=True)
    counts = [
        passed[stage, is_pinned] for is_pinned in (False, True) for stage in ("before", "after")
    ]
    return f"| {engine} | {' | '.join(map(str, counts))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="*", type=Path, help="with none, probe the engines' limits"
    )
    parser.add_argument("--engine", action="append", choices=list(ENGINES), required=True)
    arguments = parser.parse_args()
    engines = arguments.engine
    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.folders:
            for engine in engines:
                for name, probe in PROBES.items():
                    print(
                        f"{engine}: {name}: {probe.failure(engine, Path(scratch))[:200] or 'runs'}",
                        flush=True,
                    )
            return
        folders = sorted(
            path.parent for root in arguments.folders for path in root.rglob("model.onnx")
        )
        cases = [
            Case(folder, Path(scratch))
            for folder in folders
            if any(folder.glob("test_data_set_*/output_0.pb"))
        ]
        rows = [try_cases(engine, cases) for engine in engines]
    print(f"\n| Of {len(cases)} | Before | After | Before, sizes pinned | After, sizes pinned |")
    print("|---|---|---|---|---|", *rows, sep="\n")


main()
