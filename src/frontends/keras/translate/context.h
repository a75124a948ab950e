#pragma once

#include <initializer_list>
#include <set>

#include "frontends/keras/translate/translation.h"

namespace thaw::keras {

/// What a translator returns.
struct Results {
  Results(Expr value) : signals{{value}} {}
  Results(Signal signal) : signals{signal} {}
  Results(Signals signals) : signals(std::move(signals)) {}
  Results(const Exprs& values) {
    for (const Expr& value : values) signals.push_back({value});
  }

  Signals signals;
};

/// One call of a layer, as its translator sees it. It notes what the translator asks for, since whatever else the file
/// sets may change the result.
class Context {
 public:
  using Keys = std::initializer_list<std::string_view>;

  Context(Translation& translation, const Layer& layer, const Arguments& arguments, Signals tensors, bool is_training);

  Translation& translation() const { return translation_; }
  const Layer& layer() const { return layer_; }
  const Version& version() const { return translation_.source().version; }
  bool is_from_theano() const { return translation_.source().is_from_theano; }
  /// The model calls it with training=True, even to predict.
  bool is_training() const { return is_training_; }
  /// What it computes in. That is float32 also under a policy of 16 bits.
  DType dtype() const { return dtype_; }

  // The arguments of the call, and the config. What is absent is null.
  /// By any of its names, among the keywords and then in the config.
  const Json& option(Keys keys);
  const Json& option(std::string_view key) { return option(Keys{key}); }
  /// The same for one that may also be given by position.
  const Json& argument(size_t position, Keys keys);
  size_t positional_count() const { return arguments_.positional.items.size(); }
  bool flag(std::string_view key, bool otherwise) { return option(key).as_bool(otherwise); }
  int64_t integer(std::string_view key, std::optional<int64_t> otherwise = std::nullopt);
  /// One that must be at least 1.
  int64_t count(std::string_view key, std::optional<int64_t> otherwise = std::nullopt);
  double real(std::string_view key, std::optional<double> otherwise = std::nullopt);
  std::string word(std::string_view key, std::optional<std::string> otherwise = std::nullopt);
  /// A positive number for each of so many axes, or one for all.
  Ints sizes(std::string_view key, int64_t axes, std::optional<int64_t> otherwise = std::nullopt);
  void ignore(Keys keys);
  void ignore_all_options() { ignores_options_ = true; }

  // Tensors.
  /// An argument that is a tensor, a number, or nested lists of those. Numbers take the `preferred` dtype if they can.
  Expr tensor(const Json& value, std::optional<DType> preferred = std::nullopt) const;
  /// The same, with its mask, and as dtype() if it is a float and the layer is no function.
  Signal signal(const Json& value) const;
  /// All that are in a list or a dictionary.
  Signals signals(const Json& value) const;
  /// Those of the first argument. A `mask` argument takes the place of their own masks.
  Signals inputs();
  /// The only one.
  Signal masked_input();
  Expr input() { return masked_input().value; }
  /// The same as dtype(), whatever it was.
  Expr real_input() { return cast(input(), dtype_); }
  Expr constant(Tensor value) const { return translation_.constant(std::move(value)); }

  // Weights.
  /// The next one, as dtype(). It must have this shape, in which -1 is any size.
  Expr weight(const PartialShape& shape = std::nullopt);
  size_t weights_left() const { return layer_.weights.size() - next_weight_; }
  void ignore_other_weights() { next_weight_ = layer_.weights.size(); }

  // Layers inside this one.
  /// Refuses a layer that has no such part.
  const Layer& part(std::string_view role) const;
  /// Calls a part.
  Signals apply(const Layer& part, const Signals& inputs) const;
  /// Lets `action` read the config and the weights of a part.
  void within(const Layer& part, const std::function<void(Context&)>& action) const;

  /// Refuses a setting or a weight that was not asked for.
  void check_leftovers() const;

 private:
  const Json& needed(std::string_view key);

  Translation& translation_;
  const Layer& layer_;
  const Arguments& arguments_;
  Signals tensors_;
  bool is_training_;
  DType dtype_ = DType::Float32;
  std::set<std::string, std::less<>> asked_;
  std::set<size_t> asked_positions_;
  bool ignores_options_ = false;
  size_t next_weight_ = 0;
};

/// Refuses a tensor whose rank is not known when the model is loaded.
int64_t known_rank(Expr x);
/// The same for the size of an axis.
int64_t known_size(Expr x, int64_t axis);

}  // namespace thaw::keras
