"""Measures the CPU kernel beside its peers, and rewrites the tables of docs/performance.md."""

import argparse
import json
import random
import sys
from pathlib import Path

from . import measure, report


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.kernel", description=__doc__)
    parser.add_argument("--seed", type=int, help="of the random workloads (default: a fresh one)")
    parser.add_argument("--count", type=int, default=200, help="of the random workloads")
    parser.add_argument("--resume", action="store_true", help="continue this seed's last run")
    arguments = parser.parse_args()
    seed = random.randrange(1_000_000) if arguments.seed is None else arguments.seed

    saved = Path(f"build/bench/kernel-{seed}.json")
    results: dict[str, measure.Times] = {}
    if arguments.resume and saved.exists():
        results = json.loads(saved.read_text())
    for name, run in measure.everything(seed, arguments.count):
        if name not in results:
            print(f"\r\x1b[Kseed {seed}: {name}", end="", file=sys.stderr, flush=True)
            results[name] = run()
            saved.write_text(json.dumps(results, indent=1))
    print(f"\r\x1b[KAll times are in {saved}", file=sys.stderr)
    report.write(results, seed, arguments.count)


main()
