"""Lowers a program, and says what is wrong with the result.

A plain program has no excuse. Any other is excused only for what its original, with the pins
written in, gets wrong at the same step: the same check, or the same output of the same run at the
same level of optimisation. That onnxruntime's sequence kernels are wrong excuses nothing.
"""

from functools import cached_property
from typing import NamedTuple

import onnx
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

import cleave
from lower.harness import SEQUENCE_OPS, dynamic_parts, ops_of
from lower.programs.kernels import LEVELS, Level
from lower.programs.metadata import stored_in, without_stored_shapes
from lower.programs.options import obeys_pins, with_pins
from lower.programs.running import Loaded, checker_error, tolerance_for


class Fault(NamedTuple):
    kind: str
    detail: str


class Judge:
    def __init__(self, program):
        self.program = program
        self.excuses = set()
        self.faults = {}

    def report(self, kind, detail, is_excused=lambda: False):
        if not self.program.is_plain and is_excused():
            self.excuses.add(kind)
        else:
            self.faults.setdefault(kind, Fault(kind, " ".join(detail.split())))

    def judge(self):
        """The first fault of each kind."""
        program = self.program
        try:
            lowered = cleave.lower(program.model.SerializeToString(), **program.options)
        except cleave.Error as error:
            self.report("refused", f"{error.code}: {error}", lambda: self.is_invalid)
        else:
            model = onnx.load_model_from_string(lowered.model)
            for level in LEVELS:
                self.judge_results(model, level)
            if error := checker_error(model):
                self.report("checker", error, lambda: self.inherits_checker_error(model))
            self.judge_form(lowered, model)
        return list(self.faults.values())

    def judge_form(self, lowered, model):
        original, options = self.program.model, self.program.options
        left = [r.code for r in lowered.report.remaining if not r.code.startswith("target.")]
        left += sorted(SEQUENCE_OPS.intersection(ops_of(model)))
        ports = (*model.graph.input, *model.graph.output)
        left += [port.name for port in ports if not port.type.HasField("tensor_type")]
        if left:
            self.report("incomplete", " ".join(left), lambda: self.is_invalid)
        first = int(any(note.code == "note.opset" for note in lowered.report.notes))
        if model.opset_import[first : len(original.opset_import)] != original.opset_import[first:]:
            self.report("opset", "the imports changed")
        fields = [field.field_number for field in UnknownFieldSet(Empty.FromString(lowered.model))]
        if fields != sorted(fields):
            self.report("field-order", str(fields))
        if options.get("target") == "static" and lowered.report.complete and dynamic_parts(model):
            self.report("dynamic", " ".join(dynamic_parts(model)))
        if "target" not in options and not left:
            try:
                if cleave.lower(lowered.model, flatten_io=True).model != lowered.model:
                    self.report("unstable", "lowering again changes it", lambda: self.is_invalid)
            except cleave.Error as error:
                self.report("unstable", f"refused again: {error}", lambda: self.is_invalid)

    def judge_results(self, model, level):
        program = self.program
        suffix = "" if level == Level.ORT_DISABLE_ALL else "-optimised"
        loaded = Loaded(model, level, tolerance_for(program.model))
        if loaded.error:
            self.report(f"load{suffix}", loaded.error, lambda: self.originals[level].error)
            return
        for index, run in enumerate(program.runs):
            pinned = program.options.get("value", {})
            error, wrong = loaded.run({k: v for k, v in run[0].items() if k not in pinned}, run[1])
            obeys = obeys_pins(program.model, program.options, run)
            if error and obeys:
                self.report_run(f"fails{suffix}", error, level, index)
            for name, message in wrong.items():
                kind = f"differs{suffix}" if obeys else f"ignores-pin{suffix}"
                self.report_run(kind, message, level, index, name)

    def report_run(self, kind, message, level, index, output=None):
        run = self.program.runs[index]

        def is_excused():
            error, wrong = self.originals[level].run(*run)
            is_wrong_too = error or (output in wrong if output else wrong)
            has_wrong_kernels = not self.shapeless.error and not self.shapeless.is_right(run)
            return self.is_invalid or (is_wrong_too and not has_wrong_kernels)

        self.report(kind, f"run {index}: {message}", is_excused)

    # The original, looked at only once something is wrong.

    @cached_property
    def pinned(self):
        return with_pins(self.program.model, self.program.options)

    @cached_property
    def originals(self):
        return {level: Loaded(self.pinned, level) for level in LEVELS}

    @cached_property
    def shapeless(self):
        """With no shapes to misread, only onnxruntime's sequence kernels can make it wrong."""
        return Loaded(without_stored_shapes(self.program.model, keep_inputs=False))

    @property
    def is_invalid(self):
        return self.originals[Level.ORT_DISABLE_ALL].error is not None

    def inherits_checker_error(self, model):
        """Stale shapes in the original excuse only themselves."""
        if self.is_invalid or checker_error(without_stored_shapes(self.pinned)):
            return True
        types = [info.type for info in stored_in(self.pinned)]  # Inlining changes their names.
        fresh = without_stored_shapes(model, only=lambda info: info.type in types)
        return checker_error(self.pinned) and not checker_error(fresh)
