"""ops: slicing, gathering, joining, shapes, constants and file structure. Run with TensorFlow 2."""

import functools

from common import graph_case, main, np, shuffled, tf, v1

ops = tf.raw_ops


# Slices


@graph_case
def strided_slice_ranges(g):
    """StridedSlice with begin and end masks, negative indices and strides, and bounds beyond the tensor."""
    x = g.input(g.shape(3, 4, 7))
    g.out(
        inner=x[1:3, :-1, g.int(1, 2) :],
        stepped=x[::2, 1::3, -3:],
        backwards=x[::-1, -2::-2, 3:0:-1],
        clamped=x[-99:2, 2:99, 99:-99:-3],
        leading_only=x[g.int(2, 3) :],
    )
    g.out_flat(empty=x[3:1], empty_backwards=x[:, 1:3:-1])


@graph_case
def strided_slice_masks(g):
    """StridedSlice with ellipsis, new-axis and shrink masks together."""
    x = g.input(g.shape(4, 2, 5))
    g.out(
        shrink=x[1, :, -1],
        last=x[..., g.int(-2, 1)],
        around=x[-1, ..., None, 1:],
        new=x[None, 0, None, ..., ::-1, None],
        empty_ellipsis=x[0, 1, ..., :, ::2],
        scalar=x[1, -1, 0, -2],
    )


@graph_case
def strided_slice_raw_masks(g):
    """Masked entries of begin and end hold junk; a new axis beats a shrink; int64 indices that are fed."""
    x = g.input(g.distinct(3, 4, 7))
    cut = functools.partial(ops.StridedSlice, input=x)
    g.out(
        junk=cut(begin=[3, 1, 2], end=[2, 1, 1], strides=[1, 2, -1], begin_mask=0b101, end_mask=0b010),
        shrink_ignores_end=cut(begin=[-1, 2], end=[0, 0], strides=[1, 1], shrink_axis_mask=0b11),
        new_axis_wins=cut(begin=[2, 1], end=[3, 3], strides=[1, 1], new_axis_mask=0b01, shrink_axis_mask=0b01),
        ellipsis_ignores_range=cut(begin=[2, 1], end=[3, 3], strides=[2, 1], ellipsis_mask=0b01),
        fed=cut(
            begin=g.given("begin", np.int64([0, 1, 3]), np.int64([-1, 0, 1])),
            end=g.given("end", np.int64([3, 4, 0]), np.int64([0, -1, 9])),
            strides=g.given("strides", np.int64([2, 1, -1]), np.int64([-1, 2, 2])),
        ),
    )


@graph_case
def strided_slice_random(g):
    """Sixteen random index expressions."""
    x = g.input(g.distinct(4, 3, 6))

    def entry():
        def bound():
            return g.pick(None, g.int(-7, 7))

        return g.pick(g.int(-3, 2), slice(bound(), bound(), g.pick(1, 2, 3, -1, -2)), slice(None))

    while len(g.fetches) < 16:
        index = g.mixed(*[entry() for _ in range(g.int(1, 4))] + [None] * g.int(0, 2) + [Ellipsis] * g.int(0, 1))
        if 1 < np.zeros(x.shape)[tuple(index)].size < 100:
            g.fetch(x[tuple(index)])


@graph_case
def slice_op(g):
    """Slice with sizes of -1, int64 indices and a fed start."""
    x = g.input(g.shape(3, 4, 7))
    g.out(
        constant=tf.slice(x, g.mixed(0, 1, 2), g.mixed(-1, 1, 2)),
        wide=tf.slice(x, np.int64([1, 0, 2]), np.int64([2, -1, -1])),
        fed=tf.slice(x, g.given("begin", g.ints([3], 0, 2), g.ints([3], 0, 2)), [2, -1, 2]),
    )


# Gathers and scatters


@graph_case
def gather_axes(g):
    """Gather, and GatherV2 along each axis with scalar, vector and matrix indices."""
    x = g.input(g.shape(3, 3, 6))
    matrix = g.whole([(2, 3), 2], 0, 2, "matrix", "int64")
    g.out(
        old=ops.Gather(params=x, indices=g.ints([4], 0, 2)),
        scalar=tf.gather(x, g.int(0, 2), axis=1),
        last=tf.gather(x, g.ints([5], 0, 2), axis=-1),
        matrix=tf.gather(x, matrix, axis=1),
        of_integers=tf.gather(g.ints([3], -99, 99), matrix),
    )


@graph_case
def gather_batch_dims(g):
    """GatherV2 with batch_dims of 1, 2 and -1, with the axis next to them and further in."""
    batch, rows, columns, count = g.shape(4, 3, 6)
    x = g.input([batch, rows, columns, 2])
    flat, deep = g.whole([batch, count], 0, 2, "flat"), g.whole([batch, rows, 2], 0, 2, "deep")
    gather = functools.partial(ops.GatherV2, params=x)
    g.out(
        one=gather(indices=flat, axis=1, batch_dims=1),
        apart=gather(indices=flat, axis=2, batch_dims=1),
        two=gather(indices=deep, axis=2, batch_dims=2),
        negative=gather(indices=deep, axis=2, batch_dims=-1),
        one_each=gather(indices=flat[:, 0], axis=1, batch_dims=1),
    )


@graph_case
def gather_nd(g):
    """GatherNd of elements, rows and planes."""
    x = g.input(g.shape(3, 3, 6))
    g.out(
        elements=tf.gather_nd(x, g.whole([(2, 3), 4, 3], 0, 2, "points")),
        rows=tf.gather_nd(x, g.ints([5, 2], 0, 2, "int64")),
        planes=tf.gather_nd(x, g.ints([2, 1], 0, 2)),
        single=tf.gather_nd(x, g.ints([2], 0, 2)),
        batched=tf.gather_nd(x[:3], g.ints([3, 2, 1], 0, 2), batch_dims=1),
    )


@graph_case
def scatter_nd(g):
    """ScatterNd sums updates that land on the same place."""
    count, (rows, columns, depth) = (9, 12), g.distinct(3, 3, 6)
    places = g.whole([count, 2], 0, 2, "indices")
    g.out(
        elements=tf.scatter_nd(places, g.input([count], "values"), [rows, columns]),
        rows=tf.scatter_nd(places, g.input([count, depth], "vectors"), [rows, columns, depth]),
    )


@graph_case
def tensor_scatter(g):
    """TensorScatterUpdate, Add, Sub, Max and Min; their input is used again afterwards."""
    x, updates = g.input(g.shape(2, 5, 8) + [3]), g.input([6, 3], "updates")
    unique = g.given("unique", np.int32([divmod(place, 5) for place in g.distinct(6, 0, 24)]))
    repeated = g.whole([6, 2], 0, 1, "repeated")
    g.out(update_minus_input=ops.TensorScatterUpdate(tensor=x, indices=unique, updates=updates) - x)
    for name in ("Add", "Sub", "Max", "Min"):
        g.fetch(getattr(ops, "TensorScatter" + name)(tensor=x, indices=repeated, updates=updates))


@graph_case
def dynamic_partition_stitch(g):
    """DynamicPartition with an empty part, and DynamicStitch, where the later of two writes wins."""
    rows = g.pick((8, 11), (12, 9))
    x, owner = g.input([rows, 3]), g.whole([rows], 0, 2, "partitions")
    parts, places = tf.dynamic_partition(x, owner, 4), tf.dynamic_partition(tf.range(tf.shape(x)[0]), owner, 4)
    g.out(
        part=parts[:3],
        stitched=tf.dynamic_stitch(places, [part * (k + 1.0) for k, part in enumerate(parts)]),
        overlapping=tf.dynamic_stitch([[0, 2, 1], 2, [[3, 0]]], [x[:3], x[3], x[None, 4:6]]),
    )
    g.out_flat(empty=parts[3])


@graph_case
def sparse_to_dense(g):
    """SparseToDense with a default value, and with one value for every index."""
    rows, columns = g.distinct(2, 4, 7)
    places = g.given(
        "indices", np.int64([divmod(place, columns) for place in sorted(g.distinct(5, 0, rows * columns - 1))])
    )
    dense = functools.partial(ops.SparseToDense, sparse_indices=places, output_shape=np.int64([rows, columns]))
    g.out(
        values=dense(sparse_values=g.input([5], "values"), default_value=g.real(1, 2)),
        marks=dense(sparse_values=7, default_value=-1),
    )


# Joining and parting


@graph_case
def pack_unpack(g):
    """Pack and Unpack along first, inner and negative axes."""
    shape = g.shape(2, 4, 7)
    x, y = g.input(shape, "x"), g.input(shape, "y")
    g.out(first=tf.stack([x, y, x]), inner=tf.stack([x, y], 1), last=tf.stack([y, x], -1), single=tf.stack([x], -2))
    g.fetch(*tf.unstack(g.input([shape[0], 3, shape[1]], "z"), axis=-2))


@graph_case
def split_and_split_v(g):
    """Split, and SplitV with a size of -1 and a size of 0; not every output is fetched."""
    x = g.input([(2, 4), (7, 8), 6])
    thirds, uneven = tf.split(x, 3, -1), tf.split(x, g.mixed(1, -1, 3), 1)
    front, nothing, back = tf.split(x, [2, 0, 4], 2)
    g.fetch(thirds[2], thirds[0], tf.split(x, 2, 0)[1], *uneven, back)
    g.out_flat(nothing=nothing)


@graph_case
def concat(g):
    """ConcatV2 along several axes, with an empty input and on bool; the old Concat, whose axis comes first."""
    first, second, third, other = g.shape(4, 2, 5)
    x, y = g.input([first, second, third], "x"), g.input([first, other, third], "y")
    g.out(
        inner=tf.concat([x, y, x], 1),
        negative=tf.concat([y, y * 2], -1),
        with_empty=tf.concat([x[:0], x, x[:1]], 0),
        flags=tf.concat([x > 0, y > 0], -2),
        old=ops.Concat(concat_dim=1, values=[y, x]),
    )


@graph_case
def tile_and_broadcast(g):
    """Tile, BroadcastTo, BroadcastArgs and repeat."""
    rows, columns = g.shape(2, 2, 5)
    x = g.input([rows, 1, columns])
    g.out(
        tile=tf.tile(x, g.mixed(1, 2, 3)),
        fed=tf.tile(x, g.given("multiples", np.int64([2, 3, 1]), np.int64([1, 1, 2]))),
        broadcast=tf.broadcast_to(x, tf.broadcast_dynamic_shape(tf.shape(x), [2, 1, 3, 1])),
        repeat=tf.repeat(x[:2], [g.int(1, 3), 2], 0),
    )


@graph_case
def pad_constant(g):
    """Pad and PadV2 on every axis, batch and channels included, and with fed int64 amounts."""
    x = g.input(g.shape(4, 1, 4))
    g.out(
        zeros=ops.Pad(input=x, paddings=[g.mixed(0, 1), g.mixed(0, 2), g.mixed(1, 2), g.mixed(0, 1)]),
        valued=ops.PadV2(
            input=x,
            paddings=g.given("paddings", g.ints([4, 2], 0, 1, "int64"), g.ints([4, 2], 0, 2, "int64")),
            constant_values=g.real(1, 3),
        ),
        integers=tf.pad(tf.shape(x), [[1, 2]], constant_values=-1),
    )


@graph_case
def mirror_pad(g):
    """MirrorPad, REFLECT and SYMMETRIC, up to the largest amount that each allows."""
    x = g.input([(1, 2), (4, 5), (6, 4), 3])
    g.out(
        reflect=tf.pad(x, [[0, 0], g.mixed(1, 3), g.mixed(0, 2), g.mixed(0, 1)], "REFLECT"),
        symmetric=tf.pad(x, [g.mixed(0, 1), g.mixed(1, 4), g.mixed(0, 2), [0, 0]], "SYMMETRIC"),
    )


@graph_case
def reverse_and_roll(g):
    """ReverseV2, the old Reverse with its flags, and Roll with negative, oversized and repeated shifts."""
    x = g.input(g.shape(3, 3, 6))
    g.out(
        last=tf.reverse(x, [-1]),
        two=tf.reverse(x, g.distinct(2, 0, 2)),
        old=ops.Reverse(tensor=x, dims=g.mixed(True, False, True)),
        roll=tf.roll(x, g.int(1, 2), 1),
        roll_two=tf.roll(x, [-g.int(1, 2), g.int(7, 13)], [0, -1]),
        roll_repeated=tf.roll(x, [3, -1], [2, 2]),
    )


@graph_case
def reverse_sequence(g):
    """ReverseSequence, batch-major and time-major, with lengths from zero to full."""
    x = g.input([(4, 5), (6, 7), 2])
    lengths = g.given("lengths", np.int64(g.mixed(0, 1, 6, 4)), np.int64(g.mixed(7, 2, 3, 5, 0)))
    g.out(
        batch_major=tf.reverse_sequence(x, lengths, 1, 0),
        time_major=tf.reverse_sequence(tf.transpose(x, [1, 2, 0]), tf.cast(lengths, tf.int32), 0, 2),
    )


@graph_case
def transpose(g):
    """Transpose on ranks 2 to 4, with the identity, a fed order, and on uint8."""
    x = g.input(g.shape(4, 1, 5))
    g.out(
        to_nchw=tf.transpose(x, [0, 3, 1, 2]),
        to_nhwc=tf.transpose(x, np.int64([0, 2, 3, 1])),
        reversed=tf.transpose(x),
        same=ops.Transpose(x=x, perm=[0, 1, 2, 3]),
        matrix=tf.transpose(g.whole(g.shape(2, 9, 19), 0, 255, "bytes", "uint8")),
    )
    order = g.given("order", np.int32(g.mixed(0, 1, 2, 3)), np.int32(g.mixed(0, 1, 2, 3)))
    g.out(fed=tf.transpose(x, order), inverse=tf.math.invert_permutation(order))


@graph_case
def space_to_batch(g):
    """SpaceToBatchND and BatchToSpaceND with unequal blocks, paddings and crops, and the older square forms."""
    x = g.input([(1, 2), (5, 3), (7, 4), 2])
    y = g.input([(12, 24), 2, 3, 1], "batches")
    g.out(
        to_batch=tf.space_to_batch(x, [2, 3], [g.mixed(0, 1), g.mixed(0, 2)]),
        one_axis=tf.space_to_batch(x, [2], [[2, 1]]),
        to_space=tf.batch_to_space(y, g.mixed(2, 3), [g.mixed(0, 1), g.mixed(1, 2)]),
        old_to_batch=ops.SpaceToBatch(input=x[:, :, :4], paddings=[g.mixed(0, 1), [0, 2]], block_size=2),
        old_to_space=ops.BatchToSpace(input=y, crops=[[0, 1], [1, 0]], block_size=2),
    )


@graph_case
def depth_to_space(g):
    """DepthToSpace and SpaceToDepth with blocks of 2 and 3."""
    for block in (2, 3):
        deep = g.input([(1, 2)] + g.shape(2, 1, 3) + [2 * block * block], "deep%d" % block)
        wide = g.input([(2, 1), (block, 3 * block), (2 * block, block), g.pick(1, 5)], "wide%d" % block)
        g.fetch(tf.nn.depth_to_space(deep, block), tf.nn.space_to_depth(wide, block))


# Shapes and generated tensors


@graph_case
def shape_ops(g):
    """Shape, ShapeN, Size and Rank of an input whose rank is unknown and changes."""
    x = g.given("input", g.normal(g.distinct(2)), g.normal(g.distinct(4, 1, 4)))
    g.out(
        shape=tf.shape(x),
        wide=tf.shape(x, tf.int64),
        several=tf.shape_n([x, x[None]]),
        size=tf.size(x),
        rank=tf.rank(x),
        rows=tf.reshape(x, [-1, tf.shape(x)[-1]]),
    )


@graph_case
def reshape_squeeze_expand(g):
    """Reshape with -1, Squeeze with and without axes (a batch of 1 vanishes), and ExpandDims."""
    x = g.input([(1, 2), g.int(3, 5), 1, 6, 1])
    g.out(
        reshape=tf.reshape(x, np.int64([3, -1, 2])),
        squeeze_all=tf.squeeze(x),
        squeeze_some=tf.squeeze(x, [-1, 2]),
        expand_first=tf.expand_dims(x, 0),
        expand_last=tf.expand_dims(x, -1),
        expand_inner=tf.expand_dims(x, [-3]),
    )


@graph_case
def range_fill_linspace(g):
    """Range (integer, float, falling, empty), Fill, ZerosLike, OnesLike and LinSpace from fed values."""
    limit = g.given("limit", np.int32(g.int(5, 9)), np.int32(g.int(10, 15)))
    stop = tf.cast(limit, tf.float32)
    filled = tf.fill([2, limit], g.given("value", g.normal([]), g.normal([])))
    g.out(
        rising=tf.range(1, limit, 2),
        falling=tf.range(tf.cast(limit, tf.int64), -4, -3),
        real=tf.range(0.25, stop, 0.75),
        linspace=ops.LinSpace(start=g.real(-2, 0), stop=stop, num=limit),
        single=ops.LinSpace(start=0.5, stop=stop, num=1),
    )
    g.out_flat(
        empty=tf.range(limit, limit), fill=filled, zeros=ops.ZerosLike(x=filled), ones=ops.OnesLike(x=tf.shape(filled))
    )


@graph_case
def one_hot(g):
    """OneHot along each axis; an index that is negative or too large gives an all-off row."""
    labels = g.whole(g.shape(2, 3, 6), -1, 7)
    g.out(
        last=tf.one_hot(labels, 7),
        first=tf.one_hot(tf.cast(labels, tf.int64), 2, g.real(1, 2), g.real(-1, 0), axis=0),
        inner=tf.one_hot(labels, 7, 5, -1, axis=1),
    )


@graph_case
def where_and_mask(g):
    """Where gives int64 coordinates, none in the last run; boolean_mask and sequence_mask."""
    x = g.given("input", g.normal(g.distinct(2, 4, 7)), g.normal(g.distinct(2, 4, 7)), g.uniform([3, 2], -2, -1))
    g.out_flat(
        where=tf.where(x > 0),
        nonzero=tf.where(tf.nn.relu(x)),
        elements=tf.boolean_mask(x, x > 0),
        rows=tf.boolean_mask(x, x[:, 0] > 0),
        mask=tf.sequence_mask(tf.reduce_sum(tf.cast(x > 0, tf.int32), 1)),
    )


@graph_case
def select(g):
    """A vector condition picks rows in Select but broadcasts along the last axis in SelectV2."""
    size = g.int(4, 6)
    x, y = g.input([size, (2, 3), size], "x"), g.input([size, (2, 3), size], "y")
    vector = g.given("vector", np.array(g.mixed(True, False, *[g.chance(0.5) for _ in range(size - 2)])))
    g.out(
        each=ops.Select(condition=x > y, x=x, y=y),
        rows=ops.Select(condition=vector, x=x, y=y),
        whole=ops.Select(condition=g.given("flag", True, False), x=x, y=y),
        columns=ops.SelectV2(condition=vector, t=x, e=y),
        stretched=ops.SelectV2(condition=x[:, :1] > 0, t=y[0], e=-1.0),
    )


@graph_case
def top_k(g):
    """TopKV2 keeps equal values in index order; k is fed, and may be the whole row. sort and argsort."""
    x = g.whole([(2, 3), 2, (9, 12)], -3, 3, dtype="float32")
    g.fetch(
        *ops.TopKV2(input=x, k=g.given("k", np.int32(g.int(2, 5)), np.int32(12))),
        *ops.TopKV2(input=x, k=1, name="best"),
    )
    g.out(ascending=tf.sort(x, 1), order=tf.argsort(tf.cast(x, tf.int32), stable=True))


@graph_case
def unique_and_sets(g):
    """Unique and UniqueWithCounts keep first-seen order; ListDiff; Bincount."""
    x = g.whole([(12, 17)], 0, 8)
    g.fetch(
        *ops.Unique(x=x),
        *ops.UniqueWithCounts(x=tf.cast(x, tf.float32), out_idx=tf.int64),
        *ops.ListDiff(x=x, y=g.distinct(3, 0, 8)),
        ops.Bincount(arr=x, size=10, weights=np.int32([])),
    )


@graph_case
def bucketize_and_search(g):
    """Bucketize, LowerBound and UpperBound on values that equal a boundary."""
    x = g.whole([2, (9, 12)], -5, 5, dtype="float32")
    edges = sorted(float(edge) for edge in g.distinct(4, -4, 4))
    table = np.float32([edges, edges[:2] + edges[1:3]])
    g.fetch(
        ops.Bucketize(input=x, boundaries=edges),
        ops.LowerBound(sorted_inputs=table, values=x),
        ops.UpperBound(sorted_inputs=table, values=x),
    )


@graph_case
def matrix_band_and_diagonal(g):
    """MatrixBandPart on non-square matrices, and the diagonal ops behind eye, diag and set_diag."""
    x = g.input([2] + g.shape(2, 3, 6))
    diagonal = tf.linalg.diag_part(x)
    g.out(
        lower=tf.linalg.band_part(x, -1, 0),
        upper=tf.linalg.band_part(x, 0, -1),
        band=tf.linalg.band_part(x, *g.mixed(1, 2)),
        diagonal=diagonal,
        square=tf.linalg.diag(diagonal),
        replaced=tf.linalg.set_diag(x, -diagonal),
        eye=tf.eye(tf.shape(x)[1]),
    )


# Edge shapes


@graph_case
def empty_tensors(g):
    """A batch of zero through a convolution, a pool, a dense layer and array ops."""
    shape = [(2, 0)] + g.fixed_image()[1:]
    x = g.input(shape)
    y = tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(x, g.kernel(3, 2, shape[3], 3), [1, 2], "SAME")), 2, 2, "VALID")
    rows = tf.reshape(y, [-1, int(np.prod(y.shape[1:]))])
    g.out_flat(
        pooled=y,
        scores=tf.nn.softmax(tf.matmul(rows, g.kernel(rows.shape[1], 4))),
        turned=tf.transpose(y, [3, 0, 2, 1]),
        best=tf.argmax(rows, 1),
        gathered=tf.gather(rows, [1, 0], axis=1),
        padded=tf.pad(rows, [[1, 0], [0, 1]]),
    )


@graph_case
def empty_reductions(g):
    """Reducing nothing gives 0, 1, -inf, inf, NaN, true or false; a product over an empty inner axis is zero."""
    g.special = True
    x = g.input([g.int(2, 4), (3, 0)])
    g.out_flat(
        sum=tf.reduce_sum(x, 1),
        prod=tf.reduce_prod(x, 1),
        max=tf.reduce_max(x, 1),
        min=tf.reduce_min(x, 1),
        mean=tf.reduce_mean(x, 1),
        all=tf.reduce_all(x > 0, 1),
        any=tf.reduce_any(x > 0, 1),
        integer_max=tf.reduce_max(tf.cast(x * 9, tf.int32), 1),
        product=tf.matmul(x, x, transpose_b=True),
    )


@graph_case
def scalars(g):
    """Rank-0 tensors as inputs, between ops and as outputs."""
    x, n = g.given("x", g.normal([]), g.normal([])), g.given("n", np.int32(g.int(2, 5)), np.int32(g.int(6, 9)))
    g.out(
        sum=tf.tanh(x) + tf.cast(n, tf.float32),
        packed=tf.stack([x, x * x]),
        reduced=tf.reduce_sum(x),
        rank=tf.rank(x),
        from_vector=tf.reshape(x[None], []),
        compared=x > 0,
        quotient=n // 2,
        transposed=ops.Transpose(x=x, perm=np.int32([])),
    )
    g.out_flat(shape=ops.Shape(input=x))


@graph_case
def rank_five_and_six(g):
    """Transpose, broadcasting, reduction, slicing, Pad, Tile and Softmax on ranks 5 and 6."""
    shape = g.mixed(2, 3, 2, 1, 3) + [(2, 4)]
    x = g.input(shape)
    g.out(
        transpose=tf.transpose(x, g.mixed(*range(6))),
        broadcast=x * g.input([shape[0], 1, shape[2], 1, shape[4], 1], "scale"),
        sum=tf.reduce_sum(x, [1, 3, 4]),
        slice=x[::-1, :, -1:, ..., 1:],
        softmax=tf.nn.softmax(x[0]),
        pad=tf.pad(x[..., 0], [[0, 1], [0, 0], [1, 0], [0, 0], [0, 1]]),
        tile=tf.tile(x[..., 1], [1, 2, 1, 2, 1]),
    )


# Constants, placeholders and the file itself


def stored_constant(g, name, dtype, shape, **fields):
    """A Const whose TensorProto holds exactly these fields."""

    def edit(graph_def):
        tensor = next(node for node in graph_def.node if node.name == name).attr["value"].tensor
        tensor.CopyFrom(
            type(tensor)(dtype=dtype.as_datatype_enum, tensor_shape=tf.TensorShape(shape).as_proto(), **fields)
        )

    g.edits.append(edit)
    return tf.constant(np.zeros(shape, dtype.as_numpy_dtype), name=name)


@graph_case
def const_splat(g):
    """A Const with fewer values than elements repeats its last value; one with no values is zeros."""
    shape = g.distinct(2, 3, 6)
    x = g.input(shape)
    g.out(
        one=x + stored_constant(g, "one", tf.float32, shape, float_val=[g.real(1, 2)]),
        none=x + stored_constant(g, "none", tf.float32, shape),
    )
    g.fetch(
        stored_constant(g, "floats", tf.float32, shape, float_val=g.normal([3])),
        stored_constant(g, "integers", tf.int32, shape, int_val=g.distinct(4, -9, 9)),
        stored_constant(g, "flags", tf.bool, shape, bool_val=[False, True]),
    )


@graph_case
def const_typed_fields(g):
    """Constants of each type in their own repeated field, and the same values as tensor_content."""
    size = g.int(5, 8)
    g.out(x=g.input([size]) + stored_constant(g, "float32", tf.float32, [size], float_val=g.normal([size])))
    fields = dict(
        int8="int_val",
        uint8="int_val",
        int16="int_val",
        uint16="int_val",
        int32="int_val",
        int64="int64_val",
        uint32="uint32_val",
        float64="double_val",
        bool="bool_val",
    )
    for name, field in fields.items():
        values = g.ints([size], 0, 1, name) if name == "bool" else g.ints([size], -(2**62), 2**62, name)
        g.fetch(
            stored_constant(g, name + "_field", tf.as_dtype(name), [size], **{field: values.tolist()}),
            stored_constant(g, name + "_bytes", tf.as_dtype(name), [size], tensor_content=values.tobytes()),
        )


@graph_case
def const_half_and_bfloat16(g):
    """float16 and bfloat16 weights as bit patterns in half_val and in tensor_content, cast to float32."""
    size = g.int(5, 9)
    x = g.input([(2, 3), size])
    for dtype in (tf.float16, tf.bfloat16):
        bits = g.normal([size]).astype(dtype.as_numpy_dtype).view("uint16")
        for label, fields in (
            ("field", dict(half_val=bits.tolist())),
            ("splat", dict(half_val=bits[:2].tolist())),
            ("bytes", dict(tensor_content=bits.tobytes())),
        ):
            name = "%s_%s" % (dtype.name, label)
            g.out(**{name: x * tf.cast(stored_constant(g, name, dtype, [size], **fields), tf.float32)})


@graph_case
def placeholder_with_default(g):
    """PlaceholderWithDefault, left alone in one run and fed in the other."""
    x = g.input([(2, 3), 4])
    scale = g.feed(v1.placeholder_with_default(g.normal([4]), [4], "scale"), None, g.normal([4]))
    shift = g.feed(v1.placeholder_with_default(tf.reduce_mean(x), [], "shift"), g.normal([]), None)
    g.out(y=x * scale + shift)


@graph_case
def feed_inner_tensor(g):
    """The second run feeds a tensor in the middle and a Const, and leaves the placeholder unfed."""
    x = g.feed(v1.placeholder(tf.float32, [None, 4], "input"), g.normal([2, 4]), None)
    hidden = g.feed(tf.tanh(tf.matmul(x, g.kernel(4, 5)), name="hidden"), None, g.normal([3, 5]))
    weights = g.feed(tf.constant(g.kernel(5, 3), name="weights"), None, g.kernel(5, 3))
    g.out(y=tf.matmul(hidden, weights))


@graph_case
def pass_through_ops(g):
    """Ops that change nothing, control edges, and an Assert that holds; an input is fetched as it is."""
    x = g.input(g.shape(2))
    with tf.control_dependencies([tf.no_op(), ops.Assert(condition=tf.size(x) > 0, data=[x])]):
        y = ops.Snapshot(input=ops.PreventGradient(input=tf.stop_gradient(x * 2)))
    y = tf.ensure_shape(ops.CheckNumerics(tensor=y, message="y"), [None, None])
    g.fetch(x, *ops.IdentityN(input=[y, tf.shape(y)]))
    g.required = ["Assert", "NoOp"]


def small_network(g):
    shape = g.image()
    x = g.input(shape)
    y = tf.nn.bias_add(tf.nn.conv2d(x, g.kernel(*g.mixed(2, 3), shape[3], 4), g.mixed(1, 2), "SAME"), g.normal([4]))
    left, right = tf.split(tf.nn.leaky_relu(y), 2, 3)
    pooled = tf.reduce_mean(tf.nn.max_pool2d(left * tf.sigmoid(right), g.mixed(2, 3), 1, "VALID"), [1, 2])
    g.out(scores=tf.nn.softmax(tf.matmul(pooled, g.kernel(2, 5))))


@graph_case
def nodes_out_of_order(g):
    """A small network whose nodes are stored in random order."""
    small_network(g)
    g.edits.append(shuffled(g))


@graph_case
def default_attrs_stripped(g):
    """A small network without any attribute that equals its default, and with GPU device names."""
    small_network(g)

    def edit(graph_def):
        for node in graph_def.node:
            node.device = "/job:worker/device:GPU:0"
            for attr in v1.get_default_graph().op_def_for_type(node.op).attr:
                if attr.HasField("default_value") and node.attr.get(attr.name) == attr.default_value:
                    del node.attr[attr.name]

    g.edits.append(edit)


@graph_case
def text_model(g):
    """A small network stored only as text, weights included, as escaped bytes."""
    small_network(g)
    g.save = lambda g, folder: g.save_frozen(folder, "model.pbtxt")


if __name__ == "__main__":
    main(__doc__)
