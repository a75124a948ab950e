#include "cpu/operators/movement.h"
#include "cpu/plan/prepare.h"
#include "ops/movement.h"

namespace thaw::cpu {
namespace {

KernelPtr prepare_concat(const Request& request) {
  const Shape y = request.output_shape();
  const int64_t rows = element_count(y, 0, normalize_axis(to_int(request.inputs[0].value), std::ssize(y)));
  return request.kernel([rows, parts = std::vector<std::span<const std::byte>>(request.inputs.size() - 1)](
                            Inputs in, Outputs out, Workers& workers) mutable {
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = in[i + 1].bytes();
    concatenate(parts, rows, out[0].bytes(), workers);
  });
}

KernelPtr prepare_transpose(const Request& request) {
  const Shape x = request.input_shape(0);
  Ints order = to_ints(request.inputs[1].value);
  for (int64_t& axis : order) axis = normalize_axis(axis, std::ssize(x));
  return request.unary_kernel(Transposition(x, order));
}

}  // namespace

KernelPtr prepare_movement(const Request& request) {
  if (request.node.as<ops::Concat>() && is_plain(request.outputs[0].dtype) && request.inputs[0].is_constant()) {
    return prepare_concat(request);
  }
  if (request.node.as<ops::Transpose>() && request.outputs[0].dtype == DType::Float32 &&
      request.inputs[1].is_constant()) {
    return prepare_transpose(request);
  }
  return nullptr;
}

}  // namespace thaw::cpu
