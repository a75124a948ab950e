#pragma once

#include <string>
#include <vector>

#include "frontends/importer.h"
#include "frontends/tensorflow/cut/body.h"
#include "frontends/tensorflow/translate/variable.h"
#include "ops/expr.h"

namespace thaw::tf {

/// Why a tensor cannot be computed. It is no error until an output turns out to need the tensor.
struct Obstacle {
  /// Empty where it only joins other obstacles.
  std::string node;
  std::string op;
  /// Empty where the op is not supported at all.
  std::string reason;
  std::vector<const Obstacle*> causes;
  ErrorKind kind = ErrorKind::BadModel;
  /// How many outputs the node has, and whether any is a handle or a variant, which cannot be fed.
  size_t outputs = 1;
  bool gives_handle = false;

  static Obstacle of(std::string node, std::string op, const Error& error) {
    return {std::move(node), std::move(op), error.what(), {}, error.kind()};
  }
};

/// One error for all that stands behind an obstacle: the first fault, and every unsupported op.
frontends::Untranslatable explain(const Obstacle& obstacle);

/// What a TensorFlow tensor became. Exactly one pointer is set.
struct Binding {
  Value* value = nullptr;
  Variable* variable = nullptr;
  const Obstacle* obstacle = nullptr;
  /// Where it comes from in the Trace, if one is kept.
  std::optional<frontends::TracedOutput> origin;
};

using Bindings = std::vector<Binding>;

/// A node's outputs, from whatever a translator has at hand.
struct Results {
  Results() = default;
  Results(ops::Expr value) : bindings{{value.value()}} {}
  Results(const ops::Exprs& values) {
    for (const ops::Expr& value : values) bindings.push_back({value.value()});
  }
  Results(Bindings bindings) : bindings(std::move(bindings)) {}

  Bindings bindings;
};

}  // namespace thaw::tf
