"""ops: tensorflow-text. Run with TensorFlow 2, tensorflow-text and sentencepiece."""

from common import digest, graph_case, main, np, tf

import tokenizer_models as models
from texts import fetch_all, random_line, random_lines, random_word
from tokenizer_models import ops


def given_lines(g, count=12):
    return g.given("lines", random_lines(g, count), random_lines(g, count // 2))


def given_words(g):
    special = [b"", b"##", b"##ta", b"#", b"ta\xff", b"[UNK]", b"t" * 30]
    return g.given("words", *[np.array([*special, *(random_word(g).encode() for _ in range(n))]) for n in (40, 9)])


@graph_case
def text_normal_forms(g):
    """Case folding and the four normal forms, on many scripts with marks out of order, Hangul and broken UTF-8."""
    lines = given_lines(g, 60)
    fetch_all(g, folded=ops.case_fold_utf8(lines))
    fetch_all(g, **{form: ops.normalize_utf8(lines, form) for form in ("NFC", "NFD", "nfkc", "NFKD")})


@graph_case
def text_splitters(g):
    """Splitting at matches, as BERT does and with a fed pattern, at white space in both ways, and by script."""
    lines = given_lines(g)
    pattern = g.given("pattern", rb"[ae](\pL)|(\s)x", rb"(t+|\s+)")
    splits, codes = tf.raw_ops.UnicodeDecode(input=lines, input_encoding="UTF-8")
    fetch_all(
        g,
        bert=ops.regex_split_with_offsets(lines, *models.BERT_DELIMITERS),
        dropped=ops.regex_split_with_offsets(lines, r"(\s)", ""),
        fed=ops.regex_split_with_offsets(lines, pattern, "t+"),
        spaces=ops.tf_text_whitespace_tokenize_with_offsets_v2(lines, models.SPACES),
        old_spaces=ops.whitespace_tokenize_with_offsets(codes, tf.cast(splits, tf.int32)),
        scripts=ops.unicode_script_tokenize_with_offsets(codes, splits),
        scripts_and_spaces=ops.unicode_script_tokenize_with_offsets(codes, splits, keep_whitespace=True),
    )


@graph_case
def text_wordpiece(g):
    """WordPiece with each way to treat what is unknown or too long, and both kinds of row partition."""
    words, table = given_words(g), models.filled_table(models.vocabulary(g, 60))
    usual = dict(suffix_indicator="##", max_bytes_per_word=20, use_unknown_token=True, unknown_token="[UNK]")
    variants = dict(
        usual={},
        short=dict(max_chars_per_token=1, output_row_partition_type="row_splits"),
        kept=dict(use_unknown_token=False),
        characters=dict(split_unknown_characters=True, unknown_token="?"),
        unmarked=dict(split_unknown_characters=True, use_unknown_token=False, suffix_indicator=""),
    )
    for name, options in variants.items():
        fetch_all(g, **{name: ops.wordpiece_tokenize_with_offsets(words, table, **{**usual, **options})})


@graph_case
def text_fast_bert(g):
    """The fast WordPiece on words and on whole lines, and back again, and the fast normalizer. The models are fed."""
    words, pieces = given_words(g), [*models.vocabulary(g, 60), "\u2028"]  # A space that is a piece, too.
    lines = g.given("lines", np.array([*random_lines(g, 12), ("t" * 20 + "\u2028t").encode()]), random_lines(g, 6))
    for_words = g.given("word_model", models.fast_wordpiece_model(pieces, False, 20))
    for_lines = g.given("line_model", models.fast_wordpiece_model(pieces, True, 20))
    normalizer = g.given("normalizer_model", models.bert_normalizer_model(False))
    split = ops.fast_wordpiece_tokenize_with_offsets(lines, for_lines)
    ids = tf.cast(split.output_ids, tf.int32)
    fetch_all(
        g,
        words=ops.fast_wordpiece_tokenize_with_offsets(words, for_words),
        lines=split,
        joined=[
            ops.tf_text_fast_wordpiece_detokenize(each, split.output_row_splits, for_words) for each in (ids, ids[::-1])
        ],
        normal=ops.fast_bert_normalize(lines, normalizer).output_values,
        offsets=ops.fast_bert_normalize(lines, normalizer, get_offsets=True),
    )


@graph_case
def text_sentencepiece(g):
    """A unigram and a BPE model, to ids and pieces and back, with offsets, the n best splits, and inside a loop."""
    lines = given_lines(g)
    flag = g.given("flag", True, False)
    unigram = models.sentencepiece_model(g, 300, True, user_defined_symbols=["ta", "tat"])
    bpe = models.sentencepiece_model(g, 520, True, model_type="bpe", byte_fallback=True)
    for name, model in dict(unigram=unigram, bpe=bpe).items():
        handle = ops.sentencepiece_op(model=model, shared_name=name)
        ids = ops.sentencepiece_tokenize_op(handle, lines, 0, 1, flag, True, False)
        pieces = ops.sentencepiece_tokenize_with_offsets_op(handle, lines, 1, 1, True, flag, flag, tf.string, tf.int32)
        parts = dict(
            ids=ids,
            pieces=pieces,
            from_ids=ops.sentencepiece_detokenize_op(handle, *ids, False, False, False),
            from_pieces=ops.sentencepiece_detokenize_op(handle, *pieces[:2], True, True, flag),
            size=ops.sentencepiece_vocab_size_op(handle),
            looked_up=[
                ops.sentencepiece_id_to_string_op(handle, ids[0]),
                ops.sentencepiece_string_to_id_op(handle, pieces[0]),
            ],
        )
        fetch_all(g, **{f"{name}_{part}": value for part, value in parts.items()})

    handle = ops.sentencepiece_op(model=unigram)
    words = g.given("words", np.array([b"tenants at sea", b"theatre notes"]))
    fetch_all(
        g,
        best=ops.sentencepiece_tokenize_op(handle, words, 3, 1, False, True, False, return_nbest=True),
        best_offsets=ops.sentencepiece_tokenize_with_offsets_op(
            handle, words, 2, 1, False, False, False, return_nbest=True
        ),
        counts=tf.map_fn(
            lambda line: tf.size(ops.sentencepiece_tokenize_op(handle, [line], 0, 1, False, False, False)[0]),
            lines,
            fn_output_signature=tf.int32,
        ),
    )

    def save(g, folder):
        (folder / "unigram.model").write_bytes(unigram)  # For the fuzzer to start from.
        return g.save_frozen(folder)

    g.save = save


@graph_case
def text_fast_sentencepiece(g):
    """The fast SentencePiece both ways, with and without its first and last piece. The models are fed."""
    lines = g.given("lines", np.array([b"", b" ", b"  A\t\n b ", *(random_line(g) for _ in range(12))]))
    flag = g.given("flag", True, False)
    plain = dict(add_dummy_prefix=False, remove_extra_whitespaces=False)
    pairs = [models.fast_sentencepiece_models(models.sentencepiece_model(g, 300, True, **each)) for each in ({}, plain)]
    encoder, decoder = (g.given(name, *both) for name, *both in zip(("encoder_model", "decoder_model"), *pairs))
    ids, splits = ops.tf_text_fast_sentencepiece_tokenize(encoder, lines, 0, 0, False, False, False)
    fetch_all(
        g,
        ids=[ids, splits],
        marked=ops.tf_text_fast_sentencepiece_tokenize(encoder, lines, 0, 0, flag, True, flag),
        text=ops.tf_text_fast_sentencepiece_detokenize(decoder, ids, splits),
    )


@graph_case
def text_trimmers(g):
    """Round-robin trimming of one and three segments, of numbers and strings, and the masks for it."""
    splits = [np.cumsum([0, *g.ints([9], 0, 6)]) for _ in range(3)]
    values = [g.given(f"values{i}", g.ints([each[-1]], 0, 99)) for i, each in enumerate(splits)]
    splits = [g.given(f"splits{i}", each) for i, each in enumerate(splits)]
    length = g.given("length", np.int32(8), np.int32(4))
    numbers = ops.tf_text_round_robin_trim(length, values, splits)
    strings = ops.tf_text_round_robin_trim(2, [tf.as_string(values[0])], [tf.cast(splits[0], tf.int32)])
    g.out(numbers=list(numbers), strings=[digest(strings[0][0]), strings[1][0]])
    g.out(masks=ops.tf_text_round_robin_generate_masks(length, values, splits))


if __name__ == "__main__":
    main(__doc__)
