"""ops: TensorFlow 2 functions and control flow, and SavedModels from Keras 2 and 3. Run with TensorFlow 2."""

import contextlib
import io

from common import at, case, main, np, require, run_graph, tf, write_graph

import keras
import tf_keras
from signatures import each_run, floats, signature_runs, spec_of
from tensorflow.python.checkpoint.sharding.sharding_policies import MaxShardSizePolicy
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

ops = tf.raw_ops


def trace(function, feeds):
    return tf.function(function).get_concrete_function(*[spec_of(name, values) for name, values in feeds.items()])


def write_function(folder, function, feeds, required, lowered=False, freeze=True):
    concrete = trace(function, feeds)
    if freeze:
        concrete = convert_variables_to_constants_v2(concrete, lower_control_flow=lowered)
    graph_def = concrete.graph.as_graph_def()
    require(graph_def, required)
    write_graph(graph_def, folder / "model.pb")
    inputs = each_run({name + ":0": values for name, values in feeds.items()})
    return "model.pb", run_graph(graph_def, inputs, [tensor.name for tensor in concrete.outputs])


def frozen(*required, lowered=None):
    """Register `build(d)`, which gives a function and its feeds. With `lowered`, the ops that
    the graph needs once its control flow is lowered, register that form as well."""

    def register(build):
        case(lambda d, folder: write_function(folder, *build(d), required), build.__name__, build.__doc__)
        if lowered:
            case(
                lambda d, folder: write_function(folder, *build(d), lowered, lowered=True),
                build.__name__ + "_lowered",
                build.__doc__ + " Lowered to Switch and Merge while freezing.",
            )
        return build

    return register


# Functional control flow


@frozen("If", lowered=["Switch"])
def tf2_if(d):
    """If with a variable in each branch, around a StatelessIf whose branches differ in shape."""
    first, second = tf.Variable(d.kernel(4, 5)), tf.Variable(d.kernel(4, 3))

    def function(x, flag):
        y = tf.cond(flag, lambda: tf.matmul(x, first), lambda: tf.tanh(tf.matmul(x, second)))
        return y, tf.cond(tf.shape(x)[0] > 2, lambda: y[1:], lambda: -y)

    return function, dict(x=floats(d, [(2, 3), 4]), flag=np.array(d.mixed(True, False)))


@frozen("While", "StatelessWhile", lowered=["Enter"])
def tf2_while(d):
    """While that reads a variable, with a StatelessWhile and a cond in its body; one run has no iteration."""
    weights = tf.Variable(d.kernel(4, 4) / 2)

    def function(x, steps):
        def body(i, y):
            _, y = tf.while_loop(lambda j, z: j < i, lambda j, z: (j + 1, tf.sin(z) + x), (0, y))
            return i + 1, tf.matmul(tf.cond(i % 2 == 0, lambda: y, lambda: x - y), weights)

        return tf.while_loop(lambda i, y: i < steps, body, (0, x * 2))

    return function, dict(x=floats(d, [(2, 3), 4]), steps=np.int32([d.int(3, 6), 0]))


@frozen("StatelessWhile")
def tf2_while_rotates(d):
    """A loop that hands its values on to each other, as a recurrence on the last three steps does."""

    def function(x, steps):
        def body(i, a, b, c, flag, other):
            return i + 1, tf.sin(a) + c, a, b, other, flag

        start = (0, x, x * 2, x - 1, steps > 3, steps < 3)
        return tf.while_loop(lambda i, *_: i < steps, body, start)[1:]

    return function, dict(x=[d.normal([rows, 3]) for rows in (2, 4, 3)], steps=np.int32([5, 2, 0]))


@frozen("StatelessIf", "StatelessWhile")
def tf2_layers_after_control_flow(d):
    """Results of a branch and of a loop, of unknown size, are read by layers that are wider than they."""
    kernels = [d.kernel(1, 1, 16, 64) for _ in range(2)]

    def function(x, flag):
        chosen = tf.cond(flag, lambda: x * 2, lambda: tf.sin(x))
        _, repeated = tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, tf.cos(y)), (0, x))
        return [tf.nn.relu(tf.nn.conv2d(y[:, None], w, 1, "SAME")) for y, w in zip((chosen, repeated), kernels)]

    return function, dict(x=[d.normal([n, 9 * n, 16]) for n in (1, 2, 3)], flag=np.array([False, True, False]))


@frozen("StatelessWhile", "ResizeBilinear")
def tf2_sizes_from_loops(d):
    """A picture is resized to the size of a loop's result, and a second loop never starts."""

    def function(x, steps):
        _, taller = tf.while_loop(
            lambda i, y: i < steps,
            lambda i, y: (i + 1, tf.concat([y, x], 1)),
            (0, x),
            (tf.TensorShape([]), tf.TensorShape([1, None, None, 2])),
        )
        _, same, total = tf.while_loop(
            lambda i, *_: i < 0, lambda i, y, t: (i + 1, tf.sin(y), t + 1), (tf.constant(0), x * 2, tf.reduce_sum(x))
        )
        return tf.image.resize(same + total, tf.shape(taller)[1:3])

    return function, dict(x=floats(d, [1, (3, 4), (5, 2), 2]), steps=np.int32([2, 1]))


@frozen("NonMaxSuppressionV3")
def tf2_classes_without_boxes(d):
    """Suppression for each class, as detectors do it. Some classes keep no box, and in one run none does."""

    def function(boxes, scores):
        kept = [tf.image.non_max_suppression(boxes, scores[:, i], 4, i / 4, 0.5) for i in range(3)]
        labels = [tf.zeros_like(tf.gather(scores[:, i], kept[i])) + i for i in range(3)]
        return tf.concat([*kept, [-1]], 0), tf.concat([*labels, [-1.0]], 0)

    corners = [d.normal([count, 2]) for count in (9, 7, 5)]
    scores = [np.abs(d.normal([len(c), 3])) * np.float32(m) for c, m in zip(corners, ([1, 0, 1], [0, 1, 1], [0, 0, 0]))]
    return function, dict(boxes=[np.hstack([c, c + 1]) for c in corners], scores=scores)


def three_branches(d):
    scale = d.normal([3])

    def function(x, index):
        return tf.switch_case(index, [lambda: x * scale, lambda: tf.cos(x), lambda: x[::-1] + 1])

    return function, dict(x=[d.normal([rows, 3]) for rows in (2, 4, 5, 2, 4)], index=np.int32(d.mixed(0, 1, 2, -1, 7)))


@case
def tf2_case(d, folder):
    """StatelessCase: an index that is negative or too large takes the last branch."""
    return write_function(folder, *three_branches(d), ["StatelessCase"], freeze=False)


@case
def tf2_case_lowered(d, folder):
    """Freezing lowers Case to _SwitchN and Merge; an index that is negative or too large takes the last branch."""
    return write_function(folder, *three_branches(d), ["_SwitchN"], lowered=True)


@frozen("TensorListFromTensor", "TensorListStack", lowered=["Enter", "TensorListSetItem"])
def tf2_map_and_scan(d):
    """map_fn and scan through TensorLists."""
    weights = tf.Variable(d.kernel(3, 3))

    def function(x):
        return (
            tf.map_fn(lambda rows: tf.nn.softmax(tf.matmul(rows, weights)), x),
            tf.scan(lambda state, rows: tf.tanh(state + rows), x, reverse=True),
        )

    return function, dict(x=floats(d, [(4, 2), (2, 5), 3]))


@frozen("TensorListConcatV2", "TensorListSplit", "TensorListGather")
def tf2_tensor_array(d):
    """TensorArrays as TensorLists: growing in a loop, concatenated, split, scattered and gathered."""
    order = d.mixed(0, 2, 3)

    def function(x, steps):
        growing = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False, element_shape=[None, 3])
        growing = tf.while_loop(
            lambda i, _: i < steps, lambda i, array: (i + 1, array.write(i, x[: i + 1])), (0, growing)
        )[1]
        pieces = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [2, tf.shape(x)[0] - 2])
        sparse = tf.TensorArray(tf.float32, 5, element_shape=[3]).scatter(order, x[:3])
        return growing.concat(), growing.size(), pieces.read(1), sparse.gather([3, 1, 0, 3])

    return function, dict(x=floats(d, [(6, 8), 3]), steps=np.int32([d.int(2, 3), d.int(4, 5)]))


@case
def tf2_tensor_list_values(d, folder):
    """TensorLists are values: pushing, popping or setting leaves the list that went in as it was."""

    def function(x):
        kind = dict(element_dtype=tf.float32)

        def stack(handle):
            return ops.TensorListStack(input_handle=handle, element_shape=[3], **kind)

        one = ops.TensorListPushBack(
            input_handle=ops.EmptyTensorList(element_shape=[3], max_num_elements=-1, **kind), tensor=x[0]
        )
        two = ops.TensorListPushBack(input_handle=one, tensor=x[-1])
        changed = ops.TensorListSetItem(input_handle=two, index=0, item=x[1])
        rest, popped = ops.TensorListPopBack(input_handle=changed, element_shape=[3], **kind)
        longer = ops.TensorListResize(input_handle=two, size=tf.shape(x)[0])
        return (
            stack(one),
            stack(two),
            stack(changed),
            stack(rest),
            popped,
            stack(longer),
            ops.TensorListLength(input_handle=two),
        )

    return write_function(folder, function, dict(x=floats(d, [(3, 5), 3])), ["TensorListPopBack"], freeze=False)


@case
def tf2_nested_calls(d, folder):
    """PartitionedCall three deep, with one function called twice, an unused argument and one returned as it is."""
    weights = d.kernel(4, 4)

    @tf.function
    def inner(x, unused):
        values, places = tf.math.top_k(tf.matmul(x, weights), 4)
        return values, places, x

    @tf.function
    def middle(x):
        values, places, same = inner(x, x + 1)
        left, right = tf.split(inner(values * same, x)[0], 2, 1)
        return left - 2 * right, places

    outer = tf.function(lambda x: middle(tf.tanh(x)))
    return write_function(folder, lambda x: outer(x), dict(x=floats(d, [(2, 3), 4])), ["PartitionedCall"], freeze=False)


# Plain SavedModels


def two_signatures(d, folder, signature, **options):
    module = tf.Module()
    module.table, module.weights = tf.Variable(d.normal([d.int(9, 12), 4])), tf.Variable(d.kernel(4, 5))
    module.offset, module.scale = tf.Variable(d.ints([5], -9, 9, "int64")), tf.constant(d.normal([5]))

    def project(x):
        return tf.matmul(x, module.weights) * module.scale + tf.cast(module.offset, tf.float32)

    def lookup(ids, gain):
        vectors = tf.nn.embedding_lookup(module.table, ids)
        return dict(vectors=vectors, scores=project(vectors) * gain)

    feeds = dict(
        serving_default=dict(x=floats(d, [(2, 3), 4])),
        lookup=dict(ids=[d.ints([size], 0, 8) for size in (3, 6)], gain=d.uniform([2], 1, 2)),
    )
    signatures = dict(
        serving_default=trace(lambda x: dict(scores=project(x)), feeds["serving_default"]),
        lookup=trace(lookup, feeds["lookup"]),
    )
    tf.saved_model.save(module, str(folder / "saved_model"), signatures, tf.saved_model.SaveOptions(**options))
    return signature_runs(d, folder, feeds[signature], signature)


@case
def saved_model_default_signature(d, folder):
    """A tf.Module with two signatures, called by the default one; it captures variables and a constant."""
    return two_signatures(d, folder, "serving_default")


@case
def saved_model_named_signature(d, folder):
    """A tf.Module with two signatures, called by the other one, which has two inputs and two outputs."""
    return two_signatures(d, folder, "lookup")


@case
def saved_model_sliced_variables(d, folder):
    """A SavedModel saved under a maximum shard size: variables are cut into slices over several data files."""
    return two_signatures(d, folder, "lookup", experimental_sharding_callback=MaxShardSizePolicy(d.pick(96, 128)))


# Keras models. Each takes a `layers` module and gives a function of tensors, and its feeds.


def convolutional(d, layers):
    """Conv2D, BatchNormalization, SeparableConv2D, DepthwiseConv2D, Dropout, pooling and Dense."""

    def network(image):
        x = layers.Conv2D(4, d.mixed(2, 3), strides=d.mixed(1, 2))(
            layers.ZeroPadding2D((d.mixed(0, 1), d.mixed(1, 2)))(image)
        )
        x = layers.ReLU(6.0)(layers.BatchNormalization()(x))
        x = x + layers.SeparableConv2D(4, d.mixed(2, 3), padding="same", depth_multiplier=2, activation="swish")(x)
        x = layers.DepthwiseConv2D(3, padding="same", dilation_rate=(2, 2))(layers.Dropout(0.3)(x))
        return [layers.Dense(5, activation="softmax")(layers.GlobalAveragePooling2D()(layers.MaxPooling2D(2)(x)))]

    return network, dict(image=floats(d, d.image(7, 11)))


def decoder(d, layers):
    """Conv2DTranspose with output_padding, GroupNormalization, both kinds of UpSampling2D and Cropping2D."""

    def network(image):
        x = layers.Conv2DTranspose(4, d.mixed(3, 4), strides=(3, 2), padding="valid", output_padding=(d.int(1, 2), 1))(
            image
        )
        x = layers.Cropping2D((d.mixed(2, 4), d.mixed(1, 3)))(layers.GroupNormalization(2)(x))
        x = layers.Conv2D(1, 1)(layers.PReLU(shared_axes=[1, 2])(x))
        return [layers.UpSampling2D(d.mixed(1, 2))(x), layers.UpSampling2D(d.mixed(1, 2), interpolation="bilinear")(x)]

    shape = d.image(3, 6, 2)
    if layers is keras.layers:  # Keras 3 cannot export bilinear UpSampling2D of unknown sizes.
        shape[1:] = at(shape[1:], 0)
    return network, dict(image=floats(d, shape))


def temporal(d, layers):
    """Causal dilated Conv1D, SeparableConv1D, 1-D pooling, Conv1DTranspose and Dense on rank 3."""

    def network(signal):
        x = layers.Conv1D(4, d.int(2, 3), padding="causal", dilation_rate=d.int(2, 3), activation="elu")(signal)
        x = layers.AveragePooling1D(3, 2, "same")(layers.SeparableConv1D(5, 3, strides=2, padding="same")(x))
        return [layers.Dense(2)(layers.Conv1DTranspose(3, 4, strides=3)(x))]

    return network, dict(signal=floats(d, [(2, 1), (d.int(13, 16), d.int(17, 22)), 3]))


def tokens(d):
    """Rows of ids, padded with zeros to different lengths."""

    def rows(lengths):
        return d.ints([len(lengths), max(lengths)], 1, 8) * (np.arange(max(lengths)) < np.c_[lengths])

    return [rows(d.mixed(5, 2, 4)).astype("int32"), rows(d.mixed(7, d.int(1, 6))).astype("int32")]


def transformer(d, layers):
    """Embedding with a mask, causal MultiHeadAttention, LayerNormalization and a GELU layer."""

    def network(ids):
        x = layers.Embedding(9, 6, mask_zero=True)(ids)
        attended = layers.MultiHeadAttention(2, d.int(3, 4), value_dim=5)(x, x, use_causal_mask=True)
        x = layers.LayerNormalization(epsilon=d.pick(1e-3, 1e-2))(layers.Add()([x, attended]))
        return [layers.LayerNormalization(epsilon=1e-6)(layers.Dense(4, activation="gelu")(x))]

    return network, dict(ids=tokens(d))


def lstm(d, layers):
    """An LSTM that returns its sequence and both states."""
    return (
        lambda signal: layers.LSTM(d.int(5, 6), return_sequences=True, return_state=True)(signal),
        dict(signal=floats(d, [(2, 3), (d.int(3, 5), d.int(6, 8)), 4])),
    )


def gru(d, layers):
    """Masking, a GRU, and a backwards GRU with reset_after off."""

    def network(signal):
        x = layers.GRU(d.int(5, 6), return_sequences=True)(layers.Masking()(signal))
        return [x, layers.GRU(3, reset_after=False, go_backwards=True)(x)]

    return network, dict(signal=[d.normal(ids.shape + (4,)) * (ids > 0)[..., None] for ids in tokens(d)])


def bidirectional(d, layers):
    """Embedding with mask_zero into a Bidirectional LSTM."""
    return (
        lambda ids: [
            layers.Bidirectional(layers.LSTM(3, return_sequences=True))(layers.Embedding(9, 4, mask_zero=True)(ids))
        ],
        dict(ids=tokens(d)),
    )


def conv_lstm(d, layers):
    """ConvLSTM2D over a varying number of frames."""
    return (
        lambda frames: [layers.ConvLSTM2D(3, d.mixed(2, 3), strides=d.mixed(1, 2), padding="same")(frames)],
        dict(frames=floats(d, [(1, 2), (4, 3)] + d.distinct(2, 5, 7) + [2])),
    )


def build_model(d, library, network, feeds):
    library.backend.clear_session()
    inputs = [
        library.Input(spec_of(name, values).shape[1:].as_list(), dtype=values[0].dtype.name, name=name)
        for name, values in feeds.items()
    ]
    outputs = list(network(*inputs))
    model = library.Model(inputs[0], outputs[0] if len(outputs) == 1 else outputs)
    for weight in model.weights:
        weight.assign(d.weight(weight.name, list(weight.shape)))
    d.oracle += " with Keras " + library.__version__
    return model


def keras_case(describe, form):
    library = keras if form == "keras3" else tf_keras

    def write(d, folder):
        network, feeds = describe(d, library.layers)
        model = build_model(d, library, network, feeds)
        if form.startswith("keras2_frozen"):
            return write_function(folder, lambda x: model(x), feeds, [], lowered=form.endswith("lowered"))
        if form == "keras3":
            with contextlib.redirect_stdout(io.StringIO()):
                model.export(str(folder / "saved_model"))
        elif describe in (convolutional, lstm):
            model.save(str(folder / "saved_model"))
        else:  # Without the traces of each layer, which take most of the space.
            model.save(str(folder / "saved_model"), save_traces=False, signatures=trace(lambda x: model(x), feeds))
        return signature_runs(d, folder, feeds)

    titles = dict(
        keras2="A SavedModel from Keras 2",
        keras3="A SavedModel exported by Keras 3",
        keras2_frozen="Keras 2, frozen with functional control flow",
        keras2_frozen_lowered="Keras 2, frozen with lowered control flow",
    )
    case(write, "%s_%s" % (form, describe.__name__), "%s. %s" % (titles[form], describe.__doc__))


for describe in (convolutional, decoder, temporal, transformer, lstm, gru, bidirectional, conv_lstm):
    keras_case(describe, "keras2")
    keras_case(describe, "keras3")
keras_case(gru, "keras2_frozen")
keras_case(lstm, "keras2_frozen_lowered")


if __name__ == "__main__":
    main(__doc__)
