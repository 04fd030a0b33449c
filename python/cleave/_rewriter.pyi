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
    def serialize(self) -> bytes: ...
    def has_external_weights(self) -> bool: ...
    def read_external(self, tensor: bytes, /) -> bytes: ...

class Converted:
    lowered: Lowered
    def report(self) -> tuple[str, str]: ...
    def verdict(self) -> tuple[str, str] | None: ...

def convert(
    model: bytes | Path,
    lowering: LowerOptions,
    verification: VerifyOptions | None,
    output: Path | None,
    /,
) -> Converted: ...
def verify(
    first: bytes | Path, second: bytes | Path, options: VerifyOptions, /
) -> tuple[str, str]: ...
