#include "frontends/keras/layers/vocabulary.h"

#include <charconv>

#include "core/spending.h"
#include "ops/control.h"
#include "ops/formatting.h"
#include "ops/hashes.h"
#include "ops/lookup.h"
#include "ops/segment.h"
#include "ops/strings.h"

namespace thaw::keras {
namespace {

Json tokens_in(std::string_view content, DType dtype) {
  require_room(std::ranges::count(content, '\n') * sizeof(Json));
  Json tokens = Json::of_list({});
  while (!content.empty()) {
    const std::string_view line = content.substr(0, content.find('\n'));
    content.remove_prefix(std::min(line.size() + 1, content.size()));
    int64_t number = 0;
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number);
    require(dtype == DType::String || (error == std::errc() && end == line.data() + line.size()),
            "its vocabulary has '{}' among its integers", line.substr(0, 40));
    tokens.items.push_back(dtype == DType::String ? Json::of_string(std::string(line)) : Json::of_integer(number));
  }
  return tokens;
}

bool is_same_token(const Json& a, const Json& b) {
  return a.kind == b.kind && a.text == b.text && a.integer == b.integer;
}

}  // namespace

Vocabulary::Vocabulary(Context& c, Specials specials)
    : c_(c), specials_(std::move(specials)), mode_(output_mode(c, "int")), known_(listed_tokens()) {
  c.ignore({"has_input_vocabulary", "idf_weights", "oov_method", "salt"});
  const std::string encoding = c.word("encoding", "utf-8");
  require(encoding == "utf-8", ErrorKind::Unsupported, "the encoding '{}' is not supported", encoding);
  require(specials_.unknown_slots >= 0, "'num_oov_indices' cannot be negative");
  std::vector<Json>& tokens = known_.items;
  was_listed_with_specials_ = std::ssize(tokens) >= first_known();
  for (int64_t i = 0; i < first_known() && was_listed_with_specials_; ++i)
    was_listed_with_specials_ =
        is_same_token(tokens[i], i == 0 && has_mask_slot() ? specials_.mask_token : specials_.unknown_token);
  if (was_listed_with_specials_) tokens.erase(tokens.begin(), tokens.begin() + first_known());

  const int64_t size = first_known() + std::ssize(tokens);
  require(c.integer("vocabulary_size", size) == size || c.integer("vocabulary_size") == first_known(),
          "its vocabulary has {} entries, but its config says {}", size, c.option("vocabulary_size"));
  const int64_t most = c.integer("max_tokens", size);
  depth_ = c.flag("pad_to_max_tokens", false) ? most : size;
}

Json Vocabulary::listed_tokens() const {
  const Json& listed = c_.option("vocabulary");
  if (listed.is_list()) return listed;
  const std::optional<std::string> asset = c_.translation().source().asset(c_.layer().folder + "/vocabulary.txt");
  require(asset.has_value(), ErrorKind::Unsupported,
          "its vocabulary is not in the file{}. Feed its result as an input, or save the model as .keras.",
          listed.is_string() ? ", which only names another" : "");
  return tokens_in(*asset, specials_.dtype);
}

Expr Vocabulary::constant(const Json& tokens) const {
  if (tokens.is_list() && tokens.items.empty()) return c_.constant(Tensor(specials_.dtype, {0}));
  const Expr value = c_.tensor(tokens, specials_.dtype);
  require(value.dtype() == specials_.dtype && value.type().has_rank(tokens.is_list() ? 1 : 0), "{} are no tokens of {}",
          tokens, specials_.dtype);
  return value;
}

Expr Vocabulary::ids_of(Expr tokens) const {
  tokens = cast(tokens, specials_.dtype);
  const Tensor keys = *constant(known_).constant();
  const Ints order = ops::ascending_order(keys);
  Tensor sorted = uninitialized(keys.dtype(), keys.shape());
  Ints ids;
  for (const int64_t place : order) {
    copy_elements(keys, place, sorted, std::ssize(ids), 1);
    ids.push_back(first_known() + place);
  }
  const int64_t first_unknown = has_mask_slot() ? 1 : 0;
  const int64_t slots = specials_.unknown_slots;
  ids.push_back(slots == 1 ? first_unknown : -1);
  Expr found = gather(tokens.ints(ids), emit(ops::FindKey{}, {tokens, tokens.with(sorted)}));

  if (!specials_.mask_token.is_null())
    found = select(binary(Equal, tokens, constant(specials_.mask_token)), tokens.integer(padding_id()), found);
  if (slots == 0) {
    emit_all(ops::Assert{"a token is not in the vocabulary, and the layer has num_oov_indices=0"},
             {binary(GreaterEqual, found, 0)});
  }
  if (slots <= 1) return found;
  const bool is_hashed = specials_.dtype == DType::String || c_.option("oov_method").is("farmhash");
  const Expr slot =
      is_hashed ? hash_bucket(tokens, slots, c_.option("salt")) : binary(FloorMod, tokens, tokens.integer(slots));
  return select(binary(Less, found, 0), slot + tokens.integer(first_unknown), found);
}

Expr Vocabulary::tokens_of(Expr ids) const {
  ids = cast(ids, DType::Int64);
  const Expr unknown = expand_dims(constant(specials_.unknown_token), 0);
  const Expr masked = has_mask_slot() ? expand_dims(constant(specials_.mask_token), 0) : unknown;
  const Expr place = ids - ids.integer(first_known());
  const Expr is_known =
      binary(And, binary(GreaterEqual, place, 0), binary(Less, place, ids.integer(std::ssize(known_.items))));
  return gather(concat({unknown, masked, constant(known_)}, 0),
                select(is_known, place + 2, cast(binary(Equal, ids, 0), DType::Int64)));
}

/// The file has them as the layer used them, and the config as they were given.
Expr Vocabulary::inverse_frequencies() const {
  const bool is_stored = c_.weights_left() > 0;
  Expr weights = is_stored ? c_.weight(Shape{-1}) : c_.tensor(c_.option("idf_weights"), c_.dtype());
  c_.ignore_other_weights();
  require(weights.type().has_rank(1), "its idf_weights cannot be {}", weights.type());
  if (known_size(weights, 0) == std::ssize(known_.items) && !was_listed_with_specials_) {
    const Expr mean = reduce(Reduction::Mean, weights, {0});
    weights = concat({broadcast_to(mean, weights.ints({first_known()})), weights}, 0);
  }
  return concat({weights, zeros(weights.ints({depth_ - known_size(weights, 0)}), weights.dtype())}, 0);
}

Expr Vocabulary::encode(Expr ids) const {
  if (mode_ == "tf_idf") return encode_categories(c_, ids, "count", depth_, c_.dtype()) * inverse_frequencies();
  return encode_categories(c_, ids, mode_, depth_,
                           mode_ == "int" || c_.version().is_since(3) ? DType::Int64 : c_.dtype());
}

std::string output_mode(Context& c, const std::string& otherwise) {
  const std::string mode = c.word("output_mode", otherwise);
  return mode == "binary" ? "multi_hot" : mode == "tf-idf" ? "tf_idf" : mode;
}

Expr encode_categories(Context& c, Expr ids, const std::string& mode, int64_t depth, DType dtype) {
  if (mode == "int") return cast(ids, dtype);
  ids = cast(known_rank(ids) == 0 ? expand_dims(ids, 0) : ids, DType::Int64);
  if (mode == "one_hot") {
    const bool drops_last = ids.type().dim(-1) == 1 && (known_rank(ids) > 1 || !c.version().is_since(3));
    return cast(frontends::is_class(drops_last ? squeeze(ids, {-1}) : ids, ids.integer(depth), -1), dtype);
  }
  require(mode == "multi_hot" || mode == "count", ErrorKind::Unsupported, "the output_mode '{}' is not supported",
          mode);
  const Json& given = c.option("count_weights");
  const Expr weights = given.is_null() ? ids.with(Tensor(c.dtype(), {0})) : cast(c.tensor(given), c.dtype());
  if (known_rank(ids) <= 2)
    return cast(emit(ops::Bincount{true, mode == "multi_hot"}, {ids, ids.integer(depth), weights}), dtype);
  const Expr ones = cast(frontends::is_class(ids, ids.integer(depth), -1), c.dtype());
  const Expr weighted = given.is_null() ? ones : ones * expand_dims(weights, -1);
  return cast(reduce(mode == "count" ? Reduction::Sum : Reduction::Max, weighted, {1}), dtype);
}

Expr hash_bucket(Expr x, int64_t buckets, const Json& salt) {
  if (x.dtype() != DType::String) x = emit(ops::AsString{}, {cast(x, DType::Int64)});
  Op hash = ops::MeasureStrings{ops::MeasureStrings::Kind::Fingerprint};
  if (!salt.is_null()) {
    require(!salt.is_list() || salt.items.size() == 2, "'salt' cannot be {}", salt);
    const auto half = [&](size_t i) {
      return static_cast<std::uint64_t>((salt.is_list() ? salt.items[i] : salt).as_wide_integer());
    };
    hash = ops::HashStrings{ops::HashStrings::Kind::Sip, {half(0), half(1)}};
  }
  return cast(binary(Mod, emit(hash, {x}), cast(x.integer(buckets), DType::UInt64)), DType::Int64);
}

}  // namespace thaw::keras
