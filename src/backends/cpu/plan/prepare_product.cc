#include <algorithm>
#include <functional>

#include "backends/cpu/operators/attention.h"
#include "backends/cpu/operators/matmul.h"
#include "backends/cpu/plan/fused_ops.h"
#include "backends/cpu/plan/fusion.h"
#include "backends/cpu/plan/prepare.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/rules.h"
#include "ops/strided.h"

namespace thaw::cpu {
namespace {

/// Null where no operator takes these shapes.
std::unique_ptr<Convolution> convolution_for(const FusedProduct& fused, int64_t gap, const Request& request) {
  const Op& product = fused.product;
  const Activation& activation = fused.activation;
  const Shape x = request.input_shape(0);
  const Shape weights = request.input_shape(1);
  const Shape y = request.output_shape();
  if (const auto* conv = product.as<ops::Conv>()) {
    const Windows windows = *fusion::windows_of(x[0], conv->sliding(x, weights));
    return make_convolution({windows, x.back(), y.back(), x.back() / weights[weights.size() - 2], gap}, activation,
                            request.winograd && fused.may_round);
  }
  if (const auto* transposed = product.as<ops::ConvTranspose>()) {
    const Windows windows = *fusion::windows_of(x[0], transposed->sliding(y, weights));
    return make_transposed({windows, y.back(), x.back(), 1, gap}, activation);
  }
  const int64_t rows = element_count(y) / y.back();
  const bool transposed = product.as<ops::MatMul>()->transpose_b;
  if (auto narrow = make_narrow_dense(rows, x.back(), y.back(), transposed, activation)) return narrow;
  return make_dense(rows, x.back(), y.back(), transposed, activation);
}

/// Null where the weights are not constant, or are read as they are.
std::shared_ptr<const float> packed_once(const Convolution& convolution, size_t input, const Request& request) {
  const Tensor& source = request.inputs[input].value;
  const Packing packing = convolution.packing();
  if (!source.has_value() || packing.size == 0) return nullptr;
  return request.weights.get(source, packing.key, packing.size,
                             [&](float* packed) { convolution.pack(source.data<float>(), packed, request.workers); });
}

/// Computes a FusedProduct from its inputs into some memory.
using RunProduct = std::function<void(Inputs, float*, Workers&)>;

RunProduct bind_copy(int64_t pixels, int64_t channels, int64_t gap) {
  return [=](Inputs in, float* output, Workers& workers) {
    const auto* input = in[0].data<float>();
    workers.for_ranges(pixels, channels / 2, [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) std::copy_n(input + i * channels, channels, output + i * (channels + gap));
    });
  };
}

/// Adds the residual and applies the activation, in passes of their own.
void apply_epilogue(const FusedProduct& fused, Inputs in, std::span<float> sums) {
  if (fused.has_residual)
    std::ranges::transform(sums, in[fused.bias_input() + 1].values<float>(), sums.begin(), std::plus());
  for (float& sum : sums) sum = std::min(std::max(sum, fused.activation.bounds.low), fused.activation.bounds.high);
  apply(fused.activation.formula, sums.data(), std::ssize(sums));
}

/// With the product's reference kernel.
RunProduct bind_reference(const FusedProduct& fused, int64_t gap, const Shape& shape) {
  const RunProduct copy = bind_copy(element_count(shape) / shape.back(), shape.back(), gap);
  return [=](Inputs in, float* output, Workers& workers) {
    std::vector<Tensor> result = {uninitialized(DType::Float32, shape)};
    fused.product.evaluate(in, result);
    apply_epilogue(fused, in, result[0].values<float>());
    copy(pointers_to(result), output, workers);
  };
}

RunProduct bind_convolution(const FusedProduct& fused, const std::shared_ptr<Convolution>& convolution,
                            const Request& request) {
  const std::shared_ptr<const float> packed = packed_once(*convolution, 1, request);
  const int64_t packed_in_run = packed ? 0 : convolution->packing().size;
  return [=, bias = fused.bias_input(), count = request.inputs.size()](Inputs in, float* output, Workers& workers) {
    const auto optional = [&](size_t index) { return index < count ? in[index].data<float>() : nullptr; };
    const float* weights = packed ? packed.get() : in[1].data<float>();
    if (packed_in_run > 0) {
      auto* fresh = workers.weights.at_least<float>(packed_in_run);
      convolution->pack(weights, fresh, workers);
      weights = fresh;
    }
    convolution->run({in[0].data<float>(), weights, optional(bias), optional(bias + 1), output}, workers);
  };
}

RunProduct bind_product(const FusedProduct& fused, int64_t gap, const Request& request) {
  const std::shared_ptr<Convolution> convolution = convolution_for(fused, gap, request);
  return convolution ? bind_convolution(fused, convolution, request)
                     : bind_reference(fused, gap, request.output_shape());
}

/// As another backend's fallback, the CPU may get a product that was fused within that backend's limits.
bool is_within_limits(const FusedProduct& fused) {
  return (fused.product.is<ops::MatMul>() || has_operator(fused.product)) &&
         fused.activation.formula.steps.size() <= kMostFormulaSteps;
}

/// For a depthwise convolution with a residual, which its operator cannot add.
KernelPtr prepare_with_separate_epilogue(const FusedProduct& fused, Request request) {
  request.inputs = request.inputs.first(fused.bias_input() + 1);
  const RunProduct product = bind_product({.product = fused.product, .may_round = fused.may_round}, 0, request);
  return request.kernel([fused, product](Inputs in, Outputs out, Workers& workers) {
    product(in, out[0].data<float>(), workers);
    apply_epilogue(fused, in, out[0].values<float>());
  });
}

/// A product with a constant matrix. Another number of rows, as for a text of another length, changes little in it.
KernelPtr prepare_dense(const FusedProduct& fused, const Request& request) {
  const std::shared_ptr<Convolution> dense = convolution_for(fused, 0, request);
  const auto run = [bound = bind_convolution(fused, dense, request)](Inputs in, Outputs out, Workers& workers) {
    bound(in, out[0].data<float>(), workers);
  };
  // The weights are held, so no others can have their address.
  auto resize = [dense, weights = request.inputs[1].value](const Node& node) {
    const Tensor* now = node.input(1)->constant();
    if (!now || now->bytes().data() != weights.bytes().data() || now->shape() != weights.shape()) return false;
    const Dims& y = *node.output()->type.dims;
    return dense->set_rows(product(std::span(y).first(y.size() - 1)).number());
  };
  return request.kernel(run, fused.bias_input() + 1, std::move(resize));
}

KernelPtr prepare_fused(const FusedProduct& fused, const Request& request) {
  if (fused.product.is<ops::MatMul>()) return prepare_dense(fused, request);
  if (fused.has_residual && fused.is_depthwise(request.input_shape(1)))
    return prepare_with_separate_epilogue(fused, request);
  const RunProduct bound = bind_product(fused, 0, request);
  const auto run = [bound](Inputs in, Outputs out, Workers& workers) { bound(in, out[0].data<float>(), workers); };
  return request.kernel(run, fused.bias_input() + 1);
}

KernelPtr prepare_joined(const JoinedProducts& op, const Request& request) {
  std::vector<RunProduct> runs;
  std::span<const Type> inputs = request.inputs;
  for (const JoinedProducts::Part& part : op.parts) {
    const Type output = Type::of(DType::Float32, ops::joined(ops::part(op.shape, 0, -1), {part.channels}));
    const Request own{
        {request.node, inputs.first(part.inputs), {&output, 1}}, request.workers, request.weights, request.winograd};
    const int64_t gap = op.shape.back() - part.channels;
    runs.push_back(part.product ? bind_product(*part.product, gap, own)
                                : bind_copy(element_count(op.shape) / op.shape.back(), part.channels, gap));
    inputs = inputs.subspan(part.inputs);
  }
  return request.kernel([parts = op.parts, runs](Inputs in, Outputs out, Workers& workers) {
    auto* output = out[0].data<float>();
    for (size_t i = 0; i < parts.size(); ++i) {
      runs[i](in, output, workers);
      in = in.from(parts[i].inputs);
      output += parts[i].channels;
    }
  });
}

KernelPtr prepare_separable(const SeparableBlock& op, const Request& request) {
  const Separable& block = op.block;
  const auto pack = [&](size_t input, int64_t inputs, int64_t outputs) {
    return outputs > 0 ? packed_once(*make_dense(1, inputs, outputs, false, {}), input, request) : nullptr;
  };
  const size_t middle = block.expand.outputs > 0 ? 3 : 1;
  const std::shared_ptr<const float> expand = pack(1, block.inputs, block.expand.outputs);
  const std::shared_ptr<const float> project = pack(middle + 2, block.depthwise.outputs, block.project.outputs);
  const auto run = [op, middle, expand, project](Inputs in, Outputs out, Workers& workers) {
    Separable::Operands operands{.input = in[0].data<float>(), .output = out[0].data<float>()};
    if (expand) operands.expand = {expand.get(), in[2].data<float>()};
    operands.depthwise = {in[middle].data<float>(), in[middle + 1].data<float>()};
    if (project) operands.project = {project.get(), in[middle + 3].data<float>()};
    if (op.has_residual) operands.residual = in[middle + 4].data<float>();
    op.block.run(operands, workers);
  };
  return request.kernel(run, middle + 4);
}

KernelPtr prepare_prologue(const PrologueLayer& op, const Request& request) {
  const size_t weights = op.weights_input();
  const std::shared_ptr<const float> packed =
      packed_once(*make_dense(1, op.product.inputs(), op.product.outputs, false, {}), weights, request);
  auto run = [op, weights, packed, parts = std::vector<const float*>(op.product.parts.size())](
                 Inputs in, Outputs out, Workers& workers) mutable {
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = in[i].data<float>();
    const ConvOperands product{.weights = packed.get(),
                               .bias = in[weights + 1].data<float>(),
                               .residual = weights + 2 < in.size() ? in[weights + 2].data<float>() : nullptr,
                               .output = out[0].data<float>()};
    const float* shift = op.has_shift ? in[weights - 1].data<float>() : nullptr;
    op.product.run({parts, in[parts.size()].data<float>(), shift, product}, workers);
  };
  return request.kernel(std::move(run), weights + 2);
}

/// Null where `b` is not constant, or so narrow that padding would multiply its size.
std::shared_ptr<const float> packed_matrices(const BatchedProduct& product, const Request& request) {
  const Tensor& b = request.inputs[1].value;
  if (!b.has_value() || 2 * product.columns < lanes()) return nullptr;
  const int64_t matrices = b.size() / (product.depth * product.columns);
  const int64_t size = packed_size(product.depth, product.columns);
  return request.weights.get(b, {product.transpose_b ? 'B' : 'b'}, matrices * size, [&](float* packed) {
    for (int64_t i = 0; i < matrices; ++i)
      pack_matrix(product.matrix_of_b(b.data<float>(), i), packed + i * size, request.workers);
  });
}

KernelPtr prepare_matmul(const ops::MatMul& op, const Request& request) {
  const Shape a = request.input_shape(0);
  const Shape y = request.output_shape();
  const Shape batch = ops::part(y, 0, -2);
  BatchedProduct product{y[batch.size()], a[a.size() - (op.transpose_a ? 2 : 1)], y.back(), op.transpose_a,
                         op.transpose_b};
  ops::RowWalk walk(batch, {ops::broadcast_layout(ops::part(a, 0, -2), batch),
                            ops::broadcast_layout(ops::part(request.input_shape(1), 0, -2), batch)});
  for (; !walk.done(); walk.next()) {
    for (int64_t i = 0; i < walk.length(); ++i) {
      product.a_indices.push_back(walk.offset(0) + i * walk.step(0));
      product.b_indices.push_back(walk.offset(1) + i * walk.step(1));
    }
  }
  product.packed_b = packed_matrices(product, request);
  return request.kernel([product = std::move(product)](Inputs in, Outputs out, Workers& workers) {
    product.run(in[0].data<float>(), in[1].data<float>(), out[0].data<float>(), workers);
  });
}

KernelPtr prepare_attention(const fusion::Attention& op, const Request& request) {
  std::vector<Shape> shapes;
  for (const Type& input : request.inputs) shapes.push_back(*input.shape());
  return request.kernel([op, layout = fusion::AttentionLayout(op, shapes)](Inputs in, Outputs out, Workers& workers) {
    attend(op, layout, in, out[0].data<float>(), workers);
  });
}

}  // namespace

KernelPtr prepare_product(const Request& request) {
  const Node& node = request.node;
  if (const auto* fused = node.as<FusedProduct>())
    return is_within_limits(*fused) ? prepare_fused(*fused, request) : nullptr;
  if (const auto* joined = node.as<JoinedProducts>()) return prepare_joined(*joined, request);
  if (const auto* block = node.as<SeparableBlock>()) return prepare_separable(*block, request);
  if (const auto* layer = node.as<PrologueLayer>()) return prepare_prologue(*layer, request);
  if (request.has_empty_input()) return nullptr;
  if (const auto* attention = node.as<fusion::Attention>()) return prepare_attention(*attention, request);
  if (has_operator(node.op())) return prepare_fused({node.op()}, request);
  const auto* matmul = node.as<ops::MatMul>();
  return matmul ? prepare_matmul(*matmul, request) : nullptr;
}

}  // namespace thaw::cpu
