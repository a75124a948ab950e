// Functions of pictures and feature maps.
#include "frontends/keras/functions/arguments.h"
#include "ops/blocks.h"
#include "ops/conv.h"
#include "ops/normalize.h"
#include "ops/patches.h"
#include "ops/resize.h"

namespace thaw::keras {
namespace {

Results resize_function(Context& c) {
  const Expr x = first_tensor(c);
  if (c.layer().is_operation()) return resize_as_configured(c, x, c.sizes("size", 2));
  const Expr size = integers(c, c.argument(1, {"size"}));
  const std::string& op = c.layer().op;
  if (op == "tf.image.resize") return resize(x, size, c.word("method", "bilinear"), c.flag("antialias", false));
  // TensorFlow 1 numbers its methods, and samples at the corners of pixels unless it is told otherwise.
  const Json& method = c.option("method");
  const bool is_nearest = op.find("earest") != std::string::npos || method.is("nearest") || method.integer == 1;
  require(method.is_null() || is_nearest || method.is("bilinear") || (method.is_number() && method.as_real() == 0),
          ErrorKind::Unsupported, "the method {} is not supported", method);
  using enum ops::Sampling;
  const ops::Sampling sampling = c.flag("align_corners", false)        ? AlignCorners
                                 : c.flag("half_pixel_centers", false) ? HalfPixel
                                                                       : Legacy;
  const ops::Resize resizing{is_nearest ? ops::Resize::Method::Nearest : ops::Resize::Method::Bilinear, sampling};
  return emit(resizing, {is_nearest ? x : cast(x, DType::Float32), cast(size, DType::Int32)});
}

template <class BlockOp>
Results move_blocks(Context& c) {
  return in_channels_last(c, 2, first_tensor(c), [&](Expr x) { return emit(BlockOp{c.count("block_size")}, {x}); });
}

/// For the two spatial axes: one number for both, a number for each, or one for each of the four axes.
Ints spatial_option(Context& c, std::string_view key) {
  const Json& value = c.option(key);
  Ints sizes = value.as_ints();
  if (sizes.size() == 4) {
    const size_t channels = is_channels_first(c) ? 1 : 3;
    require(sizes[0] == 1 && sizes[channels] == 1, ErrorKind::Unsupported, "{}={} is not supported", key, value);
    sizes = channels == 1 ? Ints{sizes[2], sizes[3]} : Ints{sizes[1], sizes[2]};
  }
  require((sizes.size() == 1 || sizes.size() == 2) && std::ranges::min(sizes) > 0, "{} cannot be {}", key, value);
  return {sizes.front(), sizes.back()};
}

ops::Window window_of_function(Context& c) {
  const std::string padding = c.word("padding");
  require(padding == "SAME" || padding == "VALID", ErrorKind::Unsupported, "the padding '{}' is not supported",
          padding);
  ops::Window window = ops::Window::plain(2);
  window.strides = spatial_option(c, "strides");
  window.same = padding == "SAME";
  return window;
}

template <ops::Pool::Kind kKind>
Results pool_function(Context& c) {
  const ops::Pool pool{kKind, spatial_option(c, "ksize"), window_of_function(c)};
  return in_channels_last(c, 2, first_tensor(c), [&](Expr x) { return emit(pool, {x}); });
}

Results extract_patches(Context& c) {
  const Expr x = first_tensor(c);
  ops::Patches op{spatial_option(c, "sizes"), window_of_function(c)};
  op.window.dilations = spatial_option(c, "rates");
  const Expr patches = emit(op, {x, x.scalar(0)});
  const Expr depth = expand_dims(dim_of(patches, 3) * dim_of(patches, 4), 0);
  return reshape(patches, concat({slice(shape_of(patches), 0, 3), depth}, 0));
}

Results response_normalization(Context& c) {
  const auto real = [&](std::string_view key, double otherwise) { return static_cast<float>(c.real(key, otherwise)); };
  return emit(ops::Lrn{c.integer("depth_radius", 5), real("bias", 1), real("alpha", 1), real("beta", 0.5)},
              {first_tensor(c)});
}

Expr float_picture(Context& c) {
  const Expr x = first_tensor(c);
  require(is_float(x.dtype()), ErrorKind::Unsupported, "it is supported only for floats, not for {}", x.type());
  return x;
}

Results to_grayscale(Context& c) {
  const Expr x = float_picture(c);
  const int64_t axis = is_channels_first(c) ? -3 : -1;
  require(known_size(x, axis) == 3, "it takes three channels, not {}", x.type());
  const Exprs channels = split(x, axis, 3);
  return channels[0] * 0.2989 + channels[1] * 0.587 + channels[2] * 0.114;
}

Results standardization(Context& c) {
  const Expr x = cast(first_tensor(c), DType::Float32);
  const Ints axes{-3, -2, -1};
  const Expr centered = x - reduce(Reduction::Mean, x, axes, true);
  const Expr deviation = unary(Sqrt, reduce(Reduction::Mean, unary(Square, centered), axes, true));
  const Expr count = cast(dim_of(x, -3) * dim_of(x, -2) * dim_of(x, -1), x.dtype());
  return centered / binary(Maximum, deviation, unary(Rsqrt, count));
}

/// Floats lie between 0 and 1, and integers between 0 and their largest.
Results convert_picture(Context& c) {
  c.ignore({"saturate"});
  const Expr x = first_tensor(c);
  const DType dtype = dtype_argument(c, 1, {"dtype"}).value_or(x.dtype());
  if (dtype == x.dtype() || (is_float(dtype) && is_float(x.dtype()))) return cast(x, dtype);
  require(is_float(dtype) && (x.dtype() == DType::UInt8 || x.dtype() == DType::UInt16), ErrorKind::Unsupported,
          "turning {} into {} is not supported", x.dtype(), dtype);
  return cast(x, dtype) * (1 / (x.dtype() == DType::UInt8 ? 255.0 : 65535.0));
}

}  // namespace

void add_picture_functions(Table& table) {
  add_function(table,
               {"image.resize image.resize_bilinear image.resize_nearest_neighbor",
                "ResizeBilinear ResizeNearestNeighbor", "Resize"},
               resize_function);
  add_function(table, {"nn.depth_to_space", "DepthToSpace", ""}, move_blocks<ops::DepthToSpace>);
  add_function(table, {"nn.space_to_depth", "SpaceToDepth", ""}, move_blocks<ops::SpaceToDepth>);
  add_function(table, {"nn.max_pool2d", "", ""}, pool_function<ops::Pool::Kind::Max>);
  add_function(table, {"nn.avg_pool2d", "", ""}, pool_function<ops::Pool::Kind::Average>);
  add_function(table, {"image.extract_patches", "", ""}, extract_patches);
  add_function(table, {"nn.local_response_normalization nn.lrn", "", ""}, response_normalization);
  add_function(table, {"image.rgb_to_grayscale", "", "RGBToGrayscale"}, to_grayscale);
  add_function(table, {"image.grayscale_to_rgb", "", ""},
               [](Context& c) { return concat(Exprs(3, first_tensor(c)), -1); });
  add_function(table, {"image.per_image_standardization", "", ""}, standardization);
  add_function(table, {"image.convert_image_dtype", "", ""}, convert_picture);
}

}  // namespace thaw::keras
