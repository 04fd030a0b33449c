"""Judges many random programs: PYTHONPATH=tests python -m lower.programs FIRST COUNT"""

import argparse
import hashlib
import multiprocessing
import signal
import sys
from collections import Counter
from functools import partial

import numpy as np
import onnx

import cleave
from lower.programs.flow import Flow
from lower.programs.generator import Generator
from lower.programs.judge import Judge
from lower.programs.options import made_static
from lower.programs.shrink import shrink

SECONDS_FOR_A_SEED = 120


def judge(seed, program):
    """A line to print or None, and what to count."""
    verdict = Judge(program)
    faults = verdict.judge()
    counts = [fault.kind for fault in faults] + [f"excused {kind}" for kind in verdict.excuses]
    if not faults:
        return None, counts
    kinds = ",".join(fault.kind for fault in faults)
    return f"{seed} {kinds}: {faults[0].detail[:300]}", [*counts, "failed"]


def digest(seed, program):
    try:
        lowered = cleave.lower(program.model.SerializeToString(), **program.options).model
    except cleave.Error as error:
        return f"{seed} {error.code}", []
    return f"{seed} {hashlib.sha256(lowered).hexdigest()[:16]}", []


def make_program(generator, is_static, seed):
    program = generator(seed).program()
    return made_static(program, seed) if is_static else program


def work(make, task, seeds, pipe):
    for seed in seeds:
        signal.alarm(SECONDS_FOR_A_SEED)
        program = make(seed)
        pipe.send("generated")
        pipe.send(task(seed, program))


def results_of(make, task, seeds):
    """Works in a child process, and starts another after the seed that kills one."""
    while seeds:
        receiver, sender = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.Process(target=work, args=(make, task, seeds, sender), daemon=True)
        child.start()
        sender.close()
        try:
            while seeds:
                is_generated = False
                is_generated = receiver.recv()
                yield receiver.recv()
                seeds = seeds[1:]
        except EOFError:
            child.join()
            if is_generated or child.exitcode > 0:
                yield f"{seeds[0]} crash: exit code {child.exitcode}", ["crash", "failed"]
            else:
                yield f"{seeds[0]} skipped: onnxruntime dies before Cleave runs", ["skipped"]
            seeds = seeds[1:]


def shapes_of(values):
    def brief(value):
        if isinstance(value, list):
            return [item.shape for item in value]
        return value.shape if value.ndim else np.asarray(value).item()

    return {name: brief(value) for name, value in values.items()}


def show(make, seed):
    program = make(seed)
    if faults := Judge(program).judge():
        program = shrink(program, faults[0].kind)
    print(onnx.printer.to_text(program.model))
    print(f"seed {seed}, options {program.options}")
    for index, (inputs, outputs) in enumerate(program.runs):
        print(f"run {index}: {shapes_of(inputs)} gives {shapes_of(outputs)}")
    for fault in Judge(program).judge():
        print(f"{fault.kind}: {fault.detail[:600]}")


def main():
    parser = argparse.ArgumentParser(prog="python -m lower.programs", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=1)
    parser.add_argument("--static", action="store_true", help="pin each to one of its runs")
    parser.add_argument("--flow", action="store_true", help="add control flow that can be removed")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--show", action="store_true", help="print the models, shrunk if they fail")
    mode.add_argument("--digest", action="store_true", help="print a hash of each lowered model")
    arguments = parser.parse_args()
    make = partial(make_program, Flow if arguments.flow else Generator, arguments.static)
    seeds = range(arguments.first, arguments.first + arguments.count)
    if arguments.show:
        for seed in seeds:
            show(make, seed)
        return 0
    totals = Counter()
    for line, counts in results_of(make, digest if arguments.digest else judge, seeds):
        totals.update(counts)
        if line:
            print(line, flush=True)
    failed = totals.pop("failed", 0)
    if not arguments.digest:
        print(f"{failed} of {len(seeds)} programs failed", dict(sorted(totals.items())))
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
