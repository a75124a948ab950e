import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, to_dtype
from ._custom_op import CustomOp
from ._ranges import Ranges
from ._source import Content, FilePath, LoadOptions, Names, Source

Precision = Literal["f32", "f16", "int8"]


def native_precision(name: Precision, choices: Sequence[str] = get_args(Precision)) -> _native.Precision:
    if name not in choices:
        raise ValueError(f"expected {' or '.join(map(repr, choices))}, not {name!r}")
    precision: _native.Precision = getattr(_native.Precision, name)
    return precision


@dataclass(frozen=True)
class TensorInfo:
    """None stands for a size that varies, or for the whole shape where even the rank does."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...] | None


def _described(rows: list[tuple[str, str, list[int] | None]]) -> list[TensorInfo]:
    return [
        TensorInfo(name, to_dtype(dtype), None if shape is None else tuple(None if n < 0 else n for n in shape))
        for name, dtype, shape in rows
    ]


class Session:
    """Owns the scratch memory and the variables that runs change. Threads that share one take turns."""

    def __init__(self, _native_session: _native.Session) -> None:
        """`Model.session` makes one."""
        self._native = _native_session
        self._lock = threading.Lock()

    def run(self, inputs: Mapping[str, ArrayLike], *, timeout: float | None = None) -> dict[str, Array]:
        """The results are keyed as the outputs were spelled at load, and outlive the next run.

        A run that takes more than `timeout` seconds raises an Error, and the session stays usable.
        """
        if timeout is not None and not timeout >= 0:
            raise ValueError("the timeout must not be negative")
        is_main_thread = threading.current_thread() is threading.main_thread()
        with self._lock:
            return self._native.run(dict(inputs), -1.0 if timeout is None else timeout, is_main_thread)

    def reset(self) -> None:
        """Gives the variables their loaded values again, and rewinds seeded random ops."""
        with self._lock:
            self._native.reset()


class Model:
    """A loaded and simplified model, which threads may share."""

    def __init__(self, _source: Source, _cut: _native.Model | None = None) -> None:
        """`thaw.load` makes one."""
        self._source = _source
        self._native = _cut or _source.open(_native.Model)
        self._input_names = [name for name, _, _ in self._native.inputs()]
        self._output_names = [name for name, _, _ in self._native.outputs()]
        self._session: Session | None = None
        self._signatures: dict[str, Signature] = {}
        self._starting = threading.Lock()

    @property
    def inputs(self) -> list[TensorInfo]:
        """The tensors that a run must feed."""
        return _described(self._native.inputs())

    @property
    def outputs(self) -> list[TensorInfo]:
        return _described(self._native.outputs())

    @property
    def signatures(self) -> Mapping[str, "Signature"]:
        """All those of the file, each loaded when it is first asked for. They share this model's weights."""
        return _Signatures(self)

    def session(
        self,
        device: str = "cpu",
        precision: Precision = "f32",
        threads: int | None = None,
        *,
        winograd: bool = True,
        shared_variables: bool = False,
    ) -> Session:
        """By default it uses every core. `winograd=False` is slower, but keeps a NaN from spreading to other pixels.

        "int8" computes matrix products in eight bits, and convolutions too if the model was loaded with `ranges`.
        With `shared_variables` it has no variables of its own, but those that calls of the model and of its signatures
        read and write.
        """
        flags = bool(winograd), bool(shared_variables)
        options = _native.SessionOptions(device, native_precision(precision), threads or 0, *flags)
        return Session(_native.Session(self._native, options))

    def __call__(self, /, *arrays: ArrayLike, **named: ArrayLike) -> Any:
        """Feeds the inputs in order or by name. It returns the only output, or a tuple of them in order."""
        results, names = self._run(arrays, named), self._output_names
        return results[names[0]] if len(names) == 1 else tuple(results[name] for name in names)

    def _run(self, arrays: Sequence[ArrayLike], named: dict[str, ArrayLike]) -> dict[str, Array]:
        if len(arrays) > len(self._input_names):
            raise TypeError(f"{len(arrays)} arrays are given, but the inputs are {self._input_names}")
        for name, array in zip(self._input_names, arrays, strict=False):
            if name in named:
                raise TypeError(f"the input {name!r} is given twice")
            named[name] = array
        with self._starting:
            session = self._session = self._session or self.session(shared_variables=True)
        return session.run(named)

    def __reduce__(self) -> tuple[Callable[[Source], "Model"], tuple[Source]]:
        return type(self), (self._source,)

    def __repr__(self) -> str:
        return f"<thaw.{type(self).__name__} {self._input_names} -> {self._output_names}>"


class Signature(Model):
    """A model whose call returns a dict, as a signature's does in TensorFlow."""

    def __call__(self, /, *arrays: ArrayLike, **named: ArrayLike) -> dict[str, Array]:
        return self._run(arrays, named)


class _Signatures(Mapping[str, Signature]):
    def __init__(self, model: Model) -> None:
        self._model = model
        self._module = model._native.module()
        self._names = self._module.signatures() if self._module else []

    def __getitem__(self, name: str) -> Signature:
        if not self._module or name not in self._names:
            raise KeyError(name)
        model = self._model
        with model._starting:
            if name not in model._signatures:
                source = replace(model._source, signature=name, inputs=[], outputs=[], shapes={})
                model._signatures[name] = Signature(source, self._module.model(source.native_options(), []))
            return model._signatures[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<thaw signatures {self._names}>"


def load(
    path: FilePath | Content,
    config: FilePath | Content | None = None,
    checkpoint: FilePath | None = None,
    signature: str | None = None,
    tags: Names | None = None,
    inputs: Names | None = None,
    outputs: Names | None = None,
    *,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    custom_ops: Mapping[str, CustomOp] | None = None,
    limits: Mapping[str, int] | None = None,
    assets: FilePath | None = None,
    ranges: Ranges | FilePath | None = None,
) -> Model:
    """Reads a frozen graph, a SavedModel, a meta graph or a Keras file, from a path or from the bytes of its file.

    A name is a node, `node:port` or a signature key. The graph is cut at `inputs`, and `outputs` are by default the
    signature's, or else the graph's final results. `config` is a Keras JSON or OpenCV's text graph. `limits` changes
    nodes, nesting, tensor_bytes, memory_bytes, folding or loop_steps. `assets` is the folder of its vocabularies.
    `ranges` are for eight bits: the result of `calibrate`, or the file that it was saved to.
    """
    options = LoadOptions(config=config, checkpoint=checkpoint, signature=signature, tags=tags, assets=assets)
    options |= LoadOptions(inputs=inputs, outputs=outputs, shapes=shapes, custom_ops=custom_ops, limits=limits)
    return Model(Source.of(path, options | LoadOptions(ranges=ranges)))


def convert(
    model: Model,
    target: FilePath,
    *,
    channels_first: bool = False,
    weights: Literal["f32", "f16"] = "f32",
    precision: Literal["f32", "int8"] = "f32",
    int8_io: bool = False,
    state: bool = False,
) -> None:
    """Writes `.onnx`, `.xml` (OpenVINO IR) or `.tflite`, or raises an Error that lists every op in the way.

    With `int8_io`, a TFLite file in "int8" also takes and gives int8. With `state`, each variable that runs write
    becomes an input NAME and an output NAME/next, and a `.state.npz` beside the target gets their first values.
    """
    if not isinstance(model, Model):
        raise TypeError("convert takes a model, such as thaw.load(path)")
    halves = native_precision(weights, ["f32", "f16"]) == _native.Precision.f16
    computed_in = native_precision(precision, ["f32", "int8"])
    model._native.convert(target, bool(channels_first), halves, computed_in, bool(int8_io), bool(state))
