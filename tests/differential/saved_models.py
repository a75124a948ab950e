"""Turn a frozen graph into a SavedModel, some of whose constants get their values while it is loaded."""

import itertools

from common import np, run_session, session_config, tf, v1

MOST_VARIABLES = 6


class Loading:
    """Each way makes a variable that holds `value` once the restore op and the init op have run, and not before."""

    def __init__(self, d, session):
        self.d, self.session = d, session
        self.saved, self.init_ops, self.names = {}, [], (f"v{number}" for number in itertools.count())

    def variable(self, shape):
        name = next(self.names)
        if self.d.chance(0.3):
            return v1.get_variable(name, shape, use_resource=False)
        with v1.container(self.d.pick("", "other")):
            return v1.get_variable(name, shape, use_resource=True)

    def restored(self, value):
        variable = self.variable(value.shape)
        self.session.run(variable.assign(value))
        self.saved[variable.op.name] = variable
        return variable

    def local(self, value):
        variable = self.variable(value.shape)
        self.init_ops.append(variable.assign(value))
        return variable

    def overwritten(self, value):
        variable = self.restored(value + 1)
        self.init_ops.append(variable.assign(self.restored(value * 2).read_value() / 2))
        return variable

    def changed_in_order(self, value):
        variable = self.restored(value / 4)
        with tf.control_dependencies([variable.assign(variable.read_value() * 8)]):
            self.init_ops.append(variable.assign_sub(value))
        variable.assign(value + 1)  # Nothing runs this one.
        return variable

    def looped(self, value):
        variable, start = self.local(value * 0), self.restored(value / 8).read_value()
        with tf.control_dependencies([self.init_ops.pop()]):
            _, doubled = tf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, x * 2), (0, start))
            self.init_ops.append(variable.assign_add(doubled))
        return variable

    def chosen(self, value):
        variable, flag = self.variable(value.shape), self.restored(np.float32(1))
        self.init_ops.append(
            variable.assign(tf.cond(flag > 0, lambda: tf.constant(value), lambda: tf.constant(-value)))
        )
        return variable

    def looked_up(self, value):
        keys = self.d.rng.permutation(value.size).astype("int64")
        table = tf.raw_ops.HashTableV2(key_dtype=tf.int64, value_dtype=tf.float32, shared_name=next(self.names))
        tf.raw_ops.LookupTableImportV2(table_handle=table, keys=keys, values=value.ravel() + 1)  # Nor this one.
        values = self.restored(value.ravel()).read_value()
        self.init_ops.append(tf.raw_ops.LookupTableImportV2(table_handle=table, keys=keys, values=values))
        return tf.reshape(tf.raw_ops.LookupTableFindV2(table_handle=table, keys=keys, default_value=0.0), value.shape)

    def tensor_for(self, value):
        ways = (self.restored, self.local, self.overwritten, self.changed_in_order, self.looped, self.chosen)
        return tf.convert_to_tensor(self.d.pick(*ways, self.looked_up)(value))

    def saver(self):
        """Its keys are the variables' names, dealt out anew."""
        variables = dict(zip(self.d.mixed(*self.saved), self.saved.values(), strict=True))
        return v1.train.Saver(variables, reshape=self.d.chance(0.3), sharded=self.d.chance(0.5))


def write_saved_model(d, graph_def, folder):
    constants = [
        node
        for node in graph_def.node
        if node.op == "Const" and not node.input and node.attr["dtype"].type == tf.float32.as_datatype_enum
    ]
    with tf.Graph().as_default(), v1.Session(config=session_config()) as session:
        with v1.variable_scope("loading"):
            loading = Loading(d, session)
            loading.restored(np.float32(0))  # A Saver needs a variable.
            replaced = {
                node.name + ":0": loading.tensor_for(tf.make_ndarray(node.attr["value"].tensor))
                for node in d.mixed(*constants)[:MOST_VARIABLES]
            }
        tf.import_graph_def(graph_def, replaced, name="")
        builder = v1.saved_model.Builder(str(folder))
        init = {d.pick("main_op", "legacy_init_op"): tf.group(loading.init_ops)}
        builder.add_meta_graph_and_variables(session, ["serve"], saver=loading.saver(), **init)
        builder.save()


def run_saved_model(folder, inputs, fetches):
    with tf.Graph().as_default(), v1.Session(config=session_config()) as session:
        v1.saved_model.load(session, ["serve"], str(folder))
        return run_session(session, inputs, fetches)
