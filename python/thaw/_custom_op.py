import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._arrays import Array, name_of

Attributes = dict[str, Any]


@dataclass(frozen=True)
class KnownInput:
    """What is known of a custom op's input before the run. `value` is None unless it is constant or small."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    value: Array | None


@dataclass(frozen=True)
class CustomOp:
    """An op type written in Python. Each function takes the node's attributes, and a list with an entry for each input.

    `kernel` returns an array, or a list with one for each output. It must be a pure function of its inputs.
    `shapes` and `dtypes` return a list with an entry for each output. Without them there is one output, which is like
    the first input. `output_names` are those that the op was registered with. Only an op with several outputs inside a
    function of a plain graph needs them.
    """

    kernel: Callable[[Attributes, list[Array]], Array | Sequence[ArrayLike]]
    shapes: Callable[[Attributes, list[KnownInput]], Sequence[Sequence[int]]] | None = None
    dtypes: Callable[[Attributes, list[np.dtype[Any]]], Sequence[DTypeLike]] | None = None
    output_names: Sequence[str] = field(default=(), kw_only=True)

    # The extension calls these.

    def _output_names(self) -> list[str]:
        return [self.output_names] if isinstance(self.output_names, str) else list(self.output_names)

    def _compute(self, attributes: Attributes, inputs: list[Array]) -> Sequence[Any]:
        results = self.kernel(attributes, inputs)
        return results if isinstance(results, list | tuple) else [results]

    def _find_shapes(self, attributes: Attributes, inputs: list[tuple[Any, list[int], Any]]) -> list[list[int]]:
        known = [KnownInput(dtype, tuple(shape), value) for dtype, shape, value in inputs]
        shapes = self.shapes(attributes, known) if self.shapes else [known[0].shape]
        return [[operator.index(size) for size in shape] for shape in shapes]

    def _find_dtypes(self, attributes: Attributes, inputs: list[np.dtype[Any]]) -> list[str]:
        return [name_of(dtype) for dtype in (self.dtypes(attributes, inputs) if self.dtypes else inputs[:1])]
