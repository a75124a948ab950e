"""What the generators of Keras cases share. Needs TensorFlow 2.19, Keras 3 and tf_keras.

A family is a function: its docstring is `about`, and each of its cases is named <family>_<format>.
In a shape, which leaves out the batch, a pair such as (5, 8) is an open size: 5 in run 0 and 8 in run 1.
The expected values come from the file, loaded again, and must equal those of the model that was saved.
"""

import argparse
import fnmatch
import logging
import os
import shutil
import sys
import traceback
import warnings
import zlib
from pathlib import Path

os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
os.environ["KERAS_BACKEND"] = "tensorflow"
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import casekit
import keras
import numpy as np
import tensorflow as tf
import tf_keras

warnings.simplefilter("ignore")
for logger in ("tensorflow", "absl"):
    logging.getLogger(logger).setLevel(logging.ERROR)

FORMATS = {  # The writer, the model file, and the words for `about`.
    "k2h5": (tf_keras, "model.h5", "HDF5 file of Keras 2"),
    "k2zip": (tf_keras, "model.keras", ".keras file of Keras 2"),
    "k2json": (tf_keras, "weights.h5", "Architecture and weights of Keras 2"),
    "k3zip": (keras, "model.keras", ".keras file of Keras 3"),
    "k3h5": (keras, "model.h5", "HDF5 file of Keras 3"),
    "k3json": (keras, "model.weights.h5", "Architecture and weights of Keras 3"),
}
LARGEST_CASE = 60000
WORDS = "the a cat dog bird sat ran flew on under over mat tree house red quick old café".split()  # noqa: SIM905
CASES = {}


class Redraw(Exception):
    """This draw makes a weak or large case; the case is built again from the next one."""


class Build:
    """Random options and values, and the inputs of the model that is being built."""

    def __init__(self, rng, form):
        self.rng = rng
        self.form = form
        self.keras = FORMATS[form][0]
        self.v3 = self.keras is keras
        self.batch = self.pick((1, 3), (2, 3), (3, 2))
        self.inputs = []
        self.feeds = ({}, {})
        self.learned = []  # Weights that `adapt` has set.
        self.xla = False  # Whether the model needs a kernel that only XLA has on a CPU.
        self.extra = {}
        self.reloads = True  # False where Keras cannot load what it saved. The model itself is then the oracle.
        self.rewrite = None  # Changes the saved file into one that must mean the same.

    def int(self, low, high):
        return int(self.rng.randint(low, high + 1))

    def ints(self, count, low, high):
        return tuple(self.int(low, high) for _ in range(count))

    def real(self, low, high):
        return round(float(self.rng.uniform(low, high)), 3)

    def flip(self):
        return self.pick(False, True)

    def pick(self, *options):
        return options[self.int(0, len(options) - 1)]

    def mixed(self, *items):
        return [items[index] for index in self.rng.permutation(len(items))]

    def padding(self):
        return self.pick("same", "valid")

    def dense_options(self):
        return dict(activation=self.pick(None, "relu", "tanh", "elu", "sigmoid"), use_bias=self.pick(True, True, False))

    def rnn_options(self, gated=True):
        options = dict(activation=self.pick("tanh", "tanh", "softsign", "relu"), use_bias=self.pick(True, True, False))
        if gated:
            options["recurrent_activation"] = self.pick("sigmoid", "hard_sigmoid")
        return options

    def rnn(self, kind=None, units=None, **options):
        """A recurrent layer of any kind."""
        kind = kind or self.pick("SimpleRNN", "LSTM", "GRU")
        drawn = self.rnn_options(gated=kind != "SimpleRNN")
        if kind == "GRU":
            drawn["reset_after"] = self.flip()
        return getattr(self.keras.layers, kind)(units or self.int(2, 4), **{**drawn, **options})

    def open(self, low=5, high=9):
        """An open size that is odd in one run and even in the other."""
        first = self.int(low, high)
        return first, self.pick(*[size for size in range(low, high + 1) if (size + first) % 2])

    def input(self, *shape, make=None, dtype="float32", **options):
        tensor = self.keras.Input([None if isinstance(size, tuple) else size for size in shape], dtype=dtype, **options)
        for run, feeds in enumerate(self.feeds):
            sizes = [size[run] if isinstance(size, tuple) else size for size in (self.batch, *shape)]
            feeds[source(tensor)] = np.asarray((make or self.normal)(sizes), "S" if dtype == "string" else dtype)
        self.inputs.append(tensor)
        return tensor

    def normal(self, shape, scale=1.0):
        return np.asarray(self.rng.standard_normal(shape) * scale, "float32")

    def image(self, rank=2, channels=None, low=5, high=9):
        return self.input(*[self.open(low, high) for _ in range(rank)], channels or self.int(2, 3))

    def picture(self, height, width):
        return self.input(height, width, 3, make=lambda shape: self.rng.randint(0, 256, shape))

    def mask(self, batch, steps, gaps):
        """Every row ends in padding. With gaps, a row also lacks an inner step, and may start with padding."""
        keep = np.arange(steps) < self.rng.randint(3, steps, (batch, 1))
        for row in keep if gaps else ():
            row[self.int(1, row.sum() - 2)] = False
            row[0] = self.flip()
        return keep

    def masked(self, steps, features, gaps=True, value=0.0):
        def make(shape):
            return np.where(self.mask(*shape[:2], gaps)[..., None], self.normal(shape), value)

        return self.keras.layers.Masking(value)(self.input(steps, features, make=make))

    def tokens(self, steps, vocabulary, gaps=True):
        def make(shape):
            return self.rng.randint(1, vocabulary, shape) * self.mask(*shape, gaps)

        return self.input(steps, make=make, dtype=self.pick("int32", "int64", "float32"))

    def sentences(self, count):
        def word():
            return self.pick(str, str, str.title, "{},".format, "{}!".format)(self.pick(*WORDS))

        return [self.pick(" ", "  ", "\t").join(word() for _ in range(self.int(3, 7))) for _ in range(count)]

    def text(self):
        return self.input(1, make=lambda shape: [[line.encode()] for line in self.sentences(shape[0])], dtype="string")

    def adapt(self, layer, data):
        layer.adapt(data)
        self.learned += layer.weights
        return layer

    def with_vocabulary(self, kind, vocabulary, data, **options):
        """A layer that learns its vocabulary where the format can store one, and else has it in its config."""
        if self.form.endswith("zip") and self.pick(True, True, False):
            return self.adapt(kind(**options), data)
        if options.get("output_mode") == "tf_idf":
            options["idf_weights"] = [self.real(0.3, 2) for _ in vocabulary]
        layer = kind(vocabulary=vocabulary, **options)
        self.learned += layer.weights
        return layer

    def model(self, outputs):
        return self.keras.Model(self.inputs if len(self.inputs) > 1 else self.inputs[0], outputs)

    def sequential(self, *layers):
        return self.keras.Sequential(self.inputs + list(layers))

    def randomize(self, model):
        """Give every weight a believable trained value."""
        for weight in model.weights:
            if any(weight is other for other in self.learned):
                continue
            name, shape = weight.name.split("/")[-1], tuple(weight.shape)
            if "variance" in name:
                value = self.rng.uniform(0.2, 2, shape)
            elif "gamma" in name or "scale" in name:
                value = self.rng.uniform(0.5, 1.5, shape) * self.rng.choice([-1, 1], shape)
            elif "kernel" in name:
                value = self.normal(shape, 1.2 / np.sqrt(np.prod(shape[:-1])))
            else:
                value = self.normal(shape, 1 if "embeddings" in name else 0.5)
            weight.assign(np.asarray(value, getattr(weight.dtype, "name", weight.dtype)))


def source(tensor):
    """The name of the layer that gives this tensor, with the number of any result but its first."""
    layer, _, index = tensor._keras_history
    return "%s:%d" % (layer.name, index) if index else layer.name


def family(*also, only=None):
    """Register `build(b, L)`, which returns a model or its outputs, in the two main formats and in those named."""

    def register(build):
        for form in only or ("k2h5", "k3zip") + also:
            CASES["%s_%s" % (build.__name__, form)] = (build, form)
        return build

    return register


def save_and_load(b, model, folder):
    file = str(folder / FORMATS[b.form][1])
    if not b.form.endswith("json"):
        model.save(file)
        return b.keras.models.load_model(file, compile=False) if b.reloads else model
    b.extra["config"] = "model.json"
    (folder / "model.json").write_text(model.to_json())
    model.save_weights(file)
    loaded = b.keras.models.model_from_json((folder / "model.json").read_text())
    loaded.load_weights(file)
    return loaded


def predict(b, model, feeds, by_name):
    """The outputs as a flat list. A stateful layer starts from zeros."""
    for layer in model.layers:
        if getattr(layer, "stateful", False):
            layer.reset_states()
    tensors = {name: tf.constant(value) for name, value in feeds.items()}
    given = tensors if by_name else list(tensors.values()) if len(tensors) > 1 else tensors.popitem()[1]

    def call(given):
        return model(given, training=False)

    results = (tf.function(call, jit_compile=True) if b.xla else call)(given)
    arrays = [np.asarray(value) for value in tf.nest.flatten(results)]
    return [array.astype("S") if array.dtype == object else array for array in arrays]


def write(build, b, folder):
    b.keras.backend.clear_session(**(dict(free_memory=False) if b.v3 else {}))
    made = build(b, b.keras.layers)
    model = b.model(made if len(made) > 1 else made[0]) if isinstance(made, list) else made
    sequential = isinstance(model, b.keras.Sequential)
    names = [model.layers[-1].name] if sequential else [source(tensor) for tensor in model.outputs]
    assert len(set(names)) == len(names), "two outputs share a name"
    by_name = not sequential and isinstance(model.input, dict)
    b.randomize(model)
    loaded = save_and_load(b, model, folder)
    runs = [(feeds, dict(zip(names, predict(b, loaded, feeds, by_name), strict=True))) for feeds in b.feeds]
    fault = casekit.judge({}, runs[1][1], dict(zip(names, predict(b, model, b.feeds[1], by_name))))
    assert not fault, "the file differs from the model that was saved: %s" % fault
    for _, expected in runs:
        for name, value in expected.items():
            if (value.dtype.kind == "f" and not np.isfinite(value).all()) or (
                len(np.unique(value)) < 2 and (value.size != 1 or not value.any())
            ):
                raise Redraw("%s is constant, empty or not finite" % name)

    _, file, words = FORMATS[b.form]
    if b.rewrite:
        b.rewrite(folder / file)
    oracle = "%s %s on TensorFlow %s" % ("Keras" if b.v3 else "tf_keras", b.keras.__version__, tf.__version__)
    if b.xla:
        oracle += ", through XLA (the plain CPU kernels refuse channels first)"
    casekit.write_case(folder, "%s (%s.)" % (" ".join(build.__doc__.split()), words), file, runs, oracle, **b.extra)
    size = sum(path.stat().st_size for path in folder.iterdir())
    if size >= LARGEST_CASE:
        raise Redraw("it takes %d bytes" % size)


def generate(name, folder, seed):
    build, form = CASES[name]
    for attempt in range(12):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        rng = np.random.RandomState(zlib.crc32(("%s %d %d" % (name, seed, attempt)).encode()))
        try:
            return write(build, Build(rng, form), folder)
        except Redraw as weakness:
            reason = weakness
    raise RuntimeError("every draw was refused: %s" % reason)


def main():
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("folder", type=Path, help="gets one subfolder a case")
    parser.add_argument("--seed", type=int, default=0, help="varies weights, inputs, shapes and options")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="GLOB", help="write these cases only")
    options = parser.parse_args()
    names = [name for name in CASES if any(fnmatch.fnmatch(name, glob) for glob in options.only)]
    failed = []
    for name in names:
        try:
            generate(name, options.folder / name, options.seed)
        except Exception:
            shutil.rmtree(options.folder / name, ignore_errors=True)
            print("FAILED %s\n%s" % (name, traceback.format_exc(limit=4, chain=False)[:1800]), flush=True)
            failed.append(name)
    print("wrote %d of %d cases" % (len(names) - len(failed), len(names)))
    sys.exit(1 if failed else 0)
