"""keras: one model in each way that HDF5 and zip can store it, and as older releases of Keras wrote it.

Each file is saved by today's Keras and then rewritten into a form that means the same.
"""

import io
import json
import zipfile

from keras_kit import family, main, np, tf

import h5py


def repack(source, options, rename=lambda name: name, **file_options):
    """A copy of an HDF5 file. `options` gives those of create_dataset for an array."""
    content = io.BytesIO()
    with h5py.File(io.BytesIO(source)) as old, h5py.File(content, "w", **file_options) as new:

        def copy(name, item):
            if isinstance(item, h5py.Dataset):
                made = new.create_dataset(rename(name), data=item[()], **options(item[()]))
            else:
                made = new.require_group(rename(name))
            made.attrs.update(item.attrs)

        copy("/", old)
        old.visititems(copy)
    return content.getvalue()


def repacking(*choices, **file_options):
    """Stores the arrays in each of these ways in turn."""

    def rewrite(path):
        ways = iter(choices * 20)
        path.write_bytes(repack(path.read_bytes(), lambda array: next(ways)(array), **file_options))

    return rewrite


def chunked(size, grows=(), **options):
    def way(array):
        most = [None if axis in grows else length for axis, length in enumerate(array.shape)]
        return dict(chunks=tuple(min(size, length) for length in array.shape), maxshape=most, **options)

    return way


def perceptron(b, L, *widths):
    b.input(7)
    return b.sequential(*[L.Dense(width, activation="tanh") for width in widths])


@family(only=["k2h5"])
def hdf5_filters(b, L):
    """Chunks in the old B-tree, deflated, shuffled, with checksums and under LZF; big-endian data; a user block."""
    ways = chunked(4, compression="gzip", shuffle=True), lambda _: dict(dtype=">f4"), chunked(3, fletcher32=True)
    b.rewrite = repacking(*ways, chunked(64, compression="lzf", shuffle=True), userblock_size=512)
    return perceptron(b, L, 9, 64)


@family(only=["k2h5"])
def hdf5_latest(b, L):
    """The newest format: a heap of links, and each index of chunks with and without filters."""
    ways = [chunked(3, grows, **filters) for filters in ({}, dict(compression="gzip")) for grows in ((), (1,), (0, 1))]
    ways += [chunked(99), chunked(99, compression="gzip")]
    b.rewrite = repacking(*[way for way in ways for _ in "kb"], libver="latest")
    return perceptron(b, L, *[b.int(4, 8) for _ in range(9)])


@family(only=["k2h5"])
def hdf5_many_chunks(b, L):
    """Indexes with so many chunks that they have pages, super blocks and inner nodes."""
    b.rewrite = repacking(
        chunked(1, (0, 1)), chunked(9), chunked(1), chunked(9), chunked(1, (0,)), chunked(9), libver="v110"
    )
    return perceptron(b, L, 26, 40, 8)


@family(only=["k2h5"])
def hdf5_many_attributes(b, L):
    """A heap of attributes with the config as a huge object in it, and a list of names that is split in two."""

    def rewrite(path):
        repacking(lambda _: {}, libver="v108", track_order=True)(path)
        with h5py.File(path, "r+", libver="v108") as file:
            file.attrs.update({"note%d" % i: np.bytes_(b"x" * 40) for i in range(90)})
            file.attrs["model_config"] = np.bytes_(file.attrs["model_config"].encode() + b" " * 5000)
            group = file["model_weights"]
            names = group.attrs.pop("layer_names").astype("S")
            group.attrs.update(layer_names0=names[:1], layer_names1=names[1:])

    b.rewrite = rewrite
    return perceptron(b, L, 4, 3)


def rezip(path, change=lambda name, content: content, rename=lambda name: name):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in members.items():
            with new.open(rename(name), "w", force_zip64=True) as member:
                member.write(change(name, content))


@family(only=["k3zip"])
def zip_deflated(b, L):
    """An unpacked folder that was zipped again, with compression."""
    b.rewrite = lambda path: rezip(path, rename="model/{}".format)
    return perceptron(b, L, 4, 3)


@family(only=["k2zip"])
def zip_early(b, L):
    """The paths of Keras 2.12 on Windows, which counts each layer twice."""

    def rename(name):
        name = name.replace("dense_2", "dense_4").replace("dense_1", "dense_2")
        return name.replace("layers/", "_layer_checkpoint_dependencies\\") if name != "layers" else "vars"

    def change(name, content):
        return repack(content, lambda _: {}, rename) if name.endswith(".h5") else content.replace(b"2.19.0", b"2.12.0")

    b.rewrite = lambda path: rezip(path, change)
    return perceptron(b, L, 4, 4, 4)


@family(only=["k2zip"])
def zip_early_gaps(b, L):
    """Keras 2.13, which counts only layers with weights twice, and has another folder for vocabularies."""
    numbers = {"time_distributed_1": "time_distributed_2", "time_distributed_2": "time_distributed_3"}

    def rename(name):
        steps = [numbers.get(step, step) for step in name.split("/")]
        return "/".join("_layer_checkpoint_dependencies" if step == "layers" else step for step in steps)

    def change(name, content):
        return repack(content, lambda _: {}, rename) if name.endswith(".h5") else content.replace(b"2.19.0", b"2.13.1")

    b.rewrite = lambda path: rezip(path, change, rename)
    b.text()
    words = b.adapt(L.TextVectorization(output_sequence_length=3), b.sentences(9))
    steps = [L.TimeDistributed(layer) for layer in (L.Dense(3), L.Activation("tanh"), L.Dense(3))]
    return b.sequential(words, L.Embedding(20, 3), *steps)


def rewrite_layers(change, version, backend="tensorflow"):
    """`change` takes a layer's entry and its weights, edits the entry and returns the new weights."""

    def rewrite(path):
        with h5py.File(path, "r+") as file:
            config = json.loads(file.attrs["model_config"])
            for entry in config["config"]["layers"]:
                group = file["model_weights"].require_group(entry["config"]["name"])
                weights = change(entry, [group[name][()] for name in group.attrs.get("weight_names", [])])
                group.clear()
                names = ["param_%d%s" % (i, ":0" * (backend == "tensorflow")) for i in range(len(weights))]
                group.update(zip(names, weights))
                group.attrs["weight_names"] = np.array(names, "S")
            file.attrs.update(model_config=json.dumps(config), keras_version=version)
            del file.attrs["backend"]
        path.write_bytes(repack(path.read_bytes(), lambda _: {}))

    return rewrite


@family(only=["k2h5"])
def cudnn_layers(b, L):
    """CuDNNLSTM and CuDNNGRU, whose weights Keras itself converts to cuDNN's layout."""
    from tf_keras.src.saving.legacy import hdf5_format

    def change(entry, weights):
        if not weights:
            return weights
        name = entry["class_name"] = "CuDNN" + entry["class_name"]
        entry["config"] = {key: entry["config"][key] for key in ("name", "units", "return_sequences")}
        return hdf5_format.preprocess_weights_for_loading(type(name, (), {})(), weights, "2")

    b.rewrite = rewrite_layers(change, "2.2.4")
    b.input(b.open(), 3)
    return b.sequential(L.LSTM(4, return_sequences=True), L.GRU(2))


def masking_zeros(entry, weights):
    if entry["class_name"] == "Embedding":
        entry["config"]["mask_zero"] = True
    return weights


@family(only=["k2h5"])
def early_attention(b, L):
    """MultiHeadAttention sees no masks before Keras 2.10."""
    b.rewrite = rewrite_layers(masking_zeros, "2.9.0")
    x = L.Embedding(9, 3)(b.tokens(6, 9))
    return [L.GlobalAveragePooling1D()(L.MultiHeadAttention(2, 2)(x, x))]


@family(only=["k2h5"])
def early_softmax(b, L):
    """The Softmax layer sees no masks before Keras 2.4."""
    b.rewrite = rewrite_layers(masking_zeros, "2.2.4")
    b.tokens(6, 9)
    return b.sequential(L.Embedding(9, 6), L.Softmax())


@family(only=["k2h5"])
def keras1_theano(b, L):
    """Keras 1 on Theano: its keys, flipped kernels with the filters first, and weights for each gate."""

    def change(entry, weights):
        kind, old = entry["class_name"], entry["config"]
        new = entry["config"] = {key: old[key] for key in ("name", "activation", "return_sequences") if key in old}
        if kind == "Conv2D":
            entry["class_name"] = "Convolution2D"
            new.update(nb_filter=old["filters"], nb_row=3, nb_col=1, border_mode="same", dim_ordering="th", bias=True)
            return [weights[0][::-1, ::-1].transpose(3, 2, 0, 1), weights[1]]
        if kind == "Conv1D":
            entry["class_name"] = "Convolution1D"
            new.update(nb_filter=old["filters"], filter_length=2, subsample_length=2, border_mode="valid")
            return [weights[0][::-1, None], weights[1]]
        if kind in ("GRU", "LSTM"):
            new.update(output_dim=old["units"], inner_activation="hard_sigmoid", inner_init="orthogonal")
            order = (0, 1, 2) if kind == "GRU" else (0, 2, 1, 3)
            return [np.split(weight, len(order), -1)[gate] for gate in order for weight in weights]
        new.update({key: value for key, value in old.items() if key != "data_format"})
        return weights

    b.xla = True
    b.rewrite = rewrite_layers(change, "1.2.2", "theano")
    b.input(2, 4, 3)
    first, gated = dict(data_format="channels_first"), dict(recurrent_activation="hard_sigmoid")
    planes = L.Conv2D(3, (3, 1), padding="same", **first), L.UpSampling2D(**first), L.Reshape((12, 12))
    return b.sequential(
        *planes, L.Conv1D(3, 2, 2), L.GRU(3, return_sequences=True, reset_after=False, **gated), L.LSTM(2, **gated)
    )


@family(only=["k2h5"])
def op_layers(b, L):
    """TensorFlowOpLayer, which holds a node of TensorFlow, as tf.keras wrote functions until 2.3."""

    def op(kind, inputs, constants, **attributes):
        count = len(inputs) + len(constants)
        attr = {key: dict(i=str(value)) for key, value in attributes.items()} | {"T": dict(type="DT_FLOAT")}
        if kind in ("Mean", "ConcatV2", "StridedSlice"):
            attr["Index" if kind == "StridedSlice" else "Tidx"] = dict(type="DT_INT32")
        node = dict(name=kind, op=kind, input=["in%d" % i for i in range(count)], attr=attr)
        arrays = {
            place: np.asarray(v, "float32" if isinstance(v, float) else "int32") for place, v in constants.items()
        }
        layer = tf_op_layer(node, kind, constants=arrays)
        return tf.nest.flatten(layer(inputs))

    from tf_keras.src.engine.base_layer import TensorFlowOpLayer as tf_op_layer

    x = b.input(4, 6)
    (rest,) = op("StridedSlice", [x], {1: [0, 1], 2: [0, 0], 3: [1, 2]}, begin_mask=1, end_mask=3)
    halves = op("Split", op("Sub", [rest], {0: 1.5}), {0: 2}, num_split=2)
    return op("Mean", op("ConcatV2", halves[::-1], {2: 1}, N=2), {1: [2]}) + op("Tanh", [x], {})


if __name__ == "__main__":
    main()
