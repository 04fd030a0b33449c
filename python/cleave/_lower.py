from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, Unpack, overload

from cleave import _rewriter
from cleave._report import Report
from cleave._source import FilePath, path_or_bytes
from cleave._verdict import Verdict
from cleave._verify import Inputs, VerifyOptions, native_verify_options, refuse_unknown

if TYPE_CHECKING:
    import onnx

Model = TypeVar("Model")


class Options(VerifyOptions, total=False):
    """The options of `cleave lower`."""

    target: str
    flatten_io: bool
    length: Mapping[str, int]
    dim: Mapping[str, int]
    keepdims: Literal["spec", "onnxruntime"] | None
    max_unroll: int
    verify: bool
    inputs: Inputs | None


class Lowered(Generic[Model]):
    """A lowered model and its report."""

    def __init__(self, load: Callable[[], Model], report: Report) -> None:
        self._load = load
        self.report = report

    @cached_property
    def model(self) -> Model:
        """Bytes if bytes were given, or else an onnx.ModelProto, which is loaded on first use."""
        return self._load()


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
    native.dims = dict(options.get("dim") or {})
    native.keepdims = _rewriter.Keepdims[keepdims or "by_producer"]
    native.max_unroll = options.get("max_unroll", native.max_unroll)
    return native


def parse(lowered: _rewriter.Lowered, with_weights: bool) -> onnx.ModelProto:
    import onnx

    # onnx follows no links, as a model hub's cache has them, so it gets the files' real places.
    model = onnx.load_model_from_string(lowered.serialize(rooted=with_weights))
    if with_weights:
        onnx.load_external_data_for_model(model, "/")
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
    is written unless `report.verdict.passed`.
    """
    source = path_or_bytes(model)
    if isinstance(source, Path):
        lowered = _rewriter.lower_file(source, native_options(options))
    else:
        lowered = _rewriter.lower_bytes(source, native_options(options))
    verdict = None
    if options.get("verify"):
        with native_verify_options(options.get("inputs"), options) as verification:
            verdict = Verdict.parse(*lowered.verify(verification))
    report = Report.parse(*lowered.report(), verdict)
    if output is not None and (verdict is None or verdict.passed):
        lowered.save(Path(output))
    if isinstance(model, bytes | bytearray | memoryview):
        return Lowered(lowered.serialize, report)
    return Lowered(lambda: parse(lowered, with_weights=isinstance(source, Path)), report)
