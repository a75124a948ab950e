// The inputs and outputs of a program.

#include "export/lower/rules.h"
#include "ops/blocks.h"
#include "ops/control.h"
#include "ops/conv.h"
#include "ops/int8.h"
#include "ops/matmul.h"
#include "ops/normalize.h"
#include "ops/random.h"
#include "ops/shape.h"
#include "ops/spectral.h"
#include "passes/match.h"

namespace thaw::exporting {
namespace {

bool is_noise(const Value* value) {
  constexpr int kMostSteps = 3;  // Scaled and shifted.
  for (int step = 0; step < kMostSteps && value->made_by<ops::Binary>(); ++step) value = value->producer().input(0);
  return value->made_by<ops::Random>() != nullptr;
}

/// The rank that a node demands of this input.
std::optional<int64_t> demanded_rank(const Use& use) {
  const Node& node = *use.node;
  // A flag, or the rate of a dropout.
  if (node.as<ops::If>() && use.input == 0) return 0;
  if (node.as<ops::Binary>() && is_noise(node.input(1 - use.input))) {
    const auto asks_shape = [](const Use& other) { return other.node->as<ops::ShapeOf>() != nullptr; };
    if (std::ranges::none_of(node.input(use.input)->uses(), asks_shape)) return 0;
  }
  if (node.as<ops::Range>() || (node.is<ops::Mfcc>() && use.input == 1)) return 0;
  if (node.is<ops::ReverseSequence>() && use.input == 1) return 1;
  if (node.is<ops::Spectrogram>() || (node.is<ops::MatMul, ops::IntegerProduct>() && node.input(1)->type.has_rank(2)))
    return 2;
  if (use.input != 0 || node.output_count() != 1) return std::nullopt;
  const bool keeps_rank =
      node.is<ops::Conv, ops::ConvTranspose, ops::Pool, ops::Resize, ops::CropAndResize, ops::DepthToSpace,
              ops::SpaceToDepth, ops::Transpose, ops::Pad, ops::Tile, ops::Slice, ops::Lrn>();
  if (keeps_rank && node.output()->type.has_rank()) return node.output()->type.rank();
  return node.as<ops::EnsureShape>() ? std::optional(std::ssize(node.as<ops::EnsureShape>()->shape)) : std::nullopt;
}

/// Follows a value through the ops that keep its rank, or add one axis.
std::optional<int64_t> evident_rank(const Value* value, int depth = 0) {
  constexpr int kDeepest = 6;
  if (depth > kDeepest) return std::nullopt;
  for (const Use& use : value->uses()) {
    if (const auto rank = demanded_rank(use)) return rank;
  }
  for (const Use& use : value->uses()) {
    const Node& node = *use.node;
    const auto is_passive = [&](const Value* input) { return input == value || input->type.has_rank(0); };
    std::optional<int64_t> rank;
    if (node.as<ops::If>()) {
      for (const auto& branch : node.regions()) {
        if (!rank) rank = evident_rank(branch->inputs()[use.input - 1], depth + 1);
      }
    } else if (passes::is_elementwise(node) && std::ranges::all_of(node.inputs(), is_passive)) {
      rank = evident_rank(node.output(), depth + 1);
    } else if (node.as<ops::ExpandDims>() && use.input == 0) {
      rank = evident_rank(node.output(), depth + 1);
      if (rank) rank = *rank > 0 ? std::optional(*rank - 1) : std::nullopt;
    }
    if (rank) return rank;
  }
  return std::nullopt;
}

bool is_transposed_by(const Node& node, const Ints& order) {
  return node.as<ops::Transpose>() && passes::constant_ints(node.input(1)) == order;
}

}  // namespace

// The file declares the rank, so a runtime refuses a tensor that has another.
void assume_ranks(Program& program) {
  std::vector<std::string> unknown;
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    Value* input = program.graph->inputs()[i];
    if (input->type.has_rank()) continue;
    const std::optional<int64_t> rank = evident_rank(input);
    if (rank || input->dtype() == DType::Bool) {
      input->type.dims = unknown_dims(rank.value_or(0));
    } else {
      unknown.push_back(text("'{}'", program.inputs[i]));
    }
  }
  require(unknown.empty(),
          "the model does not tell the rank of {}. Give it with --shape, such as NAME=?,?,?,3 or NAME= for a scalar.",
          join(unknown, ", "));
}

void assume_channels(Program& program) {
  for (const Node& node : program.graph->nodes()) {
    if (!has_open_groups(node) || !node.input(1)->type.dim(-2).is_number()) continue;
    const Dim open = node.input(0)->type.dim(-1);
    for (Value* input : program.graph->inputs())
      std::ranges::replace(*input->type.dims, open, node.input(1)->type.dim(-2));
  }
}

void make_ends_channels_first(Program& program) {
  const Ints to_first = ops::to_channels_first(4);
  const Ints to_last = ops::to_channels_last(4);
  auto graph = std::make_unique<Graph>();
  Builder builder(*graph);
  Values arguments;
  for (const Value* input : program.graph->inputs()) {
    const auto is_reordered = [&](const Use& use) { return is_transposed_by(*use.node, to_last); };
    const bool is_transposed = input->type.has_rank(4) && std::ranges::none_of(input->uses(), is_reordered);
    Type type = input->type;
    if (is_transposed) type.dims = Dims{type.dim(0), type.dim(3), type.dim(1), type.dim(2)};
    builder.set_provenance(input->producer().provenance());
    const Expr argument(builder, graph->add_input(builder.name(), type));
    arguments.push_back((is_transposed ? transpose(argument, to_last) : argument).value());
  }
  Values results = builder.emit_copy(*program.graph, arguments);
  for (size_t i = 0; i < results.size(); ++i) {
    builder.set_provenance(results[i]->producer().provenance());
    if (program.graph->outputs()[i]->type.has_rank(4) && !is_transposed_by(results[i]->producer(), to_first))
      results[i] = transpose(Expr(builder, results[i]), to_first).value();
  }
  graph->set_outputs(results);
  program.graph = std::move(graph);
}

}  // namespace thaw::exporting
