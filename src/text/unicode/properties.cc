#include "text/unicode/properties.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <vector>

namespace thaw::unicode {
namespace {

constexpr int kUnknownScript = 103;

/// It lasts until the next one starts.
struct ScriptRun {
  CodePoint first;
  std::uint8_t script;
  bool is_new = false;  ///< To tensorflow-text.
};

constexpr auto kRuns = std::to_array<ScriptRun>({
#include "text/unicode/scripts.inc"
});

const ScriptRun& run_of(CodePoint c) {
  // A search for each character would take longer than all else that a tokenizer does.
  constexpr CodePoint kIndexed = 0x20000;
  static const std::vector<std::uint16_t> kRunOf = [] {
    std::vector<std::uint16_t> runs;
    for (size_t run = 0; runs.size() <= kIndexed; ++run) runs.resize(kRuns.at(run + 1).first, run);
    return runs;
  }();
  size_t run = kRunOf[std::min(c, kIndexed)];
  while (c > kIndexed && run + 1 < kRuns.size() && kRuns[run + 1].first <= c) ++run;
  return kRuns[run];
}

}  // namespace

int script_of(CodePoint c, Version version) {
  if (c < 0 || c > kLastCodePoint) return -1;
  const ScriptRun& run = run_of(c);
  return run.is_new && version == Version::TensorFlowText ? kUnknownScript : run.script;
}

bool is_assigned(CodePoint c, Version version) {
  const int script = script_of(c, version);
  return script >= 0 && script != kUnknownScript;
}

bool is_white_space(CodePoint c) {
  if (c < 0x85) return c == ' ' || (c >= '\t' && c <= '\r');
  return c == 0x85 || c == 0xA0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200A) || c == 0x2028 || c == 0x2029 ||
         c == 0x202F || c == 0x205F || c == 0x3000;
}

bool is_punctuation(CodePoint c) {
  const utf8proc_category_t category = utf8proc_category(c);
  return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO &&
         is_assigned(c, Version::TensorFlowText);
}

}  // namespace thaw::unicode
