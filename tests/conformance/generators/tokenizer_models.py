"""tensorflow-text's own ops, and small tokenizers made from random text."""

import io
import tempfile
from collections import Counter
from importlib import import_module
from types import SimpleNamespace

from common import np, tf

import sentencepiece
from tensorflow_text.core.pybinds import (
    pywrap_fast_bert_normalizer_model_builder,
    pywrap_fast_wordpiece_tokenizer_model_builder,
    pywrap_model_converter,
    pywrap_whitespace_tokenizer_config_builder,
)
from tensorflow_text.python.ops.bert_tokenizer import _DELIM_REGEX_PATTERN, _KEEP_DELIM_NO_WHITESPACE_PATTERN
from texts import ALPHABETS, random_word

MODULES = [
    "fast_bert_normalizer",
    "fast_sentencepiece_tokenizer",
    "fast_wordpiece_tokenizer",
    "normalize_ops",
    "regex_split_ops",
    "sentencepiece_tokenizer",
    "trimmer_ops",
    "unicode_script_tokenizer",
    "whitespace_tokenizer",
    "wordpiece_tokenizer",
]
BERT_DELIMITERS = f"({_DELIM_REGEX_PATTERN})", _KEEP_DELIM_NO_WHITESPACE_PATTERN
SPACES = pywrap_whitespace_tokenizer_config_builder.build_whitespace_tokenizer_config()


def raw_ops():
    """The public classes wrap these in many ragged ops, and leave some attributes out."""
    found = {}
    for module in MODULES:
        for name, library in vars(import_module(f"tensorflow_text.python.ops.{module}")).items():
            if name.startswith("gen_"):
                found.update(vars(library))
    return SimpleNamespace(**found)


ops = raw_ops()


def as_bytes(model):
    return np.frombuffer(model, np.uint8)


def vocabulary(d, size):
    """Most single characters, and the commonest other starts and ends of random words."""
    letters = sorted(letter for letter in set("".join(ALPHABETS)) if ord(letter) % 7 != 3)
    words = [random_word(d) for _ in range(4 * size)]
    pieces = Counter(
        piece for word in words if len(word) > 2 for piece in (word[: d.int(2, 5)], "##" + word[-d.int(2, 3) :])
    )
    longer = [piece for piece, _ in pieces.most_common(size)]
    return list(dict.fromkeys([*letters, "[UNK]", *["##" + letter for letter in letters], *longer]))


def filled_table(pieces):
    """The handle of a table that the graph itself fills. One piece has the id that stands for none."""
    ids = np.arange(len(pieces))
    ids[pieces.index("o")] = -1
    handle = tf.raw_ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64, use_node_name_sharing=True)
    with tf.control_dependencies([tf.raw_ops.LookupTableImportV2(table_handle=handle, keys=pieces, values=ids)]):
        return tf.identity(handle)


def fast_wordpiece_model(pieces, splits_words, longest_word=100, suffix="##"):
    build = pywrap_fast_wordpiece_tokenizer_model_builder.build_fast_wordpiece_model
    return as_bytes(build(pieces, longest_word, suffix, "[UNK]", not splits_words, True))


def bert_normalizer_model(folds_case):
    return as_bytes(pywrap_fast_bert_normalizer_model_builder.build_fast_bert_normalizer_model(folds_case))


def sentencepiece_model(d, size, few_rules=False, **options):
    """The usual rules of normalization take 240 kB."""
    sentences = [" ".join(random_word(d) for _ in range(8)) for _ in range(2 * size)]
    model = io.BytesIO()
    with tempfile.NamedTemporaryFile("w") as rules:
        rules.write("41\t61\nFB01\t66 69\n65 301\tE9\nAD\t\n9\t20\n3000\t20\n")
        rules.flush()
        if few_rules:
            options["normalization_rule_tsv"] = rules.name
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences),
            model_writer=model,
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=0.98,
            num_threads=1,
            minloglevel=2,
            **options,
        )
    return model.getvalue()


def fast_sentencepiece_models(model):
    """For encoding and for decoding."""
    converters = (
        pywrap_model_converter.convert_sentencepiece_model,
        pywrap_model_converter.convert_sentencepiece_model_for_decoder,
    )
    return [as_bytes(convert(model)) for convert in converters]
