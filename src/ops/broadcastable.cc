#include "ops/broadcastable.h"

#include <algorithm>

namespace thaw::ops {
namespace {

/// Absent where that depends on sizes that are not known.
std::optional<bool> broadcasts(const Type& a, const Type& b) {
  const auto is_single = [](const Type& type) { return type.has_rank() && product(*type.dims) == 1; };
  if (is_single(a) || is_single(b)) return true;
  if (!a.has_rank() || !b.has_rank()) return std::nullopt;
  std::optional<bool> answer = true;
  for (int64_t axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    if (a.dim(axis) == b.dim(axis) || a.dim(axis) == 1 || b.dim(axis) == 1) continue;
    if (conflict(a.dim(axis), b.dim(axis))) return false;
    answer.reset();
  }
  return answer;
}

}  // namespace

OutputTypes Broadcastable::infer(const Operands& in) {
  const std::optional<bool> answer = broadcasts(in[0], in[1]);
  return {answer ? Type::of(scalar_tensor(*answer)) : Type{DType::Bool, Dims{}}};
}

void Broadcastable::evaluate(Inputs in, Outputs out) {
  *out[0].data<bool>() = broadcasts(Type::of(in[0]), Type::of(in[1])) == true;
}

}  // namespace thaw::ops
