#include "tools/pictures/convert.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/tensor.h"
#include "media/picture.h"
#include "ops/resize.h"
#include "tools/pictures/layout.h"
#include "tools/text.h"

namespace thaw::tools {
namespace {

using Size = Preparation::Size;

float for_channel(const std::vector<float>& values, int64_t channel, float otherwise) {
  return values.empty() ? otherwise : values[values.size() == 1 ? 0 : channel];
}

/// Where channel `channel` of a tensor lies in an RGB picture.
int64_t place_in_pixel(int64_t channel, int64_t channels, bool bgr) {
  return bgr && channels >= 3 && channel < 3 ? 2 - channel : channel;
}

int64_t offset_in(const PictureLayout& layout, int64_t pixels, int64_t pixel, int64_t channel) {
  return layout.channels_first ? channel * pixels + pixel : pixel * layout.channels + channel;
}

/// A side that the input leaves open keeps the picture's proportions.
Size fitted_size(const PictureLayout& layout, Size own) {
  const auto scaled = [](int64_t side, int64_t to, int64_t from) {
    return std::max<int64_t>(std::llround(1.0 * side * to / from), 1);
  };
  if (layout.width < 0 && layout.height < 0) return own;
  return {layout.width >= 0 ? layout.width : scaled(own.width, layout.height, own.height),
          layout.height >= 0 ? layout.height : scaled(own.height, layout.width, own.width)};
}

/// The samples along one axis, which is enlarged by `factor` and then cut to its middle `kept`.
struct Axis {
  Axis(int64_t own, double factor, int64_t kept) {
    const int64_t first = (std::llround(own * factor) - kept) / 2;
    for (int64_t i = first; i < first + kept; ++i) {
      const double position = std::clamp((i + 0.5) / factor - 0.5, 0.0, own - 1.0);
      const auto low = static_cast<int64_t>(position);
      samples.push_back({low, std::min(low + 1, own - 1), static_cast<float>(position - low)});
    }
    from = static_cast<float>(first / (own * factor));
    to = static_cast<float>((first + kept) / (own * factor));
  }

  std::vector<ops::Sample> samples;
  float from;
  float to;
};

/// Rounds to whole levels, as resizing a picture of integers does.
template <class Level>
void resample(const Tensor& picture, const Axis& y, const Axis& x, const PictureLayout& layout, const Preparation& how,
              float* target) {
  const int64_t stored = picture.shape()[2];
  const int64_t pixels = std::ssize(y.samples) * std::ssize(x.samples);
  for (int64_t c = 0; c < layout.channels; ++c) {
    const Level* plane = picture.data<Level>() + place_in_pixel(c, layout.channels, how.bgr);
    const auto along_row = [&](int64_t row, const ops::Sample& at) {
      const Level* levels = plane + row * picture.shape()[1] * stored;
      return std::lerp(1.0F * levels[at.low * stored], 1.0F * levels[at.high * stored], at.weight);
    };
    const float mean = for_channel(how.mean, c, 0);
    const float scale = for_channel(how.scale, c, 1);
    int64_t pixel = 0;
    for (const ops::Sample& row : y.samples) {
      for (const ops::Sample& column : x.samples) {
        const float level = std::lerp(along_row(row.low, column), along_row(row.high, column), row.weight);
        target[offset_in(layout, pixels, pixel++, c)] = (std::floor(level + 0.5F) - mean) * scale;
      }
    }
  }
}

/// Levels as they were before the preparation, unless those would not be a picture's.
std::optional<std::vector<float>> unprepared(std::vector<float> levels, int64_t channels, const Preparation& how) {
  constexpr float kOvershoot = 96;
  for (int64_t i = 0; i < std::ssize(levels); ++i) {
    levels[i] = levels[i] / for_channel(how.scale, i % channels, 1) + for_channel(how.mean, i % channels, 0);
    if (levels[i] < -kOvershoot || levels[i] > 255 + kOvershoot) return std::nullopt;
  }
  return levels;
}

}  // namespace

Feed picture_feed(const TensorInfo& input, std::string_view bytes, const Preparation& preparation) {
  const std::optional<PictureLayout> layout = layout_of(input.shape);
  require(layout && layout->height != 0 && layout->width != 0 && (is_float(input.dtype) || is_integer(input.dtype)),
          "a picture cannot be fed to '{}', which is {}", input.name, type_text(input));
  for (const size_t count : {preparation.mean.size(), preparation.scale.size()}) {
    require(count <= 1 || std::cmp_equal(count, layout->channels),
            "'{}' has {} channels, but --mean or --scale has {} values", input.name, layout->channels, count);
  }
  const Tensor picture =
      media::decode_picture(bytes, {.channels = static_cast<int>(layout->channels),
                                    .from_any_format = true,
                                    .dtype = input.dtype == DType::UInt16 ? DType::UInt16 : DType::UInt8,
                                    .upright = true});
  const Size own{picture.shape()[1], picture.shape()[0]};
  const Size size = preparation.size.value_or(fitted_size(*layout, own));
  Tensor levels = uninitialized(DType::Float32, layout->shape(size.height, size.width));

  double across = 1.0 * size.width / own.width;
  double down = 1.0 * size.height / own.height;
  if (preparation.crop) across = down = std::max(across, down);
  const Axis x(own.width, across, size.width);
  const Axis y(own.height, down, size.height);
  dispatch(Types<std::uint8_t, std::uint16_t>(), picture.dtype(),
           [&]<class Level>() { resample<Level>(picture, y, x, *layout, preparation, levels.data<float>()); });

  Tensor value = converted(levels, input.dtype);
  require(is_float(input.dtype) ||
              std::ranges::equal(converted(value, DType::Float32).values<float>(), levels.values<float>()),
          "'{}' is {}, which cannot hold the picture's levels as --mean and --scale leave them", input.name,
          input.dtype);
  return {std::move(value), {x.from, y.from, x.to, y.to}, layout->channels};
}

Pixels to_pixels(const std::string& name, const Tensor& tensor, const Preparation& preparation, int64_t fed_channels) {
  const std::optional<PictureLayout> layout = layout_of(tensor.shape());
  require(layout && !layout->is_flat && tensor.size() > 0 &&
              layout->shape(layout->height, layout->width) == tensor.shape() &&
              (is_float(tensor.dtype()) || is_integer(tensor.dtype()) || tensor.dtype() == DType::Bool),
          "output '{}' is {}, which is not one picture. Save it as .npz.", name, tensor);
  const int64_t channels = layout->channels;
  const int64_t pixels = layout->height * layout->width;
  const Tensor values = converted(tensor, DType::Float32);
  std::vector<float> levels(values.size());
  for (int64_t i = 0; i < values.size(); ++i) {
    levels[i] = values.data<float>()[offset_in(*layout, pixels, i / channels, i % channels)];
    require(!std::isnan(levels[i]), "output '{}' holds NaN, which a picture cannot. Save it as .npz.", name);
  }

  const bool is_like_input = channels == fed_channels && is_float(tensor.dtype());
  const bool is_prepared = is_like_input && !(preparation.mean.empty() && preparation.scale.empty());
  Pixels result{uninitialized(DType::UInt8, {layout->height, layout->width, channels})};
  if (auto restored = is_prepared ? unprepared(levels, channels, preparation) : std::nullopt) {
    levels = std::move(*restored);
  } else {
    result.was_stretched =
        !is_integer(tensor.dtype()) && std::ranges::all_of(levels, [](float level) { return std::abs(level) <= 1; });
  }
  for (int64_t i = 0; i < values.size(); ++i) {
    const float level = levels[i - i % channels + place_in_pixel(i % channels, channels, preparation.bgr)];
    result.picture.data<std::uint8_t>()[i] =
        std::lrint(std::clamp(result.was_stretched ? 255 * level : level, 0.0F, 255.0F));
  }
  return result;
}

}  // namespace thaw::tools
