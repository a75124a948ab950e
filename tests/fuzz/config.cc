// Reads changed text: as labels, as a model, and as OpenCV's text graph for a binary model. What loads is run. Only an
// Error may come of it. A text that begins with the comment "#N" goes with the model kWeights[N].

#include <algorithm>
#include <array>
#include <random>

#include "io/file.h"
#include "run_model.h"
#include "tools/labels.h"

extern "C" size_t LLVMFuzzerMutate(std::uint8_t* data, size_t size, size_t room);

namespace thaw::fuzz {
namespace {

constexpr std::array kWeights{"flatten", "batch_norm_text", "lstm"};

std::span<const std::byte> weights_for(std::string_view text) {
  static std::array<std::string, kWeights.size()> contents;
  const size_t choice = static_cast<unsigned char>(text[1] - '0') % kWeights.size();
  if (contents.at(choice).empty())
    contents.at(choice) = io::read_file(std::string(THAW_CASES "/layers/") + kWeights.at(choice) + "/model.pb");
  return std::as_bytes(std::span(contents.at(choice)));
}

void read_as_labels(std::string_view text) {
  const tools::Labels labels = tools::read_labels(as_file("labels.txt", text));
  tools::name_classes(labels, std::nullopt);
  tools::name_classes(labels, std::ssize(labels.lines) + 1 - std::ssize(text) % 4);
}

/// Changes that keep a text well-formed, which random bytes seldom do.
class Editor {
 public:
  Editor(std::string text, unsigned seed) : text_(std::move(text)), random_(seed) {}

  std::string edit() && {
    switch (below(5)) {
      case 0: replace(number(), pick(kNumbers)); break;
      case 1: replace(quoted(), '"' + pick(kWords) + '"'); break;
      case 2: replace(quoted(), copy(quoted())); break;
      case 3: replace(field(), ""); break;
      default: replace({field().start, 0}, copy(field()));
    }
    return std::move(text_);
  }

 private:
  static constexpr std::string_view kNumbers =
      "0 1 2 3 4 7 -1 -2 0.5 1e30 nan inf 65536 2147483647 -2147483648 4294967296 9223372036854775807 "
      "-9223372036854775808";
  static constexpr std::string_view kWords =
      "PriorBox DetectionOutput CropAndResize ResizeBilinear ResizeNearestNeighbor SpaceToBatchND BatchToSpaceND "
      "Flatten L2Normalize Reshape Softmax Mul FusedBatchNorm Conv2D BiasAdd Const Placeholder loc_pred_transposed "
      "transpose_b axis step offset clip flip variance width height min_size max_size aspect_ratio top_k CORNER";

  struct Span {
    size_t start = 0;
    size_t size = 0;
  };

  size_t below(size_t count) { return random_() % std::max<size_t>(count, 1); }
  std::string copy(Span span) const { return text_.substr(span.start, span.size); }
  void replace(Span span, const std::string& with) { text_.replace(span.start, span.size, with); }

  std::string pick(std::string_view words) {
    words.remove_prefix(words.rfind(' ', below(words.size())) + 1);
    return std::string(words.substr(0, words.find(' ')));
  }

  Span between(size_t start, size_t end) const {
    return start < end && end <= text_.size() ? Span{start, end - start} : Span{text_.size(), 0};
  }

  Span number() {
    const size_t start = text_.find_first_of("-0123456789", below(text_.size()));
    return between(start, text_.find_first_not_of("-.e0123456789", start));
  }

  Span quoted() {
    const size_t space = text_.find(" \"", below(text_.size()));
    return space == std::string::npos ? between(0, 0) : between(space + 1, text_.find('"', space + 2) + 1);
  }

  /// A node, an attribute or an input.
  Span field() {
    const std::string name = pick("node attr input");
    const size_t start = text_.find(name + (name == "input" ? ": " : " {"), below(text_.size()));
    int depth = 0;
    for (size_t at = start; at < text_.size(); ++at) {
      depth += text_[at] == '{' ? 1 : 0;
      const bool ends = name == "input" ? text_[at] == '"' && text_[at - 1] != ' ' : text_[at] == '}' && --depth == 0;
      if (ends) return between(start, at + 1);
    }
    return between(0, 0);
  }

  std::string text_;
  std::minstd_rand random_;
};

}  // namespace
}  // namespace thaw::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace thaw::fuzz;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const std::span<const std::byte> bytes = std::as_bytes(std::span(text));
  const thaw::LoadOptions options{.limits = kLimits};
  if (size > 1 && text[0] == '#') {
    // The size chooses the order, so that an input always does the same.
    const std::span<const std::byte> weights = weights_for(text);
    succeeds(
        [&] { run(thaw::Model::load(size % 4 == 0 ? bytes : weights, options, size % 4 == 0 ? weights : bytes)); });
  } else {
    succeeds([&] { run(thaw::Model::load(bytes, options)); });
    succeeds([&] { read_as_labels(text); });
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(std::uint8_t* data, size_t size, size_t room, unsigned seed) {
  if (seed % 3 == 0) return LLVMFuzzerMutate(data, size, room);
  char* const letters = reinterpret_cast<char*>(data);
  return thaw::fuzz::Editor({letters, size}, seed).edit().copy(letters, room);
}
