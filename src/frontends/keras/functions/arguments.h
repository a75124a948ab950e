#pragma once

// A function comes as a TFOpLambda ("tf.math.add"), as an op of TensorFlow ("tf.raw_ops.AddV2") or as an operation of
// Keras 3 ("keras.ops.Add"). One translator serves all three, by asking for each argument under all its names.

#include "frontends/keras/layers/common.h"

namespace thaw::keras {

/// Each list has spaces between its names, and lacks their common prefix.
struct FunctionNames {
  std::string_view tensorflow;
  std::string_view raw;
  std::string_view keras;
};

void add_function(Table& table, const FunctionNames& names, const Translator& translator);

inline bool is_raw(const Context& c) { return c.layer().op.starts_with("tf.raw_ops."); }

Expr first_tensor(Context& c);
/// The same, as floats if it is not.
Expr first_real(Context& c);
/// The tensors of a list that is the first argument. An op of TensorFlow has them side by side, before `others`.
Exprs first_list(Context& c, size_t others = 0);
/// Of one dtype. A constant takes that of the tensor beside it, unless only the constant has fractions.
Exprs promoted(const Context& c, const std::vector<const Json*>& values);
/// An argument that holds integers, which may be computed, as int64. Null stands for -1.
Expr integers(const Context& c, const Json& value);
std::optional<DType> dtype_argument(Context& c, size_t position, Context::Keys keys);

}  // namespace thaw::keras
