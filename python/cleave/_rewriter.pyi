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
    shapes: dict[str, list[int]]
    values: dict[str, Path | Array]
    keepdims: Keepdims
    max_unroll: int
    rest: bool
    held_bytes: int

class Array:
    @staticmethod
    def of_numbers(type_name: str, shape: tuple[int, ...], data: bytes, /) -> Array: ...
    @staticmethod
    def of_strings(shape: tuple[int, ...], strings: list[bytes], /) -> Array: ...

class VerifyOptions:
    inputs: list[Path]
    dims: dict[str, int]
    shapes: dict[str, list[int]]
    values: dict[str, Path | Array]
    seed: int
    atol: float
    rtol: float
    timeout: int
    onnxruntime: Path
    def add_feed(self, feed: dict[str, Array | list[Array]], /) -> None: ...

class Lowered:
    def rest(self) -> Lowered | None: ...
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
    rest: Path | None,
    /,
) -> Converted: ...
def verify(
    first: bytes | Path, second: bytes | Path, options: VerifyOptions, rest: bytes | Path | None, /
) -> tuple[str, str]: ...
