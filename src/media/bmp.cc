// BMP files as a picture viewer shows them.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "core/tensor.h"
#include "io/byte_reader.h"
#include "media/codecs.h"

namespace thaw::media {
namespace {

using std::uint16_t;
using std::uint32_t;
using std::uint8_t;

enum class Compression : uint32_t { None = 0, Rle8 = 1, Rle4 = 2, Masks = 3, Jpeg = 4, Png = 5, MasksWithAlpha = 6 };

/// The bits of a pixel that hold red, green, blue and alpha.
using Masks = std::array<uint32_t, 4>;
using Palette = std::array<std::array<uint8_t, 3>, 256>;

struct Bitmap {
  int64_t width = 0;
  int64_t height = 0;
  bool is_top_down = false;
  int64_t bits = 0;
  Compression compression = Compression::None;
  Masks masks{};
  /// Entries that the file lacks are black.
  Palette palette{};
  std::string_view data;

  int64_t channels() const { return masks[3] == 0 ? 3 : 4; }
  int64_t pitch() const { return round_up(width * bits, 32) / 8; }
  bool has_runs() const { return compression == Compression::Rle8 || compression == Compression::Rle4; }

  /// Where a row, counted in the file's order, goes in the picture.
  uint8_t* row_in(Tensor& picture, int64_t y) const {
    return picture.data<uint8_t>() + (is_top_down ? y : height - 1 - y) * width * channels();
  }
};

/// Those that lie beyond a short header are zero.
template <class T>
T field(std::string_view header, size_t offset) {
  return offset + sizeof(T) <= header.size() ? io::ByteReader(header.substr(offset)).fixed<T>() : T{};
}

void check_compression(Compression compression, int64_t bits, bool is_os2) {
  const auto require_bits = [&](std::string_view kind, std::initializer_list<int64_t> allowed) {
    require(std::ranges::count(allowed, bits) > 0, ErrorKind::Unsupported, "{} BMP of {} bits a pixel is not supported",
            kind, bits);
  };
  const auto refuse = [](std::string_view name) {
    fail(ErrorKind::Unsupported, "a BMP with {} compression is not supported. Convert the file to PNG.", name);
  };
  switch (compression) {
    case Compression::None: return require_bits("an uncompressed", {1, 2, 4, 8, 16, 24, 32});
    case Compression::Rle8: return require_bits("an RLE8", {8});
    case Compression::Rle4: return require_bits("an RLE4", {4});
    // OS/2 gives two of the numbers another meaning.
    case Compression::Masks: return is_os2 ? refuse("Huffman") : require_bits("a bit-field", {16, 24, 32});
    case Compression::Jpeg: return refuse(is_os2 ? "RLE24" : "JPEG");
    case Compression::Png: return refuse("PNG");
    case Compression::MasksWithAlpha: return require_bits("a bit-field", {16, 32});
  }
  refuse(text("type {}", static_cast<uint32_t>(compression)));
}

/// `info` starts at the header, which the masks end or follow.
Masks read_masks(std::string_view info, size_t header_size, const Bitmap& bitmap) {
  constexpr size_t kFirstMask = 40;
  Masks masks{};
  if (bitmap.compression == Compression::Masks || bitmap.compression == Compression::MasksWithAlpha) {
    const bool has_alpha = bitmap.compression == Compression::MasksWithAlpha || header_size >= kFirstMask + 16;
    for (size_t c = 0; c < (has_alpha ? 4U : 3U); ++c) masks[c] = field<uint32_t>(info, kFirstMask + 4 * c);
  }
  if (masks != Masks{}) return masks;
  return bitmap.bits == 16 ? Masks{0x7C00, 0x3E0, 0x1F, 0} : Masks{0xFF0000, 0xFF00, 0xFF, 0};
}

Bitmap parse(std::string_view bytes) {
  constexpr size_t kFileHeader = 14;
  constexpr size_t kOldestHeader = 12;
  const size_t size = field<uint32_t>(bytes, kFileHeader);
  require(bytes.size() >= kFileHeader + std::max(size, kOldestHeader), "the BMP header is truncated");
  const std::string_view header = bytes.substr(kFileHeader, size);
  const bool is_oldest = size == kOldestHeader;
  const bool is_windows = size == 40 || size == 52 || size == 56 || size == 108 || size == 124;
  require(is_oldest || is_windows || (size >= 16 && size <= 64), ErrorKind::Unsupported,
          "a BMP header of {} bytes is not supported", size);

  Bitmap bitmap;
  const int64_t rows = is_oldest ? field<uint16_t>(header, 6) : field<int32_t>(header, 8);
  bitmap.width = is_oldest ? field<uint16_t>(header, 4) : field<int32_t>(header, 4);
  bitmap.height = std::abs(rows);
  bitmap.is_top_down = rows < 0;
  bitmap.bits = field<uint16_t>(header, is_oldest ? 10 : 14);
  bitmap.compression = field<Compression>(header, 16);
  check_compression(bitmap.compression, bitmap.bits, !is_windows);

  const size_t header_end = kFileHeader + size;
  size_t start = std::max<size_t>(field<uint32_t>(bytes, 10), header_end);
  if (bitmap.bits > 8) {
    bitmap.masks = read_masks(bytes.substr(kFileHeader), size, bitmap);
  } else {
    const size_t entry = is_oldest ? 3 : 4;
    const size_t stated = field<uint32_t>(header, 32);
    const size_t colours = stated > 0 ? stated : size_t{1} << bitmap.bits;
    if (start == header_end) start += colours * entry;  // Some writers do not count the palette.
    const std::string_view table = bytes.substr(header_end, start - header_end);
    for (size_t i = 0; i < std::min({colours, table.size() / entry, bitmap.palette.size()}); ++i)
      std::ranges::reverse_copy(table.substr(i * entry, 3), bitmap.palette[i].begin());
  }
  bitmap.data = bytes.substr(std::min(start, bytes.size()));
  return bitmap;
}

/// Indices are packed from the high bits of each byte down.
size_t index_at(std::string_view packed, int64_t bits, int64_t x) {
  return static_cast<uint8_t>(packed[x * bits / 8]) >> (8 - bits - x * bits % 8) & ((1U << bits) - 1);
}

void decode_indexed_row(const Bitmap& bitmap, std::string_view row, uint8_t* samples) {
  for (int64_t x = 0; x < bitmap.width; ++x)
    std::ranges::copy(bitmap.palette[index_at(row, bitmap.bits, x)], samples + 3 * x);
}

void decode_masked_row(const Bitmap& bitmap, std::string_view row, uint8_t* samples) {
  const int64_t step = bitmap.bits / 8;
  const int64_t channels = bitmap.channels();
  for (int64_t c = 0; c < channels; ++c) {
    const std::uint64_t mask = bitmap.masks[c];
    const int shift = std::countr_zero(bitmap.masks[c]);
    const bool is_byte = mask >> shift == 0xFF && shift % 8 == 0 && shift < bitmap.bits;
    for (int64_t x = 0; x < bitmap.width; ++x) {
      if (is_byte) {
        samples[x * channels + c] = row[x * step + shift / 8];
      } else {
        uint32_t pixel = 0;
        std::memcpy(&pixel, &row[x * step], step);
        samples[x * channels + c] = mask == 0 ? 0 : (pixel & mask) * 255 / mask;
      }
    }
  }
}

/// Pixels that the runs pass over have the palette's first colour.
void decode_runs(const Bitmap& bitmap, Tensor& picture) {
  enum Escape : uint8_t { EndOfRow, EndOfPicture, Move };
  for (int64_t at = 0; at < picture.size(); at += 3) std::ranges::copy(bitmap.palette[0], picture.data<uint8_t>() + at);
  io::ByteReader runs(bitmap.data);
  const auto take = [&](size_t count) {
    require(count <= runs.rest().size(), "the BMP file is truncated");
    return runs.take(count);
  };
  int64_t x = 0;
  int64_t y = 0;
  // The indices in `packed` repeat as often as needed. What goes beyond the row is padding.
  const auto paint = [&](int64_t count, std::string_view packed) {
    const int64_t held = std::ssize(packed) * 8 / bitmap.bits;
    for (int64_t i = 0; i < count && x < bitmap.width; ++i, ++x)
      std::ranges::copy(bitmap.palette[index_at(packed, bitmap.bits, i % held)], bitmap.row_in(picture, y) + 3 * x);
  };
  while (y < bitmap.height - 1 || (y == bitmap.height - 1 && x < bitmap.width)) {
    const std::string_view pair = take(2);
    const auto length = static_cast<uint8_t>(pair[0]);
    const auto code = static_cast<uint8_t>(pair[1]);
    if (length > 0) {
      paint(length, pair.substr(1));
    } else if (code == EndOfRow) {
      x = 0;
      ++y;
    } else if (code == EndOfPicture) {
      return;
    } else if (code == Move) {
      const std::string_view by = take(2);
      x += static_cast<uint8_t>(by[0]);
      y += static_cast<uint8_t>(by[1]);
    } else {
      paint(code, take(round_up(code * bitmap.bits, 16) / 8));
    }
  }
}

}  // namespace

Tensor decode_bmp(std::string_view bytes) {
  const Bitmap bitmap = parse(bytes);
  check_picture_size(bitmap.height, bitmap.width, bitmap.channels());
  const int64_t needed = (bitmap.height - 1) * bitmap.pitch() + ceil_div(bitmap.width * bitmap.bits, 8);
  require(bitmap.has_runs() || needed <= std::ssize(bitmap.data), "the BMP file is truncated");
  Tensor picture = allocate_picture(DType::UInt8, bitmap.height, bitmap.width, bitmap.channels());
  if (bitmap.has_runs()) {
    decode_runs(bitmap, picture);
    return picture;
  }
  const auto decode_row = bitmap.bits <= 8 ? decode_indexed_row : decode_masked_row;
  for (int64_t y = 0; y < bitmap.height; ++y)
    decode_row(bitmap, bitmap.data.substr(y * bitmap.pitch()), bitmap.row_in(picture, y));
  return picture;
}

}  // namespace thaw::media
