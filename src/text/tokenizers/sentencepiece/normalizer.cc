#include "text/tokenizers/sentencepiece/normalizer.h"

#include <cstring>

#include "ops/string_kernels.h"
#include "text/tokenizers/double_array.h"
#include "text/unicode/utf8.h"

namespace thaw::tokenizers {
namespace {

void require_sound_rules(bool condition) {
  require(condition, "the SentencePiece model's normalization rules are damaged");
}

}  // namespace

Normalizer::Normalizer(std::string_view rules, const Options& options) : options_(options) {
  if (rules.empty()) return;
  std::uint32_t size = 0;
  rules.remove_prefix(rules.copy(reinterpret_cast<char*>(&size), sizeof(size)));
  require_sound_rules(size > 0 && size % sizeof(units_[0]) == 0 && size <= rules.size());
  units_.resize(size / sizeof(units_[0]));
  std::memcpy(units_.data(), rules.data(), size);
  replacements_ = rules.substr(size);
}

Normalizer::Step Normalizer::first_step(std::string_view text, const PieceTrie& symbols, WorkMeter& meter) const {
  if (const size_t length = symbols.longest_prefix(text)) return {length, text.substr(0, length)};
  size_t longest = 0;
  size_t place = 0;
  meter.count(DoubleArray(units_).for_each_prefix(text, [&](size_t length, size_t value) {
    longest = length;
    place = value;
  }));
  if (longest > 0) {
    require_sound_rules(place < replacements_.size());
    return {longest, replacements_.c_str() + place};
  }
  const unicode::Character c = unicode::character_at(text, 0);
  return c.code == unicode::kBroken ? Step{1, kReplacementCharacter} : Step{c.size, text.substr(0, c.size)};
}

void Normalizer::normalize(std::string_view text, const PieceTrie& symbols, Result& result) const {
  WorkMeter meter;
  result.text.clear();
  result.origins.clear();
  size_t position = 0;
  while (options_.merges_spaces && position < text.size()) {
    const Step step = first_step(text.substr(position), symbols, meter);
    if (step.produced != " ") break;
    position += step.consumed;
  }
  if (position == text.size()) return;

  const std::string_view space = options_.escapes_spaces ? kEscapedSpace : " ";
  const auto add = [&](std::string_view bytes) {
    for (const char byte : bytes) {
      result.text += byte;
      ops::append(result.origins, position);
    }
  };
  if (options_.adds_space && !options_.puts_space_last) add(space);
  bool drops_spaces = options_.merges_spaces;
  while (position < text.size()) {
    auto [consumed, produced] = first_step(text.substr(position), symbols, meter);
    meter.count(std::ssize(produced));
    while (drops_spaces && produced.starts_with(' ')) produced.remove_prefix(1);
    for (const char& byte : produced) add(byte == ' ' ? space : std::string_view(&byte, 1));
    if (!produced.empty()) drops_spaces = options_.merges_spaces && produced.ends_with(' ');
    position += consumed;
  }
  while (options_.merges_spaces && result.text.ends_with(space)) {
    result.text.erase(result.text.size() - space.size());
    position = result.origins[result.text.size()];
    result.origins.resize(result.text.size());
  }
  if (options_.adds_space && options_.puts_space_last) add(space);
  result.origins.push_back(position);
}

}  // namespace thaw::tokenizers
