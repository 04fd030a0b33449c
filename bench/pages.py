"""Writes measured tables into the docs, each between its markers."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def duration(seconds: float) -> str:
    units = [(1e9, "ns"), (1e6, "µs"), (1e3, "ms")]
    scale, unit = next((pair for pair in units if seconds * pair[0] < 1000), (1, "s"))
    return f"{seconds * scale:.{1 if seconds * scale < 100 else 0}f} {unit}"


def setting(packages: Iterable[str]) -> str:
    info = Path("/proc/cpuinfo").read_text()
    processor = re.search(r"model name\s*: (.*)", info)
    vectors = next((f for f in ("avx512vbmi", "avx2", "asimd") if f in info.split()), "no vectors")
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores of "
        f"{processor[1] if processor else os.uname().machine} ({vectors}) with "
        f"{', '.join(f'{name} {version(name)}' for name in packages)}."
    )


def fill(page: Path, blocks: Mapping[str, str]) -> None:
    text = page.read_text()
    for name, block in blocks.items():
        opening, closing = f"<!-- bench: {name} -->\n", "<!-- end -->"
        start = text.index(opening) + len(opening)
        text = f"{text[:start]}{block}\n{text[text.index(closing, start) :]}"
        print(block, end="\n\n", flush=True)
    page.write_text(text)
