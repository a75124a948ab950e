"""ops: quantization level by level, and the eight-bit ops that graph_transforms writes. Run with TensorFlow 2."""

from common import graph_case, main, np, tf

ops = tf.raw_ops


def span(g, name):
    return g.given(name + "_min", np.float32(g.real(-3, -1))), g.given(name + "_max", np.float32(g.real(1, 8)))


def eight_bit(g, shape, name):
    """Levels, and the two ends of their range."""
    return (tf.bitcast(g.whole(shape, 0, 255, name, "uint8"), tf.quint8), *span(g, name))


def out_levels(g, **named):
    for name, (levels, low, high) in named.items():
        g.out(**{name: tf.bitcast(levels, tf.as_dtype(levels.dtype.name[1:])), name + "_range": tf.stack([low, high])})


def binary(op, x, y, **attrs):
    return op(x=x[0], y=y[0], min_x=x[1], max_x=x[2], min_y=y[1], max_y=y[2], **attrs)


def narrowed(wide):
    given = dict(input=wide[0], input_min=wide[1], input_max=wide[2])
    low, high = ops.RequantizationRange(**given)
    return ops.Requantize(**given, requested_output_min=low, requested_output_max=high, out_type=tf.quint8)


@graph_case
def quantize_levels(g):
    """The levels and ranges of QuantizeV2 in each mode and type, for a range without zero, and along an axis."""
    x, (low, high) = g.input([(5, 7), 3, 4], scale=2), span(g, "input")
    for dtype in (tf.quint8, tf.qint8, tf.quint16, tf.qint16):
        for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
            quantized = ops.QuantizeV2(input=x, min_range=low, max_range=high, T=dtype, mode=mode)
            out_levels(g, **{"%s_%s" % (dtype.name, mode): quantized})
            g.out(**{"%s_%s_back" % (dtype.name, mode): tf.quantization.dequantize(*quantized, mode=mode)})
    lows, highs = g.uniform([3], -3, -1), g.uniform([3], 1, 3)
    halves = g.whole([20], -9, 9, "halves", "float32") / 2
    scaled = dict(T=tf.qint8, mode="SCALED", narrow_range=True)
    out_levels(
        g,
        positive=ops.QuantizeV2(input=x, min_range=1.0, max_range=3.0, T=tf.quint8, mode="MIN_FIRST"),
        empty=ops.QuantizeV2(input=x / 200, min_range=0.0, max_range=0.0, T=tf.quint8),
        per_axis=ops.QuantizeV2(input=x, min_range=lows, max_range=highs, axis=1, **scaled),
        per_axis_combined=ops.QuantizeV2(input=x, min_range=lows, max_range=highs, axis=1, T=tf.quint8),
        ties_away=ops.QuantizeV2(input=halves, min_range=-127.0, max_range=127.0, **scaled),
        ties_even=ops.QuantizeV2(input=halves, min_range=-127.0, max_range=127.0, round_mode="HALF_TO_EVEN", **scaled),
    )


@graph_case
def quantize_and_dequantize_variants(g):
    """QuantizeAndDequantize with fed bits, unsigned, along an axis, with ties rounded up, and in float64."""
    x = g.input([(5, 7), 3, 4])
    lows, highs = g.uniform([3], -2, -1), g.uniform([3], 1, 2)
    halves = g.whole([20], -9, 9, "halves", "float64") / 2
    later = ops.QuantizeAndDequantizeV2
    g.out(
        bits=ops.QuantizeAndDequantizeV3(input=x, input_min=-1.0, input_max=2.0, num_bits=g.given("bits", np.int32(4))),
        unsigned=later(input=x, input_min=0.0, input_max=1.5, signed_input=False, range_given=True, num_bits=3),
        given=ops.QuantizeAndDequantizeV3(
            input=x, input_min=lows, input_max=highs, range_given=True, axis=1, num_bits=4
        ),
        measured=ops.QuantizeAndDequantizeV3(
            input=x, input_min=lows, input_max=highs, axis=1, range_given=False, num_bits=4
        ),
        ties=later(input=halves, input_min=-128.0, input_max=127.0, range_given=True, round_mode="HALF_UP"),
    )


@graph_case
def eight_bit_products(g):
    """QuantizedConv2D, QuantizedMatMul and QuantizedMul, and both ways from their 32 bits back to 8."""
    x, w = eight_bit(g, g.image(channels=3), "input"), eight_bit(g, [3, 2, 3, 4], "filter")
    ranges = dict(min_input=x[1], max_input=x[2], min_filter=w[1], max_filter=w[2])
    conv = ops.QuantizedConv2D(input=x[0], filter=w[0], strides=[1, 2, 2, 1], padding="SAME", **ranges)
    a, b = eight_bit(g, [4, 700], "a"), eight_bit(g, [5, 700], "b")
    matmul = ops.QuantizedMatMul(a=a[0], b=b[0], min_a=a[1], max_a=a[2], min_b=b[1], max_b=b[2], transpose_b=True)
    shrunk = ops.QuantizeDownAndShrinkRange(
        input=matmul[0], input_min=matmul[1], input_max=matmul[2], out_type=tf.quint8
    )
    product = binary(ops.QuantizedMul, x, eight_bit(g, [3], "factor"))
    out_levels(g, conv=conv, narrowed=narrowed(conv), matmul=matmul, shrunk=shrunk, product=product)
    g.out(floats=tf.quantization.dequantize(*narrowed(product), mode="MIN_FIRST"))


@graph_case
def eight_bit_sums(g):
    """QuantizedAdd of a tensor, a vector and a scalar, QuantizedBiasAdd, and QuantizedConcat."""
    x, y = eight_bit(g, [(4, 6), 5], "x"), eight_bit(g, [(4, 6), 5], "y")
    bias, scalar = eight_bit(g, [5], "bias"), eight_bit(g, [], "scalar")
    ranges = dict(min_input=x[1], max_input=x[2], min_bias=bias[1], max_bias=bias[2])
    out_levels(
        g,
        tensor=binary(ops.QuantizedAdd, x, y),
        vector=binary(ops.QuantizedAdd, bias, x),
        scalar=binary(ops.QuantizedAdd, x, scalar),
        biased=ops.QuantizedBiasAdd(input=x[0], bias=bias[0], out_type=tf.qint32, **ranges),
        joined=ops.QuantizedConcat(
            concat_dim=1, values=[x[0], y[0]], input_mins=[x[1], y[1]], input_maxes=[x[2], y[2]]
        ),
    )


@graph_case
def eight_bit_layers(g):
    """The quantized activations, pools, reshape, resize and instance norm."""
    x, low, high = eight_bit(g, g.image(), "input")
    features = dict(features=x, min_features=low, max_features=high)
    pool = dict(input=x, min_input=low, max_input=high, ksize=[1, 3, 2, 1], strides=[1, 2, 1, 1], padding="SAME")
    resize = dict(images=x, size=g.mixed(4, 13), min=low, max=high)
    out_levels(
        g,
        relu=ops.QuantizedRelu(**features),
        relu6=ops.QuantizedRelu6(**features),
        max_pool=ops.QuantizedMaxPool(**pool),
        average_pool=ops.QuantizedAvgPool(**pool),
        flat=ops.QuantizedReshape(tensor=x, shape=[-1], input_min=low, input_max=high),
        resized=ops.QuantizedResizeBilinear(**resize),
        resized_corners=ops.QuantizedResizeBilinear(**resize, align_corners=True),
        resized_centres=ops.QuantizedResizeBilinear(**resize, half_pixel_centers=True),
        normalized=ops.QuantizedInstanceNorm(x=x, x_min=low, x_max=high),
        normalized_given=ops.QuantizedInstanceNorm(
            x=x, x_min=low, x_max=high, output_range_given=True, given_y_min=0.5, given_y_max=1.5
        ),
    )


if __name__ == "__main__":
    main(__doc__)
