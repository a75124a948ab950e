"""ops: what the runtimes of converted files are apt to get wrong. Run with TensorFlow 2."""

from common import graph_case, main, np, tf, v1

ops = tf.raw_ops
LOWEST, HIGHEST = -(2**31), 2**31 - 1


@graph_case
def empty_fixed_shapes(g):
    """Tensors whose fixed shape has a 0, through ops that runtimes reject or die on, and results made of nothing."""
    none, pictures = g.input([0, 3], "none"), g.input([0, 4, 4, 8], "pictures")
    rows, ids = g.input([4, 3], "rows"), g.given("ids", np.zeros([0], "int32"))
    g.out_flat(
        pools=[tf.nn.max_pool2d(pictures, 2, 2, "SAME"), tf.nn.avg_pool2d(pictures, 3, 1, "SAME")],
        blocks=[tf.nn.depth_to_space(pictures, 2), tf.space_to_batch(pictures, [2, 2], [[0, 0], [0, 0]])],
        softmax=tf.nn.softmax(none),
        reshaped=tf.reshape(none, [0, -1]),
        gathered=tf.gather(rows, ids),
        parts=tf.dynamic_partition(none, ids, 2),
        crops=tf.image.crop_and_resize(
            pictures, tf.pad(none, [[0, 0], [0, 1]]), ids, g.given("size", np.int32([2, 3]))
        ),
        kept=tf.image.non_max_suppression(tf.pad(none, [[0, 0], [0, 1]]), none[:, 0], g.given("most", np.int32(3))),
        none_wanted=tf.image.non_max_suppression(tf.pad(rows, [[0, 0], [0, 1]]), rows[:, 0], 0),
        sums=tf.reduce_sum(none, 0),
        product=tf.matmul(none, none, transpose_a=True),
        padded=tf.pad(none, [[1, 1], [0, 0]], constant_values=rows[0, 0]),
        segments=tf.math.unsorted_segment_sum(none, ids, 2),
    )
    g.out(joined=tf.concat([none, rows, none], 0), scattered=tf.tensor_scatter_nd_add(rows, ids[:, None], none))


@graph_case
def empty_beside_open_sizes(g):
    """One size is known to be 0, and another is open."""
    x, rows = g.input([(2, 3), 0], "x"), g.input([(2, 3), 4], "rows")
    g.out_flat(softmax=tf.nn.softmax(x), sums=tf.reduce_sum(x, 1), narrow=tf.concat([tf.cast(x, tf.int16)] * 2, 0))
    g.out(joined=tf.concat([x, rows], 1))


@graph_case
def index_forms(g):
    """Indices of 16 bits, of no numbers and out of range, an axis in a matrix, and a constant that adds an axis."""
    x = g.input([3, (4, 5)])
    nothing = g.given("nothing", np.zeros([2, 0], "int32"))
    g.out(
        short=ops.GatherV2(params=x, indices=g.whole([(2, 4)], 0, 2, "short", "int16"), axis=0),
        whole=tf.gather_nd(x, nothing),
        expanded=tf.expand_dims(x, [[1]]),
        raised=x[1, 2] + np.float32([1]) + 6,
        best=tf.argmax(x, 0, tf.int16),
    )
    g.out_flat(from_before_the_start=x[:, -5::-1])


@graph_case
def einsum_makes_diagonals(g):
    """Labels that repeat in the output, in an input, or in both."""
    x, square = g.input([(2, 4), 3]), g.input([3, 3], "square")
    equations = {"ij->iij": [x], "ii->iii": [square], "jj,ij->jij": [square, x], "...j,jj->...jj": [x, square]}
    g.out(sums=[ops.Einsum(inputs=inputs, equation=equation) for equation, inputs in equations.items()])


@graph_case
def lists_of_many_shapes(g):
    """Elements of different shapes, and unwritten ones that take their shape from the reader or from the others."""
    short, long = g.input([1, 3], "short"), g.input([(2, 4), 3], "long")
    blank = ops.TensorListReserve(element_shape=[-1, 3], num_elements=4, element_dtype=tf.float32)
    alike = ops.TensorListSetItem(input_handle=blank, index=2, item=long)
    mixed = ops.TensorListSetItem(input_handle=alike, index=0, item=short)

    def read(op, handle, shape=(-1, 3), **more):
        return op(input_handle=handle, element_shape=list(shape), element_dtype=tf.float32, **more)

    g.out(
        each=[read(ops.TensorListGetItem, mixed, index=index) for index in (0, 2)],
        some=read(ops.TensorListGather, mixed, indices=[0, 0]),
        stacked=read(ops.TensorListStack, alike),
        joined=list(read(ops.TensorListConcatV2, mixed, leading_dims=np.int64([1, 2, 0, 3]))),
    )
    g.out_flat(
        hinted=[read(ops.TensorListGetItem, mixed, (5, 3), index=1), read(ops.TensorListPopBack, blank, (2, 3))[1]],
        like_others=read(ops.TensorListGetItem, alike, index=1),
    )


@graph_case
def loop_collects_rows(g):
    """Each step of a loop keeps another number of rows, and they are joined, as in a detector's pyramid."""
    x = g.input([(6, 9), 2])
    rows = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False, element_shape=[None, 2])

    def body(i, rows):
        return i + 1, rows.write(i, tf.boolean_mask(x, x[:, 0] > tf.cast(i * i - 1, tf.float32)))

    def shrink(scale, rows):
        size = [tf.cast(scale * 3, tf.int32), tf.cast(scale, tf.int32)]
        return scale / 2, tf.concat([rows, tf.reshape(tf.image.resize(x[None, ..., None], size), [-1])], 0)

    g.out(rows=tf.while_loop(lambda i, _: i < 4, body, (0, rows))[1].concat())
    shapes = (tf.TensorShape([]), tf.TensorShape([None]))
    g.out(pyramid=tf.while_loop(lambda scale, _: scale > 1, shrink, (5.0, x[0]), shapes)[1])


@graph_case
def nested_loop_never_entered(g):
    """Loops on constants alone. In the outer one's first step, the inner one does not run."""

    def outer(i, total):
        return i + 1, tf.while_loop(lambda j, _: j < i, lambda j, total: (j + 1, total * 2 + j), (0, total))[1]

    g.out(total=tf.while_loop(lambda i, _: i < 4, outer, (0, 1))[1] + g.whole([3], 0, 9))


@graph_case
def seven_axes(g):
    """More axes than most of TFLite's kernels take."""
    x, y = g.input([2, 1, (2, 3), 2, 1, 3, 2], "x"), g.input([2, 2, 1, 1, 2, 1, 2], "y")
    g.out(
        arithmetic=[x + x[..., :1], x / (x[:1] ** 2 + 1), tf.where(x > 0.5, x, x * x), tf.tanh(x)],
        moved=[tf.transpose(x, [6, 0, 5, 1, 4, 2, 3]), x[:, :, 1:, ::-1, :, :2], tf.pad(y[0], [[0, 1]] + [[1, 0]] * 5)],
        parts=[tf.concat([x, x * 2], 4), *tf.split(x, [1, 2], 5)],
        reduced=[tf.reduce_sum(x, [0, 5]), tf.reduce_max(x, -1), tf.nn.softmax(x, 2)],
        bytes=tf.cast(tf.cast(x * 300, tf.int32), tf.uint8),
        product=tf.matmul(x, x[:1], transpose_b=True),
    )


@graph_case
def int32_whole_range(g):
    """Arithmetic on int32 that float32 cannot hold, and that wraps around."""
    x = g.made(
        [(11, 14), 3], lambda size: np.vstack([g.ints(size, LOWEST, HIGHEST), [[LOWEST, HIGHEST, -1]]]).astype("int32")
    )
    divisors = g.given("divisors", np.int32([g.int(2, 9), -g.int(2**20, 2**30), HIGHEST]))
    counts = g.given("counts", np.int32([g.int(1, 9), 31, 40]))
    g.out(
        divided=[op(x=x, y=divisors) for op in (ops.FloorDiv, ops.FloorMod, ops.TruncateDiv, ops.TruncateMod)],
        reduced=[op(x | 1, 0) for op in (tf.reduce_sum, tf.reduce_prod, tf.reduce_max, tf.reduce_min)],
        bits=[ops.LeftShift(x=x, y=counts), ops.RightShift(x=x, y=counts), x & divisors, x ^ divisors],
        powers=[x**3, (x % 50) ** (counts % 8)],
        padded=tf.pad(x, [[1, 0], [0, 1]], constant_values=HIGHEST - 2),
    )


@graph_case
def int64_past_32_bits(g):
    """Products that need 64 bits on the way to small results."""
    x = tf.cast(g.whole([(5, 8)], LOWEST, HIGHEST), tf.int64)
    g.out(scaled=tf.cast(x * 1000003 // (2**33 + 7), tf.int32), hashed=tf.cast(x * x % 1009, tf.int32))


@graph_case
def logsumexp_fixed_shapes(g):
    """OpenVINO fuses the steps where shapes are fixed. One row is all minus infinity."""
    x = g.input([3, 5, 16], scale=20)
    g.special = True
    masked = tf.concat([x[0], tf.fill([1, 16], -np.inf)], 0)
    g.out(sums=[tf.reduce_logsumexp(x, axes) for axes in (None, 1, [0, 2])], masked=tf.reduce_logsumexp(masked, 1))
    g.out(extremes=[tf.reduce_max(masked, 1), tf.reduce_min(-masked, 1)])


@graph_case
def suppression_of_empty_boxes(g):
    """Some boxes have no area, some scores are equal, and a threshold of 1 removes nothing."""
    boxes = g.made([(12, 17)], lambda size: g.ints([*size, 4], 0, 3, "float32") / 4, "boxes")
    scores = g.made([(12, 17)], lambda size: g.ints(size, -2, 4, "float32"), "scores")
    for name, (overlap, sigma) in dict(none=(0.0, 0.0), half=(0.5, 0.0), all=(1.0, 0.0), soft=(0.5, 0.3)).items():
        g.out(**{name: list(tf.image.non_max_suppression_with_scores(boxes, scores, 9, overlap, -1.5, sigma))})


@graph_case
def long_spectra(g):
    """Transforms that are too long for one table, there and back, with complex arithmetic between."""
    x = g.input([(1, 2), 1200])
    spectrum = tf.signal.rfft(x, [1536])
    filtered = (
        spectrum * tf.exp(tf.complex(0.0, tf.range(769.0) / 200)) / (tf.cast(tf.abs(spectrum), tf.complex64) + 30)
    )
    g.out(back=tf.signal.irfft(filtered)[:, ::7], whole=tf.math.imag(tf.signal.ifft(tf.complex(x, x * x)))[:, ::5])


@graph_case
def divided_sums_are_rounded(g):
    """A sum of whole numbers is divided by a constant and rounded down, so a reciprocal would not do."""
    x = g.made([1, 9, 9, 16], lambda size: g.ints(size, 0, 1, "float32"))
    sums = tf.nn.conv2d(x, g.ints([3, 3, 16, 8], 0, 3, "float32"), 1, "SAME")
    g.out(thirds=tf.cast(sums / 3.0, tf.int32), ninths=tf.floor(sums / 9.0))
    g.out(signs=tf.sign((sums - 108) / 3.0), flags=tf.cast(tf.nn.max_pool2d((sums - 120) * 64, 2, 1, "SAME"), tf.bool))


@graph_case
def recurrent_cells_with_lengths(g):
    """LSTM and GRU cells as dynamic_rnn writes them, from given states. One sequence has no steps, one a NaN."""
    x, first = g.input([(3, 2), (6, 4), 3], "x"), g.input([(3, 2), 4], "first")
    g.feeds[x.name][0][2, 1, 0], g.special = np.nan, True
    lengths = g.given("lengths", np.int32([5, 0, 3]), np.int32([4, 3]))

    def lstm(kernel, bias, row, hidden, carry):
        entry, candidate, forget, output = tf.split(tf.concat([row, hidden], 1) @ kernel + bias, 4, 1)
        carry = tf.sigmoid(forget + 1) * carry + tf.sigmoid(entry) * tf.tanh(candidate)
        return [tf.sigmoid(output) * tf.tanh(carry), carry]

    def gru(kernel, bias, row, hidden):
        reset, update = tf.split(tf.concat([row, hidden], 1) @ kernel[:, :8] + bias[:8], 2, 1)
        candidate = tf.tanh(tf.concat([row, tf.sigmoid(reset) * hidden], 1) @ kernel[:, 8:12] + bias[8:12])
        return [tf.sigmoid(update) * hidden + (1 - tf.sigmoid(update)) * candidate]

    def run(cell, states):
        kernel, bias, rows = tf.constant(g.kernel(7, 16)), tf.constant(g.normal([16])), tf.transpose(x, [1, 0, 2])
        zeros, longest = tf.zeros_like(first), tf.reduce_max(lengths)

        def body(step, outputs, *old):
            new, is_over = cell(kernel, bias, tf.gather(rows, step), *old), (step >= lengths)[:, None]
            kept = [tf.where(is_over, *pair) for pair in zip(old, new, strict=True)]
            return (step + 1, outputs.write(step, tf.where(is_over, zeros, new[0])), *kept)

        outputs = v1.TensorArray(tf.float32, tf.shape(rows)[0], element_shape=[None, 4])
        _, outputs, *last = tf.while_loop(lambda step, *_: step < longest, body, (0, outputs, *states))
        return [outputs.stack(), *last]

    g.out(lstm=run(lstm, [first, first * 2]), gru=run(gru, [first]))


@graph_case
def extremes_keep_infinities(g):
    """Scatters and sorted segments whose places hold nothing but an infinity, or a NaN that no update touches."""
    g.special = True
    x = g.given("x", np.float32([-np.inf, 1, np.nan, -np.inf, np.inf]))
    indices, updates = g.given("indices", np.int32([[1], [3]])), g.given("updates", np.float32([5, -np.inf]))
    rows, ids = g.given("rows", np.float32([-np.inf, -np.inf, 2, np.inf])), g.given("ids", np.int32([0, 1, 1, 3]))
    g.out(
        scattered=[tf.tensor_scatter_nd_max(x, indices, updates), tf.tensor_scatter_nd_min(-x, indices, -updates)],
        segments=[tf.math.segment_max(rows, ids), tf.math.segment_min(-rows, ids)],
    )


@graph_case
def lists_of_open_vectors(g):
    """Vectors of open length in lists, and a pop whose hint is not the shape of the written element."""
    x, count = g.input([(3, 5)], "x"), g.given("count", np.int32(2), np.int32(3))
    sized = tf.TensorArray(tf.float32, count).write(0, x).write(1, -x)
    blank = ops.TensorListReserve(element_shape=[-1], num_elements=1, element_dtype=tf.float32)
    single = ops.TensorListSetItem(input_handle=blank, index=0, item=x)
    g.out(
        read=sized.read(1),
        grown=tf.TensorArray(tf.float32, 0, dynamic_size=True).write(count, x).read(count),
        popped=ops.TensorListPopBack(input_handle=single, element_shape=[7], element_dtype=tf.float32)[1],
    )
    longer = ops.TensorListReserve(element_shape=[-1], num_elements=2, element_dtype=tf.float32)
    first = ops.TensorListSetItem(input_handle=longer, index=0, item=g.input([2], "pair"))
    g.out_flat(unwritten=ops.TensorListPopBack(input_handle=first, element_shape=[7], element_dtype=tf.float32)[1])


@graph_case
def large_integers_stay_exact(g):
    """Selects, ranges, slices, reciprocals and counts of integers that float32 does not hold."""
    ids, x = g.whole([(4, 6)], 2**30, HIGHEST, "ids"), g.input([(4, 6)], "x")
    start, step = g.given("start", np.int32(LOWEST + 1)), g.given("step", np.int32(2**30 - 1))
    sizes = g.given("sizes", np.int32([4097, 4099]))
    g.out(
        chosen=tf.where(x > 0, ids, 0),
        counted=tf.range(start, HIGHEST, step),
        last=ids[::LOWEST],
        reciprocal=ops.Div(x=1, y=ids % 3 + 1) * ids,
        elements=tf.reduce_prod(tf.shape(x) * sizes),
    )


@graph_case
def quotients_and_remainders(g):
    """Quotients that a product with the reciprocal falls short of, and remainders of large ones."""
    g.special = True
    whole = g.given("whole", np.arange(1, 120, dtype="float32"))
    x, by = g.given("x", np.float32([1, 1e8, -7.5, 3, 2, 1e30])), g.given("by", np.float32([0.1, 3, 2, np.inf, 0, 7]))
    picture = g.input([1, (41, 47), 1, 1], "picture")
    g.out(
        floored=[tf.floor(whole * whole / whole), (whole * whole * 7) // whole],
        rests=[ops.Mod(x=x, y=by), x % by],
        by_zero=x // (by * 0),
        resized=ops.ResizeNearestNeighbor(images=picture, size=g.given("size", np.int32([82, 1]), np.int32([94, 1]))),
    )


@graph_case
def axes_empty_in_one_run(g):
    """Open sizes that are 0 in the second run, through pools, a softmax, a TopK, a roll and a fed reshape."""
    pictures, rows = g.input([(2, 0), 6, 6, 3], "pictures"), g.input([3, (4, 0)], "rows")
    pooled = tf.nn.max_pool2d(pictures, 2, 2, "SAME")
    deeper = tf.nn.avg_pool2d(tf.nn.relu(tf.nn.conv2d(pooled, g.kernel(3, 3, 3, 3), 1, "SAME") + pooled), 2, 1, "VALID")
    results = [
        pooled,
        deeper,
        tf.nn.softmax(rows),
        *tf.math.top_k(rows, g.given("k", np.int32(2), np.int32(0))),
        tf.roll(rows, 1, 1),
        tf.reshape(rows, g.given("sizes", np.int32([4, -1]), np.int32([0, -1]))),
    ]
    numbers = [tf.reshape(tf.cast(result, tf.float32), [-1]) for result in results]
    g.out(numbers=tf.concat([*numbers, [1, 2]], 0), shapes=tf.concat([tf.shape(result) for result in results], 0))


@graph_case
def unusual_windows(g):
    """An average taller than its picture, LRN with odd constants, and padding with a fed value."""
    x, spikes = g.input([1, 5, 6, 4], "x"), g.given("spikes", np.float32([[[[1e4, 0.1, 0.2, 0.1, 0.3, 0.2]]]]))
    filler = g.given("filler", np.float32(-2.5), np.float32(4))
    blocks = tf.nn.depth_to_space(tf.reshape(g.input([(2, 4), (4, 2)], "open"), [1, 1, 2, 4]), 2)
    g.out(
        tall=tf.nn.avg_pool2d(x, 7, 2, "SAME"),
        normalized=[tf.nn.lrn(x, 1, 2.0, 0.0), tf.nn.lrn(spikes, 1)],
        padded=tf.pad(blocks, [[0, 0], [1, 0], [0, 1], [0, 0]], constant_values=filler),
    )


@graph_case
def special_values_in_formulas(g):
    """Infinities and NaN in resizes, searches, and functions that a format builds from others."""
    g.special = True
    pixels = g.normal([1, 9, 9, 1])
    pixels[0, 4, 4] = np.inf
    picture, x = g.given("picture", pixels), g.given("x", np.float32([[np.nan, 1, 89, -89, 1e20]]))
    ends = g.given("ends", np.float32([np.inf, -np.inf]))
    g.out(
        resized=[tf.image.resize(picture, [4, 6], method, antialias=True) for method in ("area", "bilinear")],
        buckets=ops.Bucketize(input=x, boundaries=[0.0, 2.0]),
        best=[tf.argmax(x, 1), tf.argmin(x, 1)],
        hyperbolic=[tf.sinh(x[:, :4]), tf.cosh(x[:, :4]), tf.asinh(x)],
        angles=tf.atan2(ends[:, None], ends),
    )


@graph_case
def int64_segments_and_clips(g):
    """Sums of int64 rows by segment, and a product of values that a clip keeps small."""
    ids = g.whole([(5, 7)], 0, 2, "ids")
    flags = tf.cast(g.input([(5, 7), 2], "x") > 0, tf.int64)
    clipped = tf.clip_by_value(g.whole([(5, 7)], -50, 50, "wide", "int64"), -9, 9)
    g.out(sums=tf.math.unsorted_segment_sum(flags, ids, 4), large=clipped * clipped > 20)


@graph_case
def counts_and_means_stay_whole(g):
    """Counts that arithmetic follows, and quotients that are floored after a product, a mean, a split or a branch."""
    x, flag = g.input([12, 3, (4, 5)], "x"), g.given("flag", True, False)
    whole = g.given("whole", np.arange(1, 121, dtype="float32"))
    quotient, counts = whole * 3 / whole, tf.reduce_sum(tf.cast(x > 0, tf.int32), -1)
    g.out(counts=[counts + 128, tf.reduce_max(tf.cast(x > 1, tf.int32), -1) + 2**30])
    g.out_flat(
        full=tf.reduce_mean(tf.cast(whole[:41] > 0, tf.float32)) >= 1,
        floored=[tf.floor(tf.split(quotient, 2)[1]), tf.cond(flag, lambda: tf.floor(quotient), lambda: whole)],
        products=tf.floor(whole[:, None] @ np.float32([[41, 82]]) / g.given("divisor", np.float32(41))),
    )


@graph_case
def moved_and_pooled_exactly(g):
    """Activations that fall in places after a pool, large integers to channels first, and a window that fits once."""
    x, ids = g.input([2, 6, 6, 3], "x"), g.whole([1, (2, 3), 3, 4], LOWEST, HIGHEST, "ids")
    narrow, lowest = g.input([1, 3, 2, 1], "narrow"), g.given("lowest", np.int32([LOWEST, 0, 256]))

    def pooled():
        return tf.nn.max_pool2d(tf.nn.conv2d(x, g.kernel(3, 3, 3, 4), 1, "SAME"), 2, 2, "VALID")

    g.out(
        activated=[tf.nn.silu(pooled()), tf.nn.gelu(pooled()), tf.abs(tf.nn.depth_to_space(pooled(), 2))],
        moved=[tf.transpose(ids, [0, 3, 1, 2]), tf.nn.depth_to_space(ids, 2)],
        once=tf.nn.conv2d(narrow, g.kernel(5, 3, 1, 2), [1, 2], "SAME"),
        flags=tf.cast(lowest, tf.bool),
    )


@graph_case
def windows_on_too_few_rows(g):
    """The height comes from the data, and in the second run it is less than the windows'."""
    x, kept = g.input([1, 4, 4, 2], "x"), g.given("kept", np.int32([1, 0, 1, 1]), np.int32([0, 1, 0, 0]))
    rows = tf.gather(x, tf.where(kept)[:, 0], axis=1)
    results = [tf.nn.max_pool2d(rows, 2, 2, "VALID"), tf.nn.conv2d(rows, g.kernel(2, 2, 2, 3), 2, "VALID")]
    results += [tf.nn.conv2d(results[0], g.kernel(3, 3, 2, 2), 1, "SAME")]
    numbers = [tf.reshape(result, [-1]) for result in results]
    g.out(numbers=tf.concat([*numbers, [1, 2]], 0), shapes=tf.concat([tf.shape(result) for result in results], 0))


@graph_case
def distinct_floats(g):
    """Unique and ListDiff of floats with NaN, infinities and both zeros, and of an empty vector."""
    odd = np.float32([np.inf, 0, np.nan, -0.0, 2.5, np.inf, np.nan, -np.inf, 2.5, -1, -np.inf, 0])
    x, y = g.given("x", odd, odd[:0], odd[::-1]), g.given("y", np.float32([np.nan, 0, np.inf]), odd[:2], odd[:0])
    ids = g.given("ids", np.int32([5, HIGHEST, -3, 5, LOWEST, 9]))
    g.special = True
    g.out_flat(
        unique=list(ops.UniqueWithCounts(x=x)),
        halves=ops.Unique(x=tf.cast(tf.abs(x), tf.float16)).idx,
        floats=list(ops.ListDiff(x=x, y=y)),
        integers=list(ops.ListDiff(x=ids, y=[9, LOWEST, 4])),
    )


@graph_case
def unpooling_with_ties(g):
    """The places of a pool's maxima where windows overlap, tie, or hold NaN or infinities, and values put back."""
    odd = g.ints([2, 5, 4, 3], -2, 2, "float32")
    odd[0, 0, 0], odd[0, 2, 3], odd[1, 2:, :2], odd[1, 0, 3] = np.nan, np.nan, -np.inf, np.inf
    odd[1, 3, 1, 0] = np.finfo("float32").min
    odd, x = g.given("odd", odd), tf.round(g.input([(2, 1), (6, 5), (4, 7), 2], "x"))
    pooled, places = tf.nn.max_pool_with_argmax(x, 2, 2, "SAME", include_batch_in_index=True)
    g.out(
        odd=[tf.nn.max_pool_with_argmax(odd, 3, 2, padding).argmax for padding in ("SAME", "VALID")],
        unpooled=tf.scatter_nd(places[..., None], pooled, [tf.size(x, tf.int64)]),
        gradient=ops.MaxPoolGrad(
            orig_input=x, orig_output=pooled, grad=pooled, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME"
        ),
    )


@graph_case
def list_of_no_rows(g):
    """A list is made from a tensor without rows, and stacked again."""
    rows = tf.TensorArray(tf.float32, 0, element_shape=[3]).unstack(g.input([0, 3], "none"))
    g.out(joined=tf.concat([rows.stack(), g.input([2, 3], "rows")], 0))


@graph_case
def nan_before_any_layer(g):
    """A NaN that is fed reaches the outputs through activations and extremes, in a model that does not look for it."""
    x = g.given("x", np.tile(np.float32([[-1, np.nan, 7, 0.5], [2, -3, 1, 0]]), [9, 1]))
    other, halves = tf.reverse(x, [1]), g.given("halves", np.float16([1, np.nan, -2]))
    g.special = True
    g.out(
        activated=[tf.nn.relu(x), tf.nn.relu6(x), tf.sigmoid(x), tf.tanh(x), tf.nn.softmax(x)],
        extremes=[tf.maximum(x, other), tf.minimum(x, other), tf.clip_by_value(x * 2, -1, 1)],
        halves=[tf.nn.relu(halves), tf.maximum(halves, halves[::-1] * 2)],
    )


@graph_case
def lowest_by_minus_one(g):
    """Each integer division and remainder of the ends of int32, by -1 among others."""
    x, y = g.given("x", np.int32([[LOWEST], [-7], [HIGHEST]])), g.given("y", np.int32([-1, LOWEST, 2, HIGHEST]))
    beside_size = tf.stack([x[0, 0], tf.size(g.input([(2, 3)], "open"))])
    pairs = [(x, y), (x[:, 0], y[:3]), (beside_size, [-1, -1])]
    divisions = (ops.FloorDiv, ops.FloorMod, ops.TruncateDiv, ops.TruncateMod)
    g.out_flat(results=[op(x=a, y=b) for a, b in pairs for op in divisions])


@graph_case
def transposed_convolution_of_no_pixels(g):
    """The picture is narrower than the window, so its gradient comes from an empty tensor."""
    none = g.input([3, 1, 0, 3], "none")
    g.out_flat(zeros=tf.nn.conv2d_transpose(none, g.kernel(1, 3, 2, 3), [3, 1, 1, 2], [1, 2], "VALID"))


@graph_case
def fill_to_a_scalar_length(g):
    """The kernel takes a scalar for a shape of one size. Python lets it pass only where the rank is not declared."""
    length = v1.placeholder_with_default(g.given("length", np.int32(2), np.int32(5)), None)
    g.out_flat(filled=ops.Fill(dims=length, value=g.given("value", np.float32(3))))


@graph_case
def sizes_of_joined_vectors(g):
    """A joined vector is read with its signs, and without them."""
    x, ids = g.input([(3, 20)], "x"), g.given("ids", np.int32([LOWEST, -(2**24) - 1, 3, HIGHEST]))
    floats, integers = tf.concat([x, [-1.5]], 0), tf.concat([ids, [-2]], 0)
    g.out(floats=[tf.abs(floats) - floats, tf.sinh(floats)], integers=[tf.abs(integers), integers])


if __name__ == "__main__":
    main(__doc__)
