"""keras: rarer layers and options, and what the generations do differently with masks and shared layers."""

from keras_kit import WORDS, family, keras, main, np, tf


@family(only=["k2h5", "k2zip", "k3zip"])
def activation_objects(b, L):
    """Layers and functions of TensorFlow given as activations, also inside a recurrent layer."""
    x = b.input(b.open(3, 5), 3)
    outputs = [L.Dense(4, activation=L.LeakyReLU(b.real(0.05, 0.4)))(x), L.Conv1D(2, 2, activation=L.ReLU(0.8))(x)]
    if b.v3:
        return outputs + [L.Activation(name)(x) for name in ("sparsemax", "sparse_sigmoid")]
    outputs += [L.Dense(3, activation=L.PReLU(shared_axes=[1]))(L.Dense(2)(x)), L.LSTM(2, L.LeakyReLU(0.1))(x)]
    return outputs + ([L.Dense(3, activation=tf.nn.softmax)(x)] if b.form == "k2h5" else [])


@family(only=["k3zip"])
def newer_layers(b, L):
    """Adaptive pooling, TernaryDense, ReversibleEmbedding, SpectralNormalization and a Pipeline."""
    plane, ids = b.input(7, 5, 2), b.tokens(5, 9)
    outputs = [L.AdaptiveAveragePooling2D((3, 2))(plane), L.AdaptiveMaxPooling2D((4, 3))(plane)]
    outputs += [L.TernaryDense(3)(plane), L.SpectralNormalization(L.Conv2D(2, 2))(plane)]
    embedding = L.ReversibleEmbedding(9, 3, tie_weights=b.flip(), logit_soft_cap=2.0)
    return outputs + [
        embedding(L.Dense(3)(embedding(ids)), reverse=True),
        L.Dense(2)(L.Pipeline([L.Rescaling(2.0)])(plane)),
    ]


@family(only=["k2h5"])
def locally_connected(b, L):
    """LocallyConnected1D and LocallyConnected2D in both layouts."""
    b.xla = True
    line, plane = b.input(7, 2), b.input(4, 5, 3)
    planes = [
        L.LocallyConnected2D(2, (2, 3), (1, 2), data_format=order) for order in ("channels_last", "channels_first")
    ]
    others = [L.LocallyConnected1D(3, 3, 2, activation="tanh")(line)]
    return others + [layer(plane) for layer in planes]


@family(only=["k3zip"])
def spectrograms(b, L):
    """MelSpectrogram, and STFTSpectrogram in several modes."""
    b.batch = (1, 2)
    sound, channels = b.input(b.open(40, 60)), b.input(b.open(20, 30), 2)
    mels = [
        L.MelSpectrogram(16, 8, length, window, num_mel_bins=4, power_to_db=in_decibels, top_db=25.0)(sound)
        for length, window, in_decibels in ((None, "hann", True), (11, "hamming", False))
    ]
    modes = (("log", False), ("psd", True), ("stft", False))
    return mels + [
        L.STFTSpectrogram(mode, 8, 4, padding=b.padding(), expand_dims=flag)(channels) for mode, flag in modes
    ]


@family()
def resizing_methods(b, L):
    """The other interpolations, a CenterCrop that must enlarge, and RandomCrop, which resizes in Keras 2."""
    b.batch = (1, 2)
    x = b.picture(7, 10)
    methods = ("lanczos3", "lanczos5") if b.v3 else ("area", "lanczos3", "gaussian", "mitchellcubic")
    layers = [L.Resizing(b.int(3, 9), b.int(3, 6), method) for method in methods] + [
        L.CenterCrop(9, 4),
        L.RandomCrop(4, 4),
    ]
    if b.v3:
        layers += [L.Resizing(3, 4, antialias=True), L.Resizing(5, 4, pad_to_aspect_ratio=True, fill_value=7.0)]
        layers += [L.AutoContrast()]
    return [layer(x) for layer in layers]


@family()
def category_options(b, L):
    """HashedCrossing, one-hot lookups, inverted lookups, and text that is not split."""
    known = b.mixed(*WORDS[:-1])[:8]
    word = b.input(1, make=lambda shape: b.rng.choice([word.encode() for word in WORDS], shape), dtype="string")
    words = b.input(4, make=lambda shape: b.rng.choice([word.encode() for word in WORDS], shape), dtype="string")
    number = b.input(1, make=lambda shape: b.rng.randint(-9, 99, shape), dtype="int64")
    ids = b.input(6, make=lambda shape: b.rng.randint(0, 12, shape), dtype="int64")
    return [
        L.HashedCrossing(b.int(50, 99))((word, number)),
        L.HashedCrossing(5, output_mode="one_hot")((number, word)),
        L.StringLookup(vocabulary=known, output_mode="one_hot")(word),
        L.StringLookup(vocabulary=known, mask_token="", invert=True)(ids),
        L.IntegerLookup(vocabulary=[5, 30, 11], invert=True)(ids),
        L.TextVectorization(vocabulary=known, split=None, output_sequence_length=5)(words),
        L.CategoryEncoding(12, "one_hot")(number * 0 + ids[:, :1]),
    ]


@family()
def merged_masks(b, L):
    """Masked inputs of Multiply and Maximum, and merges of a masked input with a plain one."""
    steps = b.open(6, 9)
    x, y, plain = b.masked(steps, 3), b.masked(steps, 3), b.input(steps, 3)
    merged = [L.Multiply()([x, y]), L.Maximum()([x, y]), L.Minimum()([x, plain]), L.Add()([x, plain])]
    merged += [L.Concatenate(1)([x, y]), L.TimeDistributed(L.Dense(2))(x)]
    return merged[:3] + [L.GlobalAveragePooling1D()(value) for value in merged[2:]]


@family()
def masks_and_states(b, L):
    """A masked sequence with initial states, a mask that is an argument, and a mask through a nested model."""
    steps = b.open()
    x, start = b.masked(steps, 3), b.input(2)
    given = b.input(steps, make=lambda shape: b.mask(*shape, True), dtype="bool")
    inner = b.keras.Sequential([L.Dense(3), L.LSTM(2, return_sequences=True)])
    return [
        L.GRU(2, return_sequences=True)(x, initial_state=start),
        L.LSTM(2, return_sequences=True, zero_output_for_mask=True)(L.Dense(3)(x), mask=given),
        L.SimpleRNN(2)(inner(x)),
    ]


@family()
def transformer_block(b, L):
    """A masked embedding, attention with dropout and a residual sum. Keras 3's attention drops its input's mask."""
    x = L.Embedding(10, 4, mask_zero=True)(b.tokens(b.open(), 10, gaps=False))
    newer = dict(use_gate=True, sliding_window=3) if b.v3 else {}
    attended = L.MultiHeadAttention(2, 2, dropout=0.1, **newer)(x, x)
    return [attended, L.GlobalAveragePooling1D()(L.LayerNormalization()(L.Add()([x, attended])))]


@family(only=["k2h5"])
def rnn_layouts(b, L):
    """Time-major layers, a channels-first ConvLSTM2D, and ConvLSTM3D."""
    b.xla = True
    b.batch = (2, 3)
    x, plane, volume = b.input(3, 2), b.input(3, 2, 4, 3), b.input(2, 3, 3, 3, 1)
    first = dict(data_format="channels_first", return_sequences=True, return_state=True)
    both = L.Bidirectional(L.GRU(2, time_major=True, return_sequences=True))
    return [L.LSTM(2, time_major=True)(x), both(x), *L.ConvLSTM2D(3, 2, **first)(plane), L.ConvLSTM3D(1, 2)(volume)]


@family("k2zip", "k3h5")
def shared_between_models(b, L):
    """A layer that two nested models share, and one that is also called outside them."""
    shared, norm = L.Dense(3, activation="tanh"), L.BatchNormalization()

    def tower(*layers):
        x = start = b.keras.Input((3,))
        for layer in layers:
            x = layer(x)
        return b.keras.Model(start, x)

    b.reloads = b.form.endswith("h5")
    x = tower(shared, norm, L.Dense(3))(b.input(3))
    return [L.Dense(2)(norm(tower(L.Dense(3), shared, L.Dense(3))(x)))]


@family("k2zip", "k3h5")
def partly_frozen(b, L):
    """Models nested three deep, of which some layers were thawed after the whole had been frozen."""

    def block():
        return b.keras.Sequential([b.keras.Input((3,)), L.Dense(3), L.BatchNormalization(), L.Dense(3)])

    start = b.keras.Input((3,))
    first, second = block(), block()
    base = b.keras.Model(start, second(L.BatchNormalization()(first(start))))
    b.reloads = b.form != "k2h5"
    first.trainable = False
    first.layers[-1].trainable = True
    second.layers[0].trainable = False
    return [L.Dense(2)(base(b.input(3)))]


@family("k3h5")
def nested_outputs(b, L):
    """A nested model whose second call gives the output, and one that takes and gives dictionaries."""
    left, right = b.keras.Input((3,)), b.keras.Input((3,))
    results = {"sum": L.Dense(3)(L.Add()([left, right])), "gap": L.Subtract()([left, right])}
    named = b.keras.Model({"z": left, "a": right}, results)({"a": b.input(3), "z": b.input(3)})
    start = b.keras.Input((3,))
    inner = b.keras.Model(start, L.Dense(3, activation="tanh")(start))
    return [inner(inner(named["gap"])), L.Dense(2)(named["sum"])]


@family()
def training_argument(b, L):
    """Batch norm called with training=True, as image translation networks do, uses the batch's statistics."""
    return [L.BatchNormalization()(L.Conv2D(2, 2)(b.input(4, 4, 2)), training=True)]


@family()
def double_precision(b, L):
    """Layers that compute in float64, before one that does not."""
    x = b.input(b.open(), 3, dtype="float64")
    wide = L.Dense(3, activation="tanh", dtype="float64")(L.GRU(3, dtype="float64")(x))
    return [wide, L.Dense(2)(wide)]


@family(only=["k3zip"])
def application_layers(b, L):
    """The custom layers of ConvNeXt and Inception-ResNet, and Normalization over two axes with given statistics."""
    from keras.src.applications import convnext, inception_resnet_v2

    x = b.input(2, 3)
    scaled = convnext.StochasticDepth(0.2)(convnext.LayerScale(0.1, 3)(x))
    given = keras.layers.Normalization((1, 2), np.arange(6.0).reshape(2, 3).tolist(), [[1, 2, 3], [4, 5, 6]])
    return [inception_resnet_v2.CustomScaleLayer(0.17)([x, scaled]), given(x)]


@family(only=["k2zip", "k3zip"])
def shared_with_wrappers(b, L):
    """Layers that wrappers share, with others of their class after them."""
    b.reloads = False
    first, second, cell = L.Dense(3), L.Dense(3), L.GRUCell(3)
    x = L.TimeDistributed(first)(L.TimeDistributed(first)(b.input(2, 3)))
    x = L.Dense(3)(L.TimeDistributed(second)(second(x)))
    return [L.RNN(cell)(L.RNN(cell, return_sequences=True)(x))]


@family(only=["k3zip"])
def sequential_of_lists(b, L):
    """Layers in a Sequential that give several results."""
    x, inner = b.input(3, 2), b.keras.Input((3, 2))
    both = L.Bidirectional(L.GRU(2, return_sequences=True), merge_mode=None)
    chain = b.keras.Sequential([inner, both, L.Add(), L.LSTM(2, return_state=True)])
    return [L.Concatenate()(list(chain(x)))]


@family(only=["k2h5"])
def sequential_with_gaps(b, L):
    """An InputLayer that is called, another in the middle of a Sequential, and an empty Sequential."""
    b.reloads = False
    chain = b.keras.Sequential([L.Dense(3), L.InputLayer((3,)), b.keras.Sequential([]), L.Dense(2)])
    return [chain(L.InputLayer((4,))(b.input(4)))]


@family()
def constant_initializer(b, L):
    """An embedding whose initializer spells out a matrix."""
    b.reloads = False
    b.tokens(5, 6)
    return b.sequential(L.Embedding(6, 2, embeddings_initializer=b.keras.initializers.Constant(b.normal((6, 2)))))


if __name__ == "__main__":
    main()
