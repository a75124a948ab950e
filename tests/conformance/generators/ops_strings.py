"""ops: substrings, joins, hashes, formats and Unicode. Run with TensorFlow 2."""

from common import digest, graph_case, main, np, tf

from texts import fetch_all, random_line, random_lines

ops = tf.raw_ops


@graph_case
def substrings(g):
    """Substr by bytes and by characters, from both ends and with broadcasting, and lengths in characters."""
    lines = g.given("lines", *[np.array([b"ab\xc3\xa9d" + line for line in random_lines(g, n)]) for n in (6, 5)])
    positions = g.given("positions", np.array(g.mixed([-4], [-1], [0], [2], [4])))
    for unit in ("BYTE", "UTF8_CHAR"):
        parts = dict(
            scalar=tf.strings.substr(lines, 2, 5, unit),
            end=tf.strings.substr(lines + lines[:1] + tf.as_string(tf.strings.length(lines)), -3, 2, unit),
            broadcast=tf.strings.substr(lines, positions, positions * positions + 1, unit),
            length=tf.strings.length(lines, unit=unit),
        )
        fetch_all(g, **{f"{name}_{unit}": part for name, part in parts.items()})
    fetch_all(g, rest=tf.strings.substr(lines, 1, -1))


@graph_case
def string_joins(g):
    """ReduceJoin over axes in any order, given or fed, and UnsortedSegmentJoin with empty strings and segments."""
    words = g.given("words", random_lines(g, 24, 2).reshape(2, 3, 4), random_lines(g, 18, 2).reshape(2, 3, 3))
    axes = g.given("axes", np.int32([1]), np.int32([-1, 0]))
    ids = g.given("ids", np.int32([[0, 3, 0], [1, 0, 3]]))
    fetch_all(
        g,
        last=tf.strings.reduce_join(words, -1, separator=", "),
        turned=[tf.strings.reduce_join(words, order, True, "/") for order in ([0, 2], [2, 0])],
        whole=tf.strings.reduce_join(words),
        none=ops.ReduceJoin(inputs=words, reduction_indices=np.int32([]), separator="?"),
        fed=tf.strings.reduce_join(words, axes, separator="-"),
        segments=tf.strings.unsorted_segment_join(words, ids, 5, "+"),
        rows=tf.strings.unsorted_segment_join(words, ids[:, 0], tf.cast(ids[0, 1], tf.int64)),
    )
    g.out_flat(empty=tf.strings.length(tf.strings.reduce_join(words[:, :0], 1, separator="-")))


@graph_case
def regex_matches(g):
    """Whole matches and replacements, with patterns that are attributes, constants, or another in each run."""
    lines = g.given("lines", *[np.array([*random_lines(g, n), b"abc", "é1".encode(), b"a b"]) for n in (6, 4)])
    pattern = g.given("pattern", rb"(\pL)(\pL+)", rb"(.)(\d| b)")
    rewrite = g.given("rewrite", rb"\2-\1", rb"<\0>")
    fetch_all(
        g,
        static=tf.strings.regex_full_match(lines, r"\pL+\d?"),
        constant=tf.strings.regex_full_match(lines, tf.constant("a.*")),
        fed=tf.strings.regex_full_match(lines, pattern),
        every=tf.strings.regex_replace(lines, pattern, rewrite),
        first=tf.strings.regex_replace(lines, tf.constant(r"(\pL)(.)"), rewrite, replace_global=False),
    )


@graph_case
def string_hashes(g):
    """The old hash and the keyed one for every length of a last block, and fingerprints of strings and numbers."""
    lines = g.given("lines", np.array([g.ints([size], 1, 255, "uint8").tobytes() for size in [*range(19), 300]]))
    numbers = g.input([(3, 2), 2, 5])
    fetch_all(
        g,
        old=tf.strings.to_hash_bucket(lines, 2**61 + 5),
        keyed=tf.strings.to_hash_bucket_strong(lines, 1_000_003, [g.int(0, 2**31), -(2**62) - 7]),
        rows=[tf.fingerprint(tf.reshape(lines, shape)) for shape in ([20], [20, 1], [2, 5, 2])],
        numbers=[tf.fingerprint(x) for x in (numbers, tf.cast(numbers, tf.float16), numbers > 0)],
    )


@graph_case
def string_formats(g):
    """AsString with each fill, notation and kind of dtype, and StringFormat with long axes cut short."""
    reals = g.given("reals", np.float32([*g.normal([3], 100), 0, -2, 1e-7, 123456789, np.inf, -np.inf, np.nan]))
    whole = g.whole([(8, 5), 3, 7], -120, 120, "whole")
    words = g.given("words", np.array([b"a\"b'\\", b"\n\t\x01\x7f", "né".encode(), b"", b"longer than eight"]))
    results = []
    for fill in ("", " ", "+", "-", "0", "#"):
        options = dict(fill=fill, width=g.int(9, 13))
        results += [
            tf.as_string(reals, precision=g.int(0, 3), **options),
            tf.as_string(reals, scientific=True, **options),
            tf.as_string(tf.cast(reals, tf.float64), shortest=True, **options),
            tf.as_string(tf.complex(reals[:3], reals[2:5]), precision=1, **options),
            tf.as_string(whole[0, 0], **options),
            tf.as_string(tf.cast(tf.abs(whole[0, 0]), tf.uint8), **options),
            tf.as_string(words, precision=g.pick(-1, 3), **options),
        ]
    cast = [tf.cast(reals[:5], dtype) for dtype in (tf.float64, tf.float16, tf.bool)]
    fetch_all(
        g,
        elements=tf.concat([*results, tf.as_string(whole[0, 0] > 0, width=7)], 0),
        summaries=tf.stack(
            [
                *[tf.strings.format("<{}>", whole, summarize=edge) for edge in (-1, 0, 1, 3)],
                tf.strings.format("%% and %%%%", (reals, words, reals[0]), placeholder="%%", summarize=-1),
                tf.strings.format("{} {} {}", cast),
                tf.strings.format("{} {}", (whole[:0], whole[:, :0])),
                tf.strings.format("nothing", ()),
            ]
        ),
    )


@graph_case
def decode_text(g):
    """Base64 both ways, CSV with quotes, defaults and chosen columns, padded bytes as numbers, and rare numerals."""
    blobs = g.given("blobs", np.array([g.ints([size], 1, 255, "uint8").tobytes() for size in [*range(9), 50]]))
    records = g.given(
        "records",
        np.array(
            [[b'1,2.5,"a,""b""",9000000000,x', b"+7, -1e3 ,plain,,"], [b'NA,,"",3,"y\nz"', b'\n"4",0x10,NA,-5,w']]
        ),
    )
    plain = g.given("plain", np.array([b'a"b;1;2', b";0.25;"]))
    numerals = g.given("numerals", np.array([b"+1", b" .5 ", b"1e-400", b"0x1.8p1", b"1e400", b"-Infinity"]))
    defaults = [[-1], np.float32(0.5), ["none"], np.int64([42]), "?"]
    encoded = [tf.io.encode_base64(blobs, pad) for pad in (False, True)]
    fetch_all(
        g,
        encoded=encoded,
        decoded=[tf.io.decode_base64(each) for each in encoded],
        columns=tf.io.decode_csv(records, defaults, na_value="NA"),
        chosen=tf.io.decode_csv(records, [np.float64([3]), "?"], select_cols=[1, 4]),
        unquoted=tf.io.decode_csv(plain, ["-", tf.zeros([0]), 8], field_delim=";", use_quote_delim=False),
        padded=[
            tf.io.decode_raw(blobs, dtype, little, fixed_length=8)
            for dtype, little in ((tf.uint8, True), (tf.int32, True), (tf.int16, False))
        ],
        numerals=tf.clip_by_value(tf.strings.to_number(numerals), -9, 9),
    )


@graph_case
def unicode_case(g):
    """Lower and upper case in many scripts, with final sigmas, capitals of several letters and broken UTF-8."""
    known = ["ΟΔΟΣ ΑΣ'Α Σ ΑΣ\u0301.", "İstanbul", "aΣ\u1734a", "Straße ǅ ŉ ᾷ ﬃ"]
    lines = g.given("lines", *[np.array([*random_lines(g, n), *map(str.encode, known)]) for n in (40, 9)])
    fetch_all(g, lower=tf.strings.lower(lines, "utf-8"), upper=tf.strings.upper(lines, "utf-8"))


@graph_case
def unicode_encodings(g):
    """Decoding, encoding and transcoding with each encoding and each way to treat errors, and the scripts."""
    lines = g.given("lines", random_lines(g, 8).reshape(2, 4), random_lines(g, 6).reshape(2, 3))
    marked = [
        (mark + "a😀é").encode(f"utf-{bits}-{order}")
        for bits in (16, 32)
        for order in ("le", "be")
        for mark in ("", "\ufeff")
    ]
    wide = g.given(
        "wide", np.array([text + b"\xd8\x01" for text in marked] + [b"\xfe\xff", b"\xd8\x01\x07", random_line(g)])
    )
    codes = g.given(
        "codes", np.int32([*g.ints([20], 0, 0x1FFFF), -1, 0xD800, 0xFDD0, 0xFFFE, 0x110000, 0x1FBF0, 0x1FAE0])
    )
    splits = g.given("splits", np.int32([0, 5, 5, 19, 27]))
    policies = (
        dict(),
        dict(errors="ignore", replace_control_characters=True),
        dict(replacement_char=0x1F600, replace_control_characters=True),
    )
    for index, policy in enumerate(policies):
        written = ("UTF-8", "UTF-16-BE", "UTF-32-BE")[index]
        encoding_policy = {key: value for key, value in policy.items() if key != "replace_control_characters"}
        parts = dict(
            decoded=ops.UnicodeDecodeWithOffsets(input=lines, input_encoding="UTF-8", **policy),
            transcoded=ops.UnicodeTranscode(input=lines, input_encoding="utf8", output_encoding=written, **policy),
            encoded=ops.UnicodeEncode(
                input_values=codes, input_splits=splits, output_encoding=written, **encoding_policy
            ),
        )
        fetch_all(g, **{f"{name}{index}": part for name, part in parts.items()})
    for encoding in ("UTF-16", "UTF-16-BE", "UTF-16LE", "UTF-32", "UTF-32-BE", "utf_32le", "ISO-8859-1", "US-ASCII"):
        fetch_all(g, **{encoding: ops.UnicodeDecodeWithOffsets(input=wide, input_encoding=encoding)})
    valid = tf.strings.unicode_transcode(lines, "UTF-8", "UTF-8")
    fetch_all(
        g,
        strict=ops.UnicodeDecode(input=valid, input_encoding="UTF-8", errors="strict", Tsplits=tf.int32),
        scripts=tf.strings.unicode_script(codes),
    )


@graph_case
def numbers_as_text_edges(g):
    """Numbers that rounding twice would change, the largest uint64, %#g, the sign of NaN, and an empty constant."""
    halfway = g.given("halfway", np.array([b"1.00000005960464477539062501", b"0x1.000001000000001p0", b"2"]))
    large = g.given("large", np.array([b"18446744073709551615", b"9223372036854775808", b"7"]))
    x = g.given("x", np.float32([0, 1.5, -1e-7, 99.96, 123456, 1e20, np.inf, np.nan, -np.nan]))
    g.out(
        bits=tf.bitcast(tf.strings.to_number(halfway), tf.int32),
        unsigned=tf.strings.to_number(large, tf.uint64),
        pointed=[digest(tf.strings.as_string(x, digits, shortest=True, fill="#")) for digits in (-1, 0, 1, 3)],
        summary=digest(tf.strings.format("{}", x)),
        empty=tf.shape(tf.concat([tf.zeros([3, 0], tf.string), large[:, None]], 1), tf.int64),
    )


if __name__ == "__main__":
    main(__doc__)
