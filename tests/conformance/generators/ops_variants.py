"""ops: the less usual attributes and types of the sparse, signal, picture and matrix ops. Run with TensorFlow 2."""

from common import graph_case, main, np, tf, v1, write_graph

ops = tf.raw_ops


@graph_case
def sparse_embedding(g):
    """What a feature column does to a sparse tensor: SparseReshape, SparseFillEmptyRows, and a product."""
    places = g.distinct(6, 0, 23)
    indices = g.given("indices", np.int64([np.unravel_index(place, (2, 3, 4)) for place in places]))
    indices, shape = ops.SparseReshape(input_indices=indices, input_shape=np.int64([2, 3, 4]), new_shape=[-1, 3])
    values = g.input([6], "values")
    g.fetch(
        indices, shape, *ops.SparseFillEmptyRows(indices=indices, values=values, dense_shape=shape, default_value=9.0)
    )
    sparse = dict(a_indices=indices, a_values=values, a_shape=shape)
    g.out(
        product=ops.SparseTensorDenseMatMul(**sparse, b=g.normal([3, 5])),
        adjoint=ops.SparseTensorDenseMatMul(**sparse, b=g.normal([5, 8]), adjoint_a=True, adjoint_b=True),
    )


@graph_case
def segment_variants(g):
    """Segments with a given count, ids of rank 2, integer means, and the weighted and binary forms of DenseBincount."""
    ids = g.given("ids", np.int64([0, 0, 2, 2, 2, 3]))
    bag = dict(data=g.input([4, 3]), indices=g.ints([6], 0, 3), segment_ids=ids, num_segments=6)
    grid, weights = g.whole([3, 7], 0, 5, "grid"), g.input([3, 7], "weights")
    g.out(
        sum=ops.SparseSegmentSumWithNumSegments(**bag),
        mean=ops.SparseSegmentMeanWithNumSegments(**bag),
        root=ops.SparseSegmentSqrtNWithNumSegments(**bag),
        integer_mean=ops.SegmentMean(data=g.whole([6, 2], -20, 20, "numbers"), segment_ids=ids),
        grid=ops.UnsortedSegmentSum(data=g.input([3, 7, 2], "cells"), segment_ids=grid, num_segments=6),
        weighted=ops.DenseBincount(input=grid, size=4, weights=weights),
        binary=ops.DenseBincount(input=grid[0], size=8, weights=np.int64([]), binary_output=True),
        flat=ops.Bincount(arr=grid, size=4, weights=weights),
    )


@graph_case
def unique_variants(g):
    """Unique slices along an axis, unique strings, and Bucketize of integers."""
    x = g.whole([2, (9, 12), 1], 0, 1)
    words = g.given("words", np.array([g.pick(b"", b"a", b"ab", b"b") for _ in range(9)]))
    g.fetch(
        *ops.UniqueWithCountsV2(x=x, axis=[1]), *ops.UniqueV2(x=x[0, :, 0], axis=np.int32([])), ops.Unique(x=words).idx
    )
    g.out(missing=ops.ListDiff(x=words, y=[b"a"]).idx, buckets=ops.Bucketize(input=x - 1, boundaries=[-0.5, 0.5]))


@graph_case
def ctc_beam_search(g):
    """CTCBeamSearchDecoder with a wide and a narrow beam, and the greedy decoder with its blank first."""
    given = dict(inputs=g.input([(9, 12), 3, 5], "logits", 2), sequence_length=g.given("lengths", np.int32([9, 4, 7])))
    for width, merge in ((100, False), (3, True)):
        indices, values, shapes, odds = ops.CTCBeamSearchDecoder(
            **given, beam_width=width, top_paths=2, merge_repeated=merge
        )
        g.fetch(*indices, *values, *shapes, odds)
    g.fetch(*ops.CTCGreedyDecoder(**given, blank_index=0))


@graph_case
def fft_variants(g):
    """Three-dimensional transforms that crop, a prime length, a length of one, and double precision."""
    x = g.input([(1, 2), 3, 6, 7])
    z = tf.complex(x, tf.sin(3 * x))
    wide = ops.RFFT(input=tf.cast(x, tf.float64), fft_length=[7], Tcomplex=tf.complex128)
    g.out(
        forth=ops.FFT3D(input=z),
        back=ops.IFFT2D(input=z),
        real=ops.RFFT3D(input=x, fft_length=[2, 5, 6]),
        real_back=ops.IRFFT3D(input=z, fft_length=[3, 4, 9]),
        single=ops.FFT(input=z[..., :1]),
        wide=wide,
        wide_back=ops.IRFFT(input=wide, fft_length=[6], Treal=tf.float64),
    )


@graph_case
def scale_and_translate(g):
    """ScaleAndTranslate with every kernel, shrinking one axis and growing the other, partly outside the picture."""
    given = dict(images=g.input(g.image(7, 11, 2)), size=[6, 9], scale=[0.57, 1.31], translation=[g.real(0, 1), -1.4])
    for kernel in ("lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"):
        g.out(**{kernel: [ops.ScaleAndTranslate(**given, kernel_type=kernel, antialias=on) for on in (False, True)]})


@graph_case
def window_variants(g):
    """Dilation2D, ExtractVolumePatches, and MaxPoolGradV2."""
    x = g.input(g.image(6, 9, 3))
    for padding in ("SAME", "VALID"):
        window = dict(strides=[1, 2, 1, 1], rates=[1, 1, 2, 1], padding=padding)
        g.fetch(ops.Dilation2D(input=x - 3, filter=g.normal([2, 3, 3]), **window))
    volume = g.input(g.image(3, 6, 2, rank=3), "volume")
    g.fetch(ops.ExtractVolumePatches(input=volume, ksizes=[1, 2, 3, 2, 1], strides=[1, 2, 1, 3, 1], padding="SAME"))
    window = dict(ksize=[1, 3, 2, 1], strides=[1, 2, 2, 1], padding="SAME")
    pooled = ops.MaxPoolV2(input=x, **window)
    g.fetch(ops.MaxPoolGradV2(orig_input=x, orig_output=pooled, grad=tf.sin(pooled), **window))


@graph_case
def matrix_diagonal_bands(g):
    """Bands of diagonals in each alignment, single diagonals off the main one, and the first versions of the ops."""
    x = g.input([(2, 1), *g.distinct(2, 4, 6)])
    for align in ("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT"):
        band = dict(k=(-2, 3), align=align)
        packed = tf.linalg.diag_part(x, padding_value=9, **band)
        rebuilt = tf.linalg.diag(packed, num_rows=x.shape[1], padding_value=7, **band)
        # TensorFlow's shape rule for a band refuses valid shapes, so it is not shown them.
        negated = v1.placeholder_with_default(-packed, None)
        g.out(**{align: [packed, rebuilt, tf.linalg.set_diag(x, negated, **band)]})
    vector, main_diagonal = x[0, 0], ops.MatrixDiagPart(input=x)
    g.out(
        above=tf.linalg.diag(vector, k=2),
        wide=tf.linalg.diag(vector, k=-1, num_cols=8),
        second_version=ops.MatrixDiagPartV2(input=x, k=[-1, 1], padding_value=0.0),
        first_version=[ops.MatrixDiag(diagonal=main_diagonal), ops.MatrixSetDiag(input=x, diagonal=-main_diagonal)],
        tensor=ops.Diag(diagonal=x[:, 0]),
        tensor_part=ops.DiagPart(input=g.input([2, 3, 2, 3], "square")),
        mask=tf.linalg.band_part(x > 0, g.given("below", np.int64(1), np.int64(-1)), np.int64(0)),
    )


@graph_case
def integers_of_all_bits(g):
    """Sums, maxima, minima and floored quotients of int32 that float32 cannot hold."""
    x = g.whole([(3, 2), 4, (5, 300)], -(2**31), 2**31 - 1)
    close = x % 2**17 + np.int32([[-(2**31)], [2**31 - 2**17], [-(2**16)], [2**24]])
    for name, reduce in (("max", tf.reduce_max), ("min", tf.reduce_min)):
        g.out(**{name: [reduce(x, [0, -1]), reduce(x, 1, keepdims=True), reduce(close, 2)]})
    g.out(sum=[tf.reduce_sum(x // 64, [0, -1]), tf.reduce_sum(x // 4, 1, keepdims=True)])
    g.out(floored=[x // divisor for divisor in (7, -7, 2**31 - 1)], near_the_ends=close // np.int32([[3], [-3]] * 2))


@graph_case
def rare_spellings(g):
    """Ops that Python's API no longer writes, or hardly ever."""
    x, image = g.input([3, 5]), g.input([2, 5, 6, 3], "image")
    items = ops.TensorListFromTensor(tensor=image, element_shape=[5, 6, 3])
    example = tf.train.Example()
    example.features.feature["size"].float_list.value.extend(g.normal([2]))
    # The field that is added keeps NumPy from dropping a zero at the end.
    parsed = ops.ParseExample(
        serialized=g.given("examples", np.array([b"", example.SerializeToString() + b"\x10\x01"])),
        names=[],
        sparse_keys=[],
        dense_keys=["size"],
        dense_defaults=[g.normal([2])],
        sparse_types=[],
        dense_shapes=[[2]],
    )
    table = ops.HashTable(key_dtype=tf.int64, value_dtype=tf.float32, use_node_name_sharing=True)
    with tf.control_dependencies(
        [ops.InitializeTable(table_handle=table, keys=np.int64([1, 3]), values=g.normal([2]))]
    ):
        g.out(found=ops.LookupTableFind(table_handle=table, keys=tf.argmax(x, 0) + 1, default_value=0.5))
    sure = tf.math.log(tf.one_hot(g.given("classes", np.int32([2, 0, 4])), 5))
    g.out(
        near=ops.ApproximateEqual(x=x, y=0.0 * x, tolerance=0.6),
        checked=ops.CheckNumericsV2(tensor=x, message="x"),
        watched=ops.DebugIdentityV2(input=x, tensor_debug_mode=2),
        among=ops.InTopK(predictions=x, targets=(tf.argmax(x, 1) + [0, 1, 0]) % 5, k=1),
        drawn=ops.Multinomial(logits=sure, num_samples=4),
        stored=ops.Assign(ref=ops.Variable(shape=[3, 5], dtype=tf.float32), value=x) * 2,
        joined=ops.TensorListConcat(input_handle=items, element_dtype=tf.float32, element_shape=[None, 6, 3]).tensor,
        parsed=parsed.dense_values,
        convolved=ops.Conv(input=image, filter=g.kernel(2, 3, 3, 4), strides=[1, 2, 1, 1], padding="SAME"),
        spread=ops.DepthwiseConv2dNativeBackpropInput(
            input_sizes=[2, 9, 12, 3],
            filter=g.kernel(3, 2, 3, 1),
            out_backprop=image,
            strides=[1, 2, 2, 1],
            padding="SAME",
        ),
    )


@graph_case
def retired_spellings(g):
    """Ops that this TensorFlow cannot run on a CPU. The expected values are those of the ops that took their place."""
    x, volume = g.input([3, 5]), g.input([1, 3, 4, 5, 2], "volume")
    bias, levels = tf.constant(g.normal([2]), name="bias"), dict(num_bits=4, range_given=True)
    cube = tf.nn.conv3d(volume, g.kernel(2, 2, 3, 2, 2), [1, 1, 2, 1, 1], "SAME", name="cube")
    flat = ops.DepthwiseConv2dNative(
        input=volume[0], filter=g.kernel(2, 2, 2, 1), strides=[1] * 4, padding="VALID", name="flat"
    )
    g.fetch(*ops.TopKV2(input=x, k=2, name="best"), tf.constant(1, name="device") + tf.shape(x))
    g.fetch(ops.QuantizeAndDequantizeV2(input=x, input_min=-1.0, input_max=1.5, **levels, name="rounded"))
    g.fetch(*(tf.nn.leaky_relu(layer + bias, 0.3, name=layer.op.name + "/fused") for layer in (cube, flat)))

    def respell(graph_def):
        nodes = {node.name: node for node in graph_def.node}
        for name, op, inputs, dropped in (
            ("best", "TopK", 1, ["Tk", "index_type"]),
            ("rounded", "QuantizeAndDequantize", 1, ["round_mode", "narrow_range", "axis"]),
            ("device", "DeviceIndex", 0, ["dtype", "value"]),
            ("bias", "HostConst", 0, []),
        ):
            nodes[name].op = op
            del nodes[name].input[inputs:]
            for attribute in dropped:
                del nodes[name].attr[attribute]
        nodes["best"].attr["k"].i = 2
        nodes["rounded"].attr["input_min"].f, nodes["rounded"].attr["input_max"].f = -1.0, 1.5
        nodes["device"].attr["device_names"].list.s.extend([b"GPU", b"CPU"])
        for name in ("cube", "flat"):
            fused = nodes[name + "/fused"]
            fused.CopyFrom(nodes[name])
            fused.name, fused.op = name + "/fused", "_Fused" + fused.op
            fused.input.append("bias")
            fused.attr.pop("explicit_paddings", None)
            fused.attr["fused_ops"].list.s.extend([b"BiasAdd", b"LeakyRelu"])
            fused.attr["num_args"].i, fused.attr["leakyrelu_alpha"].f = 1, 0.3
        return graph_def

    def save(g, folder):
        model, runs = g.save_frozen(folder)
        write_graph(respell(g.frozen()), folder / model)
        return model, runs

    g.save = save


if __name__ == "__main__":
    main(__doc__)
