#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/operators/reduce.h"
#include "backends/cpu/operators/resample.h"
#include "backends/cpu/plan/prepare.h"
#include "backends/fusion/fused_ops.h"
#include "ops/normalize.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/rules.h"

namespace thaw::cpu {
namespace {

/// A kernel that calls `line(inputs, input line, size, output line)` for each line along the last axis.
template <class Line>
KernelPtr line_kernel(const Request& request, Line line) {
  const auto run = [line](Inputs in, Outputs out, Workers& workers) {
    const int64_t size = in[0].shape().back();
    const auto* input = in[0].data<float>();
    auto* output = out[0].data<float>();
    workers.for_ranges(in[0].size() / size, 2 * size + 50, [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) line(in, input + i * size, size, output + i * size);
    });
  };
  // It reads the sizes when it runs.
  return request.kernel(
      run, 0, [rank = request.inputs[0].rank()](const Node& node) { return node.input(0)->type.has_rank(rank); });
}

KernelPtr prepare(const ops::Softmax& op, const Request& request) {
  if (op.log || !fusion::is_last_axis({op.axis}, request.inputs[0])) return nullptr;
  return line_kernel(request, [](Inputs, const float* x, int64_t size, float* y) { softmax_line(x, size, y); });
}

KernelPtr prepare(const ops::Standardize& op, const Request& request) {
  if (!fusion::is_last_axis(op.axes, request.inputs[0])) return nullptr;
  return line_kernel(request,
                     [epsilon = static_cast<float>(op.epsilon)](Inputs, const float* x, int64_t size, float* y) {
                       normalize_line(x, size, epsilon, nullptr, nullptr, y);
                     });
}

KernelPtr prepare(const fusion::LayerNorm& op, const Request& request) {
  return line_kernel(request, [op](Inputs in, const float* x, int64_t size, float* y) {
    normalize_line(x, size, op.epsilon, in[1].data<float>(), in[2].data<float>(), y);
  });
}

KernelPtr prepare(const fusion::RmsNorm& op, const Request& request) {
  return line_kernel(request, [op](Inputs in, const float* x, int64_t size, float* y) {
    rms_normalize_line(x, size, op.epsilon, in.size() > 1 ? in[1].data<float>() : nullptr, y);
  });
}

KernelPtr prepare(const ops::Lrn& op, const Request& request) {
  // The power is taken through a logarithm, which needs a positive base.
  if (op.bias <= 0 || op.alpha < 0 || op.beta <= 0) return nullptr;
  const Shape x = request.input_shape(0);
  if (!is_short_row(ceil_div(x.back(), lanes()), 2 * std::min(op.radius, x.back()) + 1)) return nullptr;
  return request.unary_kernel(
      LocalResponse{element_count(x) / x.back(), x.back(), op.radius, op.bias, op.alpha, op.beta});
}

KernelPtr prepare(const ops::Reduce& op, const Request& request) {
  using Kind = ops::Reduce::Kind;
  if (op.kind == Kind::Prod || !request.inputs[1].is_constant() || request.has_empty_input()) return nullptr;
  Combination combination = Combination::Sum;
  if (op.kind == Kind::Max) combination = Combination::Max;
  if (op.kind == Kind::Min) combination = Combination::Min;

  // One pass for each run of neighbouring axes, from the first to the last.
  const Shape x = request.input_shape(0);
  const int64_t rank = std::ssize(x);
  const std::vector<bool> reduced = ops::axis_mask(to_ints(request.inputs[1].value), rank);
  std::vector<Reduction> passes;
  int64_t count = 1;
  for (int64_t axis = 0, outer = 1; axis < rank;) {
    const int64_t first = axis;
    while (axis < rank && reduced[axis]) ++axis;
    if (axis == first) {
      outer *= x[axis++];
      continue;
    }
    const int64_t size = element_count(x, first, axis);
    passes.push_back({combination, outer, size, element_count(x, axis, rank)});
    count *= size;
  }
  if (passes.empty()) return nullptr;
  if (op.kind == Kind::Mean) passes.back().divisor = static_cast<float>(count);
  return request.kernel([passes, between = std::array<runtime::Buffer, 2>()](Inputs in, Outputs out,
                                                                             Workers& workers) mutable {
    const auto* from = in[0].data<float>();
    for (size_t i = 0; i < passes.size(); ++i) {
      const bool is_last = i + 1 == passes.size();
      float* to = is_last ? out[0].data<float>() : between[i % 2].at_least<float>(passes[i].outer * passes[i].inner);
      passes[i].run(from, to, workers);
      from = to;
    }
  });
}

Table<Between> places_of(const std::vector<ops::Sample>& samples) {
  Table<Between> places(samples.size());
  std::ranges::transform(samples, places.begin(), [](const ops::Sample& s) {
    return Between{s.low, s.high, s.weight};
  });
  return places;
}

void resample(const Resampling& resampling, const Tensor& x, std::span<const Sampled> pictures, Tensor& y,
              Workers& workers) {
  dispatch(Types<float, std::uint8_t>{}, x.dtype(),
           [&]<class T>() { resampling.run(x.data<T>(), pictures, y.data<float>(), workers); });
}

KernelPtr prepare(const ops::Resize& op, const Request& request) {
  const Shape x = request.input_shape(0);
  const Shape y = request.output_shape();
  Sampled each{0, places_of(op.samples(x[1], y[1])), places_of(op.samples(x[2], y[2]))};
  const Resampling resampling{x[1], x[2], x[3], op.method == ops::Resize::Method::Bilinear, 0, x[0]};
  return request.kernel([resampling, each = std::move(each)](Inputs in, Outputs out, Workers& workers) {
    resample(resampling, in[0], {&each, 1}, out[0], workers);
  });
}

KernelPtr prepare(const ops::CropAndResize& op, const Request& request) {
  return request.kernel([op](Inputs in, Outputs out, Workers& workers) {
    const Shape& x = in[0].shape();
    const Shape& y = out[0].shape();
    Table<Sampled> pictures;
    for (const int64_t image : to_ints(in[2])) {
      require(image >= 0 && image < x[0], "the box index {} is not in [0, {})", image, x[0]);
      const float* box = in[1].data<float>() + 4 * pictures.size();
      pictures.push_back({image, places_of(op.samples(box[0], box[2], x[1], y[1])),
                          places_of(op.samples(box[1], box[3], x[2], y[2]))});
    }
    const Resampling resampling{x[1], x[2], x[3], op.method == ops::Resize::Method::Bilinear, op.extrapolation};
    resample(resampling, in[0], pictures, out[0], workers);
  });
}

}  // namespace

KernelPtr prepare_arithmetic(const Request& request) {
  return request.for_one_of<ops::Softmax, ops::Standardize, fusion::LayerNorm, fusion::RmsNorm, ops::Lrn, ops::Reduce,
                            ops::Resize, ops::CropAndResize>([&](const auto& op) { return prepare(op, request); });
}

}  // namespace thaw::cpu
