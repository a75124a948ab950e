#include "text/unicode/case.h"

#include <utf8proc.h>

#include <array>

#include "ops/string_kernels.h"
#include "text/unicode/properties.h"

namespace thaw::unicode {
namespace {

constexpr CodePoint kSigma = 0x3A3;
constexpr CodePoint kFinalSigma = 0x3C2;
constexpr CodePoint kDottedI = 0x130;
constexpr CodePoint kDotAbove = 0x307;

/// A letter whose capital is several characters. utf8proc knows only those that have one.
struct LongCapital {
  CodePoint letter;
  std::array<CodePoint, 3> capital;
};

constexpr auto kLongCapitals = std::to_array<LongCapital>({
#include "text/unicode/long_capitals.inc"
});

/// What a character means for a sigma beside it.
enum class Casing : std::uint8_t { None, Cased, Ignorable };

Casing casing_of(CodePoint c) {
  constexpr std::u32string_view kWithinWords =
      U"'.:\u00B7\u0387\u055F\u05F4\u2018\u2019\u2024\u2027\uFE13\uFE52\uFE55\uFF07\uFF0E\uFF1A";
  if (!is_assigned(c, Version::TensorFlow)) return Casing::None;
  if (c == 0x1734 || c == 0x1171E) return Casing::Ignorable;  // Later versions of Unicode make them spacing marks.
  switch (utf8proc_category(c)) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LL:
    case UTF8PROC_CATEGORY_LT: return Casing::Cased;
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_ME:
    case UTF8PROC_CATEGORY_SK:
    case UTF8PROC_CATEGORY_CF: return Casing::Ignorable;
    default: break;
  }
  if (kWithinWords.find(c) != std::u32string_view::npos) return Casing::Ignorable;
  // Ordinals, Roman numerals, and letters in circles and squares.
  const bool is_cased = is_within(c, {{0xAA, 0xAA},
                                      {0xBA, 0xBA},
                                      {0x2160, 0x217F},
                                      {0x24B6, 0x24E9},
                                      {0x1F130, 0x1F149},
                                      {0x1F150, 0x1F169},
                                      {0x1F170, 0x1F189}});
  return is_cased ? Casing::Cased : Casing::None;
}

template <class Iterator>
bool leads_to_cased(const Iterator& begin, const Iterator& end) {
  const auto found = std::find_if(begin, end, [](CodePoint c) { return casing_of(c) != Casing::Ignorable; });
  return found != end && casing_of(*found) == Casing::Cased;
}

CodePoint if_assigned(CodePoint mapped, CodePoint c) {
  const bool is_known =
      mapped == c || (is_assigned(c, Version::TensorFlow) && is_assigned(mapped, Version::TensorFlow));
  return is_known ? mapped : c;
}

void append_lower(std::string& text, const std::vector<CodePoint>& codes) {
  for (auto c = codes.begin(); c != codes.end(); ++c) {
    if (*c < 0x80) {
      text += static_cast<char>(*c >= 'A' && *c <= 'Z' ? *c + ('a' - 'A') : *c);
      continue;
    }
    const bool is_final_sigma = *c == kSigma && leads_to_cased(std::make_reverse_iterator(c), codes.rend()) &&
                                !leads_to_cased(c + 1, codes.end());
    append_utf8(text, is_final_sigma ? kFinalSigma : if_assigned(utf8proc_tolower(*c), *c));
    if (*c == kDottedI) append_utf8(text, kDotAbove);
  }
}

void append_upper(std::string& text, const std::vector<CodePoint>& codes) {
  for (const CodePoint c : codes) {
    if (c < 0x80) {
      text += static_cast<char>(c >= 'a' && c <= 'z' ? c - ('a' - 'A') : c);
      continue;
    }
    const auto* found = std::ranges::lower_bound(kLongCapitals, c, {}, &LongCapital::letter);
    if (found == kLongCapitals.end() || found->letter != c) {
      append_utf8(text, if_assigned(utf8proc_toupper(c), c));
      continue;
    }
    for (const CodePoint part : found->capital) {
      if (part != 0) append_utf8(text, part);
    }
  }
}

}  // namespace

void ChangeCase::evaluate(Inputs in, Outputs out) const {
  std::vector<CodePoint> codes;
  ops::map_strings<std::string>(in, out, [&](const std::string& text) {
    codes.clear();
    for (size_t position = 0; position < text.size() && text[position] != '\0';) {
      const Character c = character_at(text, position);
      codes.push_back(c.code == kBroken ? kReplacement : c.code);
      position += c.size;
    }
    std::string result;
    result.reserve(text.size());
    to_upper ? append_upper(result, codes) : append_lower(result, codes);
    return result;
  });
}

}  // namespace thaw::unicode
