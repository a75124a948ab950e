"""keras: functions of TensorFlow and keras.ops that were applied to symbolic tensors."""

from keras_kit import family, keras, main, tf


def joined(b, values):
    """As one output, which keeps the file small."""
    f, join = (keras.ops, keras.ops.concatenate) if b.v3 else (tf, tf.concat)
    return join([f.cast(b.keras.layers.Flatten()(value), "float32") for value in values], 1)


@family(only=["k2h5"])
def tf_elementwise(b, L):
    """Elementwise functions and activations of TensorFlow."""
    x, y, m = b.input(4), b.input(4), tf.math
    unary = [m.erf, m.round, m.log_sigmoid, tf.nn.relu6, tf.nn.silu, tf.nn.gelu]
    unary += [tf.nn.leaky_relu, tf.nn.log_softmax, tf.zeros_like]
    return [joined(b, [f(x) for f in unary] + [x % y, m.divide_no_nan(x, m.floor(y)), m.equal(x, y)])]


@family(only=["k2h5"])
def tf_reductions(b, L):
    """Reductions, norms and products of TensorFlow."""
    x, m = b.input(3, 4), tf.math
    values = [m.reduce_std(x, 1), m.reduce_logsumexp(x, [1, 2], True), tf.norm(x, axis=-1), tf.norm(x, 1, 1)]
    values += [m.l2_normalize(x, 2), m.cumsum(x, 1, True), m.reduce_any(x > 1, 1), *m.top_k(x, 2)]
    values += [tf.matmul(x, x, transpose_b=True), tf.tensordot(x, b.normal((4, 2)), 1), m.add_n([x, x, x])]
    return [joined(b, values)]


@family(only=["k2h5"])
def tf_open_shapes(b, L):
    """Shapes that are computed from tf.shape, and indexing with them."""
    x = b.input(b.open(4, 6), 4)
    batch, steps = tf.shape(x)[0], tf.shape(x)[1]
    positions = L.Embedding(8, 4)(tf.range(0, steps))
    values = [tf.reshape(x, [batch, 2, -1]), x + positions, x[:, 1 : steps - 1], tf.tile(x, [1, 2, 1])]
    values += [tf.ones((batch, 2)), tf.repeat(x, 2, 1), tf.gather(x, [3, 0], axis=2), tf.reverse(x, [1])]
    return [joined(b, values)]


@family(only=["k2h5"])
def tf_pictures(b, L):
    """Resizing, blocks, mirrored padding, rolling, unstacking and one-hot in TensorFlow."""
    x = b.input(2, 4, 4)
    values = [tf.image.resize(x, (3, 3)), tf.image.resize(x, (3, 5), "nearest"), tf.nn.depth_to_space(x, 2)]
    values += [tf.compat.v1.image.resize_bilinear(x, (3, 3), True), tf.nn.bias_add(x, b.normal((4,)))]
    values += [tf.pad(x, [[0, 0], [1, 0], [0, 2], [0, 0]], "REFLECT"), tf.roll(x, 1, 2), tf.unstack(x, axis=1)[1]]
    return [joined(b, values + [tf.one_hot(tf.argmax(x, -1), 4), tf.split(x, [1, 3], -1)[1]])]


@family(only=["k2h5"])
def tf_feature_maps(b, L):
    """Pools, patches, response normalization and colours in TensorFlow."""
    x, rgb, nn, image = b.input(4, 5, 2), b.picture(2, 3), tf.nn, tf.image
    values = [nn.max_pool2d(x, 2, (2, 1), "SAME"), nn.avg_pool2d(x, [1, 3, 2, 1], 2, "VALID")]
    values += [nn.local_response_normalization(x, 1, 2.0, 0.3), image.per_image_standardization(x)]
    values += [image.extract_patches(x, [1, 2, 2, 1], [1, 2, 1, 1], [1, 1, 2, 1], "SAME")]
    unit = image.convert_image_dtype(tf.cast(rgb, "uint8"), "float32")
    return [joined(b, values + [image.grayscale_to_rgb(image.rgb_to_grayscale(unit))])]


@family(only=["k2h5"])
def tf_second_operands(b, L):
    """Functions whose second operand has an unusual name, sizes, and TensorFlow's functions as activations."""
    b.reloads = False
    x = b.input(3, 2)
    flat = b.keras.backend.batch_flatten(x)
    values = [x // 0.7, tf.math.scalar_mul(2.5, x), flat / tf.cast(tf.size(x), "float32"), tf.nn.dropout(x, 0.0)]
    values += [tf.nn.embedding_lookup(tf.transpose(flat), [4, 1])[0, :, None]]
    return [joined(b, values + [L.Activation(f)(x) for f in (tf.exp, tf.identity)])]


@family(only=["k2h5"])
def tf_idle_cast(b, L):
    """A cast that changes nothing keeps the mask."""
    return [L.GRU(2)(tf.cast(b.masked(6, 2, value=1.0), "float32"))]


@family(only=["k3zip"])
def ops_average(b, L):
    """The operation Average, which shares its name with a layer, grey pictures, and functions as activations."""
    b.reloads = False
    x, f = b.input(2, 2, 3), keras.ops
    return [
        joined(b, [f.average(x, 1), f.image.rgb_to_grayscale(x), L.Activation(f.gelu)(x)]),
        L.Activation(tf.nn.gelu)(x),
    ]


@family(only=["k3zip", "k3h5"])
def ops_elementwise(b, L):
    """Elementwise functions and activations of keras.ops, with integers promoted."""
    x, f = b.input(4), keras.ops
    unary = [f.arctan, f.relu, f.hard_sigmoid, f.hard_silu, f.gelu, f.leaky_relu, f.log_softmax, f.ones_like]
    b.reloads = b.form == "k3zip"
    whole = f.cast(x * 3, "int32")
    return [joined(b, [g(x) for g in unary] + [f.round(x, 1), whole / 2, whole + 0.5, whole * x])]


@family(only=["k3zip"])
def ops_reductions(b, L):
    """Reductions, norms and products of keras.ops."""
    x, f = b.input(3, 4), keras.ops
    values = [f.std(x, 1), f.logsumexp(x, 2), f.norm(x, axis=-1), f.normalize(x), f.cumsum(x, 1), f.sum(x > 0, 1)]
    values += [f.argmin(x, 1, True), f.dot(x, b.normal((4, 2))), f.einsum("bij,bkj->bik", x, x), f.top_k(x, 2)[0]]
    return [joined(b, values)]


@family(only=["k3zip"])
def ops_movement(b, L):
    """Functions of keras.ops that move elements."""
    x, f = b.input(2, 4, 3), keras.ops
    values = [f.swapaxes(x, 1, 2), f.moveaxis(x, -1, 1), f.tile(x, (2, 1)), f.repeat(x, 2, -1), f.flip(x, 2)]
    values += [f.roll(x, -1, 2), f.take(x, [-1, 0], 2), f.split(x, [1, 3], 2)[1], f.image.resize(x, (3, 3))]
    values += [f.pad(x, ((0, 0), (1, 0), (0, 0), (0, 1)), constant_values=2.0), f.one_hot(f.argmax(x, -1), 3)]
    return [joined(b, values)]


if __name__ == "__main__":
    main()
