"""TensorFlow 1's Session, for scripts that feed and fetch the tensors of a finished model."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _model
from ._native import Error
from ._source import Content, FilePath, LoadOptions, Source

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Session"]

_MOST_CUTS = 16


def _mapped(fetches: Any, function: Callable[[str], Any]) -> Any:
    """The same nesting of lists, tuples and dicts, with `function` applied to each name."""
    if isinstance(fetches, str):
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


class _Cut:
    """The part of the model that lies between some feeds and some fetches."""

    def __init__(self, source: Source, feeds: tuple[str, ...], fetches: tuple[str, ...]) -> None:
        model = _model.Model(replace(source, inputs=list(feeds), outputs=list(fetches)))
        self._dtypes = {tensor.name: tensor.dtype for tensor in model.inputs}
        self._session = model.session()
        self.is_stateful = model._native.is_stateful()

    def run(self, feeds: Mapping[str, ArrayLike]) -> dict[str, Any]:
        # TensorFlow casts whatever is fed, and gives scalars as NumPy's scalars.
        cast = {name: np.asarray(value, self._dtypes[name]) for name, value in feeds.items() if name in self._dtypes}
        return {name: result[()] for name, result in self._session.run(cast).items()}


class Session:
    """Takes the options of `thaw.load`. The model is read for each new set of feeds and fetches, at its first run."""

    def __init__(self, path: FilePath | Content, **options: "Unpack[LoadOptions]") -> None:
        self.graph = _Graph()
        source = Source.of(path, options)
        self._cut = lru_cache(_MOST_CUTS)(lambda feeds, fetches: _Cut(source, feeds, fetches))
        self._keeper_of_variables: _Cut | None = None

    def run(self, fetches: Any, feed_dict: Mapping[str, ArrayLike] | None = None) -> Any:
        """`fetches` is a name, or lists, tuples and dicts of names. The results are nested in the same way."""
        names: set[str] = set()
        _mapped(fetches, names.add)
        if not names:
            return fetches
        feeds = feed_dict or {}
        cut = self._cut(tuple(sorted(feeds)), tuple(sorted(names)))
        if self._keeper_of_variables not in (None, cut):
            raise Error("a run has written variables, which a run with other feeds or fetches would not see")
        results = cut.run(feeds)
        if cut.is_stateful:
            self._keeper_of_variables = cut
        return _mapped(fetches, results.__getitem__)

    def close(self) -> None:
        """Frees the weights."""
        self._cut.cache_clear()
        self._keeper_of_variables = None

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
