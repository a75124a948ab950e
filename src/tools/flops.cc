#include "tools/flops.h"

#include <algorithm>

#include "api/model_impl.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "passes/simplify.h"

namespace thaw::tools {
namespace {

bool is_product(const Node& node) {
  return node.as<ops::Conv>() || node.as<ops::ConvTranspose>() || node.as<ops::MatMul>() || node.as<ops::Einsum>();
}

bool has_products(const Node& node) {
  return is_product(node) || std::ranges::any_of(node.regions(), [](const auto& region) {
           return std::ranges::any_of(region->nodes(), has_products);
         });
}

std::optional<double> multiplications(const Node& node) {
  if (!is_product(node) || node.as<ops::Einsum>()) return std::nullopt;
  // A transposed convolution has as many as the convolution that leads back to its input.
  const std::optional<Shape> result = (node.as<ops::ConvTranspose>() ? node.input(0) : node.output())->type.shape();
  const std::optional<Shape> weights = node.input(1)->type.shape();
  if (!result || !weights) return std::nullopt;
  const auto results = static_cast<double>(element_count(*result));
  if (const auto* op = node.as<ops::MatMul>()) return results * (*weights)[weights->size() - (op->transpose_b ? 1 : 2)];
  return results * element_count(*weights) / std::max<int64_t>(weights->back(), 1);
}

}  // namespace

Flops count_flops(const Model::Impl& model) {
  const std::unique_ptr<Graph> graph = model.graph->clone();
  for (Value* input : graph->inputs()) {
    PartialShape shape = input->type.partial_shape();
    if (!shape || shape->empty() || shape->front() >= 0) continue;
    shape->front() = 1;
    input->type = Type::of(input->dtype(), shape);
  }
  try {
    passes::simplify(*graph);
  } catch (const Error& error) {
    rethrow_if_exhausted(error);
    return {};  // The first size was no batch.
  }
  Flops flops{.is_complete = true};
  for (const Node& node : graph->nodes()) {
    const std::optional<double> count = multiplications(node);
    flops.count += 2 * count.value_or(0);
    if (!count && has_products(node)) flops.is_complete = false;
  }
  return flops;
}

}  // namespace thaw::tools
