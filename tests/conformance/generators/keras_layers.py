"""keras: dense layers, convolutions, pooling, reshaping, merging and normalization."""

from keras_kit import family, main

# Dense layers and activations


@family("k2zip", "k2json", "k3h5", "k3json")
def dense(b, L):
    """A Sequential of Dense layers, with and without bias, applied to the last axis of a sequence."""
    b.input(b.open(2, 5), b.int(3, 6))
    hidden = [L.Dense(b.int(4, 7), **b.dense_options()) for _ in range(3)]
    return b.sequential(*hidden, L.Dropout(0.3), L.Dense(b.int(3, 5), activation="softmax"))


@family("k3h5")
def activations(b, L):
    """The activations that both generations name. hard_sigmoid has a slope of 0.2 in Keras 2 and 1/6 in Keras 3."""
    x = b.input(b.int(2, 3), b.int(6, 9), make=lambda shape: b.normal(shape, 2.5))
    names = "linear relu elu selu sigmoid hard_sigmoid tanh softplus softsign swish gelu mish exponential softmax"
    return [L.Activation(name, name=name)(x) for name in b.mixed(*names.split())]


@family(only=["k3zip"])
def new_activations(b, L):
    """The activations that Keras 3 added."""
    x = b.input(b.int(2, 3), 2 * b.int(3, 5), make=lambda shape: b.normal(shape, 3.5))
    names = (
        "relu6 leaky_relu hard_silu log_softmax celu glu hard_shrink hard_tanh log_sigmoid soft_shrink "
        "sparse_plus squareplus tanh_shrink"
    )
    return [L.Activation(name, name=name)(x) for name in b.mixed(*names.split())]


@family()
def activation_layers(b, L):
    """ReLU with a cap, a slope and a threshold; LeakyReLU, ELU, PReLU with shared axes, and Softmax over other axes."""
    x = b.input(3, b.int(4, 5), 2, make=lambda shape: b.normal(shape, 2))
    layers = [
        L.ReLU(),
        L.ReLU(b.real(1, 3)),
        L.ReLU(b.pick(None, 2.5), b.real(0.05, 0.4), b.real(0.2, 1)),
        L.LeakyReLU(),
        L.LeakyReLU(b.real(0.01, 0.2)),
        L.ELU(b.real(0.3, 1.8)),
        L.PReLU(),
        L.PReLU(shared_axes=b.pick([1], [2], [1, 2])),
        L.Softmax(b.pick(1, 2, -2)),
        L.Softmax(b.pick([1, 2], [2, 3])),
    ]
    if not b.v3:
        layers.append(L.ThresholdedReLU(b.real(0.3, 1.2)))
    return [layer(x) for layer in layers]


@family()
def dropouts(b, L):
    """Dropout, noise and regularizers, none of which acts at inference."""
    b.input(4, 3, 2)
    idle = b.mixed(
        L.Dropout(0.4, noise_shape=(None, 1, 1, 2)),
        L.SpatialDropout2D(0.3),
        L.GaussianNoise(0.5),
        L.GaussianDropout(0.3),
        L.AlphaDropout(0.2),
        L.ActivityRegularization(0.1, 0.2),
        L.Identity(),
    )
    last = L.Dense(b.int(2, 5), kernel_regularizer="l2", activity_regularizer="l1", kernel_constraint="non_neg")
    return b.sequential(*idle, L.Reshape((6, 4)), L.SpatialDropout1D(0.5), last)


# Convolutions and pooling


def plain_strided_dilated(b, kind, rank, filters=True, square=False, paddings=("same", "valid")):
    """For each padding, a layer of this kind that is strided, and one that is dilated or plain."""
    layers = []
    for padding in paddings:
        strides = (b.int(2, 3),) * rank if square else tuple(b.mixed(b.int(2, 3), *b.ints(rank - 1, 1, 2)))
        for step in (dict(strides=strides), dict(dilation_rate=b.pick(1, 2, 2) if square else b.ints(rank, 1, 2))):
            options = dict(kernel_size=b.ints(rank, 2, 3), padding=padding, **step, **b.dense_options())
            if filters:
                options["filters"] = b.int(2, 3)
            if "Depthwise" in kind.__name__ or "Separable" in kind.__name__:
                options["depth_multiplier"] = b.int(1, 2)
            layers.append(kind(**options))
    return layers


@family()
def conv1d(b, L):
    """Conv1D with same, valid and causal padding, strided and dilated."""
    x = b.image(1, low=8, high=13)
    return [layer(x) for layer in plain_strided_dilated(b, L.Conv1D, 1, paddings=("same", "valid", "causal"))]


@family()
def conv2d(b, L):
    """Conv2D with both paddings, and strides and dilations that differ by axis."""
    x = b.image()
    return [layer(x) for layer in plain_strided_dilated(b, L.Conv2D, 2)]


@family()
def conv3d(b, L):
    """Conv3D with both paddings, and strides and dilations that differ by axis."""
    b.batch = (1, 2)
    x = b.image(3, channels=2, low=5, high=6)
    return [layer(x) for layer in plain_strided_dilated(b, L.Conv3D, 3)]


@family()
def conv_groups(b, L):
    """Grouped convolutions in one and two dimensions."""
    line, plane = b.image(1, channels=6), b.image(channels=6, low=4, high=6)
    return [
        kind(groups * b.int(1, 2), b.int(1, 3), b.int(1, 2), b.padding(), groups=groups, **b.dense_options())(x)
        for kind, x in ((L.Conv1D, line), (L.Conv2D, plane))
        for groups in (b.int(2, 3), 6)
    ]


@family("k3h5")
def depthwise(b, L):
    """DepthwiseConv1D and DepthwiseConv2D with depth multipliers, strided and dilated."""
    line, plane = b.image(1), b.image(channels=2, high=7)
    return [layer(line) for layer in plain_strided_dilated(b, L.DepthwiseConv1D, 1, False, True, [b.padding()])] + [
        layer(plane) for layer in plain_strided_dilated(b, L.DepthwiseConv2D, 2, False, True)
    ]


@family("k2zip")
def separable(b, L):
    """SeparableConv1D and SeparableConv2D with depth multipliers, strided and dilated."""
    line, plane = b.image(1), b.image(high=7)
    return [layer(line) for layer in plain_strided_dilated(b, L.SeparableConv1D, 1, True, True, [b.padding()])] + [
        layer(plane) for layer in plain_strided_dilated(b, L.SeparableConv2D, 2, True, True)
    ]


@family()
def transposed(b, L):
    """Transposed convolutions in one to three dimensions; a kernel may be smaller than its stride."""
    b.batch = (1, 2)
    outputs = []
    for rank, kind in enumerate((L.Conv1DTranspose, L.Conv2DTranspose, L.Conv3DTranspose), 1):
        x, most = b.image(rank, low=2, high=6 - rank), 3 if rank < 3 else 2
        outputs += [
            kind(b.int(1, 2), b.ints(rank, 2, most + 1), b.ints(rank, 1, most), padding, **b.dense_options())(x)
            for padding in ("same", "valid")
        ]
    return outputs


@family()
def transposed_output_padding(b, L):
    """Transposed convolutions whose output_padding sets the size of the result."""
    b.batch = (1, 2)
    outputs = []
    for rank, kind in enumerate((L.Conv1DTranspose, L.Conv2DTranspose), 1):
        x = b.image(rank, low=2, high=4)
        for padding in ("same", "same", "valid"):
            strides = b.ints(rank, 2, 3)
            extra = [b.int(0, stride - 1) for stride in strides]
            outputs.append(kind(b.int(1, 2), b.pick(3, 3, 5), strides, padding, output_padding=extra)(x))
    return outputs


@family()
def channels_first(b, L):
    """A channels-first network. Flatten with that data_format moves the channels last before it flattens."""
    b.xla = True
    first = dict(data_format="channels_first")
    x = b.input(b.int(2, 3), b.int(6, 7), b.int(8, 9))
    x = L.Conv2D(4, b.int(2, 3), padding=b.padding(), **first)(L.ZeroPadding2D((1, (0, 1)), **first)(x))
    x = b.pick(L.MaxPooling2D, L.AveragePooling2D)(2, None, b.padding(), **first)(L.BatchNormalization(axis=1)(x))
    up = L.Cropping2D(((1, 0), (2, 1)), **first)(L.UpSampling2D((1, 2), **first)(x))
    return [L.Flatten(**first)(x), L.Flatten()(x), L.GlobalAveragePooling2D(**first)(x), up]


@family()
def channels_first_convs(b, L):
    """Conv1D and depthwise, separable and transposed convolutions, all channels first."""
    b.xla = True
    line, plane = b.input(3, b.open()), b.input(2, b.open(4, 6), b.open(4, 6))

    def options():
        return dict(padding=b.padding(), data_format="channels_first", **b.dense_options())

    return [
        L.Conv1D(2, 3, b.int(1, 2), **options())(line),
        L.DepthwiseConv2D(b.int(2, 3), depth_multiplier=b.int(1, 2), **options())(plane),
        L.SeparableConv2D(3, b.int(2, 3), **options())(plane),
        L.Conv2DTranspose(1, b.int(2, 3), 2, **options())(plane),
    ]


@family()
def pooling(b, L):
    """Max and average pooling in one to three dimensions. An average with same padding leaves the padding out."""
    b.batch = (1, 2)
    outputs = []
    for rank in (1, 2, 3):
        x = b.image(rank, channels=2, low=4, high=11 - 2 * rank)
        for kind, padding in (("Max", b.padding()), ("Average", "same"), ("Average", "valid")):
            strides = b.pick(None, b.ints(rank, 1, 2))
            outputs.append(getattr(L, "%sPooling%dD" % (kind, rank))(b.ints(rank, 2, 3), strides, padding)(x))
    return outputs


@family()
def global_pooling(b, L):
    """Global pooling with and without keepdims. Under a mask, the 1D average skips steps and the maximum does not."""
    inputs = [b.masked(b.open(), 3, value=b.pick(0.0, 1.0)), b.image(2, high=6), b.image(3, low=2, high=4)]
    return [
        getattr(L, "Global%sPooling%dD" % (kind, rank))(keepdims=b.flip())(x)
        for rank, x in enumerate(inputs, 1)
        for kind in ("Average", "Max")
    ]


# Shapes and merging


@family()
def reshaping(b, L):
    """Reshape with an open size, Permute, Flatten and RepeatVector."""
    fixed, sequence = b.input(*b.mixed(2, 3, 4)), b.input(b.open(2, 5), 6)
    flat = L.Flatten()(L.Permute(b.pick((2, 3, 1), (3, 1, 2), (2, 1, 3)))(fixed))
    return [
        flat,
        L.RepeatVector(b.int(2, 3))(flat),
        L.Reshape(b.mixed(-1, 2, b.pick(3, 4)))(fixed),
        L.Reshape(b.pick((-1, 3), (-1, 2, 3), (-1,)))(sequence),
        L.Permute((2, 1))(sequence),
    ]


@family()
def padding_and_cropping(b, L):
    """ZeroPadding and Cropping in one to three dimensions, even and uneven, with zero at some ends."""
    b.batch = (1, 2)
    outputs = []
    for rank in (1, 2, 3):
        x = b.image(rank, channels=2, low=4, high=5)
        for kind in ("ZeroPadding", "Cropping"):
            uneven = [tuple(b.mixed(b.int(0, 1), 2)) for _ in range(rank)]
            amount = b.pick(1, uneven, uneven) if rank > 1 else uneven[0]
            outputs.append(getattr(L, "%s%dD" % (kind, rank))(amount)(x))
    return outputs


@family()
def upsampling(b, L):
    """UpSampling in one to three dimensions: nearest, bilinear and bicubic."""
    b.batch = (1, 2)
    line, plane, volume = (b.image(rank, channels=2, low=2, high=6 - rank) for rank in (1, 2, 3))
    planes = [
        L.UpSampling2D(b.mixed(2, b.int(1, 3)), interpolation=method)(plane)
        for method in ("nearest", "bilinear", "bicubic")
    ]
    return [L.UpSampling1D(b.int(2, 3))(line), *planes, L.UpSampling3D(b.mixed(1, 2, 3))(volume)]


@family("k3h5")
def merging(b, L):
    """Elementwise merges of two and three tensors, one of lower rank, and Concatenate along each axis."""
    steps, width = b.int(2, 3), b.int(4, 5)
    x, y, z, row = b.input(steps, width), b.input(steps, width), b.input(steps, width), b.input(width)
    kinds = (L.Add, L.Multiply, L.Average, L.Maximum, L.Minimum)
    outputs = [kind()(b.mixed(x, y, z)[: b.int(2, 3)]) for kind in kinds]
    return outputs + [
        L.Subtract()([y, x]),
        b.pick(L.Add, L.Multiply)()(b.mixed(x, row)),
        L.Concatenate()([z, x]),
        L.Concatenate(b.pick(1, -2))([x, y, x]),
    ]


@family()
def dot(b, L):
    """Dot of vectors and of matrices along chosen axes, also as cosine similarity."""
    u, v, x, y = b.input(4), b.input(4), b.input(3, 4), b.input(4, b.pick(2, 5))
    return [
        L.Dot(1)([u, v]),
        L.Dot(-1, normalize=True)([u, v]),
        L.Dot((2, 1), normalize=b.flip())([x, y]),
        L.Dot(b.int(1, 2))([x, x]),
        L.Dot((1, 2))([u, x]),
        L.Dot((1, 1), normalize=b.flip())([y, v]),
    ]


# Normalization


@family("k2zip", "k3h5")
def batch_norm(b, L):
    """BatchNormalization with and without gamma and beta, along several axes, and frozen."""
    x = b.input(3, 4, 2)
    options = [dict(), dict(center=False), dict(scale=False), dict(center=False, scale=False), dict(trainable=False)]
    return [
        L.BatchNormalization(b.pick(-1, -1, 1, 2), epsilon=b.pick(1e-3, 1e-5, 0.1), **option)(x)
        for option in b.mixed(*options)
    ]


@family()
def layer_norm(b, L):
    """LayerNormalization over one axis and several, with and without gamma and beta; in Keras 3, RMS scaling."""
    x = b.input(3, 5, 4)
    options = [
        dict(),
        dict(axis=b.int(1, 2)),
        dict(axis=b.pick([1, 2], [2, 3], [1, 2, 3])),
        dict(center=False),
        dict(scale=False),
    ]
    outputs = [L.LayerNormalization(epsilon=b.pick(1e-3, 1e-6, 0.1), **option)(x) for option in options]
    return outputs + ([L.LayerNormalization(rms_scaling=True)(x), L.RMSNormalization()(x)] if b.v3 else [])


@family()
def group_and_unit_norm(b, L):
    """GroupNormalization from one group to one a channel, and UnitNormalization."""
    x = b.input(b.int(2, 3), 4, 6)
    layers = [
        L.GroupNormalization(groups, epsilon=b.pick(1e-3, 0.1), center=b.flip(), scale=b.flip())
        for groups in (1, 2, 3, -1)
    ]
    return [layer(x) for layer in layers + [L.UnitNormalization(), L.UnitNormalization(b.pick(1, 2, [1, 2]))]]


if __name__ == "__main__":
    main()
