"""ops: attributes that excuse errors, seeded random numbers, and the order of writes. Run with TensorFlow 2."""

import contextlib

from common import graph_case, main, np, require, run_session, session_config, tf, v1, write_graph

ops = tf.raw_ops


@contextlib.contextmanager
def switch_and_merge():
    v1.disable_control_flow_v2()
    try:
        yield
    finally:
        v1.enable_control_flow_v2()


def save_first_runs(g, folder):
    """Each run has a new session, whose variables start as the checkpoint has them."""
    graph, saver = g.session.graph, v1.train.Saver() if v1.global_variables() else None
    if saver:
        saver.save(g.session, str(folder / "model.ckpt"), write_state=False)
        g.extra.update(checkpoint="model.ckpt", stateful=True)
    else:
        write_graph(graph.as_graph_def(), folder / "model.pb")
    runs = []
    for feeds in g.inputs():
        with v1.Session(graph=graph, config=session_config()) as session:
            if saver:
                saver.restore(session, str(folder / "model.ckpt"))
            runs += run_session(session, [feeds], g.fetches)
    return "model.ckpt.meta" if saver else "model.pb", runs


@graph_case
def bad_indices_ignored(g):
    """GatherNd and the ScatterNd family with bad_indices_policy IGNORE, on indices of which some are out of range."""
    x = g.input([4, 3, (2, 5)])
    indices = g.given("indices", np.int32([[[0, 1], [4, 0], [2, 2]], [[-1, 1], [3, 0], [1, 3]]]))
    ignore = dict(indices=indices, bad_indices_policy="IGNORE")
    updates = ops.GatherNd(params=x, indices=tf.abs(indices) % 3) * 2 + 1
    words = ops.GatherNd(params=np.array([[b"a", b"bb", b"ccc"]] * 4), **ignore)
    g.out(
        gathered=ops.GatherNd(params=x, **ignore),
        words=tf.strings.length(words),
        scattered=ops.ScatterNd(updates=updates, shape=tf.shape(x), **ignore),
        added=ops.ScatterNdNonAliasingAdd(input=x, updates=updates, **ignore),
        **{
            name.lower(): getattr(ops, "TensorScatter" + name)(tensor=x, updates=updates, **ignore)
            for name in ("Update", "Sub", "Min", "Max")
        },
    )


@graph_case
def bad_indices_ignored_in_variables(g):
    """The ScatterNd ops of reference and resource variables with bad_indices_policy IGNORE."""
    indices = g.given("indices", np.int32([[2], [4], [0], [-1]]))
    scatter = dict(indices=indices, updates=g.input([4, 2]), bad_indices_policy="IGNORE")
    for name in ("Update", "Add", "Sub", "Min", "Max"):
        plain = v1.get_variable("plain" + name, [4, 2], use_resource=False)
        resource = v1.get_variable("resource" + name, [4, 2], use_resource=True)
        with tf.control_dependencies([getattr(ops, "ResourceScatterNd" + name)(ref=resource.handle, **scatter)]):
            g.out(**{name.lower(): [getattr(ops, "ScatterNd" + name)(ref=plain, **scatter), resource.read_value()]})
    g.save = save_first_runs


@graph_case
def equal_on_any_shapes(g):
    """Equal and NotEqual without incompatible_shape_error, on shapes that broadcast in one run and not in the other."""
    a, b = g.whole([2, (3, 4)], 0, 1, "a"), g.whole([(3, 5)], 0, 1, "b")
    lenient = dict(incompatible_shape_error=False)
    positions = tf.where(a > 0)[:, 1]
    g.out_flat(
        equal=ops.Equal(x=a, y=b, **lenient),
        differs=ops.NotEqual(x=a, y=b, **lenient),
        counted=ops.Size(input=ops.Equal(x=a, y=b, **lenient)),
        by_data=ops.Equal(x=positions, y=np.int64([0, 1, 2]), **lenient),
        words=ops.Equal(x=g.given("words", np.array([b"a", b"b"]), np.array([b"a"] * 3)), y=["a", "c"], **lenient),
        never=ops.NotEqual(x=a, y=np.int32([[1], [2], [3]]), **lenient),
    )


@graph_case
def equal_on_fixed_shapes(g):
    """The same where the file's sizes decide it, and with open sizes that do broadcast."""
    a, b, rows = g.whole([2, 3], 0, 1, "a"), g.whole([4], 0, 1, "b"), g.whole([(1, 2), (3, 1)], 0, 1, "rows")
    lenient = dict(incompatible_shape_error=False)
    g.out_flat(
        equal=tf.where(ops.Equal(x=a, y=b, **lenient), a, a + 1),
        differs=tf.where(ops.NotEqual(x=a, y=b, **lenient), a, a + 1),
        broadcast=ops.Equal(x=a, y=rows, **lenient),
    )


@graph_case
def split_limits(g):
    """StringSplitV2 with a maxsplit of 0, 1 and 2, by a separator and by white space."""
    lines = g.given("lines", np.array([b" a  b,c d ", b"", b"e,,f,g", b","]))
    for index, (separator, most) in enumerate((separator, most) for separator in (",", "") for most in (0, 1, 2)):
        pieces = ops.StringSplitV2(input=lines, sep=separator, maxsplit=most)
        g.out_flat(**{f"split{index}": [pieces.indices, tf.strings.length(pieces.values), pieces.shape]})


@graph_case
def list_concat_unset(g):
    """TensorListConcatV2 of a list with one element set, with and without leading_dims for the others."""
    items = ops.TensorListReserve(element_shape=[-1, 2], num_elements=3, element_dtype=tf.float32)
    items = ops.TensorListSetItem(input_handle=items, index=1, item=g.input([(2, 3), 2]))
    joined = dict(input_handle=items, element_shape=[-1, 2], element_dtype=tf.float32)
    g.fetch(*ops.TensorListConcatV2(**joined, leading_dims=g.given("sizes", np.int64([1, 9, 4]), np.int64([0, 0, 2]))))
    g.out(alike=ops.TensorListConcatV2(**joined, leading_dims=np.int64([])).tensor)


@graph_case
def seeded_random(g):
    """Seeded uniform and normal numbers of each float type, integers over wide ranges, and draws within a loop."""
    shape = g.given("shape", np.int32([3, 67]), np.int32([5]))
    seeds = dict(seed=g.int(1, 999), seed2=g.int(1, 999))
    for dtype in (tf.float32, tf.float64, tf.float16, tf.bfloat16):
        uniform = ops.RandomUniform(shape=shape, dtype=dtype, **seeds)
        g.out(**{"uniform_" + dtype.name: uniform if dtype.size > 2 else tf.cast(uniform, tf.float32)})
    for dtype in (tf.float32, tf.float64):
        g.out(**{"normal_" + dtype.name: ops.RandomStandardNormal(shape=shape, dtype=dtype, **seeds)})
    for name, low, high in (("int32", -(2**31), 2**31 - 1), ("int32", -3, 9), ("int64", -(2**63), 2**62 + 5)):
        limits = dict(minval=np.array(low, name), maxval=np.array(high, name))
        g.out(**{f"{name}_to_{high}": ops.RandomUniformInt(shape=shape, **limits, **seeds)})
    with switch_and_merge():

        def step(i, x):
            return i + 1, 2 * x + ops.RandomUniform(shape=tf.shape(x), dtype=tf.float32, **seeds)

        g.out(looped=tf.while_loop(lambda i, _: i < 3, step, (0, tf.zeros(shape)), parallel_iterations=1)[1])
    g.save = save_first_runs


def counted_loop(g):
    count = v1.get_variable("count", initializer=g.int(0, 2), use_resource=True)
    limit, x = g.given("limit", np.int32(7), np.int32(0)), g.input([4])

    def goes_on(x):
        with tf.control_dependencies([x]):
            return count.assign_add(1) < limit

    def step(x):
        with tf.control_dependencies([x]):
            return [x * 0.5 + tf.cast(count.read_value(), tf.float32)]

    (y,) = tf.while_loop(goes_on, step, [x], parallel_iterations=1)
    with tf.control_dependencies([y]):
        g.out(y=y, count=count.read_value())
    g.save = save_first_runs


@graph_case
def while_condition_writes(g):
    """A While whose condition raises a variable, which the body and a later node read. One run never enters it."""
    counted_loop(g)


@graph_case
def while_condition_writes_lowered(g):
    """The same with Switch and Merge."""
    with switch_and_merge():
        counted_loop(g)


@graph_case
def reference_written_in_control_flow(g):
    """A reference variable that a loop and a branch write, through RefEnter and RefSwitch."""
    total, x = v1.get_variable("total", [3], use_resource=False), g.input([3])

    def step(i):
        with tf.control_dependencies([i]), tf.control_dependencies([v1.assign_add(total, x * tf.cast(i, tf.float32))]):
            return i + 1

    with switch_and_merge():
        steps = v1.while_loop(lambda i: i < 3, step, [0], parallel_iterations=1)
        more = steps > g.given("least", np.int32(2), np.int32(3))
        g.out(y=tf.cond(more, lambda: v1.assign_sub(total, x * x) * 1, lambda: v1.assign_add(total, x) * 1))
    require(g.session.graph.as_graph_def(), ["RefEnter", "RefSwitch"])
    g.save = save_first_runs


@graph_case
def while_body_reads_condition(g):
    """A loop of Switch and Merge whose body reads a write, a branch with a write, and a draw of its condition."""
    count = v1.get_variable("count", initializer=0.0, use_resource=True)
    shared = []

    def goes_on(i, total):
        with tf.control_dependencies([total]):
            raised = count.assign_add(1.0) * 1
        with tf.control_dependencies([raised]):
            doubled = tf.cond(i % 2 > 0, lambda: count.assign(raised * 2) * 1, lambda: raised)
        noise = ops.RandomUniform(shape=tf.shape(total), dtype=tf.float32, seed=g.int(1, 999), seed2=1)
        shared.extend([raised, doubled, noise])
        return tf.logical_and(i < limit, doubled + noise > 0)

    def step(i, total):
        return i + 1, total + shared[0] * shared[2] + shared[1]

    limit = g.given("limit", np.int32(4), np.int32(0))
    with switch_and_merge():
        _, total = tf.while_loop(goes_on, step, (0, g.given("start", g.normal([]))), parallel_iterations=1)
    with tf.control_dependencies([total]):
        g.out(total=total, count=count.read_value())
    g.save = save_first_runs


@graph_case
def tensor_array_without_flow(g):
    """TensorArrays whose writes are ordered by control dependencies or by data: in a loop, a branch and a fork."""
    x, flag = g.input([(3, 5), 2]), g.given("flag", True, False)
    rows = tf.shape(x)[0]

    def array(size):
        handle, flow = ops.TensorArrayV3(size=size, dtype=tf.float32, element_shape=[2], clear_after_read=False)
        return dict(handle=handle, flow_in=flow)

    def read(array, indices):
        return ops.TensorArrayGatherV3(**array, indices=indices, dtype=tf.float32, element_shape=[2])

    with switch_and_merge():
        looped = array(rows)

        def step(i):
            with tf.control_dependencies([ops.TensorArrayWriteV3(**looped, index=i, value=x[i] * 2)]):
                return i + 1

        steps = v1.while_loop(lambda i: i < rows, step, [0])
        g.out(looped=read(looped, tf.range(steps)))

        branched = array(2)

        def write_at(index):
            with tf.control_dependencies([ops.TensorArrayWriteV3(**branched, index=index, value=x[index])]):
                return tf.constant(2)

        g.out(branched=read(branched, tf.range(tf.cond(flag, lambda: write_at(0), lambda: write_at(1)))))

    forked = array(2)
    flows = [ops.TensorArrayWriteV3(**forked, index=index, value=x[index] + 1) for index in (0, 1)]
    g.out(forked=read({**forked, "flow_in": flows[0] + flows[1]}, [1, 0]))


if __name__ == "__main__":
    main(__doc__)
