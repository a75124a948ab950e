#include "frontends/keras/layers/common.h"
#include "ops/movement.h"
#include "ops/resample.h"
#include "ops/slice.h"

namespace thaw::keras {
namespace {

Expr height_and_width(Expr x) { return slice(shape_of(x), 1, 3); }

Expr crop_centre(Expr x, Expr size) {
  const auto with_others = [&](Expr spatial, int64_t other) {
    return concat({x.ints({other}), spatial, x.ints({other})}, 0);
  };
  return emit(ops::Slice{}, {x, with_others((height_and_width(x) - size) / 2, 0), with_others(size, -1)});
}

/// For each axis, the size that would give the other the target's aspect ratio.
Expr proportional_size(Expr x, const Ints& target) {
  const Expr swapped = gather(height_and_width(x), x.ints({1, 0}));
  return swapped * x.ints(target) / x.ints({target[1], target[0]});
}

Expr largest_crop(Expr x, const Ints& target) {
  return binary(Maximum, binary(Minimum, height_and_width(x), proportional_size(x, target)), 1);
}

Expr pad_to_ratio(Expr x, const Ints& target, double fill) {
  const Expr margins = binary(Maximum, proportional_size(x, target) - height_and_width(x), 0) / 2;
  const Expr amounts = concat({x.ints({0}), margins, x.ints({0})}, 0);
  return emit(ops::Pad{}, {x, stack({amounts, amounts}, 1), x.scalar(fill)});
}

Ints target_of(Context& c) { return {c.count("height"), c.count("width")}; }

Results resizing(Context& c) {
  c.ignore({"bounding_box_format"});
  const Expr x = c.input();
  const Expr y = resize_as_configured(c, cast(x, c.dtype()), target_of(c));
  if (!c.version().is_since(3, 6) || !is_integer(x.dtype())) return cast(y, c.dtype());
  require(x.dtype() == DType::UInt8 || is_index(x.dtype()), ErrorKind::Unsupported, "{} is not supported here",
          x.dtype());
  return cast(x.dtype() == DType::UInt8 ? emit(ops::Clamp{0, 255}, {unary(Round, y)}) : unary(Round, y), x.dtype());
}

/// A picture that is too small is cropped to the aspect ratio, and enlarged.
Results centre_crop(Context& c) {
  const Ints target = target_of(c);
  return in_channels_last(c, 2, c.real_input(), [&](Expr x) {
    const Expr fits = reduce(Reduction::Min, binary(GreaterEqual, height_and_width(x), x.ints(target)), {0});
    if (fits.constant() && to_int(*fits.constant()) != 0) return crop_centre(x, x.ints(target));
    const Expr cropped = crop_centre(x, select(fits, x.ints(target), largest_crop(x, target)));
    return cast(resize(cropped, x.ints(target), "bilinear"), x.dtype());
  });
}

Results random_crop(Context& c) {
  require(!c.is_training(), ErrorKind::Unsupported, "the model calls it with training=True, where it is random");
  const Ints target = target_of(c);
  return in_channels_last(c, 2, c.real_input(), [&](Expr x) {
    if (c.version().is_since(3, 8)) return x;
    const Expr size = largest_crop(x, target);
    if (!c.version().is_since(3)) return cast(resize(crop_centre(x, size), x.ints(target), "bilinear"), x.dtype());
    // The first releases of Keras 3 took the target's size from that crop's corner.
    const Expr corner = (height_and_width(x) - size) / 2;
    for (const int64_t axis : {0, 1}) {
      const Expr begin = gather(corner, x.integer(axis));
      x = slice_axis(x, axis + 1, begin, begin + static_cast<double>(target[axis]));
    }
    return cast(resize(x, x.ints(target), "bilinear"), x.dtype());
  });
}

Results rescaling(Context& c) {
  const Signal x = c.masked_input();
  const Json& offset = c.option("offset");
  const Expr scaled = c.real_input() * c.tensor(c.option("scale"), c.dtype());
  return Signal{offset.is_null() ? scaled : scaled + c.tensor(offset, c.dtype()),
                c.version().is_since(3) ? x.mask : std::nullopt};
}

/// Each channel is stretched over the range of values, unless it is flat.
Results auto_contrast(Context& c) {
  c.ignore({"data_format"});
  const Json& range = c.option("value_range");
  require(range.items.size() == 2, "'value_range' cannot be {}", range);
  const double low = range.items[0].as_real();
  const Expr x = c.real_input();
  const Expr least = reduce(Reduction::Min, x, {1, 2}, true);
  const Expr spread = reduce(Reduction::Max, x, {1, 2}, true) - least;
  return select(binary(Equal, spread, 0), x, (x - least) / spread * (range.items[1].as_real() - low) + low);
}

}  // namespace

Expr resize(Expr x, Expr size, const std::string& method, bool antialias) {
  using Filter = ops::ScaleAndTranslate::Filter;
  constexpr auto kCentres = ops::Sampling::HalfPixel;
  size = cast(size, DType::Int32);
  if (method == "nearest") return emit(ops::Resize{ops::Resize::Method::Nearest, kCentres}, {x, size});
  x = cast(x, DType::Float32);
  if (method == "area") return emit(ops::ResizeFiltered{ops::ResizeFiltered::Filter::Area}, {x, size});
  if (method == "bilinear" && !antialias) return emit(ops::Resize{ops::Resize::Method::Bilinear, kCentres}, {x, size});
  if (method == "bicubic" && !antialias)
    return emit(ops::ResizeFiltered{ops::ResizeFiltered::Filter::Bicubic, kCentres}, {x, size});
  static const std::map<std::string, Filter> kFilters{
      {"bilinear", Filter::Triangle}, {"bicubic", Filter::KeysCubic}, {"lanczos3", Filter::Lanczos3},
      {"lanczos5", Filter::Lanczos5}, {"gaussian", Filter::Gaussian}, {"mitchellcubic", Filter::MitchellCubic}};
  require(kFilters.contains(method), ErrorKind::Unsupported, "the interpolation '{}' is not supported", method);
  const Expr scale = cast(size, DType::Float32) / cast(height_and_width(x), DType::Float32);
  return emit(ops::ScaleAndTranslate{kFilters.at(method), antialias},
              {x, size, scale, x.with(Tensor(DType::Float32, {2}))});
}

Expr resize_as_configured(Context& c, Expr x, const Ints& size) {
  require(c.word("fill_mode", "constant") == "constant", ErrorKind::Unsupported, "only a constant fill is supported");
  const double fill = c.real("fill_value", 0);
  return in_channels_last(c, 2, x, [&](Expr image) {
    if (c.flag("crop_to_aspect_ratio", false)) image = crop_centre(image, largest_crop(image, size));
    if (c.flag("pad_to_aspect_ratio", false)) image = pad_to_ratio(image, size, fill);
    return resize(image, image.ints(size), c.word("interpolation", "bilinear"), c.flag("antialias", false));
  });
}

void add_image_layers(Table& table) {
  table.begin("Preprocessing");
  table.add("Rescaling", rescaling);
  table.add("Resizing", resizing);
  table.add("CenterCrop", centre_crop);
  table.add("RandomCrop", random_crop);
  table.add("AutoContrast", auto_contrast);
}

}  // namespace thaw::keras
