from collections.abc import Sequence
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, TypeVar, overload

from numpy.typing import ArrayLike, NDArray

class _DLPackTensor(Protocol):
    def __dlpack__(self) -> object: ...

_Input: TypeAlias = ArrayLike | _DLPackTensor
_Sizes: TypeAlias = Sequence[SupportsIndex] | _DLPackTensor
_Device: TypeAlias = Literal["cpu", "webgpu"]
_Output = TypeVar("_Output", bound=_DLPackTensor)

@overload
def split(
    x: _Input,
    sizes: _Sizes | None = None,
    *,
    num_outputs: SupportsIndex | None = None,
    axis: SupportsIndex = 0,
    out: None = None,
    copy: bool = True,
    threads: int | None = None,
    device: _Device = "cpu",
) -> list[NDArray[Any]]: ...
@overload
def split(
    x: _Input,
    sizes: _Sizes | None = None,
    *,
    num_outputs: SupportsIndex | None = None,
    axis: SupportsIndex = 0,
    out: list[_Output] | tuple[_Output, ...],
    copy: Literal[True] = True,
    threads: int | None = None,
    device: _Device = "cpu",
) -> list[_Output]: ...
@overload
def split_to_sequence(
    x: _Input,
    split: _Sizes | SupportsIndex | None = None,
    *,
    axis: SupportsIndex = 0,
    keepdims: int = True,
    out: None = None,
    copy: bool = True,
    threads: int | None = None,
    device: _Device = "cpu",
) -> list[NDArray[Any]]: ...
@overload
def split_to_sequence(
    x: _Input,
    split: _Sizes | SupportsIndex | None = None,
    *,
    axis: SupportsIndex = 0,
    keepdims: int = True,
    out: list[_Output] | tuple[_Output, ...],
    copy: Literal[True] = True,
    threads: int | None = None,
    device: _Device = "cpu",
) -> list[_Output]: ...
def release_cached_memory() -> None: ...
