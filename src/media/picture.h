#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "thaw/tensor.h"

namespace thaw::media {

enum class PictureFormat : std::uint8_t { None, Jpeg, Png, Bmp, Gif, WebP };

PictureFormat picture_format(std::string_view head);
/// Refuses, by its format's name, a picture or a sound that thaw does not read.
void refuse_other_media(std::string_view head);

struct PictureOptions {
  /// 1 for grey, 2 for grey and alpha, 3 for RGB, 4 for RGBA, or 0 for what the file holds.
  int channels = 0;
  /// Give those channels from any file. TensorFlow adds no alpha to a JPEG, and mixes no CMYK to grey. Colours are
  /// then mixed to grey alike in every format, where TensorFlow heeds a PNG's gamma.
  bool from_any_format = false;
  /// UInt8 or UInt16; either way the full range is used.
  DType dtype = DType::UInt8;
  /// Turn the picture as its EXIF data says, which TensorFlow does not.
  bool upright = false;

  /// PNG: an added alpha is the largest sample of the file's own depth, as in TensorFlow. Under 8 bits that is not
  /// opaque.
  bool alpha_at_file_depth = false;

  /// BMP: the stored bytes, as in TensorFlow, which reads no palette and no bit masks.
  bool raw_bmp = false;

  /// JPEG: the fast integer DCT, which is TensorFlow's default, in place of the accurate one.
  bool fast_dct = false;
  /// JPEG: interpolate the chroma planes instead of repeating their samples.
  bool fancy_upsampling = true;
  /// JPEG: shrink by 1, 2, 4 or 8 while decoding.
  int shrink = 1;
};

/// Decodes a JPEG, PNG, BMP, GIF or WebP file to [height, width, channels].
Tensor decode_picture(std::string_view bytes, const PictureOptions& options = {});
Tensor read_picture(const std::filesystem::path& path, const PictureOptions& options = {});

/// `pixels` is uint8[height, width, 1 to 4].
std::string encode_png(const Tensor& pixels);
void write_png(const std::filesystem::path& path, const Tensor& pixels);

}  // namespace thaw::media
