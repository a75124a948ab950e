"""ops: those that TensorFlow runs only through XLA, on a GPU, or no longer. Run with TensorFlow 2."""

from common import graph_case, main, node_of, np, run_graph, tf, v1, write_graph

from tensorflow.compiler.tf2xla.ops import gen_xla_ops
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2

ops = tf.raw_ops


def expect(g, results, equivalents, how):
    """Fetch `results`, whose values are those of `equivalents`."""
    g.out(result=tf.nest.flatten(results))
    equivalents = tf.nest.flatten(equivalents)

    def save(g, folder):
        write_graph(g.frozen(), folder / "model.pb")
        names = [tensor.name for tensor in equivalents]
        runnable = v1.graph_util.extract_sub_graph(g.session.graph.as_graph_def(), [*map(node_of, [*names, *g.feeds])])
        runs = run_graph(runnable, g.inputs(), names)
        return "model.pb", [(feeds, dict(zip(g.fetches, values.values(), strict=True))) for feeds, values in runs]

    g.oracle += ", " + how
    g.save = save


def compiled(g, function, *inputs):
    expect(g, function(*inputs), tf.function(function, jit_compile=True)(*inputs), "compiled with XLA")


def of_scalars(function, dtype=tf.float32):
    return tf.function(function, autograph=False).get_concrete_function(*[tf.TensorSpec([], dtype)] * 2)


@graph_case
def xla_slices(g):
    """Dynamic slices and updates whose starts lie outside, padding of each kind, and gathers."""
    x, update, starts = (
        g.input([(5, 6), 4, 3]),
        g.input([2, 1, 3], "update"),
        g.given("starts", *np.int32([[1, 2, 0], [9, -1, 2]])),
    )

    def gathered(x, indices, sizes, **numbers):
        return xla.gather(x, indices, xla_data_pb2.GatherDimensionNumbers(**numbers), sizes)

    def function(x, update, starts, places):
        return [
            xla.dynamic_slice(x, starts, [2, 3, 2]),
            xla.dynamic_update_slice(x, update, starts),
            xla.dynamic_update_slice(x > 0, update > 0, tf.cast(starts, tf.int64)),
            xla.pad(x, 1.5, [1, 0, 2], [0, 3, 1], [0, 0, 0]),
            xla.pad(x, -2.0, [-1, 2, 0], [1, -2, 0], [1, 2, 0]),
            gathered(
                x,
                places[0],
                [1, 4, 3],
                offset_dims=[1, 2],
                collapsed_slice_dims=[0],
                start_index_map=[0],
                index_vector_dim=1,
            ),
            gathered(
                x,
                places,
                [2, 1, 2],
                offset_dims=[0, 2],
                collapsed_slice_dims=[1],
                start_index_map=[1, 0],
                index_vector_dim=0,
            ),
            gen_xla_ops.xla_sharding(x),
            xla.optimization_barrier(x, update),
        ]

    compiled(g, function, x, update, starts, g.whole([2, 5], -1, 7, "places"))


@graph_case
def xla_products(g):
    """Dots with batch axes, and convolutions in odd layouts with groups, negative padding and both dilations."""
    a, b, image, kernel = (
        g.input([3, (2, 5), 4], "a"),
        g.input([4, 6, (2, 5)], "b"),
        g.input([2, 4, (7, 8), 6], "image"),
        g.input([6, 2, 3, 2], "kernel"),
    )
    pairs = xla_data_pb2.DotDimensionNumbers(
        lhs_contracting_dimensions=[2],
        rhs_contracting_dimensions=[0],
        lhs_batch_dimensions=[1],
        rhs_batch_dimensions=[2],
    )
    axes = xla_data_pb2.ConvolutionDimensionNumbers(
        input_batch_dimension=0,
        input_feature_dimension=1,
        input_spatial_dimensions=[2, 3],
        kernel_output_feature_dimension=0,
        kernel_input_feature_dimension=1,
        kernel_spatial_dimensions=[3, 2],
        output_batch_dimension=1,
        output_feature_dimension=2,
        output_spatial_dimensions=[0, 3],
    )

    def function(a, b, image, kernel):
        levels = [tf.cast(tf.clip_by_value(x * 40, -99, 99), tf.int8) for x in (a, b)]
        return [
            xla.dot_general(a, b, pairs),
            xla.dot_general(a, b, pairs, use_v2=True),
            xla.dot_general(*levels, pairs, preferred_element_type=tf.int32),
            xla.einsum(a, b, "ibk,kjb->bij"),
            xla.conv(image, kernel, [2, 1], [[1, 0], [1, 2]], [1, 1], [1, 2], axes, 2),
            xla.conv(image, kernel, [1, 1], [[-1, 2], [1, 1]], [2, 3], [1, 1], axes, 2, use_v2=True),
        ]

    compiled(g, function, a, b, image, kernel)


@graph_case
def xla_reductions(g):
    """Reductions over axes and windows."""
    add, most = of_scalars(tf.add), of_scalars(tf.maximum)

    def function(x):
        padding = [[0, 0], [1, 1], [2, 0], [0, 0]]
        return [
            xla.reduce(x, 0.0, [1, 3], add),
            gen_xla_ops.xla_variadic_reduce([x], [0.0], [0], add),
            xla.variadic_reduce(
                [x],
                [-np.inf],
                [2],
                tf.function(lambda a, b: (tf.maximum(a, b),)).get_concrete_function(*[tf.TensorSpec([])] * 2),
            ),
            xla.reduce_window(x, -np.inf, most, [1, 3, 3, 1], [1, 2, 2, 1], padding=padding),
            xla.reduce_window(x, 0.0, add, [1, 2, 3, 2], [1, 1, 2, 1], [1, 2, 1, 1], [1, 3, 2, 1], padding),
        ]

    compiled(g, function, g.input([2, (6, 7), 5, 3]))


@graph_case
def xla_reduction_edges(g):
    """A start value that is not neutral counts once in a window, and a maximum or a minimum passes over NaN."""
    add, multiply, most, least = map(of_scalars, (tf.add, tf.multiply, tf.maximum, tf.minimum))

    def function(x, gaps):
        return [
            *(xla.reduce_window(x, 1.5, each, [3], [1], [2], [1], [[1, 2]]) for each in (add, multiply)),
            xla.reduce_window(gaps, -np.inf, most, [1, 2], [1, 1]),
            xla.reduce(gaps, np.inf, [1], least),
        ]

    gaps = g.given("gaps", np.float32([[np.nan, 1, 2], [3, np.nan, 4], [5, 6, np.nan]]))
    compiled(g, function, g.input([4]), gaps)


@graph_case
def xla_sorts(g):
    """Sorts in the total order of floats, of pairs, and along any axis by a comparator, with ties."""

    def comparator(function):
        return tf.function(function, autograph=False).get_concrete_function(
            *(tf.TensorSpec([], dtype) for dtype in (tf.int32, tf.int32, tf.float32, tf.float32))
        )

    rising, falling = comparator(lambda a, b, c, d: a < b), comparator(lambda a, b, c, d: d < c)

    def function(x, ties, odd):
        return [
            *(xla.sort(each) for each in (x, ties, tf.cast(x, tf.float16), tf.cast(x, tf.float64))),
            tf.bitcast(xla.sort(odd), tf.int32),
            *xla.key_value_sort(x, ties),
            *xla.variadic_sort([ties, x], 0, rising, True),
            *xla.variadic_sort([ties, tf.round(x)], 1, falling, True),
        ]

    odd = g.given("odd", np.float32([0, np.nan, -0.0, np.inf, -np.nan, -1, -np.inf]))
    compiled(g, function, g.input([(4, 5), 6, 3]), g.whole([(4, 5), 6, 3], -2, 1, "ties"), odd)


@graph_case
def xla_scatters(g):
    """Windows that are added, replace or take the maximum, some of which overlap or stick out."""
    add, most, second = map(of_scalars, (tf.add, tf.maximum, lambda a, b: b))

    def scattered(x, starts, updates, combine, **numbers):
        return xla.scatter(x, starts, updates, combine, xla_data_pb2.ScatterDimensionNumbers(**numbers))

    def function(x, starts, updates):
        blocks = dict(update_window_dims=[0, 2], scatter_dims_to_operand_dims=[1, 0], index_vector_dim=1)
        rows = dict(
            update_window_dims=[1], inserted_window_dims=[0], scatter_dims_to_operand_dims=[0], index_vector_dim=1
        )
        return [
            *(scattered(x, starts, updates, each, **blocks) for each in (add, most)),
            scattered(x, starts[:, 1], updates[0], second, **rows),
        ]

    starts = g.given("starts", np.int32([[0, 0], [1, 1], [2, 2], [0, -1], [1, 3], [0, 9]]))
    compiled(g, function, g.input([(5, 4), 4]), starts, g.input([2, 6, 3], "updates"))


def plain_rnn(mode, x, hidden, cell, lengths, matrices, biases, backward):
    """One direction of one layer, step by step as cuDNN's manual defines it. Each list has the input's gates first."""
    gates = len(biases) // 2
    outputs = {}
    for time in sorted(range(x.shape[0]), reverse=backward):
        given = [tf.matmul(x[time], w, transpose_b=True) + b for w, b in zip(matrices[:gates], biases)]
        kept = [tf.matmul(hidden, w, transpose_b=True) + b for w, b in zip(matrices[gates:], biases[gates:])]
        sums, next_cell = [a + b for a, b in zip(given, kept)], cell
        if mode == "lstm":
            next_cell = tf.sigmoid(sums[1]) * cell + tf.sigmoid(sums[0]) * tf.tanh(sums[2])
            result = tf.sigmoid(sums[3]) * tf.tanh(next_cell)
            result = tf.matmul(result, matrices[8], transpose_b=True) if len(matrices) > 8 else result
        elif mode == "gru":
            update = tf.sigmoid(sums[1])
            result = (1 - update) * tf.tanh(given[2] + tf.sigmoid(sums[0]) * kept[2]) + update * hidden
        else:
            result = tf.tanh(sums[0]) if mode == "rnn_tanh" else tf.nn.relu(sums[0])
        is_live = time < lengths[:, None]
        outputs[time] = tf.where(is_live, result, 0.0)
        hidden, cell = tf.where(is_live, result, hidden), tf.where(is_live, next_cell, cell)
    return tf.stack([outputs[time] for time in sorted(outputs)]), hidden, cell


def cudnn_network(g, x, lengths, op, mode, layers, directions, projection=0, time_major=True):
    """The op's results, and those of plain ops."""
    gates, units = {"lstm": 4, "gru": 3}.get(mode, 1), 4
    width = projection or units
    hidden, cell = (tf.constant(g.normal([layers * directions, 3, size], 0.5)) for size in (width, units))
    matrices, biases, plain, states = [], [], x, []
    for layer in range(layers):
        halves = []
        for direction in range(directions):
            sizes = [plain.shape[-1]] * gates + [width] * gates
            own = [g.normal([units, size], 0.5) for size in sizes] + [g.normal([width, units], 0.5)] * bool(projection)
            shifts = [g.normal([units], 0.3) for _ in sizes]
            matrices, biases, index = matrices + own, biases + shifts, layer * directions + direction
            steps = lengths if op is ops.CudnnRNNV3 else tf.fill([3], 5)
            half, *last = plain_rnn(mode, plain, hidden[index], cell[index], steps, own, shifts, direction == 1)
            halves, states = [*halves, half], [*states, last]
        plain = tf.concat(halves, 2)

    def arranged(value):
        return value if time_major else tf.transpose(value, [1, 0, 2])

    def relabelled(states):
        """TensorFlow only swaps two sizes of their shape, and cuDNN reads the same memory."""
        return states if time_major else tf.reshape(states, [3, layers * directions, states.shape[2]])

    settings = dict(rnn_mode=mode, direction=("unidirectional", "bidirectional")[directions - 1])
    sizes = dict(num_layers=layers, num_units=units, input_size=x.shape[-1], **settings)
    newest = {}
    if op is ops.CudnnRNNV3:
        newest = dict(sequence_lengths=lengths, num_proj=projection, time_major=time_major)
        sizes["num_proj"] = projection
        packed = ops.CudnnRNNCanonicalToParamsV2(weights=matrices, biases=biases, **sizes)
        counts = dict(num_params_weights=len(matrices), num_params_biases=len(biases))
        unpacked = ops.CudnnRNNParamsToCanonicalV2(params=packed, **counts, **sizes)
    else:
        packed = ops.CudnnRNNCanonicalToParams(weights=matrices, biases=biases, **sizes)
        unpacked = ops.CudnnRNNParamsToCanonical(params=packed, num_params=len(matrices), **sizes)
    results = op(
        input=arranged(x), input_h=relabelled(hidden), input_c=relabelled(cell), params=packed, **settings, **newest
    )
    expected = [arranged(plain), *(relabelled(tf.stack(each)) for each in zip(*states))]
    count = 3 if mode == "lstm" else 2
    size = ops.CudnnRNNParamsSize(T=tf.float32, S=tf.int64, **sizes)
    total = np.int64([sum(piece.size for piece in matrices + biases)])
    return (
        [*results[:count], unpacked.weights[-1], unpacked.biases[1], size],
        [*expected[:count], *map(tf.constant, (matrices[-1], biases[1], total))],
    )


@graph_case
def cudnn_networks(g):
    """Each version and cell, with layers, directions, lengths, a projection and the batch first; packing parameters."""
    x, lengths = g.input([5, 3, 2]), g.given("lengths", np.int32([5, 1, 3]))
    pairs = [
        cudnn_network(g, x, lengths, ops.CudnnRNN, "gru", 2, 2),
        cudnn_network(g, x, lengths, ops.CudnnRNN, "rnn_relu", 1, 1),
        cudnn_network(g, x, lengths, ops.CudnnRNNV2, "rnn_tanh", 2, 1),
        cudnn_network(g, x, lengths, ops.CudnnRNNV2, "lstm", 1, 2),
        cudnn_network(g, x, lengths, ops.CudnnRNNV3, "gru", 1, 2, time_major=False),
        cudnn_network(g, x, lengths, ops.CudnnRNNV3, "lstm", 2, 2, projection=3),
    ]
    expect(g, *zip(*pairs), "through plain ops that follow cuDNN's equations (it has no CPU kernel for these)")


@graph_case
def ctc_loss_blank_first(g):
    """CTCLossV2, whose blank is class 0."""
    logits, labels = g.input([6, 2, 4]), g.given("labels", np.int32([1, 1, 3, 2]))
    given = dict(labels_indices=np.int64([[0, 0], [0, 1], [0, 2], [1, 0]]), sequence_length=[6, 4])
    loss, derivative = ops.CTCLoss(inputs=tf.roll(logits, -1, 2), labels_values=labels - 1, **given)
    results = ops.CTCLossV2(inputs=logits, labels_values=labels, **given)
    expect(g, results, [loss, tf.roll(derivative, 1, 2)], "through CTCLoss with the classes rotated")


@graph_case
def retired_inverse(g):
    """BatchMatrixInverse, which TensorFlow has since renamed."""
    inverse = ops.MatrixInverse(input=g.input([2, 3, 3]) + 4 * tf.eye(3), adjoint=True)

    def rename(graph_def):
        next(node for node in graph_def.node if node.op == "MatrixInverse").op = "BatchMatrixInverse"

    g.edits.append(rename)
    expect(g, inverse, inverse, "through MatrixInverse")


@graph_case
def retired_tables_and_warp(g):
    """The first versions of MutableDenseHashTable, LookupTableExport and ImageProjectiveTransform."""
    keys, values = g.given("keys", np.int64([4, 1, 9])), g.input([3], "values")
    kinds = dict(empty_key=np.int64(-1), value_dtype=tf.float32, initial_num_buckets=4)

    def after_insert(table, insert, read):
        with tf.control_dependencies([insert(table_handle=table, keys=keys, values=values)]):
            return read(table)

    def finding(find):
        return lambda table: find(table_handle=table, keys=np.arange(10), default_value=-1.0)

    def exported(table):
        entries = ops.LookupTableExport(table_handle=table, Tkeys=tf.int64, Tvalues=tf.float32)
        return tf.gather(entries.values, tf.argsort(entries.keys))

    old = after_insert(ops.MutableDenseHashTable(**kinds), ops.LookupTableInsert, finding(ops.LookupTableFind))
    new = ops.MutableDenseHashTableV2(deleted_key=np.int64(-2), **kinds)
    new = after_insert(new, ops.LookupTableInsertV2, finding(ops.LookupTableFindV2))
    plain = after_insert(
        ops.MutableHashTable(key_dtype=tf.int64, value_dtype=tf.float32), ops.LookupTableInsert, exported
    )
    warped = ops.ImageProjectiveTransformV2(
        images=g.input([1, 4, 5, 2]),
        transforms=[[0.9, 0.2, -1, 0.1, 1.1, 0.5, 0, 0]],
        output_shape=[4, 5],
        interpolation="BILINEAR",
    )

    def rename(graph_def):
        node = next(node for node in graph_def.node if node.op == "ImageProjectiveTransformV2")
        node.op = "ImageProjectiveTransform"
        del node.input[2], node.attr["fill_mode"]

    g.edits.append(rename)
    g.extra["stateful"] = True
    expect(g, [old, plain, warped], [new, plain, warped], "through the second versions of the dense table and the warp")


if __name__ == "__main__":
    main(__doc__)
