"""ops: saliency through loops, branches and the rarer resizes. Run with TensorFlow 2."""

from common import case, graph_case, main, np, tf

import tf_keras
from models_tables import save_module
from models_tf2 import write_function
from signatures import floats

ops = tf.raw_ops


def saliency(function, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        score = tf.reduce_sum(tf.sin(function(x)))
    return tf.convert_to_tensor(tape.gradient(score, x))


@case
def saliency_recurrent(d, folder):
    """The derivatives by the input of an LSTM, a masked GRU and a bidirectional RNN, in a SavedModel."""
    layers, module = tf_keras.layers, tf.Module()
    module.networks = {
        name: tf_keras.Sequential([tf_keras.Input((None, 2)), *stack])
        for name, stack in dict(
            lstm=[layers.LSTM(3)],
            gru=[layers.Masking(), layers.GRU(3, return_sequences=True)],
            both=[layers.Bidirectional(layers.SimpleRNN(2))],
        ).items()
    }
    for network in module.networks.values():
        network.set_weights([d.weight(weight.name, weight.shape.as_list()) for weight in network.weights])
    steps = floats(d, [(2, 1), (4, 6), 2])
    steps[0][1, 2:] = 0
    networks = dict(module.networks)
    # Saved without their layers, whose own functions would make the file ten times as large.
    module.networks = [weight for network in networks.values() for weight in network.weights]
    return save_module(
        d, folder, module, lambda x: {name: saliency(each, x) for name, each in networks.items()}, dict(x=steps)
    )


@case
def saliency_control_flow(d, folder):
    """Derivatives through a scan, a loop of no steps, nested branches and a branch in a loop, in a GraphDef."""

    def branches(x):
        def inner():
            return tf.cond(tf.size(x) > 99, lambda: x * x, lambda: tf.nn.gelu(x) * x[0])

        return tf.cond(tf.shape(x)[0] > 3, lambda: tf.tanh(x * x), inner)

    def step(state, row):
        return tf.cond(row[0] > 0, lambda: tf.tanh(state + row), lambda: state * row)

    def idle(x):
        rows = tf.TensorArray(x.dtype, 0, dynamic_size=True).unstack(x)
        return tf.while_loop(lambda i, _: i < tf.shape(x)[0] - 3, lambda i, y: (i + 1, y * rows.read(i)), (0, x[0]))[1]

    def function(x):
        plain = [branches, idle, lambda x: tf.scan(step, x), lambda x: tf.scan(lambda a, b: tf.tanh(a + b), x)]
        return [saliency(each, x) for each in plain]

    required = ["BroadcastGradientArgs", "OptionalGetValue", "OptionalNone", "TensorListElementShape"]
    return write_function(folder, function, dict(x=floats(d, [(3, 5), 2])), required, freeze=False)


@case
def saliency_unused(d, folder):
    """A function also gives the derivative through a loop inside a branch, which nothing reads."""

    def forward(x):
        return tf.cond(tf.shape(x)[0] > 3, lambda: tf.scan(lambda a, b: tf.tanh(a + b), x), lambda: x * 2)

    @tf.function
    def both(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = forward(x)
        return y, tape.gradient(y, x)

    return write_function(folder, lambda x: both(x)[0], dict(x=floats(d, [(3, 5), 2])), ["OptionalNone"], freeze=False)


@graph_case
def optionals(g):
    """An optional of several tensors and one of none, and the FakeParam that stands for one under XLA."""
    x = g.input([(4, 3), 2])
    full = ops.OptionalFromValue(components=[x, tf.shape(x), tf.cast(x, tf.float16)])
    types, shapes = [tf.float32, tf.int32, tf.float16], [[None, 2], [2], None]
    g.out(
        values=ops.OptionalGetValue(optional=full, output_types=types, output_shapes=shapes),
        has=tf.stack([ops.OptionalHasValue(optional=each) for each in (full, ops.OptionalNone())]),
        fake=ops.Shape(input=ops.FakeParam(dtype=tf.float32, shape=[None, 3])),
    )


@graph_case
def rare_derivatives(g):
    """The derivatives by the input of bicubic and antialiased resizes, of crops and of MaxPoolWithArgmax."""
    x, size = g.input(g.image(channels=2)), [g.int(3, 4), g.int(10, 12)]
    pool = dict(input=x, ksize=[1, 3, 2, 1], strides=[1, 2, 1, 1], padding="SAME", include_batch_in_index=True)
    moved = dict(images=x, size=size, scale=[0.7, 1.4], translation=[0.5, -1.0])
    boxes = dict(
        boxes=[[0, 0, 1, 1], [0.9, -0.2, 0.1, 0.7], [0.3, 0.2, 1.3, 0.8]], box_indices=[0, tf.shape(x)[0] - 1, 0]
    )
    for name, y in dict(
        crops=tf.image.crop_and_resize(x, **boxes, crop_size=size),
        nearest_crops=tf.image.crop_and_resize(x, **boxes, crop_size=[1, 6], method="nearest"),
        bicubic=ops.ResizeBicubic(images=x, size=size, half_pixel_centers=True),
        corners=ops.ResizeBicubic(images=x, size=size, align_corners=True),
        antialiased=tf.image.resize(x, size, antialias=True),
        moved=ops.ScaleAndTranslate(**moved, kernel_type="gaussian", antialias=False),
        argmax=ops.MaxPoolWithArgmax(**pool)[0],
        argmax_in_picture=ops.MaxPoolWithArgmax(**{**pool, "include_batch_in_index": False})[0],
    ).items():
        g.out(**{name: tf.gradients(tf.sin(y), x)})


@graph_case
def resize_derivative_of_infinity(g):
    """It reaches only the pixels that it came from."""
    values = g.normal([1, 4, 6, 1])
    values[0, 1, 2] = np.inf
    dy, g.special = g.given("dy", values), True
    g.out(
        nearest=ops.ResizeNearestNeighborGrad(grads=dy, size=[3, 4]),
        bilinear=ops.ResizeBilinearGrad(grads=dy, original_image=tf.zeros([1, 5, 4, 1]), half_pixel_centers=True),
    )


if __name__ == "__main__":
    main(__doc__)
