"""Times each export in onnxruntime, before and after lowering."""

from pathlib import Path

import numpy as np
import onnxruntime

import cleave
from bench.kernel.timing import Contender, compare, timer
from bench.pages import table

STEP_COUNTS = [32, 320]
FORMS = ["Slots", "Slices", "Stack", "Packed"]


def load(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options)


def time_both(original: bytes, lowered: bytes, steps: int) -> dict[str, float]:
    sessions = {"original": load(original), "lowered": load(lowered)}
    batch, _, width = sessions["original"].get_inputs()[0].shape
    feed = {"x": np.random.default_rng(0).standard_normal((batch, steps, width), np.float32)}
    expected = sessions["original"].run(None, feed)

    def contender(session: onnxruntime.InferenceSession) -> Contender:
        def check() -> None:
            for got, want in zip(session.run(None, feed), expected, strict=True):
                np.testing.assert_allclose(got, want, atol=1e-5)

        return Contender(timer(lambda: session.run(None, feed)), check)

    return compare({name: contender(s) for name, s in sessions.items()}, threads=1, rounds=21)


def against_originals(exports: Path) -> str:
    """For each export: its most general form, then its time as a multiple of the original's."""
    rows = []
    for path in sorted(exports.glob("*/model.onnx")):
        original = path.read_bytes()
        lowered = cleave.lower(original)
        form = max((sequence.form for sequence in lowered.report.sequences), key=FORMS.index)
        grows = any(note.code == "note.grows" for note in lowered.report.notes)
        times = [time_both(original, lowered.model, steps) for steps in STEP_COUNTS]
        ratios = [f"{pair['lowered'] / pair['original']:.2f}" for pair in times]
        rows.append([path.parent.name, form + ", copied each trip" * grows, *ratios])
    return table(["Export", "Form", *(f"{steps} steps" for steps in STEP_COUNTS)], rows)
