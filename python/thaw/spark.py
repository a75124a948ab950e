"""A model as a function of Spark columns. It needs the extra `thaw-tf[spark]`."""

import itertools
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from pyspark import cloudpickle
from pyspark.sql import Column, functions, types

from ._arrays import Array
from ._model import Model, Session, TensorInfo
from ._native import Error

__all__ = ["udf"]

# Spark has no unsigned integers and no halves, so those become the next wider dtype.
_WIDER = {"uint8": "int16", "uint16": "int32", "uint32": "int64", "float16": "float32", "bfloat16": "float32"}
_TYPES = {
    "bool": types.BooleanType(),
    "int8": types.ByteType(),
    "int16": types.ShortType(),
    "int32": types.IntegerType(),
    "int64": types.LongType(),
    "float32": types.FloatType(),
    "float64": types.DoubleType(),
    "object": types.BinaryType(),
}


def _held_as(dtype: np.dtype[Any]) -> str:
    return _WIDER.get(dtype.name, dtype.name)


def _field_of(output: TensorInfo) -> types.StructField:
    if not output.shape:
        raise Error(f"the output '{output.name}' is not known to have a batch axis. Load with outputs= or shapes=.")
    if _held_as(output.dtype) not in _TYPES:
        raise Error(f"Spark has no type for the output '{output.name}', which is {output.dtype}")
    column = _TYPES[_held_as(output.dtype)]
    for _ in output.shape[1:]:
        column = types.ArrayType(column)
    return types.StructField(output.name, column)


def _from_cell(cell: pa.Array, tensor: TensorInfo) -> Array:
    """`cell` is one row of a column."""
    shape: list[int] = []
    while not cell.null_count and hasattr(cell, "value_lengths"):
        lengths = cell.value_lengths().unique().to_pylist()
        if len(lengths) > 1:
            raise Error(f"a row for the input '{tensor.name}' holds arrays of the different lengths {lengths}")
        shape += lengths or [0]
        cell = cell.flatten()
    if cell.null_count:
        raise Error(f"a row for the input '{tensor.name}' holds a null inside an array")
    sizes = (tensor.shape or ())[1:]
    if len(shape) == 1 and len(sizes) > 1 and sizes.count(None) <= 1:
        shape = [-1 if size is None else size for size in sizes]
    array: Array = cell.to_numpy(zero_copy_only=False)
    return array.reshape(shape)


def _to_cells(array: Array) -> pa.Array:
    cells = pa.array(array.astype(_held_as(array.dtype)).ravel(), pa.binary() if array.dtype == object else None)
    for axis in reversed(range(1, array.ndim)):
        offsets = np.arange(np.prod(array.shape[:axis]) + 1) * array.shape[axis]
        cells = pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), cells)
    return cells


def _batches(rows: Iterable[list[Array]], most: int) -> Iterator[list[list[Array]]]:
    """Neighbouring rows of the same shapes."""
    for _, alike in itertools.groupby(rows, lambda row: [array.shape for array in row]):
        while batch := list(itertools.islice(alike, most)):
            yield batch


@lru_cache(maxsize=4)
def _session_of_worker(pickled_model: bytes, threads: int) -> Session:
    model: Model = pickle.loads(pickled_model)
    return model.session(threads=threads)


class _Mapper:
    """What travels to the workers."""

    def __init__(self, model: Model, feeds: Mapping[str, ArrayLike], batch_size: int, threads: int) -> None:
        self.pickled_model = cloudpickle.dumps(model)  # It takes the functions of custom ops along.
        self.feeds = dict(feeds)
        self.inputs = [tensor for tensor in model.inputs if tensor.name not in feeds]
        self.outputs = {tensor.name: tensor for tensor in model.outputs}
        self.fixed_size = next((tensor.shape[0] for tensor in self.inputs if tensor.shape), None)
        self.batch_size = self.fixed_size or batch_size
        self.threads = threads

    def run(self, batch: list[list[Array]]) -> dict[str, pa.Array]:
        filled = batch + batch[-1:] * ((self.fixed_size or 0) - len(batch))
        feeds = {tensor.name: np.stack([row[i] for row in filled]) for i, tensor in enumerate(self.inputs)}
        results = _session_of_worker(self.pickled_model, self.threads).run(self.feeds | feeds)
        for name, result in results.items():
            if len(result) != len(filled):
                raise Error(f"the output '{name}' has {len(result)} rows for a batch of {len(filled)}")
        return {name: _to_cells(result[: len(batch)]) for name, result in results.items()}

    def map(self, *columns: pa.Array) -> pa.Array:
        is_whole = np.all([column.is_valid().to_numpy(zero_copy_only=False) for column in columns], axis=0)
        rows = (
            [_from_cell(column.slice(i, 1), tensor) for column, tensor in zip(columns, self.inputs, strict=True)]
            for i in np.flatnonzero(is_whole)
        )
        results = [self.run(batch) for batch in _batches(rows, self.batch_size)]
        places = pa.array(np.cumsum(is_whole) - 1, mask=~is_whole)
        fields = []
        for name, tensor in self.outputs.items():
            no_rows = _to_cells(np.empty([0] * len(tensor.shape or ()), tensor.dtype))
            fields.append(pa.concat_arrays([no_rows, *(result[name] for result in results)]).take(places))
        return pa.StructArray.from_arrays(fields, list(self.outputs))


def udf(
    model: Model, *, feeds: Mapping[str, ArrayLike] | None = None, batch_size: int = 32, threads: int = 1
) -> Callable[..., Column]:
    """A function that takes a column for each of the model's inputs, in order, and gives a column of its results.

    A row is one entry along the first axis of each input and output. With several outputs, the column is a struct with
    a field for each. `feeds` holds the inputs that are the same for all rows, such as a training flag.
    """
    if batch_size < 1:
        raise ValueError("batch_size must be at least 1")
    if model._native.is_stateful():
        raise Error("the model writes variables as it runs, so its results would depend on how Spark divides the rows")
    mapper = _Mapper(model, feeds or {}, batch_size, threads)
    fields = [_field_of(tensor) for tensor in mapper.outputs.values()]

    def run_model(*columns: pa.Array) -> pa.Array:
        return mapper.map(*columns)

    # Through pandas, every NaN would become a null.
    apply = functions.arrow_udf(run_model, types.StructType(fields))

    def call(*columns: Column | str) -> Column:
        if len(columns) != len(mapper.inputs) or not columns:
            raise TypeError(f"{len(columns)} columns are given for the inputs {[x.name for x in mapper.inputs]}")
        return apply(*columns)[fields[0].name] if len(fields) == 1 else apply(*columns)

    return call
