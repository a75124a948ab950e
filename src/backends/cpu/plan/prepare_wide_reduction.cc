#include <functional>

#include "backends/cpu/kernels/wide_lines.h"
#include "backends/cpu/plan/prepare.h"
#include "ops/reduce.h"
#include "ops/rules.h"

namespace thaw::cpu {
namespace {

/// A kernel that gives `reduce(line, size)` for each line of this size.
template <class T, class Reduce>
KernelPtr reduction_kernel(const Request& request, int64_t size, Reduce reduce) {
  return request.kernel([size, reduce](Inputs in, Outputs out, Workers& workers) {
    workers.for_ranges(out[0].size(), size / 4 + 20, [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i)
        out[0].data<T>()[i] = static_cast<T>(reduce(in[0].data<T>() + i * size, size));
    });
  });
}

}  // namespace

KernelPtr prepare_wide_reduction(const Request& request) {
  using Kind = ops::Reduce::Kind;
  constexpr int64_t kShortestLine = 64;
  const auto* op = request.node.as<ops::Reduce>();
  if (!op || op->kind == Kind::Mean || !request.inputs[1].is_constant() || request.has_empty_input()) return nullptr;
  const Shape x = request.input_shape(0);
  const std::vector<bool> reduced = ops::axis_mask(to_ints(request.inputs[1].value), std::ssize(x));
  const int64_t size = element_count(x) / element_count(request.output_shape());
  if (!std::ranges::is_sorted(reduced) || size < kShortestLine) return nullptr;

  const DType dtype = request.inputs[0].dtype;
  if (op->kind == Kind::Prod)
    return dtype == DType::Float32 ? reduction_kernel<float>(request, size, product_of_floats) : nullptr;
  Combination combination = Combination::Sum;
  if (op->kind == Kind::Max) combination = Combination::Max;
  if (op->kind == Kind::Min) combination = Combination::Min;
  if (dtype == DType::Float64)
    return reduction_kernel<double>(request, size, std::bind_front(combine_doubles, combination));
  if (dtype != DType::Int32) return nullptr;
  return reduction_kernel<std::int32_t>(request, size, std::bind_front(combine_integers, combination));
}

}  // namespace thaw::cpu
