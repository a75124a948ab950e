// Text, lookups, hashing and bins.
#include <numeric>

#include "frontends/keras/layers/vocabulary.h"
#include "frontends/rows.h"
#include "ops/control.h"
#include "ops/regex.h"
#include "ops/search.h"
#include "ops/strings.h"

namespace thaw::keras {
namespace {

/// What a layer gives ids or counts in. It may be an integer type.
DType stated_dtype(const Context& c, DType otherwise) {
  const DType dtype = dtype_named(c.layer().config["dtype"]).value_or(otherwise);
  return is_half(dtype) ? DType::Float32 : dtype;
}

Expr lookup(Context& c, DType dtype, const Json& usual_unknown) {
  c.ignore({"vocabulary_dtype"});
  const Json& unknown = c.option({"oov_token", "oov_value"});
  const Vocabulary vocabulary(c, {dtype, c.option({"mask_token", "mask_value"}),
                                  unknown.is_null() ? usual_unknown : unknown, c.integer("num_oov_indices", 1)});
  return c.flag("invert", false) ? vocabulary.tokens_of(c.input()) : vocabulary.encode(vocabulary.ids_of(c.input()));
}

WeightCount lookup_weights(const Json& config) { return {0, config["output_mode"].is("tf_idf") ? 1 : 0}; }

/// Empty for none.
std::string builtin_choice(Context& c, std::string_view key, std::initializer_list<std::string_view> choices) {
  const Json& value = c.option(key);
  require(value.is_null() || std::ranges::any_of(choices, [&](std::string_view choice) { return value.is(choice); }),
          ErrorKind::Unsupported,
          "its '{}' is a custom function, whose code is not in the file. Feed its result as an input, or register a "
          "custom op for the layer.",
          key);
  return value.text;
}

Expr replace_all(Expr text, const std::string& pattern, const std::string& rewrite) {
  const Tensor source = scalar_tensor(pattern);
  return emit(ops::ReplaceMatches{ops::Compiled<ops::Regex>(&source)},
              {text, text.with(source), text.with(scalar_tensor(rewrite))});
}

Expr standardized(Context& c, Expr text) {
  const std::string steps =
      builtin_choice(c, "standardize", {"lower", "strip_punctuation", "lower_and_strip_punctuation"});
  if (steps.starts_with("lower")) text = emit(ops::EditStrings{ops::EditStrings::Kind::Lower}, {text});
  return steps.ends_with("punctuation") ? replace_all(text, "[[:punct:]]", "") : text;
}

/// The tokens of all lines, and where each line's begin and end.
struct Tokens {
  Expr values;
  Expr offsets;
};

Tokens split_lines(Expr lines, bool by_character) {
  // No character has this byte.
  const std::string separator = by_character ? "\xFF" : "";
  if (by_character) {
    const Expr stray = replace_all(lines, "(?s).", "");
    emit_all(ops::Assert{"the text is not UTF-8"}, {binary(Equal, stray, lines.with(scalar_tensor(std::string())))});
    lines = replace_all(lines, "(?s).", "\\0" + separator);
  }
  const Exprs pieces = emit_all(ops::SplitStrings{.keeps_empty = false}, {lines, lines.with(scalar_tensor(separator))});
  const Expr rows = gather(pieces[0], lines.integer(0), 1);
  return {pieces[1], cast(emit(ops::SearchSorted{}, {rows, range_to(size_of(lines) + 1)}), DType::Int64)};
}

Tokens with_ngrams(Context& c, Tokens tokens) {
  const Json& widths = c.option("ngrams");
  if (widths.is_null()) return tokens;
  constexpr int64_t kWidest = 1000;
  ops::NGrams op{widths.is_list() ? widths.as_ints() : iota(std::min(c.count("ngrams"), kWidest) + 1), " "};
  if (!widths.is_list()) op.widths.erase(op.widths.begin());
  const Exprs grams = emit_all(op, {tokens.values, tokens.offsets});
  return {grams[0], grams[1]};
}

Results text_vectorization(Context& c) {
  const Vocabulary vocabulary(c, {DType::String, Json::of_string(""), Json::of_string("[UNK]")});
  const std::string split = builtin_choice(c, "split", {"whitespace", "character"});
  Expr text = standardized(c, c.input());
  if (!split.empty() && known_rank(text) > 1) text = squeeze(text, {-1});
  // Text that is not split has its tokens along its last axis.
  const Expr leading = split.empty() ? slice(shape_of(text), 0, -1) : shape_of(text);
  const Expr flat = reshape(text, {-1});
  const Tokens tokens = with_ngrams(
      c, split.empty() ? Tokens{flat, range_to(reduce(Reduction::Prod, leading, {0}) + 1) * dim_of(text, -1)}
                       : split_lines(flat, split == "character"));
  const frontends::Rows rows{tokens.offsets};
  const bool has_length = !c.option("output_sequence_length").is_null() && vocabulary.mode() == "int";
  const Expr width = has_length ? text.integer(c.count("output_sequence_length")) : rows.longest();
  const Expr ids = rows.padded(vocabulary.ids_of(tokens.values), width, text.integer(vocabulary.padding_id()));
  return vocabulary.encode(reshape(ids, concat({leading, expand_dims(width, 0)}, 0)));
}

Results hashing(Context& c) {
  const Expr x = c.input();
  const int64_t bins = c.count("num_bins");
  const Json& masked = c.option("mask_value");
  const bool has_mask = !masked.is_null() && bins > 1;
  Expr ids = hash_bucket(x, has_mask ? bins - 1 : bins, c.option("salt"));
  if (has_mask) ids = select(binary(Equal, x, c.tensor(masked, x.dtype())), 0, ids + 1);
  return encode_categories(c, ids, output_mode(c, "int"), bins, stated_dtype(c, DType::Int64));
}

Results hashed_crossing(Context& c) {
  const int64_t bins = c.count("num_bins");
  Expr hash = c.constant(scalar_tensor(std::uint64_t{0xDECAFCAFFE}));
  for (const Signal& input : c.inputs())
    hash = frontends::combined_fingerprint(hash, frontends::fingerprint(input.value));
  const Expr ids = cast(binary(Mod, hash, static_cast<double>(bins)), DType::Int64);
  return encode_categories(c, ids, output_mode(c, "int"), bins, stated_dtype(c, DType::Int64));
}

/// An `.h5` file of Keras 2 has only what adapt() gathered: sorted values, and how much of the data each stands for.
Tensor quantiles(const Tensor& summary, int64_t bins) {
  const int64_t count = summary.shape()[1];
  const Tensor wide = converted(summary, DType::Float64);
  const std::span<const double> values = wide.values<double>().first(count);
  require(count > 0, "it was never adapted");
  const double step = 1 / static_cast<double>(bins);
  if (static_cast<double>(count) * step < 1) return vector_tensor(std::vector(values.begin(), values.end() - 1));
  std::vector<float> shares(count);
  std::partial_sum(values.data() + count, values.data() + 2 * count, shares.begin());
  std::ranges::transform(shares, shares.begin(), [total = shares.back()](float sum) { return sum / total; });
  std::vector<double> boundaries;
  for (int64_t i = 0, above = 0; i + 1 < static_cast<int64_t>(std::ceil(1 / step)); ++i) {
    const double share = step + static_cast<double>(i) * step;
    while (above + 1 < count && shares[above] <= share) ++above;
    const int64_t below = std::max<int64_t>(above - 1, 0);
    const double part = above == below ? 0 : (share - shares[below]) / (double{shares[above]} - shares[below]);
    boundaries.push_back(std::lerp(values[below], values[above], std::min(part, 1.0)));
  }
  return vector_tensor(boundaries);
}

Results discretization(Context& c) {
  c.ignore({"num_bins", "epsilon"});
  const Json& listed = c.option({"bin_boundaries", "bins"});
  const Expr given = listed.is_list() ? c.tensor(listed, DType::Float32)
                                      : c.constant(quantiles(*c.weight(Shape{2, -1}).constant(), c.count("num_bins")));
  c.ignore_other_weights();
  const Expr x = c.input();
  const DType dtype = x.dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
  const Expr boundaries = cast(cast(given, DType::Float32), dtype);
  const Expr ids = emit(ops::SearchSorted{true}, {boundaries, cast(x, dtype)});
  const std::string mode = output_mode(c, "int");
  const bool is_narrow = mode == "int" && c.version().is_since(3, 12);
  return encode_categories(c, ids, mode, known_size(boundaries, 0) + 1,
                           is_narrow ? DType::Int32 : stated_dtype(c, DType::Int64));
}

WeightCount discretization_weights(const Json& config) { return {0, config["num_bins"].is_null() ? 0 : 1}; }

Results category_encoding(Context& c) {
  const int64_t depth = c.option({"num_tokens", "max_tokens"}).as_integer();
  return encode_categories(c, c.input(), output_mode(c, "multi_hot"), depth, stated_dtype(c, DType::Float32));
}

}  // namespace

void add_category_layers(Table& table) {
  table.begin("Preprocessing");
  table.add("TextVectorization", {text_vectorization, lookup_weights});
  table.add("StringLookup",
            {[](Context& c) { return lookup(c, DType::String, Json::of_string("[UNK]")); }, lookup_weights});
  table.add("IntegerLookup",
            {[](Context& c) { return lookup(c, DType::Int64, Json::of_integer(-1)); }, lookup_weights});
  table.add("Hashing", hashing);
  table.add("HashedCrossing", hashed_crossing);
  table.add("Discretization", {discretization, discretization_weights});
  table.add("CategoryEncoding", category_encoding);
}

}  // namespace thaw::keras
