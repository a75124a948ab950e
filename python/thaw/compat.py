"""TensorFlow 1's Session, for scripts that feed and fetch the tensors of a finished model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _model, _native
from ._source import Content, FilePath, LoadOptions, Source

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Session"]

_MOST_CUTS = 16


@dataclass(frozen=True)
class _Operation:
    """A node that is run for what it does, and not for a tensor."""

    name: str


def _mapped(fetches: Any, function: Callable[[str | _Operation], Any]) -> Any:
    """The same nesting of lists, tuples and dicts, with `function` applied to each fetch."""
    if isinstance(fetches, str | _Operation):
        return function(fetches)
    if isinstance(fetches, Mapping):
        return {key: _mapped(value, function) for key, value in fetches.items()}
    if not isinstance(fetches, list | tuple):
        raise TypeError(f"a fetch is a tensor's name, such as 'softmax:0', not {type(fetches).__name__}")
    items = [_mapped(item, function) for item in fetches]
    return getattr(fetches, "_make", type(fetches))(items)


class _Graph:
    def get_tensor_by_name(self, name: str) -> str:
        """A tensor is its name here. One that the model lacks is an error at the run."""
        return name

    def get_operation_by_name(self, name: str) -> _Operation:
        return _Operation(name)


class _Cut:
    """The part of the model that lies between some feeds and some fetches."""

    def __init__(self, model: _model.Model) -> None:
        self._dtypes = {tensor.name: tensor.dtype for tensor in model.inputs}
        self._session = model.session(shared_variables=True)

    def run(self, feeds: Mapping[str, ArrayLike]) -> dict[str, Any]:
        # TensorFlow casts whatever is fed, and gives scalars as NumPy's scalars.
        cast = {name: np.asarray(value, self._dtypes[name]) for name, value in feeds.items() if name in self._dtypes}
        return {name: result[()] for name, result in self._session.run(cast).items()}


class Session:
    """Takes the options of `thaw.load`. The model is cut for each new set of feeds and fetches, at its first run."""

    def __init__(self, path: FilePath | Content, **options: "Unpack[LoadOptions]") -> None:
        self.graph = _Graph()
        source = Source.of(path, options)
        opened = self._module = cache(lambda: source.open(_native.Module))
        opening = Lock()

        def module() -> _native.Module:
            with opening:  # Two threads' first runs must not open one each.
                return opened()

        @lru_cache(_MOST_CUTS)
        def cut(feeds: frozenset[str], fetches: frozenset[str | _Operation]) -> _Cut:
            outputs = {fetch for fetch in fetches if isinstance(fetch, str) and not module().is_target_only(fetch)}
            targets = sorted(fetch if isinstance(fetch, str) else fetch.name for fetch in fetches - outputs)
            part = replace(source, inputs=sorted(feeds), outputs=sorted(outputs))
            return _Cut(_model.Model(part, module().model(part.native_options(), targets)))

        self._cut = cut

    def run(self, fetches: Any, feed_dict: Mapping[str, ArrayLike] | None = None) -> Any:
        """`fetches` is a name or an operation, or lists, tuples and dicts of them. The results are nested in the same
        way, with None for an operation and for a node that has no output.
        """
        wanted: set[str | _Operation] = set()
        _mapped(fetches, wanted.add)
        if not wanted:
            return fetches
        feeds = feed_dict or {}
        results = self._cut(frozenset(feeds), frozenset(wanted)).run(feeds)
        return _mapped(fetches, lambda fetch: results.get(fetch) if isinstance(fetch, str) else None)

    def close(self) -> None:
        """Frees the weights, and forgets what runs have written."""
        self._cut.cache_clear()
        self._module.cache_clear()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
