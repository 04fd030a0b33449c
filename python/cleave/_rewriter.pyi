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
    held_bytes: int

class VerifyOptions:
    inputs: list[Path]
    seed: int
    atol: float
    rtol: float
    timeout: int
    onnxruntime: Path

class Lowered:
    def report(self) -> tuple[str, str]: ...
    def verify(self, options: VerifyOptions, /) -> tuple[str, str]: ...
    def save(self, path: Path, /) -> None: ...
    def serialize(self) -> bytes: ...
    def has_external_weights(self) -> bool: ...
    def read_external(self, tensor: bytes, /) -> bytes: ...

def lower_file(path: Path, options: LowerOptions, /) -> Lowered: ...
def lower_bytes(model: bytes, options: LowerOptions, /) -> Lowered: ...
def verify(
    first: bytes | Path, second: bytes | Path, options: VerifyOptions, /
) -> tuple[str, str]: ...
