"""ops: values that do not fit, NaN, sums that must be exact, and tensors with no elements. Run with TensorFlow 2."""

from common import graph_case, main, np, tf

ops = tf.raw_ops
NARROW = ("int8", "uint8", "int16", "uint16")


def out_of_range(g, dtype="float32"):
    """256 numbers around the ends of each integer type. TensorFlow's vector code casts all of so many."""
    ends = [sign * 2.0**bits + step for bits in (0, 7, 8, 15, 16, 31, 32) for sign in (1, -1) for step in (-1, -0.5, 0)]
    fixed = [*ends, np.nan, np.inf, -np.inf, 3e9, 2.0**63, 1e19, -1e19, 1e30]
    drawn = g.normal([256 - len(fixed)]) * 10 ** g.uniform([256 - len(fixed)], 1, 6)
    return np.array(g.mixed(*fixed, *drawn)).astype(dtype)


@graph_case
def cast_saturates(g):
    """Floats saturate at the ends of 8- and 16-bit integers. NaN and all beyond int32 become the lowest value."""
    x, half = g.given("x", out_of_range(g)), g.given("half", out_of_range(g, "float16"))
    for dtype in (*NARROW, "int32"):
        g.out(**{dtype: [tf.cast(source, dtype) for source in (x, half, tf.constant(out_of_range(g)))]})
    g.out(back=[tf.cast(tf.cast(x, dtype), tf.float32) for dtype in NARROW])


@graph_case
def cast_saturates_from_bfloat16(g):
    """The same from bfloat16."""
    x = tf.cast(g.given("x", out_of_range(g)), tf.bfloat16)
    g.out(**{dtype: tf.cast(x, dtype) for dtype in (*NARROW, "int32")})


@graph_case
def cast_saturates_from_float64(g):
    """The same from float64, but for uint8, which is 0 again from 32768 on."""
    x = g.given("x", out_of_range(g, "float64"))
    g.out(**{dtype: tf.cast(x, dtype) for dtype in (*NARROW, "int32", "uint32", "int64")})


@graph_case
def cast_beyond_wide_integers(g):
    """Negative floats wrap around in uint32. What fits neither it nor int32 is 2^31, and int64 has its lowest value."""
    x = g.given("x", out_of_range(g))
    g.out(uint32=tf.cast(x, tf.uint32), int64=tf.cast(x, tf.int64))


@graph_case
def cast_beyond_uint64(g):
    """Negative floats wrap around in uint64, and what fits neither it nor int64 is 2^63."""
    g.out(**{dtype: tf.cast(g.given(dtype, out_of_range(g, dtype)), tf.uint64) for dtype in ("float32", "float64")})


@graph_case
def cast_complex_to_integers(g):
    """Only the real part is cast, even to bool, though Where sees both. complex64 wraps where floats saturate."""
    for source in ("complex64", "complex128"):
        values = out_of_range(g, source)
        values.imag = g.ints([256], -1, 1)
        x = g.given(source, values)
        targets = (*NARROW, "int32", "uint32", "int64", "uint64", "bool")
        g.out(**{source: [*(ops.Cast(x=x, DstT=dtype) for dtype in targets), ops.Where(condition=x)]})


def with_gaps(g, shape, name="input", dtype="float32"):
    """Half of the numbers are NaN or -infinity, so that some windows hold nothing else."""
    g.special = True
    values = g.normal(shape, dtype=dtype)
    values[g.uniform(shape, 0, 1) < 0.2] = -np.inf
    values[g.uniform(shape, 0, 1) < 0.4] = np.nan
    return g.given(name, values)


def out_with_lowest(g, **named):
    """The lowest float would hide every error beside it, so where it stands is fetched apart."""
    for name, y in named.items():
        wide = tf.cast(y, tf.float32)
        g.out(**{name: tf.maximum(wide, -9.0)})
        g.out_flat(**{name + "_is_lowest": tf.equal(wide, float(y.dtype.min))})


@graph_case
def max_pool_nan(g):
    """MaxPool and Dilation2D skip NaN, and start from the lowest finite number. Zeros from a Pad win over NaN."""
    x = with_gaps(g, [2, 7, 8, 19])
    # Only in a model that looks for NaN does a converted Relu keep it.
    g.out(gaps=tf.math.is_nan(x), above=x > 0, not_below=x >= 0)
    padded = tf.pad(tf.nn.relu(x), [[0, 0], [1, 1], [1, 1], [0, 0]])
    out_with_lowest(
        g,
        valid=tf.nn.max_pool2d(x, 2, 2, "VALID"),
        same=tf.nn.max_pool2d(x, [3, 2], [2, 1], "SAME"),
        explicit=tf.nn.max_pool2d(x, 2, 1, [[0, 0], [1, 0], [0, 1], [0, 0]]),
        channels_first=tf.nn.max_pool2d(tf.transpose(x, [0, 3, 1, 2]), 2, 2, "SAME", "NCHW"),
        padded=tf.nn.max_pool2d(padded, 2, 2, "VALID"),
        dilation=tf.nn.dilation2d(x, g.normal([2, 2, 19]), [1, 1, 1, 1], "SAME", "NHWC", [1, 1, 1, 1]),
    )


@graph_case
def max_pool_3d_nan(g):
    """MaxPool3D skips NaN too."""
    x = with_gaps(g, [1, 3, 4, 6, 64])
    g.out(pooled=tf.maximum(tf.nn.max_pool3d(x, [2, 1, 2], [1, 1, 2], "VALID"), -9.0))


@graph_case
def max_pool_nan_variants(g):
    """MaxPool3D starts from -infinity. Along the channels and with indices, a NaN that comes first stays."""
    x = with_gaps(g, [2, 4, 6, 64])
    window = dict(ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="VALID")
    g.out(
        volume=tf.nn.max_pool3d(x[None], [2, 1, 2], [1, 1, 2], "VALID"),
        channels=ops.MaxPool(input=x, ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding="VALID"),
        indexed=list(ops.MaxPoolWithArgmax(input=x, **window)),
    )
    out_with_lowest(g, fed=ops.MaxPoolV2(input=x, **{**window, "ksize": g.given("ksize", np.int32([1, 2, 1, 1]))}))


@graph_case
def extremes_of_halves(g):
    """Maxima of float16 and bfloat16 start from the lowest number of that type, and minima from the highest."""
    picture, rows = with_gaps(g, [1, 6, 6, 16], dtype="float16"), g.input([5, 16], "rows", dtype="float16")
    segments = dict(segment_ids=g.given("ids", np.int32([3, 0, 3, 0, 4])), num_segments=6)
    for dtype in (tf.float16, tf.bfloat16):
        x, data = tf.cast(picture, dtype), tf.cast(rows, dtype)
        results = dict(
            pool=tf.nn.max_pool2d(x, 2, 2, "VALID"),
            segment_max=ops.UnsortedSegmentMax(data=data, **segments),
            segment_min=-ops.UnsortedSegmentMin(data=data, **segments),
        )
        out_with_lowest(g, **{f"{dtype.name}_{name}": result for name, result in results.items()})
    ends = g.given("ends", np.float16([[-np.inf, -65504, -np.inf], [np.inf, 65504, np.inf], [3, 2, np.inf]]))
    g.out(largest=tf.argmax(ends, 1), smallest=tf.argmin(ends, 1))


def sparse_mask(g):
    """Large enough for Winograd's method to pay."""
    return g.made([1, (64, 56), (64, 72), 16], lambda size: np.float32(g.uniform(size, 0, 1) < 0.001), "mask")


@graph_case
def conv_exact_sums(g):
    """Filters of whole numbers, and box and binomial filters, whose sums are compared, rounded and cast."""
    mask = sparse_mask(g)
    levels = tf.tile(g.given("levels", g.ints([1, 8, 8, 16], 0, 255, "float32")), [1, 8, 8, 1])
    every_pair = np.ones([16, 16], "float32")
    ones, binomial = np.ones([3, 3, 16, 16], "float32"), np.float32([1, 4, 6, 4, 1]) / 16
    sobel = np.outer([1, 2, 1], [-1, 0, 1]).astype("float32") / 8

    def conv(x, kernel):
        return tf.nn.conv2d(x, kernel, 1, "SAME")

    g.out(
        dilated=conv(mask, ones) > 0,
        box=conv(mask, ones / 9) > 0,
        sign=tf.sign(conv(mask, np.multiply.outer(sobel, every_pair))),
        blurred=tf.floor(conv(levels, np.multiply.outer(np.outer(binomial, binomial), np.eye(16, dtype="float32")))),
        mean=tf.cast(conv(levels, ones) / 144, tf.uint8),
        whole=tf.cast(conv(levels, g.ints([3, 3, 16, 16], -40, 40, "float32")), tf.int32),
        ratio=144 / (conv(mask, ones) + 1e-8),
    )


@graph_case
def conv_exact_zeros(g):
    """Any filter gives exact zeros where its input is zero. They are tested after a pool, a branch and a loop."""
    mask = sparse_mask(g)

    def conv(x):
        return tf.nn.conv2d(x, g.uniform([3, 3, 16, 16], 0.5, 1.5), 1, "SAME")

    pooled = tf.nn.max_pool2d(tf.nn.relu(conv(mask)) * 3, 2, 2, "VALID")
    chosen = tf.cond(g.given("flag", True, False), lambda: conv(mask), lambda: conv(mask) * 2)
    _, looped = tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y + conv(mask)), (0, mask))
    guarded = conv(mask)
    g.out(
        pooled=tf.cast(tf.transpose(pooled, [0, 3, 1, 2]), tf.bool),
        chosen=tf.equal(chosen, 0),
        looped=tf.sign(looped),
        guarded=guarded / (guarded + 1e-12),
    )


@graph_case
def reshape_empty(g):
    """Beside a size of 0, a -1 comes from the other axes of the input, so it matters which axes those are."""
    x = g.given("x", *(g.normal([*sizes, 8]) for sizes in ((2, 5), (0, 5), (3, 0), (0, 0))))
    batch, steps = tf.shape(x)[0], tf.shape(x)[1]
    rows = tf.nn.relu(tf.reshape(x, [-1, 8]))
    fixed = g.given("fixed", *(g.normal([size, 5, 8]) for size in (2, 0)))
    results = dict(
        from_fixed=tf.reshape(tf.reshape(fixed, [-1, 8]) + g.normal([8]), [tf.shape(fixed)[0], -1, 8]),
        heads=tf.reshape(x, [batch, -1, 2, 4]),
        from_rows=tf.reshape(rows, [batch, -1, 8]),
        twice=tf.reshape(tf.reshape(rows, [batch, steps, 8]) + g.normal([8]), [batch, -1, 4]),
        batch=tf.reshape(x, [-1, steps, 4]),
    )
    g.out_flat(**results)
    g.out_flat(sizes=[ops.Shape(input=result) for result in results.values()])


if __name__ == "__main__":
    main(__doc__)
