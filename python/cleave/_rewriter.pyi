import enum
from pathlib import Path

class Keepdims(enum.Enum):
    by_producer = 0
    spec = 1
    onnxruntime = 2

class LowerOptions:
    target: str
    flatten_io: bool
    lengths: dict[str, int]
    dims: dict[str, int]
    keepdims: Keepdims
    max_unroll: int

class Lowered:
    def report_text(self) -> str: ...
    def report_json(self) -> str: ...
    def save(self, path: Path, /) -> None: ...
    def serialize(self) -> bytes: ...

def lower_file(path: Path, options: LowerOptions, /) -> Lowered: ...
def lower_bytes(model: bytes, options: LowerOptions, /) -> Lowered: ...
