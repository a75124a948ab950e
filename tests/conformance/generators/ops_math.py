"""ops: arithmetic, reductions, matrix products, quantisation and signals. Run with TensorFlow 2."""

from common import HALF_TOLERANCE, graph_case, main, np, tf

ops = tf.raw_ops


def apply(g, names, suffix="", **arguments):
    """Fetch each of the named ops on the same arguments."""
    for name in names.split():
        g.fetch(getattr(ops, name)(name=name + suffix, **arguments))


def broadcast_pair(g):
    """Two shapes of different rank, each with a 1 that the other stretches."""
    first, second, third = g.shape(3)
    return [first, 1, third], [second, 1]


def with_extremes(g, name="input"):
    values = [np.nan, np.inf, -np.inf, 0.0, -0.0] * 3 + list(g.normal([g.int(10, 14)], 4))
    g.special = True
    return g.given(name, np.float32(g.mixed(*values)))


# One argument


@graph_case
def unary_basic(g):
    """Abs, Neg, Sign and Square."""
    apply(g, "Abs Neg Sign Square", x=g.input(g.shape(3)))


@graph_case
def unary_exp_log(g):
    """Exponentials, logarithms, roots and reciprocals; Expm1 and Log1p also on tiny values."""
    shape = g.shape(2, 3, 9)
    apply(g, "Exp Expm1", x=g.between(shape, -3, 2))
    apply(g, "Log Log1p Sqrt Rsqrt Reciprocal Inv", x=g.between(shape, 0.1, 9, "positive"))
    apply(g, "Expm1 Log1p", "_tiny", x=g.between(shape, -1e-6, 1e-6, "tiny"))


@graph_case
def unary_trigonometric(g):
    """Sin and Cos over many periods, Tan, and the inverses."""
    shape = g.shape(2, 3, 9)
    apply(g, "Sin Cos Atan", x=g.between(shape, -200, 200))
    apply(g, "Tan Asin Acos", x=g.between(shape, -1, 1, "unit"))


@graph_case
def unary_hyperbolic_erf(g):
    """Hyperbolic functions, their inverses, Erf and Erfc."""
    shape = g.shape(2, 3, 9)
    apply(g, "Sinh Cosh Tanh Asinh Erf Erfc", x=g.between(shape, -3, 3))
    apply(g, "Acosh", x=g.between(shape, 1, 9, "over_one"))
    apply(g, "Atanh", x=g.between(shape, -0.95, 0.95, "unit"))


@graph_case
def unary_integer(g):
    """Abs, Neg, Sign and Square on int32, and on int64 values that a double cannot hold."""
    shape = g.shape(2, 3, 7)
    apply(g, "Abs Neg Sign Square", x=g.whole(shape, -9, 9))
    apply(g, "Abs Neg Sign", "_int64", x=g.whole(shape, -(2**62), 2**62, "wide", "int64"))


@graph_case
def round_half_to_even(g):
    """Round and Rint send halves to the even neighbour; Floor and Ceil on the same values."""
    apply(g, "Round Rint Floor Ceil", x=g.made(g.shape(2, 5, 9), lambda size: g.ints(size, -22, 22, "float32") / 4))


@graph_case
def activations(g):
    """The activation ops."""
    x = g.input(g.shape(2, 4, 9), scale=4)
    apply(g, "Relu Relu6 Elu Selu Softplus Softsign LeakyRelu", features=x)
    apply(g, "Sigmoid Tanh", x=x)
    apply(g, "LeakyRelu", "_steep", features=x, alpha=g.real(1.5, 3))
    apply(g, "LeakyRelu", "_negative", features=x, alpha=g.real(-0.9, -0.1))


@graph_case
def activations_saturated(g):
    """Activations on inputs whose exponential overflows."""
    x = g.input(g.shape(2, 4, 9), scale=150)
    apply(g, "Elu Selu Softplus", features=x)
    apply(g, "Sigmoid Tanh Erf", x=x)
    apply(g, "Softmax LogSoftmax", logits=x)


@graph_case
def activations_composite(g):
    """Activations that are subgraphs: GELU (both forms), swish, hard swish, mish and PReLU."""
    shape = g.image(3, 6, 2)
    x = g.input(shape, scale=3)
    g.out(
        gelu=tf.nn.gelu(x),
        gelu_tanh=tf.nn.gelu(x, approximate=True),
        swish=tf.nn.silu(x),
        hard_swish=x * tf.nn.relu6(x + 3) * (1 / 6),
        mish=x * tf.tanh(tf.nn.softplus(x)),
        prelu=tf.nn.relu(x) - g.uniform([1, 1, 2], 0.1, 0.9) * tf.nn.relu(-x),
    )


@graph_case
def nan_through_activations(g):
    """NaN and infinity through activations and through the tests for them."""
    x = with_extremes(g)
    apply(g, "Relu Relu6 LeakyRelu Elu", features=x)
    apply(g, "Sigmoid Tanh Abs Sign Floor IsNan IsInf IsFinite", x=x)


@graph_case
def nan_through_max(g):
    """Maximum, Minimum, Max and Min propagate NaN from either side; comparisons with it are false."""
    x = with_extremes(g)
    apply(g, "Maximum Minimum Less GreaterEqual Equal NotEqual", x=x[:, None], y=np.float32([np.nan, 0, np.inf, -1.5]))
    table = g.normal([5, g.int(9, 19)])
    table[0, 0] = table[1, -1] = table[2, g.int(1, 7)] = np.nan
    table[3, g.int(0, 8)] = np.inf
    apply(g, "Max Min Sum", input=g.given("table", table), axis=1)


@graph_case
def outside_the_domain(g):
    """Log, Sqrt, Rsqrt, Pow and division at zero and on negative values give NaN or infinity, not an error."""
    g.special = True
    x = g.given("input", np.float32(g.mixed(0, -1, -2.5, 1, 2, *g.uniform([6], 0.5, 3))))
    apply(g, "Log Sqrt Rsqrt Reciprocal", x=x)
    apply(g, "RealDiv Pow", x=x[:, None], y=np.float32([0, 2, 3, 0.5, -1]))


# Two arguments


@graph_case
def binary_broadcast(g):
    """Float arithmetic in which each side stretches the other."""
    left, right = broadcast_pair(g)
    apply(
        g,
        "Add AddV2 Sub Mul RealDiv Div Maximum Minimum SquaredDifference",
        x=g.input(left, "x"),
        y=g.made(right, lambda size: g.nonzero(size, 0.5, 2), "y"),
    )


@graph_case
def binary_operand_order(g):
    """Sub and RealDiv with a scalar, a channel vector, a column and a per-image value, on either side."""
    batch, rows, columns, depth = g.fixed_image(3, 5, 2)
    x = g.between([batch, rows, columns, depth], 0.5, 2)
    shapes = dict(scalar=[], channel=[depth], column=[rows, 1, 1], image=[batch, 1, 1, 1], higher=[1, 1, 1, 1, 1])
    for name, shape in shapes.items():
        value = tf.constant(g.nonzero(shape, 0.5, 2))
        g.out(**{name + "_minus_x": value - x, "x_over_" + name: x / value})


@graph_case
def binary_pow_atan2(g):
    """Pow on floats (with the exponents that invite short cuts) and on integers; Atan2 in every quadrant."""
    left, right = broadcast_pair(g)
    base, other = g.between(left, 0.3, 3, "base"), g.input(right, "other")
    g.out(
        pow=base**other,
        square=(-base) ** 2.0,
        cube=(-base) ** 3.0,
        root=base**0.5,
        inverse_root=base**-0.5,
        integer=g.whole(left, -5, 5, "integer") ** g.whole(right, 0, 6, "exponent"),
        atan2=tf.atan2(base - 1.6, other),
    )


@graph_case
def binary_no_nan(g):
    """DivNoNan, MulNoNan, Xdivy and Xlogy where an argument is zero."""
    shape = g.shape(2, 4, 8)
    x, some_zero = g.between(shape, 0.5, 3, "x"), g.whole(shape, 0, 2, "some_zero", "float32")
    g.out(
        div=ops.DivNoNan(x=x, y=some_zero),
        mul=ops.MulNoNan(x=x / some_zero, y=some_zero * x),
        xdivy=ops.Xdivy(x=some_zero, y=some_zero * x),
        xlogy=ops.Xlogy(x=some_zero, y=some_zero * x),
    )


@graph_case
def binary_integer(g):
    """Integer arithmetic: int32, int64 beyond 2^53, and uint8, which wraps."""
    left, right = broadcast_pair(g)
    for dtype, low, high, small in (("int32", -999, 999, 99), ("int64", -(2**56), 2**56, 99), ("uint8", 0, 255, 255)):
        apply(
            g,
            "AddV2 Sub Mul Maximum",
            "_" + dtype,
            x=g.whole(left, low, high, "x_" + dtype, dtype),
            y=g.whole(right, 1, small, "y_" + dtype, dtype),
        )


@graph_case
def floor_div_mod_integer(g):
    """With negative integers FloorDiv and FloorMod round down; Div, Mod, TruncateDiv and TruncateMod round to zero."""
    rows, columns = g.shape(2, 4, 8)
    for dtype in ("int32", "int64"):
        divisor = g.made(
            [columns],
            lambda size, dtype=dtype: (g.ints(size, 2, 7) * (-1) ** np.arange(size[0])).astype(dtype),
            "y_" + dtype,
        )
        apply(
            g,
            "FloorDiv FloorMod Div Mod TruncateDiv TruncateMod",
            "_" + dtype,
            x=g.whole([rows, 1], -30, 30, "x_" + dtype, dtype),
            y=divisor,
        )


@graph_case
def floor_div_mod_float(g):
    """FloorDiv, FloorMod (sign of the divisor) and Mod (sign of the dividend) on floats."""
    x = g.made([g.pick((7, 9), (11, 8)), 1], lambda size: g.ints(size, -60, 60, "float32") / 4, "x")
    apply(g, "FloorDiv FloorMod Mod", x=x, y=g.given("y", np.float32(g.mixed(2, -2, 0.75, -1.25, 3.5))))


@graph_case
def compare(g):
    """The six comparisons with broadcasting and ties, on float32 and int64."""
    left, right = broadcast_pair(g)
    for dtype in ("float32", "int64"):
        apply(
            g,
            "Less LessEqual Greater GreaterEqual Equal NotEqual",
            "_" + dtype,
            x=g.whole(left, -1, 1, "x_" + dtype, dtype),
            y=g.whole(right, -1, 1, "y_" + dtype, dtype),
        )


@graph_case
def logical(g):
    """Logical ops, All and Any."""
    left, right = broadcast_pair(g)
    x, y = g.whole(left, 0, 1, "x", "bool"), g.whole(right, 0, 1, "y", "bool")
    apply(g, "LogicalAnd LogicalOr Equal", x=x, y=y)
    apply(g, "LogicalNot", x=x)
    table = g.whole([(12, 15), 2, 1], 0, 1, "table", "bool")
    apply(g, "All Any", input=table, axis=[1, -1])


@graph_case
def bitwise(g):
    """Bitwise ops and shifts; RightShift keeps the sign."""
    shape = g.shape(2, 3, 7)
    x = g.whole(shape, -9999, 9999, "x")
    apply(g, "BitwiseAnd BitwiseOr BitwiseXor", x=x, y=g.whole(shape[1:], -9999, 9999, "y"))
    apply(g, "LeftShift RightShift", x=x, y=g.whole(shape, 0, 12, "shift"))
    apply(g, "Invert", x=x)


@graph_case
def add_n_clip_bias(g):
    """AddN with a repeated input, ClipByValue with scalar and full bounds, BiasAdd in both layouts."""
    shape = g.fixed_image(3, 5, 6)
    x, y = g.input(shape, "x"), g.input(shape, "y")
    g.out(
        add_n=ops.AddN(inputs=[x, y, x]),
        clip=ops.ClipByValue(t=x, clip_value_min=-0.5, clip_value_max=g.real(0, 1)),
        clip_each=ops.ClipByValue(t=x, clip_value_min=y - 0.5, clip_value_max=y + 0.5),
        bias=ops.BiasAdd(value=x, bias=g.normal([6])),
        bias_nchw=ops.BiasAdd(value=x, bias=g.normal([shape[1]]), data_format="NCHW"),
        bias_nchw_rank3=ops.BiasAdd(value=x[0], bias=g.normal([shape[2]]), data_format="NCHW"),
    )


@graph_case
def cast_truncates(g):
    """Cast from float to integers rounds towards zero, and to bool tests for non-zero."""
    x = g.made(g.shape(2, 5, 9), lambda size: g.ints(size, -8, 8, "float32") * np.float32(0.45))
    g.out(**{dtype: tf.cast(x, dtype) for dtype in ("int8", "int16", "int32", "int64", "bool", "float64")})
    g.out(uint8=tf.cast(tf.abs(x) * 70, tf.uint8), from_bool=tf.cast(x > 0, tf.float32))


@graph_case
def cast_integers(g):
    """Cast between integer types wraps; Bitcast reinterprets."""
    x = g.whole(g.shape(2, 3, 7), -(2**40), 2**40, dtype="int64")
    g.out(**{dtype: tf.cast(x, dtype) for dtype in ("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32")})
    g.out(
        widened=tf.cast(tf.cast(x, tf.int8), tf.int32),
        pixels=tf.cast(tf.cast(x, tf.uint8), tf.float32),
        bytes=tf.bitcast(tf.cast(x, tf.int32), tf.uint8),
    )


@graph_case
def cast_half_and_bfloat16(g):
    """A round trip through float16 or bfloat16 loses bits, to the nearest; the error itself is fetched."""
    x = g.input(g.shape(2, 4, 9), scale=30)
    g.out(
        half=tf.cast(x, tf.float16),
        half_error=tf.cast(tf.cast(x, tf.float16), tf.float32) - x,
        bfloat16_error=tf.cast(tf.cast(x, tf.bfloat16), tf.float32) - x,
    )


@graph_case
def float64_arithmetic(g):
    """float64 stays float64: differences that float32 would lose survive."""
    x = g.input([(3, 5), 4], dtype="float64")
    product = tf.matmul(x, g.normal([4, 6], dtype="float64"))
    g.out(small=(x * 1e-9 + 1.0) - 1.0, softmax=tf.nn.softmax(product), mean=tf.reduce_mean(tf.exp(x), 0))


@graph_case
def float16_arithmetic(g):
    """A dense layer, activations, a maximum and a softmax in float16."""
    g.extra["tolerance"] = HALF_TOLERANCE
    x = g.input([(5, 7), 4], dtype="float16")
    y = tf.nn.bias_add(tf.matmul(x, g.kernel(4, 6).astype("float16")), g.normal([6], dtype="float16"))
    g.out(dense=y, gated=tf.tanh(y) * tf.sigmoid(y), max=tf.reduce_max(y, 1), softmax=tf.nn.softmax(y))


# Reductions


def reduce_every_way(g, names, x):
    for label, axis, keep in (
        ("last", -1, False),
        ("first", 0, True),
        ("apart", [2, 0], False),
        ("middle", [1, -2], True),
        ("all", [0, 1, 2, 3], False),
    ):
        apply(g, names, "_" + label, input=x, axis=axis, keep_dims=keep)


@graph_case
def reduce_sum_mean(g):
    """Sum and Mean over one, several and all axes, negative and unsorted."""
    reduce_every_way(g, "Sum Mean", g.between(g.shape(4, 2, 5), -1, 2))


@graph_case
def reduce_max_min_prod(g):
    """Max (of negative values), Min, Prod and EuclideanNorm over one, several and all axes."""
    x = g.between(g.shape(4, 2, 5), -1.4, -0.7)
    reduce_every_way(g, "Max Min Prod", x)
    apply(g, "EuclideanNorm", input=x, axis=[1, 3])


@graph_case
def reduce_integer(g):
    """Integer reductions; Mean rounds towards zero."""
    for dtype in ("int32", "int64"):
        apply(g, "Sum Mean Prod Max Min", "_" + dtype, input=g.whole(g.shape(3, 3, 6), -9, 9, dtype, dtype), axis=1)


@graph_case
def reduce_fed_axes(g):
    """Axes that arrive at run time, as int64; an empty list of axes reduces nothing."""
    x = g.input(g.distinct(3))
    apply(g, "Sum Max", input=x, axis=g.given("axes", np.int64([g.int(-3, 2)]), np.int64([2, 0]), np.int64([])))


@graph_case
def reduce_composite(g):
    """moments, reduce_logsumexp, norm and count_nonzero as TensorFlow spells them; the mean is far from zero."""
    x = g.between(g.shape(3, 3, 6), 99, 102)
    g.out(
        moments=tf.nn.moments(x, [0, 2]),
        logsumexp=tf.reduce_logsumexp(x, 1) - 100,
        norm=tf.norm(x - 100, axis=-1),
        count=tf.math.count_nonzero(x > 100.5, 2),
    )


@graph_case
def argmax_ties(g):
    """ArgMax and ArgMin take the first of equal values."""
    x = g.whole(g.shape(3, 3, 7), 0, 2, dtype="float32")
    for axis in (0, 1, -1):
        apply(g, "ArgMax ArgMin", "_axis%d" % (axis % 3), input=x, dimension=axis)
    apply(g, "ArgMax", "_int32", input=tf.cast(x, tf.int32), dimension=np.int64(1), output_type=tf.int32)


@graph_case
def cumsum_cumprod(g):
    """Cumsum and Cumprod, exclusive and reversed."""
    x = g.between(g.shape(3, 2, 5), 0.5, 1.5)
    for exclusive in (False, True):
        for reverse in (False, True):
            apply(
                g,
                "Cumsum Cumprod",
                "_exclusive" * exclusive + "_reverse" * reverse,
                x=x,
                axis=g.int(-3, 2),
                exclusive=exclusive,
                reverse=reverse,
            )
    apply(g, "Cumsum", "_int32", x=tf.cast(x * 9, tf.int32), axis=1)


@graph_case
def softmax_axes(g):
    """Softmax and LogSoftmax on ranks 1 and 4, over an inner axis, and with masked entries."""
    x = g.input(g.shape(4, 2, 5), scale=2)
    masked = tf.where(tf.range(tf.shape(x)[3]) > 0, x, -np.inf)
    g.out(
        last=tf.nn.softmax(x),
        log=tf.nn.log_softmax(x),
        inner=tf.nn.softmax(x, 1),
        vector=tf.nn.softmax(x[0, 0, 0]),
        masked=tf.nn.softmax(masked),
    )


def sorted_ids(g, size):
    return np.sort(np.int32([0, 4] + [g.pick(0, 1, 3, 4) for _ in range(size[0] - 2)]))


@graph_case
def segment_sorted(g):
    """Segment reductions; an empty segment is 0 (1 for a product), for Max and Min too."""
    rows = g.pick((7, 9), (10, 6))
    apply(
        g,
        "SegmentSum SegmentMean SegmentMax SegmentMin SegmentProd",
        data=g.input([rows, 3]),
        segment_ids=g.made([rows], lambda size: sorted_ids(g, size), "ids"),
    )


@graph_case
def segment_unsorted(g):
    """Unsorted segment reductions drop negative ids; an empty segment of Max is the lowest float, clipped here."""
    rows = g.pick((9, 12), (11, 8))
    arguments = dict(data=g.input([rows, 3]), segment_ids=g.whole([rows], -1, 3, "ids"), num_segments=5)
    apply(g, "UnsortedSegmentSum UnsortedSegmentProd", **arguments)
    largest = ops.UnsortedSegmentMax(**arguments)
    g.out(
        max=tf.maximum(largest, -9.0),
        max_is_lowest=tf.equal(largest, np.finfo("float32").min),
        min=tf.minimum(ops.UnsortedSegmentMin(**arguments), 9.0),
    )


@graph_case
def segment_sparse(g):
    """The embedding-bag ops."""
    count = g.pick((7, 9), (10, 6))
    apply(
        g,
        "SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN",
        data=g.normal([8, 3]),
        indices=g.whole([count], 0, 7, "indices"),
        segment_ids=g.made([count], lambda size: sorted_ids(g, size), "ids"),
    )


# Matrix products


@graph_case
def matmul_transposes(g):
    """MatMul of two inputs with every pair of transposes, and on int32."""
    rows, inner, columns = g.shape(3, 2, 9)
    for flip_a in (False, True):
        for flip_b in (False, True):
            label = "_" + "nt"[flip_a] + "nt"[flip_b]
            apply(
                g,
                "MatMul",
                label,
                a=g.input([inner, rows] if flip_a else [rows, inner], "a" + label),
                transpose_a=flip_a,
                b=g.input([columns, inner] if flip_b else [inner, columns], "b" + label),
                transpose_b=flip_b,
            )
    apply(g, "MatMul", "_int32", a=g.whole([rows, inner], -9, 9, "a_int"), b=g.whole([inner, columns], -9, 9, "b_int"))


@graph_case
def matmul_odd_sizes(g):
    """MatMul by constants in sizes that leave a remainder in any blocking; one run has a single row."""
    inner, columns = g.pick(35, 37, 67), g.pick(17, 19, 33)
    x = g.input([(g.pick(13, 15), 1), inner])
    g.out(wide=tf.matmul(x, g.kernel(inner, columns)), column=tf.matmul(x, g.normal([1, inner]), transpose_b=True))


@graph_case
def batch_matmul(g):
    """BatchMatMul with adjoints, and BatchMatMulV2 and V3, which broadcast the batch dimensions."""
    outer, batch, rows, inner, columns = g.shape(5, 2, 6)
    x, y = g.input([batch, rows, inner], "x"), g.input([batch, inner, columns], "y")
    g.out(
        plain=ops.BatchMatMul(x=x, y=y),
        adjoints=ops.BatchMatMul(x=y, y=x, adj_x=True, adj_y=True),
        stretched=ops.BatchMatMulV2(x=g.input([outer, 1, rows, inner], "z"), y=y),
        matrix_right=ops.BatchMatMulV2(x=x, y=x[0], adj_y=True),
        matrix_left=ops.BatchMatMulV3(x=y[0], y=y, Tout=tf.float32, adj_x=True),
    )


def einsums(g, *equations):
    sizes = dict(zip("bhijd", g.shape(5, 2, 6)))
    for index, equation in enumerate(equations):
        terms = equation.split("->")[0].replace("...", "bh").split(",")
        inputs = [g.input([sizes[axis] for axis in term], "in%d_%d" % (index, k)) for k, term in enumerate(terms)]
        g.fetch(ops.Einsum(inputs=inputs, equation=equation))


@graph_case
def einsum_attention(g):
    """The Einsum equations of attention layers."""
    einsums(g, "bij,jhd->bihd", "bjhd,bihd->bhij", "bihd,hdj->bij")


@graph_case
def einsum_general(g):
    """Einsum with an ellipsis, an outer product, a diagonal, a trace, a summed-out axis and one operand."""
    einsums(g, "...i,ij->...j", "i,j->ji", "bii->ib", "ii->", "bij,jd->d", "ijd->di", "i,i->")


@graph_case
def tensordot(g):
    """tensordot on dynamic shapes: GatherV2, Prod and ConcatV2 on shapes around one MatMul."""
    first, second, depth, units = g.distinct(4)
    x = g.input([(1, 2), (first, second), depth])
    g.out(dense=tf.tensordot(x, g.kernel(depth, units), 1), gram=tf.tensordot(x, x, [[0, 1], [0, 1]]))


# Quantisation


@graph_case
def fake_quant_args(g):
    """FakeQuantWithMinMaxArgs moves the range so that zero is exact."""
    x = g.input(g.shape(2, 5, 9), scale=2)
    quantize = ops.FakeQuantWithMinMaxArgs
    g.out(
        default=quantize(inputs=x),
        nudged=quantize(inputs=x, min=g.real(-2, -1), max=g.real(2, 3)),
        narrow=quantize(inputs=x, min=g.real(-2, -1), max=g.real(2, 3), num_bits=4, narrow_range=True),
        positive=quantize(inputs=x, min=g.real(0.3, 0.8), max=g.real(2, 3), num_bits=5),
    )


@graph_case
def fake_quant_vars(g):
    """FakeQuantWithMinMaxVars, and its per-channel form."""
    x = g.input(g.image(4, 7, 3), scale=2)
    g.out(
        whole=ops.FakeQuantWithMinMaxVars(inputs=x, min=g.real(-3, -1), max=g.real(1, 3), num_bits=g.int(4, 8)),
        per_channel=ops.FakeQuantWithMinMaxVarsPerChannel(
            inputs=x, min=g.uniform([3], -3, -1), max=g.uniform([3], 1, 3), narrow_range=True
        ),
    )


@graph_case
def quantize_and_dequantize(g):
    """QuantizeAndDequantizeV2 and V4, with a given range, a measured range and narrow_range."""
    x = g.input([(7, 9), 4])
    g.out(
        given=ops.QuantizeAndDequantizeV2(input=x, input_min=g.real(-2, -1), input_max=g.real(1, 2), range_given=True),
        measured=ops.QuantizeAndDequantizeV2(input=x, input_min=0.0, input_max=0.0, num_bits=5),
        narrow=ops.QuantizeAndDequantizeV4(input=x, input_min=0.0, input_max=0.0, num_bits=4, narrow_range=True),
    )


def quantized_constant(g, dtype, shape):
    values = g.ints(shape, 0, 255, "uint8")
    return tf.constant(values.view(dtype.as_numpy_dtype), dtype)


@graph_case
def dequantize_modes(g):
    """Dequantize of quint8 and qint8 constants in MIN_COMBINED, MIN_FIRST and SCALED."""
    low, high = g.given("low", np.float32(g.real(-3, -1))), g.given("high", np.float32(g.real(0.5, 4)))
    for dtype in (tf.quint8, tf.qint8):
        weights = quantized_constant(g, dtype, g.distinct(2, 4, 8))
        for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
            apply(
                g, "Dequantize", "_%s_%s" % (dtype.name, mode), input=weights, min_range=low, max_range=high, mode=mode
            )


@graph_case
def dequantize_per_axis(g):
    """Dequantize, SCALED, with a range for each slice along an axis, with and without narrow_range."""
    shape = g.distinct(3)
    low, high = g.between(shape[1:2], -3, -1, "low"), g.between(shape[1:2], 1, 3, "high")
    for narrow in (False, True):
        apply(
            g,
            "Dequantize",
            "_narrow" * narrow,
            input=quantized_constant(g, tf.qint8, shape),
            min_range=low,
            max_range=high,
            mode="SCALED",
            narrow_range=narrow,
            axis=1,
        )


@graph_case
def quantize_round_trip(g):
    """QuantizeV2 into Dequantize in each mode."""
    x = g.input(g.shape(2, 5, 9))
    for mode, dtype in (("MIN_COMBINED", tf.quint8), ("MIN_FIRST", tf.quint8), ("SCALED", tf.qint8)):
        values, low, high = ops.QuantizeV2(
            input=x, min_range=g.real(-2, -1), max_range=g.real(1, 2), T=dtype, mode=mode
        )
        apply(g, "Dequantize", "_" + mode, input=values, min_range=low, max_range=high, mode=mode)


# Signals


@graph_case
def complex_parts(g):
    """Complex, its parts, its modulus and its product."""
    shape = g.shape(2, 3, 7)
    z = tf.complex(g.input(shape, "real"), g.input(shape, "imag"))
    w = z * tf.math.conj(z + (1 + 2j))
    g.out(product=w, real=tf.math.real(w), imag=tf.math.imag(w), modulus=tf.abs(z), angle=tf.math.angle(z))


@graph_case
def rfft_irfft(g):
    """RFFT and IRFFT at a power of two, an odd length, and a length that crops the input; ComplexAbs."""
    x = g.input([(2, 3), 32])
    for length in (32, g.pick(15, 21, 25), g.pick(12, 20)):
        spectrum = ops.RFFT(input=x, fft_length=[length])
        shaped = spectrum * tf.cast(g.uniform([length // 2 + 1], 0.5, 2), tf.complex64)
        g.out(
            **{
                "spectrum%d" % length: spectrum,
                "modulus%d" % length: tf.abs(spectrum),
                "filtered%d" % length: ops.IRFFT(input=shaped, fft_length=[length]),
            }
        )


@graph_case
def fft_complex_and_2d(g):
    """FFT, IFFT, RFFT2D and IRFFT2D."""
    rows, columns = g.mixed(6, 8)
    x = g.input([(1, 2), rows, columns])
    z, plane = tf.complex(x, x * x), tf.signal.rfft2d(x)
    g.out(fft=tf.signal.fft(z), ifft=tf.signal.ifft(z), plane=plane, back=tf.signal.irfft2d(plane * plane))


@graph_case
def stft_log_mel(g):
    """An audio front end from tf.signal: framing, a Hann window, RFFT and a mel matrix built in the graph."""
    wave = g.input([1, (g.int(150, 190), g.int(200, 260))], "wave")
    power = tf.abs(tf.signal.stft(wave, g.pick(40, 48), g.pick(16, 20), 64))
    g.out(log_mel=tf.math.log(tf.matmul(power, tf.signal.linear_to_mel_weight_matrix(8, 33, 8000, 100, 3800)) + 0.01))


@graph_case
def audio_spectrogram(g):
    """AudioSpectrogram of two channels, with a window that is no power of two."""
    wave = g.between([(g.int(100, 130), g.int(140, 170)), 2], -1, 1, "wave")
    g.out(
        magnitude=ops.AudioSpectrogram(input=wave, window_size=g.pick(24, 30), stride=g.pick(17, 20)),
        squared=ops.AudioSpectrogram(input=wave, window_size=32, stride=g.pick(25, 40), magnitude_squared=True),
    )


@graph_case
def mfcc(g):
    """AudioSpectrogram into Mfcc, as in keyword spotters."""
    wave = g.between([(g.int(700, 800), g.int(900, 1000)), 1], -1, 1, "wave")
    power = ops.AudioSpectrogram(input=wave, window_size=g.pick(400, 480), stride=160, magnitude_squared=True)
    g.out(
        default=ops.Mfcc(spectrogram=power, sample_rate=16000),
        custom=ops.Mfcc(
            spectrogram=power,
            sample_rate=22050,
            upper_frequency_limit=g.int(6000, 8000),
            lower_frequency_limit=g.int(50, 200),
            filterbank_channel_count=20,
            dct_coefficient_count=g.int(7, 10),
        ),
    )


if __name__ == "__main__":
    main(__doc__)
