#include "ops/gather.h"

#include <algorithm>

#include "ops/arithmetic.h"
#include "ops/elementwise.h"
#include "ops/rules.h"

namespace thaw::ops {
namespace {

int64_t checked_index(int64_t index, int64_t size) {
  require(index >= 0 && index < size, "the index {} is not in [0, {})", index, size);
  return index;
}

/// The offset in `shape` of the slice that each row of the indices names.
Ints slice_offsets(const Shape& shape, const Tensor& indices) {
  const Ints coordinates = to_ints(indices);
  const Ints strides = strides_of(shape);
  const int64_t depth = indices.shape().back();
  Ints offsets(element_count(indices.shape(), 0, indices.rank() - 1));
  for (size_t row = 0; row < offsets.size(); ++row) {
    for (int64_t axis = 0; axis < depth; ++axis) {
      offsets[row] += checked_index(coordinates[row * depth + axis], shape[axis]) * strides[axis];
    }
  }
  return offsets;
}

/// The shape of all the slices that the indices name.
std::optional<Dims> slices_of(const Type& x, const Type& indices) {
  require_rank_at_least(indices, 1);
  const Dim depth = indices.dim(-1);
  if (!x.has_rank() || !depth.is_number()) return std::nullopt;
  require_rank_at_least(x, depth.number());
  return joined(part(*indices.dims, 0, -1), part(*x.dims, depth.number()));
}

template <class T>
T combined(ScatterNd::Combine combine, T old, T update) {
  switch (combine) {
    case ScatterNd::Combine::Add: return wrapping_add(old, update);
    case ScatterNd::Combine::Sub: return wrapping_sub(old, update);
    case ScatterNd::Combine::Mul: return wrapping_mul(old, update);
    case ScatterNd::Combine::Max: return std::max(old, update);
    case ScatterNd::Combine::Min: return std::min(old, update);
    default: return update;
  }
}

}  // namespace

OutputTypes Gather::infer(const Operands& in) const {
  const Type& x = in[0];
  const Type& indices = in[1];
  const std::optional<int64_t> given_axis = in.integer(2);
  if (!x.has_rank() || !indices.has_rank() || !given_axis) return {{x.dtype}};
  const int64_t batch = batch_dims < 0 ? batch_dims + indices.rank() : batch_dims;
  const int64_t axis = normalize_axis(*given_axis, x.rank());
  require(batch >= 0 && batch <= std::min(axis, indices.rank()), "batch_dims {} does not fit axis {} and indices {}",
          batch_dims, axis, indices);
  Dims dims = part(*x.dims, 0, axis);
  for (int64_t i = 0; i < batch; ++i) dims[i] = agreed(dims[i], indices.dim(i), "batch size");
  return {{x.dtype, joined(joined(std::move(dims), part(*indices.dims, batch)), part(*x.dims, axis + 1))}};
}

void Gather::evaluate(Inputs in, Outputs out) const {
  const Shape& shape = in[0].shape();
  const Ints indices = to_ints(in[1]);
  const int64_t batch = batch_dims < 0 ? batch_dims + in[1].rank() : batch_dims;
  const int64_t axis = normalize_axis(to_int(in[2]), in[0].rank());
  const int64_t rows = element_count(shape, 0, axis);
  const int64_t rows_per_item = element_count(shape, batch, axis);
  const int64_t count = element_count(in[1].shape(), batch, in[1].rank());
  const int64_t inner = element_count(shape, axis + 1, in[0].rank());
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t index = checked_index(indices[row / rows_per_item * count + i], shape[axis]);
      copy_elements(in[0], (row * shape[axis] + index) * inner, out[0], (row * count + i) * inner, inner);
    }
  }
}

OutputTypes GatherNd::infer(const Operands& in) { return {{in[0].dtype, slices_of(in[0], in[1])}}; }

void GatherNd::evaluate(Inputs in, Outputs out) {
  const Ints offsets = slice_offsets(in[0].shape(), in[1]);
  const int64_t slice = out[0].size() / std::ssize(offsets);
  for (int64_t i = 0; i < std::ssize(offsets); ++i) copy_elements(in[0], offsets[i], out[0], i * slice, slice);
}

OutputTypes ScatterNd::infer(const Operands& in) {
  require_same_dtype(in[0], in[2]);
  const Type wanted{in[0].dtype, slices_of(in[0], in[1])};
  require(compatible(wanted.partial_shape(), in[2].partial_shape()), "the updates must be {}, not {}", wanted, in[2]);
  return {in[0].without_content()};
}

void ScatterNd::evaluate(Inputs in, Outputs out) const {
  copy_elements(in[0], 0, out[0], 0, in[0].size());
  const Ints offsets = slice_offsets(in[0].shape(), in[1]);
  const int64_t slice = element_count(in[0].shape(), in[1].shape().back(), in[0].rank());
  for (int64_t i = 0; i < std::ssize(offsets); ++i) {
    if (combine == Combine::Replace) {
      copy_elements(in[2], i * slice, out[0], offsets[i], slice);
      continue;
    }
    dispatch(kReals, in[0].dtype(), [&]<class T>() {
      T* target = out[0].data<T>() + offsets[i];
      const T* update = in[2].data<T>() + i * slice;
      for (int64_t k = 0; k < slice; ++k) target[k] = combined<T>(combine, target[k], update[k]);
    });
  }
}

OutputTypes NonZero::infer(const Operands& in) {
  return {{DType::Int64, Dims{Dim::unknown(), in[0].has_rank() ? in[0].rank() : Dim::unknown()}}};
}

void NonZero::evaluate(Inputs in, Outputs out) {
  // A cast to bool would overlook the imaginary parts.
  const Tensor mask = is_complex(in[0].dtype())
                          ? Op(Binary{Binary::Kind::NotEqual})({in[0], Tensor(in[0].dtype(), {})}).front()
                          : converted(in[0], DType::Bool);
  const std::span<const bool> flags = mask.values<bool>();
  const Ints strides = strides_of(mask.shape());
  out[0] = uninitialized(DType::Int64, {std::ranges::count(flags, true), mask.rank()});
  auto* coordinate = out[0].data<int64_t>();
  for (int64_t i = 0; i < mask.size(); ++i) {
    if (!flags[i]) continue;
    for (size_t axis = 0; axis < strides.size(); ++axis) *coordinate++ = i / strides[axis] % mask.shape()[axis];
  }
}

}  // namespace thaw::ops
