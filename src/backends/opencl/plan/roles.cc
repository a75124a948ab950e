#include "backends/opencl/plan/roles.h"

#include <algorithm>

#include "backends/cpu/plan/fused_ops.h"
#include "ops/blocks.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/slice.h"

namespace thaw::opencl {
namespace {

using namespace ops;

template <class... Ops>
bool is_one_of(const Op& op) {
  return (... || (op.as<Ops>() != nullptr));
}

/// Truth values are stored as floats.
bool is_stored(DType dtype) { return dtype == DType::Float32 || dtype == DType::Float16 || dtype == DType::Bool; }

/// Whether the device needs the content of an input that is not data only during the run.
bool may_vary(const Node& node, size_t input) {
  return (node.as<Gather>() && input == 1) || (node.as<CropAndResize>() && (input == 1 || input == 2));
}

bool is_work(const Op& op) {
  if (const auto* conv = op.as<Conv>()) return cpu::is_supported(conv->window);
  if (const auto* transposed = op.as<ConvTranspose>())
    return cpu::is_supported(transposed->window) && element_count(transposed->window.strides) <= cpu::kMostPhases;
  if (const auto* pool = op.as<Pool>())
    return cpu::is_supported(pool->window) && std::ranges::count(pool->window.dilations, 1) == pool->window.rank();
  return is_one_of<MatMul, Resize, CropAndResize, Lrn>(op);
}

bool is_arithmetic(const Node& node) {
  const Type& x = node.input(0)->type;
  if (const auto* softmax = node.as<Softmax>()) return !softmax->log && cpu::is_last_axis({softmax->axis}, x);
  if (const auto* standardize = node.as<Standardize>()) return cpu::is_last_axis(standardize->axes, x);
  return is_one_of<cpu::Pointwise, cpu::LayerNorm, Reduce, Select>(node.op());
}

bool only_moves(const Node& node) {
  const DType from = node.input(0)->dtype();
  if (const auto* cast = node.as<Cast>()) return cast->to != DType::Bool && is_stored(from);
  if (const auto* binary = node.as<Binary>()) return binary->is_comparison() && from == DType::Float32;
  if (const auto* gather = node.as<Gather>()) return gather->batch_dims == 0;
  return node.op().is_view() || is_one_of<Transpose, Concat, Split, Slice, StridedSlice, Pad, Broadcast, Tile, Reverse,
                                          SpaceToDepth, DepthToSpace, SpaceToBatch, BatchToSpace>(node.op());
}

}  // namespace

const Op& product_of(const Node& node) {
  const auto* layer = node.as<cpu::Layer>();
  return layer ? layer->product : node.op();
}

bool is_data(const Node& node, size_t input) {
  const bool is_boxes = node.as<CropAndResize>() != nullptr && input == 1;
  return is_stored(node.input(input)->dtype()) && !is_boxes;
}

Role role_of(const Node& node) {
  if (node.inputs().empty() || node.output_count() == 0 || !is_stored(node.output()->dtype())) return Role::None;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (!is_data(node, i) && node.input(i)->constant() == nullptr && !may_vary(node, i)) return Role::None;
  }
  if (only_moves(node)) return Role::Moves;
  if (node.output()->dtype() == DType::Bool) return Role::None;
  if (is_work(product_of(node))) return Role::Work;
  return is_arithmetic(node) ? Role::Arithmetic : Role::None;
}

}  // namespace thaw::opencl
