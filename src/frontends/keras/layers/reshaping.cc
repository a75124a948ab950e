#include "frontends/keras/layers/common.h"
#include "ops/movement.h"
#include "ops/resize.h"
#include "ops/rules.h"
#include "ops/slice.h"

namespace thaw::keras {
namespace {

using ops::joined;

Expr batch_of(Expr x) { return slice(shape_of(x), 0, 1); }

Results flatten(Context& c) {
  Expr x = c.input();
  if (is_channels_first(c) && known_rank(x) > 2) x = transpose(x, ops::to_channels_last(known_rank(x)));
  return reshape(x, concat({batch_of(x), reduce(Reduction::Prod, slice(shape_of(x), 1), {0}, true)}, 0));
}

Results reshape_layer(Context& c) {
  const Expr x = c.input();
  Shape shape = c.option("target_shape").as_shape();
  // The open size is worked out here if it can be, since the batch's is unknown.
  const auto open = std::ranges::find(shape, -1);
  const std::optional<Shape> sizes =
      x.type().has_rank() && x.type().rank() > 0 ? to_shape(ops::part(*x.type().dims, 1)) : std::nullopt;
  if (sizes && std::ranges::count(shape, -1) == 1 && std::ranges::count(shape, 0) == 0) {
    *open = 1;
    *open = element_count(*sizes) / element_count(shape);
  }
  return reshape(x, concat({batch_of(x), x.ints(shape)}, 0));
}

Results repeat_vector(Context& c) { return repeat(expand_dims(c.input(), 1), 1, c.count("n")); }

/// The amounts before and after each axis, the batch's and the channels' included. The config has one number for all,
/// one for each spatial axis, or a pair for each.
Ints margins(Context& c, std::string_view key, int64_t rank) {
  const Json& value = c.option(key);
  const bool has_axes = value.is_list() && (rank > 1 || (!value.items.empty() && value.items[0].is_list()));
  require(!has_axes || std::ssize(value.items) == rank, "'{}' cannot be {}", key, value);
  Ints amounts;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Ints pair = (has_axes ? value.items[axis] : value).as_ints();
    require((pair.size() == 1 || pair.size() == 2) && std::ranges::min(pair) >= 0, "'{}' cannot be {}", key, value);
    amounts.insert(amounts.end(), {pair.front(), pair.back()});
  }
  return joined(joined({0, 0}, amounts), {0, 0});
}

template <int64_t kRank>
Results zero_padding(Context& c) {
  const Tensor amounts({kRank + 2, 2}, margins(c, "padding", kRank));
  return in_channels_last(c, kRank, c.input(), [&](Expr x) { return emit(ops::Pad{}, {x, x.with(amounts)}); });
}

template <int64_t kRank>
Results cropping(Context& c) {
  const Ints amounts = margins(c, "cropping", kRank);
  ops::StridedSlice op;
  Ints begin;
  Ints end;
  for (int64_t axis = 0; axis < kRank + 2; ++axis) {
    begin.push_back(amounts[2 * axis]);
    end.push_back(-amounts[2 * axis + 1]);
    if (begin.back() == 0) op.begin_mask |= int64_t{1} << axis;
    if (end.back() == 0) op.end_mask |= int64_t{1} << axis;
  }
  return in_channels_last(c, kRank, c.input(), [&](Expr x) {
    return emit(op, {x, x.ints(begin), x.ints(end), x.ints(Ints(kRank + 2, 1))});
  });
}

template <int64_t kRank>
Results upsampling(Context& c) {
  const Ints factors = c.sizes("size", kRank, 2);
  return in_channels_last(c, kRank, c.input(), [&](Expr x) {
    for (int64_t axis = 0; axis < kRank; ++axis) x = repeat(x, axis + 1, factors[axis]);
    return x;
  });
}

Results upsampling_2d(Context& c) {
  using enum ops::Resize::Method;
  const Ints factors = c.sizes("size", 2, 2);
  const std::string method = c.word("interpolation", "nearest");
  return in_channels_last(c, 2, c.input(), [&](Expr x) {
    if (method == "nearest") return emit(ops::Resize{Nearest, ops::Sampling::HalfPixel, factors}, {x});
    if (method != "bilinear") return resize(x, slice(shape_of(x), 1, 3) * x.ints(factors), method);
    const auto sampling = c.version().has_tensorflow2_meaning() ? ops::Sampling::HalfPixel : ops::Sampling::Legacy;
    return emit(ops::Resize{Bilinear, sampling, factors}, {cast(x, DType::Float32)});
  });
}

}  // namespace

void add_reshaping_layers(Table& table) {
  table.begin("Reshaping");
  table.add("Flatten", flatten);
  table.add("Reshape", reshape_layer);
  table.add("Permute", [](Context& c) { return transpose(c.input(), joined({0}, c.option("dims").as_ints())); });
  table.add("RepeatVector", repeat_vector);
  table.add("ZeroPadding1D", zero_padding<1>);
  table.add("ZeroPadding2D", zero_padding<2>);
  table.add("ZeroPadding3D", zero_padding<3>);
  table.add("Cropping1D", cropping<1>);
  table.add("Cropping2D", cropping<2>);
  table.add("Cropping3D", cropping<3>);
  table.add("UpSampling1D", upsampling<1>);
  table.add("UpSampling2D", upsampling_2d);
  table.add("UpSampling3D", upsampling<3>);
}

}  // namespace thaw::keras
