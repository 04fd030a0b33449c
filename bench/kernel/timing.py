"""Times contenders in turn, so that a change in the machine's speed affects all of them alike."""

import gc
import statistics
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

LONG_CALL_SECONDS = 0.01
TASKS = Path("/proc/self/task")


@dataclass(frozen=True)
class Contender:
    time: Callable[[int], float]
    """Makes that many calls, and returns the seconds they took."""
    check: Callable[[], None]
    """Makes one call, and raises if its result is wrong."""


def timer(call: Callable[[], object]) -> Callable[[int], float]:
    def time_calls(calls: int) -> float:
        start = time.perf_counter()
        for _ in repeat(None, calls):
            call()
        return time.perf_counter() - start

    return time_calls


def wait_for_idle_threads() -> None:
    """Each library's workers spin after a call, and would take a core from the next contender."""
    for _ in range(1000):
        with suppress(FileNotFoundError, ProcessLookupError):  # A thread has just ended.
            stats = [stat.read_text() for stat in TASKS.glob("*/stat")]
            if sum(stat.rpartition(")")[2].split()[0] == "R" for stat in stats) <= 1:
                return
        time.sleep(0.001)


def compare(
    contenders: dict[str, Contender],
    threads: int,
    rounds: int,
    peers: Collection[str] = (),
    batch: float = 0.001,
) -> dict[str, float]:
    """Each contender's median seconds a call. A slow peer that cannot be the best is timed once."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    gc.disable()
    for _ in range(rounds):
        best_peer = min((min(samples[name]) for name in peers if samples.get(name)), default=0)
        for name, contender in contenders.items():
            times = samples[name]
            if name in peers and times and times[0] > max(2 * best_peer, LONG_CALL_SECONDS):
                continue
            if threads > 1:
                wait_for_idle_threads()
            times.append(_sample(contender, times[-1] if times else None, batch))
    gc.enable()
    return {name: statistics.median(times) for name, times in samples.items()}


def _sample(contender: Contender, estimate: float | None, batch: float) -> float:
    if estimate is None:
        contender.check()
        estimate = contender.time(1)
        if estimate > LONG_CALL_SECONDS:
            return estimate
    calls = int(batch / estimate) + 1
    if estimate < LONG_CALL_SECONDS:
        contender.time(calls)  # Wakes the threads, and brings the caches to their steady state.
    return contender.time(calls) / calls
