#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "thaw/tensor.h"

namespace thaw {

/// A node's attribute. A shape is a list of integers with -1 for an unknown size; an empty list is of integers.
using Attribute = std::variant<bool, std::int64_t, float, std::string, DType, Tensor, std::vector<std::int64_t>,
                               std::vector<float>, std::vector<std::string>, std::vector<DType>>;

/// The attributes that the file holds. Those that it leaves at their defaults are absent.
using Attributes = std::map<std::string, Attribute>;

/// What is known of a custom op's input when a plan is made.
struct KnownInput {
  DType dtype = DType::Float32;
  Shape shape;
  Tensor value;  ///< Present where it follows from constants and shapes, and for every small integer tensor.
};

/// A user's implementation of an op type. Its functions may be called from several threads at once.
struct CustomOp {
  /// The shape of each output.
  std::function<std::vector<Shape>(const Attributes&, std::span<const KnownInput>)> shapes;
  /// Fills the outputs, which have those shapes. It must be a pure function of its inputs.
  std::function<void(const Attributes&, std::span<const Tensor> inputs, std::span<Tensor> outputs)> kernel;
  /// The dtype of each output. If unset, the op has one output, of its first input's dtype.
  std::function<std::vector<DType>(const Attributes&, std::span<const DType>)> dtypes;
  /// The names of the outputs, as the op was registered with TensorFlow. They are needed only for an op with several
  /// inside a function of a plain graph, since a SavedModel states them.
  std::vector<std::string> output_names;
};

/// Custom ops by op type. One that has a built-in op's name takes its place.
using CustomOps = std::map<std::string, CustomOp>;

}  // namespace thaw
