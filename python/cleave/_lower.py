from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, Unpack, overload

from cleave import _rewriter
from cleave._report import Report
from cleave._source import FilePath, path_or_bytes
from cleave._verdict import Verdict
from cleave._verify import (
    Inputs,
    PinnedOptions,
    VerifyOptions,
    native_verify_options,
    refuse_unknown,
    set_pins,
)

if TYPE_CHECKING:
    import onnx
    from google.protobuf.message import Message

Model = TypeVar("Model")

# Inputs up to these sizes are read at once, so that `.model` outlives them. A caller who names an
# output is less likely to ask for it.
HELD_BYTES = 2 << 30
HELD_BYTES_BESIDE_OUTPUT = 256 << 20


class Options(PinnedOptions, total=False):
    """The options of `cleave lower`."""

    target: str
    flatten_io: bool
    length: Mapping[str, int]
    keepdims: Literal["spec", "onnxruntime"] | None
    max_unroll: int
    rest: FilePath | bool | None
    verify: bool
    inputs: Inputs | None


class Lowered(Generic[Model]):
    """A lowered model and its report."""

    def __init__(
        self, native: _rewriter.Lowered, load: Callable[[_rewriter.Lowered], Model], report: Report
    ) -> None:
        self._native = native
        self._load = load
        self.report = report

    @cached_property
    def model(self) -> Model:
        """Bytes if bytes were given, or else an onnx.ModelProto, which is loaded on first use."""
        return self._load(self._native)

    @cached_property
    def rest(self) -> Model | None:
        """The model to run after `model`, in the same form, if `rest` was given."""
        rest = self._native.rest()
        return None if rest is None else self._load(rest)


def native_options(options: Options) -> _rewriter.LowerOptions:
    refuse_unknown(options, Options)
    needing_verify = options.keys() & {"inputs", *VerifyOptions.__annotations__}
    if needing_verify and "verify" not in options:
        raise TypeError(f"{sorted(needing_verify)} have no effect without verify=True")
    keepdims = options.get("keepdims")
    if keepdims not in (None, "spec", "onnxruntime"):
        raise ValueError(f"keepdims is {keepdims!r}; use 'spec' or 'onnxruntime'")
    native = _rewriter.LowerOptions()
    native.target = options.get("target") or native.target
    native.flatten_io = bool(options.get("flatten_io"))
    native.lengths = dict(options.get("length") or {})
    set_pins(native, options)
    native.keepdims = _rewriter.Keepdims[keepdims or "by_producer"]
    native.max_unroll = options.get("max_unroll", native.max_unroll)
    native.rest = options.get("rest") not in (None, False)
    return native


def rest_path(options: Options, output: FilePath | None) -> Path | None:
    rest = options.get("rest")
    if rest is None or isinstance(rest, bool):
        return None
    if output is None:
        raise TypeError("a path for `rest` needs an `output`; use rest=True to write neither")
    return Path(rest)


def tensors_in(message: Message) -> Iterator[onnx.TensorProto]:
    """All of them: onnx's own search leaves out sparse tensors and `training_info`."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from tensors_in(part)


def parse(lowered: _rewriter.Lowered, with_weights: bool) -> onnx.ModelProto:
    import onnx

    model = onnx.load_model_from_string(lowered.serialize())
    if with_weights and lowered.has_external_weights():
        for tensor in tensors_in(model):
            if tensor.data_location == tensor.EXTERNAL:
                tensor.raw_data = lowered.read_external(tensor.SerializeToString())
                tensor.data_location = tensor.DEFAULT
                del tensor.external_data[:]
    return model


@overload
def lower(
    model: bytes, output: FilePath | None = None, **options: Unpack[Options]
) -> Lowered[bytes]: ...
@overload
def lower(
    model: FilePath | onnx.ModelProto, output: FilePath | None = None, **options: Unpack[Options]
) -> Lowered[onnx.ModelProto]: ...
def lower(
    model: FilePath | bytes | onnx.ModelProto,
    output: FilePath | None = None,
    **options: Unpack[Options],
) -> Lowered[Any]:
    """Remove the sequences from a model, and write it to `output` if that is given.

    An invalid model raises `cleave.Error`. A valid one never does: `report.complete` says whether
    anything remains. A ModelProto that is passed in is left as it is. With `verify=True`, nothing
    is written unless `report.verdict.passed`. With `rest`, a path or True, what the target cannot
    run moves into a second model.
    """
    source = path_or_bytes(model)
    native = native_options(options)
    native.held_bytes = HELD_BYTES if output is None else HELD_BYTES_BESIDE_OUTPUT
    verifies = options.get("verify")
    verifying = native_verify_options(options.get("inputs"), options) if verifies else None
    converted = _rewriter.convert(
        source,
        native,
        verifying,
        None if output is None else Path(output),
        rest_path(options, output),
    )
    verdict = converted.verdict()
    report = Report.parse(*converted.report(), Verdict.parse(*verdict) if verdict else None)
    lowered = converted.lowered
    if isinstance(model, bytes | bytearray | memoryview):
        return Lowered(lowered, _rewriter.Lowered.serialize, report)
    return Lowered(lowered, partial(parse, with_weights=isinstance(source, Path)), report)
