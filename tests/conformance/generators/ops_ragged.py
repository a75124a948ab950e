"""ops: ragged and sparse tensors, sets, crosses and tf.Example. Run with TensorFlow 2."""

from common import case, digest, graph_case, main, np, tf

from signatures import signature_runs

ops = tf.raw_ops
WORDS = np.array([b"", b"a", b"cat", b"caf\xc3\xa9", b"a longer word than the others"])


def parts(results):
    return [digest(part) for part in tf.nest.flatten(results, expand_composites=True)]


def ragged(g, name, levels=1, inner=(), rows=(4, 5), make=None, dtype="int64"):
    """Some of its rows are empty."""
    runs = []
    for count in rows:
        splits = []
        for _ in range(levels):
            splits.append(np.cumsum([0, *g.mixed(0, 3, *g.ints([count - 2], 0, 3))]).astype(dtype))
            count = splits[-1][-1]
        runs.append([(make or g.normal)([count, *inner]), *splits])
    values, *splits = (g.given(f"{name}{index}", *each) for index, each in enumerate(zip(*runs)))
    return tf.RaggedTensor.from_nested_row_splits(values, splits, validate=False)


def sparse(g, name, shapes, make=None, shuffled=False):
    runs = []
    for shape in shapes:
        indices = np.argwhere(g.uniform(shape, 0, 1) < 0.45)
        indices = np.array(g.mixed(*indices)) if shuffled else indices
        runs.append([indices, (make or g.normal)([len(indices)]), np.int64(shape)])
    return tf.SparseTensor(*(g.given(f"{name}{index}", *each) for index, each in enumerate(zip(*runs))))


def words(g):
    return lambda shape: WORDS[g.ints(shape, 0, 4)]


def small(g, dtype="int64"):
    return lambda shape: g.ints(shape, 0, 6, dtype)


@graph_case
def ragged_gather_and_range(g):
    """RaggedGather by a scalar, a vector and a matrix; RaggedRange of each kind of number; filling empty rows."""
    deep, text = ragged(g, "deep", 2, [2]), ragged(g, "text", make=words(g), dtype="int32")
    for name, indices in dict(scalar=np.int32(3), vector=g.ints([6], 0, 3), matrix=g.ints([2, 3], 0, 3)).items():
        picked = ops.RaggedGather(
            params_nested_splits=deep.nested_row_splits,
            params_dense_values=deep.flat_values,
            indices=g.given(name, indices),
            OUTPUT_RAGGED_RANK=1 + indices.ndim,
        )
        g.out_flat(**{name: parts(picked)})
    starts = g.whole([(4, 5)], -3, 6, "starts")
    g.out(
        text=parts(tf.gather(text, [3, 0, 1, 2, 0])),
        up=parts(tf.ragged.range(starts, 5, row_splits_dtype=tf.int32)),
        down=parts(tf.ragged.range(np.int64(7), tf.cast(starts, tf.int64), np.int64(-2))),
        real=parts(tf.ragged.range(g.between([3], -1, 0, "from"), 1.0, [0.3, 0.11, 0.7])),
        one=parts(tf.ragged.range(0.0, g.between([], 3, 5, "to"), 0.7)),
        filled=parts(
            ops.RaggedFillEmptyRows(
                value_rowids=deep.values.value_rowids(),
                values=deep.flat_values[:, 0],
                nrows=deep.values.nrows(),
                default_value=9.0,
            )
        ),
    )


@graph_case
def ragged_conversions(g):
    """To dense and to sparse at ragged ranks 1 to 3, from splits and from row ids, cropped and padded."""
    for levels, inner in ((1, [2]), (2, []), (3, [2])):
        x = ragged(g, f"x{levels}_", levels, inner)
        by_ids = tf.RaggedTensor.from_nested_value_rowids(
            x.flat_values,
            x.nested_value_rowids(),
            [x.nrows(), *map(tf.size, x.nested_row_lengths()[1:])],
            validate=False,
        )
        shape = [g.pick(3, 7), *(g.pick(None, 2, 4) for _ in range(levels)), *inner]
        padding = g.normal(inner)
        results = [
            x.to_tensor(),
            x.to_tensor(padding, shape=shape),
            by_ids.to_tensor(-1.0),
            by_ids.to_tensor(shape=shape),
        ]
        g.out(**{f"dense{levels}": results, f"sparse{levels}": parts(x.to_sparse())})
    text = ragged(g, "text", 2, make=words(g), dtype="int32")
    g.out(text=parts([text.to_tensor(b"pad"), text.to_sparse()]))


@graph_case
def ragged_map(g):
    """map_fn over ragged rows and to ragged results, which travel as variants; variants with two axes."""
    deep, text, counts = ragged(g, "deep", 2, [2]), ragged(g, "text", make=words(g)), g.whole([(4, 3)], 0, 4, "counts")
    flat = tf.RaggedTensorSpec([None], tf.int32, 0)
    packed = deep._to_variant(batched_input=True)[:4]
    g.out(
        doubled=parts(tf.map_fn(lambda row: row * 2, deep)),
        sums=tf.map_fn(lambda row: tf.reduce_sum(row.flat_values), deep, fn_output_signature=tf.float32),
        ranges=parts(tf.map_fn(tf.range, counts, fn_output_signature=flat)),
        reversed=parts(tf.map_fn(lambda row: row[::-1], text)),
        grid=parts(tf.RaggedTensor._from_variant(tf.reshape(packed, [2, 2]), tf.float32, 3, 1)),
        whole=parts(tf.RaggedTensor._from_variant(deep._to_variant(), tf.float32, 2)),
    )
    g.required = ["RaggedTensorToVariant", "RaggedTensorFromVariant"]


@graph_case
def counting(g):
    """Bincounts and sparse counts of dense, ragged and sparse integers: weighted, binary, and with bounds."""
    rows, matrix = ragged(g, "rows", make=small(g)), sparse(g, "matrix", [(3, 6), (4, 5)], small(g, "int32"))
    vector, dense = sparse(g, "vector", [(14,), (17,)], small(g)), g.whole([(2, 3), 7], 0, 6, "dense")
    sources = dict(
        ragged=(ops.RaggedCountSparseOutput, ops.RaggedBincount, dict(splits=rows.row_splits, values=rows.values)),
        dense=(ops.DenseCountSparseOutput, None, dict(values=dense)),
        line=(ops.DenseCountSparseOutput, None, dict(values=dense[0])),
    )
    for name, x in dict(matrix=matrix, vector=vector).items():
        given = dict(indices=x.indices, values=x.values, dense_shape=x.dense_shape)
        sources[name] = (ops.SparseCountSparseOutput, ops.SparseBincount, given)
    for name, (count, bincount, given) in sources.items():
        values = given["values"]
        weights, none = tf.cos(tf.cast(values, tf.float32)) + 2, np.int64([])
        results = [
            count(**given, weights=weights, binary_output=False, maxlength=5),
            count(**given, weights=none, binary_output=False, minlength=9),
            count(**given, weights=none, binary_output=True),
        ]
        if bincount:
            size = tf.constant(5, values.dtype)
            results += [bincount(**given, size=size, weights=weights), bincount(**given, size=size, weights=none)]
            results.append(bincount(**given, size=size, weights=none, binary_output=True))
        g.out_flat(**{name: parts(results)})


@graph_case
def crosses(g):
    """Sparse, dense and ragged columns of strings and integers, crossed as text and by each hash."""
    shapes = [(4, 4), (5, 3)]
    text, ids = (
        sparse(g, "text", shapes, words(g)),
        sparse(g, "ids", shapes, lambda n: g.ints(n, -(2**40), 2**40, "int64")),
    )
    dense, names = g.whole([(4, 5), 2], -9, 9, "dense", "int64"), g.made([(4, 5), 1], words(g), "names")
    rows = ragged(g, "rows", make=small(g))
    columns = dict(
        indices=[text.indices, ids.indices],
        values=[text.values, ids.values],
        shapes=[text.dense_shape, ids.dense_shape],
    )
    first = dict(**columns, dense_inputs=[dense, names], hash_key=g.int(1, 2**30))
    hashed = dict(**columns, salt=np.int64([g.int(1, 999), -5]))
    g.out(
        joined=parts(
            ops.SparseCross(**first, hashed_output=False, num_buckets=0, out_type=tf.string, internal_type=tf.int64)
        ),
        buckets=parts(
            ops.SparseCross(**first, hashed_output=True, num_buckets=1000, out_type=tf.int64, internal_type=tf.int64)
        ),
        whole=parts(
            ops.SparseCross(**first, hashed_output=True, num_buckets=0, out_type=tf.int64, internal_type=tf.int64)
        ),
        separated=parts(ops.SparseCrossV2(**columns, dense_inputs=[dense, names], sep="+")),
        fast=parts(ops.SparseCrossHashed(**hashed, dense_inputs=[dense, names], num_buckets=997, strong_hash=False)),
        strong=parts(ops.SparseCrossHashed(**hashed, dense_inputs=[names], num_buckets=0, strong_hash=True)),
        ragged=parts(tf.ragged.cross([names, rows, text, dense])),
        ragged_hashed=parts(tf.ragged.cross_hashed([ids, rows, names], 1013, 77)),
    )


@graph_case
def sparse_arrangements(g):
    """Reordering, joining, slicing and splitting sparse tensors."""
    a, b = sparse(g, "a", [(3, 4, 5), (2, 5, 5)], shuffled=True), sparse(g, "b", [(3, 2, 5), (2, 3, 5)])
    text = sparse(g, "text", [(3, 7), (4, 8)], words(g))
    ordered = tf.sparse.reorder(a)
    g.out(
        ordered=parts(ordered),
        joined=parts(tf.sparse.concat(-2, [ordered, b, ordered])),
        stacked=parts(tf.sparse.concat(0, [text, text, text])),
        sliced=parts(tf.sparse.slice(ordered, [0, 1, 2], [2, 9, 3])),
    )
    g.out_flat(
        beyond=parts(tf.sparse.slice(text, [9, 0], [2, 2])), split=parts(tf.sparse.split(text, num_split=3, axis=-1))
    )


@graph_case
def sparse_arithmetic(g):
    """Sums, extremes, broadcasts, reductions and softmax of sparse tensors."""
    shapes = [(3, 4, 5), (2, 4, 5)]
    a, b, dense = sparse(g, "a", shapes), sparse(g, "b", shapes), g.input([(3, 2), 4, 5], "dense")
    own = dict(sp_indices=a.indices, sp_values=a.values, sp_shape=a.dense_shape)
    g.out(
        sum=parts([tf.sparse.add(a, b), tf.sparse.add(a, b, 0.8), tf.sparse.add(a, dense)]),
        extremes=parts([tf.sparse.maximum(a, b), tf.sparse.minimum(a, b)]),
        broadcast=[
            ops.SparseDenseCwiseMul(**own, dense=dense[0, :, :1]),
            ops.SparseDenseCwiseAdd(**own, dense=dense),
            ops.SparseDenseCwiseDiv(**own, dense=1.7),
        ],
        softmax=tf.sparse.softmax(a).values,
    )
    given = dict(input_indices=a.indices, input_values=a.values, input_shape=a.dense_shape)
    for op in (ops.SparseReduceSum, ops.SparseReduceMax, ops.SparseReduceSumSparse, ops.SparseReduceMaxSparse):
        results = [op(**given, reduction_axes=axes, keep_dims=keep) for axes, keep in (([1], False), ([-1, 0], True))]
        g.out_flat(**{op.__name__: parts([*results, op(**given, reduction_axes=[0, 1, 2])])})


@graph_case
def sets(g):
    """Each operation on dense and sparse sets of integers and strings, and the sets' sizes."""
    a, b = g.whole([(2, 3), 2, 5], 0, 6, "a", "int16"), g.whole([(2, 3), 2, 4], 0, 6, "b", "int16")
    text, other = (sparse(g, name, [(4, 7), (3, 8)], words(g)) for name in ("text", "other"))
    for name, (x, y) in dict(
        dense=(a, b), mixed=(g.made([(4, 3), 3], words(g), "names"), text), sparse=(text, other)
    ).items():
        results = [
            tf.sets.union(x, y),
            tf.sets.intersection(x, y),
            tf.sets.difference(x, y),
            tf.sets.difference(x, y, False),
        ]
        g.out_flat(**{name: parts(results)})
    g.out(sizes=tf.sets.size(text))


def feature(values):
    kind = {"f": "float_list", "i": "int64_list", "S": "bytes_list"}[values.dtype.kind]
    return tf.train.Feature(**{kind: dict(value=values.ravel().tolist())})


def records(g, counts):
    """SequenceExamples, whose context also reads as an Example. The first lacks what may be missing."""

    def record(is_whole):
        steps = g.int(1, 3)
        context = dict(tags=words(g)([g.int(1, 3)]), history=g.ints([g.int(1, 3), 2], 1, 99), age=g.normal([2]))
        lists = dict(clicks=[g.ints([g.int(0, 3)], 1, 99) for _ in range(steps)], names=[WORDS[1:3]] * steps)
        lists = {**(lists if is_whole else {}), "frames": g.normal([steps, 2])}
        message = tf.train.SequenceExample(
            context=dict(feature={key: feature(value) for key, value in context.items() if is_whole}),
            feature_lists=dict(
                feature_list={key: tf.train.FeatureList(feature=map(feature, each)) for key, each in lists.items()}
            ),
        )
        # NumPy would drop a final NUL, so an unknown field ends it.
        return message.SerializeToString(deterministic=True) + b"\x78\x01"

    return [np.array([record(index > 0) for index in range(count)]) for count in counts]


CONTEXT = dict(
    tags=tf.io.VarLenFeature(tf.string),
    history=tf.io.RaggedFeature(tf.int64, row_splits_dtype=tf.int32),
    age=tf.io.FixedLenFeature([2], tf.float32, [0.5, 1.5]),
)


@graph_case
def example_features(g):
    """Ragged features and dense ones of any length, from a batch, from a scalar and by the oldest op."""
    given = g.given("records", *records(g, (4, 3)))
    series = dict(history=tf.io.FixedLenSequenceFeature([2], tf.int64, allow_missing=True, default_value=-1))
    oldest = ops.ParseSingleExample(
        serialized=given[1],
        dense_defaults=[np.float32([]), np.int64(0)],
        num_sparse=1,
        sparse_keys=["tags"],
        dense_keys=["age", "history"],
        sparse_types=[tf.string],
        dense_shapes=[[2], [None, 2]],
    )
    g.out_flat(
        batch=parts([tf.io.parse_example(given, CONTEXT), tf.io.parse_example(given, series)]),
        single=parts([tf.io.parse_single_example(given[1], CONTEXT), tf.io.parse_single_example(given[2], series)]),
        oldest=parts(oldest),
    )


@case
def sequence_example_signature(d, folder):
    """A SequenceExample in a function, whose node leaves out the counts and the lists of types that are empty."""
    lists = dict(frames=tf.io.FixedLenSequenceFeature([2], tf.float32))

    def serve(given):
        context, features, lengths = tf.io.parse_sequence_example(given, dict(age=CONTEXT["age"]), lists)
        return dict(**context, **features, lengths=lengths["frames"])

    module = tf.Module()
    module.serve = tf.function(serve, [tf.TensorSpec([None], tf.string)])
    tf.saved_model.save(module, str(folder / "saved_model"), module.serve)
    return signature_runs(d, folder, dict(given=records(d, (4, 3))))


@graph_case
def sequence_examples(g):
    """Dense, sparse and ragged feature lists, some missing, by each of the three ops."""
    given = g.given("records", *records(g, (4, 3)))
    lists = dict(
        frames=tf.io.FixedLenSequenceFeature([2], tf.float32),
        names=tf.io.FixedLenSequenceFeature([2], tf.string, allow_missing=True),
        clicks=tf.io.VarLenFeature(tf.int64),
    )
    rows = dict(clicks=tf.io.RaggedFeature(tf.int64))
    older = dict(
        context_dense_defaults=[np.float32([1, 2])],
        context_sparse_keys=["tags"],
        context_dense_keys=["age"],
        context_sparse_types=[tf.string],
        context_dense_shapes=[[2]],
        feature_list_sparse_keys=["clicks"],
        feature_list_dense_keys=["frames", "names"],
        feature_list_dense_missing_assumed_empty=["names"],
        feature_list_sparse_types=[tf.int64],
        feature_list_dense_types=[tf.float32, tf.string],
        feature_list_dense_shapes=[[2], [2]],
    )
    counts = dict(Ncontext_sparse=1, Ncontext_dense=1, Nfeature_list_sparse=1, Nfeature_list_dense=2)
    g.out_flat(
        batch=parts([tf.io.parse_sequence_example(given, CONTEXT, each) for each in (lists, rows)]),
        single=parts([tf.io.parse_single_sequence_example(given[1], CONTEXT, each) for each in (lists, rows)]),
        first=parts(
            ops.ParseSequenceExample(serialized=given, debug_name=tf.constant([], tf.string), **older, **counts)
        ),
        oldest=parts([ops.ParseSingleSequenceExample(serialized=given[i], debug_name="", **older) for i in (0, 1)]),
    )


@graph_case
def sparse_in_map_fn(g):
    """map_fn from and to a sparse tensor, and a stack of serialized ones whose shapes differ."""
    dense = g.input([(3, 4), 4, 2])
    x = tf.sparse.from_dense(tf.nn.relu(dense))
    each = [
        ops.SerializeSparse(
            sparse_indices=y.indices, sparse_values=y.values, sparse_shape=y.dense_shape, out_type=tf.variant
        )
        for y in (x, tf.sparse.transpose(x))
    ]
    g.out(
        sums=tf.map_fn(tf.sparse.reduce_sum, x, fn_output_signature=tf.float32),
        doubled=parts(tf.map_fn(lambda row: row * 2, x)),
        stacked=ops.DeserializeSparse(serialized_sparse=tf.stack(each)[None], dtype=tf.float32),
    )


@graph_case
def sparse_edges(g):
    """A maximum of -inf, and sets whose members are out of order."""
    indices, g.special = g.given("indices", np.int64([[0, 1], [0, 0], [1, 0], [1, 1]])), True
    x = tf.SparseTensor(indices, g.given("values", np.float32([-np.inf, -np.inf, -np.inf, 2])), [3, 2])
    sets = tf.SparseTensor(indices, g.given("members", np.int64([5, 3, 4, 4])), [3, 2])
    g.out(
        largest=tf.sparse.reduce_max(x, 1),
        union=parts(tf.sets.union(np.int64([[1, 8], [4, 6], [2, 2]]), sets, validate_indices=False)),
        sizes=tf.sets.size(sets, validate_indices=False),
    )


@graph_case
def example_entry_of_no_kind(g):
    """It hides an earlier entry of its key from sparse and ragged features, but not from dense ones."""

    def entry(*values, key="a"):
        feature = tf.train.Feature(int64_list=dict(value=values)) if values else tf.train.Feature()
        return tf.train.Example(features=dict(feature={key: feature})).SerializeToString()

    # A NumPy string cannot end in NUL, as an entry of no kind does.
    last = entry(1, key="b")
    examples = g.given("examples", np.array([entry(1) + entry() + last, entry() + last, entry(2) + entry(3), entry(4)]))
    for name, feature in dict(
        fixed=tf.io.FixedLenFeature([1], tf.int64, [7]),
        series=tf.io.FixedLenSequenceFeature([], tf.int64, True),
        sparse=tf.io.VarLenFeature(tf.int64),
        ragged=tf.io.RaggedFeature(tf.int64),
    ).items():
        g.out(**{name: parts(tf.io.parse_example(examples, dict(a=feature)))})


if __name__ == "__main__":
    main(__doc__)
