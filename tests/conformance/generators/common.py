"""What the case generators share. Runs on TensorFlow 1.14 (Python 3.6) and on TensorFlow 2.

A case is a function: its name is the folder's name and its docstring is `about`.
In a shape, a pair such as (5, 8) is a dynamic dimension: 5 in run 0 and 8 in run 1.
"""

import argparse
import collections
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
warnings.simplefilter("ignore")
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import casekit
import numpy as np
import tensorflow as tf
from google.protobuf import text_format

logging.getLogger("tensorflow").setLevel(logging.ERROR)
v1 = tf.compat.v1
ORACLE = "TensorFlow %s" % tf.__version__
HALF_TOLERANCE = {"max": 1e-2, "mean": 7e-4}
CASES = collections.OrderedDict()


class Redraw(Exception):
    """This draw makes a weak case; the case is built again from the next one."""


def at(shape, run):
    return [size[run] if isinstance(size, tuple) else size for size in shape]


def declared(shape):
    return [None if isinstance(size, tuple) else size for size in shape]


def node_of(tensor_name):
    return tensor_name.lstrip("^").split(":")[0]


class Draw:
    """Random values, shapes and attributes, and the notes that go into case.json."""

    def __init__(self, rng):
        self.rng = rng
        self.oracle = ORACLE
        self.extra = {}
        self.flat = set()  # Outputs that are constant or empty on purpose.
        self.special = False  # Whether outputs hold NaN or infinity on purpose.

    def int(self, low, high):
        return int(self.rng.randint(low, high + 1))

    def real(self, low, high):
        return round(float(self.rng.uniform(low, high)), 3)

    def chance(self, probability):
        return bool(self.rng.uniform() < probability)

    def pick(self, *options):
        return options[self.int(0, len(options) - 1)]

    def mixed(self, *items):
        return [items[index] for index in self.rng.permutation(len(items))]

    def distinct(self, count, low=2, high=6):
        return self.mixed(*range(low, high + 1))[:count]

    def normal(self, shape, scale=1.0, dtype="float32"):
        return np.asarray(self.rng.standard_normal(shape) * scale, dtype)

    def uniform(self, shape, low, high, dtype="float32"):
        return np.asarray(self.rng.uniform(low, high, shape), dtype)

    def ints(self, shape, low, high, dtype="int32"):
        return np.asarray(self.rng.randint(low, high + 1, shape, "int64")).astype(dtype)

    def nonzero(self, shape, low, high):
        return self.uniform(shape, low, high) * (2 * self.ints(shape, 0, 1, "float32") - 1)

    def kernel(self, *shape):
        return self.normal(shape, 1.2 / np.sqrt(np.prod(shape[:-1])))

    def statistics(self, channels):
        """Gamma, beta, mean and variance of a batch norm."""
        size = [channels]
        return self.nonzero(size, 0.5, 1.5), self.normal(size, 0.5), self.normal(size, 0.5), self.uniform(size, 0.2, 2)

    def weight(self, name, shape):
        """A believable trained value for the variable of this name."""
        if "variance" in name:
            return self.uniform(shape, 0.2, 2)
        if "gamma" in name:
            return self.nonzero(shape, 0.5, 1.5)
        return self.kernel(*shape) if len(shape) > 1 else self.normal(shape, 0.5)

    def shape(self, rank, low=2, high=6):
        """Every dimension is dynamic, and no two are equal within a run."""
        while True:
            first, second = self.distinct(rank, low, high), self.distinct(rank, low, high)
            if first != second:
                return list(zip(first, second))

    def image(self, low=5, high=9, channels=None, rank=2):
        """Channels last. Each spatial size is odd in one run and even in the other."""
        while True:
            depth = channels or self.int(2, 4)
            first, second = self.distinct(rank, low, high), self.distinct(rank, low, high)
            if depth not in first + second and all((a + b) % 2 for a, b in zip(first, second)):
                return [self.pick((1, 2), (2, 1))] + list(zip(first, second)) + [depth]

    def fixed_image(self, low=5, high=9, channels=None):
        return [2] + at(self.image(low, high, channels), 0)[1:]


class GraphCase(Draw):
    """Collects the feeds and fetches of a graph that is being built, then writes it frozen."""

    def __init__(self, rng):
        super().__init__(rng)
        self.feeds = collections.OrderedDict()  # A value of None leaves the tensor unfed in that run.
        self.fetches = []
        self.keep = []  # Nodes that stay in the file although no output needs them.
        self.edits = []  # Functions from GraphDef to GraphDef, applied after freezing.
        self.required = []  # Op types without which the case would miss its point.
        self.spread_dilations = False  # Whether the expected values need `undilated_twin`.
        self.jitter = 0  # A relative change of the inputs that the outputs must also withstand.
        self.runs = 1
        self.save = GraphCase.save_frozen
        self.session = None

    def given(self, name, *values):
        """A placeholder with one value a run; dimensions that differ are dynamic."""
        values = [np.asarray(value) for value in values]
        shape = [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*[v.shape for v in values])]
        known = len({value.ndim for value in values}) == 1
        return self.feed(v1.placeholder(values[0].dtype, shape if known else None, name), *values)

    def feed(self, tensor, *values):
        self.feeds[tensor.name] = values
        self.runs = max(self.runs, len(values))
        return tensor

    def values(self, shape, make):
        return [make(at(shape, run)) for run in range(2 if None in declared(shape) else 1)]

    def made(self, shape, make, name="input"):
        """A placeholder whose values come from `make(sizes)`, which may append fixed dimensions."""
        values = self.values(shape, make)
        appended = list(values[0].shape[len(shape) :])
        return self.feed(v1.placeholder(values[0].dtype, declared(shape) + appended, name), *values)

    def input(self, shape, name="input", scale=1.0, dtype="float32"):
        return self.made(shape, lambda size: self.normal(size, scale, dtype), name)

    def between(self, shape, low, high, name="input"):
        return self.made(shape, lambda size: self.uniform(size, low, high), name)

    def whole(self, shape, low, high, name="input", dtype="int32"):
        return self.made(shape, lambda size: self.ints(size, low, high, dtype), name)

    def fetch(self, *tensors):
        self.fetches += [tensor.name for tensor in tensors]

    def out(self, **named):
        """Fetch each tensor (or each of a list) under a name that says what it tests."""
        for name, value in named.items():
            if isinstance(value, (list, tuple)):
                self.out(**{"%s_%d" % (name, index): item for index, item in enumerate(value)})
            else:
                self.fetch(tf.identity(value, name="out/" + name))

    def out_flat(self, **named):
        start = len(self.fetches)
        self.out(**named)
        self.flat.update(self.fetches[start:])

    def inputs(self):
        runs = [
            {name: values[min(run, len(values) - 1)] for name, values in self.feeds.items()} for run in range(self.runs)
        ]
        return [{name: value for name, value in run.items() if value is not None} for run in runs]

    def fill_variables(self):
        for variable in v1.global_variables():
            self.session.run(variable.initializer)
            if variable.dtype.base_dtype.is_floating:
                value = self.weight(variable.name, variable.shape.as_list())
                variable.load(value.astype(variable.dtype.base_dtype.as_numpy_dtype), self.session)

    def frozen(self):
        roots = [node_of(name) for name in self.fetches + self.keep + list(self.feeds)]
        whole = self.session.graph.as_graph_def()
        if v1.global_variables():
            graph_def = v1.graph_util.convert_variables_to_constants(self.session, whole, roots)
        else:
            graph_def = v1.graph_util.extract_sub_graph(whole, roots)
        for edit in self.edits:
            graph_def = edit(graph_def) or graph_def
        require(graph_def, self.required)
        return graph_def

    def save_frozen(self, folder, model="model.pb"):
        graph_def = self.frozen()
        write_graph(graph_def, folder / model)
        twin = channels_last_twin(graph_def)
        if twin != graph_def:
            self.oracle += ", through the channels-last twin of the graph (the plain CPU kernels refuse channels first)"
        if self.spread_dilations:
            twin = undilated_twin(twin)
            self.oracle += ", with the dilation spread into the kernel as zeros (the plain CPU kernel refuses it)"
        runs = run_graph(twin, self.inputs(), self.fetches)
        self.check_steady(twin, runs)
        return model, runs

    def check_steady(self, graph_def, runs):
        """Refuse a draw that sits on a rounding edge, where TensorFlow with and without its optimiser disagrees."""
        for factor in (1 - self.jitter, 1 + self.jitter) if self.jitter else (None,):
            inputs = [{name: value * factor if factor else value for name, value in feeds.items()} for feeds, _ in runs]
            for (_, expected), (_, got) in zip(runs, run_graph(graph_def, inputs, self.fetches, v1.ConfigProto())):
                fault = casekit.judge(self.extra, expected, got)
                if fault:
                    raise Redraw("unsteady: " + fault)


def session_config():
    """No graph rewriting: each value comes from the kernel of the op that the file names."""
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1, device_count={"CPU": 2})
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    return config


def run_session(session, inputs, fetches):
    return [(feeds, dict(zip(fetches, map(np.asarray, session.run(fetches, feeds))))) for feeds in inputs]


def run_graph(graph_def, inputs, fetches, config=None):
    unplaced = v1.GraphDef()
    unplaced.CopyFrom(graph_def)
    for node in unplaced.node:
        node.ClearField("device")
    with tf.Graph().as_default():
        tf.import_graph_def(unplaced, name="")
        with v1.Session(config=config or session_config()) as session:
            return run_session(session, inputs, fetches)


def digest(values):
    """A case cannot hold TensorFlow's strings, so their hashes stand in."""
    return tf.strings.to_hash_bucket_fast(values, 2**40 + 15) if values.dtype == tf.string else values


def write_graph(graph_def, file):
    if file.suffix == ".pbtxt":
        file.write_text(text_format.MessageToString(graph_def))
    else:
        file.write_bytes(graph_def.SerializeToString(deterministic=True))


def op_types(graph_def):
    nodes = list(graph_def.node) + [node for body in graph_def.library.function for node in body.node_def]
    return {node.op for node in nodes} - {body.signature.name for body in graph_def.library.function}


def require(graph_def, ops):
    missing = set(ops) - op_types(graph_def)
    assert not missing, "the graph lacks %s; it has %s" % (sorted(missing), sorted(op_types(graph_def)))


def without_attrs(*names):
    def edit(graph_def):
        for node in graph_def.node:
            for name in set(names) & set(node.attr):
                del node.attr[name]

    return edit


def shuffled(g):
    def edit(graph_def):
        result = v1.GraphDef(node=g.mixed(*graph_def.node))
        result.versions.CopyFrom(graph_def.versions)
        result.library.CopyFrom(graph_def.library)
        return result

    return edit


def channels_last_twin(graph_def):
    """The same graph, with each channels-first convolution or pool run between two transposes."""
    twin = v1.GraphDef()
    twin.CopyFrom(graph_def)

    def add(name, op, inputs, **types):
        node = twin.node.add(name=name, op=op, input=inputs)
        for key, dtype in types.items():
            node.attr[key].type = dtype
        return node

    def constant(name, values):
        node = add(name, "Const", [], dtype=tf.int32.as_datatype_enum)
        node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(values, tf.int32))
        return name

    for node in list(twin.node):
        windowed = "strides" in node.attr and "data_format" in node.attr
        if not (windowed and node.attr["data_format"].s.startswith(b"NC")):
            continue
        name, rank = node.name, len(node.attr["data_format"].s)
        dtype, int32 = node.attr["T"].type, tf.int32.as_datatype_enum
        order = [0] + list(range(2, rank)) + [1]
        forth, back = constant(name + "/forth", order), constant(name + "/back", np.argsort(order))
        node.attr["data_format"].s = b"NHWC" if rank == 4 else b"NDHWC"
        for key in {"strides", "dilations", "ksize", "explicit_paddings"} & set(node.attr):
            numbers = node.attr[key].list.i
            if numbers:
                numbers[:] = np.reshape(list(numbers), (rank, -1))[order].ravel().tolist()
        data = 2 if "BackpropInput" in node.op else 0
        if data:
            node.input[0] = add(name + "/sizes", "Gather", [node.input[0], forth], Tparams=int32, Tindices=int32).name
        node.input[data] = add(name + "/in", "Transpose", [node.input[data], forth], T=dtype).name
        node.name = name + "/twin"
        add(name, "Transpose", [node.name, back], T=dtype)
    return twin


def undilated_twin(graph_def):
    """The same channels-last graph, with each dilation moved into its constant kernel as zeros."""
    twin = v1.GraphDef()
    twin.CopyFrom(graph_def)
    nodes = {node.name: node for node in twin.node}
    for node in nodes.values():
        if node.op in ("DepthwiseConv2dNative", "Conv3D", "Conv2DBackpropInput") and "dilations" in node.attr:
            rates = list(node.attr["dilations"].list.i)[1:-1]
            kernel = tf.make_ndarray(nodes[node.input[1]].attr["value"].tensor)
            sizes = [(size - 1) * rate + 1 for size, rate in zip(kernel.shape, rates)]
            spread = np.zeros(sizes + list(kernel.shape[-2:]), kernel.dtype)
            spread[tuple(slice(None, None, rate) for rate in rates)] = kernel
            constant = twin.node.add(name=node.name + "/spread", op="Const")
            constant.attr["dtype"].type = node.attr["T"].type
            constant.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(spread))
            node.input[1] = constant.name
            del node.attr["dilations"]
    return twin


def case(build, name=None, about=None):
    """Register `build(draw, folder)`, which writes a model and returns its name and its runs."""
    CASES[name or build.__name__] = (about or build.__doc__, Draw, build)
    return build


def graph_case(build, name=None, about=None):
    """Register `build(g)`, which adds nodes to the default graph and tells `g` what to fetch."""

    def write(g, folder):
        with tf.Graph().as_default(), v1.Session(config=session_config()) as g.session:
            build(g)
            g.fill_variables()
            return g.save(g, folder)

    CASES[name or build.__name__] = (about or build.__doc__, GraphCase, write)
    return build


def check_strength(draw, runs):
    for _, expected in runs:
        for name, value in expected.items():
            if value.dtype.kind in "fc" and not draw.special and not np.isfinite(value).all():
                raise Redraw("%s is not finite" % name)
            lone = value.size == 1 and (value.dtype.kind != "f" or value.any())
            if name not in draw.flat and not lone and len(np.unique(value)) < 2:
                raise Redraw("%s is constant or empty" % name)


def generate(name, root, seed):
    about, make_draw, write = CASES[name]
    folder = root / name
    for attempt in range(40):
        shutil.rmtree(str(folder), ignore_errors=True)
        folder.mkdir(parents=True)
        number = zlib.crc32(("%s %d %d" % (name, seed, attempt)).encode())
        np.random.seed(number)
        draw = make_draw(np.random.RandomState(number))
        try:
            model, runs = write(draw, folder)
            check_strength(draw, runs)
        except Redraw as weakness:
            reason = weakness
            continue
        casekit.write_case(folder, " ".join(about.split()), model, runs, draw.oracle, **draw.extra)
        return
    raise RuntimeError("every draw was weak: %s" % reason)


def main(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="gets one subfolder a case")
    parser.add_argument("--seed", type=int, default=0, help="varies weights, inputs, shapes and attributes")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="GLOB", help="write these cases only")
    options = parser.parse_args()
    names = [name for name in CASES if any(fnmatch.fnmatch(name, glob) for glob in options.only)]
    failed = []
    for name in names:
        try:
            generate(name, options.folder, options.seed)
        except Exception:
            shutil.rmtree(str(options.folder / name), ignore_errors=True)
            print("FAILED %s\n%s" % (name, traceback.format_exc(limit=4, chain=False)[:1800]), flush=True)
            failed.append(name)
    print("wrote %d of %d cases" % (len(names) - len(failed), len(names)))
    sys.exit(1 if failed else 0)
