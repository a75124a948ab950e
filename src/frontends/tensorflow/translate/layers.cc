#include "frontends/tensorflow/translate/layers.h"

#include <algorithm>
#include <utility>

namespace thaw::tf {

using enum ops::Unary::Kind;
using enum ops::Binary::Kind;

bool is_channels_first(const Attrs& attrs) {
  const std::string format = attrs.string("data_format", "NHWC");
  if (format == "NHWC" || format == "NDHWC" || format == "CHANNELS_LAST") return false;
  require(format == "NCHW" || format == "NCDHW" || format == "CHANNELS_FIRST", ErrorKind::Unsupported,
          "the data format '{}' is not supported", format);
  return true;
}

Expr in_channels_last(const Attrs& attrs, int64_t spatial_rank, Expr x, const std::function<Expr(Expr)>& apply) {
  return frontends::in_channels_last(is_channels_first(attrs), spatial_rank, x, apply);
}

namespace {

/// `list` has `width` entries for each axis.
Ints to_channels_last(Ints list, const Attrs& attrs, int64_t width) {
  if (is_channels_first(attrs)) std::rotate(list.begin() + width, list.begin() + 2 * width, list.end());
  return list;
}

}  // namespace

Ints axis_list(const Attrs& attrs, std::string_view name, int64_t spatial_rank) {
  Ints list = attrs.ints(name);
  if (list.empty() && name == "dilations") list.assign(spatial_rank + 2, 1);
  require(std::ssize(list) == spatial_rank + 2, "the attribute '{}' must have {} entries, but is {}", name,
          spatial_rank + 2, list);
  return to_channels_last(std::move(list), attrs, 1);
}

Ints spatial_list(const Attrs& attrs, std::string_view name, int64_t spatial_rank) {
  const Ints list = axis_list(attrs, name, spatial_rank);
  require(list.front() == 1 && list.back() == 1, ErrorKind::Unsupported,
          "{} along the batch or the channels are not supported", name);
  return ops::spatial(list);
}

ops::Sampling sampling_of(const Attrs& attrs, std::string_view corners_attribute) {
  const bool corners = attrs.flag(corners_attribute, false);
  const bool centres = attrs.flag("half_pixel_centers", false);
  require(!corners || !centres, "align_corners and half_pixel_centers exclude each other");
  if (corners) return ops::Sampling::AlignCorners;
  return centres ? ops::Sampling::HalfPixel : ops::Sampling::Legacy;
}

ops::Window window_of(const Attrs& attrs, int64_t spatial_rank) {
  ops::Window window = ops::Window::plain(spatial_rank);
  window.strides = spatial_list(attrs, "strides", spatial_rank);
  window.dilations = spatial_list(attrs, "dilations", spatial_rank);
  const std::string padding = attrs.string("padding");
  window.same = padding == "SAME";
  Ints amounts = attrs.ints("explicit_paddings");
  if (window.same || padding == "VALID") return window;

  require(padding == "EXPLICIT", ErrorKind::Unsupported, "the padding '{}' is not supported", padding);
  require(std::ssize(amounts) == 2 * (spatial_rank + 2), "explicit_paddings must have two entries for each axis");
  amounts = to_channels_last(std::move(amounts), attrs, 2);
  for (int64_t axis = 0; axis < spatial_rank; ++axis) {
    window.before[axis] = std::exchange(amounts[2 * axis + 2], 0);
    window.after[axis] = std::exchange(amounts[2 * axis + 3], 0);
  }
  require(amounts == Ints(amounts.size()), ErrorKind::Unsupported,
          "padding along the batch or the channels is not supported");
  return window;
}

Expr activate(Expr x, std::string_view name, float slope) {
  if (name == "Relu") return is_float(x.dtype()) ? emit(ops::Clamp{0}, {x}) : binary(Maximum, x, 0);
  if (name == "Relu6")
    return is_float(x.dtype()) ? emit(ops::Clamp{0, 6}, {x}) : binary(Minimum, binary(Maximum, x, 0), 6);
  if (name == "LeakyRelu") return emit(ops::PRelu{}, {x, x.scalar(slope)});
  static const std::map<std::string_view, ops::Unary::Kind> kKinds{{"Elu", Elu},
                                                                   {"Tanh", Tanh},
                                                                   {"Sigmoid", Sigmoid},
                                                                   {"GeluExact", Gelu},
                                                                   {"GeluApproximate", GeluTanh},
                                                                   {"_MklSwish", Swish},
                                                                   {"_FusedHardSwish", HardSwish}};
  const auto found = kKinds.find(name);
  require(found != kKinds.end(), ErrorKind::Unsupported, "the fused op '{}' is not supported", name);
  return unary(found->second, x);
}

Expr apply_fused_ops(Context& context, Expr x, bool channels_first) {
  const float epsilon = context.attrs().real("epsilon", 1e-4F);
  const float slope = context.attrs().real("leakyrelu_alpha", 0.2F);
  size_t used = 2;
  const auto argument = [&] { return context.input(used++); };
  for (const std::string& op : context.attrs().strings("fused_ops")) {
    if (op == "BiasAdd") {
      x = x + along_channels(argument(), x, channels_first);
    } else if (op == "Add") {
      x = x + argument();
    } else if (op == "FusedBatchNorm") {
      const Exprs statistics{argument(), argument(), argument(), argument()};
      x = batch_norm(x, statistics[0], statistics[1], statistics[2], statistics[3], epsilon, channels_first);
    } else {
      x = activate(x, op, slope);
    }
  }
  return x;
}

}  // namespace thaw::tf
