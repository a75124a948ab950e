"""ops: vocabularies among assets, tables that change, and composite signatures. Run with TensorFlow 2."""

import contextlib
import shutil
from pathlib import Path

from common import case, digest, graph_case, main, np, tf, v1

from signatures import saved_model, signature_runs, spec_of

ops = tf.raw_ops
Index = tf.lookup.TextFileIndex
VOCABULARY = "the\t7\t0.5\r\ncafé\t-2\t1e3\r\n a b\t11\t-4\r\nlast\t3\t2".encode()
QUERIES = [
    np.array([b"the", "café".encode(), b"the\t7\t0.5", b" a b"]),
    np.array([b"last", b"", b"the", b"last\t3\t2", b"7"]),
]


def save_module(d, folder, module, serve, feeds):
    module.serve = tf.function(serve, input_signature=[spec_of(name, values) for name, values in feeds.items()])
    tf.saved_model.save(module, str(folder / "saved_model"), module.serve)
    return signature_runs(d, folder, feeds)


@case
def assets_tf2(d, folder):
    """Tables from text files by line, number and column, with offsets and sizes; and a file that is read whole."""
    tabs, commas = folder / "tabs.txt", folder / "commas.txt"
    tabs.write_bytes(VOCABULARY)
    commas.write_bytes(VOCABULARY.replace(b"\t", b",") + b"\n")

    def table(file, *fields, default=-1, **options):
        return tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(file.name, *fields, **options), default)

    module = tf.Module()
    with contextlib.chdir(folder):
        module.by_word = [
            table(tabs, tf.string, Index.WHOLE_LINE, tf.int64, Index.LINE_NUMBER, value_index_offset=10),
            table(tabs, tf.string, 0, tf.int64, 1, vocab_size=3, value_index_offset=100),
            table(tabs, tf.string, 0, tf.int32, 1, value_index_offset=100),
            table(commas, tf.string, 0, tf.float32, 2, delimiter=",", default=0.25),
        ]
        module.by_number = [
            table(commas, tf.int64, Index.LINE_NUMBER, tf.string, Index.WHOLE_LINE, default="?"),
            table(tabs, tf.int64, 1, tf.string, 0, default="?"),
        ]
        module.file = tf.saved_model.Asset(tabs.name)

        def serve(words, ids):
            found = [each.lookup(words) for each in module.by_word] + [each.lookup(ids) for each in module.by_number]
            found.append(tf.gather(tf.strings.split([tf.io.read_file(module.file)], "\n").values, ids % 4))
            return {f"found{index}": digest(values) for index, values in enumerate(found)}

        module.serve = tf.function(serve, [tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int64)])
        tf.saved_model.save(module, "saved_model", module.serve)
    tabs.unlink()
    commas.unlink()
    return signature_runs(d, folder, dict(words=QUERIES, ids=[np.int64([0, 3, 7, -2]), np.int64([11, 1, 2])]))


@graph_case
def assets_tf1(g):
    """A vocabulary that the collection of assets names, read by the main op and again in a run."""
    scratch = Path("thaw_assets_tf1")
    scratch.mkdir(exist_ok=True)
    (scratch / "words.txt").write_bytes(VOCABULARY)
    path = tf.constant(str(scratch / "words.txt"))
    words = g.given("words", *QUERIES)
    table = ops.HashTable(key_dtype=tf.string, value_dtype=tf.int64)
    fill = ops.InitializeTableFromTextFile(table_handle=table, filename=path, key_index=0, value_index=-1)
    found = ops.LookupTableFind(table_handle=table, keys=words, default_value=np.int64(-1))
    late = ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64)
    in_run = ops.InitializeTableFromTextFileV2(table_handle=late, filename=path, key_index=0, value_index=1)
    with tf.control_dependencies([fill, in_run]):
        found = found * 100 + ops.LookupTableFindV2(table_handle=late, keys=words, default_value=np.int64(0))

    def as_collection(meta_graph):
        for asset in meta_graph.asset_file_def:
            meta_graph.collection_def["saved_model_assets"].any_list.value.add().Pack(asset)
        meta_graph.ClearField("asset_file_def")

    def save(g, folder):
        options = dict(assets_collection=[path], main_op=fill)
        written = saved_model(dict(words=words), dict(found=found), as_collection, **options)(g, folder)
        shutil.rmtree(scratch)
        return written

    g.save = save


@case
def tables_restored(d, folder):
    """Mutable and dense tables of scalars and vectors, some with removed keys, restored from the checkpoint."""
    lookup = tf.lookup.experimental
    module = tf.Module()
    module.ids = lookup.MutableHashTable(tf.string, tf.int64, -1)
    module.rows = lookup.MutableHashTable(tf.int64, tf.float32, [0.5, 1.5])
    module.dense = lookup.DenseHashTable(tf.string, tf.float32, 0.25, "<empty>", "<deleted>", 4)
    module.pairs = lookup.DenseHashTable(tf.int64, tf.int32, [8, 9], np.int64([-1, -1]), np.int64([-2, -1]), 8)
    module.unused = lookup.MutableHashTable(tf.int32, tf.float32, 3.0)
    module.ids.insert(QUERIES[0], d.ints([4], 0, 99, "int64"))
    module.rows.insert(np.arange(0, 80, 2), d.normal([40, 2]))
    module.dense.insert(QUERIES[1], d.normal([5]))
    module.dense.remove(tf.constant(["7"]))
    module.pairs.insert(np.int64([[0, 1], [-1, 0], [2, 3], [3, 4]]), d.ints([4, 2], 10, 99))

    def serve(words, ids):
        sizes = [table.size() for table in (module.ids, module.rows, module.dense, module.pairs, module.unused)]
        defaults = tf.stack([tf.cast(ids, tf.float32)] * 2, -1)
        return dict(
            ids=module.ids.lookup(words),
            rows=module.rows.lookup(ids[:, None]),
            own_defaults=module.rows.lookup(ids, defaults),
            dense=module.dense.lookup(words),
            pairs=module.pairs.lookup(tf.stack([ids, ids + 1], -1)),
            sizes=tf.stack(sizes),
        )

    return save_module(
        d, folder, module, serve, dict(words=QUERIES, ids=[np.int64([0, 3, 78, -1]), np.int64([2, 1, 81])])
    )


@graph_case
def tables_written(g):
    """Every kind of table that can change, written in a run and in a loop, read, counted and exported."""
    keys, values = g.whole([9], 1, 12, "keys", "int64"), g.input([9], "values")
    reserved = dict(empty_key=np.int64(-1), deleted_key=np.int64(-2), value_dtype=tf.float32, initial_num_buckets=4)
    kinds = dict(key_dtype=tf.int64, value_dtype=tf.float32)
    pairs = tf.stack([values, values * 2], 1)
    for name, table, given in [
        ("scalars", ops.MutableHashTableV2(**kinds), values),
        ("rows", ops.MutableHashTableOfTensorsV2(**kinds, value_shape=[2]), pairs),
        ("dense", ops.MutableDenseHashTableV2(**reserved), values),
        ("old_scalars", ops.MutableHashTable(**kinds), values),
        ("old_rows", ops.MutableHashTableOfTensors(**kinds, value_shape=[2]), pairs),
    ]:
        is_old = name.startswith("old")
        insert, find = (
            (ops.LookupTableInsert, ops.LookupTableFind) if is_old else (ops.LookupTableInsertV2, ops.LookupTableFindV2)
        )
        done = insert(table_handle=table, keys=keys, values=given)
        if not is_old:
            with tf.control_dependencies([done]):
                done = ops.LookupTableRemoveV2(table_handle=table, keys=keys[:2])
        with tf.control_dependencies([done]):
            g.out(**{name: find(table_handle=table, keys=np.arange(14), default_value=given[0] * 0 - 1)})
            if name == "rows":
                exported = ops.LookupTableExportV2(table_handle=table, Tkeys=tf.int64, Tvalues=tf.float32)
                g.out(exported=tf.gather(exported.values, tf.argsort(exported.keys)))

    counts = ops.MutableHashTableV2(**kinds)

    def count(step):
        seen = ops.LookupTableFindV2(table_handle=counts, keys=keys[step], default_value=0.0)
        with tf.control_dependencies([ops.LookupTableInsertV2(table_handle=counts, keys=keys[step], values=seen + 1)]):
            return [step + 1]

    with tf.control_dependencies(tf.while_loop(lambda step: step < 9, count, [0], parallel_iterations=1)):
        g.out(counts=ops.LookupTableFindV2(table_handle=counts, keys=np.arange(14), default_value=0.0))
        g.out(size=ops.LookupTableSizeV2(table_handle=counts))
    g.extra["stateful"] = True


@graph_case
def composite_signature(g):
    """A signature with a sparse and a ragged tensor on each side, fed and fetched by the names of their parts."""
    feeds = {
        "grid.indices": np.int64([[0, 1], [2, 0]]),
        "grid.values": g.normal([2]),
        "grid.dense_shape": np.int64([3, 2]),
        "rows.values": g.normal([5]),
        "rows.row_splits": np.int64([0, 2, 2, 4, 5]),
    }
    fed = [g.given(f"part{index}", value) for index, value in enumerate(feeds.values())]
    grid, rows = tf.SparseTensor(*fed[:3]), tf.RaggedTensor.from_row_splits(*fed[3:], validate=False)
    spread, packed = rows.to_sparse(), tf.RaggedTensor.from_sparse(tf.sparse.reshape(grid, [6, 1]))
    results = {f"spread.{name}": getattr(spread, name) for name in ("indices", "values", "dense_shape")}
    results |= {"packed.values": packed.values, "packed.row_splits": packed.row_splits}

    def save(g, folder):
        def infos(**tensors):
            return {key: v1.saved_model.build_tensor_info(tensor) for key, tensor in tensors.items()}

        signature = v1.saved_model.build_signature_def(infos(grid=grid, rows=rows), infos(spread=spread, packed=packed))
        builder = v1.saved_model.Builder(str(folder / "saved_model"))
        builder.add_meta_graph_and_variables(g.session, ["serve"], {"serving_default": signature})
        builder.save()
        (folder / "saved_model/variables").rmdir()
        return "saved_model", [(feeds, g.session.run(results, g.inputs()[0]))]

    g.save = save


@case
def tables_anonymous(d, folder):
    """Anonymous tables of each kind among a SavedModel's objects, and one that is new in each step of a loop."""
    lookup, module, anonymous = tf.lookup.experimental, tf.Module(), dict(experimental_is_anonymous=True)
    keys, values = np.int64([3, 0, 78]), d.normal([3])
    module.fixed = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), -1.0, **anonymous)
    module.scalars = lookup.MutableHashTable(tf.int64, tf.float32, 0.5, **anonymous)
    module.rows = lookup.MutableHashTable(tf.int64, tf.float32, [0.5], **anonymous)
    module.dense = lookup.DenseHashTable(tf.int64, tf.float32, 0.25, -1, -2, 4, **anonymous)
    module.scalars.insert(keys, values)
    module.rows.insert(keys, values[:, None])
    module.dense.insert(keys, values)

    def fresh_size(key):
        table = ops.AnonymousMutableHashTable(key_dtype=tf.int64, value_dtype=tf.int64)
        ops.LookupTableInsertV2(table_handle=table, keys=key, values=key)
        return ops.LookupTableSizeV2(table_handle=table) + key

    def serve(ids):
        found = {name: getattr(module, name).lookup(ids) for name in ("fixed", "scalars", "rows", "dense")}
        return dict(found, sizes=tf.map_fn(fresh_size, ids))

    return save_module(d, folder, module, serve, dict(ids=[np.int64([0, 3, 78, 5]), np.int64([2, 3, 81])]))


if __name__ == "__main__":
    main(__doc__)
