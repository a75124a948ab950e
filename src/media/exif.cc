#include "media/exif.h"

#include <cstring>

#include "core/tensor.h"

namespace thaw::media {
namespace {

size_t orientation_of(std::string_view exif) {
  const bool is_big_endian = exif.starts_with("MM");
  const auto number = [&](size_t offset, size_t bytes) {
    size_t value = 0;
    for (size_t i = 0; i < bytes && offset + bytes <= exif.size(); ++i) {
      value = value * 256 + static_cast<unsigned char>(exif[offset + (is_big_endian ? i : bytes - 1 - i)]);
    }
    return value;
  };
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  constexpr size_t kLongType = 4;  // Some writers use it in place of a short.
  const size_t directory = number(4, 4);
  for (size_t i = 0; i < number(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) == kOrientationTag) return number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
  }
  return 1;
}

}  // namespace

Tensor turned_upright(const Tensor& picture, std::string_view exif) {
  const size_t orientation = orientation_of(exif);
  if (orientation < 2 || orientation > 8) return picture;
  const bool swaps_axes = orientation >= 5;
  const bool flips_rows = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool flips_columns = orientation == 2 || orientation == 3 || orientation >= 7;

  const int64_t height = picture.shape()[0];
  const int64_t width = picture.shape()[1];
  const size_t pixel = picture.shape()[2] * element_size(picture.dtype());
  Tensor upright =
      uninitialized(picture.dtype(), swaps_axes ? Shape{width, height, picture.shape()[2]} : picture.shape());
  for (int64_t row = 0; row < height; ++row) {
    for (int64_t column = 0; column < width; ++column) {
      const int64_t y = flips_rows ? height - 1 - row : row;
      const int64_t x = flips_columns ? width - 1 - column : column;
      std::memcpy(&upright.bytes()[(swaps_axes ? x * height + y : y * width + x) * pixel],
                  &picture.bytes()[(row * width + column) * pixel], pixel);
    }
  }
  return upright;
}

}  // namespace thaw::media
