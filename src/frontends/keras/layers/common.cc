#include "frontends/keras/layers/common.h"

#include "ops/movement.h"
#include "ops/rules.h"
#include "ops/slice.h"

namespace thaw::keras {

bool is_channels_first(Context& c) {
  const std::string format = c.word("data_format", "channels_last");
  if (format == "channels_last" || format == "NHWC") return false;
  require(format == "channels_first" || format == "NCHW", ErrorKind::Unsupported,
          "the data format '{}' is not supported", format);
  return true;
}

Expr in_channels_last(Context& c, int64_t spatial_rank, Expr x, const std::function<Expr(Expr)>& apply) {
  return frontends::in_channels_last(is_channels_first(c), spatial_rank, x, apply);
}

Expr add_bias(Context& c, Expr x, const PartialShape& shape) {
  return c.flag("use_bias", true) ? x + c.weight(shape) : x;
}

Expr shape_along(Expr x, const Ints& axes) {
  const std::vector<bool> is_listed = ops::axis_mask(axes, known_rank(x));
  Exprs sizes{x.ints({})};
  for (int64_t axis = 0; axis < std::ssize(is_listed); ++axis)
    sizes.push_back(is_listed[axis] ? slice(shape_of(x), axis, axis + 1) : x.ints({1}));
  return concat(sizes, 0);
}

Expr slice_axis(Expr x, int64_t axis, Expr begin, Expr end) {
  constexpr int64_t kMostMasked = 31;
  require(axis < kMostMasked && axis > -kMostMasked, "there is no axis {}", axis);
  // An axis that counts from the end follows an ellipsis.
  const int64_t before = axis >= 0 ? axis : 1;
  const int64_t after = axis >= 0 ? 0 : -axis - 1;
  const int64_t others = (int64_t{1} << (before + 1 + after)) - 1 - (int64_t{1} << before);
  const auto among_zeros = [&](Expr bound) {
    return concat({x.ints(Ints(before)), reshape(bound, {1}), x.ints(Ints(after))}, 0);
  };
  return emit(ops::StridedSlice{.begin_mask = others, .end_mask = others, .ellipsis_mask = axis >= 0 ? 0 : 1},
              {x, among_zeros(begin), among_zeros(end), x.ints(Ints(before + 1 + after, 1))});
}

Expr repeat(Expr x, int64_t axis, int64_t count) {
  if (count == 1) return x;
  if (axis < 0) axis = normalize_axis(axis, known_rank(x));
  const Expr before = slice(shape_of(x), 0, axis);
  const Expr size = slice(shape_of(x), axis, axis + 1);
  const Expr after = slice(shape_of(x), axis + 1);
  const Expr copies = broadcast_to(expand_dims(x, axis + 1), concat({before, size, x.ints({count}), after}, 0));
  return reshape(copies, concat({before, size * static_cast<double>(count), after}, 0));
}

Expr zeros(Expr shape, DType dtype) { return broadcast_to(shape.with(Tensor(dtype, {})), shape); }

}  // namespace thaw::keras
