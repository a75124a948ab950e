"""keras: preprocessing layers, and the structure of models."""

from keras_kit import WORDS, family, keras, main, np, tf

# Preprocessing


@family()
def image_preprocessing(b, L):
    """Rescaling, Resizing by three methods and with a crop to the aspect ratio, and CenterCrop."""
    b.batch = (1, 2)
    x = b.picture(b.open(6, 9), b.open(10, 13))
    layers = [L.Resizing(b.int(3, 10), b.int(3, 7), method) for method in ("bilinear", "nearest", "bicubic")]
    layers += [L.Resizing(4, b.int(3, 5), crop_to_aspect_ratio=True), L.CenterCrop(b.int(3, 5), b.int(4, 7))]
    by_channel = L.Rescaling([b.real(0.5, 2) for _ in range(3)], b.real(-1, 1))
    scaled = L.Rescaling(*b.pick((1 / 255, 0), (1 / 127.5, -1)))(x)
    return [layer(scaled) for layer in layers] + [by_channel(layers[-1].output)]


@family("k2zip")
def feature_normalization(b, L):
    """Normalization with adapted statistics, which are weights, and with given ones, which are in the config."""
    x, data = b.input(2, 4), b.normal((20, 2, 4), 2) + b.normal((4,))
    given = dict(mean=[b.real(-1, 1) for _ in range(4)], variance=[b.real(0.2, 3) for _ in range(4)])
    return [
        b.adapt(L.Normalization(), data)(x),
        b.adapt(L.Normalization(b.pick(None, 1, (1, 2))), data)(x),
        L.Normalization(**given)(x),
        L.Normalization(invert=True, **given)(x),
    ]


@family()
def augmentation(b, L):
    """A nested model of random augmentation layers, which change nothing at inference."""
    b.picture(6, 7)
    idle = b.mixed(
        L.RandomFlip(),
        L.RandomRotation(0.2),
        L.RandomZoom(0.2),
        L.RandomTranslation(0.1, 0.2),
        L.RandomContrast(0.3),
        L.RandomBrightness(0.2),
    )
    return b.sequential(b.keras.Sequential(idle), L.Rescaling(1 / 255), L.Conv2D(2, 3, b.int(1, 2), b.padding()))


@family("k2zip")
def text_vectorization(b, L):
    """Sentences become token ids, padded to the longest or to a set length, and go on to a masked embedding."""
    x, known = b.text(), b.mixed(*WORDS)[:12]
    fixed = b.with_vocabulary(L.TextVectorization, known, b.sentences(6), max_tokens=14, output_sequence_length=5)(x)
    standardize = b.pick("lower", "strip_punctuation", None)
    ragged = b.with_vocabulary(L.TextVectorization, known, b.sentences(6), standardize=standardize)(x)
    letters = b.with_vocabulary(L.TextVectorization, list("aeodrt "), ["a red tree"], split="character")(x)
    return [fixed, ragged, letters, L.GlobalAveragePooling1D()(L.Embedding(14, 3, mask_zero=True)(fixed))]


@family()
def text_counts(b, L):
    """TextVectorization as a bag of words: multi-hot, counts with bigrams, and TF-IDF."""
    x, known = b.text(), b.mixed(*WORDS)[:12]
    pairs = ["%s %s" % (first, second) for first in WORDS[:9] for second in WORDS[:9]]
    return [
        b.with_vocabulary(L.TextVectorization, vocabulary, b.sentences(8), **options)(x)
        for vocabulary, options in (
            (known, dict(output_mode="multi_hot", max_tokens=24, pad_to_max_tokens=b.flip())),
            (known + pairs, dict(output_mode="count", ngrams=2)),
            (known, dict(output_mode="tf_idf")),
        )
    ]


def lookups(b, kind, x, known, mask_token):
    data = [b.pick(*known) for _ in range(40)]
    return [
        b.with_vocabulary(kind, known, data, **options)(x)
        for options in (
            dict(),
            dict(mask_token=mask_token, num_oov_indices=b.int(2, 3)),
            dict(output_mode=b.pick("multi_hot", "count"), num_oov_indices=b.int(1, 2)),
        )
    ]


@family("k2zip")
def string_lookup(b, L):
    """StringLookup with a mask token, unknown words hashed over several slots, and an encoded output."""
    words = [word.encode() for word in WORDS + ["", ""]]
    x = b.input(b.int(5, 7), make=lambda shape: b.rng.choice(words, shape), dtype="string")
    return lookups(b, L.StringLookup, x, b.mixed(*WORDS)[:10], "")


@family("k2zip")
def integer_lookup(b, L):
    """IntegerLookup with a mask token, unknown numbers spread over several slots, and an encoded output."""
    x = b.input(b.int(5, 7), make=lambda shape: 7 * b.rng.randint(-3, 12, shape), dtype="int64")
    return lookups(b, L.IntegerLookup, x, b.mixed(*range(7, 80, 7))[:7], 0)


@family()
def hashing(b, L):
    """Hashing of strings and integers: FarmHash, SipHash where there is a salt, and a mask value."""
    words = b.input(6, make=lambda shape: b.rng.choice([word.encode() for word in WORDS], shape), dtype="string")
    numbers = b.input(5, make=lambda shape: b.rng.randint(-20, 2000, shape), dtype="int64")
    return [
        L.Hashing(b.int(5, 50))(words),
        L.Hashing(b.int(5, 50), mask_value=b.pick(*WORDS[:9]))(words),
        L.Hashing(b.int(5, 50), salt=b.pick(b.int(1, 999), list(b.ints(2, 1, 999))))(words),
        L.Hashing(b.int(5, 50))(numbers),
        L.Hashing(8, output_mode=b.pick("multi_hot", "count"))(numbers),
    ]


@family()
def discretization(b, L):
    """Discretization with given and adapted boundaries. A value on a boundary falls in the upper bin."""
    x = b.input(b.int(5, 8), make=lambda shape: np.round(b.normal(shape, 4)) / 4)
    edges = sorted(b.mixed(-1.0, -0.5, -0.25, 0.0, 0.25, 0.5, 1.0)[:4])
    return [
        L.Discretization(edges)(x),
        L.Discretization(edges, output_mode=b.pick("multi_hot", "count"))(x),
        b.adapt(L.Discretization(num_bins=b.int(3, 6)), b.normal((60, 1)))(x),
    ]


@family()
def category_encoding(b, L):
    """CategoryEncoding as one-hot, multi-hot and counts."""
    size = b.int(6, 9)
    one, many = (
        b.input(width, make=lambda shape: b.rng.randint(0, size, shape), dtype=b.pick("int32", "int64"))
        for width in (1, 5)
    )
    return [L.CategoryEncoding(size, mode)(x) for mode, x in (("one_hot", one), ("multi_hot", many), ("count", many))]


# The structure of models


@family("k2zip", "k2json", "k3h5", "k3json")
def shared_layers(b, L):
    """Layers that are called several times, one of them on its own result."""
    left, right = b.input(4), b.input(4)
    twin, norm = L.Dense(4, activation="tanh"), L.BatchNormalization()
    first, second = norm(twin(left)), norm(twin(L.Dense(4)(right)))
    return [L.Subtract()([first, second]), L.Concatenate()(b.mixed(twin(twin(first)), second))]


@family("k2zip", "k2json", "k3h5", "k3json")
def nested_models(b, L):
    """A nested functional model with two results, called twice. Its batch norm comes before other weights."""
    start = b.keras.Input((3,))
    hidden = L.BatchNormalization()(L.Dense(4, trainable=b.flip())(start))
    inner = b.keras.Model(start, [L.Dense(3, activation="tanh")(hidden), L.Activation("sigmoid")(hidden)])
    again, gate = inner(b.input(3))
    return [L.Concatenate()([gate, *inner(again)])]


@family("k2zip", "k3h5")
def nested_frozen(b, L):
    """Transfer learning: a frozen base with batch norm, called with training=False, and a Sequential head."""
    start = b.keras.Input((None, None, 2))
    base = b.keras.Model(start, L.Conv2D(3, 1)(L.BatchNormalization()(L.Conv2D(3, 3, use_bias=b.flip())(start))))
    base.trainable = False
    head = b.keras.Sequential([L.GlobalAveragePooling2D(), L.Dense(b.int(2, 4))])
    return [head(base(b.image(channels=2), training=False))]


@family("k2zip", "k3h5")
def named_ends(b, L):
    """Inputs and outputs given as dictionaries, and layers whose names suggest another order than they have."""
    tensors = {name: b.input(3, name=name) for name in b.mixed("price", "age", "weight")}
    x = L.Concatenate()(b.mixed(*tensors.values()))
    for name in b.mixed("dense_2", "dense", "dense_10"):
        x = L.Dense(9, activation="tanh", name=name)(x)
    return b.keras.Model(tensors, {name: L.Dense(2, name=name)(x) for name in b.mixed("rank", "cost")})


@family("k2zip", "k3h5")
def with_optimizer(b, L):
    """A Sequential saved in the middle of training, so the file also holds the optimizer's state."""
    b.input(6, 6, 1)
    model = b.sequential(L.Conv2D(2, 3, b.int(1, 2), activation="relu"), L.Flatten(), L.Dense(3, activation="softmax"))
    model.compile(b.pick("adam", "rmsprop"), "sparse_categorical_crossentropy", metrics=["accuracy"], run_eagerly=True)
    model.train_on_batch(b.normal((4, 6, 6, 1)), b.rng.randint(0, 3, 4))
    return model


@family("k2zip")
def operators(b, L):
    """Python operators and slices on symbolic tensors, with constants on either side."""
    steps = b.int(4, 6)
    x, y = b.input(steps, 4), b.input(steps, 4)
    return [
        (x + y) * b.real(0.5, 2),
        b.real(1, 2) - x / (abs(y) + 1),
        -(x**2),
        x * b.normal((4,)),
        x[:, b.pick(0, -1)],
        y[:, b.int(0, 1) :: 2, :-1],
        x[:, None] if b.form == "k2zip" else x[..., None],
    ]  # That format cannot store an ellipsis.


@family()
def tensor_functions(b, L):
    """Functions of TensorFlow or keras.ops on symbolic tensors: reductions, elementwise functions and a product."""
    x, axis, keep = b.input(b.open(2, 5), 4), b.pick(1, 2, -1), b.flip()
    if b.v3:
        f = keras.ops
        mean, total, largest, clip, softmax, transpose = f.mean, f.sum, f.max, f.clip, f.softmax, f.transpose
    else:
        f = tf
        mean, total, largest, clip = tf.reduce_mean, tf.reduce_sum, tf.reduce_max, tf.clip_by_value
        softmax, transpose = tf.nn.softmax, tf.transpose
    return [
        mean(x, axis=axis, keepdims=keep),
        f.sqrt(total(f.square(x), axis=-1)),
        largest(f.exp(x), axis=1),
        clip(x, b.real(-1, 0), b.real(0.2, 1)),
        softmax(f.matmul(x, transpose(x, [0, 2, 1])), axis=axis),
        f.where(x > 0, f.sin(x), f.tanh(x)),
    ]


@family()
def shape_functions(b, L):
    """Functions of TensorFlow or keras.ops that split, join, reshape, pad and cast symbolic tensors."""
    f, join = (keras.ops, keras.ops.concatenate) if b.v3 else (tf, tf.concat)
    x = b.input(b.int(2, 4), 6)
    first, second = f.split(x, 2, axis=-1)
    return [
        second,
        join([second, first], axis=b.int(1, 2)),
        f.stack([first, second], axis=b.int(1, 3)),
        f.reshape(x, [-1, 2, x.shape[1] * 3]),
        f.squeeze(f.expand_dims(first, 1), axis=1),
        f.pad(first, [[0, 0], [b.int(0, 2), 1], [0, b.int(0, 1)]]),
        f.cast(f.argmax(x, axis=-1), "float32"),
    ]


if __name__ == "__main__":
    main()
