"""Random tensors for the steps of op_steps.py, and what those share."""

from common import Draw, np, tf, v1

DTYPES = [*["float32"] * 7, *["int32"] * 4, "int64", "int64", "bool", "uint8", "int8", "int16", "float16", "float64"]


class OpDraw(Draw):
    """A draw that collects the feeds. Every tensor has a fixed shape while the graph is built."""

    def __init__(self, seed):
        super().__init__(np.random.RandomState(seed))
        self.feeds = {}
        self.has_empties, self.has_extremes = self.chance(0.2), self.chance(0.4)

    def size(self, high=4):
        return 0 if self.has_empties and self.chance(0.3) else self.int(1, high)

    def sizes(self, rank):
        return [self.size(4 if rank < 5 else 2) for _ in range(rank)]

    def values(self, shape, dtype):
        dtype = np.dtype(getattr(dtype, "name", dtype))
        if dtype.kind == "f":
            return (self.ints(shape, -24, 24) / 8).astype(dtype)
        if dtype.kind == "b":
            return self.ints(shape, 0, 1, dtype)
        # OpenVINO keeps int64 in 32 bits, as the manual says, so those stay small.
        if dtype == np.int64 or not self.has_extremes:
            return self.ints(shape, 0 if dtype.kind == "u" else -9, 9, dtype)
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        near_ends = np.choose(self.ints(shape, 0, 1), [self.ints(shape, low, low + 9), high - self.ints(shape, 0, 9)])
        choices = [near_ends, self.ints(shape, low + 1, high), self.ints(shape, max(low, -9), 9)]
        return np.asarray(np.choose(self.ints(shape, 0, 2), choices), dtype)

    def fed(self, value):
        tensor = v1.placeholder(value.dtype, value.shape, "x")
        self.feeds[tensor.name] = value
        return tensor

    def operand(self, value, dtype=None):
        value = np.asarray(value, dtype)
        return self.fed(value) if self.chance(0.5) else tf.constant(value)

    def like(self, x, shape=None):
        return self.operand(self.values(dims(x) if shape is None else shape, x.dtype))

    def partner(self, x):
        """Values that broadcast against x."""
        shape = [self.pick(size, size, 1) if size != 1 else self.pick(1, 2) for size in dims(x)]
        return self.values(shape[self.pick(0, 0, self.int(0, len(shape))) :], x.dtype)

    def axis(self, x):
        return self.int(-len(x.shape), len(x.shape) - 1)

    def axes(self, x):
        return [axis - self.pick(0, len(x.shape)) for axis in range(len(x.shape)) if self.chance(0.5)]

    def indices(self, shape, limit, dtypes=("int32", "int64")):
        if limit == 0 and 0 not in shape:
            raise ValueError("every index is out of range")
        return self.operand(self.ints(shape, 0, max(limit - 1, 0), self.pick(*dtypes)))

    def coordinates(self, x, batch):
        depth = self.int(0, len(x.shape))
        places = self.uniform([*batch, depth], 0, 0.999) * dims(x)[:depth]
        return places.astype(self.pick("int32", "int64"))


def dims(x):
    sizes = x.shape.as_list()
    if None in sizes:
        raise ValueError("a size depends on the data")
    return sizes


def with_rank(x, rank):
    sizes = [1] * rank + dims(x)
    return tf.reshape(x, [int(np.prod(sizes[: len(sizes) - rank + 1])), *sizes[len(sizes) - rank + 1 :]])


def real(x):
    """Small floats, whatever x holds."""
    return x if x.dtype in (tf.float32, tf.float64) else tf.cast(tf.cast(x, tf.int32) % 7, tf.float32)
