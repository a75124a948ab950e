"""ops: strings, ragged rows and tf.Example. Run with TensorFlow 2."""

from common import case, digest, graph_case, main, np, tf, v1

import keras

ops = tf.raw_ops
LINES = (b"", b" ", b"The cat, the  HAT.", b"  one two\tthree ", b"a,,b,", b"caf\xc3\xa9 Au lait", b"cat")


@graph_case
def string_edits(g):
    """Case, stripping, regular expressions, joining, lengths and numbers; strings also pass through array ops."""
    lines = g.given("lines", np.array(g.mixed(*LINES, b"long " * 30)), np.array(g.mixed(*LINES)))
    numbers = g.given("numbers", np.array(g.mixed(b"12", b" -7 ", b"0", b"2000000000")))
    g.out(
        lower=digest(tf.strings.lower(lines)),
        upper=digest(tf.strings.upper(lines)),
        strip=digest(tf.strings.strip(lines)),
        every=digest(tf.strings.regex_replace(lines, r"([a-z])\s+", r"\1_")),
        first=digest(tf.strings.regex_replace(lines, "[aé]", "", replace_global=False)),
        joined=digest(tf.strings.join([lines, "-", lines[::-1]], "|")),
        length=tf.strings.length(lines),
        moved=digest(tf.pad(tf.where(tf.equal(lines, "cat"), "dog", lines), [[1, 2]])),
        integers=tf.strings.to_number(numbers, tf.int32),
        reals=tf.strings.to_number(tf.strings.strip(numbers) + "e-1") % 1000,
    )


@graph_case
def string_splits(g):
    """Both splits with each kind of separator, n-grams with and without padding, and ragged rows made dense."""
    lines = g.given("lines", np.array(g.mixed(*LINES)), np.array(g.mixed(*LINES)[:5]))
    splits = [
        ops.StringSplit(input=lines, delimiter=bytes_, skip_empty=skip)
        for bytes_ in ("", ", ")
        for skip in (False, True)
    ]
    splits += [ops.StringSplitV2(input=lines, sep=sep, maxsplit=most) for sep in ("", ",", "e ") for most in (-1, 1, 3)]
    for indices, values, shape in splits:
        g.fetch(indices, digest(values))
        g.flat.update([shape.name, indices.name])
        g.fetch(shape)
    words = tf.strings.split(lines)
    for options in (
        dict(),
        dict(pad_values=("<", ">")),
        dict(pad_values="_", padding_width=1),
        dict(preserve_short_sequences=True),
    ):
        grams = tf.strings.ngrams(words, [2, 4], **options)
        g.fetch(digest(grams.values), grams.row_splits)
    g.out(
        dense=digest(words.to_tensor("?")),
        cut=digest(words.to_tensor(shape=[6, 2])),
        wide=digest(grams.to_tensor(shape=[None, 7])),
    )


@graph_case
def parse_examples(g):
    """Sparse and dense features of each type, with defaults for those that an example lacks, in a batch and alone."""

    def example(full):
        message = tf.train.Example()
        feature = message.features.feature
        feature["point"].float_list.value.extend(g.normal([4]))
        feature["other"].int64_list.value.append(1)
        if full:
            feature["pair"].int64_list.value.extend(g.ints([2], 3, 99))
            feature["ids"].int64_list.value.extend(g.ints([g.int(2, 4)], 3, 99))
            feature["words"].bytes_list.value.extend(g.mixed(*LINES)[: g.int(2, 5)])
        return message.SerializeToString(deterministic=True) + b"\x10\x01"  # NumPy would drop a last byte of zero.

    examples = g.given("examples", np.array([example(full) for full in (True, False, True)]))
    spec = dict(
        point=tf.io.FixedLenFeature([2, 2], tf.float32),
        pair=tf.io.FixedLenFeature([2], tf.int64, [-1, -2]),
        ids=tf.io.VarLenFeature(tf.int64),
        words=tf.io.VarLenFeature(tf.string),
    )
    for parsed in (v1.parse_example(examples, spec), tf.io.parse_single_example(examples[2], spec)):
        g.fetch(
            parsed["point"],
            parsed["pair"],
            tf.sparse.to_dense(parsed["ids"]),
            parsed["words"].indices,
            digest(parsed["words"].values),
        )


@case
def keras3_text_vectorization(d, folder):
    """A Keras 3 SavedModel that takes sentences: TextVectorization, Embedding and Dense."""
    sentences = keras.Input((), dtype="string", name="sentences")
    ids = keras.layers.TextVectorization(vocabulary=d.mixed("the", "cat", "hat", "two"), output_sequence_length=5)(
        sentences
    )
    model = keras.Model(sentences, keras.layers.Dense(2)(keras.layers.Embedding(6, 3)(ids)))
    model.export(str(folder / "saved_model"), verbose=False)
    (folder / "saved_model/assets").rmdir()
    d.extra["signature"] = "serving_default"
    lines = np.array(d.mixed(*LINES))
    return "saved_model", [({"sentences": lines}, {"output_0": model(tf.constant(lines)).numpy()})]


if __name__ == "__main__":
    main(__doc__)
