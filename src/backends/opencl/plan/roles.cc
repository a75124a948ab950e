#include "backends/opencl/plan/roles.h"

#include <algorithm>
#include <cmath>

#include "backends/fusion/attention.h"
#include "backends/fusion/fused_ops.h"
#include "backends/fusion/windows.h"
#include "backends/opencl/kernels/parameters.h"
#include "ops/blocks.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/normalize.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/slice.h"

namespace thaw::opencl {
namespace {

using namespace ops;

// A transposed convolution is one launch for each output within a stride.
constexpr int64_t kMostPhases = 4096;
// The kernels count in 32 bits, so a stride, a dilation or a padding must leave room for the picture.
constexpr int64_t kLargestWindowStep = 256;

/// Truth values are stored as floats.
bool is_stored(DType dtype) { return dtype == DType::Float32 || dtype == DType::Float16 || dtype == DType::Bool; }

/// Whether the device needs the content of an input that is not data only during the run.
bool may_vary(const Node& node, size_t input) {
  return (node.as<Gather>() && input == 1) || (node.as<CropAndResize>() && (input == 1 || input == 2));
}

bool is_supported(const Window& window) { return fusion::is_within(window, kLargestWindowStep); }

bool is_work(const Op& op) {
  if (const auto* conv = op.as<Conv>()) return is_supported(conv->window);
  if (const auto* transposed = op.as<ConvTranspose>())
    return is_supported(transposed->window) && element_count(transposed->window.strides) <= kMostPhases;
  if (const auto* pool = op.as<Pool>())
    return is_supported(pool->window) && std::ranges::count(pool->window.dilations, 1) == pool->window.rank();
  return op.is<MatMul, fusion::Attention, Resize, CropAndResize, Lrn>();
}

bool is_arithmetic(const Node& node) {
  const Type& x = node.input(0)->type;
  if (const auto* softmax = node.as<Softmax>()) return !softmax->log && fusion::is_last_axis({softmax->axis}, x);
  if (const auto* standardize = node.as<Standardize>()) return fusion::is_last_axis(standardize->axes, x);
  return node.is<fusion::Pointwise, fusion::LayerNorm, Reduce, Select>();
}

bool only_moves(const Node& node) {
  const DType from = node.input(0)->dtype();
  if (const auto* cast = node.as<Cast>()) return cast->to != DType::Bool && is_stored(from);
  if (const auto* binary = node.as<Binary>()) return binary->is_comparison() && from == DType::Float32;
  if (const auto* gather = node.as<Gather>()) return gather->batch_dims == 0;
  return node.op().is_view() || node.is<Transpose, Concat, Split, Slice, StridedSlice, Pad, Broadcast, ops::Tile,
                                        Reverse, SpaceToDepth, DepthToSpace, SpaceToBatch, BatchToSpace>();
}

}  // namespace

fusion::Capabilities capabilities(bool has_attention) {
  return {.takes_convolution = is_work,
          .depthwise_residual = true,
          .most_formula_steps = kMostSteps,
          .most_formula_inputs = kMostInputs,
          .most_hoisted_rows = 24,
          .attention = has_attention};
}

const Op& product_of(const Node& node) {
  const auto* fused = node.as<fusion::FusedProduct>();
  return fused ? fused->product : node.op();
}

bool is_data(const Node& node, size_t input) {
  const bool is_boxes = node.as<CropAndResize>() != nullptr && input == 1;
  return is_stored(node.input(input)->dtype()) && !is_boxes;
}

double work_of(const Node& node) {
  const auto has_shape = [](const Value* value) { return value->type.shape().has_value(); };
  if (!std::ranges::all_of(node.inputs(), has_shape) || !has_shape(node.output())) return INFINITY;
  const auto size = [](const Value* value) { return static_cast<double>(element_count(*value->type.shape())); };
  if (const auto* matmul = product_of(node).as<ops::MatMul>())
    return size(node.output()) * node.input(0)->type.dim(matmul->transpose_a ? -2 : -1).number();
  if (const auto* attention = node.as<fusion::Attention>()) {
    const Ints& order = attention->views[2].order;
    return 2 * size(node.output()) * node.input(2)->type.dim(order[order.size() - 2]).number();
  }
  if (node.inputs().size() == 1 || !is_data(node, 1)) return size(node.input(0)) + size(node.output());
  return size(node.output()) * size(node.input(1)) / std::max<int64_t>(node.output()->type.dim(-1).number(), 1);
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
