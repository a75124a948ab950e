#include "backends/cpu/plan/fused_ops.h"

#include <algorithm>

#include "ops/rules.h"

namespace thaw::cpu {

OutputTypes Pointwise::infer(const Operands& in) {
  Type type = in[0].without_content();
  for (size_t i = 1; i < in.size(); ++i) type.dims = ops::broadcast(type.dims, in[i].dims);
  return {std::move(type)};
}

size_t Layer::bias_input() const {
  const auto* transposed = product.as<ops::ConvTranspose>();
  return transposed ? transposed->bias_input() : 2;
}

std::string Layer::describe() const {
  std::string description(product.name());
  if (has_residual) description += " residual";
  if (activation.bounds != Bounds()) description += " clamp";
  if (!activation.formula.steps.empty()) description += " formula";
  return description;
}

OutputTypes SeparableBlock::infer(const Operands& /*in*/) const {
  const int64_t channels = block.project.outputs > 0 ? block.project.outputs : block.depthwise.outputs;
  const Windows& windows = block.windows;
  return {{DType::Float32, Dims{windows.batch, windows.y.output, windows.x.output, channels}}};
}

bool is_last_axis(const Ints& axes, const Type& type) {
  return type.has_rank() && type.rank() > 0 && (axes == Ints{-1} || axes == Ints{type.rank() - 1});
}

bool is_supported(const ops::Window& window) {
  const auto is_small = [](const Ints& sizes) {
    return std::ranges::all_of(sizes, [](int64_t size) { return size <= 256; });
  };
  return window.rank() <= 3 && is_small(window.strides) && is_small(window.dilations) && is_small(window.before) &&
         is_small(window.after);
}

bool has_operator(const Op& op) {
  if (const auto* conv = op.as<ops::Conv>()) return is_supported(conv->window);
  const auto* transposed = op.as<ops::ConvTranspose>();
  return transposed != nullptr && is_supported(transposed->window) && transposed->groups == 1;
}

std::optional<Windows> windows_of(int64_t batch, const ops::Sliding& sliding) {
  Windows windows{batch};
  const std::array<WindowAxis*, 3> axes = {&windows.z, &windows.y, &windows.x};
  const size_t rank = sliding.input.size();
  if (rank > axes.size()) return std::nullopt;
  for (size_t i = 0; i < rank; ++i) {
    *axes[axes.size() - rank + i] = {sliding.input[i],   sliding.output[i],    sliding.kernel[i],
                                     sliding.strides[i], sliding.dilations[i], sliding.before[i]};
  }
  return windows;
}

}  // namespace thaw::cpu
