// Reads changed tables, JSON, WAV, GIF and WebP files for inputs of several kinds. Only an Error may come of it.

#include "tools/feeds.h"

#include "core/budget.h"
#include "harness.h"
#include "media/codecs.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace thaw;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const std::filesystem::path file = fuzz::as_file("feed", bytes);
  const TensorInfo numbers{"a", DType::Float32, Shape{-1, 2}};
  const TensorInfo series{"b", DType::Int16, Shape{-1, -1, 1}};
  const TensorInfo words{"c", DType::String, Shape{-1}};
  const auto attempt = [](const auto& read) { fuzz::succeeds([&] { Budget(fuzz::kLimits).govern(read); }); };
  for (const TensorInfo& input : {numbers, series, TensorInfo{"d"}})
    attempt([&] { return tools::read_feed(input, file, {}, {}); });
  attempt([&] { return tools::read_data({numbers, words}, file, {}); });
  attempt([&] { return tools::read_data({words, numbers}, file, {.columns = {"c", "a_0", "b"}}); });
  attempt([&] { return tools::read_data({words}, file, {.lines = true}); });
  attempt([&] { return media::decode_gif_frames(bytes, false); });
  return 0;
}
