"""Measures the rewriter and its results, and rewrites those tables of docs/performance.md."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.pages import fill, setting
from bench.rewriter import costs, results, static


def main() -> None:
    parts: dict[str, Callable[[], str]] = {
        "lowered": lambda: results.against_originals(arguments.exports),
        "growth": lambda: costs.growth(Path(scratch)),
        "weights": lambda: costs.weights(Path(scratch)),
        "chain": lambda: costs.against_peers(Path(scratch)),
        "static": lambda: static.against_onnxsim(
            arguments.cases or [arguments.exports], Path(scratch)
        ),
    }
    parser = argparse.ArgumentParser(prog="python -m bench.rewriter", description=__doc__)
    parser.add_argument("exports", type=Path, help="the folder that bench.exports wrote")
    parser.add_argument("--only", action="append", choices=list(parts))
    parser.add_argument(
        "--cases", action="append", type=Path, help="a folder of ONNX test cases to make static"
    )
    arguments = parser.parse_args()
    page = Path("docs/performance.md")
    fill(page, {"rewriter": setting(("onnxruntime", *costs.PEERS))})
    for name in arguments.only or parts:
        with tempfile.TemporaryDirectory(dir="build") as scratch:
            fill(page, {name: parts[name]()})


main()
