#include "ops/shape.h"

#include <algorithm>
#include <cmath>

#include "ops/arithmetic.h"
#include "ops/rules.h"

namespace thaw::ops {
namespace {

/// What a -1 stands for beside `others`, some of which are not known. Should one be 0, TensorFlow leaves the empty axes
/// out on both sides. So each must be an axis of x too, and the rest of x must be numbers, which cannot drop out.
Dim size_beside_unknowns(Dims x, const Dims& others) {
  Dim divisor = 1;
  for (const Dim& other : others) {
    if (other.is_number()) {
      divisor = divisor * other;
    } else if (const auto axis = std::ranges::find(x, other); axis != x.end()) {
      x.erase(axis);
    } else {
      return Dim::unknown();
    }
  }
  const Dim rest = product(x);
  return (rest.is_number() && rest != 0 ? exact_div(rest, divisor) : std::nullopt).value_or(Dim::unknown());
}

}  // namespace

OutputTypes ShapeOf::infer(const Operands& in) const {
  require(is_index(dtype) && !in[0].list, "cannot give the shape of {} as {}", in[0], dtype);
  return {{dtype, Dims{in[0].has_rank() ? in[0].rank() : Dim::unknown()}}};
}

OutputTypes Reshape::infer(const Operands& in) {
  const Type& x = in[0];
  require(!x.list, "a list cannot be reshaped");
  std::optional<Dims> dims = in.elements(1);
  if (!dims) return {{x.dtype}};
  const auto refuse = [&] { fail("cannot reshape {} to [{}]", x, join(*in.elements(1), ",")); };

  const auto open = std::ranges::find(*dims, Dim(-1));
  const bool has_open = open != dims->end();
  if (has_open) *open = 1;
  for (Dim& dim : *dims) {
    if (dim.is_number() && dim.number() < 0) refuse();
    // Beside a -1, no other size can be -1.
    if (!dim.is_nonnegative()) dim = has_open ? dim.as_size() : Dim::unknown();
  }
  const Dim count = x.has_rank() ? product(*x.dims) : Dim::unknown();
  const Dim given = product(*dims);
  if (!has_open) {
    if (conflict(count, given)) refuse();
  } else if (given == 0) {
    // TensorFlow leaves the empty axes out on both sides.
    const auto nonzero_product = [](Dims sizes) { return std::erase(sizes, 0), product(sizes); };
    if (conflict(count, 0)) refuse();
    *open = x.shape() ? floor_div(nonzero_product(*x.dims), nonzero_product(*dims)).as_size() : Dim::unknown();
  } else if (!given.is_number()) {
    *open = x.has_rank() ? size_beside_unknowns(*x.dims, *dims) : Dim::unknown();
  } else {
    const std::optional<Dim> rest = exact_div(count, given);
    if (!rest && count.is_number()) refuse();
    *open = rest ? rest->as_size() : Dim::unknown();
  }
  return {{x.dtype, std::move(dims)}};
}

OutputTypes Squeeze::infer(const Operands& in) const {
  const Type& x = in[0];
  if (!x.has_rank() || (axes.empty() && !x.shape())) return {{x.dtype}};
  const std::vector<bool> listed = axis_mask(axes, x.rank());
  Dims dims;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    require(!listed[axis] || !conflict(x.dim(axis), 1), "cannot squeeze axis {} of {}", axis, x);
    if (axes.empty() ? x.dim(axis) != 1 : !listed[axis]) dims.push_back(x.dim(axis));
  }
  return {{x.dtype, std::move(dims)}};
}

OutputTypes ExpandDims::infer(const Operands& in) {
  const Type& x = in[0];
  if (!x.has_rank()) return {{x.dtype}};
  const std::optional<int64_t> axis = in.integer(1);
  if (!axis) return {{x.dtype, unknown_dims(x.rank() + 1)}};
  Dims dims = *x.dims;
  dims.insert(dims.begin() + normalize_axis(*axis, x.rank() + 1), 1);
  return {{x.dtype, std::move(dims)}};
}

OutputTypes EnsureShape::infer(const Operands& in) const {
  if (!compatible(in[0].partial_shape(), shape)) fail("{} must have the shape {}", in[0], describe(shape));
  Dims dims = in[0].dims_of_rank(std::ssize(shape));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] >= 0) dims[axis] = shape[axis];
  }
  return {{in[0].dtype, std::move(dims)}};
}

OutputTypes BroadcastShapes::infer(const Operands& in) {
  return {{in[0].dtype, Dims{max(in[0].dims_of_rank(1)[0], in[1].dims_of_rank(1)[0])}}};
}

std::optional<Dims> BroadcastShapes::track(const Operands& in) { return broadcast(in.sizes(0), in.sizes(1)); }

void BroadcastShapes::evaluate(Inputs in, Outputs out) {
  convert(vector_tensor(*to_shape(*broadcast(to_dims(to_ints(in[0])), to_dims(to_ints(in[1]))))), out[0]);
}

namespace {

template <class T>
int64_t range_length(T start, T limit, T step) {
  require(step > 0 ? start <= limit : step < 0 && start >= limit, "no range leads from {} to {} in steps of {}", start,
          limit, step);
  // Floats are divided in their own precision, as TensorFlow does.
  using Real = std::conditional_t<std::is_integral_v<T>, long double, T>;
  const Real length = std::ceil((static_cast<Real>(limit) - static_cast<Real>(start)) / static_cast<Real>(step));
  require(length < 0x1p62F, "the range from {} to {} is too long", start, limit);
  return static_cast<int64_t>(length);
}

}  // namespace

OutputTypes Range::infer(const Operands& in) {
  const DType dtype = in[0].dtype;
  require_same_dtype(in[0], in[1]);
  require_same_dtype(in[0], in[2]);
  Dim length = Dim::unknown();
  if (in.value(0) && in.value(1) && in.value(2)) {
    dispatch(kFloats | kIndices, dtype, [&]<class T>() {
      const auto scalar = [&](size_t i) { return *in.value(i)->reshaped({}).data<T>(); };
      length = range_length(scalar(0), scalar(1), scalar(2));
    });
  } else if (is_index(dtype)) {
    length = ceil_div(in.elements(1, 1)[0] - in.elements(0, 1)[0], in.elements(2, 1)[0]).as_size();
  }
  return {{dtype, Dims{length}}};
}

void Range::evaluate(Inputs in, Outputs out) {
  dispatch(kFloats | kIndices, out[0].dtype(), [&]<class T>() {
    const T start = *in[0].data<T>();
    const T step = *in[2].data<T>();
    T* numbers = out[0].data<T>();
    for (int64_t i = 0; i < out[0].size(); ++i) numbers[i] = wrapping_add(start, wrapping_mul(static_cast<T>(i), step));
  });
}

}  // namespace thaw::ops
