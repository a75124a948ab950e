// Loads changed Keras files, and runs what loads. Only an Error may come of it. An input whose first line is the name
// of a case goes on with an architecture's JSON, and takes its weights from that case.

#include <algorithm>
#include <array>
#include <map>
#include <random>

#include "io/file.h"
#include "run_model.h"

extern "C" size_t LLVMFuzzerMutate(std::uint8_t* data, size_t size, size_t room);

namespace thaw::fuzz {
namespace {

/// Null unless the first line names a case.
const std::string* weights_for(std::string_view input) {
  static const auto kWeights = [] {
    std::map<std::string, std::string, std::less<>> weights;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(THAW_CASES "/keras")) {
      const std::filesystem::path& path = entry.path();
      if (path.extension() == ".h5" || path.extension() == ".keras")
        weights[path.parent_path().filename()] = io::read_file(path);
    }
    return weights;
  }();
  const auto found = kWeights.find(input.substr(0, input.find('\n')));
  return found == kWeights.end() ? nullptr : &found->second;
}

/// The seeds have each plain value on a line of its own, so that changing a line keeps the JSON well-formed.
std::string with_another_value(std::string text, unsigned seed) {
  constexpr auto kValues = std::to_array<std::string_view>({"0",           "1",
                                                            "2",           "3",
                                                            "-1",          "-2",
                                                            "-9",          "0.5",
                                                            "NaN",         "300",
                                                            "65536",       "2147483647",
                                                            "-2147483648", "9223372036854775807",
                                                            "null",        "true",
                                                            "false",       "[]",
                                                            "[0]",         "[1, 1]",
                                                            "[[1, 2]]",    "{}",
                                                            R"("same")",   R"("causal")",
                                                            R"("full")",   R"("channels_first")",
                                                            R"("string")", R"("int32")",
                                                            R"("float64")"});
  std::minstd_rand random(seed);
  const auto any_value = [&]() -> std::pair<size_t, size_t> {
    const size_t end = std::min(text.find('\n', random() % text.size()), text.size());
    const size_t start = end > 0 ? text.find_last_of(" \n", end - 1) + 1 : 0;
    const size_t size = end - start - (end > start && text[end - 1] == ',' ? 1 : 0);
    return {start, size > 0 && std::string_view("[]{}").find(text[start]) == std::string_view::npos ? size : 0};
  };
  const auto [from, length] = any_value();
  const std::string value =
      random() % 2 == 0 && length > 0 ? text.substr(from, length) : std::string(kValues.at(random() % kValues.size()));
  const auto [start, size] = any_value();
  return size > 0 ? text.replace(start, size, value) : text;
}

void try_input(std::string_view input) {
  const std::string* weights = weights_for(input);
  const std::string_view model = weights ? input.substr(input.find('\n') + 1) : input;
  run(Model::load(std::as_bytes(std::span(model)), {.limits = kLimits},
                  weights ? std::as_bytes(std::span(*weights)) : std::span<const std::byte>()));
}

}  // namespace
}  // namespace thaw::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  thaw::fuzz::succeeds([&] { thaw::fuzz::try_input({reinterpret_cast<const char*>(data), size}); });
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(std::uint8_t* data, size_t size, size_t room, unsigned seed) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  if (seed % 8 == 0 || !thaw::fuzz::weights_for(text)) return LLVMFuzzerMutate(data, size, room);
  return thaw::fuzz::with_another_value(text, seed).copy(reinterpret_cast<char*>(data), room);
}
