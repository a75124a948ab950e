// Reads changed BMP files, as the command does and as DecodeBmp does. Only an Error may come of it.

#include "core/budget.h"
#include "harness.h"
#include "io/picture.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace thaw;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (io::picture_format(bytes) != io::PictureFormat::Bmp) return -1;
  for (const io::PictureOptions& options :
       {io::PictureOptions{}, {.channels = 1}, {.channels = 4, .dtype = DType::UInt16}, {.raw_bmp = true}}) {
    fuzz::succeeds([&] {
      const Tensor pixels = Budget(fuzz::kLimits).govern([&] { return io::decode_picture(bytes, options); });
      if (pixels.rank() != 3 || (options.channels != 0 && pixels.shape()[2] != options.channels)) __builtin_trap();
    });
  }
  return 0;
}
