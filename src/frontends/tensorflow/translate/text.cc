// Strings of bytes.
#include "frontends/tensorflow/translate/rows.h"
#include "ops/lookup.h"
#include "ops/strings.h"

namespace thaw::tf {
namespace {

using ops::EditStrings;
using ops::MeasureStrings;
using enum ops::Binary::Kind;

Results change_case(Context& c) {
  require(c.attrs().string("encoding", "").empty(), "only ASCII letters can change their case");
  return emit(EditStrings{c.op() == "StringLower" ? EditStrings::Kind::Lower : EditStrings::Kind::Upper}, {c.input(0)});
}

Results length(Context& c) {
  require(c.attrs().string("unit", "BYTE") == "BYTE", "only bytes can be counted");
  return cast(emit(MeasureStrings{MeasureStrings::Kind::Length}, {c.input(0)}), DType::Int32);
}

Results to_number(Context& c) {
  const DType dtype = c.attrs().dtype("out_type", DType::Float32);
  const Expr number =
      emit(MeasureStrings{is_float(dtype) ? MeasureStrings::Kind::Real : MeasureStrings::Kind::Integer}, {c.input(0)});
  if (!is_float(dtype))
    check(binary(Equal, cast(cast(number, dtype), number.dtype()), number), "a number is too large for its type");
  return cast(number, dtype);
}

Results hash_bucket(Context& c) {
  const Expr hash = emit(MeasureStrings{MeasureStrings::Kind::Fingerprint}, {c.input(0)});
  return cast(binary(Mod, hash, cast(hash.integer(c.attrs().wide_integer("num_buckets")), hash.dtype())), DType::Int64);
}

Results join_strings(Context& c) {
  const Expr separator = c.constant(scalar_tensor(c.attrs().string("separator", "")));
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

Results as_string(Context& c) {
  const Attrs& attrs = c.attrs();
  const std::string fill = attrs.string("fill", "");
  ops::AsString op{attrs.integer("width", -1), attrs.integer("precision", -1), 'f', fill == "0"};
  if (attrs.flag("scientific", false)) op.notation = 'e';
  if (attrs.flag("shortest", false)) op.notation = 'g';
  if (c.input(0).dtype() == DType::String && op.width <= 0) return c.input(0);
  require(fill.empty() || fill == "0", ErrorKind::Unsupported, "the fill '{}' is not supported", fill);
  return emit(op, {c.input(0)});
}

}  // namespace

void add_text_ops(Table& table) {
  table.add("StringLower StringUpper", change_case);
  table.add_same("StringStrip", EditStrings{EditStrings::Kind::Strip}, 1);
  table.add("StaticRegexReplace", [](Context& c) {
    return emit(ops::ReplaceMatches(c.attrs().string("pattern"), c.attrs().string("rewrite"),
                                    c.attrs().flag("replace_global", true)),
                {c.input(0)});
  });
  table.add("StringLength", length);
  table.add("StringToNumber", to_number);
  table.add("StringToHashBucketFast", hash_bucket);
  table.add("StringJoin", join_strings);
  table.add("StringSplit", [](Context& c) {
    return emit_all(ops::SplitStrings{true, !c.attrs().flag("skip_empty", true)}, c.inputs(0, 2));
  });
  table.add("StringSplitV2", [](Context& c) {
    return emit_all(ops::SplitStrings{.most_splits = c.attrs().integer("maxsplit", -1)}, c.inputs(0, 2));
  });
  table.add("StringNGrams", ngrams);
  table.add("AsString", as_string);
}

}  // namespace thaw::tf
