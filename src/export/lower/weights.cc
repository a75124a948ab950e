// How weights are stored. These come last, since a later rewrite would fold what they add.

#include <bit>
#include <cmath>

#include "export/canonical_ops.h"
#include "export/lower/rules.h"

namespace thaw::exporting {
namespace {

/// Small constants are seldom weights, and often need their precision.
bool is_large(const Node& node) {
  constexpr int64_t kFewestElements = 64;
  const auto* constant = node.as<Constant>();
  return constant && constant->value.dtype() == DType::Float32 && constant->value.size() >= kFewestElements;
}

/// Whether only layers read it. Bounds, positions and anchors would not bear the rounding.
bool is_only_weight(const Value* value) {
  constexpr int64_t kCoordinates = 4;
  return std::ranges::all_of(value->uses(), [&](const Use& use) {
    const Node& reader = *use.node;
    if (reader.is<ops::Transpose>()) return is_only_weight(reader.output());
    if (reader.is<ops::Gather>()) return value->type.rank() > 1 && value->type.dim(-1).number() > kCoordinates;
    if (reader.is<ops::If, ops::While>()) {
      const size_t argument = use.input - (reader.is<ops::If>() ? 1 : 0);
      if (reader.is<ops::While>() && !is_only_weight(reader.output(argument))) return false;
      return std::ranges::all_of(reader.regions(),
                                 [&](const auto& region) { return is_only_weight(region->inputs()[argument]); });
    }
    const auto* window = reader.as<Rearranged>();
    return window ? use.input > 0 : reader.is<ops::MatMul, Recurrence, BatchFirstRecurrence, GatewiseLstm>();
  });
}

bool is_transpose_of(const Tensor& a, const Tensor& b) {
  const int64_t rows = a.shape()[0];
  const int64_t columns = a.shape()[1];
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const auto bits = [](const Tensor& x, int64_t at) { return std::bit_cast<std::uint32_t>(x.data<float>()[at]); };
      if (bits(a, row * columns + column) != bits(b, column * rows + row)) return false;
    }
  }
  return true;
}

/// The node's readers get op(inputs), which is not folded.
void compute_instead(Graph& graph, Graph::Position node, const Op& op, const Values& inputs) {
  const Type type = node->output()->type.without_content();
  Rewriter::replace(*node, graph.insert(node, op, node->provenance(), inputs, {type}).output());
}

}  // namespace

// A language model's last layer often has the matrix of its embedding. The runtime transposes it while it loads.
void share_tied_weights(Graph& top) {
  constexpr int64_t kFewestElements = 1 << 12;
  std::multimap<Shape, Tensor> written;
  for_each_graph(top, [&](Graph& graph) {
    for (auto position = graph.nodes().begin(); position != graph.nodes().end(); ++position) {
      if (position->is_erased() || !is_large(*position)) continue;
      const Tensor matrix = position->as<Constant>()->value;
      if (matrix.rank() != 2 || matrix.size() < kFewestElements) continue;
      const auto [first, last] = written.equal_range({matrix.shape()[1], matrix.shape()[0]});
      const auto twin = std::find_if(first, last, [&](const auto& entry) {
        return is_transpose_of(matrix, entry.second) && !identical(matrix, entry.second);
      });
      if (twin == last) {
        written.emplace(matrix.shape(), matrix);
        continue;
      }
      Rewriter rewriter(graph, position);
      compute_instead(graph, position, ops::Transpose{}, {rewriter.constant(twin->second), rewriter.ints({1, 0})});
    }
    graph.collect_garbage();
  });
}

// float32 weights  ->  Cast(float16 weights)
void halve_weights(Graph& graph) {
  constexpr float kLargestHalf = 65504;
  for (auto position = graph.nodes().begin(); position != graph.nodes().end(); ++position) {
    if (!is_large(*position) || !is_only_weight(position->output())) continue;
    const Tensor& weights = position->as<Constant>()->value;
    if (std::ranges::any_of(weights.values<float>(), [](float x) { return std::fabs(x) > kLargestHalf; })) continue;
    Value* half = Rewriter(graph, position).constant(converted(weights, DType::Float16));
    compute_instead(graph, position, ops::Cast{DType::Float32}, {half});
  }
  graph.collect_garbage();
}

}  // namespace thaw::exporting
