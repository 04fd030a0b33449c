"""Installs packages from conda-forge into a folder, with no conda on the machine."""

import argparse
import asyncio
import os
from pathlib import Path

import rattler


async def install(prefix: Path, wanted: list[str], with_dependencies: bool) -> None:
    specs = [rattler.MatchSpec(text, strict=False) for text in wanted]
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
    if not with_dependencies:
        records = [record for record in records if any(spec.matches(record) for spec in specs)]
    await rattler.install(records, prefix, execute_link_scripts=True, show_progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("packages", nargs="+")
    parser.add_argument("--with-dependencies", action="store_true")
    arguments = parser.parse_args()
    asyncio.run(
        install(arguments.prefix.resolve(), arguments.packages, arguments.with_dependencies)
    )
    # rattler's threads can abort an interpreter that is shutting down.
    os._exit(0)


if __name__ == "__main__":
    main()
