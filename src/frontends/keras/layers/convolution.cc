#include "frontends/keras/layers/common.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/patches.h"
#include "ops/rules.h"

namespace thaw::keras {
namespace {

using ops::joined;
using ops::part;

int64_t reach_of(const ops::Window& window, const Ints& kernel, size_t axis) {
  return (kernel[axis] - 1) * window.dilations[axis] + 1;
}

/// Theano convolves where the others correlate.
Expr as_correlation(const Context& c, Expr kernel, int64_t rank) {
  return c.is_from_theano() ? emit(ops::Reverse{}, {kernel, kernel.ints(iota(rank))}) : kernel;
}

/// [spatial..., channels, multiplier] already lies in memory as the kernel of a grouped convolution does.
Expr depthwise_part(Context& c, Expr x, const Ints& size) {
  c.ignore({"groups", "filters"});  // Keras 2 wrote them, and did not use them.
  const Expr kernel = c.weight(joined(size, {-1, c.count("depth_multiplier", 1)}));
  const Expr grouped = as_correlation(c, reshape(kernel, joined(size, {1, -1})), std::ssize(size));
  return convolve(x, grouped, window_of(c, size), known_size(kernel, -2));
}

template <class Apply>
Expr convolution_layer(Context& c, int64_t rank, const Apply& apply) {
  const Ints size = c.sizes("kernel_size", rank);
  const Expr y =
      in_channels_last(c, rank, c.real_input(), [&](Expr x) { return add_bias(c, apply(x, size), Shape{-1}); });
  return activation_of(c)(y);
}

template <int64_t kRank>
Results convolution(Context& c) {
  return convolution_layer(c, kRank, [&](Expr x, const Ints& size) {
    return convolve(x, convolution_kernel(c, size, c.count("filters")), window_of(c, size), c.count("groups", 1));
  });
}

template <int64_t kRank>
Results depthwise(Context& c) {
  return convolution_layer(c, kRank, [&](Expr x, const Ints& size) { return depthwise_part(c, x, size); });
}

template <int64_t kRank>
Results separable(Context& c) {
  return convolution_layer(c, kRank, [&](Expr x, const Ints& size) {
    const Expr filtered = depthwise_part(c, x, size);
    return convolve(filtered, c.weight(joined(Ints(kRank, 1), {-1, c.count("filters")})), ops::Window::plain(kRank));
  });
}

/// How much longer each axis of the result is than the input's times the stride.
Ints growth_of(Context& c, Expr x, const ops::Window& window, const Ints& size) {
  const bool is_same = c.word("padding", "valid") == "same";
  const Json& extras = c.option("output_padding");
  // Keras 1 named the result's shape itself.
  const Json& shape = c.option("output_shape");
  Ints growth;
  for (size_t axis = 0; axis < size.size(); ++axis) {
    const int64_t reach = reach_of(window, size, axis);
    const int64_t stride = window.strides[axis];
    const int64_t padding = is_same ? reach / 2 * 2 : window.before[axis] + window.after[axis];
    if (shape.is_list() && shape.items.size() == size.size() + 2) {
      const int64_t wanted = shape.items[axis + (is_channels_first(c) ? 2 : 1)].as_integer();
      growth.push_back(wanted - known_size(x, static_cast<int64_t>(axis) + 1) * stride);
    } else if (!extras.is_null()) {
      const Ints amounts = extras.as_ints();
      require(amounts.size() == 1 || amounts.size() == size.size(), "'output_padding' cannot be {}", extras);
      growth.push_back(reach - padding + amounts[axis % amounts.size()] - stride);
    } else {
      growth.push_back(is_same ? 0 : padding == 0 ? std::max<int64_t>(reach - stride, 0) : reach - padding - stride);
    }
  }
  return growth;
}

template <int64_t kRank>
Results transposed(Context& c) {
  require(c.count("groups", 1) == 1, ErrorKind::Unsupported, "groups are not supported");
  return convolution_layer(c, kRank, [&](Expr x, const Ints& size) {
    const int64_t filters = c.count("filters");
    Ints swapped = iota(kRank + 2);
    std::swap(swapped[kRank], swapped[kRank + 1]);
    const Expr kernel = c.version().is_since(2) ? as_correlation(c, c.weight(joined(size, {filters, -1})), kRank)
                                                : transpose(convolution_kernel(c, size, filters), swapped);
    const ops::Window window = window_of(c, size);
    return emit(ops::ConvTranspose{window, 1, growth_of(c, x, window, size)}, {x, kernel});
  });
}

/// Each position of the result has a kernel of its own.
template <int64_t kRank>
Results locally_connected(Context& c) {
  require(c.integer("implementation", 1) == 1, ErrorKind::Unsupported, "only implementation=1 is supported");
  const Ints size = c.sizes("kernel_size", kRank);
  const int64_t filters = c.count("filters");
  const bool channels_first = is_channels_first(c);
  const Expr y = in_channels_last(c, kRank, c.real_input(), [&](Expr x) {
    Expr patches = emit(ops::Patches{size, window_of(c, size)}, {x, x.scalar(0)});
    const Expr leading = slice(shape_of(patches), 0, kRank + 1);
    if (channels_first) patches = transpose(patches, joined(iota(kRank + 1), {kRank + 2, kRank + 1}));
    const Expr kernel = c.weight(Shape{-1, -1, filters});
    const Expr rows = reshape(patches, {-1, known_size(kernel, 0), known_size(kernel, 1)});
    return reshape(emit(ops::Einsum{"bpi,pio->bpo"}, {rows, kernel}), concat({leading, x.ints({filters})}, 0));
  });
  if (!c.flag("use_bias", true)) return activation_of(c)(y);
  // Keras reshapes the bias for a channels-first result, where it ought to transpose it.
  return activation_of(c)(y + reshape(c.weight(), slice(shape_of(y), 1)));
}

}  // namespace

ops::Window window_of(Context& c, const Ints& kernel) {
  const int64_t rank = std::ssize(kernel);
  ops::Window window = ops::Window::plain(rank);
  window.strides = c.sizes("strides", rank, 1);
  window.dilations = c.sizes("dilation_rate", rank, 1);
  const std::string padding = c.word("padding", "valid");
  require(padding == "valid" || padding == "same" || padding == "causal" || padding == "full", ErrorKind::Unsupported,
          "the padding '{}' is not supported", padding);
  window.same = padding == "same" && !c.is_from_theano();
  for (int64_t axis = 0; axis < rank && !window.same && padding != "valid"; ++axis) {
    const int64_t reach = reach_of(window, kernel, axis);
    // Theano pads the same whatever the size, with the odd one in front.
    window.before[axis] = padding == "same" ? reach / 2 : reach - 1;
    window.after[axis] = padding == "full" ? reach - 1 : reach - 1 - window.before[axis];
  }
  return window;
}

Expr convolution_kernel(Context& c, const Ints& kernel, int64_t filters) {
  const int64_t rank = std::ssize(kernel);
  const Shape wanted = joined(kernel, {-1, filters});
  Expr weight = c.weight();
  const auto fits = [&](const Shape& shape) { return compatible(shape, weight.type().shape()); };
  // Keras 1 kept one dimension as two, and under `th` had the filters first.
  const Ints stored = rank == 1 && weight.type().has_rank(4) ? joined(kernel, {1}) : kernel;
  const bool is_expected_first = !c.version().is_since(2) && is_channels_first(c);
  if (fits(joined({filters, -1}, stored)) && (is_expected_first || !fits(joined(stored, {-1, filters}))))
    weight = transpose(weight, joined(part(iota(std::ssize(stored) + 2), 2), {1, 0}));
  if (stored != kernel) weight = squeeze(weight, {1});
  require(fits(wanted), "its kernel is {}, but its config calls for {}", weight.type(), describe(wanted));
  return as_correlation(c, weight, rank);
}

Expr convolve(Expr x, Expr kernel, const ops::Window& window, int64_t groups) {
  const Expr seen = frontends::as_3d_kernels_see(x, window, slice(shape_of(kernel), 0, window.rank()));
  return emit(ops::Conv{window, groups}, {seen, kernel});
}

void add_convolution_layers(Table& table) {
  table.begin("Convolutions");
  table.add("Conv1D", {convolution<1>, with_bias<1>});
  table.add("Conv2D", {convolution<2>, with_bias<1>});
  table.add("Conv3D", {convolution<3>, with_bias<1>});
  table.add("DepthwiseConv1D", {depthwise<1>, with_bias<1>});
  table.add("DepthwiseConv2D", {depthwise<2>, with_bias<1>});
  table.add("SeparableConv1D", {separable<1>, with_bias<2>});
  table.add("SeparableConv2D", {separable<2>, with_bias<2>});
  table.add("Conv1DTranspose", {transposed<1>, with_bias<1>});
  table.add("Conv2DTranspose", {transposed<2>, with_bias<1>});
  table.add("Conv3DTranspose", {transposed<3>, with_bias<1>});
  table.add("LocallyConnected1D", {locally_connected<1>, with_bias<1>});
  table.add("LocallyConnected2D", {locally_connected<2>, with_bias<1>});
}

}  // namespace thaw::keras
