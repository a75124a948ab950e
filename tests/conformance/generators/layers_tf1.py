"""layers: small layer graphs as TensorFlow 1.14 and Keras 2.2.4 emit them, frozen and not folded.

The names follow OpenCV's TensorFlow importer tests. Run with TensorFlow 1.14.
"""

import functools

from common import HALF_TOLERANCE, declared, graph_case, main, np, run_graph, tf, write_graph

import keras
from tensorflow.python.framework import function
from tensorflow.tools.graph_transforms import TransformGraph

layers = tf.layers


def halves_as_bytes(graph_def):
    for node in graph_def.node:
        if node.op == "Const" and node.attr["value"].tensor.half_val:
            tensor = node.attr["value"].tensor
            tensor.tensor_content = tf.make_ndarray(tensor).tobytes()
            tensor.ClearField("half_val")


def both_precisions(build):
    """Register the case in float32 and, as fp16_<name>, in float16."""

    def half(g):
        g.extra["tolerance"] = HALF_TOLERANCE
        if g.chance(0.5):
            g.edits.append(halves_as_bytes)
        build(g, "float16")

    graph_case(functools.partial(build, dtype="float32"), build.__name__, build.__doc__)
    graph_case(half, "fp16_" + build.__name__, build.__doc__ + " All in float16.")


def variable(name, *shape, dtype="float32"):
    return tf.get_variable(name, shape, dtype)


def keras_input(g, shape, scale=1.0):
    x = keras.Input(batch_shape=[None] + declared(shape)[1:], name="input")
    g.oracle += " with Keras " + keras.__version__
    return g.feed(x, *g.values(shape, lambda size: g.normal(size, scale)))


def any_batch(shape):
    return [(1, 3)] + shape[1:]


def text_node(name, op, *inputs, **attrs):
    node = tf.NodeDef(name=name, op=op, input=inputs)
    for key, value in attrs.items():
        setattr(node.attr[key], "b" if isinstance(value, bool) else "f", value)
    return node


def with_config(g, make_nodes):
    """Add a text graph that is bare of type attributes. Its last node stands for the graph's output."""

    def save(g, folder):
        graph_def = g.frozen()
        nodes = [text_node("input", "Placeholder")] + make_nodes({node.name: node for node in graph_def.node})
        write_graph(graph_def, folder / "model.pb")
        write_graph(tf.GraphDef(node=nodes), folder / "graph.pbtxt")
        g.extra["config"] = "graph.pbtxt"
        g.oracle += ", on the whole graph in model.pb"
        return "model.pb", [
            ({"input:0": feeds["input:0"]}, {nodes[-1].name + ":0": results[g.fetches[0]]})
            for feeds, results in run_graph(graph_def, g.inputs(), g.fetches)
        ]

    g.save = save


# Convolutions and padding


@both_precisions
def single_conv(g, dtype):
    """Conv2D, BiasAdd and Relu."""
    x = g.input(g.image(), dtype=dtype)
    g.fetch(layers.conv2d(x, g.int(5, 6), g.mixed(1, 2), g.mixed(1, 2), activation=tf.nn.relu))


@both_precisions
def padding_same(g, dtype):
    """Conv2D with SAME padding and no bias, then Abs."""
    x = g.input(g.image(), dtype=dtype)
    g.fetch(tf.abs(layers.conv2d(x, 5, g.mixed(3, 4), g.mixed(1, 2), "same", use_bias=False)))


@both_precisions
def padding_valid(g, dtype):
    """Conv2D with VALID padding, BiasAdd and Elu."""
    x = g.input(g.image(6, 10), dtype=dtype)
    g.fetch(layers.conv2d(x, 5, g.mixed(2, 4), g.mixed(1, 2), "valid", activation=tf.nn.elu))


@both_precisions
def eltwise_add_mul(g, dtype):
    """Two convolutions of one input, combined with it by scalar and element-wise Mul and Add."""
    shape = g.image(4, 7)
    x = g.input(shape, dtype=dtype)
    value = layers.conv2d(x, shape[3], 1, activation=tf.nn.tanh)
    gate = layers.conv2d(x, shape[3], g.mixed(1, 3), padding="same", activation=tf.nn.sigmoid)
    g.fetch((x * g.real(0.2, 0.8) + g.real(1.5, 2.5) * value) * gate)


@both_precisions
def pad_and_concat(g, dtype):
    """A VALID convolution, padded back to its input's size on uneven sides and joined to it."""
    x = g.input(g.image(), dtype=dtype)
    y = layers.conv2d(x, g.int(2, 4), (4, 2))
    g.fetch(tf.concat([tf.pad(y, [[0, 0], g.mixed(1, 2), g.mixed(0, 1), [0, 0]]), x], 3))


@graph_case
def spatial_padding(g):
    """Pad with four different amounts before a strided VALID convolution."""
    top, bottom, left, right = g.mixed(0, 1, 2, 3)
    x = tf.pad(g.input(g.image()), [[0, 0], [top, bottom], [left, right], [0, 0]])
    g.fetch(layers.conv2d(x, 5, g.mixed(3, 5), g.mixed(2, 3)))


def atrous(g, padding):
    shape = g.image(8, 12)
    kernel = variable("weights", *g.mixed(2, 3), shape[3], 5)
    g.fetch(tf.nn.relu(tf.nn.atrous_conv2d(g.input(shape), kernel, g.int(2, 3), padding)))
    g.required = ["SpaceToBatchND", "BatchToSpaceND"]


@graph_case
def atrous_conv2d_valid(g):
    """atrous_conv2d, VALID: SpaceToBatchND, Conv2D and BatchToSpaceND, with paddings computed from Shape."""
    atrous(g, "VALID")


@graph_case
def atrous_conv2d_same(g):
    """atrous_conv2d, SAME: SpaceToBatchND, Conv2D and BatchToSpaceND, with paddings computed from Shape."""
    atrous(g, "SAME")


@graph_case
def depthwise_conv2d(g):
    """DepthwiseConv2dNative with a channel multiplier and SAME padding."""
    shape = g.image()
    kernel = variable("weights", *g.mixed(3, 4), shape[3], g.int(2, 3))
    g.fetch(tf.nn.depthwise_conv2d(g.input(shape), kernel, [1, 1, 1, 1], "SAME"))


@graph_case
def keras_atrous_conv2d_same(g):
    """Keras SeparableConv2D with unequal dilation rates and SAME padding."""
    x = keras_input(g, any_batch(g.fixed_image(7, 10, 2)))
    g.fetch(keras.layers.SeparableConv2D(4, g.mixed(2, 3), dilation_rate=g.mixed(2, 3), padding="same")(x))
    g.required = ["SpaceToBatchND"]


@graph_case
def uint8_single_conv(g):
    """A convolution after the quantize_weights transform: quint8 constants behind Dequantize (MIN_FIRST)."""
    y = layers.conv2d(g.input(g.image()), 5, g.mixed(1, 3), g.mixed(1, 2), activation=tf.nn.relu)
    g.fetch(y)
    g.edits.append(lambda graph: TransformGraph(graph, ["input"], [y.op.name], ["quantize_weights(minimum_size=0)"]))
    g.required = ["Dequantize"]


# Batch normalisation


@graph_case
def batch_norm(g):
    """contrib batch_norm for inference, not fused, with a scale."""
    g.fetch(
        tf.contrib.layers.batch_norm(
            g.input(g.image()), scale=True, is_training=False, fused=False, epsilon=g.real(0.001, 0.05)
        )
    )


@graph_case
def fused_batch_norm(g):
    """contrib batch_norm for inference as FusedBatchNorm."""
    g.fetch(
        tf.contrib.layers.batch_norm(
            g.input(g.image()), scale=True, is_training=False, fused=True, epsilon=g.real(0.001, 0.05)
        )
    )
    g.required = ["FusedBatchNorm"]


def layer_batch_norm(g, fused, scale):
    g.fetch(layers.batch_normalization(g.input(g.image()), epsilon=g.real(0.001, 0.05), fused=fused, scale=scale))
    g.required = ["FusedBatchNorm" if fused else "Rsqrt"]


@graph_case
def unfused_batch_norm(g):
    """Batch norm spelled out as Add, Rsqrt, Mul and Sub."""
    layer_batch_norm(g, fused=False, scale=True)


@graph_case
def unfused_batch_norm_no_gamma(g):
    """Batch norm spelled out as Add, Rsqrt, Mul and Sub, without a scale."""
    layer_batch_norm(g, fused=False, scale=False)


@graph_case
def fused_batch_norm_no_gamma(g):
    """FusedBatchNorm whose scale is a constant of ones, stored as a single value."""
    layer_batch_norm(g, fused=True, scale=False)


@graph_case
def batch_norm_text(g):
    """The weights come from a batch norm that switches on a training flag; the text graph puts one FusedBatchNorm
    in its place. As in text graphs made for OpenCV, the node has no is_training attribute and means inference."""
    epsilon = g.real(0.001, 0.05)
    training = g.given("isTraining", False)
    g.fetch(layers.batch_normalization(g.input(g.image()), epsilon=epsilon, training=training, fused=False, name="bn"))
    weights = ["bn/gamma", "bn/beta", "bn/moving_mean", "bn/moving_variance"]
    with_config(g, lambda _: [text_node("bn/FusedBatchNorm", "FusedBatchNorm", "input", *weights, epsilon=epsilon)])


def batch_statistics(g, shape):
    gamma, beta = variable("gamma", shape[3]), variable("beta", shape[3])
    g.fetch(tf.nn.fused_batch_norm(g.between(shape, -1, 3), gamma, beta, epsilon=g.real(0.001, 0.01))[0])


@graph_case
def mvn_batch_norm(g):
    """FusedBatchNorm with is_training: mean and variance come from the whole batch, and their inputs are empty."""
    batch_statistics(g, g.image())


@graph_case
def mvn_batch_norm_1x1(g):
    """FusedBatchNorm with is_training on 1x1 maps. With one image the variance is zero and beta remains."""
    batch_statistics(g, [(1, 3), 1, 1, g.int(4, 7)])


# Pooling


def convolved(g, shape, dtype="float32"):
    return layers.conv2d(g.input(shape, dtype=dtype), 3, g.mixed(2, 3), padding="same")


@both_precisions
def max_pool_even(g, dtype):
    """MaxPool whose windows tile even sizes exactly."""
    rows, columns = g.mixed(2, 4)
    x = convolved(g, [(1, 2), (3 * rows, 2 * rows), (4 * columns, 3 * columns), 2], dtype)
    g.fetch(layers.max_pooling2d(x, (rows, columns), (rows, columns)))


def odd_image(g):
    return [(2, 1)] + g.mixed((7, 11), (9, 5)) + [2]


@both_precisions
def max_pool_odd_valid(g, dtype):
    """MaxPool, VALID, on odd sizes: the last rows or columns are dropped."""
    g.fetch(layers.max_pooling2d(convolved(g, odd_image(g), dtype), g.mixed(2, 3), g.mixed(2, 3), "valid"))


@both_precisions
def max_pool_odd_same(g, dtype):
    """Relu6 and MaxPool, SAME, on odd sizes: the extra padding goes after."""
    x = tf.nn.relu6(convolved(g, odd_image(g), dtype) * g.real(2.5, 3.5))
    g.fetch(layers.max_pooling2d(x, g.mixed(2, 3), g.mixed(2, 3), "same"))


@graph_case
def ave_pool_same(g):
    """AvgPool, SAME: padding does not count in the divisor."""
    g.fetch(layers.average_pooling2d(convolved(g, g.image()), g.mixed(3, 4), g.mixed(1, 2), "same"))


@graph_case
def reduce_mean(g):
    """Mean over height and width, keeping the dimensions."""
    g.fetch(tf.reduce_mean(g.input(g.image()), [1, 2], keepdims=True))


# Transposed convolutions


def deconvolve(g, strides, padding, slack=False, dtype="float32"):
    """With `slack`, the output is larger than the smallest one that fits the input."""
    batch, rows, columns, depth = g.fixed_image(3, 6, 2)
    window = g.mixed(3, 4)
    sizes = [
        (size - 1) * stride + (1 if padding == "SAME" else reach) + (stride - 1 if slack else 0)
        for size, stride, reach in zip((rows, columns), strides, window)
    ]
    kernel = variable("weights", *window, 3, depth, dtype=dtype)
    x = g.input([batch, rows, columns, depth], dtype=dtype)
    return tf.nn.conv2d_transpose(x, kernel, [batch] + sizes + [3], [1] + strides + [1], padding)


@both_precisions
def deconvolution(g, dtype):
    """Conv2DBackpropInput, VALID, stride 1, then BiasAdd and Relu."""
    g.fetch(tf.contrib.layers.bias_add(deconvolve(g, [1, 1], "VALID", dtype=dtype), tf.nn.relu))


@graph_case
def deconvolution_same(g):
    """Conv2DBackpropInput, SAME, stride 1, then a leaky ReLU spelled as Mul and Maximum."""
    y = deconvolve(g, [1, 1], "SAME")
    g.fetch(tf.maximum(g.real(0.1, 0.3) * y, y))


@graph_case
def deconvolution_stride_2_same(g):
    """Conv2DBackpropInput, SAME, stride 2, to odd output sizes."""
    g.fetch(deconvolve(g, [2, 2], "SAME"))


@graph_case
def deconvolution_adj_pad_valid(g):
    """Conv2DBackpropInput, VALID, with trailing output rows and columns that no input reaches."""
    g.fetch(deconvolve(g, g.mixed(2, 3), "VALID", slack=True))


@graph_case
def deconvolution_adj_pad_same(g):
    """Conv2DBackpropInput, SAME, to the largest output that fits."""
    g.fetch(deconvolve(g, g.mixed(2, 3), "SAME", slack=True))


@graph_case
def deconvolution_adj_pad_one_axis(g):
    """Conv2DBackpropInput with equal strides whose output has slack along one axis only, for each axis."""
    batch, rows, columns, depth = g.fixed_image(3, 5, 2)
    x, kernel = g.input([batch, rows, columns, depth]), variable("weights", 3, 3, 3, depth)
    for padding, reach in (("SAME", 1), ("VALID", 3)):
        for down, across in ((1, 0), (0, 1)):
            shape = [batch, 2 * rows - 2 + reach + down, 2 * columns - 2 + reach + across, 3]
            g.fetch(tf.nn.conv2d_transpose(x, kernel, shape, [1, 2, 2, 1], padding))


def keras_deconvolve(g, window, strides, padding, **options):
    x = keras_input(g, g.image(3, 6, 2))
    g.fetch(keras.layers.Conv2DTranspose(3, window, strides=strides, padding=padding, **options)(x))
    g.required = ["Shape", "StridedSlice", "Mul", "Pack", "Conv2DBackpropInput"]


@graph_case
def keras_deconv_valid(g):
    """Keras Conv2DTranspose, valid: the output shape is built by Shape, StridedSlice, Mul, Add and Pack."""
    keras_deconvolve(g, g.mixed(3, 4), (2, 2), "valid")


@graph_case
def keras_deconv_same(g):
    """Keras Conv2DTranspose, same: the output shape is built by Shape, StridedSlice, Mul and Pack."""
    keras_deconvolve(g, g.mixed(3, 4), (2, 2), "same")


@graph_case
def keras_deconv_valid_unequal_strides(g):
    """Keras Conv2DTranspose, valid, with a different stride and kernel size on each axis."""
    keras_deconvolve(g, g.mixed(4, 5), g.mixed(2, 3), "valid")


@graph_case
def keras_deconv_same_unequal_strides(g):
    """Keras Conv2DTranspose, same, with a different stride and kernel size on each axis."""
    keras_deconvolve(g, g.mixed(4, 5), g.mixed(2, 3), "same")


@graph_case
def keras_deconv_stride_over_kernel(g):
    """Keras Conv2DTranspose, valid, with a stride longer than the kernel: the output is input times stride."""
    keras_deconvolve(g, g.mixed(1, 2), g.mixed(3, 4), "valid")


@graph_case
def keras_deconv_output_padding(g):
    """Keras Conv2DTranspose with an output_padding that differs by axis."""
    keras_deconvolve(g, g.mixed(3, 5), (3, 2), g.pick("same", "valid"), output_padding=(2, g.int(0, 1)))


# Matrix products and reshapes


def affine(x, units):
    return tf.matmul(x, variable("weights", int(x.shape[1]), units)) + variable("biases", units)


@graph_case
def matmul(g):
    """MatMul and Add."""
    batch, other, depth, units = g.distinct(4, 2, 7)
    g.fetch(affine(g.input([(batch, other), depth]), units))


def flatten_then_multiply(g, order):
    shape = any_batch(g.fixed_image(3, 5, 2))
    x = layers.conv2d(g.input(shape), 6, 1, activation=tf.nn.relu)
    x = tf.transpose(x, order) if order else x
    g.fetch(affine(tf.reshape(x, [-1, shape[1] * shape[2] * 6]), g.int(4, 7)))


@graph_case
def nhwc_reshape_matmul(g):
    """A convolution flattened in NHWC order into MatMul."""
    flatten_then_multiply(g, None)


@graph_case
def nhwc_transpose_reshape_matmul(g):
    """A convolution transposed to NCHW, then flattened into MatMul."""
    flatten_then_multiply(g, [0, 3, 1, 2])


@graph_case
def shift_reshape_no_reorder(g):
    """Add and Reshape of a rank-3 tensor: no element moves."""
    shape = g.distinct(3)
    g.fetch(tf.reshape(g.input(shape) + variable("shift", *shape), shape[::-1]))


@graph_case
def reshape_reduce(g):
    """Add, then Reshape to a lower rank with -1."""
    rows, columns = g.distinct(2, 4, 7)
    g.fetch(tf.reshape(g.input([(1, 3), rows, columns]) + variable("shift", 1, rows, columns), [-1, columns]))


@graph_case
def flatten(g):
    """The text graph replaces the flattening subgraph by Flatten, an op of OpenCV's text graphs that
    TensorFlow lacks: it keeps the first dimension and joins the rest."""
    g.fetch(tf.contrib.layers.flatten(g.input([(2, 3)] + g.distinct(2, 4, 7))))
    with_config(g, lambda _: [text_node("flat", "Flatten", "input")])


@graph_case
def unfused_flatten(g):
    """Flattening of a fixed shape: StridedSlice of a constant shape, Pack and Reshape."""
    x = g.input(g.distinct(3))
    g.fetch(tf.reshape(x, [tf.shape(x)[0], -1]))
    g.required = ["StridedSlice", "Pack"]


@graph_case
def unfused_flatten_unknown_batch(g):
    """contrib flatten with an unknown batch: Shape, StridedSlice, Pack and Reshape."""
    g.fetch(tf.contrib.layers.flatten(g.input([(1, 3)] + g.distinct(2, 4, 7))))
    g.required = ["Shape", "StridedSlice", "Pack"]


@graph_case
def l2_normalize(g):
    """l2_normalize over the channels, then over each whole image."""
    x = layers.average_pooling2d(g.input(g.image()), g.mixed(1, 2), 1, "same")
    g.fetch(tf.nn.l2_normalize(tf.nn.l2_normalize(x, -1), g.mixed(1, 2, 3)))


@graph_case
def l2_normalize_3d(g):
    """l2_normalize of a rank-3 tensor over a middle axis, the last axis and two axes."""
    x = g.input(g.shape(3))
    for axis in (1, -1, [0, 1]):
        x = tf.nn.l2_normalize(x, axis)
    g.fetch(x)


# The rest


@graph_case
def defun_dropout(g):
    """A node whose op is a library function, Dropout, that switches on a captured training flag."""
    training = g.given("isTraining", False)
    rate = g.real(0.1, 0.5)
    dropout = function.Defun(tf.float32, func_name="Dropout")(lambda x: layers.dropout(x, rate, training=training))
    g.fetch(tf.nn.relu(dropout(layers.conv2d(g.input(g.image()), 5, g.mixed(1, 2)))))
    g.required = ["Switch", "RandomUniform"]


@graph_case
def lstm(g):
    """BlockLSTM with peepholes, a forget bias and cell clipping; its last step feeds a dense layer.
    The text graph wires the same ops straight to the constants."""
    steps, batch, depth, units = g.distinct(4, 2, 7)
    forget_bias, cell_clip = g.real(0.5, 0.9), g.real(0.3, 0.5)
    cell = tf.contrib.rnn.LSTMBlockFusedCell(units, forget_bias, cell_clip, use_peephole=True, name="lstm")
    start = tf.constant(np.zeros([batch, units], "float32"), name="start")
    outputs, _ = cell(g.input([steps, batch, depth], scale=2), initial_state=(start, start))
    last = tf.reshape(tf.slice(outputs, [steps - 1, 0, 0], [1, -1, units], name="last"), [-1, units], name="rows")
    g.fetch(tf.sigmoid(affine(last, 3)))

    def nodes(whole):
        weights = ["lstm/" + name for name in ("kernel", "w_i_diag", "w_f_diag", "w_o_diag", "bias")]
        length = whole["lstm/BlockLSTM"].input[0]
        if whole[length].op != "Const":
            length = whole[length].input[0]
        assert whole[length].attr["dtype"].type == tf.int64.as_datatype_enum
        return [
            text_node(
                "block",
                "BlockLSTM",
                length,
                "input",
                "start",
                "start",
                *weights,
                forget_bias=forget_bias,
                cell_clip=cell_clip,
                use_peephole=True,
            ),
            text_node("last", "Slice", "block:6", "last/begin", "last/size"),
            text_node("rows", "Reshape", "last", "rows/shape"),
            text_node("product", "MatMul", "rows", "weights"),
            text_node("logits", "Add", "product", "biases"),
            text_node("scores", "Sigmoid", "logits"),
        ]

    with_config(g, nodes)
    g.edits.append(fold_length)


def fold_length(graph_def):
    """A text graph can name only constants, so the step count must be one."""
    nodes = {node.name: node for node in graph_def.node}
    cast = nodes[nodes["lstm/BlockLSTM"].input[0]]
    if cast.op == "Cast":
        steps = tf.make_ndarray(nodes[cast.input[0]].attr["value"].tensor)
        cast.CopyFrom(tf.NodeDef(name=cast.name, op="Const"))
        cast.attr["dtype"].type = tf.int64.as_datatype_enum
        cast.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(int(steps), tf.int64))


@graph_case
def split_equals(g):
    """Split along the channels and along the batch, with the parts rejoined in another order."""
    x = g.input([(2, 4)] + g.image(4, 7, 3)[1:])
    first, second, third = tf.split(x, 3, 3)
    front, back = tf.split(tf.concat([third, first, second], 3), 2, 0)
    g.fetch(layers.conv2d(front, 2, 1) + layers.conv2d(back, 2, 1))


@graph_case
def slice_4d(g):
    """Slice of a convolution, with -1 for a size."""
    x = layers.conv2d(g.input(g.image(6, 9)), 5, 1)
    g.fetch(tf.slice(x, [0] + g.mixed(1, 2) + [g.int(1, 3)], [-1] + g.mixed(3, 4) + [2]))


@graph_case
def resize_nearest_neighbor(g):
    """Two ResizeNearestNeighbor ops, each up along one axis and down along the other."""
    x = layers.conv2d(g.input(g.image(7, 11, 2)), 3, 1)
    x = tf.image.resize_nearest_neighbor(x, (g.int(13, 17), g.int(5, 6)))
    g.fetch(tf.image.resize_nearest_neighbor(x, (g.int(7, 9), g.int(10, 13))))


@graph_case
def resize_bilinear(g):
    """ResizeBilinear to a constant size."""
    g.fetch(tf.image.resize_bilinear(g.input(g.image(3, 6, 2)), g.distinct(2, 7, 11)))


@graph_case
def resize_bilinear_factor(g):
    """ResizeBilinear to multiples of the input's size, computed from Shape."""
    x = g.input(g.image(3, 6, 2))
    down, across = g.mixed(2, 3)
    y = tf.image.resize_bilinear(x, [tf.shape(x)[1] * down, tf.shape(x)[2] * across])
    g.fetch(y - g.real(0.1, 0.4) + g.real(0.5, 0.9))


@graph_case
def keras_softmax(g):
    """Keras Softmax on rank 4, spelled as Max, Sub, Exp, Sum and RealDiv."""
    g.fetch(keras.layers.Softmax()(keras_input(g, g.image(), 2)))
    g.required = ["Max", "Exp", "Sum", "RealDiv"]


@graph_case
def keras_relu6(g):
    """ReLU6 as Keras wrote it before 2.2.3: Relu, Minimum and Maximum."""
    backend = keras.backend
    g.fetch(keras.layers.Activation(lambda x: backend.clip(backend.relu(x), 0.0, 6.0))(keras_input(g, g.image(), 5)))
    g.required = ["Relu", "Minimum", "Maximum"]


@graph_case
def keras_mobilenet_head(g):
    """Keras Conv2D, GlobalAveragePooling2D and Reshape to 1x1."""
    filters = g.int(5, 8)
    x = keras.layers.GlobalAveragePooling2D()(keras.layers.Conv2D(filters, 1)(keras_input(g, g.image())))
    g.fetch(keras.layers.Reshape((1, 1, filters))(x))
    g.required = ["Mean", "Pack"]


if __name__ == "__main__":
    main(__doc__)
