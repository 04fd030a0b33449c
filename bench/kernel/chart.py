"""The chart of docs/performance.md: one dot for each random workload."""

from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from .workloads import Workload


def draw(path: Path, workloads: list[Workload], gains_by_threads: dict[int, list[float]]) -> None:
    rcParams["svg.fonttype"] = "none"
    rcParams["svg.hashsalt"] = "cleave"
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = figure.subplots(1, len(gains_by_threads), sharey=True)
    for panel, (threads, gains) in zip(panels, gains_by_threads.items(), strict=True):
        for is_dense, label, marker in ((True, "dense", "o"), (False, "strided", "^")):
            dots = [
                (workload.run, gain)
                for workload, gain in zip(workloads, gains, strict=True)
                if (workload.layout == "dense") == is_dense
            ]
            panel.plot(*zip(*dots, strict=True), marker, markersize=4, alpha=0.7, label=label)
        panel.axhline(1, color="grey", linewidth=1)
        panel.set(xscale="log", yscale="log", xlabel="Mean run, in bytes")
        panel.set_title(f"{threads} thread{'s' * (threads > 1)}")
        panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        panel.yaxis.set_major_formatter("{x:g}x")
    panels[0].set_ylabel("Speed against the fastest peer")
    panels[-1].legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})
