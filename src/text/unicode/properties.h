#pragma once

#include <initializer_list>

#include "text/unicode/utf8.h"

namespace thaw::unicode {

/// TensorFlow and tensorflow-text each bring an ICU of their own, and leave later characters alone. So does thaw,
/// whichever version of Unicode its utf8proc has.
enum class Version : std::uint8_t {
  TensorFlowText,  ///< 12.1
  TensorFlow,      ///< 13.0
};

/// ICU's number for the script. It is 103 for a code point that is private or not assigned, and -1 for no code point.
int script_of(CodePoint c, Version version);
bool is_assigned(CodePoint c, Version version);

bool is_white_space(CodePoint c);
/// Of general category P, to tensorflow-text.
bool is_punctuation(CodePoint c);

struct Range {
  CodePoint first;
  CodePoint last;
};

inline bool is_within(CodePoint c, std::initializer_list<Range> ranges) {
  for (const Range& range : ranges) {
    if (c >= range.first && c <= range.last) return true;
  }
  return false;
}

}  // namespace thaw::unicode
