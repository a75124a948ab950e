"""Feeds for the functions and signatures of TensorFlow 2, with one value for each run."""

from common import at, np, session_config, tf, v1

from tensorflow.core.protobuf import saved_model_pb2


def floats(d, shape):
    return [d.normal(at(shape, run)) for run in (0, 1)]


def spec_of(name, values):
    """Dimensions that differ between the runs are dynamic."""
    shape = [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*[value.shape for value in values])]
    return tf.TensorSpec(shape, values[0].dtype, name)


def each_run(feeds):
    return [dict(zip(feeds, values)) for values in zip(*feeds.values())]


def signature_runs(d, folder, feeds, signature="serving_default"):
    for directory in (folder / "saved_model").iterdir():
        if directory.is_dir() and not any(directory.iterdir()):
            directory.rmdir()
    d.extra["signature"] = signature
    loaded = tf.saved_model.load(str(folder / "saved_model"))

    def call(inputs):
        return loaded.signatures[signature](**{key: tf.constant(value) for key, value in inputs.items()})

    return "saved_model", [
        (inputs, {key: np.asarray(value) for key, value in sorted(call(inputs).items())}) for inputs in each_run(feeds)
    ]


def saved_model(inputs, outputs, edit=lambda meta_graph: None, in_session=True, **options):
    """Save with these options of the builder. The expected values come from a session or from tf.saved_model.load."""

    def save(g, folder):
        builder = v1.saved_model.Builder(str(folder / "saved_model"))
        signatures = {"serving_default": v1.saved_model.predict_signature_def(inputs, outputs)}
        builder.add_meta_graph_and_variables(g.session, ["serve"], signatures, **options)
        builder.save()
        file = folder / "saved_model/saved_model.pb"
        message = saved_model_pb2.SavedModel.FromString(file.read_bytes())
        edit(message.meta_graphs[0])
        file.write_bytes(message.SerializeToString(deterministic=True))
        if not in_session:
            with tf.__internal__.eager_context.eager_mode():
                return signature_runs(g, folder, {key: g.feeds[tensor.name] for key, tensor in inputs.items()})
        g.extra["signature"] = "serving_default"
        runs = []
        for feeds in g.inputs():
            with tf.Graph().as_default(), v1.Session(config=session_config()) as session:
                v1.saved_model.load(session, ["serve"], str(folder / "saved_model"))
                results = session.run({key: tensor.name for key, tensor in outputs.items()}, feeds)
            runs.append(({key: feeds[tensor.name] for key, tensor in inputs.items()}, results))
        return "saved_model", runs

    return save
