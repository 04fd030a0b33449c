"""Turns the times into tables, and writes each between its markers in docs/performance.md."""

from pathlib import Path
from statistics import geometric_mean, median, quantiles

from bench.pages import duration, fill, setting, table

from . import chart
from .contenders import PEERS
from .measure import SEQUENCE_LENGTHS, THREADS, Times, key
from .models import MODELS
from .workloads import NAMED, NARROW, Workload, random_narrow_workloads, random_workloads

PAGE = Path("docs/performance.md")
Results = dict[str, Times]
BY_THREADS = ("1 thread", "2 threads")


def gain(times: Times, threads: int, allocating: bool = False, of: str = "Cleave") -> float:
    """A contender's speed as a multiple of the fastest peer's."""
    peers = [key(peer, threads, allocating) for peer in PEERS]
    return min(times[p] for p in peers if p in times) / times[key(of, threads, allocating)]


def plug_in_gain(times: Times, threads: int) -> float:
    return times[key("onnxruntime", threads)] / times[key("plug-in", threads)]


def share_of_memcpy(times: Times, threads: int) -> float:
    """The copy may use fewer threads, if that is faster."""
    copy = min(times[key("memcpy", count)] for count in THREADS if count <= threads)
    return copy / times[key("plan", threads)]


def named(results: Results, threads: int) -> str:
    columns = ("Cleave", *PEERS, "memcpy")

    def row(workload: Workload) -> list[str]:
        times = results[workload.name]
        durations = [duration(times[key(column, threads)]) for column in columns]
        return [workload.name, *durations, f"{gain(times, threads):.2f}x"]

    mean = geometric_mean(gain(results[workload.name], threads) for workload in NAMED)
    total = ["**geometric mean of these twelve**", *[""] * len(columns), f"**{mean:.2f}x**"]
    ceiling = geometric_mean(gain(results[w.name], threads, of="memcpy") for w in NAMED)
    copy = ["the same for `memcpy`", *[""] * len(columns), f"{ceiling:.2f}x"]
    header = ["Workload", *columns, "Against the fastest peer"]
    return table(header, [*map(row, NAMED), total, copy, *map(row, NARROW)])


def rust_crate(results: Results) -> str:
    cases = [results[workload.name] for workload in NAMED]
    if key("Rust", 1) not in cases[0]:
        return "Not measured, since cargo was not found."
    gains = [times[key("Rust", 1)] / times[key("plan", 1)] for times in cases]
    span = f"from {min(gains):.2f}x to {max(gains):.1f}x"
    return f"Cleave is {geometric_mean(gains):.2f}x as fast in geometric mean, {span}."


def summary(results: Results, workloads: list[Workload]) -> str:
    every = [results[w.name] for w in workloads]
    dense = [results[w.name] for w in workloads if w.layout == "dense"]
    strided = [results[w.name] for w in workloads if w.layout != "dense"]

    def mean_gain(cases: list[Times], threads: int) -> str:
        return f"{geometric_mean(gain(times, threads) for times in cases):.2f}x"

    def column(threads: int) -> dict[str, str]:
        gains = [gain(times, threads) for times in every]
        allocating = [gain(times, threads, allocating=True) for times in every]
        return {
            "Geometric mean, outputs preallocated": mean_gain(every, threads),
            f"The {len(dense)} dense inputs": mean_gain(dense, threads),
            f"The {len(strided)} strided inputs": mean_gain(strided, threads),
            "Worst case": f"{min(gains):.2f}x",
            "Cases under 0.95x": str(sum(value < 0.95 for value in gains)),
            "Geometric mean, outputs allocated by the call": f"{geometric_mean(allocating):.2f}x",
            "Worst case, allocated": f"{min(allocating):.2f}x",
        }

    one, two = map(column, THREADS)
    return table(["Against the fastest peer", *BY_THREADS], ([n, one[n], two[n]] for n in one))


def median_and_decile(shares: list[float]) -> str:
    return f"{median(shares):.0%}, {quantiles(shares, n=10, method='inclusive')[0]:.0%}"


def against_memcpy(results: Results, workloads: list[Workload]) -> str:
    dense = [w for w in workloads if w.layout == "dense" and w.nbytes >= 64_000]
    groups = {
        "All of 64 KB and more": dense,
        "Up to 1 MB": [w for w in dense if w.nbytes < 1e6],
        "Above 1 MB, runs under 16 bytes": [w for w in dense if w.nbytes >= 1e6 and w.run < 16],
        "Above 1 MB, longer runs": [w for w in dense if w.nbytes >= 1e6 and w.run >= 16],
    }
    rows = []
    for name, group in groups.items():
        if len(group) < 2:
            continue
        shares = [[share_of_memcpy(results[w.name], t) for w in group] for t in THREADS]
        rows.append([name, str(len(group)), *map(median_and_decile, shares)])
    return table(["Dense inputs", "Cases", *(f"{t}: median, 1st decile" for t in BY_THREADS)], rows)


def narrow(results: Results, workloads: list[Workload]) -> str:
    groups = {
        "All": workloads,
        "Up to 1 MB": [w for w in workloads if w.nbytes < 1e6],
        "Above 1 MB, runs under 16 bytes": [w for w in workloads if w.nbytes >= 1e6 and w.run < 16],
        "Above 1 MB, longer runs": [w for w in workloads if w.nbytes >= 1e6 and w.run >= 16],
    }
    titles = {"Cleave": "Best vectors", "AVX2": "AVX2"}
    timed = [contender for contender in titles if contender in results[workloads[0].name]]
    rows = []
    for name, group in groups.items():
        if len(group) < 2:
            continue
        cases = [results[w.name] for w in group]
        shares = [[times["copy"] / times[contender] for times in cases] for contender in timed]
        rows.append([name, str(len(group)), *map(median_and_decile, shares)])
    columns = (f"{titles[contender]}: median, 1st decile" for contender in timed)
    return table(["Narrow pieces", "Cases", *columns], rows)


def overhead(times: Times) -> str:
    calls = {
        "run_unchecked": "C++ `Plan::run_unchecked`",
        "run": "C++ `Plan::run`, which checks the outputs",
        "cleave.split": "`cleave.split`, which allocates and copies",
        "views": "`cleave.split` with `copy=False`",
        "numpy.split": "`numpy.split`, which makes views",
    }
    return table(["Call", "Time"], ([call, duration(times[name])] for name, call in calls.items()))


def sequences(results: Results) -> str:
    rows = []
    for pieces in SEQUENCE_LENGTHS:
        ours, theirs = (results[f"sequence of {pieces}"][n] for n in ("Cleave", "onnxruntime"))
        times = map(duration, (ours, ours / pieces, theirs))
        rows.append([str(pieces), *times, f"{theirs / ours:.1f}x"])
    return table(["Pieces", "Cleave", "Each piece", "onnxruntime", "Gain"], rows)


def plug_in(results: Results, workloads: list[Workload]) -> str:
    rows = []
    dense = [w for w in workloads if w.layout == "dense"]
    for name, group in (("Twelve named", NAMED), (f"{len(dense)} dense random", dense)):
        gains = [[plug_in_gain(results[w.name], t) for w in group] for t in THREADS]
        rows.append(
            [f"{name} workloads, geometric mean", "", *(f"{geometric_mean(g):.2f}x" for g in gains)]
        )
        rows.append(["The worst of them", "", *(f"{min(g):.2f}x" for g in gains)])
    for name in MODELS:
        stock = duration(results[name][key("onnxruntime", 1)])
        rows.append([name, stock, *(f"{plug_in_gain(results[name], t):.2f}x" for t in THREADS)])
    return table(["Against stock onnxruntime", "Its time on 1 thread", *BY_THREADS], rows)


def write(results: Results, seed: int, count: int) -> None:
    workloads = random_workloads(seed, count)
    blocks = {
        "setting": setting(("onnxruntime", "numpy", "torch"))
        + f"\nThe {count} random workloads have seed {seed}.",
        "workloads": table(["Workload", "Input"], ([w.name, w.describe()] for w in NAMED + NARROW)),
        **{f"named-{threads}": named(results, threads) for threads in THREADS},
        "rust": rust_crate(results),
        "random": summary(results, workloads),
        "memcpy": against_memcpy(results, workloads),
        "narrow": narrow(results, random_narrow_workloads(seed, count)),
        "overhead": overhead(results["overhead"]),
        "sequences": sequences(results),
        "plug-in": plug_in(results, workloads),
    }
    fill(PAGE, blocks)
    gains = {t: [gain(results[w.name], t) for w in workloads] for t in THREADS}
    chart.draw(PAGE.with_name("kernel-speed.svg"), workloads, gains)
