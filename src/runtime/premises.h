#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace thaw::runtime {

/// What inference on symbols takes for granted: that each node accepts its inputs, that its results have the sizes that
/// their expressions give, and that no integer wraps around. A generic graph may have lost the nodes that would tell.
class Premises {
 public:
  Premises() = default;
  /// For a graph whose inputs have these types.
  explicit Premises(const std::vector<Type>& inputs);

  /// Adds those of a node whose types are fresh. Layers repeat, so most add nothing.
  void note(const Node& node);
  /// Throws an Error unless they hold for these numbers.
  void check(const SymbolValues& symbols);

 private:
  /// A size or an element, and the bounds that it must keep. There are few different ones.
  struct Expression {
    Dim dim;
    int64_t lowest = INT64_MIN;
    int64_t highest = INT64_MAX;
    /// In the present check.
    int64_t number = 0;
  };
  /// Where an expression stands among the types of a node's inputs or results.
  struct Place {
    size_t type;
    std::optional<Dims> Type::*dims;
    size_t index;
    size_t expression;
  };
  struct Inference {
    Op op;
    /// With the numbers of the last check.
    std::vector<Type> inputs;
    std::vector<Place> given;
    std::vector<Place> expected;
    /// Of the results, or -1.
    Ints ranks;
  };

  bool follows_from_inputs(const Dim& dim) const { return dim.evaluate(zeros_).has_value(); }
  bool varies(const Dim& dim) const { return !dim.is_number() && follows_from_inputs(dim); }
  bool any_varies(const std::optional<Dims>& dims) const;
  /// The type as text, with ? for each size that depends on more than the inputs' shapes.
  std::string outline(const Type& type) const;
  bool may_depend_on_numbers(const Node& node) const;
  /// Its place among the expressions, to which it is added if need be.
  size_t index_of(const Dim& dim);
  void note_bounds(const std::optional<Dims>& dims, int64_t lowest, int64_t highest);
  void note_places(Inference& inference, const Node& node);
  void check(Inference& inference) const;

  /// For the symbols of the inputs. No expression overflows under them.
  SymbolValues zeros_;
  std::vector<Expression> expressions_;
  std::vector<Inference> inferences_;
  /// Indices of the inferences, by the op's name and the outlines of its inputs.
  std::multimap<std::string, size_t> known_;
};

}  // namespace thaw::runtime
