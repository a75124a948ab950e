// The ops of tf.strings, and those of tf.io that decode text.
#include "ops/strings.h"

#include "frontends/tensorflow/translate/rows.h"
#include "media/decode_ops.h"
#include "ops/base64.h"
#include "ops/csv.h"
#include "ops/formatting.h"
#include "ops/hashes.h"
#include "ops/regex.h"
#include "ops/substrings.h"
#include "text/unicode/case.h"
#include "text/unicode/encodings.h"

namespace thaw::tf {
namespace {

using ops::EditStrings;
using ops::emit;
using ops::emit_all;
using ops::HashStrings;
using ops::MeasureStrings;
using enum ops::Binary::Kind;

Expr string_constant(const Context& c, const std::string& text) { return c.constant(scalar_tensor(text)); }

Results change_case(Context& c) {
  const bool to_upper = c.op() == "StringUpper";
  if (c.attrs().choice<bool>("encoding", {"", "utf-8"}, "")) return emit(unicode::ChangeCase{to_upper}, {c.input(0)});
  return emit(EditStrings{to_upper ? EditStrings::Kind::Upper : EditStrings::Kind::Lower}, {c.input(0)});
}

bool counts_characters(const Context& c) { return c.attrs().choice<bool>("unit", {"BYTE", "UTF8_CHAR"}, "BYTE"); }

Results length(Context& c) {
  const MeasureStrings op{counts_characters(c) ? MeasureStrings::Kind::Characters : MeasureStrings::Kind::Length};
  return cast(emit(op, {c.input(0)}), DType::Int32);
}

Results to_number(Context& c) {
  const DType dtype = c.attrs().dtype("out_type", DType::Float32);
  const Expr number = emit(MeasureStrings::parsing(dtype), {c.input(0)});
  if (!is_float(dtype))
    check(binary(Equal, cast(cast(number, dtype), number.dtype()), number), "a number is too large for its type");
  return cast(number, dtype);
}

Results as_string(Context& c) {
  const Attrs& attrs = c.attrs();
  const std::string fill = attrs.string("fill", "");
  require(fill.size() <= 1 && fill.find_first_not_of(" +-0#") == std::string::npos, "the fill '{}' is not valid", fill);
  ops::AsString op{attrs.integer("width", -1), attrs.integer("precision", -1), 'f', fill[0]};
  if (attrs.flag("scientific", false)) op.notation = 'e';
  if (attrs.flag("shortest", false)) op.notation = 'g';
  return emit(op, {c.input(0)});
}

Results fill_template(Context& c) {
  const std::string pattern = c.attrs().string("template", "%s");
  const std::string placeholder = c.attrs().string("placeholder", "%s");
  const ops::Summarize summarize{c.attrs().integer("summarize", 3)};
  require(!placeholder.empty(), "the placeholder is empty");
  size_t end = pattern.find(placeholder);
  Expr result = string_constant(c, pattern.substr(0, end));
  size_t input = 0;
  while (end != std::string::npos) {
    const size_t start = end + placeholder.size();
    end = pattern.find(placeholder, start);
    result = result + emit(summarize, {c.input(input++)}) + string_constant(c, pattern.substr(start, end - start));
  }
  require(input == c.input_count(), "the template has {} placeholders for {} inputs", input, c.input_count());
  return result;
}

Results hash_bucket(const Context& c, const Op& hasher) {
  const Expr hash = emit(hasher, {c.input(0)});
  return cast(binary(Mod, hash, cast(hash.integer(c.attrs().wide_integer("num_buckets")), hash.dtype())), DType::Int64);
}

Results keyed_hash_bucket(Context& c) {
  const Ints key = c.attrs().ints("key");
  require(key.size() == 2, "the key must be two numbers, not {}", key.size());
  return hash_bucket(
      c, HashStrings{HashStrings::Kind::Sip, {static_cast<std::uint64_t>(key[0]), static_cast<std::uint64_t>(key[1])}});
}

Results fingerprint(Context& c) {
  check(binary(Equal, c.input(1), string_constant(c, "farmhash64")), "the method must be farmhash64");
  return emit(ops::FingerprintRows{}, {c.input(0)});
}

Results join_strings(Context& c) {
  const Expr separator = string_constant(c, c.attrs().string("separator", ""));
  Expr joined = c.input(0);
  for (size_t i = 1; i < c.input_count(); ++i) joined = joined + separator + c.input(i);
  return joined;
}

Results ngrams(Context& c) {
  const Attrs& attrs = c.attrs();
  return emit_all(
      ops::NGrams{attrs.ints("ngram_widths"), attrs.string("separator"), attrs.string("left_pad"),
                  attrs.string("right_pad"), attrs.integer("pad_width"), attrs.flag("preserve_short_sequences")},
      c.inputs(0, 2));
}

/// The static ops have as attributes what the others have as inputs.
Expr regex_argument(const Context& c, std::string_view name, size_t input) {
  return c.op().starts_with("Static") ? string_constant(c, c.attrs().string(name)) : c.input(input);
}

Results full_match(Context& c) {
  const Expr pattern = regex_argument(c, "pattern", 1);
  return emit(ops::MatchWhole{ops::Compiled<ops::Regex>(pattern.constant())}, {c.input(0), pattern});
}

Results replace_matches(Context& c) {
  const Expr pattern = regex_argument(c, "pattern", 1);
  const ops::ReplaceMatches op{ops::Compiled<ops::Regex>(pattern.constant()), c.attrs().flag("replace_global", true)};
  return emit(op, {c.input(0), pattern, regex_argument(c, "rewrite", 2)});
}

unicode::Encoding encoding(const Context& c, std::string_view attribute) {
  return unicode::encoding_named(c.attrs().string(attribute));
}

unicode::ErrorPolicy error_policy(const Context& c) {
  const Attrs& attrs = c.attrs();
  return {attrs.choice<unicode::ErrorPolicy::Action>("errors", {"strict", "replace", "ignore"}, "replace"),
          static_cast<unicode::CodePoint>(attrs.integer("replacement_char", unicode::kReplacement)),
          c.op() != "UnicodeEncode" && attrs.flag("replace_control_characters", false)};
}

Results decode_unicode(Context& c) {
  Exprs results = emit_all(unicode::Decode{encoding(c, "input_encoding"), error_policy(c)}, c.inputs(0, 1));
  results[0] = cast(results[0], c.attrs().dtype("Tsplits", DType::Int64));
  if (c.op() == "UnicodeDecode") results.pop_back();
  return results;
}

Results transcode(Context& c) {
  return emit(unicode::Transcode{encoding(c, "input_encoding"), encoding(c, "output_encoding"), error_policy(c)},
              {c.input(0)});
}

Results decode_csv(Context& c) {
  const Attrs& attrs = c.attrs();
  const std::string delimiter = attrs.string("field_delim", ",");
  require(delimiter.size() == 1, "the delimiter must be one byte, not '{}'", delimiter);
  return emit_all(ops::DecodeCsv{delimiter[0], attrs.flag("use_quote_delim", true), attrs.string("na_value", ""),
                                 attrs.ints("select_cols")},
                  c.inputs());
}

Results decode_padded(Context& c) {
  const media::DecodeRaw decode{c.attrs().dtype("out_type"), !c.attrs().flag("little_endian", true)};
  const Expr numbers = emit(decode, {emit(ops::ResizeStrings{}, c.inputs(0, 2))});
  const Expr bytes = reshape(cast(c.input(1), DType::Int64), {1});
  const Expr width = binary(FloorDiv, bytes, static_cast<double>(element_size(decode.dtype)));
  return reshape(numbers, concat({shape_of(c.input(0)), width}, 0));
}

}  // namespace

void add_string_ops(Table& table) {
  table.add("StringLower StringUpper", change_case);
  table.add_same("StringStrip", EditStrings{EditStrings::Kind::Strip}, 1);
  table.add("StringLength", length);
  table.add("Substr", [](Context& c) { return emit(ops::Substring{counts_characters(c)}, c.inputs(0, 3)); });
  table.add("RegexFullMatch StaticRegexFullMatch", full_match);
  table.add("RegexReplace StaticRegexReplace", replace_matches);

  table.add("StringJoin", join_strings);
  table.add("ReduceJoin", [](Context& c) {
    return emit(ops::JoinAxes{c.attrs().string("separator", ""), c.attrs().flag("keep_dims", false)}, c.inputs(0, 2));
  });
  table.add("UnsortedSegmentJoin", [](Context& c) {
    // With no segments the result is empty, and its kernel does not run.
    check(binary(Less, wide(c.input(1)), wide(c.input(2))), "a segment id is not below the number of segments");
    return emit(ops::JoinSegments{c.attrs().string("separator", "")}, c.inputs(0, 3));
  });
  table.add("StringSplit", [](Context& c) {
    return emit_all(ops::SplitStrings{true, !c.attrs().flag("skip_empty", true)}, c.inputs(0, 2));
  });
  table.add("StringSplitV2", [](Context& c) {
    return emit_all(ops::SplitStrings{.most_splits = c.attrs().integer("maxsplit", -1)}, c.inputs(0, 2));
  });
  table.add("StringNGrams", ngrams);

  table.add("StringToHashBucket", [](Context& c) { return hash_bucket(c, HashStrings{HashStrings::Kind::Murmur}); });
  table.add("StringToHashBucketFast",
            [](Context& c) { return hash_bucket(c, MeasureStrings{MeasureStrings::Kind::Fingerprint}); });
  table.add("StringToHashBucketStrong", keyed_hash_bucket);
  table.add("Fingerprint", fingerprint);

  table.add("UnicodeDecode UnicodeDecodeWithOffsets", decode_unicode);
  table.add("UnicodeEncode", [](Context& c) {
    return emit(unicode::Encode{encoding(c, "output_encoding"), error_policy(c)}, c.inputs(0, 2));
  });
  table.add("UnicodeTranscode", transcode);
  table.add_same("UnicodeScript", unicode::Script{}, 1);

  table.add("AsString", as_string);
  table.add("StringFormat", fill_template);
  table.add("StringToNumber", to_number);
  table.add("EncodeBase64",
            [](Context& c) { return emit(ops::EncodeBase64{c.attrs().flag("pad", false)}, {c.input(0)}); });
  table.add_same("DecodeBase64", ops::DecodeBase64{}, 1);
  table.add("DecodeCSV", decode_csv);
  table.add("DecodePaddedRaw", decode_padded);
}

}  // namespace thaw::tf
