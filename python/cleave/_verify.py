from __future__ import annotations

import importlib.util
import operator
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from cleave import _rewriter
from cleave._error import Error
from cleave._source import FilePath, path_or_bytes
from cleave._verdict import Verdict

if TYPE_CHECKING:
    import onnx

Feed = Mapping[str, Any]
"""Arrays by input name. A list of arrays is a sequence, and None an absent optional."""
Inputs = FilePath | Feed | Sequence[FilePath | Feed]


class VerifyOptions(TypedDict, total=False):
    """The options that `cleave verify` shares with `cleave lower --verify`."""

    seed: int
    atol: float
    rtol: float
    timeout: int
    onnxruntime: FilePath


class PinnedOptions(VerifyOptions, total=False):
    """The options of `cleave verify`, all of which `cleave lower` has too."""

    dim: Mapping[str, int]
    shape: Mapping[str, Sequence[int]]
    value: Mapping[str, Any]


def refuse_unknown(options: Mapping[str, object], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"unknown options {sorted(unknown)}; use {list(known.__annotations__)}")


def whole_number(option: str, value: int, allowed: range) -> int:
    number = operator.index(value)
    if number not in allowed:
        code, what = "option.bad-number", f"{option} is {number}"
        why, how = "that is out of range", f"pass one from {allowed[0]} to {allowed[-1]}"
        message = f"{what} [{code}]\n  why:  {why}\n  how:  {how}"
        raise Error(message, code, what, why, how, "", "")
    return number


def native_array(value: object) -> _rewriter.Array:
    array = np.asarray(value)
    if array.dtype.kind in "OSTU":
        texts = [item if isinstance(item, bytes) else str(item).encode() for item in array.flat]
        return _rewriter.Array.of_strings(array.shape, texts)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder())
    return _rewriter.Array.of_numbers(array.dtype.name, array.shape, array.tobytes())


def native_datum(value: object) -> _rewriter.Array | list[_rewriter.Array]:
    if isinstance(value, list) and all(hasattr(item, "shape") for item in value):
        return [native_array(item) for item in value]
    return native_array(value)


def set_pins(
    native: _rewriter.LowerOptions | _rewriter.VerifyOptions, options: PinnedOptions
) -> None:
    native.dims = dict(options.get("dim") or {})
    native.shapes = {name: list(shape) for name, shape in (options.get("shape") or {}).items()}
    native.values = {
        name: Path(value) if isinstance(value, str | os.PathLike) else native_array(value)
        for name, value in (options.get("value") or {}).items()
    }


def native_verify_options(inputs: Inputs | None, options: VerifyOptions) -> _rewriter.VerifyOptions:
    native = _rewriter.VerifyOptions()
    native.seed = whole_number("seed", options.get("seed", native.seed), range(2**64))
    native.atol = options.get("atol", native.atol)
    native.rtol = options.get("rtol", native.rtol)
    native.timeout = whole_number(
        "timeout", options.get("timeout", native.timeout), range(1, 2**31)
    )
    if library := options.get("onnxruntime"):
        native.onnxruntime = Path(library)
    elif (package := importlib.util.find_spec("onnxruntime")) and package.origin:
        native.onnxruntime = Path(package.origin).with_name("capi")
    sets = [inputs] if isinstance(inputs, str | os.PathLike | Mapping) else [*(inputs or [])]
    native.inputs = [Path(one) for one in sets if not isinstance(one, Mapping)]
    for one in sets:
        if isinstance(one, Mapping):
            native.add_feed({name: native_datum(v) for name, v in one.items() if v is not None})
    return native


def verify(
    a: FilePath | bytes | onnx.ModelProto,
    b: FilePath | bytes | onnx.ModelProto,
    inputs: Inputs | None = None,
    *,
    rest: FilePath | bytes | onnx.ModelProto | None = None,
    **options: Unpack[PinnedOptions],
) -> Verdict:
    """Run both models in onnxruntime, in a child process, and compare their results.

    `inputs` is a dict of arrays, an .npz file, an ONNX test-data folder, or a list of those. With
    none, inputs are searched for, within what `dim`, `shape` and `value` fix. A value is a number,
    an array or a .npy file. `rest` is the model that runs after `b`, if that was cut in two.
    """
    refuse_unknown(options, PinnedOptions)
    native = native_verify_options(inputs, options)
    set_pins(native, options)
    after = None if rest is None else path_or_bytes(rest)
    return Verdict.parse(*_rewriter.verify(path_or_bytes(a), path_or_bytes(b), native, after))
