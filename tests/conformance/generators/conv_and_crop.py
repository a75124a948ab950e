"""layers: convolutions in both layouts, and CropAndResize. Run with TensorFlow 2."""

import functools

from common import at, graph_case, main, np, tf, without_attrs

ops = tf.raw_ops


class Layout:
    """Puts shapes and attributes, written channels last, into the order of a data format."""

    def __init__(self, name):
        self.name = name
        self.rank = len(name) - 2

    def arrange(self, batch, spatial, channels):
        return [batch, channels] + spatial if self.name[1] == "C" else [batch] + spatial + [channels]

    def input(self, g, low, high, channels=None):
        shape = g.image(low, high, channels, self.rank)
        return g.input(self.arrange(shape[0], shape[1:-1], shape[-1])), shape[-1]

    def attrs(self, padding, strides=None, dilations=None):
        attrs = dict(data_format=self.name, padding=padding, strides=self.arrange(1, strides or [1] * self.rank, 1))
        if dilations:
            attrs["dilations"] = self.arrange(1, dilations, 1)
        if not isinstance(padding, str):
            attrs.update(padding="EXPLICIT", explicit_paddings=sum(self.arrange([0, 0], padding, [0, 0]), []))
        return attrs


def in_layouts(*names):
    def register(build):
        for name in names:
            about = "%s Layout %s." % (build.__doc__, name)
            graph_case(functools.partial(build, layout=Layout(name)), "%s_%s" % (build.__name__, name.lower()), about)

    return register


planar = in_layouts("NHWC", "NCHW")
volumetric = in_layouts("NDHWC", "NCDHW")


def uneven_padding(g):
    top, bottom, left, right = g.mixed(0, 1, 2, 3)
    return [[top, bottom], [left, right]]


@planar
def conv2d_strides(g, layout):
    """Conv2D with unequal strides: VALID, and SAME where the padding is uneven and where the stride skips input."""
    x, depth = layout.input(g, 6, 10)
    g.out(
        valid=ops.Conv2D(input=x, filter=g.kernel(*g.mixed(2, 3), depth, 5), **layout.attrs("VALID", g.mixed(1, 2))),
        same=ops.Conv2D(input=x, filter=g.kernel(*g.mixed(3, 4), depth, 5), **layout.attrs("SAME", g.mixed(2, 3))),
        sparse=ops.Conv2D(input=x, filter=g.kernel(*g.mixed(1, 2), depth, 5), **layout.attrs("SAME", g.mixed(3, 4))),
    )


@planar
def conv2d_dilations(g, layout):
    """Conv2D with unequal dilations, with and without strides."""
    x, depth = layout.input(g, 8, 11)
    conv = functools.partial(ops.Conv2D, input=x, filter=g.kernel(*g.mixed(2, 3), depth, 3))
    g.out(
        valid=conv(**layout.attrs("VALID", None, g.mixed(2, 3))),
        same=conv(**layout.attrs("SAME", None, g.mixed(2, 3))),
        strided=conv(**layout.attrs("SAME", g.mixed(2, 3), g.mixed(2, 3))),
    )


@planar
def conv2d_explicit_padding(g, layout):
    """Conv2D with EXPLICIT padding that differs on all four sides."""
    x, depth = layout.input(g, 5, 9)
    conv = functools.partial(ops.Conv2D, input=x, filter=g.kernel(*g.mixed(2, 3), depth, 3))
    g.out(
        strided=conv(**layout.attrs(uneven_padding(g), g.mixed(1, 2))),
        dilated=conv(**layout.attrs(uneven_padding(g), None, g.mixed(1, 2))),
    )


@planar
def conv2d_missing_dilations(g, layout):
    """Conv2D and DepthwiseConv2dNative from before the dilations and explicit_paddings attributes existed."""
    x, depth = layout.input(g, 6, 10)
    y = ops.Conv2D(input=x, filter=g.kernel(*g.mixed(2, 3), depth, 3), **layout.attrs("SAME", g.mixed(1, 2)))
    g.fetch(
        y, ops.DepthwiseConv2dNative(input=y, filter=g.kernel(*g.mixed(2, 3), 3, 2), **layout.attrs("SAME", [2, 2]))
    )
    absent = ["dilations", "explicit_paddings", "use_cudnn_on_gpu"] + (["data_format"] if layout.name == "NHWC" else [])
    g.edits.append(without_attrs(*absent))


@planar
def conv2d_transpose(g, layout):
    """Conv2DBackpropInput with unequal strides, its output size computed from Shape."""
    x, depth = layout.input(g, 3, 6, 2)
    size = tf.shape(x)
    strides, window = g.mixed(2, 3), g.mixed(3, 4)
    scaled = [size[layout.name.index(axis)] * stride for axis, stride in zip("HW", strides)]
    for padding, spatial in (("SAME", scaled), ("VALID", [a + reach - 1 for a, reach in zip(scaled, window)])):
        g.out(
            **{
                padding.lower(): ops.Conv2DBackpropInput(
                    input_sizes=tf.stack(layout.arrange(size[0], spatial, 3)),
                    filter=g.kernel(*window, 3, depth),
                    out_backprop=x,
                    **layout.attrs(padding, strides),
                )
            }
        )


@planar
def depthwise_multiplier(g, layout):
    """DepthwiseConv2dNative with channel multipliers of 1 to 3: output channel c * multiplier + m."""
    x, depth = layout.input(g, 6, 10)
    for multiplier, stride, padding in ((1, 1, "SAME"), (2, 2, "SAME"), (3, 2, "VALID"), (2, 3, "SAME")):
        g.out(
            **{
                "times%d_stride%d" % (multiplier, stride): ops.DepthwiseConv2dNative(
                    input=x, filter=g.kernel(*g.mixed(3, 4), depth, multiplier), **layout.attrs(padding, [stride] * 2)
                )
            }
        )


@planar
def depthwise_explicit_padding(g, layout):
    """DepthwiseConv2dNative with EXPLICIT padding and a channel multiplier."""
    x, depth = layout.input(g, 6, 10)
    g.fetch(
        ops.DepthwiseConv2dNative(
            input=x, filter=g.kernel(*g.mixed(3, 4), depth, 2), **layout.attrs(uneven_padding(g), [2, 2])
        )
    )


@planar
def depthwise_dilations(g, layout):
    """DepthwiseConv2dNative with unequal values in its dilations attribute and a channel multiplier."""
    x, depth = layout.input(g, 8, 11, 3)
    kernel, rates = g.kernel(*g.mixed(2, 3), depth, 2), g.mixed(2, 3)
    for padding in ("SAME", "VALID"):
        g.out(
            **{padding.lower(): ops.DepthwiseConv2dNative(input=x, filter=kernel, **layout.attrs(padding, None, rates))}
        )
    g.spread_dilations = True


@volumetric
def conv3d_strides(g, layout):
    """Conv3D with three different strides and kernel sizes, SAME and VALID."""
    x, depth = layout.input(g, 4, 8, 2)
    for padding in ("SAME", "VALID"):
        g.out(
            **{
                padding.lower(): ops.Conv3D(
                    input=x, filter=g.kernel(*g.mixed(2, 3, 4), depth, 3), **layout.attrs(padding, g.mixed(1, 2, 3))
                )
            }
        )


@volumetric
def conv3d_missing_dilations(g, layout):
    """Conv3D from before the dilations attribute existed."""
    x, depth = layout.input(g, 3, 7, 2)
    g.fetch(ops.Conv3D(input=x, filter=g.kernel(*g.mixed(1, 2, 3), depth, 3), **layout.attrs("SAME", g.mixed(1, 2, 3))))
    g.edits.append(without_attrs("dilations"))


@volumetric
def conv3d_dilations(g, layout):
    """Conv3D with three different values in its dilations attribute."""
    x, depth = layout.input(g, 5, 8, 2)
    kernel, rates = g.kernel(2, 2, 2, depth, 3), g.mixed(1, 2, 3)
    g.out(
        same=ops.Conv3D(input=x, filter=kernel, **layout.attrs("SAME", None, rates)),
        valid=ops.Conv3D(input=x, filter=kernel, **layout.attrs("VALID", None, rates)),
    )
    g.spread_dilations = True


def inner_boxes(g, count):
    return np.hstack([g.uniform([count, 2], 0.02, 0.4), g.uniform([count, 2], 0.55, 0.98)])


def cropper(g, make_boxes, counts=(4, 3)):
    """Feed several images, boxes and box indices; return CropAndResize bound to them."""
    shape = [(3, 2)] + g.image(5, 9, 2)[1:]
    owners = [
        g.rng.permutation(np.arange(count, dtype="int32") % at(shape, run)[0]) for run, count in enumerate(counts)
    ]
    return functools.partial(
        ops.CropAndResize,
        image=g.input(shape, "image"),
        box_ind=g.given("box_ind", *owners),
        boxes=g.given("boxes", *[make_boxes(g, count) for count in counts]),
    )


@graph_case
def crop_and_resize(g):
    """CropAndResize from several images, with boxes (y1, x1, y2, x2) in no order of image."""
    crop = cropper(g, inner_boxes)
    g.out(small=crop(crop_size=g.mixed(2, 3)), large=crop(crop_size=g.mixed(5, 11)))


@graph_case
def crop_and_resize_flipped(g):
    """CropAndResize with y1 > y2, x1 > x2, both, and a box that is a single point."""

    def boxes(g, count):
        orders = [[2, 1, 0, 3], [0, 3, 2, 1], [2, 3, 0, 1], [0, 1, 0, 1]]
        return np.stack([box[order] for box, order in zip(inner_boxes(g, count), orders)])

    g.fetch(cropper(g, boxes)(crop_size=g.distinct(2, 3, 6)))


def overhanging_boxes(g, count):
    boxes = inner_boxes(g, count) + g.nonzero([count, 1], 0.3, 0.5)
    boxes[-1] += 2
    return boxes


@graph_case
def crop_and_resize_out_of_range(g):
    """CropAndResize with boxes partly and wholly outside: those samples are the extrapolation value, unblended."""
    crop, size = cropper(g, overhanging_boxes), g.distinct(2, 4, 7)
    g.out(zero=crop(crop_size=size), valued=crop(crop_size=size, extrapolation_value=g.real(-3, -1)))


@graph_case
def crop_and_resize_nearest(g):
    """CropAndResize, nearest, with boxes that overhang."""
    g.fetch(
        cropper(g, overhanging_boxes)(crop_size=g.distinct(2, 4, 7), method="nearest", extrapolation_value=g.real(1, 3))
    )


@graph_case
def crop_and_resize_on_the_grid(g):
    """CropAndResize of the whole image: samples land on the last pixel, and exactly halfway between pixels."""
    rows, columns = g.mixed(3, 5)
    crop = functools.partial(
        ops.CropAndResize,
        image=g.input([2, rows, columns, 2], "image"),
        box_ind=[1, 0],
        boxes=[[0.0, 0, 1, 1], [1, 1, 0, 0]],
        crop_size=[2 * rows - 1, 2 * columns - 1],
    )
    g.out(bilinear=crop(extrapolation_value=9), nearest=crop(extrapolation_value=9, method="nearest"))


@graph_case
def crop_and_resize_size_one(g):
    """CropAndResize with a crop size of 1, which samples the centre of the box."""
    crop = cropper(g, inner_boxes)
    g.out(
        point=crop(crop_size=[1, 1]),
        row=crop(crop_size=[1, g.int(3, 5)]),
        column=crop(crop_size=[g.int(3, 5), 1], method="nearest"),
    )


@graph_case
def crop_and_resize_zero_boxes(g):
    """CropAndResize with boxes in one run and none in the other."""
    g.out_flat(crops=cropper(g, inner_boxes, (3, 0))(crop_size=g.distinct(2, 3, 6)))


@graph_case
def crop_and_resize_uint8(g):
    """CropAndResize of a uint8 image gives float32; the crop size is fed, and the method attribute is absent."""
    image = g.whole([2] + g.image(5, 9, 3)[1:], 0, 255, "image", "uint8")
    size = g.given("crop_size", np.int32(g.mixed(2, 5)), np.int32(g.mixed(3, 4)))
    g.fetch(ops.CropAndResize(image=image, boxes=inner_boxes(g, 3), box_ind=[1, 0, 1], crop_size=size))
    g.edits.append(without_attrs("method", "extrapolation_value"))


@graph_case
def crop_and_resize_roi_head(g):
    """The second stage of a detector: features, batched proposals, CropAndResize, MaxPool and a classifier."""
    shape = g.image(6, 10)
    features = tf.nn.relu(tf.nn.conv2d(g.input(shape, "image"), g.kernel(3, 2, shape[3], 5), 1, "SAME"))
    proposals = g.made([shape[0], (3, 4), 4], lambda size: inner_boxes(g, size[0] * size[1]).reshape(size), "proposals")
    size = tf.shape(proposals)
    owners = tf.reshape(tf.ones(size[:2], tf.int32) * tf.range(size[0])[:, None], [-1])
    crops = tf.image.crop_and_resize(features, tf.reshape(proposals, [-1, 4]), owners, g.mixed(4, 6))
    pooled = tf.reduce_mean(tf.nn.max_pool2d(crops, 2, 2, "VALID"), [1, 2])
    g.out(scores=tf.nn.softmax(tf.matmul(pooled, g.kernel(5, 3))))


if __name__ == "__main__":
    main(__doc__)
