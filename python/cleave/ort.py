"""Cleave's kernels inside stock onnxruntime, as a plug-in execution provider."""

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakSet

from cleave._error import Error
from cleave._source import path_or_bytes

if TYPE_CHECKING:
    import onnx
    import onnxruntime

__all__ = ["PROVIDER", "library_path", "session"]

PROVIDER = "CleaveExecutionProvider"
_registration = threading.Lock()
_extended_options: "WeakSet[onnxruntime.SessionOptions]" = WeakSet()


def library_path() -> str:
    """The plug-in library, for any host's `RegisterExecutionProviderLibrary`."""
    path = Path(__file__).with_name("libcleave_ort.so")
    if not path.exists():
        raise _refusal(
            "ort.not-built",
            "this installation has no onnxruntime plug-in",
            "onnxruntime's headers were not found when it was built",
            "in a checkout, run `make onnxruntime-headers` and install again",
        )
    return str(path)


def session(
    model: "str | os.PathLike[str] | bytes | onnx.ModelProto",
    options: "onnxruntime.SessionOptions | None" = None,
) -> "onnxruntime.InferenceSession":
    """An ordinary CPU session for `model`, in which Cleave runs the splits.

    On onnxruntime 1.24, or if `options` already lists providers, this adds Cleave to `options`.
    """
    _register()
    import onnxruntime

    source = path_or_bytes(model)
    options = options or onnxruntime.SessionOptions()
    providers = None
    if PROVIDER in onnxruntime.get_available_providers() and not options.has_providers():
        providers = [PROVIDER, "CPUExecutionProvider"]
    elif options not in _extended_options:
        options.add_provider_for_devices(_devices(), {})
        _extended_options.add(options)
    return onnxruntime.InferenceSession(source, options, providers, enable_fallback=False)


def _devices() -> list["onnxruntime.OrtEpDevice"]:
    import onnxruntime

    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == PROVIDER]


def _register() -> None:
    how = "pip install --upgrade onnxruntime"
    why = "the plug-in needs onnxruntime 1.24 or later"
    try:
        import onnxruntime
    except ModuleNotFoundError as error:
        raise _refusal("ort.missing", "onnxruntime is not installed", why, how) from error
    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < (1, 24):
        raise _refusal("ort.too-old", f"this is onnxruntime {onnxruntime.__version__}", why, how)
    with _registration:
        if not _devices():
            onnxruntime.register_execution_provider_library(PROVIDER, library_path())


def _refusal(code: str, what: str, why: str, how: str) -> Error:
    return Error(f"{what} [{code}]\n  why:  {why}\n  how:  {how}", code, what, why, how, "", "")
