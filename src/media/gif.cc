#include <gif_lib.h>

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/spending.h"
#include "core/tensor.h"
#include "media/codecs.h"

namespace thaw::media {
namespace {

/// Reads one frame after the other. giflib's own way holds them all, beyond any limit of ours.
class GifReader {
 public:
  explicit GifReader(std::string_view bytes) : rest_(bytes) {
    int error = 0;
    file_ = DGifOpen(this, read, &error);
    if (file_ == nullptr) refuse(error);
  }
  GifReader(const GifReader&) = delete;
  GifReader& operator=(const GifReader&) = delete;
  ~GifReader() { DGifCloseFile(file_, nullptr); }

  const GifFileType& file() const { return *file_; }
  const GifImageDesc& frame() const { return file_->Image; }

  /// False after the last. The pixels of the one before must have been read or skipped.
  bool next_frame() {
    transparent_ = NO_TRANSPARENT_COLOR;
    for (GifRecordType record = UNDEFINED_RECORD_TYPE; record != IMAGE_DESC_RECORD_TYPE;) {
      check(DGifGetRecordType(file_, &record));
      if (record == TERMINATE_RECORD_TYPE) return false;
      if (record == EXTENSION_RECORD_TYPE) read_extension();
    }
    check(DGifGetImageDesc(file_));
    check_picture_size(frame().Height, frame().Width, 4);
    return true;
  }

  void skip_pixels() {
    int code_size = 0;
    GifByteType* block = nullptr;
    for (check(DGifGetCode(file_, &code_size, &block)); block != nullptr;) check(DGifGetCodeNext(file_, &block));
  }

  /// Onto RGB or RGBA pixels. A transparent pixel leaves RGB as it is.
  void paint(std::uint8_t* canvas, int64_t height, int64_t width, int64_t channels) {
    const ColorMapObject* palette = frame().ColorMap != nullptr ? frame().ColorMap : file_->SColorMap;
    require(palette != nullptr, "the GIF file has no palette");
    std::vector<GifPixelType> line(frame().Width);
    for (const int64_t row : row_order()) {
      count_work(frame().Width);
      check(DGifGetLine(file_, line.data(), frame().Width));
      const int64_t y = frame().Top + row;
      for (int64_t x = frame().Left; y < height && x < std::min<int64_t>(frame().Left + frame().Width, width); ++x) {
        const int index = line[x - frame().Left];
        if (index == transparent_ && (channels == 3 || index >= palette->ColorCount)) continue;
        require(index < palette->ColorCount, "the GIF file uses a colour that its palette lacks");
        const GifColorType colour = palette->Colors[index];
        const std::array<std::uint8_t, 4> pixel{colour.Red, colour.Green, colour.Blue,
                                                static_cast<std::uint8_t>(index == transparent_ ? 0 : 255)};
        std::copy_n(pixel.begin(), channels, canvas + (y * width + x) * channels);
      }
    }
  }

 private:
  static int read(GifFileType* file, GifByteType* target, int count) {
    std::string_view& rest = static_cast<GifReader*>(file->UserData)->rest_;
    const size_t copied = rest.copy(reinterpret_cast<char*>(target), count);
    rest.remove_prefix(copied);
    return static_cast<int>(copied);
  }

  [[noreturn]] static void refuse(int error) {
    const char* cause = GifErrorString(error);
    fail(error == D_GIF_ERR_NOT_ENOUGH_MEM ? ErrorKind::Limit : ErrorKind::BadModel, "cannot decode the GIF file: {}",
         cause != nullptr ? cause : "it is damaged");
  }

  void check(int status) const {
    if (status == GIF_ERROR) refuse(file_->Error);
  }

  void read_extension() {
    int code = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(file_, &code, &block));
    GraphicsControlBlock control{};
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK)
      transparent_ = control.TransparentColor;
    while (block != nullptr) check(DGifGetExtensionNext(file_, &block));
  }

  Ints row_order() const {
    if (!frame().Interlace) return iota(frame().Height);
    Ints rows;
    for (const auto& [first, step] : {std::pair{0, 8}, {4, 8}, {2, 4}, {1, 2}}) {
      for (int64_t row = first; row < frame().Height; row += step) rows.push_back(row);
    }
    return rows;
  }

  std::string_view rest_;
  GifFileType* file_ = nullptr;
  int transparent_ = NO_TRANSPARENT_COLOR;
};

}  // namespace

Tensor decode_gif(std::string_view bytes) {
  GifReader gif(bytes);
  require(gif.next_frame(), "the GIF file has no picture");
  const int64_t height = std::max(gif.file().SHeight, gif.frame().Top + gif.frame().Height);
  const int64_t width = std::max(gif.file().SWidth, gif.frame().Left + gif.frame().Width);
  Tensor picture = allocate_picture(DType::UInt8, height, width, 4);
  std::ranges::fill(picture.bytes(), std::byte{0});
  gif.paint(picture.data<std::uint8_t>(), height, width, 4);
  return picture;
}

Tensor decode_gif_frames(std::string_view bytes, bool first_only) {
  int64_t frames = 0;
  int64_t height = 0;
  int64_t width = 0;
  for (GifReader gif(bytes); gif.next_frame(); gif.skip_pixels()) {
    ++frames;
    height = std::max<int64_t>(height, gif.frame().Height);
    width = std::max<int64_t>(width, gif.frame().Width);
  }
  require(frames > 0, "the GIF file has no picture");
  if (first_only) frames = 1;
  check_picture_size(height * frames, width, 3);

  Tensor film(DType::UInt8, {frames, height, width, 3});
  const int64_t size = height * width * 3;
  GifReader gif(bytes);
  for (int64_t i = 0; i < frames && gif.next_frame(); ++i) {
    std::uint8_t* canvas = film.data<std::uint8_t>() + i * size;
    if (i > 0) std::copy_n(canvas - size, size, canvas);
    gif.paint(canvas, height, width, 3);
  }
  return film;
}

}  // namespace thaw::media
