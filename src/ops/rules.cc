#include "ops/rules.h"

namespace thaw::ops {

std::optional<Dims> broadcast(const std::optional<Dims>& a, const std::optional<Dims>& b) {
  if (!a || !b) return std::nullopt;
  Dims result = a->size() >= b->size() ? *a : *b;
  const Dims& shorter = a->size() >= b->size() ? *b : *a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Dim& size = result[result.size() - shorter.size() + i];
    const Dim& other = shorter[i];
    if (other == 1 || other == size) continue;
    if (size != 1 && conflict(size, other)) {
      fail("the shapes {} and {} cannot be broadcast", describe(Type{.dims = a}.partial_shape()),
           describe(Type{.dims = b}.partial_shape()));
    }
    if (size == 1 || other.is_number()) {
      size = other;
    } else if (!size.is_number()) {
      size = Dim::unknown();  // Either may turn out to be 1.
    }
  }
  return result;
}

Dim agreed(const Dim& a, const Dim& b, std::string_view what) {
  require(!conflict(a, b), "the inputs differ in {}: {} and {}", what, a, b);
  return better_known(a, b);
}

void require_same_dtype(const Type& a, const Type& b) {
  require(a.dtype == b.dtype, "{} and {} must have one dtype", a, b);
}

void require_rank_at_least(const Type& type, int64_t rank) {
  require(!type.has_rank() || type.rank() >= rank, "expected at least {} axes, but got {}", rank, type);
}

Type with_unknown_sizes(const Type& type) {
  return type.has_rank() ? Type{type.dtype, unknown_dims(type.rank())} : Type{type.dtype};
}

std::vector<bool> axis_mask(const Ints& axes, int64_t rank) {
  std::vector<bool> mask(rank);
  for (const int64_t axis : axes) mask[normalize_axis(axis, rank)] = true;
  return mask;
}

}  // namespace thaw::ops
