#pragma once

// What the translators of layers share.

#include "frontends/builders.h"
#include "frontends/keras/translate/context.h"
#include "frontends/keras/translate/table.h"

namespace thaw::keras {

using enum ops::Unary::Kind;
using enum ops::Binary::Kind;
using Reduction = ops::Reduce::Kind;

/// What Keras adds to a divisor that may be zero.
constexpr double kEpsilon = 1e-7;

bool is_channels_first(Context& c);
/// Applies a channels-last op to x, between two transposes if the layer is channels-first.
Expr in_channels_last(Context& c, int64_t spatial_rank, Expr x, const std::function<Expr(Expr)>& apply);

/// How a convolution with this kernel slides: from `strides`, `dilation_rate` and `padding`.
ops::Window window_of(Context& c, const Ints& kernel);
/// The next weight, as the kernel [spatial..., in, out] of a convolution, however an older Keras stored it.
Expr convolution_kernel(Context& c, const Ints& kernel, int64_t filters);
Expr convolve(Expr x, Expr kernel, const ops::Window& window, int64_t groups = 1);

/// Adds the next weight, if the layer has a bias.
Expr add_bias(Context& c, Expr x, const PartialShape& shape);

using Activation = std::function<Expr(Expr)>;
/// The one that the config has under this key. It may be used inside a loop, and after the context has ended.
Activation activation_of(Context& c, std::string_view key = "activation", std::string_view otherwise = "linear");
/// As Keras 3 defines it.
Expr activate(Expr x, const std::string& name);
Expr relu(Expr x, double slope = 0, std::optional<double> most = std::nullopt, double threshold = 0);
Expr elu(Expr x, double alpha);
Expr softmax(Expr x, const Ints& axes);
/// As the Softmax layer of this version treats the places where the mask is false.
Expr masked_softmax(Expr x, const Ints& axes, const std::optional<Expr>& mask, const Version& version);

/// The shape of x on these axes, and 1 on the others.
Expr shape_along(Expr x, const Ints& axes);
/// x[..., begin:end, ...] on one axis, which may count from the end.
Expr slice_axis(Expr x, int64_t axis, Expr begin, Expr end);
/// Each element `count` times.
Expr repeat(Expr x, int64_t axis, int64_t count);
Expr zeros(Expr shape, DType dtype);

/// tf.image.resize of TensorFlow 2, for x[batch, height, width, channels].
Expr resize(Expr x, Expr size, const std::string& method, bool antialias = false);
/// The same with the options of Keras 3's Resizing.
Expr resize_as_configured(Context& c, Expr x, const Ints& size);

}  // namespace thaw::keras
