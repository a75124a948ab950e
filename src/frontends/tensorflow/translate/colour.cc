#include "frontends/tensorflow/translate/table.h"

namespace thaw::tf {
namespace {

using ops::Reduce;
using enum ops::Binary::Kind;

/// Each part has a last axis of size 1. The hue is a share of the full circle.
struct Colour {
  Expr hue;
  Expr brightest;
  Expr range;

  static Colour of(Expr rgb) {
    const Exprs part = split(rgb, -1, 3);
    const Expr brightest = reduce(Reduce::Kind::Max, rgb, {-1}, true);
    const Expr range = brightest - reduce(Reduce::Kind::Min, rgb, {-1}, true);
    const auto sixths = [&](size_t main) {
      return (part[(main + 1) % 3] - part[(main + 2) % 3]) / range + 2.0 * static_cast<double>(main);
    };
    const auto is_main = [&](size_t channel) { return binary(Equal, part[channel], brightest); };
    const Expr hue = select(is_main(0), sixths(0), select(is_main(1), sixths(1), sixths(2))) / 6;
    return {select(binary(Greater, range, 0), binary(FloorMod, hue, 1), 0), brightest, range};
  }

  Expr saturation() const { return select(binary(Greater, brightest, 0), range / brightest, 0); }

  Expr rgb() const {
    const auto distance = [&](double centre) { return unary(ops::Unary::Kind::Abs, hue * 6 - centre); };
    const Expr shares = emit(ops::Clamp{0, 1}, {concat({distance(3) - 1, 2 - distance(2), 2 - distance(4)}, -1)});
    return brightest - range * (1 - shares);
  }
};

Results to_hsv(Context& c) {
  const Colour colour = Colour::of(c.input(0));
  return concat({colour.hue, colour.saturation(), colour.brightest}, -1);
}

Results to_rgb(Context& c) {
  const Exprs hsv = split(c.input(0), -1, 3);
  return Colour{hsv[0], hsv[2], hsv[1] * hsv[2]}.rgb();
}

Results adjust_hue(Context& c) {
  Colour colour = Colour::of(cast(c.input(0), DType::Float32));
  colour.hue = binary(FloorMod, colour.hue + c.input(1), 1);
  return cast(colour.rgb(), c.input(0).dtype());
}

Results adjust_saturation(Context& c) {
  Colour colour = Colour::of(cast(c.input(0), DType::Float32));
  colour.range = emit(ops::Clamp{0, 1}, {colour.saturation() * c.input(1)}) * colour.brightest;
  return cast(colour.rgb(), c.input(0).dtype());
}

Results adjust_contrast(Context& c) {
  const Expr x = cast(c.input(0), DType::Float32);
  const Expr mean = reduce(Reduce::Kind::Mean, x, {-3, -2}, true);
  return cast((x - mean) * c.input(1) + mean, c.input(0).dtype());
}

}  // namespace

void add_colour_ops(Table& table) {
  table.add("RGBToHSV", to_hsv);
  table.add("HSVToRGB", to_rgb);
  table.add("AdjustHue", adjust_hue);
  table.add("AdjustSaturation", adjust_saturation);
  table.add("AdjustContrastv2", adjust_contrast);
}

}  // namespace thaw::tf
