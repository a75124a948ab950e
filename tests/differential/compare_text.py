#!/usr/bin/env python3
"""Hold thaw's Unicode ops and tokenizers against TensorFlow's and tensorflow-text's, on random strings.

    tests/differential/compare_text.py --thaw build/thaw

It needs TensorFlow 2.19, tensorflow-text and sentencepiece. It prints the first string on which an op differs, and the
time that each side takes for all strings on one thread.
"""

import argparse
import fnmatch
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTS / "conformance"), str(TESTS / "conformance/generators")]

from common import Draw, digest, np, session_config, tf, v1, write_graph

import casekit
import tokenizer_models as models
from texts import random_lines
from tokenizer_models import ops

WIDE = ("UTF-16", "UTF-32")


def with_marks(lines, encoding):
    """Some are encoded, and some are mere bytes. Two in three get a byte-order mark."""
    marks = [b"", *("\ufeff".encode(f"{encoding}-{order}") for order in ("LE", "BE"))]
    choice = tf.strings.to_hash_bucket_fast(lines, 6)
    encoded = tf.strings.unicode_transcode(lines, "UTF-8", f"{encoding}-BE")
    return tf.gather(marks, choice % 3) + tf.where(choice < 3, lines, encoded)


def code_points(lines):
    return tf.raw_ops.UnicodeDecode(input=lines, input_encoding="UTF-8")[::-1]


def words_of(lines):
    return ops.tf_text_whitespace_tokenize_with_offsets_v2(lines, models.SPACES)[0]


def wordpiece(d, words, **options):
    table = models.filled_table(models.vocabulary(d, 5000))
    return ops.wordpiece_tokenize_with_offsets(words, table, "##", 100, True, "[UNK]", **options)


def bert(d, lines):
    lines = tf.strings.regex_replace(ops.normalize_utf8(ops.case_fold_utf8(lines), "NFD"), r"\p{Mn}", "")
    lines = tf.strings.regex_replace(lines, r"\p{Cc}|\p{Cf}", " ")
    return wordpiece(d, ops.regex_split_with_offsets(lines, *models.BERT_DELIMITERS)[0])


def fast_wordpiece(d, strings, splits_words):
    model = models.fast_wordpiece_model(models.vocabulary(d, 5000), splits_words)
    split = ops.fast_wordpiece_tokenize_with_offsets(strings, model)
    return [*split, ops.tf_text_fast_wordpiece_detokenize(tf.cast(split[1], tf.int32), split[2], model)]


def sentencepiece(d, lines, **options):
    handle = ops.sentencepiece_op(model=models.sentencepiece_model(d, 2000, **options))
    split = ops.sentencepiece_tokenize_with_offsets_op(handle, lines, 0, 1, True, True, False)
    return [*split, ops.sentencepiece_detokenize_op(handle, *split[:2], False, False, False)]


def best_sentencepieces(d, lines):
    handle = ops.sentencepiece_op(model=models.sentencepiece_model(d, 2000))
    return ops.sentencepiece_tokenize_op(handle, lines, 4, 1, False, False, True, tf.string, return_nbest=True)


def fast_sentencepiece(d, lines):
    encoder, decoder = models.fast_sentencepiece_models(models.sentencepiece_model(d, 2000))
    split = ops.tf_text_fast_sentencepiece_tokenize(encoder, lines, 0, 0, True, True, False)
    return [*split, ops.tf_text_fast_sentencepiece_detokenize(decoder, *split)]


PIPELINES = {
    "lower": lambda d, x: [tf.strings.lower(x, "utf-8")],
    "upper": lambda d, x: [tf.strings.upper(x, "utf-8")],
    "decode": lambda d, x: tf.raw_ops.UnicodeDecodeWithOffsets(input=x, input_encoding="UTF-8"),
    "transcode": lambda d, x: [tf.strings.unicode_transcode(with_marks(x, name), name, "UTF-8") for name in WIDE],
    "script": lambda d, x: [tf.strings.unicode_script(code_points(x)[0])],
    "case_fold": lambda d, x: [ops.case_fold_utf8(x)],
    **{form: lambda d, x, form=form: [ops.normalize_utf8(x, form)] for form in ("nfc", "nfd", "nfkc", "nfkd")},
    "regex_split": lambda d, x: ops.regex_split_with_offsets(x, *models.BERT_DELIMITERS),
    "whitespace": lambda d, x: ops.tf_text_whitespace_tokenize_with_offsets_v2(x, models.SPACES),
    "old_whitespace": lambda d, x: ops.whitespace_tokenize_with_offsets(*code_points(x)),
    "script_split": lambda d, x: ops.unicode_script_tokenize_with_offsets(*code_points(x)),
    "script_split_spaces": lambda d, x: ops.unicode_script_tokenize_with_offsets(*code_points(x), True),
    "wordpiece": lambda d, x: wordpiece(d, words_of(x), split_unknown_characters=True),
    "bert": bert,
    "fast_normalize": lambda d, x: ops.fast_bert_normalize(x, models.bert_normalizer_model(True), True),
    "fast_wordpiece_words": lambda d, x: fast_wordpiece(d, words_of(x), False),
    "fast_wordpiece": lambda d, x: fast_wordpiece(d, x, True),
    "sentencepiece": sentencepiece,
    "sentencepiece_bpe": lambda d, x: sentencepiece(d, x, model_type="bpe", byte_fallback=True),
    "sentencepiece_spaces": lambda d, x: sentencepiece(d, x, remove_extra_whitespaces=False),
    "sentencepiece_symbols": lambda d, x: sentencepiece(
        d, x, user_defined_symbols=["ta", "tat", "ﬁ"], treat_whitespace_as_suffix=True
    ),
    "sentencepiece_words": lambda d, x: sentencepiece(d, x, model_type="word"),
    "sentencepiece_letters": lambda d, x: sentencepiece(d, x, model_type="char", add_dummy_prefix=False),
    "sentencepiece_best": best_sentencepieces,
    "fast_sentencepiece": fast_sentencepiece,
}
# tensorflow-text counts a batch's pieces in 16 bits.
BATCH_SIZES = {"fast_sentencepiece": 250}


def every_character():
    """Each one alone, and where its case, its combining class and its being punctuation show."""
    characters = (chr(code) for code in range(1, 0x110000) if not 0xD800 <= code <= 0xDFFF)
    return np.array([f"{c} a{c}\u0334\u0301 {c}Σ a{c}Σ".encode() for c in characters])


class Comparison:
    def __init__(self, thaw, folder, session, fetches):
        self.thaw, self.folder, self.session, self.fetches = thaw, folder, session, fetches
        write_graph(session.graph.as_graph_def(), folder / "model.pb")

    def call_thaw(self, verb, lines, *options):
        np.savez(self.folder / "in.npz", lines=lines)
        command = [self.thaw, verb, self.folder / "model.pb", "--inputs", self.folder / "in.npz", "--threads", "1"]
        command += [word for name in self.fetches for word in ("--output", name)]
        return subprocess.run([*command, *options], stdout=subprocess.PIPE, check=True).stdout

    def fault(self, lines):
        expected = dict(zip(self.fetches, self.session.run(self.fetches, {"lines:0": lines}), strict=True))
        self.call_thaw("run", lines, "--save", self.folder / "out.npz")
        return casekit.judge({}, expected, casekit.read_tensors(self.folder / "out.npz"))

    def first_fault(self, lines):
        if not self.fault(lines):
            return None
        while len(lines) > 1:
            first, second = np.array_split(lines, 2)
            lines = first if self.fault(first) else second
        return f"{self.fault(lines)} for {lines[0].decode(errors='surrogateescape')!a}"

    def times(self, lines):
        """thaw's best run and TensorFlow's, in milliseconds. Feeding takes no part in either."""
        ours = json.loads(self.call_thaw("bench", lines, "--seconds", "0.5", "--json"))["min_ms"]
        graph_def = self.session.graph.as_graph_def()
        with tf.Graph().as_default(), v1.Session(config=session_config()) as session:
            outputs = tf.import_graph_def(graph_def, {"lines:0": tf.constant(lines)}, self.fetches)
            run, theirs = session.make_callable([output.op for output in outputs]), []
            while len(theirs) < 3 or sum(theirs[1:]) < 0.5:
                start = time.perf_counter()
                run()
                theirs.append(time.perf_counter() - start)
        return ours, 1000 * min(theirs)


def compare(name, lines, options):
    """Return whether the two agree."""
    with (
        tf.Graph().as_default(),
        v1.Session(config=session_config()) as session,
        tempfile.TemporaryDirectory() as folder,
    ):
        outputs = PIPELINES[name](Draw(np.random.RandomState(options.seed)), v1.placeholder(tf.string, [None], "lines"))
        fetches = [tf.identity(digest(output), f"out{index}").name for index, output in enumerate(outputs)]
        comparison = Comparison(options.thaw, Path(folder), session, fetches)
        size = BATCH_SIZES.get(name, 100_000)
        batches = [lines[start : start + size] for start in range(0, len(lines), size)]
        fault = next(filter(None, map(comparison.first_fault, batches)), None)
        if fault:
            print(f"{name:22}DIFFERS {fault}", flush=True)
        else:
            ours, theirs = comparison.times(batches[0])
            print(f"{name:22}equal   thaw {ours:8.2f} ms   TensorFlow {theirs:8.2f} ms", flush=True)
        return not fault


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--thaw", default="thaw", help="the command to test")
    parser.add_argument("--strings", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--every-character", action="store_true", help="a string for each, instead of random ones")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="GLOB", help="of " + ", ".join(PIPELINES))
    options = parser.parse_args()
    draw = Draw(np.random.RandomState(options.seed))
    lines = every_character() if options.every_character else random_lines(draw, options.strings, 16)
    names = [name for name in PIPELINES if any(fnmatch.fnmatch(name, glob) for glob in options.only)]
    verdicts = [compare(name, lines, options) for name in names]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
