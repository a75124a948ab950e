#pragma once

#include "frontends/keras/layers/common.h"

namespace thaw::keras {

/// Numbers the tokens of a lookup layer: first the mask token, then the slots for unknown tokens, then the known ones.
class Vocabulary {
 public:
  struct Specials {
    DType dtype;
    /// Each may be null.
    Json mask_token;
    Json unknown_token;
    int64_t unknown_slots = 1;
  };

  /// From the config, or else from the file's assets.
  Vocabulary(Context& c, Specials specials);

  /// "int", "one_hot", "multi_hot", "count" or "tf_idf".
  const std::string& mode() const { return mode_; }
  /// An id that is counted nowhere.
  int64_t padding_id() const { return mode_ == "int" ? 0 : depth_; }
  Expr ids_of(Expr tokens) const;
  Expr tokens_of(Expr ids) const;
  /// In the layer's output mode.
  Expr encode(Expr ids) const;

 private:
  bool has_mask_slot() const { return !specials_.mask_token.is_null() && mode_ == "int"; }
  int64_t first_known() const { return (has_mask_slot() ? 1 : 0) + specials_.unknown_slots; }
  Expr constant(const Json& tokens) const;
  Json listed_tokens() const;
  Expr inverse_frequencies() const;

  Context& c_;
  Specials specials_;
  std::string mode_;
  Json known_;
  bool was_listed_with_specials_ = false;
  int64_t depth_ = 0;
};

/// The layer's `output_mode`, by its present name.
std::string output_mode(Context& c, const std::string& otherwise);
/// Ids below `depth` as they are, one-hot, multi-hot or counted.
Expr encode_categories(Context& c, Expr ids, const std::string& mode, int64_t depth, DType dtype);
/// The int64 bucket of each string or integer, by FarmHash, or by SipHash where there is a salt.
Expr hash_bucket(Expr x, int64_t buckets, const Json& salt);

}  // namespace thaw::keras
