"""ops: TensorFlow 1 control flow, recurrent networks, checkpoints and SavedModels. Run with TensorFlow 1.14."""

import functools

from common import declared, graph_case, main, np, run_session, shuffled, tf

import keras

layers, cells = tf.layers, tf.nn.rnn_cell


def count(g, name, *values):
    return g.given(name, *map(np.int32, values))


def keras_input(g, shape):
    g.oracle += " with Keras " + keras.__version__
    return g.feed(keras.Input(batch_shape=[None] + declared(shape)[1:], name="input"), *g.values(shape, g.normal))


# Switch and Merge


@graph_case
def tf1_cond(g):
    """tf.cond with two results, branches of different shape, and a branch that is a constant."""
    x, flag = g.input([(2, 3), 4], "x"), g.given("flag", True, False)
    weights = tf.constant(g.kernel(4, 5))
    g.out(result=tf.cond(flag, lambda: [tf.matmul(x, weights), tf.constant(g.normal([3]))], lambda: [tf.tanh(x), x[0]]))


@graph_case
def tf1_cond_nested(g):
    """tf.case over three branches, chosen by the data; Merge's second output tells which input arrived."""
    x, mode = g.input(g.distinct(2), "x"), count(g, "mode", *g.mixed(0, 1, 2))
    g.out(
        y=tf.case(
            [(tf.equal(mode, 0), lambda: x * g.real(2, 3)), (mode < 2, lambda: tf.sin(x))], lambda: tf.transpose(x)
        )
    )
    g.fetch([op for op in tf.get_default_graph().get_operations() if op.type == "Merge"][-1].outputs[1])


@graph_case
def tf1_cond_untaken_branch_fails(g):
    """Each branch would fail on the other run's input, so a dead branch must not run; nor may a guarded Assert."""
    x = g.given("x", g.normal([g.pick(2, 4), 4]), g.normal([g.pick(3, 5), 3]))
    with tf.control_dependencies([tf.Assert(tf.size(x) > 0, ["x is empty", x])]):
        wide = tf.equal(tf.shape(x)[1], 4)
    g.out(y=tf.cond(wide, lambda: tf.reshape(x, [-1, 8]), lambda: tf.matmul(x, g.kernel(3, 2))))


@graph_case
def tf1_keras_learning_phase(g):
    """Keras BatchNormalization and Dropout frozen with their switches; keras_learning_phase defaults to false."""
    x = keras.layers.Conv2D(5, g.mixed(2, 3))(keras_input(g, g.image()))
    x = keras.layers.Dropout(0.3)(keras.layers.Activation("relu")(keras.layers.BatchNormalization()(x)))
    x = keras.layers.BatchNormalization()(keras.layers.GlobalMaxPooling2D()(x))
    g.fetch(keras.layers.Dense(4, activation="softmax")(x))
    g.feed(keras.backend.learning_phase(), None, np.asarray(False))
    g.required = ["Switch", "PlaceholderWithDefault", "RandomUniform"]


@graph_case
def tf1_batch_norm_training_flag(g):
    """A fused batch norm under a fed training flag, run both ways."""
    training = g.given("is_training", False, True)
    g.out(y=layers.batch_normalization(layers.conv2d(g.input(g.image()), 5, g.mixed(2, 3)), training=training))


# Loops


@graph_case
def tf1_while(g):
    """A counted loop with constants and a captured tensor, run for several, zero and one iterations."""
    x, steps = g.input([2, 4], "x"), count(g, "steps", g.int(12, 40), 0, 1)
    weights = tf.constant(g.kernel(4, 4) / 2)
    g.out(
        result=tf.while_loop(
            lambda i, y: i < steps, lambda i, y: (i + 1, tf.tanh(tf.matmul(y, weights)) + x), (0, x * 2)
        )
    )


@graph_case
def tf1_while_nested(g):
    """A loop in a loop whose length depends on the outer counter, with the nodes stored in random order."""
    x, steps = g.input([(3, 5)], "x"), count(g, "steps", g.int(2, 3), g.int(4, 6))

    def outer(i, y):
        _, y = tf.while_loop(lambda j, z: j < i, lambda j, z: (j + 1, tf.sin(z) + tf.cast(j, tf.float32) * x), (0, y))
        return i + 1, y * 0.5 + x

    g.out(y=tf.while_loop(lambda i, y: i < steps, outer, (0, x))[1])
    g.edits.append(shuffled(g))


@graph_case
def tf1_while_with_cond(g):
    """A cond in a loop that the data ends, with a loop variable that grows; the whole loop sits in a cond."""
    start, flag = count(g, "start", g.pick(6, 7, 9), g.pick(11, 15), 5), g.given("flag", True, True, False)

    def step(n, trail):
        n = tf.cond(tf.equal(n % 2, 0), lambda: n // 2, lambda: 3 * n + 1)
        return n, tf.concat([trail, [n]], 0)

    shapes = (tf.TensorShape([]), tf.TensorShape([None]))
    g.out(
        trail=tf.cond(
            flag,
            lambda: tf.while_loop(lambda n, _: n > 1, step, (start, start[None]), shapes)[1],
            lambda: tf.range(start),
        )
    )


@graph_case
def tf1_map_fn(g):
    """map_fn over images, with a resize in its body and two results, through TensorArrays."""
    x, size = g.input([(3, 1)] + g.image(4, 7, 2)[1:]), g.distinct(2, 3, 6)
    g.out(
        result=tf.map_fn(
            lambda image: (tf.image.resize_images(image, size), tf.argmax(image[0])), x, (tf.float32, tf.int64)
        )
    )
    g.required = ["TensorArrayV3"]


@graph_case
def tf1_scan_and_fold(g):
    """scan forwards and backwards, and foldl."""
    x = g.input([(4, 7), 3])

    def step(state, row):
        return tf.tanh(state * 0.7 + row)

    g.out(scan=tf.scan(step, x), reverse=tf.scan(step, x, g.normal([3]), reverse=True), fold=tf.foldl(step, x))


@graph_case
def tf1_tensor_array(g):
    """TensorArrays that grow, are split and concatenated, scattered and gathered, and read where unwritten (zeros)."""
    x, steps = g.input([(6, 8), 3], "x"), count(g, "steps", g.int(2, 3), g.int(4, 5))
    growing = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)
    growing = tf.while_loop(lambda i, _: i < steps, lambda i, array: (i + 1, array.write(i, x[: i + 1])), (0, growing))[
        1
    ]
    pieces = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [2, tf.shape(x)[0] - 2])
    sparse = tf.TensorArray(tf.float32, 5, clear_after_read=False).scatter(g.mixed(0, 2, 3), x[:3])
    g.out(joined=growing.concat(), size=growing.size(), piece=pieces.read(1), gathered=sparse.gather([3, 1, 0, 3]))


# Recurrent networks


def sequences(g):
    x = g.input([(3, 2), (5, 7), 4])
    return x, g.given("lengths", np.int32(g.mixed(5, 2, 0)), np.int32(g.mixed(g.int(4, 6), 3)))


@graph_case
def tf1_dynamic_rnn_lstm(g):
    """dynamic_rnn over an LSTMCell with peepholes and a projection."""
    outputs, state = tf.nn.dynamic_rnn(
        cells.LSTMCell(5, use_peepholes=True, num_proj=3), sequences(g)[0], dtype=tf.float32
    )
    g.out(outputs=outputs, state=state)


@graph_case
def tf1_dynamic_rnn_stacked(g):
    """dynamic_rnn over a GRUCell and a BasicRNNCell, with sequence lengths."""
    stack = cells.MultiRNNCell([cells.GRUCell(g.int(5, 6)), cells.BasicRNNCell(3)])
    outputs, state = tf.nn.dynamic_rnn(stack, *sequences(g), dtype=tf.float32)
    g.out(outputs=outputs, state=state)


@graph_case
def tf1_bidirectional_rnn(g):
    """bidirectional_dynamic_rnn with sequence lengths, one of them zero."""
    outputs, states = tf.nn.bidirectional_dynamic_rnn(
        cells.BasicLSTMCell(3), cells.BasicLSTMCell(g.int(5, 6)), *sequences(g), dtype=tf.float32
    )
    g.out(outputs=tf.concat(outputs, 2), states=states)
    g.required = ["ReverseSequence"]


@graph_case
def tf1_static_rnn_block_cells(g):
    """static_rnn unrolled over contrib's LSTMBlockCell and GRUBlockCellV2."""
    stack = cells.MultiRNNCell([tf.contrib.rnn.LSTMBlockCell(5), tf.contrib.rnn.GRUBlockCellV2(3)])
    outputs, _ = tf.nn.static_rnn(stack, tf.unstack(g.input([(1, 2), g.int(3, 4), 6]), axis=1), dtype=tf.float32)
    g.out(outputs=tf.stack(outputs, 1))
    g.required = ["LSTMBlockCell", "GRUBlockCell"]


@graph_case
def tf1_keras_lstm_masked(g):
    """Keras 2.2 Embedding with mask_zero, a bidirectional LSTM (hard sigmoid gates) and a GRU."""
    g.oracle += " with Keras " + keras.__version__
    tokens = g.feed(
        keras.Input([None], dtype="int32", name="tokens"), *g.values([(3, 2), (5, 7)], lambda size: g.ints(size, 0, 4))
    )
    x = keras.layers.Embedding(5, 4, mask_zero=True)(tokens)
    g.fetch(keras.layers.GRU(g.int(4, 5))(keras.layers.Bidirectional(keras.layers.LSTM(3, return_sequences=True))(x)))


@graph_case
def tf1_attention_beam_search(g):
    """contrib's seq2seq: a beam search over an LSTM with attention, ended by GatherTree."""
    seq2seq, beams = tf.contrib.seq2seq, 3
    memory = g.input([(2, 3), (5, 7), 4], "memory")
    count = tf.shape(memory)[0]
    attention = seq2seq.BahdanauAttention(6, seq2seq.tile_batch(memory, beams))
    cell = seq2seq.AttentionWrapper(cells.LSTMCell(6), attention, attention_layer_size=6)
    start = cell.zero_state(count * beams, tf.float32)
    embedding = tf.get_variable("embedding", [6, 4])
    search = seq2seq.BeamSearchDecoder(cell, embedding, tf.fill([count], 1), 2, start, beams, layers.Dense(6))
    found, _, _ = seq2seq.dynamic_decode(search, maximum_iterations=g.int(5, 7))
    g.out(tokens=found.predicted_ids, scores=found.beam_search_decoder_output.scores)
    g.required = ["GatherTree"]


# Whole files


def classifier(g):
    shape = [(2, 3)] + g.fixed_image(6, 9)[1:]
    x = layers.conv2d(g.input(shape), 5, g.mixed(2, 3), g.mixed(1, 2), "same")
    x = layers.batch_normalization(x)
    features = layers.flatten(layers.max_pooling2d(tf.nn.relu(x), 2, 2))
    return features, layers.dense(features, 4)


def training_part(logits):
    labels = tf.placeholder(tf.int64, [None], "labels")
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits), name="loss")
    tf.summary.scalar("summary", loss)
    return loss


@graph_case
def tf1_training_part_attached(g):
    """A frozen graph that still holds its loss, gradients, summary and input queue, none of them needed or fed.
    Dropout stays in the path, with keep_prob fed as 1."""
    features, _ = classifier(g)
    logits = layers.dense(tf.nn.dropout(features, keep_prob=g.given("keep_prob", np.float32(1))), 3)
    g.out(scores=tf.nn.softmax(logits))
    gradients = tf.gradients(training_part(logits), tf.trainable_variables())
    g.keep = [gradient.name for gradient in gradients if gradient is not None]
    g.keep += [tf.summary.merge_all().name, tf.FIFOQueue(4, tf.float32).dequeue().name]
    g.required = ["RandomUniform", "Conv2DBackpropFilter", "ScalarSummary"]


@graph_case
def tf1_quantization_aware(g):
    """A network after contrib's create_eval_graph: FakeQuantWithMinMaxVars around weights and activations."""
    shape = g.image()
    y = tf.contrib.layers.conv2d(
        g.input(shape, scale=2),
        5,
        g.mixed(2, 3),
        activation_fn=tf.nn.relu6,
        normalizer_fn=tf.contrib.layers.batch_norm,
        normalizer_params=dict(is_training=False),
    )
    g.out(y=y)
    tf.contrib.quantize.create_eval_graph()
    usual = g.weight
    ranges = {"min:0": (-1.5, -1), "max:0": (1.5, 3)}
    g.weight = lambda name, shape: g.uniform(shape, *ranges[name[-5:]]) if name[-5:] in ranges else usual(name, shape)
    g.jitter = 1e-5
    g.required = ["FakeQuantWithMinMaxVars"]


@graph_case
def tf1_old_batch_norm_op(g):
    """BatchNormWithGlobalNormalization, legal up to GraphDef version 8, as in the 2015 Inception graph."""
    x = layers.conv2d(g.input(g.image()), 5, g.mixed(2, 3), use_bias=False)
    gamma, beta, mean, variance = map(tf.constant, g.statistics(5))
    for name in ("scaled", "unscaled"):
        g.fetch(tf.identity_n([x, mean, variance, beta, gamma], name)[0])

    def edit(graph_def):
        """Python cannot build the op any more, so it replaces stand-ins."""
        graph_def.ClearField("versions")
        for node in graph_def.node:
            if node.op == "IdentityN":
                node.op = "BatchNormWithGlobalNormalization"
                node.attr["T"].type = tf.float32.as_datatype_enum
                node.attr["variance_epsilon"].f = g.real(0.001, 0.1)
                node.attr["scale_after_normalization"].b = node.name == "scaled"

    g.edits.append(edit)


def save_checkpoint(g, folder, **options):
    tf.train.Saver(**options).save(g.session, str(folder / "model.ckpt"), write_state=False)
    g.extra["checkpoint"] = "model.ckpt"
    return "model.ckpt.meta", run_session(g.session, g.inputs(), g.fetches)


@graph_case
def tf1_checkpoint(g):
    """A .meta file with reference variables and an Adam optimiser, and its checkpoint."""
    _, logits = classifier(g)
    g.out(scores=tf.nn.softmax(logits))
    tf.train.AdamOptimizer().minimize(training_part(logits), tf.train.get_or_create_global_step())
    g.save = save_checkpoint


@graph_case
def tf1_checkpoint_resource_renamed(g):
    """A .meta file with resource variables whose checkpoint keys differ from their node names; the Saver maps them."""
    with tf.variable_scope("net", use_resource=True):
        g.out(logits=classifier(g)[1])
    g.save = functools.partial(
        save_checkpoint, var_list={"saved/%d" % k: v for k, v in enumerate(tf.global_variables())}
    )


@graph_case
def tf1_checkpoint_partitioned(g):
    """A .meta file with an embedding split over three variables, stored as slices of one tensor."""
    table = tf.get_variable("table", [g.int(10, 14), 4], partitioner=tf.fixed_size_partitioner(3))
    g.out(vectors=tf.nn.embedding_lookup(table, g.whole(g.shape(2, 3, 6), 0, 9, "ids"), partition_strategy="div"))
    g.save = save_checkpoint


def signature_runs(g, name, inputs, outputs):
    g.extra["signature"] = name
    runs = run_session(g.session, g.inputs(), [tensor.name for tensor in outputs.values()])
    return [
        (
            {key: feeds[tensor.name] for key, tensor in inputs.items()},
            {key: results[tensor.name] for key, tensor in outputs.items()},
        )
        for feeds, results in runs
    ]


@graph_case
def tf1_saved_model_simple(g):
    """A SavedModel from simple_save, whose signature keys differ from the tensor names."""
    _, logits = classifier(g)
    inputs = dict(images=tf.get_default_graph().get_tensor_by_name("input:0"))
    outputs = dict(scores=tf.nn.softmax(logits), classes=tf.nn.top_k(logits, 3).indices)

    def save(g, folder):
        tf.saved_model.simple_save(g.session, str(folder / "saved_model"), inputs, outputs)
        return "saved_model", signature_runs(g, "serving_default", inputs, outputs)

    g.save = save


@graph_case
def tf1_saved_model_sharded(g):
    """A SavedModel whose variables lie in two data files, because they were saved from two devices."""
    x = g.input([(2, 3), 4])
    with tf.device("/cpu:0"):
        hidden = layers.dense(x, g.int(5, 8), tf.tanh)
    with tf.device("/cpu:1"):
        outputs = dict(y=layers.dense(hidden, 3))

    def save(g, folder):
        tf.saved_model.simple_save(g.session, str(folder / "saved_model"), dict(x=x), outputs)
        assert len(list(folder.glob("saved_model/variables/*.data-*"))) == 2
        return "saved_model", signature_runs(g, "serving_default", dict(x=x), outputs)

    g.save = save


@graph_case
def tf1_saved_model_two_graphs(g):
    """A SavedModel in text form, with a graph tagged train before the one tagged serve, which has two signatures."""
    x = g.input([(2, 3), 4])
    hidden = layers.dense(x, g.int(5, 7), tf.nn.relu)
    describe = tf.saved_model.predict_signature_def

    def save(g, folder):
        builder = tf.saved_model.Builder(str(folder / "saved_model"))
        builder.add_meta_graph_and_variables(g.session, ["train"], {"embed": describe(dict(x=x), dict(y=hidden))})
        outputs = dict(y=tf.nn.l2_normalize(hidden, 1))
        builder.add_meta_graph(
            ["serve"],
            {"serving_default": describe(dict(x=x), dict(y=hidden * 2)), "embed": describe(dict(x=x), outputs)},
            strip_default_attrs=True,
        )
        builder.save(as_text=True)
        return "saved_model", signature_runs(g, "embed", dict(x=x), outputs)

    g.save = save


if __name__ == "__main__":
    main(__doc__)
