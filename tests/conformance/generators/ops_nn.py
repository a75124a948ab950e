"""ops: resizing, pooling, convolution variants, suppression, recurrent cells and fused ops. Run with TensorFlow 2."""

import functools

from common import graph_case, main, np, tf, v1

from tensorflow.python.grappler import tf_optimizer

ops = tf.raw_ops
SAMPLINGS = dict(legacy={}, corners=dict(align_corners=True), centres=dict(half_pixel_centers=True))


# Resizing


def resize_every_way(g, op, samplings=SAMPLINGS):
    x = g.input([1] + g.shape(2, 5, 9) + [2])
    sizes = dict(mixed=g.mixed(g.int(10, 13), g.int(3, 4)), up=g.distinct(2, 10, 12), one=g.mixed(1, 2))
    g.out(
        **{
            "%s_%s" % (sampling, label): op(images=x, size=size, **attrs)
            for sampling, attrs in samplings.items()
            for label, size in sizes.items()
        }
    )


@graph_case
def resize_bilinear_modes(g):
    """ResizeBilinear up, down and to size 1: legacy, align_corners and half_pixel_centers."""
    resize_every_way(g, ops.ResizeBilinear)


@graph_case
def resize_nearest_modes(g):
    """ResizeNearestNeighbor up, down and to size 1: legacy, align_corners and half_pixel_centers."""
    resize_every_way(g, ops.ResizeNearestNeighbor)


@graph_case
def resize_bicubic_modes(g):
    """ResizeBicubic: half_pixel_centers also changes the cubic and the edge rule; weights come from a table."""
    resize_every_way(g, ops.ResizeBicubic)


@graph_case
def resize_area_modes(g):
    """ResizeArea up and down, with and without align_corners."""
    resize_every_way(g, ops.ResizeArea, dict(legacy={}, corners=dict(align_corners=True)))


@graph_case
def resize_uint8_fed_size(g):
    """On uint8, ResizeBilinear gives float32 and ResizeNearestNeighbor uint8. Some samples fall exactly halfway."""
    rows, columns = g.mixed(4, 6)
    x = g.whole([2, rows, columns, 3], 0, 255, dtype="uint8")
    size = g.given(
        "size",
        np.int32([2 * rows - 1, columns // 2]),
        np.int32([rows, columns]),
        np.int32([rows // 2, 2 * columns - 1]),
    )
    g.out(
        bilinear=ops.ResizeBilinear(images=x, size=size, half_pixel_centers=True),
        **{
            "nearest_" + name: ops.ResizeNearestNeighbor(images=x, size=size, **attrs)
            for name, attrs in SAMPLINGS.items()
        },
    )


@graph_case
def resize_antialias(g):
    """tf.image.resize with antialiasing, which is ScaleAndTranslate."""
    x, size = g.input(g.image(9, 14, 2)), g.distinct(2, 3, 7)
    g.out(
        **{method: tf.image.resize(x, size, method, antialias=True) for method in ("bilinear", "bicubic", "lanczos3")}
    )


@graph_case
def image_preprocessing(g):
    """A uint8 picture is scaled, letterboxed, cropped, flipped and standardised by tf.image, with its assertions."""
    x = tf.image.convert_image_dtype(g.whole(g.image(8, 15, 3)[1:], 0, 255, "image", "uint8"), tf.float32)
    boxed = tf.image.resize_with_pad(x, *g.distinct(2, 7, 10))
    g.out(
        standard=tf.image.per_image_standardization(boxed),
        grey=tf.image.rgb_to_grayscale(tf.image.flip_left_right(tf.image.central_crop(x, 0.7))),
    )


# Pooling


def pool_every_way(g, op, x, rank):
    def ones(values):
        return [1] + values[:rank] + [1]

    for padding in ("SAME", "VALID"):
        g.out(
            **{
                padding.lower(): [
                    op(x, ones(g.mixed(2, 3, 4)), ones(g.mixed(1, 2, 3)), padding),
                    op(x, ones(g.mixed(2, 1, 3)), ones(g.mixed(2, 3, 4)), padding),
                ]
            }
        )


@graph_case
def max_pool(g):
    """MaxPool of negative values, so that padding with zeros shows; EXPLICIT padding; MaxPoolV2 with a fed window."""
    x = g.between(g.image(), -3, -1)
    pool_every_way(g, tf.nn.max_pool2d, x, 2)
    g.out(
        explicit=tf.nn.max_pool2d(x, [3, 4], [2, 1], [[0, 0], g.mixed(0, 2), g.mixed(1, 3), [0, 0]]),
        fed=ops.MaxPoolV2(
            input=x,
            ksize=g.given("ksize", np.int32([1, 2, 3, 1]), np.int32([1, 4, 2, 1])),
            strides=[1, 2, 1, 1],
            padding="SAME",
        ),
    )


@graph_case
def avg_pool(g):
    """AvgPool: SAME divides by the number of real values, also where the window is larger than the image."""
    x = g.between(g.image(), 0, 2)
    pool_every_way(g, tf.nn.avg_pool2d, x, 2)
    g.out(oversized=tf.nn.avg_pool2d(x, g.mixed(10, 3), 2, "SAME"))


@graph_case
def pool_3d(g):
    """MaxPool3D and AvgPool3D, SAME and VALID."""
    x = g.between(g.image(4, 7, 2, rank=3), -3, -1)
    pool_every_way(g, tf.nn.max_pool3d, x, 3)
    pool_every_way(g, tf.nn.avg_pool3d, x, 3)


@graph_case
def pool_nchw(g):
    """MaxPool and AvgPool in NCHW."""
    batch, rows, columns, depth = g.image()
    x = g.between([batch, depth, rows, columns], -3, -1)
    attrs = dict(ksize=[1, 1] + g.mixed(3, 4), strides=[1, 1] + g.mixed(1, 2), padding="SAME", data_format="NCHW")
    g.fetch(ops.MaxPool(input=x, **attrs), ops.AvgPool(value=x, **attrs))


@graph_case
def max_pool_over_channels(g):
    """MaxPool whose window lies along the channels (maxout)."""
    group = g.int(2, 3)
    g.fetch(
        ops.MaxPool(input=g.input(g.image(3, 5, 6)), ksize=[1, 1, 1, group], strides=[1, 1, 1, group], padding="VALID")
    )


@graph_case
def max_pool_with_argmax(g):
    """MaxPoolWithArgmax with ties: flat indices, with and without the batch in them."""
    x = g.whole([2] + g.image()[1:], -9, -5, dtype="float32")
    for with_batch, padding in ((False, "SAME"), (True, "VALID")):
        g.fetch(
            *ops.MaxPoolWithArgmax(
                input=x,
                ksize=[1] + g.mixed(2, 3) + [1],
                strides=[1] + g.mixed(1, 2) + [1],
                padding=padding,
                include_batch_in_index=with_batch,
            )
        )


@graph_case
def max_pool_grad(g):
    """MaxPoolGrad as unpooling: overlapping windows add up, and a tie goes to the first value."""
    x = g.whole(g.image(), 0, 9, dtype="float32")
    for window, strides, padding in (([2, 2], [2, 2], "VALID"), (g.mixed(3, 4), g.mixed(1, 2), "SAME")):
        attrs = dict(ksize=[1] + window + [1], strides=[1] + strides + [1], padding=padding)
        pooled = ops.MaxPool(input=x, **attrs)
        g.fetch(ops.MaxPoolGrad(orig_input=x, orig_output=pooled, grad=tf.sin(pooled), **attrs))


@graph_case
def lrn(g):
    """LRN: alpha is not divided by the window size."""
    x = g.input(g.image(2, 5, g.int(7, 9)), scale=2)
    g.out(
        default=ops.LRN(input=x),
        alexnet=ops.LRN(input=x, depth_radius=2, bias=2, alpha=g.real(0.05, 0.2), beta=0.75),
        other=ops.LRN(input=x, depth_radius=1, bias=g.real(0.5, 1.5), alpha=g.real(0.2, 1), beta=g.real(0.3, 1.2)),
    )


# Convolution variants and batch norm


@graph_case
def conv2d_grouped(g):
    """Conv2D whose kernel has fewer input channels than its input: two groups, three groups, one group a channel."""
    x = g.input(g.image(4, 8, 6))
    for groups in (2, 3, 6):
        g.out(
            **{
                "groups%d" % groups: tf.nn.conv2d(
                    x, g.kernel(*g.mixed(2, 3), 6 // groups, 2 * groups), g.mixed(1, 2), "SAME"
                )
            }
        )


@graph_case
def conv2d_common_shapes(g):
    """The shapes that get their own fast paths, with odd channel counts: 3x3, 1x1, strided 1x1, depthwise 3x3."""
    depth = g.pick(9, 11, 17)
    x = g.input([1] + g.shape(2, 5, 8) + [depth])
    g.out(
        three=tf.nn.conv2d(x, g.kernel(3, 3, depth, 7), 1, "SAME"),
        one=tf.nn.conv2d(x, g.kernel(1, 1, depth, 18), 1, "VALID"),
        strided_one=tf.nn.conv2d(x, g.kernel(1, 1, depth, 5), 2, "SAME"),
        depthwise=tf.nn.depthwise_conv2d(x, g.kernel(3, 3, depth, 1), [1, 2, 2, 1], "SAME"),
    )


@graph_case
def conv2d_fed_kernel(g):
    """Conv2D whose kernel is an input: as large as the image in one run, larger than it (SAME) in the other."""
    rows, columns = g.mixed(4, 5)
    x = g.input([(2, 1), (rows, 2), (columns, 3), 6])
    kernel = g.input([rows, columns, 6, (3, 2)], "kernel")
    g.out(
        same=tf.nn.conv2d(x, kernel, 1, "SAME"),
        valid=tf.nn.conv2d(x, kernel[: tf.shape(x)[1], : tf.shape(x)[2]], 1, "VALID"),
    )


@graph_case
def conv2d_transpose_explicit(g):
    """Conv2DBackpropInput with EXPLICIT padding."""
    batch, rows, columns, depth = g.fixed_image(4, 7, 2)
    g.fetch(
        tf.nn.conv2d_transpose(
            g.input([batch, rows, columns, depth]),
            g.kernel(3, 4, 3, depth),
            [batch, 2 * rows, columns, 3],
            [2, 1],
            [[0, 0], g.mixed(0, 2), g.mixed(1, 2), [0, 0]],
        )
    )


@graph_case
def conv2d_transpose_dilated(g):
    """Conv2DBackpropInput with unequal values in its dilations attribute."""
    batch, rows, columns, depth = g.fixed_image(5, 8, 2)
    g.fetch(
        ops.Conv2DBackpropInput(
            input_sizes=[batch, rows, columns, 3],
            filter=g.kernel(*g.mixed(2, 3), 3, depth),
            out_backprop=g.input([batch, rows, columns, depth]),
            strides=[1, 1, 1, 1],
            padding="SAME",
            dilations=[1] + g.mixed(2, 3) + [1],
        )
    )
    g.spread_dilations = True


@graph_case
def conv3d_transpose(g):
    """Conv3DBackpropInputV2 with three different strides, SAME and VALID."""
    sizes, strides, window = g.mixed(2, 3, 4), g.mixed(1, 2, 3), g.mixed(2, 3, 1)
    x, kernel = g.input([1] + sizes + [5]), g.kernel(*window, 2, 5)
    same = [size * stride for size, stride in zip(sizes, strides)]
    valid = [(size - 1) * stride + reach for size, stride, reach in zip(sizes, strides, window)]
    g.out(
        same=tf.nn.conv3d_transpose(x, kernel, [1] + same + [2], strides, "SAME"),
        valid=tf.nn.conv3d_transpose(x, kernel, [1] + valid + [2], strides, "VALID"),
    )


@graph_case
def extract_image_patches(g):
    """ExtractImagePatches with unequal sizes, strides and rates."""
    patches = functools.partial(ops.ExtractImagePatches, images=g.input(g.image(6, 9, 2)))
    g.out(
        same=patches(ksizes=[1, *g.mixed(2, 3), 1], strides=[1, *g.mixed(2, 3), 1], rates=[1, 1, 1, 1], padding="SAME"),
        dilated=patches(
            ksizes=[1, *g.mixed(2, 3), 1], strides=[1, 1, 2, 1], rates=[1, *g.mixed(1, 2), 1], padding="VALID"
        ),
    )


@graph_case
def fused_batch_norm_versions(g):
    """FusedBatchNormV2 and V3 in NHWC, NCHW and NDHWC. In training mode the variance output has Bessel's correction."""
    shape = g.fixed_image(3, 5, 6)
    x = g.input(shape)

    def norm(op, x, channels, **attrs):
        gamma, beta, mean, variance = g.statistics(channels)
        return op(x=x, scale=gamma, offset=beta, mean=mean, variance=variance, epsilon=g.real(0.001, 0.1), **attrs)

    g.out(
        v2=norm(ops.FusedBatchNormV2, x, 6, is_training=False).y,
        nchw=norm(ops.FusedBatchNormV3, x, shape[1], is_training=False, data_format="NCHW").y,
        volume=norm(ops.FusedBatchNormV3, x[None], 6, is_training=False, data_format="NDHWC").y,
        training=norm(ops.FusedBatchNormV3, x, 6, is_training=True)[:3],
    )


# Non-maximum suppression


def crowded_boxes(g, shape):
    """Boxes around three centres, so that many overlap."""
    centres = g.uniform([3, 2], 0.15, 0.85)[g.ints(shape, 0, 2)] + g.normal(shape + [2], 0.04)
    reach = g.uniform(shape + [2], 0.1, 0.25)
    return np.concatenate([centres - reach, centres + reach], -1)


def candidates(g):
    count = (g.int(18, 24), g.int(28, 34))
    return dict(
        boxes=g.made([count], lambda size: crowded_boxes(g, size), "boxes"), scores=g.between([count], 0, 1, "scores")
    )


@graph_case
def nms_v1_v2_v3(g):
    """NonMaxSuppression, V2 and V3, cut short by the count and by the score."""
    found = candidates(g)
    g.fetch(
        ops.NonMaxSuppression(max_output_size=20, iou_threshold=g.real(0.3, 0.6), **found),
        ops.NonMaxSuppressionV2(max_output_size=g.int(3, 4), iou_threshold=g.real(0.3, 0.6), **found),
        ops.NonMaxSuppressionV3(
            max_output_size=50, iou_threshold=g.real(0.3, 0.6), score_threshold=g.real(0.4, 0.6), **found
        ),
    )


@graph_case
def nms_v4_v5(g):
    """NonMaxSuppressionV4 with padding, and V5, hard and soft."""
    found = dict(
        candidates(g), max_output_size=g.int(14, 17), iou_threshold=g.real(0.3, 0.5), score_threshold=g.real(0.15, 0.3)
    )
    g.fetch(
        *ops.NonMaxSuppressionV4(pad_to_max_output_size=True, **found),
        *ops.NonMaxSuppressionV5(soft_nms_sigma=0.0, pad_to_max_output_size=True, name="hard", **found),
        *ops.NonMaxSuppressionV5(soft_nms_sigma=g.real(0.2, 0.6), name="soft", **found),
    )


@graph_case
def nms_edges(g):
    """Equal scores keep index order; an overlap or a score equal to its threshold; flipped, flat and no boxes."""
    boxes = np.float32(
        [
            [0, 0, 2, 2],
            [0, 0, 2, 1],
            [2, 2, 0, 0],
            [5, 5, 5, 7],
            [5, 5, 5, 7],
            [8, 8, 9, 9],
            [10, 8, 11, 9],
            [12, 8, 13, 9],
        ]
    )
    scores = np.float32([0.9, 0.8, 0.7, 0.6, 0.55, 0.5, 0.5, 0.25])
    order = g.rng.permutation(len(boxes))
    g.out_flat(
        kept=ops.NonMaxSuppressionV3(
            boxes=g.given("boxes", boxes[order] + g.int(-9, 9), boxes[:0]),
            scores=g.given("scores", scores[order], scores[:0]),
            max_output_size=10,
            iou_threshold=0.5,
            score_threshold=0.25,
        )
    )


@graph_case
def nms_combined(g):
    """CombinedNonMaxSuppression with shared boxes (clipped) and with boxes by class (padded per class)."""
    count = (g.int(9, 11), g.int(12, 15))
    scores = g.between([2, count, 3], 0, 1, "scores")
    for boxes_each, options in (
        (1, dict(max_total_size=g.int(5, 7))),
        (3, dict(max_total_size=20, pad_per_class=True, clip_boxes=False)),
    ):
        boxes = g.made([2, count, boxes_each], lambda size: crowded_boxes(g, size), "boxes%d" % boxes_each)
        results = ops.CombinedNonMaxSuppression(
            boxes=boxes,
            scores=scores,
            max_output_size_per_class=4,
            iou_threshold=g.real(0.3, 0.5),
            score_threshold=g.real(0.5, 0.7),
            **options,
        )
        g.fetch(*results)
        g.flat.add(results.valid_detections.name)


# Recurrent cells


def lstm_arguments(g, batch, depth, units):
    return dict(
        cs_prev=g.input([batch, units], "cs_prev"),
        h_prev=g.input([batch, units], "h_prev"),
        w=g.kernel(depth + units, 4 * units),
        b=g.normal([4 * units]),
        wci=g.normal([units]),
        wcf=g.normal([units]),
        wco=g.normal([units]),
    )


@graph_case
def lstm_block_cell(g):
    """LSTMBlockCell: all seven outputs with the default attributes; and with peepholes and no clipping."""
    depth, units = g.distinct(2, 4, 7)
    arguments = dict(lstm_arguments(g, (2, 3), depth, units), x=g.input([(2, 3), depth], "x"))
    arguments["cs_prev"] *= 4
    other = ops.LSTMBlockCell(
        use_peephole=True, cell_clip=-1, forget_bias=g.real(0, 0.8), name="peepholes", **arguments
    )
    g.fetch(*ops.LSTMBlockCell(**arguments), other.cs, other.h)


@graph_case
def block_lstm(g):
    """BlockLSTM (gates i, c, f, o) and BlockLSTMV2 (i, f, c, o); steps after seq_len_max are zero."""
    depth, units = g.distinct(2, 4, 7)
    arguments = dict(
        lstm_arguments(g, (2, 3), depth, units),
        x=g.input([(3, 5), (2, 3), depth], "x"),
        seq_len_max=g.given("steps", np.int64(3), np.int64(g.int(2, 4))),
    )
    for result in (ops.BlockLSTM(**arguments), ops.BlockLSTMV2(use_peephole=True, **arguments)):
        g.fetch(result.cs, result.h)


@graph_case
def gru_block_cell(g):
    """GRUBlockCell, all four outputs."""
    depth, units = g.distinct(2, 4, 7)
    g.fetch(
        *ops.GRUBlockCell(
            x=g.input([(2, 3), depth], "x"),
            h_prev=g.input([(2, 3), units], "h_prev"),
            w_ru=g.kernel(depth + units, 2 * units),
            w_c=g.kernel(depth + units, units),
            b_ru=g.normal([2 * units]),
            b_c=g.normal([units]),
        )
    )


@graph_case
def ctc_greedy_decoder(g):
    """CTCGreedyDecoder, merging repeats and not, then SparseToDense; the last class is the blank."""
    logits = g.input([(9, 12), 3, 4], "logits")
    lengths = g.given("lengths", np.int32(g.mixed(9, 4, 7)), np.int32(g.mixed(12, 8, 5)))
    (merged,), cost = tf.nn.ctc_greedy_decoder(logits, lengths)
    (unmerged,), _ = tf.nn.ctc_greedy_decoder(logits, lengths, merge_repeated=False)
    g.out(merged=tf.sparse.to_dense(merged, -1), unmerged=unmerged.values, cost=cost)


# Fused ops


def remapped(g):
    """Let TensorFlow's own remapper fuse the graph, as converters do."""

    def edit(graph_def):
        for node in graph_def.node:
            node.device = "/device:CPU:0"
        meta = v1.MetaGraphDef(graph_def=graph_def)
        meta.collection_def["train_op"].node_list.value.extend(name.split(":")[0] for name in g.fetches)
        config = v1.ConfigProto()
        config.graph_options.rewrite_options.optimizers.append("remap")
        config.graph_options.rewrite_options.min_graph_nodes = -1
        fused = tf_optimizer.OptimizeGraph(config, meta)
        for node in fused.node:
            node.ClearField("device")
        return fused

    return edit


@graph_case
def fused_conv2d(g):
    """_FusedConv2D with BiasAdd and each activation, and with FusedBatchNorm."""
    shape = g.image()
    x = g.input(shape, scale=3)

    def conv():
        return tf.nn.conv2d(x, g.kernel(*g.mixed(2, 3), shape[3], 3), g.mixed(2, 3), g.pick("SAME", "VALID"))

    leaky = functools.partial(tf.nn.leaky_relu, alpha=g.real(0.3, 0.5))
    for name, activation in dict(
        bias=lambda y: y, relu=tf.nn.relu, relu6=tf.nn.relu6, elu=tf.nn.elu, leaky=leaky
    ).items():
        g.out(**{name: activation(tf.nn.bias_add(conv(), g.normal([3])))})
    g.out(
        batch_norm=tf.nn.relu(
            v1.nn.fused_batch_norm(conv(), *g.statistics(3), epsilon=g.real(0.01, 0.1), is_training=False)[0]
        )
    )
    g.edits.append(remapped(g))
    g.required = ["_FusedConv2D"]


@graph_case
def fused_matmul(g):
    """_FusedMatMul with BiasAdd and each activation, and with a transposed weight."""
    depth, units = g.distinct(2, 5, 9)
    x = g.input([(3, 4), depth], scale=4)
    for name, activation in dict(bias=lambda y: y, relu=tf.nn.relu, relu6=tf.nn.relu6, elu=tf.nn.elu).items():
        g.out(**{name: activation(tf.nn.bias_add(tf.matmul(x, g.kernel(depth, units)), g.normal([units])))})
    g.out(transposed=tf.nn.bias_add(tf.matmul(x, g.kernel(units, depth), transpose_b=True), g.normal([units])))
    g.edits.append(remapped(g))
    g.required = ["_FusedMatMul"]


@graph_case
def fused_resize_and_pad_conv2d(g):
    """FusedResizeAndPadConv2D and FusedPadConv2D, as optimize_for_inference writes them."""
    shape = g.image(4, 7, 2)
    shared = dict(
        input=g.input(shape),
        filter=g.kernel(*g.mixed(2, 3), 2, 3),
        strides=[1] + g.mixed(1, 2) + [1],
        paddings=[[0, 0], g.mixed(1, 2), g.mixed(0, 3), [0, 0]],
    )
    g.out(
        resized=ops.FusedResizeAndPadConv2D(size=g.distinct(2, 8, 11), mode="REFLECT", padding="VALID", **shared),
        corners=ops.FusedResizeAndPadConv2D(
            size=g.distinct(2, 8, 11), mode="SYMMETRIC", padding="SAME", resize_align_corners=True, **shared
        ),
        padded=ops.FusedPadConv2D(mode="REFLECT", padding="VALID", **shared),
    )


if __name__ == "__main__":
    main(__doc__)
