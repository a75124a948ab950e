#pragma once

#include <string>
#include <vector>

#include "frontends/tensorflow/cut/body.h"
#include "frontends/tensorflow/import.h"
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
};

/// One error for all that stands behind an obstacle: the first fault, and every unsupported op.
Untranslatable explain(const Obstacle& obstacle);

/// What a TensorFlow tensor became. Exactly one pointer is set.
struct Symbol {
  Value* value = nullptr;
  Variable* variable = nullptr;
  const Obstacle* obstacle = nullptr;
  /// Where it comes from in the Trace, if one is kept.
  std::optional<Edge> origin;
};

using Symbols = std::vector<Symbol>;

/// A node's outputs, from whatever a translator has at hand.
struct Results {
  Results() = default;
  Results(ops::Expr value) : symbols{{value.value()}} {}
  Results(const ops::Exprs& values) {
    for (const ops::Expr& value : values) symbols.push_back({value.value()});
  }
  Results(Symbols symbols) : symbols(std::move(symbols)) {}

  Symbols symbols;
};

}  // namespace thaw::tf
