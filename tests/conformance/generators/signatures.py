"""Feeds for the functions and signatures of TensorFlow 2, with one value for each run."""

from common import at, np, tf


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
