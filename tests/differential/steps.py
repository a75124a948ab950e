"""The steps that random graphs are made of. Each takes a draw and a float32 image, and gives an image.

Most spell out a subgraph that thaw rewrites, and now and then miss it by a detail, so that the rewrite must not fire.
"""

from common import np, tf, v1

raw = tf.raw_ops
STEPS = {}


def step(function):
    STEPS[function.__name__] = function
    return function


def channels(x):
    return int(x.shape[-1])


def some_channels(d):
    return d.pick(1, 2, 3, 5, 8, 9, 16, 17, 24, 35)


def factor(d, x):
    """A constant for each channel, or a near miss of that."""
    size = channels(x)
    shapes = [[size], [size], [1, 1, 1, size], [], [1], [1, 1]]
    if x.shape[2] is not None:
        shapes.append([int(x.shape[2]), 1])
    if size == 1:
        shapes.append([3])
    return d.nonzero(d.pick(*shapes), 0.5, 1.5)


def some_axes(d):
    return d.pick([3], [-1], [1], [1, 2], [2, 3], [1, 2, 3], [0, 1, 2])


def like(d, x, other=None):
    """Another image, by default an earlier one, brought to x's shape."""
    other = d.earlier() if other is None else other
    if channels(other) != channels(x):
        other = tf.nn.conv2d(other, d.kernel(1, 1, channels(other), channels(x)), 1, "VALID")
    return v1.image.resize_nearest_neighbor(other, tf.shape(x)[1:3])


def in_some_layout(d, x, apply):
    """`apply` gets the tensor, its data format, and a function that orders (height, width) attributes."""
    if d.chance(0.7):
        return apply(x, "NHWC", lambda pair: [1, *pair, 1])
    return tf.transpose(apply(tf.transpose(x, [0, 3, 1, 2]), "NCHW", lambda pair: [1, 1, *pair]), [0, 2, 3, 1])


@step
def conv(d, x):
    window = d.pick([1, 1], [3, 3], [3, 3], [d.int(1, 5), d.int(1, 5)])
    kernel = d.kernel(*window, channels(x), some_channels(d))
    strides = d.pick([1, 1], [1, 1], [2, 2], [d.int(1, 3), d.int(1, 3)])
    dilations = [d.int(1, 2), d.int(1, 2)] if d.chance(0.2) else [1, 1]
    padding = d.pick("SAME", "SAME", "VALID")
    return in_some_layout(
        d,
        x,
        lambda image, layout, order: raw.Conv2D(
            input=image,
            filter=kernel,
            strides=order(strides),
            dilations=order(dilations),
            padding=padding,
            data_format=layout,
        ),
    )


@step
def depthwise(d, x):
    size, stride = d.pick(3, 3, 5, 2), d.pick(1, 1, 2)
    kernel = d.normal([size, size, channels(x), d.pick(1, 1, 2) if channels(x) < 20 else 1], 1 / size)
    return tf.nn.depthwise_conv2d(x, kernel, [1, stride, stride, 1], d.pick("SAME", "SAME", "VALID"))


@step
def inverted_residual(d, x):
    wide = d.pick(6, 16, 24, 40)
    y = tf.nn.relu6(tf.nn.conv2d(x, d.kernel(1, 1, channels(x), wide), 1, "SAME") + d.normal([wide]))
    y = d.keep(tf.nn.relu6(tf.nn.depthwise_conv2d(y, d.normal([3, 3, wide, 1], 0.3), [1, 1, 1, 1], "SAME")))
    y = tf.nn.conv2d(y, d.kernel(1, 1, wide, channels(x)), 1, "SAME")
    return y + x if d.chance(0.7) else y


@step
def deconv(d, x):
    window, strides = [d.int(1, 4), d.int(1, 4)], [d.int(1, 2), d.int(1, 3)]
    padding, size, depth = d.pick("SAME", "VALID"), tf.shape(x), some_channels(d)
    sizes = [
        (size[axis + 1] - 1) * stride + (1 if padding == "SAME" else reach) + d.int(0, stride - 1)
        for axis, (reach, stride) in enumerate(zip(window, strides, strict=True))
    ]
    y = tf.nn.conv2d_transpose(x, d.kernel(*window, depth, channels(x)), [size[0], *sizes, depth], strides, padding)
    y.set_shape([None, None, None, depth])
    return y


@step
def atrous(d, x):
    kernel = d.kernel(d.int(2, 3), d.int(2, 3), channels(x), some_channels(d))
    if d.chance(0.6):
        return tf.nn.atrous_conv2d(x, kernel, d.int(2, 3), d.pick("SAME", "SAME", "VALID"))
    paddings, crops = tf.required_space_to_batch_paddings(tf.shape(x)[1:3], [2, 2], d.ints([2, 2], 1, 3))
    y = tf.nn.conv2d(tf.space_to_batch(x, [2, 2], paddings), kernel, 1, d.pick("SAME", "VALID"))
    return tf.batch_to_space(y, [2, 2], crops + d.pick(0, 0, 1))


@step
def conv1d(d, x):
    depth, size = some_channels(d), tf.shape(x)
    rows = tf.reshape(x, [-1, size[2], channels(x)])
    y = tf.nn.convolution(rows, d.kernel(d.int(1, 3), channels(x), depth), padding="SAME", dilations=[d.int(1, 3)])
    return tf.reshape(tf.nn.relu(y + d.normal([depth])), [size[0], size[1], size[2], depth])


@step
def dense(d, x):
    depth = some_channels(d)
    weights = d.kernel(channels(x), depth)
    form = d.int(0, 3)
    if form == 3:
        return tf.matmul(x, weights.T.copy(), transpose_b=True)
    return [tf.tensordot(x, weights, 1), tf.einsum("nhwc,cd->nhwd", x, weights), tf.matmul(x, weights)][form]


@step
def attention(d, x):
    scores = tf.nn.softmax(tf.einsum("nhqc,nhkc->nhqk", x, like(d, x)) / channels(x))
    return tf.matmul(scores, x) if d.chance(0.5) else tf.einsum("...qk,...kc->...qc", scores, x)


@step
def pad(d, x):
    amounts = [[0, 0], d.mixed(d.int(0, 2), 1), d.mixed(d.int(0, 2), 0), [0, d.pick(0, 0, 0, 1)]]
    return tf.pad(x, amounts, d.pick("CONSTANT", "CONSTANT", "SYMMETRIC"), d.pick(0.0, 0.0, -0.5))


@step
def pool(d, x):
    op, window, strides = d.pick(raw.MaxPool, raw.AvgPool), [d.int(1, 4), d.int(1, 3)], [d.int(1, 2), d.int(1, 3)]
    padding = d.pick("SAME", "VALID")
    return in_some_layout(
        d,
        x,
        lambda image, layout, order: op(
            **{"input" if op is raw.MaxPool else "value": image},
            ksize=order(window),
            strides=order(strides),
            padding=padding,
            data_format=layout,
        ),
    )


@step
def scale_or_shift(d, x):
    c = factor(d, x)
    return d.pick(
        lambda: x * c,
        lambda: c * x,
        lambda: x / c,
        lambda: x + c,
        lambda: c + x,
        lambda: x - c,
        lambda: c - x,
        lambda: x * np.ones_like(c),
        lambda: x + np.zeros_like(c),
        lambda: x * c + factor(d, x),
    )()


@step
def batch_norm(d, x):
    gamma, beta, mean, variance = d.statistics(channels(x))
    if d.chance(0.3):
        return tf.nn.batch_normalization(x, mean, variance, beta, gamma, 1e-3)
    training = d.chance(0.2)
    return in_some_layout(
        d,
        x,
        lambda image, layout, _: v1.nn.fused_batch_norm(image, gamma, beta, mean, variance, 0.1, layout, training)[0],
    )


@step
def activation(d, x):
    return d.pick(
        tf.nn.relu,
        tf.nn.relu,
        tf.nn.relu6,
        tf.nn.elu,
        tf.tanh,
        tf.sigmoid,
        tf.nn.softplus,
        tf.nn.leaky_relu,
        tf.abs,
        tf.nn.selu,
        tf.nn.softsign,
        tf.negative,
        tf.math.erf,
        tf.sin,
    )(x)


@step
def spelled_activation(d, x):
    other = x if d.chance(0.75) else like(d, x)
    return d.pick(
        lambda: x * d.keep(tf.sigmoid(other)),
        lambda: x * tf.nn.relu6(other + d.pick(3.0, 3.0, 2.0)) * d.pick(1 / 6, 1 / 6, 0.2),
        lambda: 0.5 * x * (1 + tf.math.erf(other / d.pick(2**0.5, 2**0.5, 1.5))),
        lambda: x * (0.5 * (1 + tf.tanh(0.7978845608 * (other + d.pick(0.044715, 0.044715, 0.05) * x**3)))),
        lambda: tf.maximum(x, other * d.pick(0.2, 0.0, 1.5, -0.3)),
        lambda: tf.nn.relu(x) + factor(d, x) * tf.nn.relu(-other),
        lambda: tf.nn.relu(x) - tf.nn.relu(-other) * factor(d, x),
        lambda: tf.minimum(d.keep(tf.maximum(x, d.real(-1, 0.3))), d.real(0, 1)),
        lambda: tf.where(other > 0, x, x * 0.1) if other is x else tf.maximum(x, other),
    )()


@step
def spelled_normalization(d, x):
    axes = some_axes(d)
    again = axes if d.chance(0.75) else some_axes(d)
    mean = d.maybe_fetch(tf.reduce_mean(x, axes, keepdims=True))
    variance = tf.reduce_mean(d.pick(tf.math.squared_difference(x, mean), tf.square(x - mean)), again, keepdims=True)
    powers = tf.exp(x - tf.reduce_max(x, axes, keepdims=True))
    return d.pick(
        lambda: powers / tf.reduce_sum(powers, again, keepdims=True),
        lambda: x * tf.math.rsqrt(tf.maximum(tf.reduce_sum(x * x, axes, keepdims=True), d.pick(1e-2, 3.0))),
        lambda: (x - mean) * tf.math.rsqrt(variance + 0.05),
        lambda: (x - mean) / tf.sqrt(variance + 0.05),
        lambda: tf.nn.batch_normalization(x, mean, variance, factor(d, x), d.pick(None, factor(d, x)), 0.05),
        lambda: tf.nn.softmax(x, axes[0]),
        lambda: tf.nn.lrn(x, d.int(1, 3), 1.0, 0.3, d.pick(0.5, 0.75, 0.9)),
    )()


@step
def combine(d, x):
    other = like(d, x) if d.chance(0.6) else tf.tanh(x)
    return d.pick(tf.add, tf.add, tf.subtract, tf.multiply, tf.minimum)(*d.mixed(x, other))


@step
def squeeze_and_excite(d, x):
    means = tf.reduce_mean(x, [1, 2], keepdims=True)
    return x * tf.sigmoid(tf.nn.conv2d(means, d.kernel(1, 1, channels(x), channels(x)), 1, "SAME"))


@step
def concat(d, x):
    branch = tf.nn.relu(tf.nn.conv2d(x, d.kernel(*d.pick([1, 1], [3, 3]), channels(x), channels(x)), 1, "SAME"))
    parts = d.mixed(x, d.keep(branch), *([like(d, x)] if d.chance(0.5) else []))
    return tf.concat(parts, d.pick(3, -1, 1, 2) if channels(x) < 30 else 2)


@step
def cut(d, x):
    depth = channels(x)
    return d.pick(
        lambda: x[:, d.int(0, 1) :, : d.pick(-1, 99)],
        lambda: x[:, :: d.pick(1, 2, -1), :: d.pick(1, -1)],
        lambda: x[..., d.int(0, depth - 1) :],
        lambda: tf.split(x, [d.int(0, depth - 1), -1], 3)[1],
        lambda: tf.slice(x, [0, d.int(0, 1), 0, 0], [-1, -1, -1, depth]),
        lambda: tf.gather(x, d.ints([some_channels(d)], 0, depth - 1), axis=3),
        lambda: tf.tile(x, [1, d.int(1, 2), 1, 1]),
    )()


@step
def channels_first(d, x):
    """Ops through which a transpose sinks."""
    y = d.maybe_fetch(tf.transpose(x, [0, 3, 1, 2]))
    for _ in range(d.int(1, 3)):
        y = d.pick(
            lambda y: tf.nn.relu(y),
            lambda y: y * d.nonzero([int(y.shape[1]), 1, 1], 0.5, 1.5),
            lambda y: tf.concat([y, tf.tanh(y)], d.pick(1, 2, -1)),
            lambda y: tf.pad(y, [[0, 0], [0, 1], [1, 0], [0, 2]]),
            lambda y: y - tf.reduce_max(y, d.pick([2], [2, 3], [-1]), keepdims=True) * 0.5,
            lambda y: y + tf.reduce_sum(y, 2)[:, :, None] * 0.1,
            lambda y: y[:, :, ::-1, 1:],
            lambda y: tf.split(tf.concat([y, y * 2], 1), 2, 1)[1],
            lambda y: tf.reshape(y, [-1, int(y.shape[1]), tf.shape(y)[3], tf.shape(y)[2]]),
        )(y)
    return tf.transpose(y, d.pick([0, 2, 3, 1], [0, 3, 2, 1]))


@step
def resize(d, x):
    size = d.pick(tf.shape(x)[1:3] * d.int(1, 2), tf.shape(x)[1:3] + 1, [d.int(1, 14), d.int(1, 14)])
    sampling = d.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
    return d.pick(raw.ResizeBilinear, raw.ResizeNearestNeighbor)(images=x, size=size, **sampling)


@step
def reshape(d, x):
    size = tf.shape(x)
    flat = tf.reshape(x, d.pick([size[0], -1], [-1, channels(x)], [-1]))
    flat = d.pick(tf.nn.relu, tf.identity, lambda y: tf.squeeze(y[None], 0))(flat)
    return tf.reshape(
        flat, d.pick([size[0], size[2], size[1]], [-1, size[1], size[2]], [size[0], -1, 1]) + [channels(x)]
    )


def same_shape_work(d, x):
    """A function that keeps the shape, with its constants drawn already."""
    kernel, bias = d.kernel(*d.pick([1, 1], [3, 3]), channels(x), channels(x)), d.normal([channels(x)])
    return lambda y: tf.tanh(tf.nn.conv2d(y, kernel, 1, "SAME") + bias)


@step
def branch(d, x):
    work, other = same_shape_work(d, x), like(d, x)
    condition = d.pick(tf.shape(x)[1] % 2 == 0, tf.reduce_sum(d.inputs[0]) > 0, tf.constant(d.chance(0.5)))
    first, second = tf.cond(tf.cast(condition, tf.bool), lambda: (work(x), x), lambda: (other, x * 2))
    return first if d.chance(0.5) else first + second


@step
def loop(d, x):
    work, other, limit = same_shape_work(d, x), like(d, x), d.pick(tf.shape(x)[2] % 3, tf.constant(d.int(0, 3)))

    def body(i, a, b):
        return i + 1, tf.cond(tf.equal(i, 1), lambda: b, lambda: work(a) + other), a

    _, first, second = tf.while_loop(lambda i, *_: i < limit, body, (0, x, x * 0.5))
    return d.pick(first, second)


@step
def scan_rows(d, x):
    weights = d.kernel(channels(x), channels(x))
    rows = tf.scan(
        lambda state, row: tf.tanh(tf.matmul(state, weights) + row),
        tf.transpose(x, [1, 0, 2, 3]),
        reverse=d.chance(0.5),
    )
    return tf.transpose(rows, [1, 0, 2, 3])


@step
def mask_columns(d, x):
    """A size that depends on data."""
    noise = tf.reshape(d.inputs[0], [-1])
    kept = tf.gather(noise, tf.range(tf.shape(x)[2]) % tf.size(noise)) > -1
    return tf.gather(x, tf.where(kept)[:, 0], axis=2)


# A step that compares or rounds starts from the graph's input. Other tensors have rounding errors that would tip it.


@step
def cast_out_of_range(d, x):
    levels = tf.floor(d.inputs[0] * 2) * d.pick(45.3, 70.0, 9000.7, 30000.0, 1e9)
    flat = tf.cast(tf.reshape(levels, [-1]), d.pick(tf.float32, tf.float32, tf.float64, tf.float16, tf.bfloat16))
    # TensorFlow's vector code saturates, and the scalar code for a short tail wraps. So there is no tail.
    padded = tf.pad(flat, [[0, -tf.size(flat) % 128]])
    dtype = d.pick(tf.uint8, tf.uint8, tf.int8, tf.int16, tf.uint16, tf.int32, tf.uint32)
    whole = d.maybe_fetch(tf.cast(padded, dtype)[: tf.size(flat)])
    image = tf.reshape(tf.cast(whole, tf.float32) / float(dtype.max), tf.shape(levels))
    image.set_shape(levels.shape)
    return x + like(d, x, image)


@step
def whole_filter(d, x):
    """Exact sums, over enough channels and pixels for Winograd's method to pay."""
    source = d.inputs[0]
    source = d.pick(tf.cast(source > d.pick(1.5, 2.5), tf.float32), tf.floor(source * 2))
    source = tf.tile(source, [1, 2, 2, -(-16 // channels(source))])
    side, depth = d.pick(3, 3, 5), d.pick(16, 24)
    shape = [side, side, channels(source), depth]
    kernel = d.pick(np.ones(shape, "float32"), d.ints(shape, -2, 2, "float32"), d.ints(shape, 0, 40, "float32"))
    sums = tf.nn.conv2d(source, kernel / d.pick(1, 1, 8), 1, d.pick("SAME", "VALID"))
    sums = d.pick(sums, sums / d.pick(3.0, 9.0), tf.nn.relu(sums - 1), tf.nn.max_pool2d(sums, 2, 1, "SAME"))
    decided = d.pick(
        lambda: sums > d.int(0, 2),
        lambda: tf.equal(sums, d.int(0, 1)),
        lambda: tf.cast(sums, tf.bool),
        lambda: tf.cast(sums, tf.int32) % 3,
        lambda: tf.floor(sums) % 2,
        lambda: tf.sign(sums),
    )()
    return x + like(d, x, tf.cast(d.maybe_fetch(decided), tf.float32))
