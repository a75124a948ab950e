"""Steps of one op each, on tensors of any dtype and rank, with or without elements.

Floats are small multiples of 1/8, so the EXACT steps give the same bits everywhere and may follow each other. A step
that rounds comes last, where its errors cannot tip a comparison.
"""

from common import np, tf

from op_draw import dims, real, with_rank

raw = tf.raw_ops
EXACT, ROUNDING = {}, {}


def exact(function):
    EXACT[function.__name__] = function
    return function


def rounding(function):
    ROUNDING[function.__name__] = function
    return function


@exact
def arithmetic(d, x):
    op = d.pick(tf.add, tf.subtract, tf.multiply, tf.maximum, tf.minimum, tf.math.squared_difference)
    return op(*d.mixed(x, d.operand(d.partner(x))))


@exact
def divide(d, x):
    divisor = d.partner(x)
    divisor = np.where(np.isin(divisor, (0, -1)), 2, divisor).astype(divisor.dtype)
    if x.dtype.is_floating:
        return d.pick(raw.FloorMod, raw.Mod)(x=x * d.pick(1, 2**20), y=d.operand(divisor))
    return d.pick(raw.FloorDiv, raw.FloorMod, raw.TruncateDiv, raw.TruncateMod)(x=x, y=d.operand(divisor))


@exact
def whole_quotient(d, x):
    """A product with the reciprocal falls short of many of these."""
    divisor = d.operand(d.ints(d.partner(x).shape, 1, 99), "float32")
    return tf.floor(tf.cast(real(x), tf.float32) * divisor / divisor)


@exact
def bitwise(d, x):
    if d.chance(0.5):
        counts = d.ints(d.partner(x).shape, -1, 9 if x.dtype == tf.int64 else 35, x.dtype.name)
        return d.pick(raw.LeftShift, raw.RightShift)(x=x, y=d.operand(counts))
    return d.pick(raw.BitwiseAnd, raw.BitwiseOr, raw.BitwiseXor)(x=tf.bitwise.invert(x), y=d.operand(d.partner(x)))


@exact
def compare(d, x):
    other = d.operand(d.partner(x)) if d.chance(0.6) else x + d.operand(d.ints(dims(x), 0, 1, x.dtype.name))
    holds = d.pick(tf.equal, tf.not_equal, tf.less, tf.less_equal, tf.greater, tf.greater_equal)(x, other)
    return d.pick(holds, tf.where(holds, x, other))


@exact
def select(d, x):
    flags = d.operand(d.partner(tf.cast(x, tf.bool)))
    holds = d.pick(flags, ~flags, flags & d.like(flags), d.operand(d.values(dims(flags), "float32")) > 0)
    return tf.where(holds, x, d.like(x, d.pick([], dims(x))))


@exact
def unary(d, x):
    return d.pick(tf.abs, tf.negative, tf.sign, tf.square, tf.floor, tf.round, tf.nn.relu, tf.logical_not)(x)


@exact
def cast(d, x):
    # TensorFlow's casts of floats that do not fit depend on the tensor's length.
    wide = ["float32", "int32", "int64", "bool", "float64"]
    return tf.cast(x, d.pick(*wide) if x.dtype.is_floating else d.pick(*wide[1:4], "uint8", "int8", "int16"))


@exact
def reduce(d, x):
    ops = [tf.reduce_any, tf.reduce_all] if x.dtype == tf.bool else [tf.reduce_max, tf.reduce_min, tf.reduce_sum]
    products = [tf.reduce_prod] if x.dtype == tf.int32 else []
    return d.pick(*ops, *products)(x, d.axes(x), keepdims=d.chance(0.5))


@exact
def rank_elements(d, x):
    if d.chance(0.5):
        return d.pick(tf.argmax, tf.argmin)(x, d.axis(x), d.pick(tf.int32, tf.int64, tf.int16))
    return d.pick(*tf.math.top_k(x, d.operand(d.int(0 if d.has_empties else 1, dims(x)[-1]), "int32")))


@exact
def accumulate(d, x):
    return tf.cumsum(x, d.axis(x), d.chance(0.5), d.chance(0.5))


@exact
def count_up(d, x):
    """From anywhere in the range of int32."""
    step, start = d.pick(1, 1, 3, -2, 2**29), d.values([], "int32")
    limit = np.clip(int(start) + step * d.int(0, 5) + d.int(0, 2) * np.sign(step), -(2**31), 2**31 - 1)
    return tf.range(*(d.operand(number, "int32") for number in (start, limit, step))) + tf.size(x)


@exact
def reshape(d, x):
    sizes = d.mixed(*dims(x), *[1] * d.int(0, 1))
    if sizes and d.chance(0.6):
        sizes[d.int(0, len(sizes) - 1)] = -1
    return d.pick(
        lambda: tf.reshape(x, d.operand(sizes, "int32")),
        lambda: tf.reshape(x, [tf.shape(x)[0], -1]),
        lambda: tf.expand_dims(x, d.pick(0, -1, [0], [[-1]])),
        lambda: tf.squeeze(x, [dims(x).index(1)]),
    )()


@exact
def reorder(d, x):
    return tf.transpose(x, d.rng.permutation(len(x.shape))) if d.chance(0.6) else tf.reverse(x, np.int32(d.axes(x)))


@exact
def join(d, x):
    axis, sizes = d.axis(x), dims(x)
    sizes[axis] = d.size()
    return tf.concat(d.mixed(x, d.like(x, sizes)), axis) if d.chance(0.7) else tf.stack([x, d.like(x)], axis)


@exact
def cut(d, x):
    sizes, axis = dims(x), d.axis(x)
    starts = [d.int(0, size // 2) for size in sizes]
    bound = lambda: d.pick(None, None, d.int(-5, 5))  # noqa: E731
    return d.pick(
        lambda: x[tuple(slice(bound(), bound(), d.pick(1, 1, -1, 2)) for _ in sizes)],
        lambda: x[..., d.operand(d.int(-sizes[-1], sizes[-1] - 1), "int32"), None],
        lambda: tf.slice(x, d.operand(starts, "int32"), [d.pick(-1, size - size // 2) for size in sizes]),
        lambda: tf.roll(x, d.operand(d.int(-5, 5), "int32"), axis),
        lambda: d.pick(*tf.split(x, [starts[axis], -1], axis)),
        lambda: d.pick(*tf.unstack(x, axis=axis)),
    )()


@exact
def grow(d, x):
    sizes = dims(x)
    amounts = np.int32([[d.int(0, min(size, 1)), d.int(0, 1)] for size in sizes]).reshape(-1, 2)
    return d.pick(
        lambda: tf.pad(x, d.operand(amounts), constant_values=d.like(x, [])),
        lambda: tf.pad(x, amounts, d.pick("REFLECT", "SYMMETRIC")),
        lambda: tf.tile(x, np.int32([d.size(2) for _ in sizes])),
        lambda: tf.broadcast_to(x, [d.size(), *[d.size() if size == 1 else size for size in sizes]]),
    )()


@exact
def gather(d, x):
    if d.chance(0.4):
        return tf.gather_nd(x, d.operand(d.coordinates(x, d.sizes(d.int(0, 2)))))
    axis = d.axis(x) % len(x.shape)
    batch = d.pick(0, d.int(0, axis))
    indices = d.indices(dims(x)[:batch] + d.sizes(d.int(0, 2)), dims(x)[axis], ("int16", "int32", "int64"))
    return raw.GatherV2(params=x, indices=indices, axis=axis, batch_dims=batch)


@exact
def scatter(d, x):
    places = d.coordinates(x, [d.size()])
    op = d.pick(raw.TensorScatterUpdate, raw.TensorScatterAdd, raw.TensorScatterSub, raw.TensorScatterMax)
    places = np.unique(places, axis=0) if op is raw.TensorScatterUpdate else places
    return op(tensor=x, indices=d.operand(places), updates=d.like(x, [len(places), *dims(x)[places.shape[1] :]]))


@exact
def segments(d, x):
    count = d.size()
    if d.chance(0.4):
        ids = d.operand(np.sort(d.ints(dims(x)[:1], 0, 3)))
        return d.pick(raw.SegmentSum, raw.SegmentMax, raw.SegmentMin)(data=x, segment_ids=ids)
    ids = d.operand(d.ints(dims(x)[: d.int(1, 2)], -1, count - 1))
    ops = [raw.UnsortedSegmentSum] + ([] if x.dtype == tf.int64 else [raw.UnsortedSegmentMax, raw.UnsortedSegmentMin])
    return d.pick(*ops)(data=x, segment_ids=ids, num_segments=d.operand(count, "int32"))


@exact
def count(d, x):
    x = with_rank(x, d.int(1, 2))
    weights = d.pick(x, tf.zeros([0], x.dtype))
    binary = weights is not x and d.chance(0.5)
    return raw.DenseBincount(input=d.indices(dims(x), 6), size=d.size(5), weights=weights, binary_output=binary)


@exact
def filter_rows(d, x):
    ids = d.operand(d.ints(dims(x)[: d.int(1, 2)], 0, 2))
    return d.pick(
        lambda: tf.where(x),
        lambda: tf.boolean_mask(x, ids > 0),
        lambda: d.pick(*tf.dynamic_partition(x, ids, 3)),
    )()


@exact
def distinct(d, x):
    x = tf.reshape(x, [-1])
    return d.pick(*(raw.UniqueWithCounts(x=x) if d.chance(0.5) else raw.ListDiff(x=x, y=d.like(x, [d.size(9)]))))


@exact
def places_of_maxima(d, x):
    x = with_rank(x, 4)
    if 0 in dims(x)[1:]:
        raise ValueError("a picture has pixels")
    window, strides = [d.int(1, size) for size in dims(x)[1:3]], [d.int(1, 3), d.int(1, 3)]
    padding = d.pick("SAME", "VALID")
    return d.pick(*tf.nn.max_pool_with_argmax(x, window, strides, padding, include_batch_in_index=d.chance(0.5)))


@exact
def search(d, x):
    x = with_rank(x, 2)
    table = np.sort(d.values([dims(x)[0], d.size(9)], x.dtype))
    if d.chance(0.5):
        return tf.searchsorted(d.operand(table), x, d.pick("left", "right"))
    keys = np.unique(d.values([d.int(1, 20)], x.dtype))
    initializer = tf.lookup.KeyValueTensorInitializer(keys, d.values(keys.shape, d.pick("float32", "int32")))
    return tf.lookup.StaticHashTable(initializer, 77).lookup(x)


@exact
def diagonals(d, x):
    rows, columns = dims(x)[-2:]
    band = sorted(d.int(1 - max(rows, 1), max(columns, 1) - 1) for _ in range(2))
    align = d.pick("LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT")
    packed = tf.linalg.diag_part(x, k=band, padding_value=d.like(x, []), align=align)
    return d.pick(
        lambda: packed,
        lambda: tf.linalg.set_diag(x, d.like(packed), k=band, align=align),
        lambda: tf.linalg.diag(x, k=band[0]),
        lambda: tf.linalg.band_part(x, d.int(-1, 1), d.int(-1, 1)),
    )()


@exact
def product(d, x):
    if d.chance(0.5):
        shape = [*dims(x)[d.int(0, len(x.shape) - 2) : -2], dims(x)[-1], d.size()]
        return tf.matmul(x, d.like(x, shape))
    x = with_rank(x, 2)
    square = tf.matmul(x, x, transpose_b=True)
    equation = d.pick("ii->i", "ii", "ij->iij", "ij->jij", "ii,ij->j", "ij,jk->ikk", "...ii,...j->...ij")
    return raw.Einsum(inputs=[square] * (1 + equation.count(",")), equation=equation + "->" * ("->" not in equation))


@exact
def blocks(d, x):
    x = tf.tile(with_rank(x, 4), [1, 2, 2, 4])
    return d.pick(
        lambda: tf.nn.depth_to_space(x, 2),
        lambda: tf.nn.space_to_depth(x, 2),
        lambda: tf.space_to_batch(x, [2, 2, 2], [[0, 0], [1, 1], [0, 2]]),
        lambda: tf.image.extract_patches(x, [1, 2, 2, 1], [1, 1, 2, 1], [1, 1, 1, 1], "SAME"),
    )()


@exact
def ragged(d, x):
    lengths = d.rng.multinomial(dims(x)[0], [0.25] * 4)
    rows = tf.RaggedTensor.from_row_lengths(x, d.operand(lengths, "int64"), validate=False)
    return d.pick(rows.value_rowids, rows.to_tensor, lambda: tf.gather(rows, d.indices([d.size()], 4)).flat_values)()


@exact
def tensor_list(d, x):
    """Some elements are never written, and the others may differ in their first size."""
    x = with_rank(x, max(len(x.shape), 1))
    declared = d.pick(-1, [-1] * len(x.shape), [-1, *dims(x)[1:]])
    handle = raw.TensorListReserve(element_shape=declared, num_elements=3, element_dtype=x.dtype)
    elements = [x, d.like(x), d.like(x, [d.size(), *dims(x)[1:]])]
    items = []
    for index in d.mixed(0, 1, 2)[: d.int(0, 3)]:
        place = d.operand(index, "int32")
        items.append(d.pick(*elements))
        handle = raw.TensorListSetItem(input_handle=handle, index=place, item=items[-1])
    common = dict(input_handle=handle, element_dtype=x.dtype, element_shape=d.pick(declared, dims(x)))
    # This op alone does not check the shape that it declares, which TensorFlow's optimizer trusts all the same.
    single = common if all(dims(item) == dims(x) for item in items) else {**common, "element_shape": declared}
    return d.pick(
        lambda: raw.TensorListGetItem(index=d.operand(d.int(0, 2), "int32"), **single),
        lambda: raw.TensorListGather(indices=d.operand(d.ints([d.size(2)], 0, 2)), **common),
        lambda: raw.TensorListStack(**common),
        lambda: raw.TensorListPopBack(**common)[1],
        lambda: d.pick(*raw.TensorListConcatV2(leading_dims=np.int64(d.pick([], [2, 1, 3])), **common)),
    )()


@exact
def loops(d, x):
    """The inner loop may never run, and the rows that are collected grow."""
    limit, axis = d.operand(d.int(0, 3), "int32"), d.axis(x)

    def body(i, y, rows):
        _, y = tf.while_loop(lambda j, _: j < i, lambda j, y: (j + 1, tf.reverse(y, [axis])), (0, y))
        return i + 1, y, rows.write(i, y[: i + 1])

    rows = tf.TensorArray(x.dtype, 0, dynamic_size=True, infer_shape=False, element_shape=[None, *dims(x)[1:]])
    _, y, rows = tf.while_loop(lambda i, *_: i < limit, body, (0, d.pick(x, d.like(x)), rows))
    return d.pick(y, rows.concat())


@rounding
def function(d, x):
    ops = [tf.exp, tf.tanh, tf.sigmoid, tf.sin, tf.nn.softplus, tf.nn.elu, tf.math.erf, tf.math.expm1, tf.atan]
    return d.pick(*ops, lambda y: tf.sqrt(tf.abs(y)), lambda y: y / (tf.abs(d.like(y)) + 1))(tf.tanh(real(x)) * 3)


@rounding
def normalize(d, x):
    x, axes = tf.clip_by_value(real(x), -9, 9), d.axes(x)
    mean, variance = tf.nn.moments(x, axes, keepdims=True)
    return d.pick(
        lambda: tf.reduce_logsumexp(x * d.pick(1, 40), axes, d.chance(0.5)),
        lambda: tf.reduce_mean(x, axes),
        lambda: d.pick(tf.nn.softmax, tf.nn.log_softmax)(x, d.axis(x)),
        lambda: tf.nn.l2_normalize(x, axes),
        lambda: (x - mean) * tf.math.rsqrt(variance + 0.01),
        lambda: tf.math.cumprod(x, d.axis(x)),
    )()


@rounding
def window(d, x):
    rank = d.int(1, 3)
    x = tf.tanh(tf.cast(real(with_rank(x, rank + 2)), tf.float32))
    size, stride, padding = d.int(1, 2), d.int(1, 2), d.pick("SAME", "VALID")
    kernel = d.normal([*[size] * rank, dims(x)[-1], d.int(1, 3)])
    return d.pick(
        lambda: tf.nn.convolution(x, kernel, stride, padding),
        lambda: d.pick(tf.nn.max_pool, tf.nn.avg_pool)(x, size, stride, padding),
    )()


@rounding
def wide_window(d, x):
    """A window that may be larger than the picture, or the channels."""
    x = tf.tanh(tf.cast(real(tf.tile(with_rank(x, 4), [1, d.int(1, 3), d.int(1, 3), 1])), tf.float32))
    size, strides = [d.int(1, 9), d.int(1, 9)], [d.int(1, 3), d.int(1, 3)]
    return d.pick(
        lambda: d.pick(tf.nn.max_pool2d, tf.nn.avg_pool2d)(x, size, strides, "SAME"),
        lambda: tf.nn.conv2d(x, d.normal([*size, dims(x)[-1], 2]), strides, "SAME"),
        lambda: tf.nn.lrn(x, d.int(0, 3), d.pick(1.0, 2.5), d.pick(0.0, 1e-4, 0.5), d.pick(0.0, 0.5, 0.75)),
    )()


@rounding
def resize(d, x):
    x = tf.tanh(tf.cast(real(tf.tile(with_rank(x, 4), [1, d.int(1, 3), d.int(1, 3), 1])), tf.float32))
    size = d.operand([d.int(1, 9), d.int(1, 9)], "int32")
    method = d.pick("bilinear", "nearest", "bicubic", "area", "lanczos3", "lanczos5", "gaussian", "mitchellcubic")
    if d.chance(0.3):
        return d.pick(raw.ResizeBicubic, raw.ResizeBilinear)(images=x, size=size, align_corners=d.chance(0.5))
    return tf.image.resize(x, size, method, antialias=d.chance(0.5))


@rounding
def spectrum(d, x):
    if 0 in dims(x) or dims(x)[-1] == 1:
        raise ValueError("TensorFlow aborts on a transform of no points")
    x = tf.tanh(tf.cast(real(x), tf.float32))
    z = tf.complex(x, d.like(x))
    z = d.pick(
        lambda: d.pick(tf.signal.fft, tf.signal.ifft, tf.signal.fft2d)(z),
        lambda: tf.signal.rfft(x, [d.int(1, 7)]),
        lambda: tf.signal.rfft2d(x),
        lambda: tf.signal.irfft(z, [d.int(1, 7)]),
        lambda: tf.signal.irfft2d(z),
        lambda: tf.exp(z) * tf.math.conj(z) / (z + 5),
        lambda: tf.reduce_sum(tf.matmul(z, z, adjoint_b=True), d.axes(x)),
    )()
    return tf.stack([tf.math.real(z), tf.math.imag(z), tf.abs(z)])


@rounding
def suppress(d, x):
    """Scores are often equal, and so are overlaps and their threshold."""
    scores = tf.cast(real(tf.reshape(x, [-1])[:40]), tf.float32)
    boxes = d.operand(d.ints([*dims(scores), 4], 0, 4) / 4, "float32")
    limits = [d.operand(d.int(1, 9), "int32"), d.operand(d.pick(0, 0.25, 0.5, 1), "float32"), d.pick(-9.0, 0.0, 1.0)]
    if d.chance(0.6):
        return d.pick(*tf.image.non_max_suppression_with_scores(boxes, scores, *limits, d.pick(0.0, 0.0, 0.4)))
    # TensorFlow leaves the order of equal scores open here.
    scores = d.operand(d.uniform([2, *dims(scores), 3], 0, 2))
    boxes = tf.stack([boxes, boxes * 1.5])[:, :, None]
    return d.pick(*tf.image.combined_non_max_suppression(boxes, scores, d.int(1, 5), *limits, d.chance(0.5)))
