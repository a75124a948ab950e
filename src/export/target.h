// What the exporters share: lowering a graph to the ops that a format has.

#pragma once

#include <map>
#include <set>

#include "export/dispatch.h"
#include "export/export.h"

namespace thaw::exporting {

/// A slice has a bit for each axis.
constexpr int64_t kMostWrittenAxes = 62;

struct Target {
  std::string_view name;
  /// Whether windows slide over [batch, channels, spatial...].
  bool channels_first = true;
  /// Whether the format has this node as it is. The others are built from simpler ones.
  bool (*takes)(const Node&) = nullptr;
  /// Whether its runtime can hold tensors of this dtype.
  bool (*holds)(DType) = nullptr;
  /// Where the runtime may skip a cast to a narrower integer or to 16-bit floats.
  bool casts_are_loose = false;
  /// Where a float that is too large for int32 or int64, or NaN, becomes the highest integer and not the lowest.
  bool saturates_casts = false;
  /// Where arithmetic may give the largest float for an infinity.
  bool saturates_floats = false;
  /// Where it computes int64 in 32 bits, and divides integers in float32.
  bool narrows_integers = false;
  /// Where a sum or a product of integers along an axis is rounded, or saturates.
  bool reduces_integers_in_floats = false;
  /// Where the remainder of floats is not exact.
  bool rounds_remainders = false;
  /// Where a division becomes a product, which rounds otherwise.
  bool multiplies_by_reciprocals = false;
  /// Where its activations, Maximum and Minimum may turn a NaN into a number.
  bool drops_nan = false;
  /// Where the lowest integer divided by -1 saturates, or ends the process.
  bool overflows_quotients = false;
  /// The most axes that its kernel for this node takes.
  int64_t (*most_axes)(const Node&) = [](const Node&) { return kMostWrittenAxes; };
  /// The most axes of a tensor whose sizes are not all known, unless it is only reshaped and transposed.
  int64_t most_open_axes = kMostWrittenAxes;
  /// Whether it goes wrong on a pool over an empty batch, a softmax of empty rows, or a TopK of no elements.
  bool (*fails_when_empty)(const Node&) = [](const Node&) { return false; };
  /// Where a division is merged into a product beside it, which rounds otherwise.
  bool fuses_divisions = false;
  /// Whether its runtime computes ops on constants once, while it loads.
  bool folds_constants = false;
  /// Whether it has ScatterElements.
  bool scatters_elements = false;
  /// Which ops of export/layer_ops.h it has.
  bool has_layer_norm = false;
  enum class RecurrentLayer : std::uint8_t { WithLengths, BatchFirst, GatewiseLstm };
  RecurrentLayer recurrent_layer{};
};

/// Rewrites the program into nodes that the target takes, every value of which has a known rank. Returns warnings.
std::vector<std::string> lower(Program& program, const Target& target, const Options& options);

/// Hands out each name once, as text that every format can hold.
class Names {
 public:
  void reserve(const std::string& name) { taken_.emplace(name, 0); }
  std::string fresh(const std::string& hint);

 private:
  std::map<std::string, int64_t> taken_;
};

// These refuse an input that is computed during the run.
Ints fixed_ints(const Value* value);
/// In [0, rank).
int64_t fixed_axis(const Value* value, int64_t rank);
Ints fixed_order(const Node& transpose);

/// Whether it is a constant scalar, by which a division is exact.
bool is_power_of_two(const Value* value);
/// Sorted, in [0, rank), and each once.
Ints distinct_axes(const Ints& axes, int64_t rank);
/// The axes that a Squeeze drops.
Ints squeezed_axes(const Node& node);

/// Where a Reshape has a -1 beside a size that may be 0.
std::optional<int64_t> open_axis_beside_empty(const Node& reshape);

/// The rank that a kernel has to deal with: that of a reduction's input, and of any other op's result.
int64_t axes_in(const Node& node);
/// The dtype that a node computes in: that of its data, not of its condition, axis or shape.
DType data_dtype(const Node& node);
/// For the ops of ops/int8.h, whether a format has this one as it is. Absent for others.
std::optional<bool> takes_int8_op(const Node& node, bool has_rows_with_own_ranges);
/// False for the forms of common ops that no format has, such as a reduction over no axes or soft suppression.
bool has_common_form(const Node& node);

}  // namespace thaw::exporting
