"""ops: what TensorFlow's loader does before a model runs: restore ops, init ops and objects. Run with TensorFlow 2."""

import shutil

from common import case, graph_case, main, np, run_session, tf, v1, write_graph

import keras
from signatures import floats, saved_model, signature_runs, spec_of

ops = tf.raw_ops


def variable(name, value, **options):
    return v1.get_variable(name, initializer=value, **{"use_resource": True, **options})


def local(name, value, **options):
    return variable(name, value, collections=[v1.GraphKeys.LOCAL_VARIABLES], trainable=False, **options)


def table_of(keys, values, **options):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), -1.0, **options)


@graph_case
def init_op_computes(g):
    """An init op that fills local variables from restored ones and from each other, with a loop and a table between."""
    x, ids = g.input([(2, 3), 4]), g.whole([(5, 6)], 0, 4, "ids", "int64")
    weights = variable("weights", g.kernel(4, 4))
    _, power = tf.while_loop(lambda i, _: i < 3, lambda i, m: (i + 1, m @ weights), (0, tf.eye(4)))
    cubed, halved, shift = local("cubed", tf.eye(4)), local("halved", tf.eye(4)), local("shift", tf.zeros([4]))
    before = v1.cond(v1.is_variable_initialized(cubed), cubed.read_value, lambda: power / 2)
    with tf.control_dependencies([halved.assign(before)]):
        fill_cubed = cubed.assign(power)
    table = table_of(tf.range(4, dtype=tf.int64), tf.reduce_sum(weights, 0))
    unreached = tf.lookup.KeyValueTensorInitializer(np.int64([0, 1, 2, 3]), g.normal([4])).initialize(table)
    v1.get_collection_ref(v1.GraphKeys.TABLE_INITIALIZERS).remove(unreached)
    with tf.control_dependencies([fill_cubed, *v1.get_collection(v1.GraphKeys.TABLE_INITIALIZERS)]):
        fill_shift = shift.assign(table.lookup(tf.constant(2, tf.int64)) + cubed.read_value()[0])
    with tf.control_dependencies([fill_shift]):
        init = weights.assign(weights.read_value() * 3, read_value=False)
    outputs = dict(y=x @ halved + shift, z=x @ weights, looked_up=table.lookup(ids))
    g.save = saved_model(dict(x=x, ids=ids), outputs, main_op=init)


@graph_case
def legacy_init_op(g):
    """A legacy_init_op that scatters into a restored reference variable, which the signature then goes on to raise."""
    x = g.input([3])
    total = variable("total", g.normal([3]), use_resource=False)
    init = v1.scatter_update(total, [1], [g.real(5, 9)]).op

    def to_legacy(meta_graph):
        meta_graph.collection_def["legacy_init_op"].CopyFrom(meta_graph.collection_def["saved_model_main_op"])
        del meta_graph.collection_def["saved_model_main_op"]
        meta_graph.signature_def.pop("__saved_model_init_op", None)

    g.extra["stateful"] = True
    g.save = saved_model(dict(x=x), dict(y=tf.identity(v1.assign_add(total, x))), to_legacy, main_op=init)


@graph_case
def no_init_op(g):
    """No init op and no Saver, as in a Hub module: local variables, a table and a partitioned variable still load."""
    x, ids = g.input([(2, 3), 3]), g.whole([(5, 6)], 0, 6, "ids", "int64")
    rows = v1.get_variable("rows", [7, 3], partitioner=v1.fixed_size_partitioner(3), use_resource=True)
    scale = local("scale", g.normal([3]))
    table = table_of(np.int64([1, 4, 2]), g.normal([3]))

    def drop_saver(meta_graph):
        meta_graph.ClearField("saver_def")
        kept = [node for node in meta_graph.graph_def.node if not node.name.startswith("save")]
        meta_graph.graph_def.ClearField("node")
        meta_graph.graph_def.node.extend(kept)

    outputs = dict(y=tf.matmul(x * scale, tf.convert_to_tensor(rows), transpose_b=True), looked_up=table.lookup(ids))
    g.save = saved_model(dict(x=x, ids=ids), outputs, drop_saver, in_session=False)


@graph_case
def plain_graph_with_saver(g):
    """A GraphDef, which names no restore op, whose only Saver swaps the keys of two variables."""
    first, second = variable("first", g.normal([3])), variable("second", g.normal([3]))
    g.out(y=g.input([(2, 3), 3]) * first + second)

    def save(g, folder):
        saver = v1.train.Saver(dict(first=second, second=first))
        saver.save(g.session, str(folder / "model.ckpt"), write_meta_graph=False, write_state=False)
        write_graph(g.session.graph.as_graph_def(), folder / "model.pb")
        g.extra["checkpoint"] = "model.ckpt"
        return "model.pb", run_session(g.session, g.inputs(), g.fetches)

    g.save = save


@graph_case
def tables_with_one_name(g):
    """Two tables with one shared_name in different containers, and a variable with that name too."""
    ids = g.whole([(5, 6)], 0, 3, "ids", "int64")
    found, fills = [], []
    for container in ("one", "two"):
        table = ops.HashTableV2(key_dtype=tf.int64, value_dtype=tf.float32, container=container, shared_name="shared")
        fills.append(ops.LookupTableImportV2(table_handle=table, keys=np.int64([0, 1, 2]), values=g.normal([3])))
        found.append(ops.LookupTableFindV2(table_handle=table, keys=ids, default_value=0.5))
    with v1.container("one"):
        scale = variable("shared", np.float32(2))
    g.save = saved_model(dict(ids=ids), dict(y=found[0] * scale + found[1]), main_op=tf.group(fills))


@case
def keras3_saved_twice(d, folder):
    """A Keras 3 model written by tf.saved_model.save without a Saver, and a table, both loaded and saved again."""
    keras.utils.set_random_seed(d.int(0, 999))
    feeds = dict(x=floats(d, [(2, 3), 4]))
    module = tf.Module()
    module.net = keras.Sequential([keras.Input([4]), keras.layers.Dense(5, "tanh"), keras.layers.Dense(5)])
    module.table = table_of(np.int64([0, 1, 2, 3]), d.normal([4]))

    def serve(x):
        y = module.net(x)
        return dict(y=y, z=y[:, 0] + module.table.lookup(tf.argmax(x, 1)))

    module.serve = tf.function(serve, input_signature=[spec_of("x", feeds["x"])])
    tf.saved_model.save(module, str(folder / "first"), module.serve)
    loaded = tf.saved_model.load(str(folder / "first"))
    options = tf.saved_model.SaveOptions(experimental_skip_saver=True)
    tf.saved_model.save(loaded, str(folder / "saved_model"), loaded.serve, options)
    shutil.rmtree(folder / "first")
    return signature_runs(d, folder, feeds)


if __name__ == "__main__":
    main(__doc__)
