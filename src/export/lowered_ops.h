// The ops that only a lowered graph has.

#pragma once

#include <algorithm>

#include "graph/graph.h"
#include "ops/resize.h"
#include "ops/segment.h"
#include "ops/slice.h"
#include "ops/window.h"

namespace thaw::exporting {

/// How a Conv, ConvTranspose or Pool slides, as far as that is known before the run.
struct Geometry {
  ops::Window window;
  Ints kernel;
  int64_t groups = 1;
  /// Whether `before` and `after` hold the padding. SAME padding with strides depends on the input's size.
  bool is_fixed = false;
  /// For ConvTranspose, what is cropped from the full result; `after` is negative where zeros are added.
  Ints before;
  Ints after;

  /// The pixels from a window's first tap to its last.
  int64_t reach(int64_t axis) const { return (kernel[axis] - 1) * window.dilations[axis] + 1; }
  /// The two sides of `after`: what is padded or cropped, and what is added.
  Ints padding_after() const;
  Ints output_padding() const;
  bool is_dilated() const {
    return std::ranges::any_of(window.dilations, [](int64_t step) { return step != 1; });
  }
  /// Whether runtimes agree on what SAME means for it. They differ on dilations, and on windows that skip pixels.
  bool is_plain_same() const;
  bool operator==(const Geometry&) const = default;
};

/// Absent for other nodes, and where the shape of the weights is not known.
std::optional<Geometry> geometry_of(const Node& node);
/// Whether it is a Conv whose groups follow from a number of channels that is not known.
bool has_open_groups(const Node& node);
/// Whether a format that has fixed paddings and SAME can write this Conv, ConvTranspose or Pool.
bool has_usual_padding(const Node& node);
/// Whether a Resize only repeats each pixel, so that no runtime's rounding can pick another one.
bool repeats_pixels(const Node& node);

/// An op whose data and weights have their axes in the target's order.
struct Rearranged {
  static constexpr std::string_view kName = "Rearranged";
  Op op;
  /// The transposes that lead from the op's own order. Input 1 holds weights unless `weight_order` is empty.
  Ints data_order;
  Ints weight_order;
  Geometry geometry;
  /// A Conv whose input comes from a DequantizeLinear, and whose weights are to be quantized.
  bool is_integer = false;

  std::string_view name() const { return op.name(); }
  OutputTypes infer(const Operands& in) const;
  bool operator==(const Rearranged&) const = default;
};

/// A node's op, with any Rearranged taken off.
inline const Op& own_op(const Node& node) { return node.is<Rearranged>() ? node.as<Rearranged>()->op : node.op(); }

/// A StridedSlice with int64 bounds for every axis. Its masks only repeat what the bounds say.
struct PlainSlice : ops::StridedSlice {
  static constexpr std::string_view kName = "PlainSlice";
  /// A bound beyond every axis. Some runtimes keep indices in 32 bits.
  static constexpr int64_t kFar = INT32_MAX;
};

/// (matrix, int32 ids, int32 count): an unsorted sum, product, maximum or minimum whose ids are all in range.
struct PlainSegments : ops::SegmentReduce {
  static constexpr std::string_view kName = "SegmentReduce";
};

/// (matrix, rows, updates): each update is combined with the element of its own column in the row that `rows` names.
struct ScatterElements {
  static constexpr std::string_view kName = "ScatterElements";
  ops::SegmentReduce::Kind kind;

  static OutputTypes infer(const Operands& in) { return {in[0].without_content()}; }
  bool operator==(const ScatterElements&) const = default;
};

/// (boxes, scores, most kept, IoU threshold, score threshold) -> (so many int32 indices, how many of them count). An
/// overlap that equals the threshold removes a box, and equal scores come in any order.
struct PaddedSuppression {
  static constexpr std::string_view kName = "NonMaxSuppression";

  static OutputTypes infer(const Operands& /*in*/) { return {{DType::Int32, unknown_dims(1)}, {DType::Int32, Dims{}}}; }
};

}  // namespace thaw::exporting
