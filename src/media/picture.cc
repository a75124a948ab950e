#include "media/picture.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "core/concerning.h"
#include "core/tensor.h"
#include "io/file.h"
#include "media/codecs.h"

namespace thaw::media {
namespace {

/// TensorFlow's limit.
constexpr int64_t kMostSamples = int64_t{1} << 29;

struct OtherFormat {
  std::string_view name;
  size_t offset;
  std::string_view mark;
};

// An AVIF file may have HEIF's general brand, and its own among the compatible ones.
constexpr auto kOtherFormats = std::to_array<OtherFormat>({{"an AVIF picture", 4, "ftypavi"},
                                                           {"an AVIF picture", 16, "avif"},
                                                           {"an AVIF picture", 20, "avif"},
                                                           {"a HEIC picture", 4, "ftyphe"},
                                                           {"a HEIC picture", 4, "ftypmif1"},
                                                           {"a HEIC picture", 4, "ftypmsf1"},
                                                           {"a TIFF picture", 0, {"II*\0", 4}},
                                                           {"a TIFF picture", 0, {"MM\0*", 4}},
                                                           {"a TIFF picture", 0, {"II+\0", 4}},
                                                           {"a TIFF picture", 0, {"MM\0+", 4}},
                                                           {"a JPEG XL picture", 0, "\xFF\x0A"},
                                                           {"a JPEG XL picture", 4, "JXL "},
                                                           {"MP3 sound", 0, "ID3"},
                                                           {"MP3 sound", 0, "\xFF\xFB"},
                                                           {"FLAC sound", 0, "fLaC"},
                                                           {"Ogg sound", 0, "OggS"},
                                                           {"M4A sound", 4, "ftypM4A"}});

bool holds_at(std::string_view head, size_t offset, std::string_view mark) {
  return head.size() >= offset && head.substr(offset).starts_with(mark);
}

/// Uncompressed files only. As in TensorFlow, the bytes of an 8-bit file are grey levels whatever its palette says.
Tensor decode_raw_bmp(std::string_view bytes, int64_t channels) {
  require(bytes.size() >= 34, "the BMP header is truncated");
  const auto field = [&](size_t offset) {
    int32_t value = 0;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return int64_t{value};
  };
  const int64_t start = field(10);
  const int64_t width = field(18);
  const int64_t height = std::abs(field(22));
  const bool top_down = field(22) < 0;
  const int64_t bits = field(28) & 0xFFFF;
  const int64_t stored = bits / 8;
  constexpr int64_t kBitFields = 3;
  require((bits == 8 || bits == 24 || bits == 32) && (field(30) == 0 || field(30) == kBitFields),
          "only uncompressed BMP files of 8, 24 or 32 bits a pixel are supported");
  if (channels == 0) channels = stored;
  require(channels >= 3 || (channels == 1 && stored == 1), "a BMP of {} channels cannot be read as {}", stored,
          channels);

  check_picture_size(height, width, channels);
  const int64_t pitch = round_up(width * stored, 4);
  require(start >= 0 && start + (height - 1) * pitch + width * stored <= std::ssize(bytes),
          "the BMP file is truncated");
  Tensor picture = allocate_picture(DType::UInt8, height, width, channels);
  auto* sample = picture.data<std::uint8_t>();
  for (int64_t y = 0; y < height; ++y) {
    const char* pixel = bytes.data() + start + (top_down ? y : height - 1 - y) * pitch;
    for (int64_t x = 0; x < width; ++x, pixel += stored) {
      for (int64_t c = 0; c < std::min<int64_t>(channels, 3); ++c) *sample++ = pixel[stored == 1 ? 0 : 2 - c];
      if (channels == 4) *sample++ = stored == 4 ? pixel[3] : '\xFF';
    }
  }
  return picture;
}

/// RGB or RGBA with other channels. An alpha that it lacks is opaque.
Tensor remixed(const Tensor& source, int64_t channels) {
  const int64_t own = source.shape()[2];
  if (channels == 0 || channels == own) return source;
  Tensor picture = allocate_picture(DType::UInt8, source.shape()[0], source.shape()[1], channels);
  const auto* pixel = source.data<std::uint8_t>();
  auto* sample = picture.data<std::uint8_t>();
  for (int64_t i = 0; i < source.size(); i += own) {
    if (channels < 3) {
      *sample++ = (299 * pixel[i] + 587 * pixel[i + 1] + 114 * pixel[i + 2] + 500) / 1000;
    } else {
      sample = std::copy_n(pixel + i, 3, sample);
    }
    if (channels % 2 == 0) *sample++ = own == 4 ? pixel[i + 3] : 255;
  }
  return picture;
}

Tensor decode_any(std::string_view bytes, const PictureOptions& options) {
  switch (picture_format(bytes)) {
    case PictureFormat::Jpeg:
      return options.from_any_format ? remixed(decode_jpeg(bytes, options), options.channels)
                                     : decode_jpeg(bytes, options);
    case PictureFormat::Png: return decode_png(bytes, options);
    case PictureFormat::Bmp:
      return options.raw_bmp ? decode_raw_bmp(bytes, options.channels) : remixed(decode_bmp(bytes), options.channels);
    case PictureFormat::Gif: return remixed(decode_gif(bytes), options.channels == 0 ? 3 : options.channels);
    case PictureFormat::WebP: return remixed(decode_webp(bytes, options), options.channels == 0 ? 3 : options.channels);
    case PictureFormat::None: break;
  }
  io::refuse_failed_download(bytes);
  refuse_other_media(bytes);
  fail("not a JPEG, PNG, BMP, GIF or WebP picture");
}

}  // namespace

void check_picture_size(int64_t height, int64_t width, int64_t channels) {
  require(height > 0 && width > 0, "a picture of {} by {} pixels is empty", width, height);
  require(height < kMostSamples / channels / width,
          "a picture of {} by {} pixels is too large: it must have under {} samples", width, height, kMostSamples);
}

Tensor allocate_picture(DType dtype, int64_t height, int64_t width, int64_t channels) {
  check_picture_size(height, width, channels);
  return uninitialized(dtype, {height, width, channels});
}

PictureFormat picture_format(std::string_view head) {
  if (head.starts_with("\xFF\xD8\xFF")) return PictureFormat::Jpeg;
  if (head.starts_with("\x89PNG\r\n\x1A\n")) return PictureFormat::Png;
  if (head.starts_with("GIF8")) return PictureFormat::Gif;
  if (head.starts_with("RIFF") && holds_at(head, 8, "WEBP")) return PictureFormat::WebP;
  return head.starts_with("BM") ? PictureFormat::Bmp : PictureFormat::None;
}

void refuse_other_media(std::string_view head) {
  for (const OtherFormat& format : kOtherFormats) {
    require(!holds_at(head, format.offset, format.mark), ErrorKind::Unsupported,
            "this is {}, which thaw does not read. Convert it to {}.", format.name,
            format.name.ends_with("picture") ? "JPEG or PNG" : "WAV");
  }
}

Tensor decode_picture(std::string_view bytes, const PictureOptions& options) {
  require(options.channels >= 0 && options.channels <= 4, "a picture cannot have {} channels", options.channels);
  require(options.dtype == DType::UInt8 || options.dtype == DType::UInt16, "pixels cannot be {}", options.dtype);
  Tensor picture = decode_any(bytes, options);
  if (picture.dtype() == options.dtype) return picture;
  Tensor wide = converted(picture, DType::UInt16);
  for (std::uint16_t& sample : wide.values<std::uint16_t>()) sample *= 257;
  return wide;
}

Tensor read_picture(const std::filesystem::path& path, const PictureOptions& options) {
  const std::string bytes = io::read_file(path);
  return concerning(path.string(), [&] { return decode_picture(bytes, options); });
}

void write_png(const std::filesystem::path& path, const Tensor& pixels) { io::write_file(path, encode_png(pixels)); }

}  // namespace thaw::media
