#pragma once

#include "graph/op.h"

// Ops that read or change shapes, and move no element.
namespace thaw::ops {

struct ShapeOf {
  static constexpr std::string_view kName = "Shape";
  static constexpr bool kTakesHalves = true;
  DType dtype = DType::Int64;

  OutputTypes infer(const Operands& in) const;
  static std::optional<Dims> track(const Operands& in) { return in[0].dims; }
  static void evaluate(Inputs in, Outputs out) { convert(vector_tensor(in[0].shape()), out[0]); }
  bool operator==(const ShapeOf&) const = default;
};

/// (x, shape). One size may be -1.
struct Reshape {
  static constexpr std::string_view kName = "Reshape";
  static constexpr bool kIsView = true;

  static OutputTypes infer(const Operands& in);
};

/// Drops these axes of size 1, or every such axis if none is listed.
struct Squeeze {
  static constexpr std::string_view kName = "Squeeze";
  static constexpr bool kIsView = true;
  Ints axes;

  std::string describe() const { return join(axes, ","); }
  OutputTypes infer(const Operands& in) const;
  bool operator==(const Squeeze&) const = default;
};

/// (x, axis)
struct ExpandDims {
  static constexpr std::string_view kName = "ExpandDims";
  static constexpr bool kIsView = true;

  static OutputTypes infer(const Operands& in);
};

/// Passes its input on, and refuses one that does not fit the shape.
struct EnsureShape {
  static constexpr std::string_view kName = "EnsureShape";
  static constexpr bool kIsView = true;
  Shape shape;

  OutputTypes infer(const Operands& in) const;
  bool operator==(const EnsureShape&) const = default;
};

/// (shape, shape): the shape that the two broadcast to.
struct BroadcastShapes {
  static constexpr std::string_view kName = "BroadcastShapes";

  static OutputTypes infer(const Operands& in);
  static std::optional<Dims> track(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// (start, limit, step)
struct Range {
  static constexpr std::string_view kName = "Range";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

}  // namespace thaw::ops
