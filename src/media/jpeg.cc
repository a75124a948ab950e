#include <array>
#include <csetjmp>
#include <cstdio>

// After <cstdio>, which it needs.
#include <jpeglib.h>

// After <jpeglib.h>, whose version decides the numbers of the messages.
#include <jerror.h>

#include "core/error.h"
#include "core/tensor.h"
#include "media/codecs.h"
#include "media/exif.h"

namespace thaw::media {
namespace {

/// Real files have about ten. Each passes over the whole picture, however few bytes it has.
constexpr int kMostScans = 100;

class Decompressor {
 public:
  Decompressor() {
    state.err = jpeg_std_error(&errors_);
    state.client_data = this;
    errors_.error_exit = give_up;
    // libjpeg only warns of missing data, and paints the rest grey.
    errors_.emit_message = [](j_common_ptr common, int level) {
      if (level < 0 && common->err->msg_code == JWRN_JPEG_EOF) give_up(common);
    };
    attempt([&] { jpeg_create_decompress(&state); });
    progress_.progress_monitor = [](j_common_ptr common) {
      auto* self = static_cast<Decompressor*>(common->client_data);
      if (self->state.input_scan_number <= kMostScans) return;
      std::snprintf(self->message_.data(), self->message_.size(), "it has over %d scans", kMostScans);
      std::longjmp(self->escape_, 1);
    };
    state.progress = &progress_;
  }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&state); }

  /// libjpeg leaves `calls` by longjmp when it fails, so they must hold nothing that has a destructor.
  template <class Calls>
  void attempt(const Calls& calls) {
    if (setjmp(escape_) != 0) fail("bad JPEG data: {}", message_.data());
    calls();
  }

  jpeg_decompress_struct state{};

 private:
  static void give_up(j_common_ptr common) {
    auto* self = static_cast<Decompressor*>(common->client_data);
    common->err->format_message(common, self->message_.data());
    std::longjmp(self->escape_, 1);
  }

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

/// Adobe's files store the inks inverted.
Tensor cmyk_to_rgb(const Tensor& inks, bool inverted) {
  Tensor picture = uninitialized(DType::UInt8, {inks.shape()[0], inks.shape()[1], 3});
  const auto light = [&](int ink) { return inverted ? ink : 255 - ink; };
  const auto* pixel = inks.data<std::uint8_t>();
  auto* sample = picture.data<std::uint8_t>();
  for (int64_t i = 0; i < inks.size(); i += 4) {
    for (int64_t c = 0; c < 3; ++c) *sample++ = light(pixel[i + c]) * light(pixel[i + 3]) / 255;
  }
  return picture;
}

std::string_view saved_exif(const jpeg_decompress_struct& jpeg) {
  constexpr std::string_view kMark("Exif\0\0", 6);
  for (const jpeg_marker_struct* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with(kMark)) return data.substr(kMark.size());
  }
  return {};
}

}  // namespace

Tensor decode_jpeg(std::string_view bytes, const PictureOptions& options) {
  require(options.from_any_format || (options.channels != 2 && options.channels != 4),
          "a JPEG has no alpha, so it cannot be read as {} channels", options.channels);
  require(options.shrink == 1 || options.shrink == 2 || options.shrink == 4 || options.shrink == 8,
          "a JPEG can be shrunk by 1, 2, 4 or 8, not by {}", options.shrink);
  Decompressor decompressor;
  jpeg_decompress_struct& jpeg = decompressor.state;
  decompressor.attempt([&] {
    jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    if (options.upright) jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&jpeg, TRUE);
    const bool is_mixed_later = options.from_any_format && jpeg.out_color_space == JCS_CMYK;
    if ((options.channels == 0 ? jpeg.num_components : options.channels) == 1 && !is_mixed_later) {
      jpeg.out_color_space = JCS_GRAYSCALE;
    } else if (jpeg.out_color_space != JCS_CMYK) {
      jpeg.out_color_space = JCS_RGB;
    }
    jpeg.dct_method = options.fast_dct ? JDCT_IFAST : JDCT_ISLOW;
    jpeg.do_fancy_upsampling = options.fancy_upsampling ? TRUE : FALSE;
    jpeg.scale_num = 1;
    jpeg.scale_denom = options.shrink;
    jpeg_calc_output_dimensions(&jpeg);
  });

  // libjpeg holds a progressive picture whole, however much it is shrunk.
  if (jpeg_has_multiple_scans(&jpeg) != 0) check_picture_size(jpeg.image_height, jpeg.image_width, jpeg.num_components);
  Tensor picture = allocate_picture(DType::UInt8, jpeg.output_height, jpeg.output_width, jpeg.output_components);
  auto* const samples = picture.data<std::uint8_t>();
  decompressor.attempt([&] {
    jpeg_start_decompress(&jpeg);
    while (jpeg.output_scanline < jpeg.output_height) {
      JSAMPROW row = samples + size_t{jpeg.output_scanline} * jpeg.output_width * jpeg.output_components;
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
  });
  if (jpeg.out_color_space == JCS_CMYK) picture = cmyk_to_rgb(picture, jpeg.saw_Adobe_marker != 0);
  return turned_upright(picture, saved_exif(jpeg));
}

}  // namespace thaw::media
