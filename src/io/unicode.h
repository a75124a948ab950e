#pragma once

// The one place where bytes become text.

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace thaw::io {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
/// For a message about bytes that were not understood.
constexpr std::string_view kEncodingAdvice = "Text must be UTF-8, or begin with a byte-order mark.";

/// Text in this encoding, as iconv names it, in UTF-8. Refuses bytes that are not valid in it.
std::string decode(std::string_view bytes, const char* encoding);

void require_utf8(std::string_view bytes);

bool has_byte_order_mark(std::string_view head);

/// The content of a text file in UTF-8, with no byte-order mark. A mark says which encoding it is in; without one the
/// bytes stay as they are. Refuses a NUL, which no text holds.
std::string as_utf8(std::string_view bytes);

class Decoder;

/// The same for a stream, piece by piece.
class TextReader {
 public:
  explicit TextReader(std::FILE* stream);
  TextReader(const TextReader&) = delete;
  TextReader& operator=(const TextReader&) = delete;
  ~TextReader();

  /// Empty at the end.
  std::string next();
  size_t bytes_read() const { return bytes_read_; }

 private:
  std::FILE* stream_;
  size_t bytes_read_ = 0;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace thaw::io
