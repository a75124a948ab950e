// Bicubic, area and antialiased resizes. Each output pixel is a weighted sum of gathered ones, along one axis and then
// the other. Positions are computed as the reference kernels do, since rounding decides the taps.

#include <array>
#include <numbers>

#include "export/lower/rules.h"
#include "ops/resample.h"

namespace thaw::exporting {
namespace {

using ops::select;
using Filter = ops::ScaleAndTranslate::Filter;

/// Both are float32 [outputs, taps]. A source just past the picture is a zero, so that a spare tap meets no infinity.
struct Taps {
  Expr sources;
  Expr weights;
};

/// One axis of the picture. All are float32.
struct Line {
  int64_t axis;
  Expr input;
  Expr output;
  /// [outputs, 1]
  Expr positions;

  Expr inside(Expr sources) const { return smaller(larger(sources, 0), input - 1); }
};

/// [outputs, count]: the pixels from each `first` on.
Expr pixels_from(Expr first, Expr count) { return first + as_float(range_to(as_int32(larger(count, 1)))); }

Expr normalized(Expr weights) {
  const Expr total = reduce(R::Sum, weights, {1}, true);
  const Expr is_void = less(unary(U::Abs, total), 1000 * std::numeric_limits<float>::min());
  return select(is_void, 0, weights / select(is_void, 1, total));
}

/// Keys' family of cubics, at a distance from 0 to 2.
Expr keys_cubic(Expr x, double a) {
  return select(less(x, 1), (x * (a + 2) - (a + 3)) * x * x + 1, (((x - 5) * x + 8) * x - 4) * a);
}

Expr scale_of(const Line& line, ops::Sampling sampling) {
  if (sampling != ops::Sampling::AlignCorners) return line.input / line.output;
  const Expr ends = as_float(less(1, line.output));
  return (line.input - ends) / (line.output - ends);
}

Taps bicubic_taps(const Line& line, ops::Sampling sampling) {
  constexpr double kTableSteps = 1024;  // TensorFlow looks the weights up.
  const bool half_pixel = sampling == ops::Sampling::HalfPixel;
  const double shift = half_pixel ? 0.5 : 0;
  const Expr centre = unfused((line.positions + shift) * scale_of(line, sampling)) - shift;
  const Expr whole = unary(U::Floor, centre);
  const Expr steps = as_float(centre.ints({-1, 0, 1, 2}));
  const Expr fraction = unary(U::Round, (centre - whole) * kTableSteps) / kTableSteps;
  const Expr weights = keys_cubic(unary(U::Abs, steps - fraction), half_pixel ? -0.5 : -0.75);
  const Expr sources = line.inside(whole + steps);
  return {sources, half_pixel ? normalized(select(equal(sources, whole + steps), weights, 0)) : weights};
}

Taps area_taps(const Line& line, ops::Sampling sampling) {
  const Expr scale = scale_of(line, sampling);
  const Expr begin = unfused(line.positions * scale);
  const Expr end = unfused((line.positions + 1) * scale);
  const Expr last = unary(U::Ceil, end) - 1;
  const Expr first = unary(U::Floor, begin);
  const Expr sources = pixels_from(first, reduce(R::Max, last - first, {0, 1}) + 1);
  return {select(at_most(sources, last), line.inside(sources), line.input),
          larger(smaller(sources + 1, end) - larger(sources, begin), 0) / scale};
}

Expr filter_weights(Filter filter, Expr x, double radius) {
  switch (filter) {
    case Filter::Gaussian: return unary(U::Exp, x * x * -2);
    case Filter::Box: return select(equal(x, 0.5), x, as_float(less(x, 0.5)));
    case Filter::Triangle: return 1 - x;
    case Filter::KeysCubic: return keys_cubic(x, -0.5);
    case Filter::MitchellCubic:
      return select(less(x, 1), (x * 21 - 36) * x * x + 16, ((36 - x * 7) * x - 60) * x + 32) / 18;
    default:
      const Expr angle = larger(x, 1e-3) * std::numbers::pi;
      return select(less(1e-3, x), unary(U::Sin, angle) * unary(U::Sin, angle / radius) * radius / (angle * angle), 1);
  }
}

Taps filter_taps(const ops::ScaleAndTranslate& op, const Line& line, Expr scale, Expr translation) {
  constexpr std::array<double, 8> kRadii = {1, 3, 5, 1.5, 1, 1, 2, 2};
  const double radius = kRadii.at(static_cast<size_t>(op.filter));
  const Expr step = 1 / scale;
  const Expr centre = unfused((line.positions + 0.5) * step) - unfused(step * translation);
  const Expr stretch = op.antialias ? larger(step, 1) : step.scalar(1);
  const Expr reach = unfused(stretch * radius);
  const Expr last = line.inside(unary(U::Floor, centre + reach - 0.5));
  const Expr is_in_picture = both(at_most(0, centre), at_most(centre, line.input));
  const Expr first = select(is_in_picture, line.inside(unary(U::Ceil, centre - reach - 0.5)), 0);
  const Expr sources = pixels_from(first, smaller(unary(U::Ceil, reach) * 2 + 1, line.input));
  const Expr distance = unary(U::Abs, (sources + 0.5 - centre) * (1 / stretch));
  const Expr counts = both(is_in_picture, both(at_most(sources, last), less(distance, radius)));
  return {smaller(sources, line.input), normalized(select(counts, filter_weights(op.filter, distance, radius), 0))};
}

Expr filtered(const In& in, const std::function<Taps(const Line&)>& taps_of) {
  Expr x = in[0];
  for (const int64_t axis : {1, 2}) {
    const Expr output = item(as_int32(in[1]), axis - 1);
    const Taps taps =
        taps_of({axis, as_float(dim_of(x, axis)), as_float(output), expand_dims(as_float(range_to(output)), 1)});
    Expr weights = taps.weights;
    for (int64_t inner = axis; inner < 3; ++inner) weights = expand_dims(weights, -1);
    x = reduce(R::Sum, gather(padded_after(x, axis, x.integer(1)), as_int32(taps.sources), axis) * weights, {axis + 1});
  }
  return x;
}

Expr from_resize_filtered(const ops::ResizeFiltered& op, const In& in) {
  const auto taps_of = op.filter == ops::ResizeFiltered::Filter::Area ? area_taps : bicubic_taps;
  return filtered(in, [&](const Line& line) { return taps_of(line, op.sampling); });
}

Expr from_scale_and_translate(const ops::ScaleAndTranslate& op, const In& in) {
  return filtered(in, [&](const Line& line) {
    return filter_taps(op, line, item(in[2], line.axis - 1), item(in[3], line.axis - 1));
  });
}

}  // namespace

Rules resampling_rules() { return {rule(from_resize_filtered), rule(from_scale_and_translate)}; }

}  // namespace thaw::exporting
