"""ops: linear algebra, colour spaces, derivatives and lookup tables. Run with TensorFlow 2."""

from common import case, graph_case, main, np, tf

ops = tf.raw_ops


@graph_case
def linear_algebra(g):
    """Inverses, solvers with adjoints and a broadcast batch, determinants that need row swaps, Cholesky and Cross."""
    size = g.pick((3, 4), (5, 2))
    noise = g.input([2, size, size], "noise", 0.2)
    a, b = tf.reverse(noise + tf.eye(tf.shape(noise)[1]) * 2, [1]), g.input([2, size, 3], "b")
    g.out(
        inverse=tf.linalg.inv(a),
        adjoint_inverse=tf.linalg.inv(a, adjoint=True),
        solved=tf.linalg.solve(a, b),
        lower=tf.linalg.triangular_solve(a[0, ::-1], b),
        upper=tf.linalg.triangular_solve(a[:, ::-1], b, False, True),
        determinant=tf.linalg.det(a),
        root=tf.linalg.cholesky(tf.matmul(a, a, adjoint_b=True)),
        cross=tf.linalg.cross(b, tf.sin(b)),
        sparse=ops.SparseMatMul(a=a[0], b=b[1], transpose_a=True),
    )


@graph_case
def colour_spaces(g):
    """RGBToHSV and back, with grey and black pixels, and the adjustments of hue, saturation and contrast."""
    x = g.made(g.image(4, 6, 3), lambda size: g.ints(size, 0, 3, "float32") / 3)
    g.out(
        hsv=tf.image.rgb_to_hsv(x),
        rgb=tf.image.hsv_to_rgb(x * 0.9),
        hue=tf.image.adjust_hue(x - 0.5, g.real(-0.9, 0.9)),
        saturation=tf.image.adjust_saturation(x, g.real(1.2, 2)),
        contrast=tf.image.adjust_contrast(x, g.real(0.3, 2)),
    )


@graph_case
def derivative_by_input(g):
    """The gradient of a small network by its input and its bias, through broadcasts, a concatenation and slices."""
    x, bias = g.input([(2, 3), 5], scale=3), g.input([5], "bias")
    y = tf.nn.bias_add(x, bias) * x[:, :1]
    activations = (
        tf.nn.relu,
        tf.nn.relu6,
        tf.nn.leaky_relu,
        tf.nn.elu,
        tf.nn.selu,
        tf.nn.softplus,
        tf.nn.softsign,
        tf.tanh,
    )
    positive = tf.sigmoid(y) + 0.5
    parts = [f(y) for f in activations] + [f(positive) for f in (tf.sqrt, tf.math.rsqrt, tf.math.reciprocal)]
    energy = tf.reduce_sum(tf.concat(parts, -1)[::-1, 1:] * g.normal([54]))
    g.out(gradient=tf.gradients(energy, [x, bias]))


@graph_case
def small_index_ops(g):
    """UnravelIndex, NthElement, ToBool, TensorStridedSliceUpdate and DataFormatVecPermute."""
    x, flat = g.input([(3, 4), 6]), g.whole([(5, 7)], 0, 59, "flat")
    g.out(
        many=tf.unravel_index(flat, g.mixed(3, 4, 5)),
        one=tf.unravel_index(flat[0], [6, 10]),
        low=ops.NthElement(input=x, n=g.int(0, 5)),
        high=ops.NthElement(input=x, n=g.int(0, 5), reverse=True),
        truths=tf.stack([ops.ToBool(input=value) for value in (x[0, 0], x[0, 0] * 0, x * 0, x[:0])]),
        updated=ops.TensorStridedSliceUpdate(input=x, begin=[2, 5], end=[0, 0], strides=[-1, -2], value=x[:2, :3] * 2),
        first=ops.DataFormatVecPermute(x=tf.reshape(flat[:4] + [0, 60, 120, 180], [4])),
    )


@case
def saved_model_tables(d, folder):
    """A SavedModel whose init op fills two hash tables: words to ids, and those ids to weights. AsString makes keys."""
    module = tf.Module()
    words, ids = d.mixed(b"007", b"-12", b"1.50e+00", b"true", b"0.250000", b""), np.int64(d.distinct(6, 1, 9))

    def table(keys, values, default):
        return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)

    module.ids, module.weights = table(words, ids, -1), table(ids[:4], d.normal([4]), 0.5)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.float32, "x")])
    def serve(x):
        spelled = [
            tf.as_string(tf.cast(x, tf.int32), width=3, fill="0"),
            tf.as_string(x, 2, True),
            tf.as_string(x),
            tf.as_string(x > 1),
        ]
        found = module.ids.lookup(tf.stack(spelled))
        return {"ids": found, "weights": module.weights.lookup(found), "size": module.ids.size()}

    tf.saved_model.save(module, str(folder / "saved_model"), serve)
    (folder / "saved_model/assets").rmdir()
    d.extra["signature"] = "serving_default"
    x = np.float32(d.mixed(7, -12, 1.5, 0.25, 3))
    return "saved_model", [({"x": x}, {key: np.asarray(value) for key, value in serve(x).items()})]


if __name__ == "__main__":
    main(__doc__)
