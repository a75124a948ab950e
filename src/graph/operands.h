#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "graph/type.h"

namespace thaw {

class Graph;

/// The tensors that a kernel reads. They may be views of the arena: keep one only through retained().
class Inputs {
 public:
  Inputs() = default;
  Inputs(std::span<const Tensor* const> tensors) : tensors_(tensors) {}
  Inputs(const std::vector<const Tensor*>& tensors) : tensors_(tensors) {}

  size_t size() const { return tensors_.size(); }
  const Tensor& operator[](size_t index) const { return *tensors_[index]; }
  Inputs from(size_t first) const { return tensors_.subspan(first); }

 private:
  std::span<const Tensor* const> tensors_;
};

/// The tensors that a kernel fills; their content is unspecified before. Where the shape rule cannot give a shape even
/// with every input at hand, the output has no value and the kernel assigns one that owns its memory.
using Outputs = std::span<Tensor>;

std::vector<const Tensor*> pointers_to(const std::vector<Tensor>& tensors);

/// What a shape rule sees of a node's inputs. Ask for content through the methods here, not through Type::value:
/// they also work during a run, and note which contents the shapes depend on.
class Operands {
 public:
  /// Before a run.
  explicit Operands(std::vector<const Type*> types, std::span<const std::unique_ptr<Graph>> regions = {})
      : types_(std::move(types)), regions_(regions) {}
  /// During a run, with `types` describing `tensors`.
  Operands(const std::vector<Type>& types, Inputs tensors);

  size_t size() const { return types_.size(); }
  const Type& operator[](size_t index) const;
  Graph& region(size_t index) const { return *regions_[index]; }

  /// The input's content, where it is known.
  const Tensor* value(size_t index) const;
  std::optional<Ints> ints(size_t index) const;
  std::optional<int64_t> integer(size_t index) const;
  /// The elements of a small integer input, as expressions. Absent where not even their count is known.
  std::optional<Dims> elements(size_t index) const;
  /// The same for an input that must hold `count` integers.
  Dims elements(size_t index, int64_t count) const;
  /// The same for an input that holds a shape, so that no element may be negative.
  std::optional<Dims> sizes(size_t index) const;

  /// Whether the content of this input was asked for, although it is not constant.
  bool was_consulted(size_t index) const { return index < consulted_.size() && consulted_[index]; }

 private:
  std::vector<const Type*> types_;
  std::span<const std::unique_ptr<Graph>> regions_;
  Inputs tensors_;
  mutable std::vector<bool> consulted_;
};

/// Integer tensors up to this size are tracked element by element.
constexpr int64_t kMostTrackedElements = 64;

}  // namespace thaw
