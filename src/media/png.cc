#include <png.h>

#include <csetjmp>

#include "core/error.h"
#include "core/tensor.h"
#include "media/codecs.h"
#include "media/exif.h"

namespace thaw::media {
namespace {

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {
    png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, give_up, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
    require(info != nullptr, ErrorKind::Limit, "out of memory: cannot start the PNG decoder");
    png_set_read_fn(png, this, supply);
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }

  /// libpng leaves `calls` by longjmp when it fails, so they must hold nothing that has a destructor.
  template <class Calls>
  void attempt(const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) != 0) fail("bad PNG data: {}", message_);
    calls();
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void give_up(png_structp png, png_const_charp message) {
    static_cast<Reader*>(png_get_error_ptr(png))->message_ = message;
    png_longjmp(png, 1);
  }

  static void supply(png_structp png, png_bytep target, size_t count) {
    std::string_view& rest = static_cast<Reader*>(png_get_io_ptr(png))->rest_;
    if (count > rest.size()) png_error(png, "the file is truncated");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(target), count));
  }

  std::string_view rest_;
  std::string message_;
};

void choose_conversions(png_structp png, png_infop info, const PictureOptions& options) {
  const unsigned type = png_get_color_type(png, info);
  const bool has_colour = (type & PNG_COLOR_MASK_COLOR) != 0;
  const bool has_alpha = (type & PNG_COLOR_MASK_ALPHA) != 0;
  const bool has_transparent_colours = png_get_valid(png, info, PNG_INFO_tRNS) != 0;
  const int palette_channels = has_transparent_colours ? 4 : 3;
  const int own_channels = type == PNG_COLOR_TYPE_PALETTE ? palette_channels : png_get_channels(png, info);
  const int channels = options.channels == 0 ? own_channels : options.channels;

  png_set_expand(png);  // Palettes, transparent colours and packed grey levels.
  if (channels % 2 != 0) {
    png_set_strip_alpha(png);
  } else if (!has_alpha && !has_transparent_colours) {
    const unsigned depth = options.alpha_at_file_depth ? png_get_bit_depth(png, info) : 16;
    png_set_add_alpha(png, (1U << depth) - 1, PNG_FILLER_AFTER);
  }
  if (has_colour && channels < 3) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  if (!has_colour && channels >= 3) png_set_gray_to_rgb(png);
  if (options.dtype == DType::UInt8) png_set_strip_16(png);
  png_set_swap(png);
}

/// The first eXIf chunk, before the pixels or after them. libpng would give up at any damage on the way to a late one.
std::string_view exif_chunk(std::string_view bytes) {
  constexpr size_t kSignature = 8;
  constexpr size_t kFrame = 12;  // A chunk's length, name and checksum.
  constexpr std::string_view kJpegMark("Exif\0\0", 6);
  for (size_t at = kSignature; at + kFrame <= bytes.size() && bytes.substr(at + 4, 4) != "IEND";) {
    const size_t length = png_get_uint_32(reinterpret_cast<png_const_bytep>(bytes.data() + at));
    const std::string_view data = bytes.substr(at + 8, length);
    if (bytes.substr(at + 4, 4) == "eXIf") return data.substr(data.starts_with(kJpegMark) ? kJpegMark.size() : 0);
    at += kFrame + length;
  }
  return {};
}

}  // namespace

Tensor decode_png(std::string_view bytes, const PictureOptions& options) {
  Reader reader(bytes);
  png_structp png = reader.png;
  png_infop info = reader.info;
  reader.attempt([&] {
    // A small file may hold gigabytes of compressed text.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, reinterpret_cast<png_const_bytep>("zTXt\0iTXt"), 2);
    if (options.from_any_format)
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, reinterpret_cast<png_const_bytep>("gAMA\0sRGB\0iCCP"),
                                  3);
    png_read_info(png, info);
    choose_conversions(png, info, options);
    png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });

  Tensor picture =
      allocate_picture(png_get_bit_depth(png, info) == 16 ? DType::UInt16 : DType::UInt8,
                       png_get_image_height(png, info), png_get_image_width(png, info), png_get_channels(png, info));
  std::vector<png_bytep> rows(picture.shape()[0]);
  for (size_t y = 0; y < rows.size(); ++y) {
    rows[y] = reinterpret_cast<png_bytep>(picture.bytes().data()) + y * png_get_rowbytes(png, info);
  }
  reader.attempt([&] { png_read_image(png, rows.data()); });
  return options.upright ? turned_upright(picture, exif_chunk(bytes)) : picture;
}

std::string encode_png(const Tensor& pixels) {
  const Shape& shape = pixels.shape();
  require(pixels.dtype() == DType::UInt8 && pixels.rank() == 3 && pixels.size() > 0 && shape[2] <= 4 &&
              pixels.size() <= PNG_UINT_31_MAX,
          "{} is not a picture", pixels);
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.height = shape[0];
  image.width = shape[1];
  image.format = (shape[2] >= 3 ? PNG_FORMAT_FLAG_COLOR : 0) | (shape[2] % 2 == 0 ? PNG_FORMAT_FLAG_ALPHA : 0);
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);  // NOLINT(bugprone-misplaced-widening-cast)
  std::string bytes(size, '\0');
  const int done = png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.bytes().data(), 0, nullptr);
  require(done != 0, "cannot encode {} as PNG: {}", pixels, static_cast<const char*>(image.message));
  bytes.resize(size);
  return bytes;
}

}  // namespace thaw::media
