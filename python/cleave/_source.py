from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import onnx

FilePath = str | os.PathLike[str]


def path_or_bytes(model: FilePath | bytes | onnx.ModelProto) -> Path | bytes:
    if isinstance(model, str | os.PathLike):
        return Path(model)
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if not hasattr(model, "SerializeToString"):
        raise TypeError(f"a model is a path, bytes or an onnx.ModelProto, not {type(model)}")
    return bytes(model.SerializeToString())
