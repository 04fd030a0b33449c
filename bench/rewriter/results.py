"""The time and memory that each export takes in onnxruntime, before and after lowering."""

from pathlib import Path

import numpy as np
import onnxruntime

import cleave
from bench.kernel.timing import Contender, compare, timer
from bench.pages import table
from bench.rewriter.peak import Feed, load, peak_megabytes

STEP_COUNTS = [32, 320]
FORMS = ["Slots", "Slices", "Stack", "Packed"]


def draw_feed(model: bytes, steps: int) -> Feed:
    batch, _, width = load(model).get_inputs()[0].shape
    return {"x": np.random.default_rng(0).standard_normal((batch, steps, width), np.float32)}


def time_both(original: bytes, lowered: bytes, feed: Feed) -> dict[str, float]:
    sessions = {"original": load(original), "lowered": load(lowered)}
    expected = sessions["original"].run(None, feed)

    def contender(session: onnxruntime.InferenceSession) -> Contender:
        def check() -> None:
            for got, want in zip(session.run(None, feed), expected, strict=True):
                np.testing.assert_allclose(got, want, atol=1e-5)

        return Contender(timer(lambda: session.run(None, feed)), check)

    return compare({name: contender(s) for name, s in sessions.items()}, threads=1, rounds=21)


def against_originals(exports: Path) -> str:
    """For each export: its most general form, its time over the original's, and both memories."""
    rows = []
    for path in sorted(exports.glob("*/model.onnx")):
        original = path.read_bytes()
        lowered = cleave.lower(original)
        form = max((sequence.form for sequence in lowered.report.sequences), key=FORMS.index)
        grows = any(note.code == "note.grows" for note in lowered.report.notes)
        feeds = [draw_feed(original, steps) for steps in STEP_COUNTS]
        times = [time_both(original, lowered.model, feed) for feed in feeds]
        ratios = [f"{pair['lowered'] / pair['original']:.2f}" for pair in times]
        peaks = [f"{peak_megabytes(model, feeds[-1]):.1f}" for model in (original, lowered.model)]
        rows.append([path.parent.name, form + ", copied each trip" * grows, *ratios, *peaks])
    steps = [f"{steps} steps" for steps in STEP_COUNTS]
    return table(["Export", "Form", *steps, "MB, original", "MB, lowered"], rows)
