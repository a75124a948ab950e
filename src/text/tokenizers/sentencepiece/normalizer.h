#pragma once

#include <string>
#include <vector>

#include "core/work_meter.h"
#include "text/tokenizers/sentencepiece/piece_trie.h"

namespace thaw::tokenizers {

/// What a space is in a piece.
constexpr std::string_view kEscapedSpace = "\xE2\x96\x81";
constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

/// Rewrites text by a SentencePiece model's rules.
class Normalizer {
 public:
  struct Options {
    bool adds_space = true;
    bool puts_space_last = false;
    bool merges_spaces = true;
    bool escapes_spaces = true;
  };
  struct Result {
    std::string text;
    /// For each byte, and for the end, the offset in the original.
    std::vector<size_t> origins;
  };

  Normalizer() = default;
  Normalizer(std::string_view rules, const Options& options);

  const Options& options() const { return options_; }
  /// The `symbols` in the text stay as they are.
  void normalize(std::string_view text, const PieceTrie& symbols, Result& result) const;

 private:
  struct Step {
    size_t consumed;
    std::string_view produced;
  };

  Step first_step(std::string_view text, const PieceTrie& symbols, WorkMeter& meter) const;

  Options options_;
  std::vector<std::uint32_t> units_;
  std::string replacements_;
};

}  // namespace thaw::tokenizers
