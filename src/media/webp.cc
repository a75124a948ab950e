#include <webp/demux.h>

#include <algorithm>
#include <memory>

#include "core/error.h"
#include "core/spending.h"
#include "media/codecs.h"
#include "media/exif.h"

namespace thaw::media {
namespace {

std::string_view exif_chunk(const WebPDemuxer* file) {
  constexpr std::string_view kJpegMark("Exif\0\0", 6);
  WebPChunkIterator found{};
  if (WebPDemuxGetChunk(file, "EXIF", 1, &found) == 0) return {};
  const std::string_view data(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return data.substr(data.starts_with(kJpegMark) ? kJpegMark.size() : 0);
}

}  // namespace

// The decoder of animations reads still pictures too.
Tensor decode_webp(std::string_view bytes, const PictureOptions& options) {
  static constexpr std::string_view kDamaged = "cannot decode the WebP file: it is damaged or truncated";
  const WebPData data{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> file(WebPDemux(&data), WebPDemuxDelete);
  require(file != nullptr, kDamaged);
  Tensor picture = allocate_picture(DType::UInt8, WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_HEIGHT),
                                    WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_WIDTH), 4);
  require_room(2 * picture.bytes().size());  // The decoder has two canvases of its own.

  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(WebPAnimDecoderNew(&data, nullptr),
                                                                                   WebPAnimDecoderDelete);
  std::uint8_t* canvas = nullptr;
  int time = 0;
  require(decoder != nullptr && WebPAnimDecoderGetNext(decoder.get(), &canvas, &time) != 0, kDamaged);
  std::copy_n(canvas, picture.size(), picture.data<std::uint8_t>());
  return options.upright ? turned_upright(picture, exif_chunk(file.get())) : picture;
}

}  // namespace thaw::media
