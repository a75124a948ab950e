// Reads changed BMP files, as the command does and as DecodeBmp does. Only an Error may come of it.

#include "core/budget.h"
#include "harness.h"
#include "media/picture.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace thaw;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (media::picture_format(bytes) != media::PictureFormat::Bmp) return -1;
  for (const media::PictureOptions& options :
       {media::PictureOptions{}, {.channels = 1}, {.channels = 4, .dtype = DType::UInt16}, {.raw_bmp = true}}) {
    fuzz::succeeds([&] {
      const Tensor pixels = Budget(fuzz::kLimits).govern([&] { return media::decode_picture(bytes, options); });
      if (pixels.rank() != 3 || (options.channels != 0 && pixels.shape()[2] != options.channels)) __builtin_trap();
    });
  }
  return 0;
}
