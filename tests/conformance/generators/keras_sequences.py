"""keras: recurrent layers, masks, embeddings and attention."""

from keras_kit import family, main, np

# Recurrent layers


def four_ways(b, kind, *options):
    x = b.input(b.open(3, 7), b.int(2, 4))
    ways = [
        dict(return_sequences=sequences, go_backwards=backwards)
        for sequences in (False, True)
        for backwards in (False, True)
    ]
    return [b.rnn(kind, **way, **option)(x) for way, option in zip(ways, b.mixed(*options))]


@family()
def simple_rnn(b, L):
    """SimpleRNN forwards and backwards, giving the last step or all. A backward sequence stays reversed."""
    return four_ways(b, "SimpleRNN", {}, {}, dict(dropout=0.3), dict(use_bias=False))


@family("k2zip", "k3h5")
def lstm(b, L):
    """LSTM forwards and backwards, giving the last step or all, with either gate activation."""
    return four_ways(
        b,
        "LSTM",
        dict(recurrent_activation="hard_sigmoid"),
        dict(recurrent_dropout=0.3),
        dict(activation="tanh", recurrent_activation="sigmoid", use_bias=True),
        dict(unit_forget_bias=False),
    )


@family("k2json")
def gru(b, L):
    """GRU forwards and backwards, with reset_after and its two rows of biases, and without."""
    return four_ways(
        b,
        "GRU",
        dict(reset_after=True, use_bias=True),
        dict(reset_after=False, use_bias=True),
        dict(reset_after=True),
        dict(reset_after=False),
    )


@family("k2zip", "k3h5")
def rnn_states(b, L):
    """An encoder's returned states start a decoder, and a GRU starts from an input of the model."""
    units = b.int(2, 4)
    question, answer, start = b.input(b.open(3, 6), 3), b.input(b.open(3, 6), 2), b.input(units)
    _, *states = b.rnn("LSTM", units, return_state=True, go_backwards=b.flip())(question)
    decoded = b.rnn("LSTM", units, return_state=True, return_sequences=True)(answer, initial_state=states)
    return [*decoded, *b.rnn("GRU", units, return_state=True, return_sequences=True)(answer, initial_state=start)]


@family()
def rnn_stateful(b, L):
    """A stateful and an unrolled layer with a fixed batch. Each run starts from a state of zeros."""
    b.batch = (b.int(1, 3),) * 2
    b.extra["stateful"] = True
    b.input(b.int(3, 5), 3, batch_size=b.batch[0])
    return b.sequential(b.rnn(stateful=True, return_sequences=True), b.rnn(unroll=True), L.Dense(3))


@family("k2zip")
def stacked_cells(b, L):
    """The RNN layer around one cell and around a stack of cells of different kinds."""
    x = b.input(b.open(3, 6), 3)

    def cells():
        return b.mixed(
            L.LSTMCell(b.int(2, 4), **b.rnn_options()),
            L.SimpleRNNCell(b.int(2, 4)),
            L.GRUCell(b.int(2, 4), reset_after=b.flip(), **b.rnn_options()),
        )

    return [
        L.RNN(cells(), return_sequences=b.flip(), go_backwards=b.flip())(x),
        *L.RNN(cells()[0], return_sequences=True, return_state=True)(x),
    ]


@family("k3h5")
def rnn_masking(b, L):
    """Masking with gaps: a masked step keeps the state and repeats the last output, and the mask passes through
    Dense."""
    x = b.masked(b.open(), 3, value=b.pick(0.0, -1.0))
    sequence, *states = b.rnn("LSTM", return_sequences=True, return_state=True)(x)
    return [
        sequence,
        *states,
        b.rnn("GRU", go_backwards=True, return_sequences=b.flip())(x),
        b.rnn("SimpleRNN")(L.Dense(3)(sequence)),
    ]


@family()
def mask_propagation(b, L):
    """Masks that pass through normalization and merges to an average, and one that a convolution drops."""
    steps = b.open(6, 9)
    x, y = b.masked(steps, 3), b.masked(steps, 3)
    paths = [
        L.LayerNormalization()(L.Dropout(0.2)(x)),
        L.Add()([x, y]),
        L.Concatenate()([x, y]),
        L.Conv1D(2, 3, padding="same")(y),
    ]
    return [L.GlobalAveragePooling1D()(path) for path in paths]


@family("k2zip", "k3h5")
def bidirectional(b, L):
    """Bidirectional with drawn merge modes, and with a backward layer of its own."""
    x = b.input(b.open(3, 6), 3)
    merged = L.Bidirectional(b.rnn(return_sequences=True), b.pick("sum", "mul", "ave"))(x)
    bias = dict(use_bias=b.flip())  # Keras 2 reads half of the weights into each direction.
    own = L.Bidirectional(b.rnn("LSTM", 2, **bias), backward_layer=b.rnn("GRU", 3, go_backwards=True, **bias))
    return [merged, own(merged)]


@family()
def bidirectional_states(b, L):
    """Bidirectional returns the states of both directions, which start another whose directions stay apart."""
    x, kind, units = b.input(b.open(3, 6), 2), b.pick("LSTM", "GRU"), b.int(2, 3)
    last, *states = L.Bidirectional(b.rnn(kind, units, return_state=True))(x)
    apart = L.Bidirectional(b.rnn(kind, units, return_sequences=True), merge_mode=None)
    return [last, *states, *apart(x, initial_state=states)]


@family("k2json", "k3json")
def bidirectional_masked(b, L):
    """A masked embedding under two Bidirectional layers. A bidirectional sequence is zero at masked steps."""
    x = L.Embedding(12, 3, mask_zero=True)(b.tokens(b.open(), 12))
    sequence = L.Bidirectional(b.rnn(return_sequences=True))(x)
    return [sequence, L.Bidirectional(b.rnn(), b.pick("concat", "sum"))(sequence)]


@family("k2zip", "k3h5")
def time_distributed(b, L):
    """TimeDistributed around a convolution, pooling, Flatten and a nested model."""
    b.input(b.open(2, 4), 5, 6, 2)
    head = b.keras.Sequential([L.Dense(4, **b.dense_options()), L.BatchNormalization()])
    layers = [L.Conv2D(2, b.int(2, 3), padding=b.padding()), L.MaxPooling2D(), L.Flatten(), head]
    return b.sequential(*[L.TimeDistributed(layer) for layer in layers])


@family()
def conv_lstm(b, L):
    """ConvLSTM1D and ConvLSTM2D, strided, backwards and with returned states."""
    b.batch = (1, 2)
    line, plane = b.input(b.open(2, 4), 6, 2), b.input(b.open(2, 4), 4, 5, 2)

    def options():
        return dict(strides=b.int(1, 2), padding=b.padding(), go_backwards=b.flip(), **b.rnn_options())

    return [
        L.ConvLSTM1D(3, b.int(2, 3), return_sequences=b.flip(), **options())(line),
        L.ConvLSTM2D(2, b.ints(2, 1, 3), **options())(plane),
        *L.ConvLSTM2D(2, b.ints(2, 2, 3), return_sequences=True, return_state=True, **options())(plane),
    ]


# Embeddings and attention


@family()
def embedding(b, L):
    """Embedding of ids given as integers or floats, averaged with mask_zero and without."""
    size = b.int(8, 20)
    ids = b.tokens(b.open(), size)
    vectors = [L.Embedding(size, b.int(2, 5), mask_zero=masked)(ids) for masked in (False, True)]
    return vectors + [L.GlobalAveragePooling1D()(x) for x in vectors]


@family("k2zip", "k3h5", "k3json")
def multi_head_attention(b, L):
    """MultiHeadAttention as self-attention, and with separate keys, a value size, an output size and scores."""
    length = b.open(3, 6)
    query, value, key = b.input(b.open(3, 6), 4), b.input(length, 3), b.input(length, 5)
    cross = L.MultiHeadAttention(2, b.int(2, 4), b.int(2, 4), output_shape=b.pick(None, (3,)), use_bias=False)
    return [
        L.MultiHeadAttention(b.int(1, 3), b.int(2, 4), dropout=0.1)(query, query),
        *cross(query, value, key, return_attention_scores=True),
    ]


@family()
def multi_head_attention_masks(b, L):
    """MultiHeadAttention under an embedding's mask and a causal mask."""
    x = L.Embedding(10, 4, mask_zero=True)(b.tokens(b.open(), 10, gaps=False))
    y = L.MultiHeadAttention(2, b.int(2, 3))(x, x, use_causal_mask=b.pick(True, True, False))
    return [y, L.GlobalAveragePooling1D()(y)]


@family()
def multi_head_attention_axes(b, L):
    """MultiHeadAttention over the axes of a picture, and with a mask that is an input of the model."""
    steps = b.open(3, 6)
    plane, x = b.input(3, 2, 4), b.input(steps, 3)
    allowed = b.input(
        steps, steps, make=lambda shape: (b.normal(shape) > 0) | np.eye(shape[1], dtype=bool), dtype="bool"
    )
    return [
        L.MultiHeadAttention(2, 2, attention_axes=b.pick(None, (1,), (2,)), use_bias=False)(plane, plane),
        L.MultiHeadAttention(b.int(1, 2), 3, use_bias=False)(query=x, value=x, attention_mask=allowed),
    ]


@family(only=["k3zip"])
def grouped_query_attention(b, L):
    """GroupQueryAttention, whose query heads share keys and values."""
    x, heads = b.input(b.open(3, 6), 4), b.int(1, 2)
    return [L.GroupQueryAttention(b.int(2, 3), 2 * heads, heads, use_bias=b.flip())(x, x, use_causal_mask=b.flip())]


@family()
def attention(b, L):
    """Attention with dot and concat scores, a scale, separate keys, masks, a causal mask and returned scores."""
    length = b.open()
    query, value, key = b.masked(b.open(), 3, gaps=False), b.masked(length, 3), b.input(length, 3)
    return [
        L.Attention()([key, key], use_causal_mask=True),
        L.Attention(use_scale=b.flip(), score_mode="concat")([query, value]),
        *L.Attention(use_scale=True)([query, value, key], return_attention_scores=True),
    ]


@family()
def additive_attention(b, L):
    """AdditiveAttention with and without a scale, masks and returned scores."""
    query, value = b.input(b.open(3, 6), 4), b.masked(b.open(), 4)
    return [
        L.AdditiveAttention(use_scale=False)([query, query], use_causal_mask=b.flip()),
        *L.AdditiveAttention()([query, value], return_attention_scores=True),
    ]


@family()
def einsum_dense(b, L):
    """EinsumDense that splits and joins heads, with an ellipsis, and with biases along chosen axes."""
    x = b.input(b.int(2, 4), 5)
    heads = L.EinsumDense("abc,cde->abde", (None, 2, 3), bias_axes=b.pick("de", "d", "e"))(x)
    return [
        heads,
        L.EinsumDense("abcd,cde->abe", (None, 4), activation="tanh", bias_axes=b.pick(None, "e"))(heads),
        L.EinsumDense("...x,xy->...y", b.int(2, 4), bias_axes="y")(x),
        L.EinsumDense("abc,bd->acd", (5, 3), bias_axes=b.pick("c", "cd"))(x),
    ]


if __name__ == "__main__":
    main()
