from __future__ import annotations

import importlib.util
import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from cleave import _rewriter
from cleave._source import FilePath, path_or_bytes
from cleave._verdict import Verdict

if TYPE_CHECKING:
    import onnx

Feed = Mapping[str, Any]
"""Arrays by input name. A list of arrays is a sequence, and None an absent optional."""
Inputs = FilePath | Feed | Sequence[FilePath | Feed]


class VerifyOptions(TypedDict, total=False):
    """The options of `cleave verify`."""

    seed: int
    atol: float
    rtol: float
    timeout: int
    onnxruntime: FilePath


def refuse_unknown(options: Mapping[str, object], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"unknown options {sorted(unknown)}; use {list(known.__annotations__)}")


def named_arrays(feed: Feed) -> Iterator[tuple[str, object]]:
    for name, value in feed.items():
        if isinstance(value, list) and all(hasattr(item, "shape") for item in value):
            yield from ((f"{name}.{index}", item) for index, item in enumerate(value))
        elif value is not None:
            yield name, value


def save_feed(feed: Feed, path: Path) -> Path:
    # numpy.savez would take an input named "file" for its own argument.
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in named_arrays(feed):
            array = np.asarray(value)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.array(array.tolist(), str) if array.dtype.hasobject else array)
    return path


@contextmanager
def native_verify_options(
    inputs: Inputs | None, options: VerifyOptions
) -> Iterator[_rewriter.VerifyOptions]:
    native = _rewriter.VerifyOptions()
    native.seed = options.get("seed", native.seed)
    native.atol = options.get("atol", native.atol)
    native.rtol = options.get("rtol", native.rtol)
    native.timeout = options.get("timeout", native.timeout)
    if library := options.get("onnxruntime"):
        native.onnxruntime = Path(library)
    elif (package := importlib.util.find_spec("onnxruntime")) and package.origin:
        native.onnxruntime = Path(package.origin).with_name("capi")
    sets = [inputs] if isinstance(inputs, str | os.PathLike | Mapping) else inputs or []
    with tempfile.TemporaryDirectory() as folder:
        native.inputs = [
            save_feed(one, Path(folder, f"{index}.npz")) if isinstance(one, Mapping) else Path(one)
            for index, one in enumerate(sets)
        ]
        yield native


def verify(
    a: FilePath | bytes | onnx.ModelProto,
    b: FilePath | bytes | onnx.ModelProto,
    inputs: Inputs | None = None,
    **options: Unpack[VerifyOptions],
) -> Verdict:
    """Run both models in onnxruntime, in a child process, and compare their results.

    `inputs` is a dict of arrays, an .npz file, an ONNX test-data folder, or a list of those. With
    none, seeded random inputs are drawn at several sizes.
    """
    refuse_unknown(options, VerifyOptions)
    with native_verify_options(inputs, options) as native:
        return Verdict.parse(*_rewriter.verify(path_or_bytes(a), path_or_bytes(b), native))
